"""Compares pairs of pictures by their descriptors. The result depends on the two files alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers
from calib.core.metrics.transforms import Options
from calib.core.verifiers.pixels import starts
from calib.core.verifiers.pixels.descriptors import Described, Heads, heads_of
from calib.core.verifiers.pixels.mismatches import Mismatches, mismatches_of
from calib.core.verifiers.pixels.overlay import Overlay, overlay_of
from calib.core.verifiers.pixels.refinement import refined, unbent

# Raise it with any change to a descriptor or to the comparison, so that cached ones go unused.
_METHOD = 3
# With this many agreeing patches, no other start is tried.
_CONVINCING = 8
# Pictures that fit worse than this, at the start or at the end, have nothing in common.
_HOPELESS_START = 0.15
_HOPELESS_END = 0.3
# Refining stops at this fit, or once a step gains less than this.
_PERFECT = 0.99
_LEAST_GAIN = 0.1
_MOST_STEPS = 3
# From this fit on, a bend may be all that is left between two pictures.
_PERHAPS_BENT = 0.8
# One picture lies within another if it is above this share in common, and the other below it.
_INSET = 0.6


class Placement(NamedTuple):
    """How two pictures lie on each other. With no part in common, all of it is 0.

    The common part is the share `overlap` of the picture that it fills most. `shift` is how far a
    corner of one lies from that of the other, as a share of its sides. `fit` is the `Overlay`'s.
    """

    overlap: float = 0
    shift: float = 0
    reoriented: float = 0  # 1 if one is mirrored, or turned by over 45 degrees
    fit: float = 0


_MEASURED = (*Mismatches._fields, *Placement._fields)
# The cache holds comparisons in this layout.
COMPARISON = np.dtype(
    [
        *((name, "<f4") for name in (*_MEASURED, "entropy")),
        *((name, "?") for name in ("times_differ", "same_size", "same_encoding", "same_pixels")),
    ]
)
Comparisons = NDArray[np.void]


def comparisons_name(recipe: str, signature: str | None) -> str:
    """What the cache calls a recipe's comparisons. They hold only for those decoders."""
    return f"pixels {_METHOD} {recipe} {signature}"


def compare(descriptors: Sequence[bytes], pairs: Numbers, options: Options) -> Comparisons:
    """Compare each (i, j) row of `pairs`, under the transforms of the recipe's `options`."""
    pictures = list(map(Described.of, descriptors))
    result = compare_facts(heads_of(descriptors), pairs)
    measured = np.empty((len(pairs), len(_MEASURED)))
    for row, pair in enumerate(pairs.tolist()):
        # The same way round, whichever is named first.
        first, second = (pictures[item] for item in sorted(pair, key=descriptors.__getitem__))
        if overlay := _best_overlay(first, second, options):
            measured[row] = *mismatches_of(overlay, first, second), *_placement(overlay)
            result["entropy"][row] = _entropy_in_common(overlay, first, second)
        else:
            measured[row] = *Mismatches(), *Placement()
    for name, column in zip(_MEASURED, measured.T, strict=True):
        result[name] = column
    return result


def alignment(first: bytes, second: bytes, options: Options) -> Floats | None:
    """The warp from one picture to another, given their descriptors, as `compare` finds it.

    It is None if they have no part in common.
    """
    lower, higher = map(Described.of, sorted([first, second]))
    if (overlay := _best_overlay(lower, higher, options)) is None:
        return None
    warp = overlay.warp if first <= second else np.linalg.inv(overlay.warp)
    return np.asarray(warp / (warp[2] @ [0.5, 0.5, 1]))


def compare_facts(heads: Heads, pairs: Numbers) -> Comparisons:
    """Compare what the files say, which needs no alignment. The mismatches stay 0."""
    result = np.zeros(len(pairs), COMPARISON)
    second, fraction, encoding = (heads[name][pairs] for name in ("second", "fraction", "encoding"))
    # Some editors keep the second, and drop its fraction.
    unequal = (second[:, 0] != second[:, 1]) | (fraction.all(axis=1) & ~_equal(fraction))
    result["times_differ"] = second.all(axis=1) & unequal
    result["same_size"] = _equal(np.sort(heads["size"])[pairs]).all(axis=1)
    result["same_encoding"] = _equal(encoding)
    result["same_pixels"] = _equal(heads["pixels"][pairs])
    result["entropy"] = heads["entropy"][pairs].min(axis=1)
    return result


def repeated_shots(compared: Comparisons) -> NDArray[np.bool_]:
    """Say which pairs are two exposures, going by their files."""
    return np.asarray(compared["times_differ"] | same_camera(compared))


def same_camera(compared: Comparisons) -> NDArray[np.bool_]:
    """A copy seldom keeps both the size and the encoding, unless it keeps every pixel too."""
    return np.asarray(compared["same_size"] & compared["same_encoding"] & ~compared["same_pixels"])


def _equal(both: NDArray[np.uint32]) -> NDArray[np.bool_]:
    return np.asarray(both[:, 0] == both[:, 1])


def _best_overlay(first: Described, second: Described, options: Options) -> Overlay | None:
    """Align the two from their patches or frame to frame, whichever fits better."""
    warp, agreeing = starts.by_patches(first, second)
    warps = [] if warp is None else [warp]
    if agreeing < _CONVINCING:
        warps += starts.by_frames(first, second, options)
    overlays = filter(None, (overlay_of(first.grey, second.grey, warp) for warp in warps))
    best = max(overlays, key=lambda overlay: overlay.fit, default=None)
    if best is None or best.fit < _HOPELESS_START:
        return None
    for _ in range(_MOST_STEPS):
        if best.fit >= _PERFECT or (warp := refined(best)) is None:
            break
        overlay = overlay_of(first.grey, second.grey, warp)
        gain = overlay.fit - best.fit if overlay else 0
        if overlay and gain > 0:
            best = overlay
        if gain < _LEAST_GAIN:
            break
    if _PERHAPS_BENT <= best.fit < _PERFECT:
        return unbent(best)
    return best if best.fit >= _HOPELESS_END else None


def _entropy_in_common(overlay: Overlay, first: Described, second: Described) -> float:
    """The lower of the two entropies. That of a screen around a whole photo does not count."""
    entropies = [float(picture.head["entropy"]) for picture in (first, second)]
    if min(overlay.shares) < _INSET < max(overlay.shares):
        return entropies[int(np.argmax(overlay.shares))]
    return min(entropies)


def _placement(overlay: Overlay) -> Placement:
    corners = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])
    x, y, depth = overlay.warp @ corners
    moved = np.array([x / depth, y / depth])
    across, down = moved[:, 1] - moved[:, 0], moved[:, 2] - moved[:, 0]
    is_upright = across[0] > abs(across[1]) and down[1] > abs(down[0])
    return Placement(
        overlap=min(max(overlay.shares), 1),
        shift=abs(moved - corners[:2]).max(),
        reoriented=not is_upright,
        fit=overlay.fit,
    )
