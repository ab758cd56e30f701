"""Finds where two videos have the same sound. That alone never makes them a match."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers
from calib.core.metrics.videos import BEATS_A_SECOND, Peaks

# A landmark is a peak and one of the next few: their two pitches, and the beats between them.
_FAN = 5
_LONGEST_GAP = 63
# One that recurs more often within a video is a drone or a beep, and tells no time.
_MOST_REPEATS = 16
# A second is heard in both if it has so many landmarks in step. It takes two such seconds.
_IN_STEP = 4
_FEWEST_SECONDS = 2
# A cut falls between beats, so the landmarks of one sound spread over this many offsets.
_SPREAD = 3
# Music repeats, so more than the best offset is tried.
_OFFSETS = 3
_VIDEO_SHIFT = 32
# Two soundtracks are one if this share of the shorter is clearly the same, or so many seconds. A
# jingle is less.
_SHARED_SHARE = 0.2
_SHARED_SECONDS = 20
_STEADY_PITCHES = 4


class AudioMatch(NamedTuple):
    """The first video's sound from `start` to `end` recurs in the second, `offset` seconds later.

    It is clear for so many `seconds` of that.
    """

    offset: float
    start: float
    end: float
    seconds: int


class Landmarks(NamedTuple):
    """The landmarks of a soundtrack and the beat of each, in the order of their keys."""

    keys: NDArray[np.int32]
    beats: NDArray[np.int32]

    @classmethod
    def of(cls, peaks: Peaks) -> "Landmarks":
        beats, pitches = peaks["beat"].astype(np.int32), peaks["pitch"].astype(np.int32)
        first = np.repeat(np.arange(beats.size), _FAN)
        second = np.searchsorted(beats, beats, "right")[first] + np.arange(first.size) % _FAN
        first, second = first[second < beats.size], second[second < beats.size]
        gaps = beats[second] - beats[first]
        keys = (pitches[first] << 14 | pitches[second] << 6 | gaps)[gaps <= _LONGEST_GAP]
        _, alike, repeats = np.unique(keys, return_inverse=True, return_counts=True)
        order = np.argsort(keys, kind="stable")
        order = order[repeats[alike[order]] <= _MOST_REPEATS]
        return cls(keys[order], beats[first][gaps <= _LONGEST_GAP][order])

    def meet(self, others: "Landmarks") -> tuple[Numbers, Numbers]:
        """Find every two equal keys. Return their rows here, and their rows in `others`."""
        starts, stops = (others.keys.searchsorted(self.keys, side) for side in ("left", "right"))
        equals = stops - starts
        rows = np.repeat(np.arange(self.keys.size), equals)
        return rows, np.arange(rows.size) + (stops - equals.cumsum())[rows]


def same_sound(first: Landmarks, second: Landmarks) -> list[AudioMatch]:
    """Find the stretches of sound that two videos share, the clearest first."""
    in_first, in_second = first.meet(second)
    if not in_first.size:
        return []
    offsets = second.beats[in_second] - first.beats[in_first]
    order = np.argsort(offsets, kind="stable")
    offsets = offsets[order]
    times = first.beats[in_first[order]] / BEATS_A_SECOND
    # How many landmarks lie within the spread that begins at each one's offset.
    votes = np.searchsorted(offsets, offsets + _SPREAD) - np.arange(offsets.size)
    matches = []
    for _ in range(_OFFSETS):
        best = int(votes.argmax())
        run = slice(best, best + votes[best])
        seconds, counts = np.unique(times[run].astype(int), return_counts=True)
        clear = seconds[counts >= _IN_STEP]
        if clear.size >= _FEWEST_SECONDS:
            match = AudioMatch(
                offset=float(offsets[run].mean() / BEATS_A_SECOND),
                start=float(clear[0]),
                end=float(clear[-1] + 1),
                seconds=clear.size,
            )
            matches.append(match)
        votes[abs(offsets - offsets[best]) <= 4 * _SPREAD] = 0
    return [match for match in matches if 2 * match.seconds >= matches[0].seconds]


def is_other_sound(first: Peaks, second: Peaks) -> bool:
    """Whether two soundtracks clearly differ. It is False if either has too little to tell by."""
    sounding = min(np.unique(peaks["beat"] // BEATS_A_SECOND).size for peaks in (first, second))
    if sounding < 2 * _FEWEST_SECONDS:
        return False
    matches = same_sound(Landmarks.of(first), Landmarks.of(second))
    shared = sum(match.seconds for match in matches)
    if shared and shared >= min(_SHARED_SHARE * sounding, _SHARED_SECONDS):
        return False
    # The peaks of a hum or a held note fall at any time, so only their pitches tell.
    pitches = [np.bincount(peaks["pitch"], minlength=256) / peaks.size for peaks in (first, second)]
    is_steady = min(np.sort(shares)[-_STEADY_PITCHES:].sum() for shares in pitches) > 0.5
    return not (is_steady and np.minimum(*pitches).sum() > 0.5)


class SoundSearch:
    """Finds the videos that `same_sound` may hear one in, and misses none."""

    def __init__(self, videos: Sequence[Landmarks]) -> None:
        keys, beats = map(np.concatenate, zip(*videos, strict=True))
        order = np.argsort(keys, kind="stable")
        self._all = Landmarks(keys[order], beats[order])
        sizes = [landmarks.keys.size for landmarks in videos]
        self._video = np.repeat(np.arange(len(videos), dtype=np.int32), sizes)[order]

    def shortlist(self, landmarks: Landmarks, *, first: int) -> Numbers:
        """List the videos from `first` on that have enough of these landmarks at one offset."""
        in_query, in_library = landmarks.meet(self._all)
        wanted = self._video[in_library] >= first
        in_query, in_library = in_query[wanted], in_library[wanted]
        # A code has the video in its high bits, and the offset, made positive, in its low ones.
        offsets = self._all.beats[in_library] - landmarks.beats[in_query] + 2 ** (_VIDEO_SHIFT - 2)
        codes = np.sort((self._video[in_library].astype(np.int64) << _VIDEO_SHIFT) + offsets)
        others = _IN_STEP * _FEWEST_SECONDS - 1
        crowded = codes[others:][codes[others:] - codes[:-others] < _SPREAD]
        return np.unique(crowded >> _VIDEO_SHIFT)
