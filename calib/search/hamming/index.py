"""A library's fingerprints, and the pairs of them that lie near each other."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from calib.execution.executor import LOCAL, Executor
from calib.search.equal_hashes import EqualHashes
from calib.search.hamming import counting
from calib.search.hamming.multi_index import MultiIndex, all_pairs
from calib.search.kernels import Rows, Words, near_one
from calib.search.matches import EXPECTED_LOOKUPS, Neighbours
from calib.search.scale import Scale

# So many rows are remembered, or this many for each hash if that is more.
_REMEMBERED_ROWS, _REMEMBERED_EACH = 15_000_000, 15


def to_words(hashes: Sequence[bytes]) -> Words:
    """Hashes of one length, in the layout that the kernels read."""
    length = len(hashes[0]) if hashes else 8
    stored = np.frombuffer(b"".join(hashes), np.uint8).reshape(-1, length)
    return np.pad(stored, ((0, 0), (0, -length % 8))).view(np.uint64).T.copy()


class DistanceIndex(Protocol):
    """A library's pictures under one recipe. The statistics need to know no more of a distance."""

    @property
    def scale(self) -> Scale: ...
    @property
    def equal(self) -> EqualHashes: ...
    @property
    def countable(self) -> bool:
        """Whether `count` is quick enough."""

    def __len__(self) -> int: ...
    def count(self) -> NDArray[np.int64]:
        """`[d]` pairs lie exactly d apart."""

    def sample(self, *, distinct: bool) -> NDArray[np.float64]:
        """An unbiased estimate of those counts; if `distinct`, for one item of each set."""

    def between_sets(self, radius: int) -> Iterator[Rows]:
        """Blocks of (s, t, distance) rows, for different sets of equal hashes."""

    def near_item(self, item: int, others: NDArray[np.int64], th: int) -> Neighbours: ...
    def near_new(self, value: bytes, th: int) -> Neighbours: ...


class HammingIndex:
    """A `DistanceIndex` of plain hashes. Item i has `words[:, i]`, and set s has `distinct[:, s]`."""

    def __init__(self, words: Words, *, bits: int, executor: Executor = LOCAL) -> None:
        self.words, self.scale, self._executor = words, Scale(bits), executor
        self._indexes: dict[int, MultiIndex] = {}

    def __len__(self) -> int:
        return int(self.words.shape[1])

    @cached_property
    def equal(self) -> EqualHashes:
        return EqualHashes.among(self.words)

    @cached_property
    def distinct(self) -> Words:
        return self.equal.distinct(self.words)

    @property
    def countable(self) -> bool:
        return len(self) <= counting.EXACT_UP_TO

    def count(self) -> NDArray[np.int64]:
        return counting.count_distances(self.words, bits=self.scale.most, executor=self._executor)

    def sample(self, *, distinct: bool) -> NDArray[np.float64]:
        words = self.distinct if distinct else self.words
        return counting.sample_distances(words, bits=self.scale.most)

    def between_sets(self, radius: int) -> Iterator[Rows]:
        return all_pairs(self.distinct, radius, self._executor)

    def near_item(self, item: int, others: NDArray[np.int64], th: int) -> Neighbours:
        return Neighbours(*near_one(self.words, item, others, th))

    def near_new(self, value: bytes, th: int) -> Neighbours:
        if th not in self._indexes:
            self._indexes = {th: MultiIndex(self.words, th, batch=1, searches=EXPECTED_LOOKUPS)}
        rows = np.concatenate(list(self._indexes[th].near(to_words([value]))))
        return Neighbours(rows[:, 1].astype(np.int64), rows[:, 2:])


class NearPairs:
    """All pairs within `radius`, as blocks of (s, t, distance) rows about sets of equal hashes.

    It can be read many times. Few rows are remembered; many are found again.
    """

    def __init__(self, space: DistanceIndex, *, radius: int) -> None:
        self.space, self.radius = space, radius
        self._remembered: list[Rows] | None = None

    def __iter__(self) -> Iterator[Rows]:
        yield self.space.equal.within
        if self._remembered is not None:
            yield from self._remembered
            return
        blocks, room = [], max(_REMEMBERED_ROWS, _REMEMBERED_EACH * len(self.space))
        for block in self.space.between_sets(self.radius):
            blocks.append(block)
            if (room := room - len(block)) < 0:
                blocks.clear()
            yield block
        if room >= 0:
            self._remembered = blocks
