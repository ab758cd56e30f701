"""Finds the pictures that lie in a crowd, and the few pairs among them that are worth comparing.

A crowd, such as a time-lapse or one meme saved thousands of times, has pairs in the square of its
size. Nothing here lists them all.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Mask, Numbers
from calib.core.verifiers.pixels.comparison import compare_facts, repeated_shots
from calib.core.verifiers.pixels.descriptors import Heads
from calib.execution.executor import Executor
from calib.search.between import cross
from calib.search.equal_hashes import EqualHashes
from calib.search.image.patch_search import PatchTable, pairs_among, pairs_between
from calib.search.matches import Block

# A picture is crowded if a proposer names it with more than this many others.
MOST_PARTNERS = 200
# By patches, that is estimated from every tenth picture.
_SAMPLED = 10
# Before that, ever smaller samples take the larger crowds out, which would swamp it.
_SHRINKING = 4
# In a crowd, a picture is compared with so many others, of so many that look most like it.
CLOSEST = 2
_CANDIDATES = 8
_TABLE_CELLS = 10_000_000


def crowded_by_hash(near: Iterable[Block], equal: EqualHashes) -> Mask:
    """Which items are crowded, given the blocks of near sets."""
    sizes = equal.sizes
    partners = sizes - 1.0
    for sets, _ in near:
        partners += np.bincount(sets.ravel(), sizes[sets[:, ::-1]].ravel(), sizes.size)
    return np.asarray((partners > MOST_PARTNERS)[equal.of])


def crowded_by_patches(table: PatchTable, order: Numbers, known: Mask, executor: Executor) -> Mask:
    """The `known` crowded items, and those that patches crowd. Samples are taken in `order`."""
    crowded = known.copy()
    most = MOST_PARTNERS // _SAMPLED
    sizes = [table.pictures // _SAMPLED]
    while sizes[-1] > most:
        sizes.append(sizes[-1] // _SHRINKING)
    for size in sizes[-2::-1]:
        sampled = np.zeros_like(crowded)
        sampled[order[:size]] = True
        # A crowd shows within the sample, which is far quicker to search than the library.
        within = pairs_among(table.where(sampled & ~crowded), executor)
        if np.bincount(within.ravel()).max(initial=0) < most // 2:
            continue
        pairs = pairs_between(table.where(~crowded), table.where(sampled), executor)
        in_sample = sampled[pairs[:, ::-1]].ravel()
        crowded |= np.bincount(pairs.ravel(), in_sample, crowded.size) > most
    return crowded


def closest_pairs(heads: Heads, sides: Numbers | None) -> Numbers:
    """Pairs each picture with the closest earlier ones by their thumbnails, as (i, j) rows.

    That joins all the saves of one picture. No label vouches for these pairs, so it leaves out
    those whose files look like two shots from one camera. With `sides`, only pairs between the two
    folders count.
    """
    looks = heads["thumbnail"][..., 0].reshape(len(heads), -1).astype(np.float32)
    looks -= looks.mean(axis=1, keepdims=True)
    looks /= np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6
    found = [np.empty((0, 2), np.int64)]
    step = _TABLE_CELLS // max(len(heads), 1) + 1
    for start in range(1, len(heads), step):
        later = np.arange(start, min(start + step, len(heads)))
        alike = looks[later] @ looks[: later[-1]].T
        alike[np.arange(later[-1]) >= later[:, None]] = -np.inf
        if sides is not None:
            alike[~cross(sides[later, None], sides[: later[-1]])] = -np.inf
        earlier = _highest(alike, min(_CANDIDATES, later[-1]))
        pairs = np.stack(np.broadcast_arrays(earlier, later[:, None]), axis=2)
        is_shot = repeated_shots(compare_facts(heads, pairs.reshape(-1, 2)))
        allowed = np.isfinite(np.take_along_axis(alike, earlier, axis=1))
        allowed &= ~is_shot.reshape(earlier.shape)
        found.append(pairs[allowed & (allowed.cumsum(axis=1) <= CLOSEST)])
    return np.concatenate(found)


def _highest(table: NDArray[np.float32], count: int) -> Numbers:
    """The columns of each row's highest values, from the highest down."""
    columns = np.argpartition(-table, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(table, columns, axis=1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1)
