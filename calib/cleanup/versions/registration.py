"""Finds the affine map that lays one picture over another, by Gauss-Newton steps."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.cleanup.versions.quantisation import Mask, Plane
from calib.core.opencv import opencv
from calib.core.verifiers.pixels.descriptors import to_pixels

# A 3 × 3 matrix that takes a point (x, y, 1) of one picture to the same point in the other.
# Each picture runs from 0 to 1 both ways.
Warp = NDArray[np.floating]

_STEPS = 12
_LEAST_OVERLAP = 0.3
# In pixels: a step this small is the last. A finer level will go on from a coarse one.
_SETTLED = 0.02
_ROUGHLY_SETTLED = 0.1
# A warp has six numbers, which about so many pixels settle as well as all of them.
_FITTED_PIXELS = 4096


def register(fixed: Plane, moving: Plane) -> Warp:
    """The warp from `fixed` to `moving`: squares of one size, which lie roughly in place."""
    warp: Warp = np.eye(3)
    for shrink in (8, 4, 2, 1):
        settled = _SETTLED if shrink == 1 else _ROUGHLY_SETTLED
        warp = refine(shrunk(fixed, shrink), shrunk(moving, shrink), warp, settled=settled)
    return warp


def refine(fixed: Plane, moving: Plane, warp: Warp, *, settled: float = _SETTLED) -> Warp:
    """Improves a warp. It ignores brightness and contrast, and discounts places that differ."""
    cv2 = opencv()
    every = max(round(np.sqrt(fixed.size / _FITTED_PIXELS)), 1)
    terms = _terms(fixed, every)
    weights: Plane = np.ones(terms.shape[1], np.float32)
    for _ in range(_STEPS):
        inside = covered(warp, fixed.shape, every=every).ravel()
        count = np.count_nonzero(inside)
        if count < _LEAST_OVERLAP * inside.size:
            break
        seen = resampled(moving, warp, fixed.shape, every=every).ravel()
        weighted = terms * (weights * inside)
        sums = (weighted @ terms.T).astype(float), (weighted @ seen[:, None]).astype(float)
        solved = cv2.solve(*sums, flags=cv2.DECOMP_EIG)[1].ravel()
        if solved[6] < 0.05:
            break
        step = (solved[:6].reshape(2, 3) / solved[6]).clip(-0.1, 0.1)
        moved = np.eye(3)
        moved[:2] += step
        warp = warp @ cv2.invert(moved)[1]
        if abs(step).max() * max(fixed.shape) < settled:
            break
        errors = abs(seen * inside - solved.astype(np.float32) @ terms)
        usual = np.partition(errors[inside], count // 2)[count // 2]
        weights = 1 / (1 + np.square(errors / (3 * usual + 1)))
    return warp


def resampled(
    moving: NDArray[Any], warp: Warp, shape: tuple[int, ...], *, every: int = 1, cubic: bool = False
) -> NDArray[Any]:
    """What `moving` shows at `every` few pixels of the other picture. Its edges go on outwards."""
    cv2 = opencv()
    return np.asarray(
        cv2.warpAffine(
            moving,
            (to_pixels(moving.shape[1], moving.shape[0]) @ warp @ _from_pixels(shape, every))[:2],
            _grid_size(shape, every),
            flags=cv2.WARP_INVERSE_MAP | (cv2.INTER_CUBIC if cubic else cv2.INTER_LINEAR),
            borderMode=cv2.BORDER_REPLICATE,
        )
    )


def covered(warp: Warp, shape: tuple[int, ...], *, every: int = 1) -> Mask:
    """Whether the warp takes each of those pixels to a place within the other picture."""
    from_centre = warp[:2].astype(np.float32)
    from_centre[:, 2] -= 0.5
    across, down = abs(from_centre @ _points(shape, every)) <= 0.5
    return np.asarray(across & down).reshape(_grid_size(shape, every)[::-1])


def slopes_of(plane: Plane) -> list[Plane]:
    """How much the levels rise from pixel to pixel, across and down."""
    cv2 = opencv()
    across, down = (
        cv2.Sobel(plane, cv2.CV_32F, x, 1 - x, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE)
        for x in (1, 0)
    )
    return [across, down]


def shrunk(plane: Plane, by: int) -> Plane:
    """The mean of each whole square of that side."""
    rows, columns = plane.shape[0] // by, plane.shape[1] // by
    whole = np.asarray(plane[: rows * by, : columns * by], np.float32)
    if by == 1 or not whole.size:
        return whole[:rows, :columns]
    cv2 = opencv()
    return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))


def _terms(fixed: Plane, every: int) -> Plane:
    """How its pixels change with each number of a warp, with contrast, and with brightness."""
    points = _points(fixed.shape, every)
    across, down, levels = (plane[::every, ::every].ravel() for plane in (*slopes_of(fixed), fixed))
    height, width = fixed.shape
    return np.vstack([across * width * points, down * height * points, levels - 128, points[2]])


@lru_cache(maxsize=32)
def _points(shape: tuple[int, ...], every: int) -> NDArray[np.float32]:
    """The centre of `every` few pixels, as columns (x, y, 1)."""
    y, x = np.indices(_grid_size(shape, every)[::-1]).reshape(2, -1)
    return np.asarray(_from_pixels(shape, every) @ [x, y, np.ones(x.size)], np.float32)


def _from_pixels(shape: tuple[int, ...], every: int) -> Warp:
    height, width = shape[:2]
    return np.array([[every / width, 0, 0.5 / width], [0, every / height, 0.5 / height], [0, 0, 1]])


def _grid_size(shape: tuple[int, ...], every: int) -> tuple[int, int]:
    return -(-shape[1] // every), -(-shape[0] // every)
