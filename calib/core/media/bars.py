"""Crops the black bars of a video. Each side has its own, and they may come and go with a scene."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Frames = NDArray[np.uint8]

# Bars from tape are not quite black. Whatever their level, they stay this close to it.
_BLACK = 20
_STRAY = 4
# The shares of a line that may be lit: at the rim by a logo, further in by subtitles too.
_LOGO = 0.3
_SUBTITLES = 0.95
_MOST_LIT = 0.5
# The picture begins at a straight edge, along at least this share of it.
_EDGE = 0.4
_THINNEST = 3  # lines
_DEEPEST = 0.75  # of the frame's height
_LEAST_KEPT = 0.2  # of the frame's height
# A frame with a smaller share of lit pixels shows no edge.
_DARK_FRAME = 0.1


def without_bars(frames: Frames, *, shortest: int) -> Frames:
    """Stretches what lies inside back to the size of the grey `frames[t, y, x]`.

    A bar lasts for the `shortest` number of frames, or else for all of them.
    """
    # Bars on two sides hide much of the edge of those on the other two, hence the third turn.
    for turn in range(3):
        cropped = _cropped(frames.swapaxes(1, 2), min(shortest, len(frames)))
        if turn == 1 and np.may_share_memory(cropped, frames):
            return cropped
        frames = cropped
    return frames.swapaxes(1, 2)


def _cropped(frames: Frames, shortest: int) -> Frames:
    """The frames without any bars at the top and the bottom, stretched back to their size."""
    found_top, blank_top = _bar(frames, shortest)
    found_bottom, blank_bottom = _bar(frames[:, ::-1], shortest)
    # A dark scene shows no edge, and most bars are as deep as the opposite one.
    top = np.where((found_top == 0) & (blank_top >= found_bottom - 2), found_bottom, found_top)
    bottom = np.where(
        (found_bottom == 0) & (blank_bottom >= found_top - 2), found_top, found_bottom
    )
    _, height, width = frames.shape
    barred = np.flatnonzero((top + bottom > 0) & (top + bottom <= (1 - _LEAST_KEPT) * height))
    result = frames.copy() if barred.size else frames
    for t in barred.tolist():
        inside = Image.fromarray(frames[t, top[t] : height - bottom[t]])
        result[t] = np.asarray(inside.resize((width, height), Image.Resampling.BILINEAR))
    return result


def _bar(frames: Frames, shortest: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each frame, the lines to drop at its top, and how many there are all but black."""
    depths, blank = np.zeros((2, len(frames)), np.intp)
    level = np.sort(frames[:, 0], axis=1)[:, frames.shape[2] // 2, None]
    rims = (level[:, 0] <= _BLACK) & ((frames[:, 0] > level + _STRAY).mean(axis=1) < _LOGO)
    for start, stop in _runs(rims, shortest):
        # Every other column tells as much.
        above = frames[start:stop, :, ::2].astype(np.int16) - level[start:stop, None]
        depths[start:stop], blank[start:stop] = _depths(above, shortest)
    return depths, blank


def _depths(above: NDArray[np.int16], shortest: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """What `_bar` gives, from how far each pixel lies `above` the level of its frame's rim."""
    lit = (above > _STRAY).mean(axis=2, dtype=np.float32)
    bright_enough = lit.mean(axis=1) >= _DARK_FRAME
    blank, reach = ((lit < share).cumprod(axis=1).sum(axis=1) for share in (_LOGO, _SUBTITLES))
    deepest = min(round(_DEEPEST * lit.shape[1]), int(reach[bright_enough].max(initial=0)) + 3)
    edges = _edges(above[:, : deepest + 1])
    depths = np.zeros(len(above), np.intp)
    best = np.zeros(len(above))
    for depth in (_THINNEST + np.flatnonzero((edges[:, _THINNEST:] > _EDGE).any(axis=0))).tolist():
        # A codec rings in the lines next to the edge.
        for start, stop in _runs(reach >= depth - 3, shortest):
            shown = start + np.flatnonzero(bright_enough[start:stop])
            if shown.size and lit[shown, : depth - 1].mean() < _MOST_LIT:
                edge = edges[shown, depth].mean()
                run = slice(start, stop)
                # Of two neighbouring lines that fit alike, the inner one leaves less of the bar.
                better = (edge > _EDGE) & (edge >= 0.9 * best[run])
                depths[run][better] = depth
                best[run][better] = np.maximum(best[run], edge)[better]
    return depths, blank


def _edges(above: NDArray[np.int16]) -> NDArray[np.float32]:
    """Measures, as `[t, d]`, how much of line d is lit where line d - 2 is not.

    The line between may straddle the edge. The ends of a line count for half, since subtitles stand
    in its middle.
    """
    inner, outer = above[:, 2:], above[:, :-2]
    rises = (inner > _STRAY + 1) & (5 * outer <= inner)
    end = rises.shape[2] // 8
    ends = np.concatenate([rises[..., :end], rises[..., -end:]], axis=2)
    shares = (rises.mean(axis=2, dtype=np.float32) + ends.mean(axis=2, dtype=np.float32)) / 2
    return np.pad(shares, ((0, 0), (2, 0)))


def _runs(holds: NDArray[np.bool_], shortest: int) -> list[list[int]]:
    """Where each long enough run starts and stops."""
    runs = np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2)
    return list(runs[runs[:, 1] - runs[:, 0] >= shortest].tolist())
