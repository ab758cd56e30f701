"""Lines two videos up in time, for a person to compare."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.metrics.videos import MOTION_BITS, FrameHashes
from calib.core.verifiers.frames.similarity import VideoFrames

_STEP_SECONDS = 0.5
_PROBES = 200
_CLEAR_FIT = 0.7
# The first of equals wins, so the plainest come first.
_FACTORS = (1, 3 / 4, 5 / 4, 3 / 2, 5 / 6, 7 / 8, 9 / 8, 11 / 8, 2 / 3)


class Offset(NamedTuple):
    """The `seconds` to add to a time in one video to reach the same moment in another."""

    seconds: float
    score: float


@dataclass(frozen=True, eq=False)
class Track:
    """One video on the pair's common clock, where its own zero lies at `start`.

    It plays `tempo` times as fast as its file. At that speed it lasts for `seconds`, and its
    sampled frames come at `times`. Each is `found` in the other video or not.
    """

    start: float
    seconds: float
    times: Floats
    found: NDArray[np.bool_]
    tempo: float = 1

    @classmethod
    def unmarked(cls, seconds: float) -> "Track":
        """Make the track of a video that has no timed samples."""
        return cls(start=0, seconds=seconds, times=np.zeros(1), found=np.zeros(1, bool))

    @property
    def end(self) -> float:
        return self.start + self.seconds

    @property
    def step(self) -> float:
        """The usual seconds between samples."""
        return float(np.median(np.diff(self.times))) if self.times.size > 1 else 2 * self.seconds

    def own_time(self, moment: float) -> float:
        """Where the video is at a moment on the common clock. It waits at either end."""
        return self.tempo * min(max(moment - self.start, 0), self.seconds)

    def found_at(self, moment: float) -> bool:
        """Whether the sample closest to a moment on the common clock is found."""
        return bool(self.found[np.argmin(abs(self.start + self.times - moment))])

    def found_spans(self) -> Floats:
        """Return the stretches that are found, as rows (from, to) on the common clock."""
        edges = np.flatnonzero(np.diff(self.found, prepend=False, append=False)).reshape(-1, 2)
        spans = self.times[edges - np.arange(2)] + [-self.step / 2, self.step / 2]
        return np.asarray(self.start + spans.clip(0, self.seconds))


def line_up(
    held: VideoFrames, pair: Sequence[int], seconds: Sequence[float], *, th: int
) -> list[Track]:
    """Put two videos on one clock.

    It goes by the transforms in which they are most alike, or by their sound if that finds as much.
    """
    transforms = held.best_transforms(*pair, th=th)
    a, b = transforms
    tempos, offset = _best_tempos(held, a, b)
    found = [held.found(a, b, th=th), held.found(b, a, th=th)]
    heard = held.by_sound(*pair) if held.sounds else []
    for audio, distances in reversed(heard):  # so that the clearest wins a tie
        found_by_sound = [apart <= th for apart in distances]
        if sum(map(np.count_nonzero, found_by_sound)) >= sum(map(np.count_nonzero, found)):
            transforms = list(pair)
            tempos = 1, 1
            offset = audio.offset
            found = found_by_sound
    leads = offset, -offset
    return [
        Track(
            start=max(leads[side], 0),
            seconds=seconds[side] / tempos[side],
            times=held.hashes[transforms[side]]["time"].astype(float) / tempos[side],
            found=found[side],
            tempo=tempos[side],
        )
        for side in range(2)
    ]


def _best_tempos(held: VideoFrames, a: int, b: int) -> tuple[tuple[float, float], float]:
    """Find how fast to play each video, and their offset then.

    The true tempo may lie between two that are stored, so one above 1 is tried at several factors.
    """
    stored = held.tempo(a), held.tempo(b)
    fits = {}
    for factor in _FACTORS if max(stored) > 1 else [1]:
        first, second = (max(tempo * factor, 1) if tempo > 1 else 1 for tempo in stored)
        played = _sped_up(held.hashes[a], first), _sped_up(held.hashes[b], second)
        fits[first, second] = best_offset(*played, bits=held.bits)
    best = max(fits, key=lambda tempos: fits[tempos].score)
    return best, fits[best].seconds


def _sped_up(frames: FrameHashes, tempo: float) -> FrameHashes:
    played = frames.copy()
    played["time"] /= tempo
    return played


def delayed(tracks: Sequence[Track], seconds: float) -> list[Track]:
    """The two tracks, with the second starting that much later."""
    starts = tracks[0].start, tracks[1].start + seconds
    return [
        replace(track, start=start - min(starts))
        for track, start in zip(tracks, starts, strict=True)
    ]


def best_lag(stretch: NDArray[np.uint8], around: NDArray[np.uint8]) -> int:
    """How many frames past the middle of `around` the `stretch` recurs. 0 if nowhere clearly."""

    def motion(frames: NDArray[np.uint8]) -> Floats:
        change = (frames - frames.mean(axis=0)).ravel()  # which leaves out logos and bars
        return np.asarray(change / (np.linalg.norm(change) or 1))

    wanted = motion(stretch)
    spare = len(around) - len(stretch)
    fit = np.array([wanted @ motion(around[k : k + len(stretch)]) for k in range(spare + 1)])
    return int(fit.argmax()) - spare // 2 if fit.max() >= _CLEAR_FIT else 0


def moments(tracks: Sequence[Track], *, count: int) -> list[float]:
    """Moments spread over the shorter video: at its samples, if it has enough of them."""
    shorter = min(tracks, key=lambda track: track.seconds)
    places = (np.arange(count) + 0.5) / count
    samples = shorter.times.size
    on_samples = shorter.times[(places * samples).astype(int)]
    times = on_samples if samples >= count else places * shorter.seconds
    return list((shorter.start + times).tolist())


def best_offset(first: FrameHashes, second: FrameHashes, *, bits: int) -> Offset:
    """Find the offset that most pairs of like frames agree on."""
    if len(first) > len(second):
        back = best_offset(second, first, bits=bits)
        return back._replace(seconds=-back.seconds)
    offsets, votes = [], []
    for frame in first[:: math.ceil(len(first) / _PROBES)]:
        apart = np.bitwise_count(second["hash"] ^ frame["hash"]).sum(axis=1) / bits
        if "motion" in (first.dtype.names or ()):
            moving = np.bitwise_count(second["motion"] ^ frame["motion"][0]).sum(axis=2).min(axis=1)
            apart += moving / MOTION_BITS
        offsets.append(np.round((second["time"] - frame["time"]) / _STEP_SECONDS))
        # Only the closest frames count for much: from a fixed camera, all are fairly close.
        votes.append(np.exp(-16 * apart))
    steps, index = np.unique(np.concatenate(offsets), return_inverse=True)
    score = np.bincount(index, np.concatenate(votes))
    best = steps[score >= 0.999 * score.max()]
    return Offset(float(best[np.argmin(abs(best))]) * _STEP_SECONDS, float(score.max()))
