"""Opens a collection's stored sample, or a new one if the library has changed too much for it.

Ranks are random only to someone who has not seen them. Whoever has seen a sample can clean up just
that part of the library, so such a change ends it. docs/method.md has the argument.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from calib.collection.collection import Collection
from calib.core.metrics.settings import Setting
from calib.errors import BadInput, warn
from calib.labelling.stored_sample import StoredSample
from calib.search.matches import pair_codes
from calib.search.protocols import Pair
from calib.stats.draws import Draws, FrameRecord, Ranks
from calib.stats.pair_ranks import fresh_seed
from calib.store.database import Database
from calib.store.samples import read_sampling


def user_seed(database: Database, given: int | None) -> int:
    """`given` counts only if the library has no seed yet."""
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
        scoped = collection.catalog.scoped
        self._own, self._kind = collection, scoped(collection.kind)
        self._name = scoped(name) if name else collection.sample
        database = collection.catalog.database
        self._seed = seed if (first := database.settings().seed) is None else first
        self.stored = read_sampling(database, self._kind, self._name)

    def open(self, *, ended: bool = False) -> StoredSample:
        """`ended` says that another sample of its kind has, which ends this one too."""
        if not ended and (record := self._record_now()) is not None:
            sample = self._sample(self._ranks(record), self.stored.draws)
            if self._keeps_false_links(sample):
                return sample
        return self._sample(self._ranks(self._record_anew(), fresh=True), Draws())

    def open_ranks(self) -> tuple[Ranks, Draws]:
        """For a sample that gives estimates alone, and so outlives any unseen loss."""
        items, none = self._own.inventory, np.empty(0, np.int64)
        if not self._keeps_seen():
            return self._ranks(FrameRecord(items, none), fresh=True), Draws()
        if self._name in self.stored.frames:
            items = self.stored.frames[self._name].items.joined(items)
        return self._ranks(FrameRecord(items, none)), self.stored.draws

    def remains(self) -> StoredSample:
        """What is left of it, however the library has changed. It certifies nothing."""
        return self._sample(self._ranks(self._record_anew()), self.stored.draws)

    def _keeps_seen(self) -> bool:
        here, stored = self._own.catalog.paths, self.stored
        return stored.seed is not None and all(a in here and b in here for a, b in stored.seen)

    def _record_anew(self) -> FrameRecord:
        return FrameRecord(self._own.inventory, self._own.frame.strata.pairs)

    def _record_now(self) -> FrameRecord | None:
        """The record of the sample's frame, brought up to date. None if the sample has ended."""
        if not self._keeps_seen():
            return None
        now, own = self._own.inventory, self.stored.frames.get(self._name)
        # The ranks may have been seen in another sample, before this one began to count its losses.
        # A two-part rule's ranks are its own.
        others = [other for other in self.stored.frames.values() if other is not own]
        for other in () if self._own.weights else others:
            gone = other.items.missing_from(now)
            if gone.size and (own is None or not np.isin(gone, own.items.keys).all()):
                return None
        return self._record_anew() if own is None else own.extended(now, self._own.frame)

    def _keeps_false_links(self, sample: StoredSample) -> bool:
        """A new representative can take a false link away without any file going."""
        false_links, frame = sample.draws.false_links, self._own.frame
        items = sample.items_of([pair for _, pair in false_links])
        for setting in {at for at, _ in false_links if at < len(frame.strata.grid.settings)}:
            if not frame.most_links[setting]:
                return False
            own = [items.get(pair, (0, 0)) for at, pair in false_links if at == setting]
            if not np.isin(pair_codes(np.array(own)), pair_codes(frame.links(setting))).all():
                return False
        return True

    def _ranks(self, record: FrameRecord, *, fresh: bool = False) -> Ranks:
        if (seed := self.stored.seed) is None or fresh:
            seed = fresh_seed(self._seed, replaced=seed, library=self._own.inventory.digest)
        aimed = self.stored.aimed or seed != self.stored.seed
        return Ranks(self._kind, self._name, seed, self.stored.seed, self._seed, record, aimed)

    def _sample(self, ranks: Ranks, draws: Draws) -> StoredSample:
        frame = self._own.frame
        bottom_k, links = frame.ranked(self._own.rank_seed(ranks.seed))
        return StoredSample(frame.contents, bottom_k, links, draws, ranks, self.matching)

    def matching(self, pairs: Sequence[Pair], settings: Sequence[Setting]) -> NDArray[np.bool_]:
        """`[setting, pair]`. No setting matches a pair that is outside the collection's limit."""
        index, catalog = self._own.index, self._own.catalog
        rows = list(map(index.grid.settings.index, settings))
        within_limit = np.array([catalog.is_about(*pair) for pair in pairs])
        return np.asarray(index.grid.matches(index.entries(pairs))[rows] & within_limit)
