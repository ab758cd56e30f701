"""Lays one small picture over another. `starts.py` defines a warp."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.opencv import opencv
from calib.core.verifiers.pixels.descriptors import Grey, to_pixels

Plane = NDArray[np.float32]

_CORNERS = np.array([[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]], float)
# What two pictures have in common must fill this much of one, and this much of the other.
_LEAST_OF_INNER = 0.25
_LEAST_OF_OUTER = 0.03
_FEWEST_PIXELS = 14
# Edges are left out, since resampling and cropping treat them differently.
_MARGIN_KERNEL = np.ones((5, 5), np.uint8)
# A line of a frame varies by at most so many grey levels, and this share of the lines lie within.
_BLANK_LEVELS = 12
_LEAST_FRAMED = 0.5
# Brightness and contrast are evened within a window of this side.
_WINDOW = 13


@dataclass(frozen=True, eq=False)
class Overlay:
    """Two pictures on one grid of pixels, of which those in `common` show both.

    The grid is a part of the `coarse` picture, the one that has fewer pixels of that part.
    `to_coarse` and `to_fine` take its pixels to each picture. The common part has those
    `shares` of the first picture and of the second.
    """

    coarse: Plane
    fine: Plane
    common: Grey
    to_coarse: Floats
    to_fine: Floats
    first_is_coarse: bool
    shares: tuple[float, float]

    @cached_property
    def evened(self) -> tuple[Grey, Grey]:
        """The two with the same brightness and contrast everywhere, whatever their tones were."""
        return _evened(self.coarse), _evened(self.fine)

    @cached_property
    def fit(self) -> float:
        """How well they lie on each other: a correlation, in which every part counts alike."""
        return correlation(*self.evened, self.common)

    @property
    def warp(self) -> Floats:
        """The warp from the first picture to the second."""
        return self.corrected(np.eye(3))

    def corrected(self, correction: Floats) -> Floats:
        """The warp, if each pixel of `coarse` belongs where `correction` takes it in `fine`."""
        ends = self.to_coarse, self.to_fine @ correction
        source, target = ends if self.first_is_coarse else ends[::-1]
        return np.asarray(target @ np.linalg.inv(source))


def overlay_of(first: Grey, second: Grey, warp: Floats) -> Overlay | None:
    """Lay the two over each other. It is None if they have too little in common."""
    cv2 = opencv()
    if (outline := _outline(warp)) is None:
        return None
    area_ratio = cv2.contourArea(outline) * second.size / first.size
    if not _LEAST_OF_OUTER / 4 < area_ratio < 4 / _LEAST_OF_OUTER:
        return None
    if area_ratio >= 1:
        return _laid_over(first, second, warp, area_ratio=area_ratio, first_is_coarse=True)
    onto_first = np.linalg.inv(warp).astype(float)
    return _laid_over(second, first, onto_first, area_ratio=1 / area_ratio, first_is_coarse=False)


def _laid_over(
    coarse: Grey, fine: Grey, onto_fine: Floats, *, area_ratio: float, first_is_coarse: bool
) -> Overlay | None:
    """`fine` has `area_ratio` pixels for each one of `coarse`."""
    cv2 = opencv()
    if (outline := _outline(np.linalg.inv(onto_fine).astype(float))) is None:
        return None
    corners = np.array([outline.min(axis=0), outline.max(axis=0)]).clip(0, 1) * coarse.shape[::-1]
    left, top, right, bottom = corners.round().astype(int).ravel().tolist()
    size = right - left, bottom - top
    if min(size) < _FEWEST_PIXELS:
        return None
    part = coarse[top:bottom, left:right].astype(np.float32)
    to_fine = onto_fine @ _from_pixels(coarse, left, top)
    laid, shown = _warped(fine, to_fine, size, area_ratio=area_ratio)
    rows, columns = _within_frame(part, laid, axis=1), _within_frame(part, laid, axis=0)
    part, laid, shown = part[rows, columns], laid[rows, columns], shown[rows, columns]
    pixels = np.count_nonzero(shown)
    shares = pixels / coarse.size, pixels * area_ratio / fine.size
    common = cv2.erode(shown, _MARGIN_KERNEL, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    is_large = cv2.countNonZero(common) >= _FEWEST_PIXELS**2 / 2
    if not (is_large and max(shares) >= _LEAST_OF_INNER and min(shares) >= _LEAST_OF_OUTER):
        return None
    to_coarse = _from_pixels(coarse, left + columns.start, top + rows.start)
    return Overlay(
        coarse=part if pixels == shown.size else _without_surround(part, laid, common),
        fine=laid,
        common=common,
        to_coarse=to_coarse,
        to_fine=onto_fine @ to_coarse,
        first_is_coarse=first_is_coarse,
        shares=shares if first_is_coarse else shares[::-1],
    )


def _warped(
    fine: Grey, to_fine: Floats, size: tuple[int, int], *, area_ratio: float
) -> tuple[Plane, Grey]:
    """The finer picture on a grid of that size, and where on the grid it shows anything."""
    cv2 = opencv()
    source = fine.astype(np.float32)
    if area_ratio > 1.2:  # it is blurred until it has no more detail than the other
        source = cv2.GaussianBlur(source, (0, 0), 0.45 * math.sqrt(area_ratio - 1))
    height, width = fine.shape
    matrix = to_pixels(width, height) @ to_fine
    backwards = cv2.WARP_INVERSE_MAP
    laid = cv2.warpPerspective(
        source, matrix, size, flags=cv2.INTER_LINEAR | backwards, borderMode=cv2.BORDER_REPLICATE
    )
    return laid, cv2.warpPerspective(np.ones_like(fine), matrix, size, flags=backwards)


def _without_surround(part: Plane, laid: Plane, common: Grey) -> Plane:
    """Fill what lies around a tilted picture from the other, so that no filter smears it in."""
    cv2 = opencv()
    mean, spread = (figure.item() for figure in cv2.meanStdDev(part, mask=common))
    laid_mean, laid_spread = (figure.item() for figure in cv2.meanStdDev(laid, mask=common))
    filling = (laid - laid_mean) * (spread / (laid_spread + 1)) + mean
    return np.where(common, part, filling)


def _within_frame(one: Plane, other: Plane, *, axis: int) -> slice:
    """The rows or the columns that lie within a frame which only one of the two has.

    A crop that was put in a screenshot has the screen where the whole photo goes on. If both have
    blank lines, they may be two pages or two captions, so all of them count.
    """
    is_blank = [np.ptp(plane, axis=axis) <= _BLANK_LEVELS for plane in (one, other)]
    lines = is_blank[0].size
    if is_blank[0].any() == is_blank[1].any():
        return slice(0, lines)
    edges = np.concatenate([[-1], np.flatnonzero(is_blank[0] | is_blank[1]), [lines]])
    widest = np.diff(edges).argmax()
    start, stop = int(edges[widest] + 1), int(edges[widest + 1])
    return slice(start, stop) if stop - start >= _LEAST_FRAMED * lines else slice(0, lines)


def correlation(one: NDArray[Any], other: NDArray[Any], common: Grey | None = None) -> float:
    """The correlation of two planes, where they are in `common` or else everywhere."""
    cv2 = opencv()
    spreads = [cv2.meanStdDev(plane, mask=common)[1].item() for plane in (one, other)]
    difference = cv2.subtract(one, other, dtype=cv2.CV_32F)
    apart = cv2.meanStdDev(difference, mask=common)[1].item()
    return float(spreads[0] ** 2 + spreads[1] ** 2 - apart**2) / (2 * math.prod(spreads) + 1e-6)


def _evened(plane: Plane) -> Any:
    cv2 = opencv()
    plane = cv2.GaussianBlur(plane, (3, 3), 0)
    around = plane - cv2.blur(plane, (_WINDOW, _WINDOW))
    contrast = cv2.blur(abs(around), (_WINDOW, _WINDOW)) + 1
    return cv2.addWeighted(around / contrast, 32, around, 0, 128, dtype=cv2.CV_8U)


def _outline(warp: Floats) -> NDArray[np.float32] | None:
    """Where a warp takes a picture's corners. It is None if one lies beyond the horizon."""
    x, y, depth = warp @ _CORNERS
    if not depth.min() * depth.max() > 0:
        return None
    return np.array([x / depth, y / depth], np.float32).T.copy()


def _from_pixels(picture: Grey, left: int = 0, top: int = 0) -> Floats:
    """The matrix that takes a pixel, counted from that corner, to its place in the picture."""
    height, width = picture.shape
    return np.array(
        [[1 / width, 0, (left + 0.5) / width], [0, 1 / height, (top + 0.5) / height], [0, 0, 1]]
    )
