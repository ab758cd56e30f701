"""Keeps the pairs of videos that resemble each other, and then compares only the new videos."""

from collections.abc import Sequence

import numpy as np

from calib.core.arrays import Words
from calib.core.metrics.settings import Direction
from calib.core.verifiers.frames.similarity import Compared, VideoFrames
from calib.execution.executor import Executor
from calib.search.protocols import Slot
from calib.search.remembered import MOST_NEW, renumbered


def resembling(
    frames: VideoFrames,
    keys: Words,
    ths: Sequence[int],
    cutoff: float,
    slot: Slot | None,
    executor: Executor,
) -> Compared:
    """What `frames.matching` gives by the larger share, in order. Video i has `keys[:, i]`."""
    slot, blocks, new = slot and _part(slot, ths, cutoff), [], None
    if slot and (stored := slot.get()):
        then, *parts = stored
        known, (places, added) = Compared(*parts), renumbered(then, keys)
        if np.array_equal(then, keys):
            return known
        if added.size <= MOST_NEW * len(frames):
            moved = known._replace(pairs=places[known.pairs].astype(np.int32))
            blocks, new = [moved.where(moved.pairs.min(axis=1) >= 0)], added
    blocks += frames.matching(ths, cutoff, Direction.LARGER, executor, new=new)
    pairs, shares, similarity = map(np.concatenate, zip(*blocks, strict=True))
    turned = pairs[:, 0] > pairs[:, 1]
    pairs[turned], shares[turned] = pairs[turned, ::-1], shares[turned, ::-1]
    found = Compared(pairs, shares, similarity).where(np.lexsort(pairs.T[::-1]))
    if slot:
        slot.put(keys, *found)
    return found


def has_resembling(ths: Sequence[int], cutoff: float, slot: Slot) -> bool:
    return _part(slot, ths, cutoff).get() is not None


def _part(slot: Slot, ths: Sequence[int], cutoff: float) -> Slot:
    return slot.part([*map(int, ths), float(cutoff)])
