"""The pairs among a library's pictures, under a verified rule."""

from collections import abc
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers, Rows
from calib.core.metrics.protocol import NO_HASH
from calib.core.metrics.settings import Setting
from calib.core.rules.matcher import beyond_th
from calib.core.verifiers.pixels.similarity import similarity_of
from calib.core.verifiers.pixels.verifier import PixelVerifier
from calib.core.verifiers.protocol import Fingerprinted, descriptor_of
from calib.errors import warn
from calib.search.clustering import connect
from calib.search.distance_counts import DistanceCounts
from calib.search.equal_hashes import EqualHashes
from calib.search.grid import Entries, Grid
from calib.search.image.crowding import CLOSEST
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

    @classmethod
    def joined(cls, parts: Iterable["_Scored"]) -> "_Scored":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def of_item(self, item: int) -> "_Scored":
        """The pairs that begin with that item. They are sorted by it."""
        return self.take(slice(*self.pairs[:, 0].searchsorted([item, item + 1])))

    def take(self, rows: Numbers | Mask | slice) -> "_Scored":
        return _Scored._make(column[rows] for column in self)


class _Adjacency(NamedTuple):
    """The pairs that `th` proposes, each both ways round. Item i's begin at row `starts[i]`."""

    th: int
    scored: _Scored
    starts: Numbers

    def of(self, item: int, others: Numbers) -> _Scored:
        """The pairs of an item with any of the `others`, in their order."""
        of_item = self.scored.take(slice(self.starts[item], self.starts[item + 1]))
        near = of_item.pairs[:, 1]
        if not near.size:
            return of_item
        rows = np.minimum(near.searchsorted(others), near.size - 1)
        return of_item.take(rows[near[rows] == others])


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
        self._adjacencies: dict[Callable[[int], Proposed], _Adjacency] = {}
        self._star = cache(self._find_star)
        self._groups_in_crowds = cache(self._find_groups_in_crowds)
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
        return int(self._score(self._proposals.within(at.th)).reaching(at).sum())

    def matches(self, at: Setting) -> Iterator[Block]:
        proposals = self._proposals
        proposed = [proposals.within(at.th)]
        if crowded := int(proposals.crowded.sum()):
            warn(
                f"{crowded:,} pictures lie in a crowd of look-alikes or copies, so each was "
                f"compared only with its {CLOSEST} closest there. No certificate covers the pairs "
                "within a crowd."
            )
            proposed.append(proposals.in_crowds(at.th))
        for scored in map(self._score, proposed):
            matched = scored.take(scored.reaching(at))
            yield matched.pairs.astype(np.int32), matched.measures

    def neighbours(self, item: int, others: Numbers, at: Setting) -> Neighbours:
        scored = self._adjacent(self._proposals.within, at.th).of(item, others)
        if (crowded := self._proposals.crowded)[item] and crowded[others].any():
            closest = self._adjacent(self._proposals.in_crowds, at.th).of(item, others)
            # The first of `others` are the best files, which all saves of a picture should join.
            best = np.setdiff1d(others[crowded[others]][:CLOSEST], closest.pairs[:, 1])
            with_best = (self._star(leader, at).of_item(item) for leader in best.tolist())
            scored = _Scored.joined([scored, closest, *with_best])
        matched = scored.take(scored.reaching(at))
        return Neighbours(matched.pairs[:, 1], matched.measures)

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
                apart = self.grid.scale.apart(distance)
                words[place] = beyond_th(apart, patches=self._verifier.patches)
            else:
                relation = self._proposals.pixels.relation(*proposed.pairs[row].tolist())
                words[place] = self._verifier.words(distance, proposed.features[row], relation)
        return words

    def entries(self, pairs: abc.Collection[Pair]) -> Entries:
        hashed, proposed = self._look_up(pairs, th=self.grid.radius)
        scored = self._score(proposed)
        similarity = np.zeros((len(pairs), len(self.grid.ths)))
        similarity[hashed] = scored.measures[:, :1] * (scored.least_th[:, None] <= self.grid.ths)
        # A sample says nothing of the pairs within a crowd, nor they of it.
        similarity[np.flatnonzero(hashed)[self._proposals.are_in_crowd(proposed.pairs)]] = 0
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

    def _find_star(self, leader: int, at: Setting) -> _Scored:
        """A crowded item's pairs with all that the closest pairs of its crowd join it to."""
        groups = self._groups_in_crowds(at)
        members = np.flatnonzero(groups == groups[leader])
        return self._score(self._proposals.with_crowded(leader, members[members != leader], at.th))

    def _find_groups_in_crowds(self, at: Setting) -> Rows:
        closest = self._score(self._proposals.in_crowds(at.th))
        return connect([closest.pairs[closest.reaching(at)].astype(np.int32)], self.equal)

    def _adjacent(self, propose: Callable[[int], Proposed], th: int) -> _Adjacency:
        known = self._adjacencies.get(propose)
        if known is None or known.th < th:
            scored = self._score(propose(th))
            both_ways = np.vstack([scored.pairs, scored.pairs[:, ::-1]])
            order = np.lexsort(both_ways.T[::-1])
            scored = scored.take(order % max(len(scored.pairs), 1))._replace(pairs=both_ways[order])
            starts = scored.pairs[:, 0].searchsorted(np.arange(len(self._items) + 1))
            known = self._adjacencies[propose] = _Adjacency(th, scored, starts)
        return known
