"""Tells what a picture has around the part that it shares with another.

Geometry cannot tell a crop from a framed copy, since in both one file lies within the other. The
larger file's pixels can: a scene runs on across the outline, and a frame begins at it.
"""

from enum import StrEnum

import numpy as np

from calib.core.arrays import Floats
from calib.core.verifiers.pixels.outlines import area

# A common part that fills this much of a picture is all of it.
_ALL = 0.95
# The rest is in pixels and grey levels of the small copy. A margin must be so wide to be judged.
_LEAST_MARGIN = 2
# The levels are read this far to each side of the outline, which allows for a slight misalignment.
_BESIDE = 1.25
_NOISE = 1.5
# Where a frame begins, the step across the outline is so many times the roughness of the frame.
_SEAM = 1.4
# Long sides over short sides: from 16:10 to the tallest phones.
_SCREEN_SHAPES = (16 / 10, 16 / 9, 2, 18.5 / 9, 19 / 9, 19.5 / 9, 20 / 9, 21 / 9)
_SHAPE_TOLERANCE = 0.012
# A screen has a header and a footer, so a picture fills no more of it than this.
_MOST_OF_SCREEN = 0.75
# Text and icons make at least this share of the pixels around a picture differ from the next one.
_MARKED = 0.005
_MARK_LEVELS = 12


class Surroundings(StrEnum):
    """What a picture has beyond the common part.

    A `SCENE` is more of the same picture. A `FRAME` is anything that was put around it, such as a
    border or a caption. A `SCREEN` is a frame in a screen's shape, with text or other marks on it.
    """

    NOTHING = "nothing"
    SCENE = "scene"
    FRAME = "frame"
    SCREEN = "screen"


def surroundings_of(grey: Floats, size: tuple[int, int], outline: Floats) -> Surroundings:
    """Say what lies around `outline` in a picture, from a small `grey` copy and its full `size`."""
    if area(outline) >= _ALL:
        return Surroundings.NOTHING
    grey = np.asarray(grey, float)
    corners = outline * grey.shape[::-1]
    if _seam_strength(grey, corners) < _SEAM:
        return Surroundings.SCENE
    is_screen = (
        _has_screen_shape(size) and area(outline) <= _MOST_OF_SCREEN and _is_marked(grey, corners)
    )
    return Surroundings.SCREEN if is_screen else Surroundings.FRAME


def _seam_strength(grey: Floats, corners: Floats) -> float:
    """How sharply the picture ends at the outline, along the sides that have a margin."""
    steps, roughness = [], []
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        length = np.linalg.norm(end - start)
        if length < 8:
            continue
        along = (end - start) / length
        outward = np.array([along[1], -along[0]])
        outward *= np.sign(outward @ (start - corners.mean(axis=0)))
        places = start + np.arange(2, length - 2)[:, None] * along
        beyond = places + _LEAST_MARGIN * outward
        places = places[((beyond >= 0) & (beyond <= grey.shape[::-1])).all(axis=1)]
        if len(places) < 6:
            continue
        inside = _levels(grey, places - _BESIDE * outward)
        outside = _levels(grey, places + _BESIDE * outward)
        steps.append(abs(outside - inside))
        roughness.append(abs(outside[4:] - outside[:-4]))
    if not steps:
        return 0
    return float(np.median(np.concatenate(steps)) / (np.mean(np.concatenate(roughness)) + _NOISE))


def _levels(grey: Floats, places: Floats) -> Floats:
    """The level of the pixel at each place."""
    x, y = places.astype(int).clip(0, np.array(grey.shape[::-1]) - 1).T
    return grey[y, x]


def _has_screen_shape(size: tuple[int, int]) -> bool:
    shape = max(size) / min(size)
    return any(abs(shape / screen - 1) <= _SHAPE_TOLERANCE for screen in _SCREEN_SHAPES)


def _is_marked(grey: Floats, corners: Floats) -> bool:
    """Whether the frame has text or other marks on it, as plain bars have not."""
    left, top = (corners.min(axis=0) - _LEAST_MARGIN).clip(0).astype(int)
    right, bottom = np.ceil(corners.max(axis=0) + _LEAST_MARGIN).astype(int)
    frame = grey.copy()
    frame[top:bottom, left:right] = np.nan
    changes = abs(np.diff(frame, axis=1))
    return bool((changes > _MARK_LEVELS).sum() > _MARKED * np.isfinite(changes).sum())
