"""Lays two pictures on each other, and finds the part in which they differ most."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from calib.core.arrays import Floats
from calib.core.metrics.transforms import Options
from calib.core.opencv import opencv
from calib.core.recipes.image.description import describe
from calib.core.verifiers.pixels.descriptors import Grey, to_pixels
from calib.core.verifiers.pixels.overlay import Plane
from calib.core.verifiers.pixels.relations import Relation, relation_of
from calib.ui.overlay import base_of

# Its left, top, right and bottom, as shares of a picture's sides.
Box = tuple[float, float, float, float]

_ANY_WAY_UP = Options(mirror=True, turns=True, borders=True)
# An alignment that leaves this share of each picture out was found by chance, or by a shared logo.
_LEAST_IN_COMMON = 0.4
# The part is a square. Its side is this share of that of a square with the picture's area.
_PART = 0.2
# It has at least so many pixels a side in the coarser picture, so that it is more than a blur.
_FEWEST_PIXELS = 48
# Differences are sought in copies with at most the area of a square of this side.
_SEARCH_SIDE = 400
# A pixel may be found this far away, since no alignment is exact.
_SLACK = np.ones((3, 3), np.uint8)
# What has only shifted counts this much, beside what has changed.
_FOR_BENDS = 0.1
_FEWEST_TO_BEND = 48
_RIM = 0.12  # as a share of the shorter side
_EDGE = np.ones((7, 7), np.uint8)
_NOTHING = (128, 128, 128)


class Aligned(NamedTuple):
    """Two `pictures` in the frame of one of them. Both show something where `common` is 1.

    The coarser had the area of a square with a side of `resolution` pixels there. `onto_files` has
    the matrices that take a place in the frame to each picture as it was.
    """

    pictures: Sequence[Image.Image]
    common: Grey
    resolution: float
    onto_files: Sequence[Floats]


class Difference(NamedTuple):
    """Where two pictures differ most, and how much they do, in grey levels."""

    amount: float
    box: Box


def relation_between(first: Image.Image, second: Image.Image) -> Relation | None:
    """How two pictures lie on each other, as the verifier finds it. None if they hardly do."""
    one, other = (describe(picture, picture, picture.size) for picture in (first, second))
    relation = relation_of(one, other, _ANY_WAY_UP)
    return relation if relation and max(relation.shares) >= _LEAST_IN_COMMON else None


def aligned(pictures: Sequence[Image.Image], relation: Relation | None) -> Aligned:
    """Keep the inner picture as it is, and turn and scale the other to lie on it.

    Without a relation, the second is only stretched to the shape of the first.
    """
    base = base_of(relation) if relation else 0
    fixed, moved = pictures[base], pictures[1 - base]
    onto_moved: Floats = np.eye(3)
    share = 1.0  # of the moved picture, that the frame takes up
    if relation:
        onto_moved = np.linalg.inv(relation.alignment).astype(float) if base else relation.alignment
        share = relation.shares[1 - base] / relation.shares[base]
    sides = _side(fixed), _side(moved) * math.sqrt(share)
    # A shrunk picture is enlarged, so that the other loses none of its detail.
    fixed = _scaled(fixed, min(max(sides), max(map(_side, pictures))) / sides[0])
    laid, common = _warped(moved, onto_moved, fixed.size)
    return Aligned(
        pictures=[laid, fixed] if base else [fixed, laid],
        common=common,
        resolution=min(sides),
        onto_files=[onto_moved, np.eye(3)] if base else [np.eye(3), onto_moved],
    )


def largest_difference(pair: Aligned) -> Difference:
    """Find the square that differs most, apart from brightness, contrast and sharpness."""
    cv2 = opencv()
    side = min(pair.resolution, _SEARCH_SIDE)
    greys = [_scaled(each.convert("L"), side / _side(each)) for each in pair.pictures]
    width, height = greys[0].size
    common = cv2.resize(pair.common, (width, height), interpolation=cv2.INTER_NEAREST)
    common = cv2.erode(common, _EDGE, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    part = min(side * max(_PART, _FEWEST_PIXELS / pair.resolution), width, height)
    first, second = (cv2.GaussianBlur(np.asarray(grey, np.float32), (0, 0), 0.8) for grey in greys)
    second = np.where(common, _toned_like(first, second, common), first)
    as_they_lie = _errors(first, second)
    once_bent = np.minimum(_errors(first, _bent_like(first, second)), as_they_lie)
    errors = (once_bent + _FOR_BENDS * as_they_lie) * _away_from_rim(common)
    around = cv2.GaussianBlur(errors, (0, 0), max(part / 6, 1))
    row, column = np.unravel_index(around.argmax(), around.shape)
    left = float(np.clip(column - part / 2, 0, width - part))
    top = float(np.clip(row - part / 2, 0, height - part))
    box = left / width, top / height, (left + part) / width, (top + part) / height
    return Difference(math.sqrt(around.max()), box)


def magnified(picture: Image.Image, box: Box, side: int) -> Image.Image:
    """That part of a picture, as a square with a `side` of so many pixels."""
    left, top, right, bottom = np.multiply(box, 2 * picture.size).clip(0, 2 * picture.size).tolist()
    return picture.resize((side, side), Image.Resampling.BICUBIC, (left, top, right, bottom))


def _side(picture: Image.Image) -> float:
    """The side of a square with the picture's area."""
    return math.sqrt(picture.width * picture.height)


def _scaled(picture: Image.Image, factor: float) -> Image.Image:
    width, height = (max(round(side * factor), 1) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BICUBIC)


def _warped(
    picture: Image.Image, onto_picture: Floats, size: tuple[int, int]
) -> tuple[Image.Image, Grey]:
    """What a picture shows in a frame of that size, and where in the frame it shows anything."""
    cv2 = opencv()
    matrix = to_pixels(*picture.size) @ onto_picture @ np.linalg.inv(to_pixels(*size))
    backwards = cv2.WARP_INVERSE_MAP
    laid = cv2.warpPerspective(
        np.asarray(picture.convert("RGB")),
        matrix,
        size,
        flags=cv2.INTER_LINEAR | backwards,
        borderMode=cv2.BORDER_REPLICATE,
    )
    everywhere = np.ones(picture.size[::-1], np.uint8)
    common = cv2.warpPerspective(everywhere, matrix, size, flags=backwards)
    laid[common == 0] = _NOTHING
    return Image.fromarray(laid), common


def _toned_like(model: Plane, plane: Plane, common: Grey) -> Plane:
    """The plane with the model's contrast, and with its light in every large part."""
    cv2 = opencv()
    wanted, spread = (cv2.meanStdDev(each, mask=common)[1].item() for each in (model, plane))
    plane = plane * np.float32((wanted + 1) / (spread + 1))
    window = (max(model.shape) // 2 + 1,) * 2
    weights = cv2.blur(common.astype(np.float32), window) + 1e-6
    return np.asarray(plane + cv2.blur((model - plane) * common, window) / weights)


def _bent_like(model: Plane, plane: Plane) -> Plane:
    """The plane, gently bent to lie on the model, as a curled page needs."""
    cv2 = opencv()
    if min(model.shape) < _FEWEST_TO_BEND:
        return plane
    greys = (each.clip(0, 255).astype(np.uint8) for each in (model, plane))
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(*greys, None)
    rows, columns = np.indices(model.shape, np.float32)
    across, down = columns + flow[..., 0], rows + flow[..., 1]
    return np.asarray(cv2.remap(plane, across, down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))


def _away_from_rim(common: Grey) -> Plane:
    """A weight for each pixel. Frames and a scanner's edges lie near the rim, and tell little."""
    cv2 = opencv()
    depth = cv2.distanceTransform(np.pad(common, 1), cv2.DIST_C, 3)[1:-1, 1:-1]
    return np.asarray((depth / (_RIM * min(common.shape))).clip(0, 1) ** 2)


def _errors(first: Plane, second: Plane) -> Plane:
    """They are squared, so that a changed word outweighs the faint errors of compression."""
    return np.asarray(np.maximum(_beyond(first, second), _beyond(second, first)) ** 2)


def _beyond(plane: Plane, other: Plane) -> Plane:
    """By how much each pixel is darker or lighter than all those near its place in the other."""
    cv2 = opencv()
    lighter, darker = plane - cv2.dilate(other, _SLACK), cv2.erode(other, _SLACK) - plane
    return np.asarray(np.maximum(lighter, darker).clip(0))
