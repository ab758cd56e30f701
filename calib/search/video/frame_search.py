"""Finds one video's frames in all the others at once, to see which are worth comparing with it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers, Rows, Words
from calib.core.compiling import compiled
from calib.core.verifiers.frames.kernels import FrameArrays, can_stand
from calib.search.equal_hashes import EqualHashes
from calib.search.hamming.multi_index import MultiIndex


class FrameHits(NamedTuple):
    """Which frames lie within `th`. The motion check can only lower these `shares`.

    The query's frame k is in video v if `here[v, own[k]]`, which makes `shares[0, v]`. Frame j of
    the library is in the query if `there[theirs[j]]`, which makes `shares[1]`.
    """

    shares: NDArray[np.float64]
    here: NDArray[np.bool_]
    own: Numbers
    there: NDArray[np.bool_]
    theirs: Numbers


class FrameSearch:
    """Video v has the frames `videos[v]`. It is laid out for about so many `searches`.

    A hash that recurs within a video, as a still's does, is searched once.
    """

    def __init__(self, videos: Sequence[Words], th: int, *, searches: int) -> None:
        self.size = len(videos)
        sets = [EqualHashes.among(words) for words in videos]
        sizes = [equal.sizes.size for equal in sets]
        lengths = np.array([equal.of.size for equal in sets])
        self._lengths = np.maximum(lengths, 1)
        self._starts = np.cumsum([0, *sizes])
        self._repeats = np.concatenate([equal.sizes for equal in sets])
        self._of = np.concatenate([equal.of for equal in sets])
        self._of += np.repeat(self._starts[:-1], lengths)
        self._video = np.repeat(np.arange(len(videos), dtype=np.int32), sizes)
        hashes = [equal.distinct(words) for words, equal in zip(videos, sets, strict=True)]
        self._index = MultiIndex(
            np.hstack(hashes),
            th,
            batch=sum(sizes) / (sum(map(bool, sizes)) or 1),
            searches=searches,
        )

    def hits_of(self, frames: Words, *, first: int = 0) -> FrameHits:
        """In the videos from `first` on."""
        equal, videos = EqualHashes.among(frames), self._lengths.size
        repeats, found = equal.sizes, np.zeros((2, videos), np.int64)
        here = np.zeros((videos, repeats.size), np.bool_)
        there = np.zeros(self._video.size, np.bool_)
        for rows in self._index.near(equal.distinct(frames), first=self._starts[first]):
            _tally(rows, self._video, repeats, self._repeats, here, there, found)
        shares = np.array([found[0] / frames.shape[1], found[1] / self._lengths])
        return FrameHits(shares, here, equal.of, there, self._of)


@compiled
def shortlist(
    frames: FrameArrays, a: int, hits: FrameHits, cutoff: float, first: int
) -> NDArray[np.int32]:
    """The pairs of video a and one from `first` on, less those that cannot reach `cutoff`."""
    shares, here, own, there, theirs = hits
    starts, kept = frames.starts, np.zeros(len(here), np.bool_)
    for b in range(first, kept.size):
        if starts[b] == starts[b + 1]:
            continue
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
    own_repeats: Numbers,
    repeats: Numbers,
    here: NDArray[np.bool_],
    there: NDArray[np.bool_],
    found: Numbers,
) -> None:
    for k in range(len(rows)):
        query, frame = rows[k, 0], rows[k, 1]
        v = video[frame]
        found[0, v] += own_repeats[query] * (not here[v, query])
        found[1, v] += repeats[frame] * (not there[frame])
        here[v, query] = there[frame] = True
