"""Finds the affine map that lays one picture over another, by Gauss-Newton steps."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from calib.cleanup.versions.quantisation import Plane

# A 3 × 3 matrix that takes a point (x, y, 1) of one picture to the same point in the other.
# Each picture runs from 0 to 1 both ways.
Warp = NDArray[np.floating]

_STEPS = 12
_LEAST_OVERLAP = 0.3


def register(fixed: Plane, moving: Plane) -> Warp:
    """The warp from `fixed` to `moving`: squares of one size, which lie roughly in place."""
    warp: Warp = np.eye(3)
    for shrink in (8, 4, 2, 1):
        warp = refine(shrunk(fixed, shrink), shrunk(moving, shrink), warp)
    return warp


def refine(fixed: Plane, moving: Plane, warp: Warp) -> Warp:
    """Improves a warp. It ignores brightness and contrast, and discounts places that differ."""
    points = _points(fixed.shape)
    slopes = [
        slope.ravel() * side for slope, side in zip(np.gradient(fixed), fixed.shape, strict=True)
    ]
    terms = np.vstack([slopes[1] * points, slopes[0] * points, fixed.ravel(), points[2]]).T
    weights = np.ones(len(terms))
    for _ in range(_STEPS):
        seen = warped(moving, warp, fixed.shape).ravel()
        inside = np.isfinite(seen)
        if inside.mean() < _LEAST_OVERLAP:
            break
        weighted = terms.T * (weights * inside)
        seen = np.where(inside, seen, 0)
        solved = np.linalg.lstsq(weighted @ terms, weighted @ seen)[0]
        if solved[6] < 0.05:
            break
        errors = abs(seen - terms @ solved)
        weights = 1 / (1 + (errors / (3 * np.median(errors[inside]) + 1)) ** 2)
        step = np.vstack([solved[:6].reshape(2, 3) / solved[6], np.zeros(3)]).clip(-0.1, 0.1)
        warp = warp @ np.linalg.inv(np.eye(3) + step)
        if abs(step).max() * max(fixed.shape) < 0.02:
            break
    return warp


def warped(moving: Plane, warp: Warp, shape: tuple[int, ...]) -> Plane:
    """What `moving` shows at each pixel of the other picture. NaN where it shows nothing."""
    x, y, depth = warp @ _points(shape)
    x, y = x / depth, y / depth
    places = [y * moving.shape[0] - 0.5, x * moving.shape[1] - 0.5]
    seen = ndimage.map_coordinates(moving, places, order=1, mode="nearest")
    seen[(np.minimum(x, y) < 0) | (np.maximum(x, y) > 1)] = np.nan
    return np.asarray(seen.reshape(shape), np.float32)


def shrunk(plane: Plane, by: int) -> Plane:
    rows, columns = plane.shape[0] // by, plane.shape[1] // by
    blocks = plane[: rows * by, : columns * by].reshape(rows, by, columns, by)
    return np.asarray(blocks.mean(axis=(1, 3)), np.float32)


def _points(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """The centre of each pixel, as a column (x, y, 1)."""
    y, x = (np.indices(shape).reshape(2, -1) + 0.5) / np.array(shape)[:, None]
    return np.array([x, y, np.ones(x.size)])
