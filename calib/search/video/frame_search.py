"""Finds one video's frames in all the others at once, to see which are worth comparing with it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers, Rows, Words
from calib.core.kernels import kernel
from calib.core.verifiers.frames.kernels import FrameArrays, reaches_cutoff
from calib.search.equal_hashes import EqualHashes
from calib.search.hamming.multi_index import MultiIndex


class FrameHits(NamedTuple):
    """Which frames lie within `th`. The motion check can only lower these `shares`.

    Frames are looked up by their distinct hashes. The query's frame k is in video v if
    `query_found[v, query_hash[k]]`, which makes `shares[0, v]`. Frame j of the library is in the
    query if `library_found[library_hash[j]]`, which makes `shares[1]`.
    """

    shares: NDArray[np.float64]
    query_found: NDArray[np.bool_]
    query_hash: Numbers
    library_found: NDArray[np.bool_]
    library_hash: Numbers


class FrameSearch:
    """An index of the frames `videos[v]` of each video, laid out for about so many `searches`.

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
        with_frames = sum(map(bool, sizes)) or 1
        self._index = MultiIndex(
            np.hstack(hashes), th, batch=sum(sizes) / with_frames, searches=searches
        )

    def hits_of(self, frames: Words, *, first: int = 0) -> FrameHits:
        """Look a video's frames up in the videos from `first` on."""
        equal = EqualHashes.among(frames)
        repeats = equal.sizes
        found = np.zeros((2, self.size), np.int64)
        query_found = np.zeros((self.size, repeats.size), np.bool_)
        library_found = np.zeros(self._video.size, np.bool_)
        for rows in self._index.near(equal.distinct(frames), first=self._starts[first]):
            _tally(
                rows,
                video=self._video,
                query_repeats=repeats,
                library_repeats=self._repeats,
                query_found=query_found,
                library_found=library_found,
                found=found,
            )
        return FrameHits(
            shares=np.array([found[0] / frames.shape[1], found[1] / self._lengths]),
            query_found=query_found,
            query_hash=equal.of,
            library_found=library_found,
            library_hash=self._of,
        )


@kernel(lambda frames, **_: len(frames.hashes))
def shortlist(
    frames: FrameArrays, a: int, hits: FrameHits, cutoff: float, first: int
) -> NDArray[np.int32]:
    """List the pairs of video a and one from `first` on, less those that cannot reach `cutoff`."""
    starts = frames.starts
    kept = np.zeros(len(hits.query_found), np.bool_)
    for b in range(first, kept.size):
        if starts[b] == starts[b + 1]:
            continue
        if hits.shares[0, b] >= cutoff:
            near = hits.query_found[b][hits.query_hash]
            kept[b] = reaches_cutoff(frames, a, b, near=near, cutoff=cutoff)
        if hits.shares[1, b] >= cutoff and not kept[b]:
            near = hits.library_found[hits.library_hash[starts[b] : starts[b + 1]]]
            kept[b] = reaches_cutoff(frames, b, a, near=near, cutoff=cutoff)
    pairs = np.full((kept.sum(), 2), a, np.int32)
    pairs[:, 1] = np.flatnonzero(kept)
    return pairs


@kernel(lambda rows, **_: 3 * len(rows))
def _tally(
    rows: Rows,
    video: NDArray[np.int32],
    query_repeats: Numbers,
    library_repeats: Numbers,
    query_found: NDArray[np.bool_],
    library_found: NDArray[np.bool_],
    found: Numbers,
) -> None:
    """Mark the hashes in these rows as found, and add their frames to `found` the first time."""
    for k in range(len(rows)):
        query, frame = rows[k, 0], rows[k, 1]
        v = video[frame]
        # Multiplying by the flag spares a branch that could not be predicted.
        found[0, v] += query_repeats[query] * (not query_found[v, query])
        found[1, v] += library_repeats[frame] * (not library_found[frame])
        query_found[v, query] = library_found[frame] = True
