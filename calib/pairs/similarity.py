"""How alike videos are. The sweep, the list of pairs, the matrix and the config all ask here."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calib.fingerprints.reels import MOTION_BITS, Reel
from calib.pairs import video_kernels
from calib.pairs.compare import count_distances, in_threads
from calib.pairs.directions import Direction
from calib.pairs.video_kernels import Frames, Runs

Pairs = NDArray[np.int32]


class Compared(NamedTuple):
    """At threshold t, `shares[pair, side, t]` of that side's frames are found in the other."""

    pairs: Pairs
    shares: NDArray[np.float64]
    similarity: NDArray[np.float64]  # [pair, t]


class Reels:
    """Video i has the fingerprint `reels[i]`, of one frame or more, and dates from `mtimes[i]`."""

    def __init__(self, reels: Sequence[Reel], mtimes: Sequence[int], *, bits: int) -> None:
        self.reels, self.bits = reels, bits
        self._mtimes = np.array(mtimes, np.int64)
        self._lengths = np.array([len(reel) for reel in reels], np.int64)
        every = np.concatenate(reels)
        padded = np.pad(every["hash"], ((0, 0), (0, -(bits // 8) % 8)))
        motion, activity = np.empty((0, 2, MOTION_BITS // 8), np.uint8), np.empty(0, np.uint8)
        if "motion" in (every.dtype.names or ()):
            motion, activity = every["motion"].copy(), every["activity"].copy()
        starts = np.append(0, self._lengths.cumsum())
        self.frames = Frames(bits, starts, padded.view(np.uint64), motion.view(np.uint64), activity)

    def found(self, a: int, b: int, *, th: int) -> NDArray[np.bool_]:
        """Which frames of video a are found in video b."""
        return video_kernels.nearest(self.frames, a, b) <= th

    def compare(self, pairs: ArrayLike, ths: Sequence[int], direction: Direction) -> Compared:
        rows = _rows(pairs)
        shares = video_kernels.shares(self.frames, rows, np.array(ths, np.int64))
        return Compared(rows, shares, direction.similarity(shares, self._mtimes[rows]))

    def matching(
        self, ths: Sequence[int], cutoff: float, direction: Direction
    ) -> Iterator[Compared]:
        """Blocks of all the pairs (i < j) that reach `cutoff` at the last of the rising `ths`."""

        def block(row: int) -> Compared:
            compared = self.compare(self.hopeful(row, th=ths[-1], cutoff=cutoff), ths, direction)
            kept = compared.similarity[:, -1] >= cutoff
            return Compared._make(part[kept] for part in compared)

        return in_threads(block, range(len(self.reels)))

    def hopeful(self, row: int, *, th: int, cutoff: float) -> Pairs:
        """The pairs of `row` with later videos, less those that cannot reach `cutoff`."""
        here, there = video_kernels.most_found(self._runs, row, len(self.reels), th)
        best = np.maximum(here / self._lengths[row], there / self._lengths)
        others = row + 1 + np.flatnonzero(best[row + 1 :] >= cutoff)
        return _rows(np.column_stack([np.full(others.size, row), others]))

    @cached_property
    def frame_counts(self) -> NDArray[np.int64]:
        """`[d]` pairs of frames, from two different videos, lie exactly d bits apart."""
        hashes, starts = self.frames.hashes, self.frames.starts
        counts = count_distances(hashes.T.copy(), bits=self.bits)
        for own in np.split(hashes, starts[1:-1]):
            counts -= count_distances(own.T.copy(), bits=self.bits)
        return counts

    @cached_property
    def _runs(self) -> Runs:
        return video_kernels.find_runs(self.frames)


def _rows(pairs: ArrayLike) -> Pairs:
    return np.ascontiguousarray(pairs, np.int32).reshape(-1, 2)
