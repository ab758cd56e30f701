"""Finds the black bars around a video's picture."""

import numpy as np
from numpy.typing import NDArray

# Bars from tape are not quite black; around a dark film, only true black tells them apart.
_BLACKS = (20, 5)
# A bar may carry a logo or subtitles, but the picture must begin at a sharp edge.
_MOST_LIT, _EDGE = 0.3, 0.4
_WIDEST = 0.42
_DARK_FRAME = 0.15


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
