"""Finds what frames a picture: a border of any one colour, or the black bars of a video."""

import numpy as np
from numpy.typing import NDArray

# A border's lines stray this many levels of grey from it, on average, as a codec rings.
_STRAY = 5
# A picture keeps at least this share of each side.
_LEAST_KEPT = 0.2
# Bars from tape are not quite black; around a dark film, only true black tells them apart.
_BLACKS = (20, 5)
# A bar may carry a logo or subtitles, but the picture must begin at a sharp edge.
_MOST_LIT, _EDGE = 0.3, 0.4
_WIDEST = 0.42
_DARK_FRAME = 0.15


def border_box(frames: NDArray[np.uint8]) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of what lies inside, given grey `frames[t, y, x]`."""
    top, bottom = _inside(frames.swapaxes(0, 1))
    left, right = _inside(frames[:, top:bottom].transpose(2, 0, 1))
    return left, top, right, bottom


def _inside(lines: NDArray[np.uint8]) -> tuple[int, int]:
    start, stop = _depth(lines), len(lines) - _depth(lines[::-1])
    return (start, stop) if stop - start >= _LEAST_KEPT * len(lines) else (0, len(lines))


def _depth(lines: NDArray[np.uint8]) -> int:
    """How many of the first lines are border."""
    level = np.float32(np.median(lines[0]))
    strays = (abs(line - level).mean() > _STRAY for line in lines)
    return next((depth for depth, stray in enumerate(strays) if stray), len(lines))


def without_bars(frames: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Crops grey `frames[t, y, x]`. Opposite bars are taken as equal, which spares dark scenes."""
    y, x = next((bars for black in _BLACKS if any(bars := _bars(frames > black))), (0, 0))
    return frames[:, y : frames.shape[1] - y, x : frames.shape[2] - x]


def _bars(lit: NDArray[np.bool_]) -> tuple[int, int]:
    lit = lit[lit.mean(axis=(1, 2)) >= _DARK_FRAME]
    if not lit.size:
        return 0, 0
    share = lit.mean(axis=0)
    height, width = share.shape
    y = _bar(share.mean(axis=1))
    x = _bar(share[y : height - y].mean(axis=0))
    return _bar(share[:, x : width - x].mean(axis=1)), x  # side bars dimmed the first reading


def _bar(lit: NDArray[np.float64]) -> int:
    """The lines to drop at each end, given the share of each line that is not black."""
    inward = np.maximum(lit, lit[::-1])[: round(_WIDEST * lit.size)]
    outside = np.maximum.accumulate(inward)[:-2]
    # The line between the two may straddle the edge.
    rise = np.where(outside < _MOST_LIT, inward[2:] - outside, 0)
    return int(np.argmax(rise >= 0.9 * rise.max())) + 2 if rise.max() > _EDGE else 0
