"""Opens a collection's stored sample, or a new one if the library has changed too much for it.

Ranks are random only to someone who has not seen them. Whoever has seen a sample can clean up just
that part of the library, so such a change ends it. docs/method.md has the argument.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from calib.collection.collection import Collection
from calib.core.arrays import Mask
from calib.core.metrics.settings import Setting
from calib.errors import BadInput, warn
from calib.labelling.stored_sample import StoredSample
from calib.search.matches import pair_codes
from calib.search.protocols import Pair
from calib.stats.draws import Draws, FrameRecord, Inventory, Ranks
from calib.stats.pair_ranks import fresh_seed
from calib.store.database import Database
from calib.store.samples import read_sampling


def user_seed(database: Database, given: int | None) -> int:
    """The seed that a library's ranks come from. `given` counts only if it has none yet."""
    first = database.settings().seed
    if given is not None and not 0 <= given < 2**63:
        raise BadInput(f"The seed {given} is out of range. Give a whole number from 0 up.")
    if given is not None and first not in (None, given):
        warn(
            f"This library keeps its first seed, {first}: drawing again until a sample "
            "looks good would void the guarantee."
        )
    return int(given or 0) if first is None else first


class Samples:
    """One of a collection's samples, as the store has it. Nothing is written until a draw.

    It is the one that certificates rest on, unless it has a `name`.
    """

    def __init__(self, collection: Collection, name: str = "", *, seed: int = 0) -> None:
        catalog = collection.catalog
        self._collection = collection
        self._kind = catalog.scoped(collection.kind)
        self._name = catalog.scoped(name) if name else collection.sample
        first_seed = catalog.database.settings().seed
        self._seed = seed if first_seed is None else first_seed
        self.stored = read_sampling(catalog.database, self._kind, self._name)

    def open(self) -> StoredSample:
        """The sample as far as it was drawn, or an empty one with new ranks if it has ended."""
        if (record := self._record_now()) is not None:
            sample = self._sample(self._ranks(record), self.stored.draws)
            if self._keeps_false_links(sample):
                return sample
        return self._sample(self._ranks(self._record_anew(), fresh=True), Draws())

    def open_ranks(self) -> tuple[Ranks, Draws]:
        """Opens a sample that gives estimates alone, and so outlives any unseen loss."""
        items = self._collection.inventory
        no_settings = np.empty(0, np.int64)
        if not self._keeps_seen():
            return self._ranks(FrameRecord(items, no_settings), fresh=True), Draws()
        if self._name in self.stored.frames:
            items = self.stored.frames[self._name].items.joined(items)
        return self._ranks(FrameRecord(items, no_settings)), self.stored.draws

    def remains(self) -> StoredSample:
        """What is left of the sample, however the library has changed. It certifies nothing."""
        return self._sample(self._ranks(self._record_anew()), self.stored.draws)

    def matching(self, pairs: Sequence[Pair], settings: Sequence[Setting]) -> Mask:
        """`[setting, pair]`. No setting matches a pair that is outside the collection's limit."""
        index, catalog = self._collection.index, self._collection.catalog
        rows = list(map(index.grid.settings.index, settings))
        within_limit = np.array([catalog.is_about(*pair) for pair in pairs], np.bool_)
        return np.asarray(index.grid.matches(index.entries(pairs))[rows] & within_limit)

    def _keeps_seen(self) -> bool:
        """Whether there are ranks, and the library still has every file that was seen by them."""
        here, stored = self._collection.catalog.paths, self.stored
        return stored.seed is not None and all(a in here and b in here for a, b in stored.seen)

    @cached_property
    def inventory(self) -> Inventory:
        """The items, with another checksum for any that is crowded or cannot be read.

        Its pairs drop out of the sample as surely as if a scan had found it gone.
        """
        collection = self._collection
        if not collection.weights:
            return collection.inventory
        checksums = collection.inventory.checksums.copy()
        checksums[collection.proposals.left_out(collection.index.grid.radius)] ^= 1
        return Inventory(collection.inventory.keys, checksums)

    def _record_anew(self) -> FrameRecord:
        return FrameRecord(self.inventory, self._collection.frame.strata.pairs)

    def _record_now(self) -> FrameRecord | None:
        """The record of the sample's frame, brought up to date. None if the sample has ended."""
        if not self._keeps_seen():
            return None
        inventory = self.inventory
        record = self.stored.frames.get(self._name)
        # The ranks may have been seen in another sample, before this one began to count its losses.
        for other in self.stored.frames.values():
            gone = other.items.missing_from(inventory) if other is not record else np.empty(0)
            if gone.size and (record is None or not np.isin(gone, record.items.keys).all()):
                return None
        if record is None:
            return self._record_anew()
        return record.extended(inventory, self._collection.frame)

    def _keeps_false_links(self, sample: StoredSample) -> bool:
        """A new representative can take a false link away without any file going."""
        false_links, frame = sample.draws.false_links, self._collection.frame
        items = sample.items_of([pair for _, pair in false_links])
        for setting in {at for at, _ in false_links if at < len(frame.strata.grid.settings)}:
            if not frame.most_links[setting]:
                return False
            before = [items.get(pair, (0, 0)) for at, pair in false_links if at == setting]
            codes = np.unique(pair_codes(np.array(before)))
            if not np.isin(codes, pair_codes(frame.links(setting)), assume_unique=True).all():
                return False
        return True

    def _ranks(self, record: FrameRecord, *, fresh: bool = False) -> Ranks:
        seed = self.stored.seed
        if seed is None or fresh:
            seed = fresh_seed(self._seed, replaced=seed, library=self._collection.inventory.digest)
        return Ranks(
            kind=self._kind,
            sample=self._name,
            seed=seed,
            stored_seed=self.stored.seed,
            user_seed=self._seed,
            frame=record,
        )

    def _sample(self, ranks: Ranks, draws: Draws) -> StoredSample:
        frame = self._collection.frame
        bottom_k, links = frame.ranked(ranks.seed)
        return StoredSample(frame.contents, bottom_k, links, draws, ranks, matching=self.matching)
