"""Opens a collection's stored sample, or a new one if the library has changed too much for it.

Ranks are random only to someone who has not seen them. Whoever has seen a sample can clean up just
that part of the library, so such a change ends it. docs/method.md has the argument.
"""

from dataclasses import replace

import numpy as np

from calib.analyses.tuning.task import StoredSample
from calib.collection.snapshot import Collection
from calib.errors import BadInput, warn
from calib.stats.draws import Draws, Ranks
from calib.stats.frame_records import FrameRecord
from calib.stats.links import pair_codes
from calib.stats.pair_ranks import fresh_seed
from calib.store.database import Database
from calib.store.samples import Sampling, read_sampling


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


def open_sample(
    database: Database, collection: Collection, *, seed: int | None = None
) -> StoredSample:
    """The sample that certificates rest on. Nothing is written until a session draws from it."""
    sampling, seed = _read(database, collection, collection.draws, seed)
    if (record := _frame_now(sampling, collection)) is not None:
        stored = _sample(
            collection, _kept(sampling, collection, collection.draws, seed, record), sampling.draws
        )
        if _keeps_false_links(stored, collection):
            return stored
    record = FrameRecord(collection.inventory, collection.frame.strata.pairs)
    return _sample(
        collection, _fresh(sampling, collection, collection.draws, seed, record), Draws()
    )


def open_ranks(
    database: Database, collection: Collection, name: str, *, seed: int
) -> tuple[Ranks, Draws]:
    """For a sample called `name` that gives estimates alone, and so outlives any unseen loss."""
    sampling, seed = _read(database, collection, name, seed)
    record = FrameRecord(collection.inventory, np.empty(0, np.int64))
    if not _keeps_seen(sampling, collection):
        return _fresh(sampling, collection, name, seed, record), Draws()
    if name in sampling.frames:
        record = replace(record, items=sampling.frames[name].items.joined(collection.inventory))
    return _kept(sampling, collection, name, seed, record), sampling.draws


def ended_sample(database: Database, collection: Collection) -> tuple[StoredSample, Sampling]:
    """What is left of the stored sample, however the library has changed. It certifies nothing."""
    sampling, seed = _read(database, collection, collection.draws, None)
    record = FrameRecord(collection.inventory, collection.frame.strata.pairs)
    return _sample(
        collection, _kept(sampling, collection, collection.draws, seed, record), sampling.draws
    ), sampling


def _read(
    database: Database, collection: Collection, name: str, seed: int | None
) -> tuple[Sampling, int]:
    first = database.settings().seed
    return read_sampling(database, collection.kind, name), (seed or 0) if first is None else first


def _keeps_seen(sampling: Sampling, collection: Collection) -> bool:
    here = collection.catalog.paths
    return sampling.seed is not None and all(a in here and b in here for a, b in sampling.seen)


def _frame_now(sampling: Sampling, collection: Collection) -> FrameRecord | None:
    """The record of the sample's frame, brought up to date. None if the sample has ended."""
    if not _keeps_seen(sampling, collection):
        return None
    now, own = collection.inventory, sampling.frames.get(collection.draws)
    # The ranks may have been seen in another sample, before this one began to count its losses.
    for other in sampling.frames.values():
        gone = other.items.missing_from(now)
        if gone.size and (own is None or not np.isin(gone, own.items.keys).all()):
            return None
    if own is None:
        return FrameRecord(now, collection.frame.strata.pairs)
    return own.extended(now, collection.frame)


def _keeps_false_links(stored: StoredSample, collection: Collection) -> bool:
    """A new representative can take a false link away without any file going."""
    false_links, settings = stored.draws.false_links, len(collection.frame.strata.grid.settings)
    items = stored.items_of([pair for _, pair in false_links])
    for setting in {setting for setting, _ in false_links if setting < settings}:
        if not collection.frame.most_links[setting]:
            return False
        own = [items.get(pair, (0, 0)) for at, pair in false_links if at == setting]
        if not np.isin(
            pair_codes(np.array(own)), pair_codes(collection.frame.links(setting))
        ).all():
            return False
    return True


def _kept(
    sampling: Sampling, collection: Collection, name: str, seed: int, record: FrameRecord
) -> Ranks:
    assert sampling.seed is not None
    return Ranks(collection.kind, name, sampling.seed, sampling.seed, seed, record)


def _fresh(
    sampling: Sampling, collection: Collection, name: str, seed: int, record: FrameRecord
) -> Ranks:
    new = fresh_seed(seed, replaced=sampling.seed, library=collection.inventory.digest)
    return Ranks(collection.kind, name, new, sampling.seed, seed, record)


def _sample(collection: Collection, ranks: Ranks, draws: Draws) -> StoredSample:
    return StoredSample(
        collection.frame.contents, *collection.frame.ranked(ranks.seed), draws, ranks
    )
