"""Decides from matching patches whether two pictures are worth comparing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Mask, Numbers
from calib.core.patches.hashing import Patches

# Two patches match if their hashes differ in at most this many bits.
RADIUS = 6
# Two matches agree if their shifts, turns and zooms differ by about this share at most.
_TOLERANCE = 0.3
# Patches that lie closer than this many radii show the same thing, and so count once.
_APART = 0.3


def near_patches(first: Patches, second: Patches, radius: int = RADIUS) -> tuple[Numbers, Numbers]:
    """The places in `first` and in `second` of every two patches that match."""
    i, j = np.nonzero(np.bitwise_count(first["hash"][:, None] ^ second["hash"]) <= radius)
    return i, j


def proposes(first: Patches, second: Patches) -> bool:
    """Whether two pictures have two matching patches that agree."""
    i, j = near_patches(first, second)
    return bool(with_agreement(np.zeros_like(i), first[i], second[j]).size)


def with_agreement(
    pairs: Numbers, first: Patches, second: Patches, *, least_span: float = 0
) -> Numbers:
    """The pairs of pictures that have two matches which agree, and are `least_span` apart in one.

    Match k is of `first[k]` with `second[k]`, and belongs to `pairs[k]`. The pairs are sorted.
    """
    found = [pairs[:0]]
    rows = np.arange(pairs.size)
    step = 1
    # Each match is tried with the next of its pair, then the next but one, until one agrees.
    while (rows := rows[rows + step < pairs.size]).size:
        rows = rows[pairs[rows] == pairs[rows + step]]
        later = rows + step
        agreeing = agree((first[rows], second[rows]), (first[later], second[later]))
        if least_span:
            spans = (abs(side["place"][rows] - side["place"][later]) for side in (first, second))
            agreeing &= np.maximum(*spans) >= least_span
        found.append(np.unique(pairs[rows[agreeing]]))
        rows = rows[~np.isin(pairs[rows], found[-1])]
        step += 1
    return np.sort(np.concatenate(found))


def agree(one: tuple[Patches, Patches], other: tuple[Patches, Patches]) -> Mask:
    """Whether one shift, turn and zoom explains both matches. Their order makes no difference."""
    is_mirrored = one[0]["flipped"] != one[1]["flipped"]
    mirrored_alike = is_mirrored == (other[0]["flipped"] != other[1]["flipped"])
    return np.asarray(mirrored_alike & _lies_alike(one, other) & _lies_alike(other, one))


def _lies_alike(one: tuple[Patches, Patches], other: tuple[Patches, Patches]) -> Mask:
    """Whether the other patch lies in the same place in both pictures, as seen from the one."""
    first, second = map(_seen_from, one, other)
    distance = np.minimum(abs(first), abs(second))
    return np.asarray((abs(first - second) <= _TOLERANCE * distance) & (distance >= _APART))


def _seen_from(origin: Patches, other: Patches) -> NDArray[Any]:
    offset = (other["place"].astype(complex) - origin["place"]) / origin["axis"]
    return np.asarray(np.where(origin["flipped"], offset.conj(), offset))
