"""Only the pairs with one file under each of two folders.

An item's side is FIRST or SECOND, or BOTH if it has a file under each folder.
"""

from collections.abc import Callable, Iterator
from itertools import chain, product
from math import comb

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers, Rows
from calib.core.between import BOTH, FIRST, SECOND
from calib.errors import BadInput
from calib.search.distance_counts import DistanceIndex
from calib.search.equal_hashes import EqualHashes
from calib.search.matches import MAX_LISTED_PAIRS, Neighbours

_BLOCK_PAIRS = 1_000_000
_SAMPLED_ITEMS = 2000
_SAMPLED_PARTNERS = 2000
_SIDES = FIRST, SECOND, BOTH


def cross(first: Numbers | int, second: Numbers) -> NDArray[np.bool_]:
    """Say whether items of these sides make a pair between the two folders."""
    return np.asarray(first | second == BOTH)


def one_sided(sides: Numbers) -> list[Numbers]:
    """List the items of each folder alone, among which no pair counts."""
    by_side = (np.flatnonzero(sides == side) for side in (FIRST, SECOND))
    return [items for items in by_side if items.size > 1]


class BetweenIndex:
    """A `DistanceIndex` of the pairs between two folders.

    `make` gives an ordinary index of some items, and takes a name for them. Equal hashes on one
    side are no pair, so here each item is a set of its own.
    """

    def __init__(self, make: Callable[[Numbers, str], DistanceIndex], sides: Numbers) -> None:
        self._make = make
        self._sides = sides
        self._all = make(np.arange(sides.size), "all")
        self.scale = self._all.scale
        self.equal = EqualHashes.none(sides.size)

    def __len__(self) -> int:
        return self._sides.size

    @property
    def countable(self) -> bool:
        return self._all.countable

    def count(self) -> Numbers:
        counts = self._all.count()
        for items in one_sided(self._sides):
            counts = counts - self._make(items, f"side {self._sides[items[0]]}").count()
        return counts

    def sample(self, *, distinct: bool) -> Floats:
        rng = np.random.default_rng(0)
        counts = np.zeros(self.scale.most + 1)
        first, second = (np.flatnonzero(self._sides & side) for side in (FIRST, SECOND))
        if not (first.size and second.size):
            return counts
        for item in rng.choice(first, _SAMPLED_ITEMS).tolist():
            others = rng.choice(second, _SAMPLED_PARTNERS)
            apart = self._all.near_item(item, others[others != item], self.scale.most).measures
            counts += np.bincount(apart[:, 0], minlength=counts.size)
        pairs = comb(len(self), 2) - sum(comb(items.size, 2) for items in one_sided(self._sides))
        return np.asarray(counts * pairs / max(counts.sum(), 1))

    def between_sets(self, radius: int) -> Iterator[Rows]:
        """Sets of equal hashes are parted by side, so no pair within a side is spelled out."""
        equal = self._all.equal
        # Set s falls into the parts 3s, 3s + 1 and 3s + 2, one for each of the sides.
        part = 3 * equal.of + self._sides - 1
        parts = EqualHashes.numbered(part, sets=3 * equal.sizes.size)
        for block in chain([equal.within], self._all.between_sets(radius)):
            for a, b in product(_SIDES, repeat=2):
                if a | b != BOTH:
                    continue
                # Two parts of one set would otherwise be paired both ways round.
                rows = block if a <= b else block[block[:, 0] != block[:, 1]]
                of_parts = rows * [3, 3, 1] + [a - 1, b - 1, 0]
                yield from _pairs_of_items(parts, of_parts.astype(np.int32))

    def near_item(self, item: int, others: Numbers, th: int) -> Neighbours:
        return self._all.near_item(item, others[cross(self._sides[item], self._sides[others])], th)

    def near_new(self, value: bytes, th: int) -> Neighbours:
        return self._all.near_new(value, th)


def _pairs_of_items(parts: EqualHashes, rows: Rows) -> Iterator[Rows]:
    """Turn rows about sets of equal hashes into blocks of rows about their items."""
    weights = parts.weights(rows)
    if weights.max(initial=0) > MAX_LISTED_PAIRS:
        raise BadInput(
            f"Pictures that share a hash make over {MAX_LISTED_PAIRS:,} pairs between the two "
            "folders. They are probably blank: leave them out, or use a longer hash."
        )
    block_numbers = weights[weights > 0].cumsum() // _BLOCK_PAIRS
    for some in np.split(rows[weights > 0], np.flatnonzero(np.diff(block_numbers)) + 1):
        i, j, row = parts.expand(some)
        yield np.column_stack([i, j, some[row, 2]]).astype(np.int32)
