"""How alike videos are. The sweep, the list of pairs, the matrix and the config all ask here."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calib.fingerprints.reels import MOTION_BITS, Reel
from calib.pairs import video_kernels
from calib.pairs.counting import count_distances
from calib.pairs.crews import LOCAL, Crew
from calib.pairs.directions import Direction
from calib.pairs.kernels import Words
from calib.pairs.video_kernels import Frames
from calib.pairs.video_search import FrameSearch, hopeful

Pairs = NDArray[np.int32]

_MOST_ROWS_A_TASK, _FEWEST_TASKS = 32, 256


class Compared(NamedTuple):
    """At threshold t, `shares[pair, side, t]` of that side's frames are found in the other."""

    pairs: Pairs
    shares: NDArray[np.float64]
    similarity: NDArray[np.float64]  # [pair, t]

    def reaching(self, cutoff: float) -> "Compared":
        """The pairs that match at the last threshold."""
        kept = self.similarity[:, -1] >= cutoff
        return Compared._make(part[kept] for part in self)


class Reels:
    """Video i has the fingerprint `reels[i]`, of one frame or more, and dates from `mtimes[i]`."""

    def __init__(self, reels: Sequence[Reel], mtimes: Sequence[int], *, bits: int) -> None:
        self.reels, self.bits = reels, bits
        self.mtimes = np.array(mtimes, np.int64)
        every = np.concatenate(reels)
        padded = np.pad(every["hash"], ((0, 0), (0, -every["hash"].shape[1] % 8)))
        motion, activity = np.empty((0, 2, MOTION_BITS // 8), np.uint8), np.empty(0, np.uint8)
        if "motion" in (every.dtype.names or ()):
            motion, activity = every["motion"].copy(), every["activity"].copy()
        starts = np.cumsum([0, *map(len, reels)])
        self.frames = Frames(bits, starts, padded.view(np.uint64), motion.view(np.uint64), activity)

    def found(self, a: int, b: int, *, th: int) -> NDArray[np.bool_]:
        """Which frames of video a are found in video b."""
        return video_kernels.nearest(self.frames, a, b, th) <= th

    def compare(self, pairs: ArrayLike, ths: Sequence[int], direction: Direction) -> Compared:
        """The `ths` rise."""
        rows = np.ascontiguousarray(pairs, np.int32).reshape(-1, 2)
        shares = video_kernels.shares(self.frames, rows, np.array(ths, np.int64))
        return Compared(rows, shares, direction.similarity(shares, self.mtimes[rows]))

    def matching(
        self, ths: Sequence[int], cutoff: float, direction: Direction, crew: Crew = LOCAL
    ) -> Iterator[Compared]:
        """Blocks of all the pairs (i < j) that reach `cutoff` at the last of the rising `ths`."""
        rows = range(len(self.reels))
        search = self.search(ths[-1], searches=len(rows))
        step = min(len(rows) // _FEWEST_TASKS + 1, _MOST_ROWS_A_TASK)
        job = crew.share(_Job(self, search, ths, float(cutoff), direction))
        return crew.map(_Job.run, job, [rows[start : start + step] for start in rows[::step]])

    def search(self, th: int, *, searches: int) -> FrameSearch:
        return FrameSearch(list(map(self.words, range(len(self.reels)))), th, searches=searches)

    def words(self, video: int) -> Words:
        starts = self.frames.starts
        return self.frames.hashes[starts[video] : starts[video + 1]].T.copy()

    def own_counts(self) -> NDArray[np.int64]:
        """`[d]` pairs of frames from one and the same video lie d bits apart."""
        videos = map(self.words, range(len(self.reels)))
        return np.asarray(np.sum([count_distances(own, bits=self.bits) for own in videos], axis=0))


class _Job(NamedTuple):
    reels: Reels
    search: FrameSearch
    ths: Sequence[int]
    cutoff: float
    direction: Direction

    def run(self, rows: range) -> Compared:
        """The matches of each of `rows` with later videos."""
        pairs = []
        for row in rows:
            seen = self.search.sight(self.reels.words(row), first=row + 1)
            pairs.append(hopeful(self.reels.frames, row, seen, self.cutoff))
        compared = self.reels.compare(np.concatenate(pairs), self.ths, self.direction)
        return compared.reaching(self.cutoff)
