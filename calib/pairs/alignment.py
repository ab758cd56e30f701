"""Lines two videos up in time, for a person to compare."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calib.fingerprints.reels import MOTION_BITS, Reel
from calib.pairs.similarity import Reels

_STEP_SECONDS = 0.5
_PROBES = 200


@dataclass(frozen=True, eq=False)
class Track:
    """One video on the pair's common clock, where its own zero lies at `start`.

    Its sampled frames are at `times` on its own clock, and `found` in the other video or not.
    """

    start: float
    times: NDArray[np.float64]
    found: NDArray[np.bool_]

    @property
    def step(self) -> float:
        """The usual time between its samples."""
        return float(np.median(np.diff(self.times))) if self.times.size > 1 else _STEP_SECONDS

    @property
    def end(self) -> float:
        return self.start + float(self.times[-1]) + self.step / 2

    def sample_at(self, moment: float) -> int | None:
        """The sample closest to a moment on the common clock, unless the video is not playing."""
        if not self.start <= moment <= self.end:
            return None
        return int(np.argmin(abs(self.start + self.times - moment)))


def line_up(reels: Reels, a: int, b: int, *, th: int) -> tuple[Track, ...]:
    first, second = reels.reels[a], reels.reels[b]
    offset = best_offset(first, second, bits=reels.bits)
    return (
        Track(max(offset, 0), first["time"].astype(float), reels.found(a, b, th=th)),
        Track(max(-offset, 0), second["time"].astype(float), reels.found(b, a, th=th)),
    )


def moments(tracks: Sequence[Track], *, count: int) -> list[float]:
    """Up to `count` moments, spread over the samples of the shorter video."""
    shorter = min(tracks, key=lambda track: track.end - track.start)
    count = min(count, shorter.times.size)
    picks = ((np.arange(count) + 0.5) * shorter.times.size / count).astype(int)
    return list((shorter.start + shorter.times[picks]).tolist())


def best_offset(first: Reel, second: Reel, *, bits: int) -> float:
    """The seconds to add to a time in `first` to reach the same moment in `second`."""
    if len(first) > len(second):
        return -best_offset(second, first, bits=bits)
    offsets, votes = [], []
    for frame in first[:: -(-len(first) // _PROBES)]:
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
    return float(best[np.argmin(abs(best))]) * _STEP_SECONDS
