"""The pairs among a library's pictures, under a verified rule."""

from collections import abc
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers, Rows
from calib.core.metrics.protocol import NO_HASH
from calib.core.metrics.settings import Setting
from calib.core.rules.matcher import beyond_th
from calib.core.verifiers.pixels.similarity import similarity_of
from calib.core.verifiers.pixels.verifier import PixelVerifier, descriptor_of
from calib.core.verifiers.protocol import Fingerprinted
from calib.search.distance_counts import DistanceCounts
from calib.search.equal_hashes import EqualHashes
from calib.search.grid import Entries, Grid
from calib.search.image.proposals import Proposals, Proposed
from calib.search.matches import Block, Neighbours
from calib.search.protocols import Pair, PairIndex
from calib.search.strata import Strata


class _Scored(NamedTuple):
    """Proposed pairs, with the strictest `th` that proposes each, and its two measures."""

    pairs: Numbers
    least_th: Numbers
    measures: Floats

    def reaching(self, at: Setting) -> Mask:
        return np.asarray((self.measures[:, 0] >= (at.cutoff or 0)) & (self.least_th <= at.th))

    def take(self, rows: Numbers | Mask | slice) -> "_Scored":
        return _Scored._make(column[rows] for column in self)


class _Adjacency(NamedTuple):
    """The pairs that `th` proposes, each both ways round. Item i's begin at row `starts[i]`."""

    th: int
    scored: _Scored
    starts: Numbers


class VerifiedIndex:
    """A `PairIndex`. Pictures with equal hashes may differ, so each item is a set of its own.

    `radius` gives the loosest `th` of its grid. Finding that may take a histogram, so it is asked
    only when the grid is needed.
    """

    plain_hashes = None

    def __init__(
        self,
        verifier: PixelVerifier,
        contents: Sequence[bytes],
        proposals: Proposals,
        radius: Callable[[], int],
    ) -> None:
        self._verifier = verifier
        self._proposals = proposals
        self._radius = radius
        self._hashes: PairIndex = proposals.hashes
        self._items = {content: item for item, content in enumerate(contents)}
        self._adjacency: _Adjacency | None = None
        self.equal = EqualHashes.none(len(contents))

    @cached_property
    def grid(self) -> Grid:
        return Grid.of_verified_pictures(self._radius(), self._verifier.metric.scale)

    @property
    def counts(self) -> DistanceCounts:
        return self._hashes.counts

    @property
    def histogram(self) -> DistanceCounts:
        return self._hashes.histogram

    @cached_property
    def candidates(self) -> tuple[Strata, Iterable[Rows]]:
        grid = self.grid
        plain_grid = Grid.of_pictures(min(self.counts.near.radius, grid.radius), grid.scale)
        proposed = self._proposals.within(grid.radius)
        similarity = similarity_of(proposed.features, self._verifier.weights)
        kept = (similarity >= grid.cutoffs[0]) | (proposed.distances <= plain_grid.radius)
        sampled = proposed.where(kept)
        strata, cell = Strata.of_verified_pictures(
            grid,
            plain_grid,
            similarity[kept],
            least_th=sampled.least_th,
            distances=sampled.distances,
        )
        return strata, [np.column_stack([sampled.pairs, cell]).astype(np.int32)]

    def count_matches(self, at: Setting) -> int:
        pairs, _ = next(self.matches(at))
        return len(pairs)

    def matches(self, at: Setting) -> Iterator[Block]:
        scored = self._score(self._proposals.within(at.th))
        matched = scored.take(scored.reaching(at))
        yield matched.pairs.astype(np.int32), matched.measures

    def neighbours(self, item: int, others: Numbers, at: Setting) -> Neighbours:
        _, scored, starts = self._adjacent_within(at.th)
        of_item = scored.take(slice(starts[item], starts[item + 1]))
        near = of_item.pairs[:, 1]
        if not near.size:
            return Neighbours(near, of_item.measures)
        rows = np.minimum(near.searchsorted(others), near.size - 1)
        rows = rows[(near[rows] == others) & of_item.reaching(at)[rows]]
        return Neighbours(near[rows], of_item.measures[rows])

    def query(self, new: Fingerprinted, at: Setting) -> Neighbours:
        descriptor = descriptor_of(new)
        near = self._hashes.query(new, Setting(at.th)).items
        scored = self._score(self._proposals.for_new(new.hash or b"", descriptor, near))
        matched = scored.take(scored.reaching(at))
        return Neighbours(matched.pairs[:, 1], matched.measures)

    def measure(self, pairs: abc.Collection[Pair], th: int | None = None) -> Floats:
        hashed, proposed = self._look_up(pairs, th=np.inf)
        similarity = np.full(len(pairs), np.nan)
        similarity[hashed] = self._score(proposed).measures[:, 0]
        return similarity

    def describe(self, pairs: abc.Collection[Pair], th: int | None = None) -> list[str]:
        th = self.grid.radius if th is None else th
        hashed, proposed = self._look_up(pairs, th=th)
        words = [NO_HASH] * len(pairs)
        for row, place in enumerate(np.flatnonzero(hashed).tolist()):
            distance = int(proposed.distances[row])
            if proposed.least_th[row] > th:
                words[place] = beyond_th(self.grid.scale.apart(distance))
            else:
                words[place] = self._verifier.words(distance, proposed.features[row])
        return words

    def entries(self, pairs: abc.Collection[Pair]) -> Entries:
        hashed, proposed = self._look_up(pairs, th=self.grid.radius)
        scored = self._score(proposed)
        similarity = np.zeros((len(pairs), len(self.grid.ths)))
        similarity[hashed] = scored.measures[:, :1] * (scored.least_th[:, None] <= self.grid.ths)
        similarity[[first == second for first, second in pairs]] = 1
        return self.grid.entries(similarity)

    def _look_up(self, pairs: abc.Collection[Pair], *, th: float) -> tuple[Mask, Proposed]:
        """Which pairs have two hashes, and those pairs, with features if `th` proposes them."""
        items = [[self._items.get(content, -1) for content in pair] for pair in pairs]
        rows = np.array(items, np.int64).reshape(-1, 2)
        hashed = np.asarray((rows >= 0).all(axis=1))
        distances = self._hashes.measure(pairs)[hashed].astype(np.int64)
        return hashed, self._proposals.among(rows[hashed], distances, th)

    def _score(self, proposed: Proposed) -> _Scored:
        similarity = similarity_of(proposed.features, self._verifier.weights)
        measures = np.column_stack([similarity, proposed.distances])
        return _Scored(proposed.pairs, proposed.least_th, measures)

    def _adjacent_within(self, th: int) -> _Adjacency:
        if self._adjacency is None or self._adjacency.th < th:
            scored = self._score(self._proposals.within(th))
            both_ways = np.vstack([scored.pairs, scored.pairs[:, ::-1]])
            order = np.lexsort(both_ways.T[::-1])
            scored = scored.take(order % max(len(scored.pairs), 1))._replace(pairs=both_ways[order])
            starts = scored.pairs[:, 0].searchsorted(np.arange(len(self._items) + 1))
            self._adjacency = _Adjacency(th, scored, starts)
        return self._adjacency
