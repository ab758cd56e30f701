"""Two videos that their sound or their patches have lined up, compared frame with counterpart."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.metrics.videos import SAMPLE_SECONDS

Pixels = NDArray[np.float32]
Distances = NDArray[np.uint16]

DHASH_SHAPE = 8, 9


class Timing(NamedTuple):
    """What the first video shows at t seconds, the second shows at `offset + pace * t`."""

    offset: float
    pace: float = 1

    def at(self, times: NDArray[Any]) -> Floats:
        return np.asarray(self.offset + self.pace * times)

    def reversed(self) -> "Timing":
        return Timing(-self.offset / self.pace, 1 / self.pace)


class Aligned(NamedTuple):
    """The distance from each frame of each video to its counterpart, on the part that both show.

    A frame without one is UNMATCHED. `timing` is that of the longest stretch that they share.
    """

    timing: Timing
    distances: tuple[Distances, Distances]


def counterparts(times: NDArray[Any], other_times: NDArray[Any]) -> tuple[Numbers, Floats]:
    """Which of the `times` the other video has a sample near, and where among its samples."""
    places = np.interp(times, other_times, np.arange(other_times.size))
    gaps = abs(other_times[places.round().astype(int)] - times)
    rows = np.flatnonzero(gaps <= 0.6 * SAMPLE_SECONDS)
    return rows, places[rows]


def blended(frames: NDArray[Any], places: Floats) -> Pixels:
    """The frame at each place, blended from the nearest two."""
    before, after = np.floor(places).astype(int), np.ceil(places).astype(int)
    share = (places - before).astype(np.float32).reshape(-1, *[1] * (frames.ndim - 1))
    return np.asarray((1 - share) * frames[before] + share * frames[after], np.float32)


def dhash_shares(first: Pixels, second: Pixels, *, counted: Mask | bool = True) -> Floats:
    """The share of the `counted` bits that differ, in the dHashes of frames of `DHASH_SHAPE`."""
    differ = (np.diff(first) > 0) != (np.diff(second) > 0)
    counted = np.broadcast_to(counted, differ.shape)
    return np.asarray((differ & counted).sum(axis=(1, 2)) / counted.sum(axis=(1, 2)).clip(1))
