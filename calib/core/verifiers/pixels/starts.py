"""First guesses at the warp from one picture to another: by their patches, or frame to frame."""

from itertools import product

import numpy as np

from calib.core.arrays import Floats
from calib.core.metrics.transforms import Options
from calib.core.patches.warps import ByPatches, agreed_warp
from calib.core.verifiers.pixels.descriptors import Described
from calib.core.verifiers.pixels.overlay import correlation

_ALIKE_THUMBNAILS = 0.45

# Its left, top, right and bottom, as shares of the picture's sides.
Box = tuple[float, ...]
_WHOLE: Box = 0, 0, 1, 1
_CENTRING = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])

# The linear part of each of Pillow's transposes.
_ORIENTATIONS = {
    None: (1, 0, 0, 1),
    "ROTATE_90": (0, 1, -1, 0),
    "ROTATE_180": (-1, 0, 0, -1),
    "ROTATE_270": (0, -1, 1, 0),
    "FLIP_LEFT_RIGHT": (-1, 0, 0, 1),
    "FLIP_TOP_BOTTOM": (1, 0, 0, -1),
    "TRANSPOSE": (0, 1, 1, 0),
    "TRANSVERSE": (0, -1, -1, 0),
}


def by_patches(first: Described, second: Described) -> ByPatches:
    """The warp that most of their matching patches agree on."""
    return agreed_warp(first.patches, second.patches, aspects=(_aspect(first), _aspect(second)))


def _aspect(picture: Described) -> float:
    height, width = picture.grey.shape
    return float(width / height)


def by_frames(first: Described, second: Described, options: Options) -> list[Floats]:
    """The warps from frame to frame under which the two thumbnails look alike.

    They are tried with and without any borders, in each orientation of the recipe's `options`.
    """
    frames = {(_WHOLE, _WHOLE), (_inside(first), _inside(second))}
    warps = []
    for orientation, (source, target) in product(options.orientations, sorted(frames)):
        turn = np.eye(3)
        turn[:2, :2] = np.reshape(_ORIENTATIONS[orientation], (2, 2))
        onto_first, onto_second = _onto(source), _onto(target) @ turn
        if _look_alike(first, onto_first, second, onto_second):
            warps.append(onto_second @ np.linalg.inv(onto_first))
    return warps


def _inside(picture: Described) -> Box:
    return tuple(picture.head["inside"].tolist())


def _onto(box: Box) -> Floats:
    """The matrix that takes a square of side 1 around 0 to that box."""
    left, top, right, bottom = box
    return np.array(
        [[right - left, 0, (left + right) / 2], [0, bottom - top, (top + bottom) / 2], [0, 0, 1]]
    )


def _look_alike(
    first: Described, onto_first: Floats, second: Described, onto_second: Floats
) -> bool:
    one = first.thumbnail_of(onto_first @ _CENTRING)[:, :, 0].astype(np.float32)
    other = second.thumbnail_of(onto_second @ _CENTRING)[:, :, 0].astype(np.float32)
    return correlation(one, other) >= _ALIKE_THUMBNAILS
