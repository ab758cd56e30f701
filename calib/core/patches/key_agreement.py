"""Decides from matching keys whether two videos are worth comparing, and in which way."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers
from calib.core.patches.agreement import near_patches, with_agreement
from calib.core.patches.keys import ANYWHERE, RADIUS, UNIT, Keys, as_patches, is_outline, shelf_of

# Two patches that match lie in one place if they are this close, as a share of the picture.
_SAME_PLACE = 0.015
# The matches must lie this far apart in one of the videos. Those of a logo do not.
_LEAST_SPAN = 0.18


# How a pair is compared: not at all, by its whole frames, or also on its common part.
NOT_PROPOSED, AS_FRAMED, REFRAMED = range(3)
Ways = NDArray[np.uint8]


class Proposed(NamedTuple):
    """Some `pairs` of videos, and the way in which each is to be compared."""

    pairs: Numbers
    ways: Ways


def way_of(first: Keys, second: Keys) -> int:
    """What `proposed` decides for one pair."""
    i, j = near_keys(first, second, radius=RADIUS)
    return int(proposed(np.zeros_like(i), first[i], second[j]).ways.max(initial=NOT_PROPOSED))


def near_keys(first: Keys, second: Keys, *, radius: int) -> tuple[Numbers, Numbers]:
    """What `near_patches` gives, in little memory even for the keys of two films."""
    step = 2**22 // max(second.size, 1) + 1
    blocks = []
    for start in range(0, max(first.size, 1), step):
        i, j = near_patches(first[start : start + step], second, radius)
        blocks.append(np.array([start + i, j]))
    in_first, in_second = np.hstack(blocks)
    return in_first, in_second


def proposed(pairs: Numbers, first: Keys, second: Keys) -> Proposed:
    """The pairs of videos that their matching keys propose.

    Match k is of `first[k]` with `second[k]`, and belongs to `pairs[k]`. The pairs are sorted.
    It takes one outline, or else two patches that lie far apart and agree.
    """
    on_one_shelf = shelf_of(first) == shelf_of(second)
    outlines = on_one_shelf & is_outline(first)
    patches = on_one_shelf & ~is_outline(first)
    shifts = first["place"].astype(np.int32) - second["place"]
    stays = (abs(shifts) <= _SAME_PLACE * UNIT).all(axis=1) & (
        first["flipped"] == second["flipped"]
    )
    # Videos from one channel or one app open and close alike.
    tells = (first["part"] != second["part"]) | (first["part"] == ANYWHERE)
    in_place, reframed = (
        _with_far_patches(pairs[kept], first[kept], second[kept])
        for kept in (patches & stays & tells, patches & ~stays)
    )
    by_outline = np.unique(pairs[outlines & tells])
    every = np.unique(np.concatenate([by_outline, in_place, reframed]))
    is_framed_alike = np.isin(every, by_outline) & ~np.isin(every, reframed)
    return Proposed(every, np.where(is_framed_alike, AS_FRAMED, REFRAMED).astype(np.uint8))


def _with_far_patches(pairs: Numbers, first: Keys, second: Keys) -> Numbers:
    """The pairs that have two matching patches which lie far apart and agree."""
    if not pairs.size:
        return pairs
    # This only spares work: no two matches lie further apart than the corners of their box.
    _, starts, sizes = np.unique(pairs, return_index=True, return_counts=True)
    diagonals = np.maximum(_diagonals(first, starts), _diagonals(second, starts))
    kept = np.repeat(diagonals >= 0.99 * _LEAST_SPAN, sizes)
    patches = as_patches(first[kept]), as_patches(second[kept])
    return with_agreement(pairs[kept], *patches, least_span=_LEAST_SPAN)


def _diagonals(keys: Keys, starts: Numbers) -> Floats:
    """For each run of keys, the diagonal of the box around their places."""
    places = keys["place"] / UNIT
    sides = np.maximum.reduceat(places, starts) - np.minimum.reduceat(places, starts)
    return np.asarray(np.hypot(*sides.T))
