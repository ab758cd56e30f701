"""The pairs among a library's pictures."""

from collections import abc
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers, Rows, Words
from calib.core.byte_strings import ByteStrings
from calib.core.metrics.pictures import ImageMetric
from calib.core.metrics.protocol import NO_HASH
from calib.core.metrics.settings import Setting
from calib.core.verifiers.protocol import Fingerprinted
from calib.execution.executor import Executor
from calib.search.between import BetweenIndex
from calib.search.cache import NO_CACHE, CacheEntry
from calib.search.cached_index import CachedIndex
from calib.search.distance_counts import (
    QUICKLY_COUNTED,
    DistanceCounts,
    DistanceIndex,
    count_by_distance,
)
from calib.search.equal_hashes import EqualHashes
from calib.search.grid import Entries, Grid
from calib.search.hamming.index import HammingIndex, to_words
from calib.search.image.brute_force import BruteForceIndex
from calib.search.matches import Block, Neighbours
from calib.search.protocols import Fingerprints, Pair
from calib.search.strata import Strata
from calib.text.progress import progress

# Fewer pictures are compared sooner than their comparisons are looked up.
FEWEST_KEPT = 1000


class ImageIndex:
    """A `PairIndex`, over whichever `DistanceIndex` suits the metric."""

    def __init__(
        self, metric: ImageMetric, held: Fingerprints, cache: CacheEntry, executor: Executor
    ) -> None:
        self._metric = metric
        self._held = held
        self._cache = cache
        self._executor = executor
        self.grid = Grid.of_pictures(held.most_th, metric.scale)

    @cached_property
    def distances(self) -> DistanceIndex:
        values = self._values
        sides = self._held.sides
        if sides is None:
            return self._index_of(values, "all")

        def index_of_some(items: Numbers, name: str) -> DistanceIndex:
            return self._index_of([values[item] for item in items], name)

        return BetweenIndex(index_of_some, sides)

    def _index_of(self, values: Sequence[bytes], name: str) -> DistanceIndex:
        metric = self._metric
        is_kept = len(values) >= FEWEST_KEPT and not metric.is_users_code
        cache = self._cache.part(name) if is_kept else NO_CACHE
        if metric.is_plain_hash:
            words = self._words if name == "all" else to_words(values)
            hashes = HammingIndex(words, bits=metric.bits, executor=self._executor)
            return CachedIndex(hashes, cache)
        return CachedIndex(BruteForceIndex(list(values), metric, self._executor), cache)

    def without(self, left_out: Mask) -> "ImageIndex":
        """The index of the other items."""
        if not left_out.any():
            return self
        held = self._held
        values = dict(compress(held.values.items(), ~left_out))
        sides = None if held.sides is None else held.sides[~left_out]
        others = Fingerprints(values, (), held.most_th, sides)
        return ImageIndex(self._metric, others, self._cache.part("uncrowded"), self._executor)

    @property
    def plain_hashes(self) -> Words | None:
        return self._words if self._metric.is_plain_hash and self._held.sides is None else None

    @cached_property
    def _words(self) -> Words:
        return to_words(self._values)

    @cached_property
    def _values(self) -> Sequence[bytes]:
        values = self._held.values.values()
        has_proposers = self._metric.options.proposers
        return ByteStrings.of(map(self._searched, values) if has_proposers else values)

    def _searched(self, stored: bytes) -> bytes:
        """The part of a fingerprint that its index of distances takes."""
        return self._metric.plain_hash(stored) if self._metric.is_plain_hash else stored

    @property
    def equal(self) -> EqualHashes:
        return self.distances.equal

    @cached_property
    def counts(self) -> DistanceCounts:
        with progress("Comparing"):
            return count_by_distance(self.distances, most=self._held.most_th)

    @cached_property
    def histogram(self) -> DistanceCounts:
        if len(self.distances) <= QUICKLY_COUNTED or not self.distances.countable:
            return self.counts
        return count_by_distance(self.distances, most=self._held.most_th, thorough=True)

    @cached_property
    def candidates(self) -> tuple[Strata, Iterable[Rows]]:
        counts, _, near = self.counts
        scale = self._metric.scale
        strata = Strata.of_pictures(counts, radius=near.radius, scale=scale)
        return strata, _InCells(near, strata.grid) if scale.quantity else near

    def count_matches(self, at: Setting) -> int:
        return int(self.counts.counts[: at.th + 1].sum())

    def matches(self, at: Setting) -> Iterator[Block]:
        return ((rows[:, :2].copy(), rows[:, 2:]) for rows in self.distances.between_sets(at.th))

    def neighbours(self, item: int, others: Numbers, at: Setting) -> Neighbours:
        return self.distances.near_item(item, others, at.th)

    def query(self, new: Fingerprinted, at: Setting) -> Neighbours:
        return self.distances.near_new(self._searched(new.hash or b""), at.th)

    def measure(self, pairs: abc.Collection[Pair], th: int | None = None) -> Floats:
        return np.array(list(map(self._distance, pairs)), float)

    def describe(self, pairs: abc.Collection[Pair], th: int | None = None) -> list[str]:
        distances = map(self._distance, pairs)
        return [NO_HASH if apart is None else self.grid.scale.apart(apart) for apart in distances]

    def entries(self, pairs: abc.Collection[Pair]) -> Entries:
        return self.grid.steps(self.measure(pairs))[None]  # NaN sorts last

    def _distance(self, pair: Pair) -> int | None:
        if pair[0] == pair[1]:
            return 0
        return self._metric.distance(*map(self._held.values.get, pair))


@dataclass(frozen=True)
class _InCells:
    """Rows with the step of the grid in place of the distance."""

    near: Iterable[Rows]
    grid: Grid

    def __iter__(self) -> Iterator[Rows]:
        for block in self.near:
            yield np.column_stack([block[:, :2], self.grid.steps(block[:, 2]).astype(np.int32)])
