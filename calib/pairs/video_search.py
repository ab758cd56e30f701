"""Finds the videos that hold enough of one video's frames to be worth comparing with it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from calib.pairs.index import Index
from calib.pairs.kernels import Rows, Words, compiled
from calib.pairs.twins import Twins

_QUERIES = 1024


class FrameSearch:
    """It counts the frames within `th`. The motion check only lowers that, so it loses no match.

    Video v has the frames `videos[v]`. It is laid out for about so many `searches`.
    """

    def __init__(self, videos: Sequence[Words], th: int, *, searches: int) -> None:
        hashes, repeats = zip(*map(_distinct, videos), strict=True)
        sizes = [len(counts) for counts in repeats]
        self._lengths = np.array([words.shape[1] for words in videos])
        self._starts, self._repeats = np.cumsum([0, *sizes]), np.concatenate(repeats)
        self._video = np.repeat(np.arange(len(videos), dtype=np.int32), sizes)
        self._index = Index(np.hstack(hashes), th, batch=float(np.mean(sizes)), searches=searches)

    def hopeful(self, frames: Words, *, cutoff: float, first: int = 0) -> NDArray[np.int64]:
        """The videos from `first` on, less those that cannot reach `cutoff` with `frames`."""
        hashes, repeats = _distinct(frames)
        found = np.zeros((2, self._lengths.size), np.int64)
        there = np.zeros(self._video.size, np.bool_)
        for start in range(0, repeats.size, _QUERIES):
            part = slice(start, start + _QUERIES)
            here = np.zeros((repeats[part].size, self._lengths.size), np.bool_)
            for rows in self._index.near(hashes[:, part].copy(), first=self._starts[first]):
                _tally(rows, self._video, repeats[part], self._repeats, here, there, found)
        best = np.maximum(found[0] / frames.shape[1], found[1] / self._lengths)
        return first + np.flatnonzero(best[first:] >= cutoff)


def _distinct(frames: Words) -> tuple[Words, NDArray[np.int64]]:
    twins = Twins.among(frames)
    return frames.take(twins.firsts, axis=1), twins.sizes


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
    """`found[0, v]` counts the queries found in video v, and `found[1, v]` v's frames found."""
    for k in range(len(rows)):
        query, frame = rows[k, 0], rows[k, 1]
        v = video[frame]
        found[0, v] += own_repeats[query] * (not here[query, v])
        found[1, v] += repeats[frame] * (not there[frame])
        here[query, v] = there[frame] = True
