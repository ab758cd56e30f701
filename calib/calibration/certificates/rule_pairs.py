"""One rule's matches and links in a collection, as a certificate counts and samples them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.core.arrays import Floats, Mask, Numbers
from calib.core.byte_strings import ByteStrings
from calib.core.rules.rule import Rule
from calib.labelling.labels import pair_of
from calib.search.protocols import Pair
from calib.stats.over_time import RankedPairs
from calib.stats.pair_ranks import BOTTOM_K, ranks

Codes = NDArray[np.uint64]


class RulePairs:
    """The pairs of the setting in that `row` of the collection's grid. Build one with `of`."""

    def __init__(self, collection: Collection, row: int) -> None:
        self.collection = collection
        self.samples = Samples(collection)
        self.items = self.samples.inventory
        self._frame = collection.frame
        self._row = row

    @classmethod
    def of(cls, collection: Collection, rule: Rule) -> "RulePairs | None":
        """None if the library's search no longer reaches the rule, or cannot group by it."""
        frame = collection.frame
        row = frame.strata.grid.row_of(rule.setting)
        if row is None or (frame.strata.pairs[row] and not frame.most_links[row]):
            return None
        return cls(collection, row)

    @property
    def matches(self) -> int:
        return int(self._frame.strata.pairs[self._row])

    def matches_among(self, items: Mask) -> int:
        """The number of matches that have both their items among these."""
        return int(self._frame.weighted_pairs(items)[self._row]) if items.any() else 0

    def matching(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Those of the library's `pairs` that the rule matches."""
        setting = self._frame.strata.grid.settings[self._row]
        [matched] = self.samples.matching(pairs, [setting])
        return [pair for pair, is_match in zip(pairs, matched, strict=True) if is_match]

    @cached_property
    def links(self) -> Numbers:
        """The (i, j) rows that tie a file to its representative."""
        return self._frame.links(self._row) if self.matches else np.empty((0, 2), np.int64)

    @cached_property
    def link_codes(self) -> Codes:
        """For each link, the code that `codes_of` gives its pair."""
        return np.asarray(self.items.keys[self.links].sum(axis=1), np.uint64)

    def ranked_matches(self, seed: int, *, with_one_of: Mask) -> RankedPairs:
        """The lowest-ranked of the matches that have one of these items."""
        bottom_k, _ = self._frame.ranked(seed)
        strata = bottom_k.strata
        cells = strata.matches[self._row]
        depth = bottom_k.rank_limits[strata.stratum[cells & (strata.counts > 0)]].min(initial=1)
        items = bottom_k.pairs[:, :2]
        wanted = cells[bottom_k.pairs[:, 2]] & with_one_of[items].any(axis=1)
        wanted &= bottom_k.rank < depth
        size = self.matches - self.matches_among(~with_one_of)
        return self._ranked(items[wanted], bottom_k.rank[wanted], size=size, depth=float(depth))

    def ranked_links(self, seed: int, *, with_one_of: Mask) -> RankedPairs:
        """The lowest-ranked of the links that have one of these items."""
        links = self.links[with_one_of[self.links].any(axis=1)]
        first, second = self._frame.ranked(seed)[1].keys[links].T
        return self._ranked(links, ranks(first, second), size=len(links), depth=1)

    def _ranked(self, items: Numbers, rank: Floats, *, size: int, depth: float) -> RankedPairs:
        order = np.argsort(rank)[: BOTTOM_K + 1]
        contents = self._frame.contents
        pairs = [pair_of(contents[i], contents[j]) for i, j in items[order].tolist()]
        return RankedPairs(size, pairs, rank[order].tolist(), depth).first(BOTTOM_K)


def keys_of(pairs: Sequence[Pair]) -> Codes:
    """A row for each pair, with the keys that its two items have in an inventory."""
    return ByteStrings.of(content for pair in pairs for content in pair).keys.reshape(-1, 2)


def codes_of(pairs: Sequence[Pair]) -> Codes:
    """A number for each pair, which depends on its two contents alone."""
    return np.asarray(keys_of(pairs).sum(axis=1), np.uint64)
