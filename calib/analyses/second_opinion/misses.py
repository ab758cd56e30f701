"""Picks the pairs that a second signal finds near and the hash does not, to count duplicates in."""

import numpy as np
from numpy.typing import NDArray

from calib.search.distance_counts import DistanceCounts
from calib.search.hamming.index import DistanceIndex, NearPairs
from calib.search.kernels import Rows
from calib.search.strata import FEW_PAIRS, Strata
from calib.stats.links import pair_codes

# The second signal's pairs are looked through until there are this many for each picture.
_SEARCHED_EACH = 20


def beyond(
    first: DistanceCounts, second: DistanceCounts, items: NDArray[np.int64]
) -> tuple[Strata, Rows]:
    """The second's nearest pairs outside the first's radius: up to one for each picture.

    The second's item i is the first's `items[i]`. Rows are (i, j, cell), in the second's items.
    """
    space, room = second.near.space, max(items.size, FEW_PAIRS)
    searched = _loosest(space, second.counts, _SEARCHED_EACH * room)
    rows = _without(_of_items(space, searched), first, items)
    counts = np.bincount(rows[:, 2], minlength=space.scale.most + 1)
    radius = min(_loosest(space, counts, room), searched)
    strata = Strata.of_pictures(counts, radius=radius, scale=space.scale)
    rows = rows[rows[:, 2] <= radius]
    rows[:, 2] = strata.grid.steps(rows[:, 2])
    return strata, rows


def _loosest(space: DistanceIndex, counts: NDArray[np.int64], room: int) -> int:
    """The highest th that matches no more than `room` pairs, or else the lowest."""
    ths = np.array(space.scale.ths(space.scale.radii[1]))
    return int(ths[counts.cumsum()[ths] <= room].max(initial=ths[0]))


def _of_items(space: DistanceIndex, radius: int) -> Rows:
    rows = np.concatenate(list(NearPairs(space, radius=radius)))
    i, j, row = space.equal.expand(rows)
    return np.column_stack([i, j, rows[row, 2]]).astype(np.int32)


def _without(rows: Rows, first: DistanceCounts, items: NDArray[np.int64]) -> Rows:
    sets = first.near.space.equal.of[items[rows[:, :2]]]
    codes, inside = pair_codes(sets), np.zeros(len(rows), np.bool_)
    for block in first.near:
        inside |= np.isin(codes, pair_codes(block[:, :2]))
    return rows[~inside]
