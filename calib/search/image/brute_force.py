"""Fingerprints that are more than one hash: several transforms of a picture, or embeddings."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from calib.core.arrays import Floats, Numbers, Rows, Words
from calib.core.metrics.distances import Points
from calib.core.metrics.pictures import ImageMetric
from calib.execution.executor import LOCAL, Executor
from calib.search.cache import digests
from calib.search.equal_hashes import EqualHashes
from calib.search.hamming.multi_index import MultiIndex
from calib.search.matches import Neighbours
from calib.text.progress import progress, tracked

# Up to this many items, every pair is counted.
EXACT_UP_TO = 20_000

# The distances are worked out in tables of this size.
_ROWS = 1024
_COLUMNS = 2048
_SAMPLED_ROWS = 2048


class BruteForceIndex:
    """A `DistanceIndex` by any distance. Item i has the fingerprint `values[i]`."""

    def __init__(
        self, values: Sequence[bytes], metric: ImageMetric, executor: Executor = LOCAL
    ) -> None:
        self.scale = metric.scale
        self._metric = metric
        self._executor = executor
        numbers: dict[bytes, int] = {}
        sets = [numbers.setdefault(value, len(numbers)) for value in values]
        self.equal = EqualHashes.numbered(np.array(sets, np.int64))
        self.distinct = list(numbers)
        self.points = metric.points(self.distinct)

    def __len__(self) -> int:
        return self.equal.of.size

    @property
    def countable(self) -> bool:
        return len(self) <= EXACT_UP_TO

    @cached_property
    def keys(self) -> Words:
        return digests(self.distinct)

    def count(self) -> Numbers:
        sizes = self.equal.sizes
        counts = self._count(self.points, sizes, sizes.size)
        counts[0] += sizes @ (sizes - 1) // 2
        return counts

    def count_with(self, items: Numbers) -> Numbers:
        sets = self.equal.of[np.concatenate([items, np.delete(np.arange(len(self)), items)])]
        return self._count(self.points[sets], np.ones(sets.size, np.int64), items.size)

    def near_sets(self, sets: Numbers, radius: int) -> Iterator[Rows]:
        order = np.concatenate([sets, np.delete(np.arange(len(self.points)), sets)])
        for rows in self._near(self.points[order], radius, sets.size):
            rows = rows[rows[:, 0] < sets.size]
            rows[:, :2] = order[rows[:, :2]]
            yield rows

    def _count(self, points: Points, sizes: Numbers, rows: int) -> Numbers:
        """Count by distance the pairs with one of the first `rows`. Points have `sizes` items."""
        counts = np.zeros(self.scale.most + 1)
        starts = range(0, rows, _ROWS)
        for start in tracked(starts, "Counting all pairs", len(starts)):
            for first, apart in _tables_to_later(self._metric, points, start):
                apart = apart[: rows - start]
                height, width = apart.shape
                weights = np.outer(sizes[start:][:height], sizes[first:][:width]).ravel()
                counts += np.bincount(apart.ravel(), weights, counts.size + 1)[:-1]
        return counts.astype(np.int64)

    def _near(self, points: Points, radius: int, rows: int) -> Iterator[Rows]:
        """Find the near pairs of at least the first `rows` with all the points that follow."""
        metric = self._metric
        starts = range(0, rows, _ROWS)
        indexes = _indexes(points, metric, radius, searches=len(starts)) if metric.bits else None
        job = self._executor.share(_Job(metric, points, radius=radius, indexes=indexes))
        blocks = self._executor.map(_near_by_index if indexes else _near_by_table, job, starts)
        pairs = np.cumsum([0, *(len(points) - start for start in starts)])
        # The tasks run side by side already.
        with progress("Comparing pictures") as step, threadpool_limits(1, "blas"):
            step.measure = lambda: pairs[step.done] / max(pairs[-1], 1)
            for block in blocks:
                step.update()
                yield block

    def sample(self, *, distinct: bool) -> Floats:
        items = np.arange(len(self.distinct)) if distinct else self.equal.of
        shuffled = np.random.default_rng(0).permutation(items)
        counts = np.zeros(self.scale.most + 1)
        some = min(_SAMPLED_ROWS, items.size // 2)
        for first in range(some, min(items.size, 9 * some), some or 1):
            ends = self.points[shuffled[:some]], self.points[shuffled[first : first + some]]
            counts += np.bincount(self._metric.table(*ends).ravel(), minlength=counts.size)
        return np.asarray(counts * (items.size * (items.size - 1) / 2 / max(counts.sum(), 1)))

    def between_sets(self, radius: int) -> Iterator[Rows]:
        return self._near(self.points, radius, len(self.points))

    def near_item(self, item: int, others: Numbers, th: int) -> Neighbours:
        sets = self.equal.of
        return _within(others, self.from_points(self.points[sets[[item]]], sets[others])[0], th)

    def near_new(self, value: bytes, th: int) -> Neighbours:
        apart = self.from_points(self._metric.points([value]))[0]
        return _within(np.arange(len(self)), apart[self.equal.of], th)

    def from_points(self, points: Points, sets: Numbers | None = None) -> NDArray[np.int16]:
        """Return the distance from each of some points to each of the `sets`, or to every set."""
        theirs = self.points if sets is None else self.points[sets]
        starts = range(0, len(theirs) or 1, _COLUMNS)
        return np.hstack([self._metric.table(points, theirs[k : k + _COLUMNS]) for k in starts])


def _within(items: Numbers, apart: NDArray[np.int16], th: int) -> Neighbours:
    return Neighbours(items[apart <= th], apart[apart <= th, None].astype(np.int64))


def _tables_to_later(
    metric: ImageMetric, points: Points, start: int
) -> Iterator[tuple[int, NDArray[np.int16]]]:
    """Yield the tables from the rows at `start` to the later ones, with their first columns.

    A cell on or under the diagonal gets a distance beyond the scale.
    """
    queries = points[start : start + _ROWS]
    for first in range(start, len(points), _COLUMNS):
        apart = metric.table(queries, points[first : first + _COLUMNS])
        if first == start:
            apart[np.tril_indices(len(queries))] = metric.scale.most + 1
        yield first, apart


class _Job(NamedTuple):
    """What a worker needs. Hashes have `indexes`: of every transform, and of the upright ones."""

    metric: ImageMetric
    points: Points
    radius: int
    indexes: tuple[MultiIndex, MultiIndex] | None


def _near_by_table(job: _Job, start: int) -> Rows:
    """Find the near pairs of the rows at `start` and the later ones, by comparing them all."""
    points = job.points
    queries = points[start : start + _ROWS]
    rows = []
    for first in range(start, len(points), _COLUMNS):
        i, j, apart = job.metric.near(queries, points[first : first + _COLUMNS], job.radius)
        rows.append(np.column_stack([start + i, first + j, apart])[start + i < first + j])
    return np.concatenate(rows).astype(np.int32)


def _indexes(
    points: Points, metric: ImageMetric, radius: int, *, searches: int
) -> tuple[MultiIndex, MultiIndex]:
    """Index the hashes of every transform, and those of the upright ones."""
    crops = metric.options.crops
    index = partial(MultiIndex, radius=radius, batch=_ROWS * crops, searches=searches)
    return index(_words(points)), index(_words(points[:, :crops]))


def _near_by_index(job: _Job, start: int) -> Rows:
    """Find the same pairs by looking up the hashes of each transform."""
    assert job.indexes is not None
    every, upright = job.indexes
    queries = job.points[start : start + _ROWS]
    crops = job.metric.options.crops
    blocks = [np.empty((0, 3), np.int32)]
    # An upright transform is sought among all, and any other among the upright ones.
    for index, hashes_each, asked in (
        (every, job.points.shape[1], queries[:, :crops]),
        (upright, crops, queries[:, crops:]),
    ):
        for rows in index.near(_words(asked), first=start * hashes_each):
            rows = rows // np.array([asked.shape[1], hashes_each, 1], np.int32)
            rows[:, 0] += start
            blocks.append(rows[rows[:, 0] < rows[:, 1]])
    rows = np.concatenate(blocks)
    rows = rows[np.lexsort(rows.T[::-1])]
    return rows[np.diff(rows[:, :2], axis=0, prepend=-1).any(axis=1)]  # the closest of each pair


def _words(points: Points) -> NDArray[np.uint64]:
    return points.reshape(-1, points.shape[2]).T.copy()
