"""Items that share one hash are searched once, however many pairs they make."""

from typing import NamedTuple

import numpy as np

from calib.core.arrays import Numbers, Rows, Words
from calib.core.compiling import compiled

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@compiled
def first_alike(words: Words) -> Numbers:
    """Find for each item the first one with its hash. A hash table is far faster than sorting."""
    size = words.shape[1]
    shift = 62
    while 1 << (64 - shift) < 2 * size:
        shift -= 1
    table = np.full(1 << (64 - shift), -1, np.int32)
    first = np.zeros(size, np.int64)  # it first holds each item's place in the table
    for item in range(size):  # apart from the probing, so that its reads overlap
        mixed = np.uint64(0)
        for w in range(len(words)):
            for _ in range(2):
                mixed = (mixed ^ (mixed >> np.uint64(32)) ^ words[w, item]) * _GOLDEN_RATIO
        first[item] = mixed >> np.uint64(shift)
    for item in range(size):
        place = first[item]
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
    """

    of: Numbers
    starts: Numbers
    members: Numbers

    @classmethod
    def numbered(cls, of: Numbers) -> "EqualHashes":
        """Make the sets from the number of each item's set."""
        return cls(of, np.append(0, np.bincount(of).cumsum()), np.argsort(of, kind="stable"))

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
        return np.outer(np.flatnonzero(self.sizes > 1), [1, 1, 0]).astype(np.int32)

    def distinct(self, words: Words) -> Words:
        """The hash of each set, given those of the items."""
        return words.take(self.firsts, axis=1)

    def weights(self, rows: Rows) -> Numbers:
        """How many pairs of items each row stands for."""
        return _weights(self.starts, rows)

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


@compiled
def _weights(starts: Numbers, rows: Rows) -> Numbers:
    weights = np.empty(len(rows), np.int64)
    for k in range(len(rows)):
        s, t = rows[k, 0], rows[k, 1]
        first, second = starts[s + 1] - starts[s], starts[t + 1] - starts[t]
        weights[k] = first * (first - 1) // 2 if s == t else first * second
    return weights
