"""Finds a border of any one colour around a picture or a video."""

import numpy as np
from numpy.typing import NDArray

# A border's lines stray this many levels of grey from it, on average, as a codec rings.
_STRAY = 5
# A picture keeps at least this share of each side.
_LEAST_KEPT = 0.2


def border_box(frames: NDArray[np.uint8]) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of what lies inside, given grey `frames[t, y, x]`."""
    top, bottom = _inside(frames.swapaxes(0, 1))
    left, right = _inside(frames[:, top:bottom].transpose(2, 0, 1))
    return left, top, right, bottom


def _inside(lines: NDArray[np.uint8]) -> tuple[int, int]:
    """The first line inside the border, and the one after the last."""
    start = _depth(lines)
    stop = len(lines) - _depth(lines[::-1])
    return (start, stop) if stop - start >= _LEAST_KEPT * len(lines) else (0, len(lines))


def _depth(lines: NDArray[np.uint8]) -> int:
    """How many of the first lines are border."""
    level = np.float32(np.median(lines[0]))
    strays = (abs(line - level).mean() > _STRAY for line in lines)
    return next((depth for depth, stray in enumerate(strays) if stray), len(lines))
