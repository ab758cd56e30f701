"""A library's fingerprints, and the pairs of them that lie near each other."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from calib.fingerprints.scales import Scale
from calib.pairs import counting
from calib.pairs.crews import LOCAL, Crew
from calib.pairs.index import Index, all_pairs
from calib.pairs.kernels import Rows, Words, near_one
from calib.pairs.matches import EXPECTED_LOOKUPS, Found
from calib.pairs.twins import Twins

# So many rows are remembered, or this many for each hash if that is more.
_REMEMBERED_ROWS, _REMEMBERED_EACH = 15_000_000, 15


def to_words(hashes: Sequence[bytes]) -> Words:
    """Hashes of one length, in the layout that the kernels read."""
    length = len(hashes[0]) if hashes else 8
    stored = np.frombuffer(b"".join(hashes), np.uint8).reshape(-1, length)
    return np.pad(stored, ((0, 0), (0, -length % 8))).view(np.uint64).T.copy()


class Space(Protocol):
    """A library's pictures under one recipe. The statistics need to know no more of a distance."""

    @property
    def scale(self) -> Scale: ...
    @property
    def twins(self) -> Twins: ...
    @property
    def countable(self) -> bool:
        """Whether `count` is quick enough."""

    def __len__(self) -> int: ...
    def count(self) -> NDArray[np.int64]:
        """`[d]` pairs lie exactly d apart."""

    def sample(self, *, distinct: bool) -> NDArray[np.float64]:
        """An unbiased estimate of those counts; if `distinct`, for one item of each set."""

    def between_sets(self, radius: int) -> Iterator[Rows]:
        """Blocks of (s, t, distance) rows, for different sets of twins."""

    def near_item(self, item: int, others: NDArray[np.int64], th: int) -> Found: ...
    def near_new(self, value: bytes, th: int) -> Found: ...


class Hashes:
    """A `Space` of plain hashes. Item i has `words[:, i]`, and set s has `distinct[:, s]`."""

    def __init__(self, words: Words, *, bits: int, crew: Crew = LOCAL) -> None:
        self.words, self.scale, self._crew = words, Scale(bits), crew
        self._indexes: dict[int, Index] = {}

    def __len__(self) -> int:
        return int(self.words.shape[1])

    @cached_property
    def twins(self) -> Twins:
        return Twins.among(self.words)

    @cached_property
    def distinct(self) -> Words:
        return self.twins.distinct(self.words)

    @property
    def countable(self) -> bool:
        return len(self) <= counting.EXACT_UP_TO

    def count(self) -> NDArray[np.int64]:
        return counting.count_distances(self.words, bits=self.scale.most, crew=self._crew)

    def sample(self, *, distinct: bool) -> NDArray[np.float64]:
        words = self.distinct if distinct else self.words
        return counting.sample_distances(words, bits=self.scale.most)

    def between_sets(self, radius: int) -> Iterator[Rows]:
        return all_pairs(self.distinct, radius, self._crew)

    def near_item(self, item: int, others: NDArray[np.int64], th: int) -> Found:
        return Found(*near_one(self.words, item, others, th))

    def near_new(self, value: bytes, th: int) -> Found:
        if th not in self._indexes:
            self._indexes = {th: Index(self.words, th, batch=1, searches=EXPECTED_LOOKUPS)}
        rows = np.concatenate(list(self._indexes[th].near(to_words([value]))))
        return Found(rows[:, 1].astype(np.int64), rows[:, 2:])


class NearPairs:
    """All pairs within `radius`, as blocks of (s, t, distance) rows about sets of twins.

    It can be read many times. Few rows are remembered; many are found again.
    """

    def __init__(self, space: Space, *, radius: int) -> None:
        self.space, self.radius = space, radius
        self._remembered: list[Rows] | None = None

    def __iter__(self) -> Iterator[Rows]:
        yield self.space.twins.within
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
