"""Opens a shelf's stored sample, or a new one if the library has changed too much for it.

Ranks are random only to someone who has not seen them. Whoever has seen a sample can clean up just
that part of the library, so such a change ends it. docs/method.md has the argument.
"""

from dataclasses import replace

import numpy as np

from calib.calibration.draws import Draws, Ranks
from calib.calibration.frames import FrameRecord
from calib.calibration.links import pair_codes
from calib.calibration.pair_ranks import fresh_seed
from calib.calibration.sampling_task import StoredSample
from calib.errors import BadInput, warn
from calib.shelves import Shelf
from calib.storage.database import Database
from calib.storage.samples import Sampling, read_sampling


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


def open_sample(database: Database, shelf: Shelf, *, seed: int | None = None) -> StoredSample:
    """The sample that certificates rest on. Nothing is written until a session draws from it."""
    sampling, seed = _read(database, shelf, shelf.draws, seed)
    if (frame := _frame_now(sampling, shelf)) is not None:
        stored = _sample(shelf, _kept(sampling, shelf, shelf.draws, seed, frame), sampling.draws)
        if _keeps_false_links(stored, shelf):
            return stored
    frame = FrameRecord(shelf.inventory, shelf.survey.strata.pairs)
    return _sample(shelf, _fresh(sampling, shelf, shelf.draws, seed, frame), Draws())


def open_ranks(database: Database, shelf: Shelf, name: str, *, seed: int) -> tuple[Ranks, Draws]:
    """For a sample called `name` that gives estimates alone, and so outlives any unseen loss."""
    sampling, seed = _read(database, shelf, name, seed)
    frame = FrameRecord(shelf.inventory, np.empty(0, np.int64))
    if not _keeps_seen(sampling, shelf):
        return _fresh(sampling, shelf, name, seed, frame), Draws()
    if name in sampling.frames:
        frame = replace(frame, items=sampling.frames[name].items.joined(shelf.inventory))
    return _kept(sampling, shelf, name, seed, frame), sampling.draws


def ended_sample(database: Database, shelf: Shelf) -> tuple[StoredSample, Sampling]:
    """What is left of the stored sample, however the library has changed. It certifies nothing."""
    sampling, seed = _read(database, shelf, shelf.draws, None)
    frame = FrameRecord(shelf.inventory, shelf.survey.strata.pairs)
    return _sample(
        shelf, _kept(sampling, shelf, shelf.draws, seed, frame), sampling.draws
    ), sampling


def _read(database: Database, shelf: Shelf, name: str, seed: int | None) -> tuple[Sampling, int]:
    first = database.settings().seed
    return read_sampling(database, shelf.kind, name), (seed or 0) if first is None else first


def _keeps_seen(sampling: Sampling, shelf: Shelf) -> bool:
    here = shelf.catalog.paths
    return sampling.seed is not None and all(a in here and b in here for a, b in sampling.seen)


def _frame_now(sampling: Sampling, shelf: Shelf) -> FrameRecord | None:
    """The record of the sample's frame, brought up to date. None if the sample has ended."""
    if not _keeps_seen(sampling, shelf):
        return None
    now, own = shelf.inventory, sampling.frames.get(shelf.draws)
    # The ranks may have been seen in another sample, before this one began to count its losses.
    for other in sampling.frames.values():
        gone = other.items.missing_from(now)
        if gone.size and (own is None or not np.isin(gone, own.items.keys).all()):
            return None
    if own is None:
        return FrameRecord(now, shelf.survey.strata.pairs)
    return own.extended(now, shelf.survey)


def _keeps_false_links(stored: StoredSample, shelf: Shelf) -> bool:
    """A new representative can take a false link away without any file going."""
    false_links, settings = stored.draws.false_links, len(shelf.survey.strata.grid.settings)
    items = stored.items_of([pair for _, pair in false_links])
    for setting in {setting for setting, _ in false_links if setting < settings}:
        if not shelf.survey.most_links[setting]:
            return False
        own = [items.get(pair, (0, 0)) for at, pair in false_links if at == setting]
        if not np.isin(pair_codes(np.array(own)), pair_codes(shelf.survey.links(setting))).all():
            return False
    return True


def _kept(sampling: Sampling, shelf: Shelf, name: str, seed: int, frame: FrameRecord) -> Ranks:
    assert sampling.seed is not None
    return Ranks(shelf.kind, name, sampling.seed, sampling.seed, seed, frame)


def _fresh(sampling: Sampling, shelf: Shelf, name: str, seed: int, frame: FrameRecord) -> Ranks:
    new = fresh_seed(seed, replaced=sampling.seed, library=shelf.inventory.digest)
    return Ranks(shelf.kind, name, new, sampling.seed, seed, frame)


def _sample(shelf: Shelf, ranks: Ranks, draws: Draws) -> StoredSample:
    return StoredSample(shelf.survey.contents, *shelf.survey.ranked(ranks.seed), draws, ranks)
