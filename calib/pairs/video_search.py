"""Finds one video's frames in all the others at once, to see which are worth comparing with it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.pairs.index import Index
from calib.pairs.kernels import Rows, Words, compiled
from calib.pairs.twins import Twins
from calib.pairs.video_kernels import Frames, can_stand


class Sightings(NamedTuple):
    """Which frames lie within `th`. The motion check can only lower these `shares`.

    The query's frame k is in video v if `here[v, own[k]]`, which makes `shares[0, v]`. Frame j of
    the library is in the query if `there[theirs[j]]`, which makes `shares[1]`.
    """

    shares: NDArray[np.float64]
    here: NDArray[np.bool_]
    own: NDArray[np.int64]
    there: NDArray[np.bool_]
    theirs: NDArray[np.int64]


class FrameSearch:
    """Video v has the frames `videos[v]`. It is laid out for about so many `searches`.

    A hash that recurs within a video, as a still's does, is searched once.
    """

    def __init__(self, videos: Sequence[Words], th: int, *, searches: int) -> None:
        self.size = len(videos)
        sets = [Twins.among(words) for words in videos]
        sizes = [twins.sizes.size for twins in sets]
        self._lengths = np.array([twins.of.size for twins in sets])
        self._starts = np.cumsum([0, *sizes])
        self._repeats = np.concatenate([twins.sizes for twins in sets])
        self._of = np.concatenate([twins.of for twins in sets])
        self._of += np.repeat(self._starts[:-1], self._lengths)
        self._video = np.repeat(np.arange(len(videos), dtype=np.int32), sizes)
        hashes = [twins.distinct(words) for words, twins in zip(videos, sets, strict=True)]
        self._index = Index(np.hstack(hashes), th, batch=float(np.mean(sizes)), searches=searches)

    def sight(self, frames: Words, *, first: int = 0) -> Sightings:
        """In the videos from `first` on."""
        twins, videos = Twins.among(frames), self._lengths.size
        repeats, found = twins.sizes, np.zeros((2, videos), np.int64)
        here = np.zeros((videos, repeats.size), np.bool_)
        there = np.zeros(self._video.size, np.bool_)
        for rows in self._index.near(twins.distinct(frames), first=self._starts[first]):
            _tally(rows, self._video, repeats, self._repeats, here, there, found)
        shares = np.array([found[0] / frames.shape[1], found[1] / self._lengths])
        return Sightings(shares, here, twins.of, there, self._of)


@compiled
def hopeful(
    frames: Frames, a: int, seen: Sightings, cutoff: float, first: int
) -> NDArray[np.int32]:
    """The pairs of video a and one from `first` on, less those that cannot reach `cutoff`."""
    shares, here, own, there, theirs = seen
    starts, kept = frames.starts, np.zeros(len(here), np.bool_)
    for b in range(first, kept.size):
        if shares[0, b] >= cutoff:
            kept[b] = can_stand(frames, a, b, here[b][own], cutoff)
        if shares[1, b] >= cutoff and not kept[b]:
            kept[b] = can_stand(frames, b, a, there[theirs[starts[b] : starts[b + 1]]], cutoff)
    pairs = np.full((kept.sum(), 2), a, np.int32)
    pairs[:, 1] = np.flatnonzero(kept)
    return pairs


@compiled
def _tally(
    rows: Rows,
    video: NDArray[np.int32],
    own_repeats: NDArray[np.int64],
    repeats: NDArray[np.int64],
    here: NDArray[np.bool_],
    there: NDArray[np.bool_],
    found: NDArray[np.int64],
) -> None:
    for k in range(len(rows)):
        query, frame = rows[k, 0], rows[k, 1]
        v = video[frame]
        found[0, v] += own_repeats[query] * (not here[v, query])
        found[1, v] += repeats[frame] * (not there[frame])
        here[v, query] = there[frame] = True
