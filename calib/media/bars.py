"""Finds the black bars around a video's picture."""

import numpy as np
from numpy.typing import NDArray

_BLACK = 20
# A bar may carry a logo or subtitles, but the picture must begin at a sharp edge.
_MOST_LIT, _EDGE = 0.3, 0.4
_WIDEST = 0.42
_DARK_FRAME = 0.15


def without_bars(frames: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Crops grey `frames[t, y, x]`. Opposite bars are taken as equal, which spares dark scenes."""
    lit = frames > _BLACK
    lit = lit[lit.mean(axis=(1, 2)) >= _DARK_FRAME]
    if not lit.size:
        return frames
    share = lit.mean(axis=0)
    height, width = share.shape
    y = _bar(share.mean(axis=1))
    x = _bar(share[y : height - y].mean(axis=0))
    y = _bar(share[:, x : width - x].mean(axis=1))  # side bars dimmed the first reading
    return frames[:, y : height - y, x : width - x]


def _bar(lit: NDArray[np.float64]) -> int:
    """The lines to drop at each end, given the share of each line that is not black."""
    inward = np.maximum(lit, lit[::-1])[: round(_WIDEST * lit.size)]
    outside = np.maximum.accumulate(inward)[:-2]
    # The line between the two may straddle the edge.
    rise = np.where(outside < _MOST_LIT, inward[2:] - outside, 0)
    return int(np.argmax(rise >= 0.9 * rise.max())) + 2 if rise.max() > _EDGE else 0
