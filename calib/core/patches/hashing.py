"""Finds a picture's keypoints, and hashes the patch around each.

A keypoint is a blob with a place, a size and an angle. The patch is sampled in those terms, so its
hash stays the same when the picture is cropped, scaled, turned or put inside another.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers
from calib.core.opencv import opencv

# `place` and `axis` are complex numbers, x + iy, in units of the root of the picture's area. The
# axis runs from the patch's middle to its edge. A `flipped` patch was hashed as its mirror image.
PATCH = np.dtype([("hash", "<u8"), ("place", "<c8"), ("axis", "<c8"), ("flipped", "?")])
Patches = NDArray[Any]

# Patches are sampled from a copy with the area of a square of this side.
SIDE = 320
_MOST_PATCHES = 64
# A picture as long as a screen gets more, since a photo may fill only a part of it.
_MOST_ON_SCREEN = 96
_SCREEN_RATIO = 1.7
_LEAST_CONTRAST = 0.02
# A patch's radius, in sizes of its keypoint.
_REACH = 2.5
# A patch may stick out of the picture by this share of its radius.
_OVERHANG = 0.25
# Keypoints are chosen in turn from a grid with about this many cells a side.
_CELLS = 4
_SAMPLES = 24
_OFFSETS = np.linspace(-1, 1, _SAMPLES, dtype=np.float32)
_GRID = _OFFSETS + np.complex64(1j) * _OFFSETS[:, None]


def lowest_terms(side: int) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The 65 lowest terms of a square's DCT as `[sample, term]`, and which a mirror negates.

    The first tells which way round a patch is. The mean and the slopes are left out, since a
    keypoint's centring and turning fix them.
    """
    orders = [(down, along) for down in range(10) for along in range(10) if down + along > 1]
    orders.sort(key=lambda order: math.hypot(*order))
    orders = orders[:65]
    waves = np.cos(np.pi / side * np.outer(np.arange(10), np.arange(side) + 0.5))
    terms = [np.outer(waves[down], waves[along]).ravel() for down, along in orders]
    return np.array(terms, np.float32).T, np.array([down % 2 == 1 for down, _ in orders])


_TERMS, _ODD = lowest_terms(_SAMPLES)


def patches_of(grey: NDArray[np.uint8]) -> Patches:
    """Hash the patches of a grey picture whose area is about `SIDE` squared."""
    places, axes = _keypoints(grey)
    patches = np.zeros(places.size, PATCH)
    if not places.size:
        return patches
    terms = np.einsum("ps,st->pt", _sampled(grey, places, axes), _TERMS)
    # Every patch is turned the same way round, so a mirrored copy has the very same hashes.
    flipped = terms[:, 0] < 0
    signs = (terms > 0) ^ (flipped[:, None] & _ODD)
    unit = math.sqrt(grey.size)
    patches["hash"] = np.packbits(signs[:, 1:], axis=1).view("<u8").ravel()
    patches["place"] = places / unit
    patches["axis"] = axes / unit
    patches["flipped"] = flipped
    return patches


def _keypoints(grey: NDArray[np.uint8]) -> tuple[NDArray[np.complex64], NDArray[np.complex64]]:
    """The places and the axes of the best keypoints, in pixels from the top left corner."""
    cv2 = opencv()
    height, width = grey.shape
    # The detector begins by doubling its picture.
    half = cv2.resize(grey, (-(-width // 2), -(-height // 2)), interpolation=cv2.INTER_AREA)
    detector = cv2.SIFT.create(contrastThreshold=_LEAST_CONTRAST)
    found = [(*key.pt, key.size, key.angle, key.response) for key in detector.detect(half)]
    x, y, size, angle, response = np.reshape(found, (-1, 5)).T
    x = (x + 0.25) * width / half.shape[1]
    y = (y + 0.25) * height / half.shape[0]
    radius = 2 * _REACH * size
    to_edge = np.minimum.reduce([x, y, width - x, height - y])
    inside = np.flatnonzero(to_edge >= (1 - _OVERHANG) * radius)
    cell = math.sqrt(grey.size) / _CELLS
    cells = (y // cell * width + x // cell).astype(np.int64)
    strength = response * size**0.75  # large blobs outlast shrinking and blurring
    is_screen = max(grey.shape) >= _SCREEN_RATIO * min(grey.shape)
    most = _MOST_ON_SCREEN if is_screen else _MOST_PATCHES
    best = inside[_spread(strength[inside], cells[inside])[:most]]
    axes = radius * np.exp(1j * np.radians(angle))
    return (x + 1j * y)[best].astype(np.complex64), axes[best].astype(np.complex64)


def _spread(strength: Floats, cells: Numbers) -> Numbers:
    """Order the keypoints from the best, where each counts for less the more its cell has had.

    Lines of text would otherwise take all the places from a photo beside them.
    """
    order = np.lexsort((-strength, cells))
    stronger_in_cell = np.arange(order.size) - cells[order].searchsorted(cells[order])
    worth = strength[order] / np.sqrt(1 + stronger_in_cell)
    return order[np.argsort(-worth, kind="stable")]


def _sampled(
    grey: NDArray[np.uint8], places: NDArray[np.complex64], axes: NDArray[np.complex64]
) -> NDArray[np.float32]:
    """Sample each patch as `[patch, sample]`, from a copy that is no finer than its samples."""
    cv2 = opencv()
    halvings = np.log2(2 * abs(axes) / _SAMPLES).clip(0).round().astype(int)
    samples = np.empty((places.size, _SAMPLES**2), np.float32)
    level = grey.astype(np.float32)
    for halved in range(halvings.max() + 1):
        if (chosen := halvings == halved).any():
            points = places[chosen, None] + axes[chosen, None] * _GRID.ravel()
            in_level = ((points - 0.5 - 0.5j) / 2**halved).astype(np.complex64)
            coordinates = in_level.view(np.float32).reshape(*points.shape, 2)
            samples[chosen] = cv2.remap(
                level, coordinates, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
            )
        level = cv2.pyrDown(level)
    return samples
