"""Lays one small picture over another, and refines how they lie. `starts.py` defines a warp."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.opencv import opencv
from calib.core.verifiers.pixels.descriptors import Grey

Plane = NDArray[np.float32]

_CORNERS = np.array([[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]], float)
# What two pictures have in common must fill this much of one, and this much of the other.
_LEAST_OF_INNER = 0.25
_LEAST_OF_OUTER = 0.03
_FEWEST_PIXELS = 14
# Edges are left out, since resampling and cropping treat them differently.
_MARGIN = 2
# A line of a frame varies by at most so many grey levels, and this share of the lines lie within.
_BLANK_LEVELS = 12
_LEAST_FRAMED = 0.5
# The alignment follows a grid of points, each by the pixels in a window around it.
_POINTS = 6
_GRID = (np.indices((_POINTS, _POINTS), np.float32).reshape(2, -1).T + 0.5) / _POINTS
_WINDOW = 13
_STRAY_PIXELS = 0.8
_LARGEST_CORRECTION = 0.25


@dataclass(frozen=True, eq=False)
class Overlay:
    """Two pictures on one grid of pixels, of which those in `common` show both.

    The grid is a part of the `coarse` picture, the one that has fewer pixels of that part.
    `to_coarse` and `to_fine` take its pixels to each picture. The common part is the share
    `overlap` of the picture that it fills most.
    """

    coarse: Plane
    fine: Plane
    common: Grey
    to_coarse: Floats
    to_fine: Floats
    first_is_coarse: bool
    overlap: float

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
    zoom = math.sqrt(cv2.contourArea(outline) * second.size / first.size)
    if not math.sqrt(_LEAST_OF_OUTER) / 2 < zoom < 2 / math.sqrt(_LEAST_OF_OUTER):
        return None
    first_is_coarse = zoom >= 1
    coarse, fine = (first, second) if first_is_coarse else (second, first)
    onto_fine = warp if first_is_coarse else np.linalg.inv(warp)
    if (outline := _outline(np.linalg.inv(onto_fine))) is None:
        return None
    size = np.array(coarse.shape[::-1])
    left, top = (outline.min(axis=0).clip(0, 1) * size).round().astype(int).tolist()
    right, bottom = (outline.max(axis=0).clip(0, 1) * size).round().astype(int).tolist()
    shape = right - left, bottom - top
    if min(shape) < _FEWEST_PIXELS:
        return None
    to_fine = onto_fine @ _from_pixels(coarse, left, top)
    # The finer one is blurred until it has no more detail than the other.
    ratio = max(zoom, 1 / zoom)
    source = fine.astype(np.float32)
    if ratio > 1.1:
        source = cv2.GaussianBlur(source, (0, 0), 0.45 * math.sqrt(ratio**2 - 1))
    to_pixels = np.linalg.inv(_from_pixels(fine)) @ to_fine
    backwards = cv2.WARP_INVERSE_MAP
    laid = cv2.warpPerspective(
        source, to_pixels, shape, None, cv2.INTER_LINEAR | backwards, cv2.BORDER_REPLICATE
    )
    shown = cv2.warpPerspective(np.ones_like(fine), to_pixels, shape, None, backwards)
    part = coarse[top:bottom, left:right].astype(np.float32)
    rows, columns = _within_frame(part, laid, axis=1), _within_frame(part, laid, axis=0)
    shown = shown[rows, columns]
    of_coarse = np.count_nonzero(shown) / coarse.size
    of_fine = of_coarse * coarse.size * ratio**2 / fine.size
    if max(of_coarse, of_fine) < _LEAST_OF_INNER or min(of_coarse, of_fine) < _LEAST_OF_OUTER:
        return None
    common = cv2.erode(
        shown, None, iterations=_MARGIN, borderType=cv2.BORDER_CONSTANT, borderValue=0
    )
    if cv2.countNonZero(common) < _FEWEST_PIXELS**2 / 2:
        return None
    to_coarse = _from_pixels(coarse, left + columns.start, top + rows.start)
    return Overlay(
        coarse=part[rows, columns],
        fine=laid[rows, columns],
        common=common,
        to_coarse=to_coarse,
        to_fine=onto_fine @ to_coarse,
        first_is_coarse=first_is_coarse,
        overlap=min(max(of_coarse, of_fine), 1),
    )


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


def refined(overlay: Overlay, *, halvings: int) -> Floats | None:
    """A warp that fits better, if one is found. It may also squeeze, and change the perspective.

    It goes by the points that agree, so a caption or a moved figure does not drag it. With more
    `halvings` of the pictures, it reaches further.
    """
    cv2 = opencv()
    height, width = overlay.coarse.shape
    points = _GRID * np.array([width, height], np.float32)
    x, y = points.T
    points = points[overlay.common[y.astype(int), x.astype(int)] > 0]
    if len(points) < _POINTS:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        *overlay.evened,
        points,
        None,
        winSize=(_WINDOW, _WINDOW),
        maxLevel=halvings,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02),
    )
    found = found.ravel() > 0
    if found.sum() < _POINTS:
        return None
    correction, _ = cv2.findHomography(
        points[found], moved[found], cv2.RANSAC, _STRAY_PIXELS, maxIters=30
    )
    if correction is None:
        return None
    corners = np.array([[[0, 0], [width, 0], [width, height], [0, height]]], float)
    shifts = (cv2.perspectiveTransform(corners, correction) - corners) / [width, height]
    return overlay.corrected(correction) if abs(shifts).max() <= _LARGEST_CORRECTION else None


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
