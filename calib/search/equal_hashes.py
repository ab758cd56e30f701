"""Items that share one hash are searched once, however many pairs they make."""

from typing import NamedTuple

import numpy as np

from calib.search.grid import Numbers
from calib.search.kernels import Rows, Words, compiled


def sorting(keys: Words) -> Numbers:
    """A stable `argsort`. numpy sorts values far faster, so a key's low bits carry its place."""
    low = np.uint64(2 ** keys.size.bit_length() - 1)
    order = (np.sort(keys & ~low | np.arange(keys.size, dtype=np.uint64)) & low).astype(np.int64)
    return np.asarray(order[np.argsort(keys[order], kind="stable")])


class EqualHashes(NamedTuple):
    """Item i is in set `of[i]`, and set s has the items `members[starts[s]:starts[s + 1]]`.

    A row (s, t, …) stands for every pair of items from the two sets, or within the one.
    """

    of: Numbers
    starts: Numbers
    members: Numbers

    @classmethod
    def numbered(cls, of: Numbers) -> "EqualHashes":
        return cls(of, np.append(0, np.bincount(of).cumsum()), np.argsort(of, kind="stable"))

    @classmethod
    def none(cls, items: int) -> "EqualHashes":
        return cls.numbered(np.arange(items))

    @classmethod
    def among(cls, words: Words) -> "EqualHashes":
        """The sets are numbered in the order of their first items."""
        first = cls.first_alike(words)
        return cls.numbered(((first == np.arange(first.size)).cumsum() - 1)[first])

    @staticmethod
    def first_alike(words: Words) -> Numbers:
        """For each item, the first one with its hash."""
        order = sorting(words[0]) if len(words) == 1 else np.lexsort(words)
        new, first = np.ones(order.size, np.bool_), np.empty_like(order)
        new[1:] = np.diff(words.take(order, axis=1)).any(axis=0)
        first[order] = order[new][new.cumsum() - 1]
        return first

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
        """Those pairs: the item from the first set, the item from the second, and their row."""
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
