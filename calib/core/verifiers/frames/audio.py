"""Finds where two videos have the same sound. That alone never makes them a match."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers
from calib.core.metrics.videos import BEATS_A_SECOND, Peaks

# A landmark is a peak and one of the next few: their two pitches, and the beats between them.
_FAN, _LONGEST_GAP = 5, 63
# One that recurs more often within a video is a drone or a beep, and tells no time.
_MOST_REPEATS = 16
# A second is heard in both if it has so many landmarks in step. It takes two such seconds.
_IN_STEP, _FEWEST_SECONDS = 4, 2
# A cut falls between beats, so the landmarks of one sound spread over this many offsets.
_SPREAD = 3
# Music repeats, so more than the best offset is tried.
_OFFSETS = 3
_VIDEO_SHIFT = 32


class AudioMatch(NamedTuple):
    """The first video's sound from `start` to `end` recurs in the second, `offset` seconds later.

    It is clear for so many `seconds` of that.
    """

    offset: float
    start: float
    end: float
    seconds: int

    def reversed(self) -> "AudioMatch":
        return AudioMatch(
            -self.offset, self.start + self.offset, self.end + self.offset, self.seconds
        )


class Landmarks(NamedTuple):
    """In order of key."""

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
        """The rows of every two equal keys: here, and in `others`."""
        starts, stops = (others.keys.searchsorted(self.keys, side) for side in ("left", "right"))
        own = np.repeat(np.arange(self.keys.size), stops - starts)
        return own, np.arange(own.size) + (stops - (stops - starts).cumsum())[own]


def same_sound(first: Landmarks, second: Landmarks) -> list[AudioMatch]:
    """The clearest first."""
    own, theirs = first.meet(second)
    offsets = second.beats[theirs] - first.beats[own]
    order = np.argsort(offsets, kind="stable")
    offsets, times = offsets[order], first.beats[own[order]] / BEATS_A_SECOND
    votes, audio = np.searchsorted(offsets, offsets + _SPREAD) - np.arange(offsets.size), []
    for _ in range(_OFFSETS if offsets.size else 0):
        best = int(votes.argmax())
        run = slice(best, best + votes[best])
        seconds, counts = np.unique(times[run].astype(int), return_counts=True)
        if (clear := seconds[counts >= _IN_STEP]).size >= _FEWEST_SECONDS:
            offset = float(offsets[run].mean() / BEATS_A_SECOND)
            audio.append(AudioMatch(offset, float(clear[0]), float(clear[-1] + 1), clear.size))
        votes[abs(offsets - offsets[best]) <= 4 * _SPREAD] = 0
    return [own for own in audio if 2 * own.seconds >= audio[0].seconds]


class SoundSearch:
    """Finds the videos that `same_sound` may hear one in, and misses none."""

    def __init__(self, videos: Sequence[Landmarks]) -> None:
        keys, beats = map(np.concatenate, zip(*videos, strict=True))
        order = np.argsort(keys, kind="stable")
        self._all = Landmarks(keys[order], beats[order])
        sizes = [own.keys.size for own in videos]
        self._video = np.repeat(np.arange(len(videos), dtype=np.int32), sizes)[order]

    def shortlist(self, landmarks: Landmarks, *, first: int) -> Numbers:
        """Among the videos from `first` on."""
        own, theirs = landmarks.meet(self._all)
        own, theirs = (rows[self._video[theirs] >= first] for rows in (own, theirs))
        offsets = self._all.beats[theirs] - landmarks.beats[own] + 2 ** (_VIDEO_SHIFT - 2)
        codes = np.sort((self._video[theirs].astype(np.int64) << _VIDEO_SHIFT) + offsets)
        others = _IN_STEP * _FEWEST_SECONDS - 1
        crowded = codes[others:][codes[others:] - codes[:-others] < _SPREAD]
        return np.unique(crowded >> _VIDEO_SHIFT)
