"""The pairs among a library's pictures, under a two-part rule."""

from collections import abc
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers, Rows
from calib.core.metrics.settings import Setting
from calib.core.metrics.transforms import parts_of
from calib.core.verifiers.pixels.metric import TwoPartMetric
from calib.core.verifiers.pixels.similarity import features_of, similarity_of
from calib.search.distance_counts import DistanceCounts
from calib.search.equal_hashes import EqualHashes
from calib.search.grid import Entries, Grid
from calib.search.matches import Block, Neighbours
from calib.search.protocols import NO_HASH, Pair, Proposals
from calib.search.strata import Strata


class _Scored(NamedTuple):
    """The pairs within `th`, each both ways round: item i's are the rows from `starts[i]` on."""

    th: int
    pairs: Numbers
    measures: Floats
    starts: Numbers


class TwoPartIndex:
    """A `PairIndex`. Pictures with equal hashes may differ, so each item is a set of its own."""

    plain_hashes = None

    def __init__(
        self, metric: TwoPartMetric, contents: Sequence[bytes], proposals: Proposals
    ) -> None:
        self._metric, self._proposals, self._hashes = metric, proposals, proposals.index
        self._items = {content: item for item, content in enumerate(contents)}
        self.equal = EqualHashes.none(len(contents))
        self._scored: _Scored | None = None

    @cached_property
    def grid(self) -> Grid:
        return Grid.of_two_parts(self._proposals.radius(self._metric.weights), self._metric.scale)

    @property
    def counts(self) -> DistanceCounts:
        return self._hashes.counts

    @property
    def histogram(self) -> DistanceCounts:
        return self._hashes.histogram

    @cached_property
    def candidates(self) -> tuple[Strata, Iterable[Rows]]:
        grid = self.grid
        pairs, measures = next(self.matches(Setting(grid.radius, grid.cutoffs[0])))
        strata, cell = Strata.of_two_parts(grid, *measures.T)
        return strata, [np.column_stack([pairs, cell.astype(np.int32)])]

    def count_matches(self, at: Setting) -> int:
        return len(next(self.matches(at))[0])

    def matches(self, at: Setting) -> Iterator[Block]:
        _, pairs, measures, _ = self._within(at.th)
        kept = _reaching(measures, at) & (pairs[:, 0] < pairs[:, 1])
        yield pairs[kept].astype(np.int32), measures[kept]

    def neighbours(self, item: int, others: Numbers, at: Setting) -> Neighbours:
        _, pairs, measures, starts = self._within(at.th)
        own = slice(starts[item], starts[item + 1])
        near, measures = pairs[own, 1], measures[own]
        if not near.size:
            return Neighbours(near, measures)
        rows = np.minimum(near.searchsorted(others), near.size - 1)
        rows = rows[(near[rows] == others) & _reaching(measures[rows], at)]
        return Neighbours(near[rows], measures[rows])

    def query(self, value: bytes, date: int, at: Setting) -> Neighbours:
        fingerprint, descriptor = map(bytes, parts_of(value))
        items, distances = self._hashes.query(fingerprint, date, Setting(at.th))
        compared = self._proposals.compare_new(descriptor, items)
        features = features_of(compared, distances[:, 0], self._metric.scale)
        measures = np.column_stack([similarity_of(features, self._metric.weights), distances])
        return Neighbours(items[kept := _reaching(measures, at)], measures[kept])

    def measure(self, pairs: abc.Collection[Pair], th: int | None = None) -> Floats:
        distances, features = self._features(pairs)
        similarity = similarity_of(features, self._metric.weights)
        return np.where(np.isnan(distances), np.nan, similarity)

    def describe(self, pairs: abc.Collection[Pair], th: int | None = None) -> list[str]:
        th = self.grid.radius if th is None else th
        measured = zip(*self._features(pairs, within=th), strict=True)
        return [NO_HASH if np.isnan(d) else self._metric.words(d, own, th) for d, own in measured]

    def remoteness(self, pairs: abc.Collection[Pair]) -> tuple[Iterable[float], str]:
        return self.entries(pairs).sum(axis=0), "this alike"  # the settings that miss each

    def entries(self, pairs: abc.Collection[Pair]) -> Entries:
        distances, features = self._features(pairs, within=self.grid.radius)
        similarity = similarity_of(features, self._metric.weights)
        similarity[[a == b for a, b in pairs]] = 1
        return self.grid.entries(similarity[:, None] * (distances[:, None] <= self.grid.ths))

    def _features(
        self, pairs: abc.Collection[Pair], within: float = np.inf
    ) -> tuple[Floats, Floats]:
        """Each pair's distance, and its features if it lies `within` that."""
        distances = self._hashes.measure(pairs)
        rows = np.array([[self._items.get(c, -1) for c in pair] for pair in pairs], np.int64)
        rows = rows.reshape(-1, 2)
        near = (rows >= 0).all(axis=1) & (distances <= within)
        features = np.full((len(rows), len(self._metric.weights)), np.nan)
        compared = self._proposals.compared(rows[near])
        features[near] = features_of(compared, distances[near], self._metric.scale)
        return distances, features

    def _within(self, th: int) -> _Scored:
        if self._scored is None or self._scored.th < th:
            pairs, distances, features = self._proposals.near(th)
            measures = np.column_stack([similarity_of(features, self._metric.weights), distances])
            both = np.vstack([pairs, pairs[:, ::-1]])
            order = np.lexsort(both.T[::-1])
            starts = both[order, 0].searchsorted(np.arange(len(self._items) + 1))
            self._scored = _Scored(th, both[order], np.tile(measures, (2, 1))[order], starts)
        return self._scored


def _reaching(measures: Floats, at: Setting) -> NDArray[np.bool_]:
    return np.asarray((measures[:, 0] >= (at.cutoff or 0)) & (measures[:, 1] <= at.th))
