"""Lines two videos up in time, for a person to compare."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.verifiers.frames.placement import Placement

_CLEAR_FIT = 0.7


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


def line_up(placement: Placement, seconds: Sequence[float]) -> list[Track]:
    """Put two videos of those lengths on one clock. The slower is sped up."""
    offset, pace = placement.timing
    tempos = max(1 / pace, 1), max(pace, 1)
    leads = offset / tempos[1], -offset / tempos[1]
    return [
        Track(
            start=max(leads[side], 0),
            seconds=seconds[side] / tempos[side],
            times=placement.times[side] / tempos[side],
            found=placement.found[side],
            tempo=tempos[side],
        )
        for side in range(2)
    ]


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
