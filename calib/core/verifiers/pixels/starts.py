"""First guesses at how one picture lies on another: by their patches, or frame to frame.

A warp is a 3 × 3 matrix that takes a place in the first picture to the same place in the second.
Each picture runs from 0 to 1 both ways.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats
from calib.core.metrics.transforms import Options
from calib.core.patches.agreement import near_patches
from calib.core.verifiers.pixels.descriptors import Described
from calib.core.verifiers.pixels.overlay import correlation

# Among one pair's patches chance matches are few, so they may lie further apart than in a search.
_RADIUS = 12
# No more matches are weighed, since rows of like letters can make thousands.
_MOST_MATCHES = 96
# A match supports another if it lies this near to where that one puts it: a share of the picture,
# and a share of the way between the two.
_SLACK = 0.02
_SLACK_BY_DISTANCE = 0.2
# From this many matches on, they can also show a squeeze.
_FOR_SQUEEZE = 6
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


class ByPatches(NamedTuple):
    """The `warp` that most matching patches agree on, if any, and how many are `agreeing`."""

    warp: Floats | None = None
    agreeing: int = 0


def by_patches(first: Described, second: Described) -> ByPatches:
    """Each match gives a whole shift, turn and zoom. The one with most support is refined."""
    i, j = near_patches(first.patches, second.patches, _RADIUS)
    if i.size < 2:
        return ByPatches()
    if i.size > _MOST_MATCHES:
        apart = np.bitwise_count(first.patches["hash"][i] ^ second.patches["hash"][j])
        nearest = np.argsort(apart, kind="stable")[:_MOST_MATCHES]
        i, j = i[nearest], j[nearest]
    a, b = first.patches[i], second.patches[j]
    is_mirrored = a["flipped"] != b["flipped"]
    sources = np.where(is_mirrored, a["place"].conj(), a["place"])
    targets = b["place"]
    zooms = b["axis"] / np.where(is_mirrored, a["axis"].conj(), a["axis"])
    expected = (sources - sources[:, None]) * zooms[:, None]
    errors = abs(targets - targets[:, None] - expected)
    supports = errors <= _SLACK + _SLACK_BY_DISTANCE * abs(expected)
    supports &= abs(zooms / zooms[:, None] - 1) <= 2 * _SLACK_BY_DISTANCE
    supports &= is_mirrored == is_mirrored[:, None]
    best = supports.sum(axis=1).argmax()
    kept = supports[best]
    agreeing = len(set(targets[kept].tolist()))
    if agreeing < 2:
        return ByPatches()
    warp = _fitted(sources[kept], targets[kept], zooms[kept], may_squeeze=agreeing >= _FOR_SQUEEZE)
    if is_mirrored[best]:
        warp[:, 1] *= -1
    to_patches = np.diag([*_sides(first), 1])
    from_patches = np.diag([*1 / _sides(second), 1])
    return ByPatches(from_patches @ warp @ to_patches, agreeing)


def _fitted(sources: Floats, targets: Floats, zooms: Floats, *, may_squeeze: bool) -> Floats:
    """The least-squares warp of complex places. The patches' own `zooms` steady a close few."""
    source_middle, target_middle = sources.mean(), targets.mean()
    z, w = sources - source_middle, targets - target_middle
    steadying = _SLACK**2 * z.size
    spread = np.vdot(z, z).real + steadying
    along = np.vdot(z, w) + steadying * zooms.mean()
    # A warp is w = zoom × z + squeeze × conj(z).
    squeeze = 0j
    skew = z @ z
    if may_squeeze:
        squeeze = (z @ w - skew * along / spread) / (spread + steadying - abs(skew) ** 2 / spread)
    zoom = (along - squeeze * skew.conjugate()) / spread
    shift = target_middle - zoom * source_middle - squeeze * source_middle.conjugate()
    columns = np.array([zoom + squeeze, 1j * (zoom - squeeze), shift], complex)
    return np.array([columns.real, columns.imag, [0, 0, 1]])


def _sides(picture: Described) -> Floats:
    """Its width and height, in the unit of its patches."""
    return np.asarray(np.divide(picture.grey.shape[::-1], math.sqrt(picture.grey.size)))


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
