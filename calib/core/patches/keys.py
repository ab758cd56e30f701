"""The keys by which a video is searched for: a few hundred hashes, however it was framed.

A key is a patch that the video shows, or an outline: a hash of the same sort, of a whole frame.
Outlines find the copies that have no patches in common, such as blurred or squeezed ones.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.patches.hashing import PATCH, Patches

# `place` and `axis` are a patch's, as x and y in steps of 1 / UNIT. An outline has no axis.
KEY = np.dtype(
    [("hash", "<u8"), ("place", "<i2", 2), ("axis", "<i2", 2), ("flipped", "?"), ("part", "u1")]
)
Keys = NDArray[Any]
UNIT = 8192
# A key's `part` says whether it is seen only as the video opens, or only as it closes.
ANYWHERE, OPENING, CLOSING = range(3)
# Two keys match if they are on one shelf, and their hashes differ in at most this many bits.
RADIUS = 5
# Outlines have the last shelf. A patch's is given by these bits of its hash, which copies seldom
# change. Eight small searches take far less time and memory than one large one.
_SHELF_BITS = 6, 7, 12
SHELVES = 2 ** len(_SHELF_BITS) + 1

# Each of those two parts is a third of the video, and no longer than this.
_PART_SECONDS = 10
# Hashes this close show the same thing again, and so make one key.
_SAME_PATCH = 5
_SAME_OUTLINE = 2
# Keys are chosen for so many frames at a time.
_WINDOW = 120
# So many patches are kept, times the root of the number of frames. A short video then has more to
# the second, and a copy of any length is expected to share about as many with its source.
_PATCHES_KEPT = 60


class Sighting(NamedTuple):
    """The patches of a frame, the best first, or its outlines."""

    time: float
    patches: Patches


def choose_keys(
    patches: Sequence[Sighting], outlines: Sequence[Sighting], sample_times: Floats
) -> Keys:
    """Keep the patches that are strong or last long, and each outline that is new."""
    chosen = [np.empty(0, KEY)]
    for start in range(0, len(patches), _WINDOW):
        window = patches[start : start + _WINDOW]
        keys, worth = _merged(window, radius=_SAME_PATCH, sample_times=sample_times)
        most = round(_PATCHES_KEPT * math.sqrt(len(window)))
        chosen.append(keys[np.argsort(-worth, kind="stable")[:most]])
    in_order = sorted(outlines, key=lambda sighting: sighting.time)
    for start in range(0, len(in_order), 8 * _WINDOW):
        window = in_order[start : start + 8 * _WINDOW]
        chosen.append(_merged(window, radius=_SAME_OUTLINE, sample_times=sample_times)[0])
    return np.concatenate(chosen)


def is_outline(keys: Keys) -> Mask:
    return np.asarray((keys["axis"][:, 0] | keys["axis"][:, 1]) == 0)


def shelf_of(keys: Keys) -> NDArray[np.uint8]:
    low_bits = keys["hash"].astype(np.uint16)
    of_patch = sum((low_bits >> bit & 1) << place for place, bit in enumerate(_SHELF_BITS))
    return np.where(is_outline(keys), SHELVES - 1, of_patch).astype(np.uint8)


def as_patches(keys: Keys) -> Patches:
    """Keys that are patches, in the form that a picture's have."""
    patches = np.zeros(keys.size, PATCH)
    patches["hash"] = keys["hash"]
    patches["flipped"] = keys["flipped"]
    for field in ("place", "axis"):
        patches[field] = keys[field] @ [1, 1j] / UNIT
    return patches


def _merged(
    sightings: Sequence[Sighting], *, radius: int, sample_times: Floats
) -> tuple[Keys, Floats]:
    """One key for each thing that is seen, as it first was, and what its sightings are worth."""
    patches = np.concatenate([sighting.patches for sighting in sightings])
    counts = [sighting.patches.size for sighting in sightings]
    times = np.repeat([sighting.time for sighting in sightings], counts)
    ranks = np.concatenate([np.arange(count) for count in counts])
    first_seen = _first_seen(patches["hash"], counts, radius=radius)
    rows, key_of = np.unique(first_seen, return_inverse=True)
    last_times = np.zeros(rows.size)
    np.maximum.at(last_times, key_of, times)
    keys = np.zeros(rows.size, KEY)
    keys["hash"] = patches["hash"][rows]
    keys["flipped"] = patches["flipped"][rows]
    for field in ("place", "axis"):
        points = patches[field][rows] * UNIT
        keys[field] = np.column_stack([points.real, points.imag]).round()
    start, end = sample_times[[0, -1]]
    part_seconds = min((end - start) / 3, _PART_SECONDS) if sample_times.size > 2 else -math.inf
    keys["part"][last_times < start + part_seconds] = OPENING
    keys["part"][times[rows] > end - part_seconds] = CLOSING
    return keys, np.bincount(key_of, 1 / (ranks + 4)).astype(float)


def _first_seen(hashes: NDArray[np.uint64], counts: Sequence[int], *, radius: int) -> Numbers:
    """For each hash, the row of an earlier frame's that stands for it, or else its own."""
    first_seen = np.arange(hashes.size)
    known = first_seen[:0]
    for rows in np.split(np.arange(hashes.size), np.cumsum(counts)[:-1]):
        if known.size:
            apart = np.bitwise_count(hashes[rows, None] ^ hashes[known])
            is_known = apart.min(axis=1) <= radius
            first_seen[rows[is_known]] = known[apart[is_known].argmin(axis=1)]
            rows = rows[~is_known]
        known = np.append(known, rows)
    return first_seen
