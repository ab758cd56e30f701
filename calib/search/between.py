"""Only the pairs with one file under each of two folders.

An item's side is 1 for the first folder, 2 for the second, and 3 if it has a file under each.
"""

from collections.abc import Callable, Iterator
from itertools import chain, product
from math import comb

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers, Rows
from calib.errors import BadInput
from calib.search.distance_counts import DistanceIndex
from calib.search.equal_hashes import EqualHashes
from calib.search.matches import MAX_LISTED_PAIRS, Neighbours

_BLOCK_PAIRS, _SAMPLED_ITEMS, _SAMPLED_PARTNERS = 1_000_000, 2000, 2000


def cross(first: Numbers | int, second: Numbers) -> NDArray[np.bool_]:
    """Whether items of these sides make such a pair."""
    return np.asarray(first | second == 3)


def one_sided(sides: Numbers) -> list[Numbers]:
    """The sets of items among which no pair counts."""
    return [own for side in (1, 2) if (own := np.flatnonzero(sides == side)).size > 1]


class BetweenIndex:
    """A `DistanceIndex`. `make` gives an ordinary one of some items, which have a name.

    Equal hashes on one side are no pair, so each item is a set of its own.
    """

    def __init__(self, make: Callable[[Numbers, str], DistanceIndex], sides: Numbers) -> None:
        self._make, self._sides, self._all = make, sides, make(np.arange(sides.size), "all")
        self.scale, self.equal = self._all.scale, EqualHashes.none(sides.size)

    def __len__(self) -> int:
        return self._sides.size

    @property
    def countable(self) -> bool:
        return self._all.countable

    def count(self) -> Numbers:
        within = (self._make(own, f"side {self._sides[own[0]]}") for own in one_sided(self._sides))
        return self._all.count() - sum(index.count() for index in within)

    def sample(self, *, distinct: bool) -> Floats:
        rng, counts = np.random.default_rng(0), np.zeros(self.scale.most + 1)
        first, second = (np.flatnonzero(self._sides & side) for side in (1, 2))
        for item in (
            rng.choice(first, _SAMPLED_ITEMS).tolist() if first.size and second.size else ()
        ):
            others = rng.choice(second, _SAMPLED_PARTNERS)
            apart = self._all.near_item(item, others[others != item], self.scale.most).measures
            counts += np.bincount(apart[:, 0], minlength=counts.size)
        pairs = comb(len(self), 2) - sum(comb(own.size, 2) for own in one_sided(self._sides))
        return np.asarray(counts * pairs / max(counts.sum(), 1))

    def between_sets(self, radius: int) -> Iterator[Rows]:
        """Sets of equal hashes are parted by side, so no pair within a side is spelled out."""
        equal = self._all.equal
        part = 3 * equal.of + self._sides - 1
        starts = np.append(0, np.bincount(part, minlength=3 * equal.sizes.size).cumsum())
        parts = EqualHashes(part, starts, np.argsort(part, kind="stable"))
        for block in chain([equal.within], self._all.between_sets(radius)):
            for a, b in product(range(3), repeat=2):
                if (a + 1) | (b + 1) == 3:
                    own = block if a <= b else block[block[:, 0] != block[:, 1]]
                    yield from _spelled_out(parts, (own * [3, 3, 1] + [a, b, 0]).astype(np.int32))

    def near_item(self, item: int, others: Numbers, th: int) -> Neighbours:
        return self._all.near_item(item, others[cross(self._sides[item], self._sides[others])], th)

    def near_new(self, value: bytes, th: int) -> Neighbours:
        return self._all.near_new(value, th)


def _spelled_out(parts: EqualHashes, rows: Rows) -> Iterator[Rows]:
    weights = parts.weights(rows)
    if weights.max(initial=0) > MAX_LISTED_PAIRS:
        raise BadInput(
            f"Pictures that share a hash make over {MAX_LISTED_PAIRS:,} pairs between the two "
            "folders. They are probably blank: leave them out, or use a longer hash."
        )
    rows, ends = rows[weights > 0], weights[weights > 0].cumsum() // _BLOCK_PAIRS
    for some in np.split(rows, np.flatnonzero(np.diff(ends)) + 1):
        i, j, row = parts.expand(some)
        yield np.column_stack([i, j, some[row, 2]]).astype(np.int32)
