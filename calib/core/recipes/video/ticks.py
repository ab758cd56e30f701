"""A video's picture at each tick, which is an eighth of a second. Every fourth tick is sampled."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.core.arrays import Floats
from calib.core.metrics.videos import SAMPLE_SECONDS

SAMPLE_TICKS = 4
TICK_SECONDS = SAMPLE_SECONDS / SAMPLE_TICKS
COARSE_SIDE = 16
# Half-widths of the blur over time, which makes a sample the same wherever a trim puts it.
PICTURE_BLUR = 8
THUMBNAIL_BLUR = 7


class Ticks(NamedTuple):
    """Grey `pictures`, each also `coarse` and as one row, with their `times` in the video."""

    pictures: NDArray[np.uint8]
    coarse: NDArray[np.float32]
    times: Floats

    @classmethod
    def of(cls, pictures: NDArray[np.uint8], *, first: int) -> "Ticks":
        """`first` is the number of the first of these ticks."""
        frames = (Image.fromarray(picture).convert("F") for picture in pictures)
        small = (frame.resize((COARSE_SIDE,) * 2, Image.Resampling.BILINEAR) for frame in frames)
        coarse = np.array([np.asarray(frame).ravel() for frame in small])
        times = (first + np.arange(len(pictures)) + 0.5) * TICK_SECONDS
        return cls(pictures, coarse, times)

    def at_tempo(self, tempo: int) -> "Ticks":
        """The ticks of a copy that plays so many times as fast. They keep their times."""
        return Ticks._make(part[tempo // 2 :: tempo] for part in self)


def sample_ticks(ticks: int) -> range:
    """Which of so many ticks are sampled."""
    return range(ticks)[min(SAMPLE_TICKS // 2, ticks - 1) :: SAMPLE_TICKS]


def blurred(ticks: NDArray[Any], tick: int, reach: int) -> NDArray[np.float32]:
    """A triangular average around `tick`. The first and last ticks stand in beyond the ends."""
    steps = np.arange(1 - reach, reach)
    weights = ((reach - abs(steps)) / reach**2).astype(np.float32)
    around = ticks.take(min(max(tick, 0), len(ticks) - 1) + steps, axis=0, mode="clip")
    return np.asarray(np.einsum("t,t...->...", weights, around), np.float32)
