"""What can be known of a library without labels, each part computed at most once."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calib.core.arrays import Numbers, Rows
from calib.core.byte_strings import ByteStrings
from calib.core.kernels import kernel
from calib.core.metrics.settings import Setting
from calib.search.cache import NO_CACHE, CacheEntry
from calib.search.clustering import Components, find_components
from calib.search.distance_counts import remembered_by
from calib.search.protocols import PairIndex
from calib.stats.links import Links
from calib.stats.pair_ranks import RANK_STEPS, item_keys, ranks
from calib.stats.sampling import BottomK
from calib.text.progress import progress

# Grouping compares each item with the representatives of its connected group. A setting is not
# grouped, and so not certified, if that takes longer than for a chain of this many hashes.
# Chance matches make such chains. A crowd of copies has few representatives, however large it is.
LARGEST_COMPONENT = 20_000

# Gives a setting's links as (i, j) rows, from the number of each item's connected group.
FindLinks = Callable[[Setting, NDArray[np.int32]], Numbers]


class SamplingFrame:
    """The near pairs that a sample is drawn from, with their groups and links.

    Item i has content id `contents[i]` and `files[i]` byte-identical files. `near` can be read many
    times, and yields blocks of (s, t, cell) rows about sets of `equal`. What follows from those is
    kept in the `cache`.
    """

    def __init__(
        self,
        contents: Sequence[bytes],
        files: ArrayLike,
        index: PairIndex,
        find_links: FindLinks,
        cache: CacheEntry = NO_CACHE,
    ) -> None:
        self.contents = ByteStrings.of(contents)
        self.equal = index.equal
        self.strata, self.near = index.candidates
        self.files = np.array(files, np.int64)
        self._find_links = find_links
        self._cache = cache
        self._links: dict[tuple[bytes, int], Numbers] = {}
        self._ranked: dict[int, tuple[BottomK, Links]] = {}

    @cached_property
    def components(self) -> Components:
        """The connected groups of each setting."""

        def find() -> list[NDArray[Any]]:
            strata = self.strata
            found = find_components(
                self.near,
                self.equal,
                self.files,
                grid=strata.grid,
                entries=strata.entries,
                pairs=strata.counts.sum(),
            )
            return found.to_arrays()

        return Components.from_arrays(self._cached("components", None, find))

    @cached_property
    def most_links(self) -> Numbers:
        """The most links of each setting: one for all but one item of each connected group.

        It is 0 for a setting that is too slow to group.
        """
        groups, largest = self._cached("sizes", None, self._count_groups)
        quick = largest <= LARGEST_COMPONENT
        most_comparisons = LARGEST_COMPONENT**2 / 4
        # At best, all of a setting's pairs lie evenly in its largest group.
        fewest_comparisons = largest**2 / (1 + 2 * self.strata.pairs / largest)
        hopeful = ~quick & (fewest_comparisons <= most_comparisons)
        if hopeful.any():
            [comparisons] = self._cached("comparisons", None, self._comparisons)
            quick |= hopeful & (comparisons <= most_comparisons)
        return np.where(quick, len(self.contents) - groups, 0)

    def _count_groups(self) -> list[NDArray[Any]]:
        """By setting, the number of connected groups, and the sets in the largest."""
        sizes = map(np.bincount, self.components.groups)
        return list(np.transpose([(np.count_nonzero(each), each.max()) for each in sizes]))

    def _comparisons(self) -> list[NDArray[Any]]:
        """By setting, about how many comparisons it takes to find every set's representative.

        A set with d neighbours leads if it comes before them all, which happens one time in d + 1.
        """
        lines, steps = self.strata.grid.shape
        sets = self.equal.sizes.size
        comparisons = np.zeros(lines * steps)
        for line in range(lines):
            # The extra step takes the pairs that a cutoff never matches.
            added = np.zeros((steps + 1, sets), np.int32)
            for block in self.near:
                _count_neighbours(added, block, self.strata.entries[line])
            for step, neighbours in enumerate(accumulate(added[:steps])):
                setting = line * steps + step
                groups = self.components.groups[setting]
                leaders = np.bincount(groups, 1 / (1 + neighbours))
                comparisons[setting] = np.bincount(groups) @ leaders
        return [comparisons]

    def ranked(self, seed: int) -> tuple[BottomK, Links]:
        """The lowest-ranked pairs and links. Those of the last few seeds are remembered."""
        if seed not in self._ranked:
            keys, lowest = self._cached("ranks", seed, lambda: self._lowest(seed))
            bottom_k = BottomK.of(lowest, keys, self.strata)
            self._ranked = dict(list(self._ranked.items())[-2:])
            self._ranked[seed] = bottom_k, Links(self.links, keys, most=self.most_links)
        return self._ranked[seed]

    def _lowest(self, seed: int) -> list[NDArray[Any]]:
        with ThreadPoolExecutor(1) as beside:  # Python's work, while the kernels take another core
            pending = beside.submit(item_keys, self.contents, seed=seed)
            _ = self.components  # worked out meanwhile, and kept
            keys = pending.result()
        return [keys, BottomK.gather(self.near, keys, self.strata, equal=self.equal).pairs]

    def _cached(
        self, name: str, seed: int | None, compute: Callable[[], list[NDArray[Any]]]
    ) -> list[NDArray[Any]]:
        """The arrays that the cache has for this frame and seed, or else computes and saves."""
        compute = progress("Preparing the sample")(compute)
        if self._cache.store is None:
            return compute()
        entry = self._cache.part(name)
        about = np.array(f"{seed} {self._digest}")
        # The heading only saves reading what is about another library.
        heading = entry.part("heading")
        if heading.get() == [about] and (stored := entry.get()) and stored[0] == about:
            return stored[1:]
        arrays = compute()
        heading.put(about)
        entry.put(about, *arrays)
        return arrays

    @cached_property
    def _digest(self) -> str:
        """A name for the items and the pairs themselves, in whatever order those come."""
        strata = self.strata
        digest = hashlib.sha256(self.contents.starts(32).data)
        pairs = remembered_by(self.near, "checksum", self._sum_of_pairs)
        for part in (self.files, self.equal.of, strata.counts, strata.entries, strata.stratum):
            digest.update(part.tobytes())
        return f"{digest.hexdigest()} {pairs} {strata.grid.shape}"

    def _sum_of_pairs(self) -> NDArray[np.uint64]:
        return np.array(sum(int(_checksum(block)) for block in self.near) % 2**64, np.uint64)

    def links(self, setting: int) -> Numbers:
        """The (i, j) rows that tie a file to its group's representative."""
        strata = self.strata
        at = strata.grid.settings[setting]
        cells = strata.matches[setting, strata.counts > 0]
        # A video joins the closest representative, and which that is depends on th.
        by_th = at.cutoff and not strata.grid.by_pixels
        key = cells.tobytes(), at.th if by_th else 0
        if key not in self._links:
            component = self.components.groups[setting][self.equal.of]
            self._links[key] = self._find_links(at, component)
        return self._links[key]

    def weighted_pairs(self, weights: ArrayLike) -> Numbers:
        """The pairs that each setting matches, if item i stands for `weights[i]` items."""
        weights = np.asarray(weights, float)
        sums = np.bincount(self.equal.of, weights)
        squares = np.bincount(self.equal.of, weights**2)
        counts = np.zeros(self.strata.counts.size)
        for block in self.near:
            s, t, cell = block[:, :3].T
            pairs = np.where(s == t, (sums[s] ** 2 - squares[s]) / 2, sums[s] * sums[t])
            counts += np.bincount(cell, pairs, counts.size)
        return np.asarray(self.strata.matches @ counts.astype(np.int64), np.int64)


@kernel(lambda rows, **_: 2 * len(rows))
def _count_neighbours(added: NDArray[np.int32], rows: Rows, steps: Numbers) -> None:
    """Counts in `added[step, set]` the other sets that it first matches at that step."""
    for k in range(len(rows)):
        if rows[k, 0] != rows[k, 1]:
            added[steps[rows[k, 2]], rows[k, 0]] += 1
            added[steps[rows[k, 2]], rows[k, 1]] += 1


@kernel(lambda rows, **_: len(rows) / 20)
def _checksum(rows: Rows) -> np.uint64:
    """The sum of a 53-bit hash of each row."""
    s = rows[:, 0].astype(np.uint64)
    t = rows[:, 1].astype(np.uint64)
    cell = rows[:, 2].astype(np.uint64)
    pairs = ranks(np.minimum(s, t) << np.uint64(32), np.maximum(s, t)) * RANK_STEPS
    return np.uint64((ranks(pairs.astype(np.uint64), cell) * RANK_STEPS).astype(np.uint64).sum())
