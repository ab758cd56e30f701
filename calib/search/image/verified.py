"""Verifies each picture's nearest neighbours, since there are too many pairs to verify them all."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from calib.execution.executor import LOCAL
from calib.search.grid import Floats, Numbers
from calib.search.image.brute_force import BruteForceIndex
from calib.search.image.metric import ImageMetric
from calib.search.kernels import Rows
from calib.search.matches import Neighbours
from calib.search.protocols import Pair

# A picture's neighbours are tried, nearest first, until so many have failed or so many are tried.
FAILURES, NEIGHBOURS = 10, 100

_ROWS = 32


class VerifiedIndex:
    """A `DistanceIndex` in which a pair that is never tried lies at the greatest distance.

    Item i has the content id `contents[i]`. Distances that are `known` are not measured again.
    """

    countable = True

    def __init__(
        self,
        values: Sequence[bytes],
        metric: ImageMetric,
        contents: Sequence[bytes],
        known: Mapping[Pair, int],
    ) -> None:
        self.scale, self._metric = metric.scale, metric
        self._first_stage = BruteForceIndex(values, metric)
        self.equal, self._values = self._first_stage.equal, self._first_stage.distinct
        self._contents = [contents[item] for item in self.equal.firsts.tolist()]
        self._known = dict(known)

    def __len__(self) -> int:
        return len(self._first_stage)

    def count(self) -> Numbers:
        rows = np.concatenate([self.equal.within, self._tried])
        counts = np.bincount(rows[:, 2], self.equal.weights(rows), self.scale.most + 1)
        counts[-1] += len(self) * (len(self) - 1) // 2 - counts.sum()
        return counts.astype(np.int64)

    def sample(self, *, distinct: bool) -> Floats:
        return self.count().astype(float)

    def between_sets(self, radius: int) -> Iterator[Rows]:
        yield self._tried[self._tried[:, 2] <= radius]

    def near_item(self, item: int, others: Numbers, th: int) -> Neighbours:
        own = int(self.equal.of[item])
        return _found(others, self.equal.of[others], self._neighbours[own] | {own: 0}, th)

    def near_new(self, value: bytes, th: int) -> Neighbours:
        first_stage = self._first_stage.from_points(self._metric.points([value]))[0]
        tried = self._walk(value, np.arange(first_stage.size), first_stage)
        return _found(np.arange(len(self)), self.equal.of, tried, th)

    def trials(self) -> Iterator[dict[int, dict[int, int]]]:
        """For a few sets at a time, the distance to each neighbour that was tried."""
        return LOCAL.map(VerifiedIndex._try, self, range(0, len(self._values), _ROWS))

    def key(self, s: int, t: int) -> Pair:
        first, second = sorted((self._contents[s], self._contents[t]))
        return first, second

    @cached_property
    def _tried(self) -> Rows:
        rows = {
            (min(s, t), max(s, t), distance)
            for block in self.trials()
            for s, tried in block.items()
            for t, distance in tried.items()
        }
        return np.array(sorted(rows), np.int32).reshape(-1, 3)

    @cached_property
    def _neighbours(self) -> defaultdict[int, dict[int, int]]:
        """For each set, its distance to those that it was tried with and may match."""
        neighbours: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for s, t, distance in self._tried[self._tried[:, 2] <= self.scale.loosest].tolist():
            neighbours[s][t] = neighbours[t][s] = distance
        return neighbours

    def _try(self, start: int) -> dict[int, dict[int, int]]:
        sets = np.arange(len(self._values))
        table = self._first_stage.from_points(self._first_stage.points[start : start + _ROWS])
        return {
            own: self._walk(own, np.delete(sets, own), np.delete(first_stage, own))
            for own, first_stage in enumerate(table, start)
        }

    def _walk(
        self, own: int | bytes, sets: Numbers, first_stage: NDArray[np.int16]
    ) -> dict[int, int]:
        """`own` is a set or an outside fingerprint. It lies `first_stage` from each of `sets`."""
        near = np.flatnonzero(first_stage <= self._metric.shortlist_radius)
        tried, failures = {}, 0
        for other in sets[near[np.argsort(first_stage[near], kind="stable")[:NEIGHBOURS]]].tolist():
            tried[other] = self._distance(own, other)
            if (failures := failures + (tried[other] > self.scale.radii[0])) == FAILURES:
                break
        return tried

    def _distance(self, own: int | bytes, other: int) -> int:
        if isinstance(own, bytes):
            return self._metric.verified(own, self._values[other])
        if (key := self.key(own, other)) not in self._known:
            self._known[key] = self._metric.verified(self._values[own], self._values[other])
        return self._known[key]


def _found(items: Numbers, sets: Numbers, tried: Mapping[int, int], th: int) -> Neighbours:
    near = np.isin(sets, [other for other, distance in tried.items() if distance <= th])
    return Neighbours(
        items[near], np.array([tried[s] for s in sets[near].tolist()], np.int64)[:, None]
    )
