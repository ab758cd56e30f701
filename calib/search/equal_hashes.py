"""Items that share one hash are searched once, however many pairs they make."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Mask, Numbers, Rows, Words
from calib.core.kernels import kernel

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def first_alike(words: Words) -> Numbers:
    """Find for each item the first one with its hash. A hash table is far faster than sorting."""
    size = words.shape[1]
    table_bits = max((2 * size - 1).bit_length(), 2)
    mixed = np.zeros(size, np.uint64)
    for word in words:
        for _ in range(2):
            mixed = (mixed ^ (mixed >> 32) ^ word) * _GOLDEN_RATIO
    places = (mixed >> (64 - table_bits)).view(np.int64)
    return _probe(words, places, np.full(1 << table_bits, -1, np.int32))


@kernel(lambda words, **_: 2 * words.size)
def _probe(words: Words, places: Numbers, table: NDArray[np.int32]) -> Numbers:
    """Put each new hash's item in the `table`, at its place or the next free one."""
    first = np.empty(places.size, np.int64)
    for item in range(places.size):
        place = places[item]
        w = 0  # the words that agree so far
        while table[place] >= 0 and w < len(words):
            if words[w, table[place]] == words[w, item]:
                w += 1
            else:
                place = (place + 1) & (table.size - 1)
                w = 0
        if table[place] < 0:
            table[place] = item
        first[item] = table[place]
    return first


class EqualHashes(NamedTuple):
    """The sets of items that share a hash.

    Item i is in set `of[i]`, and set s has the items `members[starts[s]:starts[s + 1]]`. A row (s,
    t, …) stands for every pair of items from the two sets, or within the one.
    `several[s]` says whether the set has more than one item.
    """

    of: Numbers
    starts: Numbers
    members: Numbers
    several: Mask

    @classmethod
    def numbered(cls, of: Numbers, *, sets: int = 0) -> "EqualHashes":
        """Make at least so many `sets`, from the number of each item's set."""
        sizes = np.bincount(of, minlength=sets)
        members = np.argsort(of, kind="stable")
        return cls(of, starts=np.append(0, sizes.cumsum()), members=members, several=sizes > 1)

    @classmethod
    def none(cls, items: int) -> "EqualHashes":
        """Make each item a set of its own."""
        return cls.numbered(np.arange(items))

    @classmethod
    def among(cls, words: Words) -> "EqualHashes":
        """Find the sets among some hashes. They are numbered in the order of their first items."""
        first = first_alike(np.ascontiguousarray(words))
        is_first = first == np.arange(first.size)
        return cls.numbered((is_first.cumsum() - 1)[first])

    @property
    def sizes(self) -> Numbers:
        return np.diff(self.starts)

    @property
    def firsts(self) -> Numbers:
        return self.members[self.starts[:-1]]

    @property
    def within(self) -> Rows:
        """A row (s, s, 0) for each set that holds a pair."""
        return np.outer(np.flatnonzero(self.several), [1, 1, 0]).astype(np.int32)

    def distinct(self, words: Words) -> Words:
        """The hash of each set, given those of the items."""
        return words.take(self.firsts, axis=1)

    def weights(self, rows: Rows) -> Numbers:
        """How many pairs of items each row stands for."""
        return _weights(self.starts, self.several, rows)

    def expand(self, rows: Rows) -> tuple[Numbers, Numbers, Numbers]:
        """List the pairs of items that the rows stand for.

        Each has an item from the first set, an item from the second, and the number of its row.
        """
        first, second = self.sizes[rows[:, :2].T]
        cells = first * second
        row = np.repeat(np.arange(len(rows)), cells)
        i, j = np.divmod(np.arange(row.size) - (cells.cumsum() - cells)[row], second[row])
        once = (i < j) | (rows[:, 0] != rows[:, 1])[row]
        i, j, row = i[once], j[once], row[once]
        ends = self.starts[rows[row, :2]]
        return self.members[ends[:, 0] + i], self.members[ends[:, 1] + j], row


@kernel(lambda rows, **_: 2 * len(rows))
def _weights(starts: Numbers, several: Mask, rows: Rows) -> Numbers:
    """Nearly all sets have one item, which `several` tells from far less memory than `starts`."""
    weights = np.empty(len(rows), np.int64)
    for k in range(len(rows)):
        s, t = rows[k, 0], rows[k, 1]
        if not (several[s] or several[t]):
            weights[k] = s != t
            continue
        first, second = starts[s + 1] - starts[s], starts[t + 1] - starts[t]
        weights[k] = first * (first - 1) // 2 if s == t else first * second
    return weights
