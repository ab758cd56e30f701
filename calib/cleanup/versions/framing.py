"""Finds the window of a video in which it shows another that has a different shape."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from calib.core.media.opening import reading_video
from calib.core.media.videos import frames_at

# Left, top, right and bottom, as shares of a frame's sides.
Window = tuple[float, float, float, float]
WHOLE: Window = 0, 0, 1, 1

_SIDE = 128
# The share of the bars that lies before the picture: half, none or all. The first wins a tie.
_PLACES = 0.5, 0, 1


def windows_of(shapes: Sequence[float], first_frames: Callable[[int], np.ndarray]) -> list[Window]:
    """The window of each video. At most one has bars, and the other's window is the whole.

    `first_frames` gives what `read_first_frames` does, for the video on one side.
    """
    if abs(np.log(shapes[0] / shapes[1])) < 0.02:
        return [WHOLE, WHOLE]
    candidates = []
    for side, shape in enumerate(shapes):
        frames = first_frames(side)
        for place in _PLACES:
            window = _fitted(shape, shapes[1 - side], place)
            candidates.append((_unevenness(frames, window), side, window))
    _, barred, window = min(candidates, key=lambda candidate: candidate[0])
    return [window if side == barred else WHOLE for side in range(2)]


def bars_of(frames: np.ndarray, window: Window, *, margin: int) -> np.ndarray:
    """The pixels of square `frames[..., y, x]` that lie `margin` or more outside the window."""
    side = frames.shape[-1]
    left, top, right, bottom = (round(edge * side) for edge in window)
    outside = np.ones((side, side), bool)
    rows = slice(max(top - margin, 0), bottom + margin)
    outside[rows, max(left - margin, 0) : right + margin] = False
    return frames[..., outside]


def read_first_frames(path: Path) -> np.ndarray:
    """A small grey square for each of a video's first seconds."""
    with reading_video(path) as video:
        return np.array([np.asarray(frame.grey(_SIDE)) for frame in frames_at(video, range(4))])


def _fitted(outer: float, inner: float, place: float) -> Window:
    """The largest window of the `inner` shape in a frame of the `outer` one, at that `place`."""
    across, down = max(1 - inner / outer, 0), max(1 - outer / inner, 0)
    left, top = place * across, place * down
    return left, top, min(left + 1 - across, 1), min(top + 1 - down, 1)


def _unevenness(frames: np.ndarray, window: Window) -> float:
    """How far the levels outside the window vary. Those of true bars hardly do."""
    bars = bars_of(frames, window, margin=1)
    return float(bars.std(axis=1).mean()) if bars.size else np.inf
