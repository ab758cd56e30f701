"""How many pairs of pictures lie at each distance, and how far out they are sampled."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.search.hamming.index import DistanceIndex, NearPairs
from calib.search.strata import choose_radius

# A large library's radius holds about this many pairs, or this many for each picture if more.
_MOST_PAIRS, _MOST_EACH = 10_000_000, 10


class DistanceCounts(NamedTuple):
    """The `counts` beyond `exact_within` are estimates."""

    counts: NDArray[np.int64]
    exact_within: int
    near: NearPairs


def count_by_distance(space: DistanceIndex, *, most: int | None = None) -> DistanceCounts:
    """The radius is no more than `most`."""
    items, scale = len(space), space.scale
    most = most or scale.loosest
    if space.countable:
        counts = space.count()
        radius = min(choose_radius(counts, scale, items=items), most)
        return DistanceCounts(counts, scale.most, NearPairs(space, radius=radius))
    # Twins are left out: one crowd of them says nothing about the rest.
    expected = space.sample(distinct=True)
    affordable = np.count_nonzero(expected.cumsum() <= max(_MOST_PAIRS, _MOST_EACH * items)) - 1
    limit = min(max(int(affordable), scale.customary), most)
    radius = scale.ths(min(choose_radius(expected, scale, items=items), limit))[-1]
    near = NearPairs(space, radius=radius)
    return DistanceCounts(_count_near(near), radius, near)


def _count_near(near: NearPairs) -> NDArray[np.int64]:
    """Exact within the radius. The other pairs are shared out as they are in a sample."""
    space, beyond = near.space, slice(near.radius + 1, None)
    counts = np.zeros(space.scale.most + 1, np.int64)
    for block in near:
        np.add.at(counts, block[:, 2], space.equal.weights(block))
    rest = len(space) * (len(space) - 1) // 2 - counts.sum()
    sampled = space.sample(distinct=False)[beyond].cumsum()
    if sampled.any():
        counts[beyond] = np.diff((rest * (sampled / sampled[-1])).round(), prepend=0)
    return counts
