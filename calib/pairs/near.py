"""A library's hashes, and the pairs of them that lie near each other."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from calib.pairs.crews import LOCAL, Crew
from calib.pairs.index import all_pairs
from calib.pairs.kernels import Rows, Words
from calib.pairs.twins import Twins

# So many rows are remembered, or this many for each hash if that is more.
_REMEMBERED_ROWS, _REMEMBERED_EACH = 15_000_000, 15


def to_words(hashes: Sequence[bytes]) -> Words:
    """Hashes of one length, in the layout that the kernels read."""
    length = len(hashes[0]) if hashes else 8
    stored = np.frombuffer(b"".join(hashes), np.uint8).reshape(-1, length)
    return np.pad(stored, ((0, 0), (0, -length % 8))).view(np.uint64).T.copy()


class Hashes:
    """Item i has the hash `words[:, i]`, and set s of `twins` has `distinct[:, s]`."""

    def __init__(self, words: Words, *, bits: int, crew: Crew = LOCAL) -> None:
        self.words, self.bits, self.crew = words, bits, crew

    def __len__(self) -> int:
        return int(self.words.shape[1])

    @cached_property
    def twins(self) -> Twins:
        return Twins.among(self.words)

    @cached_property
    def distinct(self) -> Words:
        return self.twins.distinct(self.words)

    def between_sets(self, radius: int) -> Iterator[Rows]:
        """Blocks of (s, t, distance) rows, for different sets of twins."""
        return all_pairs(self.distinct, radius, self.crew)


class NearPairs:
    """All pairs within `radius` bits, as blocks of (s, t, distance) rows about sets of twins.

    It can be read many times. Few rows are remembered; many are found again.
    """

    def __init__(self, hashes: Hashes, *, radius: int) -> None:
        self.hashes, self.radius = hashes, radius
        self._remembered: list[Rows] | None = None

    def __iter__(self) -> Iterator[Rows]:
        yield self.hashes.twins.within
        if self._remembered is not None:
            yield from self._remembered
            return
        blocks, room = [], max(_REMEMBERED_ROWS, _REMEMBERED_EACH * len(self.hashes))
        for block in self.hashes.between_sets(self.radius):
            blocks.append(block)
            if (room := room - len(block)) < 0:
                blocks.clear()
            yield block
        if room >= 0:
            self._remembered = blocks
