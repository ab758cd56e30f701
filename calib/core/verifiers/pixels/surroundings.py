"""Tells what a picture has around the part that it shares with another.

Geometry cannot tell a crop from a framed copy, since in both one file lies within the other. The
larger file's pixels can: a scene runs on across the outline, and a frame begins at it.
"""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.verifiers.pixels.outlines import area

# A common part that fills this much of a picture is all of it.
_ALL = 0.95
# The rest is in pixels and grey levels of the small copy. A margin must be so wide to be judged.
_LEAST_MARGIN = 2
# The levels are read this far to each side of the outline, which allows for a slight misalignment.
_BESIDE = 1.25
_SHORTEST_SIDE = 8
_NOISE = 1.5
_TEXTURED = 6
_WHITE = 240
# Where a frame begins, the step across the outline is so many times the roughness of the frame.
_SEAM = 1.4
_NO_SEAM = 0.6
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


class _Side(NamedTuple):
    """The grey levels just `inside` and just `outside` one side of an outline, all along it."""

    inside: Floats
    outside: Floats


def surroundings_of(grey: NDArray[Any], size: tuple[int, int], outline: Floats) -> Surroundings:
    """Say what lies around `outline` in a picture, from a small `grey` copy and its full `size`."""
    if area(outline) >= _ALL:
        return Surroundings.NOTHING
    grey = np.asarray(grey, float)
    corners = outline * grey.shape[::-1]
    sides = list(_sides_with_margins(grey, corners))
    if not sides or any(map(_runs_on, sides)):
        return Surroundings.SCENE
    is_marked = _is_marked(grey, corners)
    # A white sky makes no seam with the white of a caption.
    is_captioned = is_marked and all(map(_is_blank, sides)) and not _is_page(grey, corners)
    if _seam_strength(sides) < _SEAM and not is_captioned:
        return Surroundings.SCENE
    is_screen = is_marked and _has_screen_shape(size) and area(outline) <= _MOST_OF_SCREEN
    return Surroundings.SCREEN if is_screen else Surroundings.FRAME


def _sides_with_margins(grey: Floats, corners: Floats) -> Iterator[_Side]:
    """Yield each side of the outline beyond which the picture has more."""
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        length = np.linalg.norm(end - start)
        if length < _SHORTEST_SIDE:
            continue
        along = (end - start) / length
        outward = np.array([along[1], -along[0]])
        outward *= np.sign(outward @ (start - corners.mean(axis=0)))
        places = start + np.arange(2, length - 2)[:, None] * along
        beyond = places + _LEAST_MARGIN * outward
        places = places[((beyond >= 0) & (beyond <= grey.shape[::-1])).all(axis=1)]
        if len(places) >= _SHORTEST_SIDE:
            inside = _levels(grey, places - _BESIDE * outward)
            yield _Side(inside, outside=_levels(grey, places + _BESIDE * outward))


def _seam_strength(sides: Sequence[_Side]) -> float:
    """The usual step across the sides, as a multiple of the roughness along their outside."""
    steps = np.concatenate([abs(side.outside - side.inside) for side in sides])
    roughness = np.concatenate([_roughness(side.outside) for side in sides])
    return float(np.median(steps) / (roughness.mean() + _NOISE))


def _runs_on(side: _Side) -> bool:
    """Whether a texture crosses this side. If so, there is more scene, even within a border."""
    return _roughness(side.outside).mean() > _TEXTURED and _seam_strength([side]) < _NO_SEAM


def _roughness(levels: Floats) -> Floats:
    return abs(levels[4:] - levels[:-4])


def _is_blank(side: _Side) -> bool:
    return bool(np.mean(side.outside >= _WHITE) > 0.9)


def _is_page(grey: Floats, corners: Floats) -> bool:
    """Whether the common part is mostly white itself, so that white around it is more of it."""
    left, top = corners.min(axis=0).astype(int)
    right, bottom = np.ceil(corners.max(axis=0)).astype(int)
    return bool(np.mean(grey[top:bottom, left:right] >= _WHITE) > 0.5)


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
