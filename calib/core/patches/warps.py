"""Works out from matching patches how one picture lies on another.

A warp is a 3 × 3 matrix that takes a place in the first picture to the same place in the second.
Each picture runs from 0 to 1 both ways.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats
from calib.core.patches.agreement import near_patches
from calib.core.patches.hashing import Patches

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


class ByPatches(NamedTuple):
    """The `warp` that most matching patches agree on, if any, and how many are `agreeing`."""

    warp: Floats | None = None
    agreeing: int = 0


def agreed_warp(first: Patches, second: Patches, *, aspects: tuple[float, float]) -> ByPatches:
    """The first of `agreed_warps`, or none."""
    return next(agreed_warps(first, second, aspects=aspects), ByPatches())


def agreed_warps(
    first: Patches, second: Patches, *, aspects: tuple[float, float]
) -> Iterator[ByPatches]:
    """Each match gives a whole shift, turn and zoom. The one with most support is refined first.

    Each further warp comes from the matches that are left. `aspects` are the two pictures' widths
    over their heights.
    """
    i, j = near_patches(first, second, _RADIUS)
    if i.size < 2:
        return
    if i.size > _MOST_MATCHES:
        apart = np.bitwise_count(first["hash"][i] ^ second["hash"][j])
        nearest = np.argsort(apart, kind="stable")[:_MOST_MATCHES]
        i, j = i[nearest], j[nearest]
    a, b = first[i], second[j]
    is_mirrored = a["flipped"] != b["flipped"]
    sources = np.where(is_mirrored, a["place"].conj(), a["place"])
    targets = b["place"]
    zooms = b["axis"] / np.where(is_mirrored, a["axis"].conj(), a["axis"])
    expected = (sources - sources[:, None]) * zooms[:, None]
    errors = abs(targets - targets[:, None] - expected)
    supports = errors <= _SLACK + _SLACK_BY_DISTANCE * abs(expected)
    supports &= abs(zooms / zooms[:, None] - 1) <= 2 * _SLACK_BY_DISTANCE
    supports &= is_mirrored == is_mirrored[:, None]
    to_patches = np.diag([*_sides(aspects[0]), 1])
    from_patches = np.diag([*1 / _sides(aspects[1]), 1])
    while True:
        best = supports.sum(axis=1).argmax()
        kept = supports[best].copy()
        agreeing = len(set(targets[kept].tolist()))
        if agreeing < 2:
            return
        may_squeeze = agreeing >= _FOR_SQUEEZE
        warp = _fitted(sources[kept], targets[kept], zooms[kept], may_squeeze=may_squeeze)
        if is_mirrored[best]:
            warp[:, 1] *= -1
        yield ByPatches(from_patches @ warp @ to_patches, agreeing)
        supports[kept] = supports[:, kept] = False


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


def _sides(aspect: float) -> Floats:
    """A picture's width and height, in the unit of its patches."""
    return np.sqrt([aspect, 1 / aspect])
