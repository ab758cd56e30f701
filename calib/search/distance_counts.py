"""How many pairs of pictures lie at each distance, and how far out they are sampled."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers, Rows
from calib.core.kernels import kernel
from calib.core.metrics.scale import Scale
from calib.search.equal_hashes import EqualHashes
from calib.search.matches import Neighbours
from calib.search.strata import choose_radius

# A large library's radius holds about this many pairs, or this many for each picture if more.
_MOST_PAIRS = 10_000_000
_MOST_EACH = 10
# Up to here, counting all pairs takes no longer than finding the near ones.
QUICKLY_COUNTED = 30_000
# So many rows are remembered, or this many for each hash if that is more.
_REMEMBERED_ROWS = 15_000_000
_REMEMBERED_EACH = 15


def room_for(items: int) -> int:
    """Return how many rows of pairs may be held in memory for so many items."""
    return max(_REMEMBERED_ROWS, _REMEMBERED_EACH * items)


class DistanceIndex(Protocol):
    """A library's pictures under one recipe. The statistics need to know no more of a distance."""

    @property
    def scale(self) -> Scale: ...
    @property
    def equal(self) -> EqualHashes: ...
    @property
    def countable(self) -> bool:
        """Whether `count` takes no more than some seconds."""

    def __len__(self) -> int: ...
    def count(self) -> Numbers:
        """Count the pairs at each distance."""

    def sample(self, *, distinct: bool) -> Floats:
        """Estimate those counts without bias. If `distinct`, take one item of each set."""

    def between_sets(self, radius: int) -> Iterator[Rows]:
        """Yield blocks of (s, t, distance) rows, for different sets of equal hashes."""

    def near_item(self, item: int, others: Numbers, th: int) -> Neighbours:
        """Find those of the `others` that lie within `th` of an item."""

    def near_new(self, value: bytes, th: int) -> Neighbours:
        """Find the items that lie within `th` of a fingerprint from outside."""


@runtime_checkable
class Remembering(Protocol):
    """Keeps what follows from its fingerprints alone, for as long as those stay the same."""

    def remembered(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]: ...


def remembered_by(source: object, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """Return what an index or its pairs remember under `name`, if they can. Else compute it."""
    return source.remembered(name, compute) if isinstance(source, Remembering) else compute()


class NearPairs:
    """All pairs within `radius`, as blocks of (s, t, distance) rows about sets of equal hashes.

    It can be read many times. Few rows are remembered; many are found again.
    """

    def __init__(self, index: DistanceIndex, *, radius: int) -> None:
        self.index = index
        self.radius = radius
        self._remembered: list[Rows] | None = None

    def __iter__(self) -> Iterator[Rows]:
        yield self.index.equal.within
        if self._remembered is not None:
            yield from self._remembered
            return
        blocks = []
        room = room_for(len(self.index))
        for block in self.index.between_sets(self.radius):
            blocks.append(block)
            room -= len(block)
            if room < 0:
                blocks.clear()
            yield block
        if room >= 0:
            self._remembered = blocks

    def remembered(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """Keep what follows from these pairs, so that a later command need not read them."""
        return remembered_by(self.index, f"{name} within {self.radius}", compute)


class DistanceCounts(NamedTuple):
    """The pairs at each distance, and the `near` ones. Beyond `exact_within` are estimates."""

    counts: Numbers
    exact_within: int
    near: NearPairs


def count_by_distance(
    index: DistanceIndex, *, most: int | None = None, thorough: bool = False
) -> DistanceCounts:
    """Count the pairs at each distance, and choose a radius of no more than `most`.

    In a large library the far pairs are estimated, unless it is `thorough` and they can be counted.
    """
    items = len(index)
    scale = index.scale
    most = most or scale.loosest
    if index.countable and (thorough or items <= QUICKLY_COUNTED):
        counts = index.count()
        radius = min(choose_radius(counts, scale, items=items), most)
        return DistanceCounts(counts, scale.most, NearPairs(index, radius=radius))
    # Equal hashes count once: one crowd of them says nothing about the rest.
    expected = index.sample(distinct=True)
    affordable = np.count_nonzero(expected.cumsum() <= max(_MOST_PAIRS, _MOST_EACH * items)) - 1
    limit = min(max(int(affordable), scale.customary), most)
    radius = scale.ths(min(choose_radius(expected, scale, items=items), limit))[-1]
    near = NearPairs(index, radius=radius)
    return DistanceCounts(near.remembered("counts", lambda: _count_near(near)), radius, near)


@kernel(lambda rows, **_: len(rows))
def _tally(counts: Numbers, rows: Rows, weights: Numbers) -> None:
    for k in range(len(rows)):
        counts[rows[k, 2]] += weights[k]


def _count_near(near: NearPairs) -> Numbers:
    """Count the pairs within the radius, and share the others out as they are in a sample."""
    index = near.index
    beyond = slice(near.radius + 1, None)
    counts = np.zeros(index.scale.most + 1, np.int64)
    expected = index.sample(distinct=False)
    for block in near:
        _tally(counts, block, index.equal.weights(block))
    rest = round(expected.sum()) - counts.sum()
    sampled = expected[beyond].cumsum()
    if sampled.any():
        counts[beyond] = np.diff((rest * (sampled / sampled[-1])).round(), prepend=0)
    return counts
