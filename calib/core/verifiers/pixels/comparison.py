"""Compares pairs of pictures by their descriptors. The result depends on the two files alone."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers
from calib.core.metrics.transforms import Options
from calib.core.verifiers.pixels import keypoints
from calib.core.verifiers.pixels.descriptors import Heads, heads_of, keypoints_of

# Raise it with any change to a descriptor or to the comparison, so that cached ones go unused.
_METHOD = 1
# The cache holds comparisons in this layout. The first four are the kernel's mismatches.
COMPARISON = np.dtype(
    [
        *((name, "<f4") for name in ("pixels", "detail", "worst_part", "colour", "entropy")),
        *((name, "?") for name in ("times_differ", "same_size", "same_encoding")),
    ]
)
Comparisons = NDArray[np.void]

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
_CENTRING = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
# The part that two pictures have in common must fill this much of the outer one.
_SMALLEST_PART = 0.1


def comparisons_name(recipe: str, signature: str | None) -> str:
    """What the cache calls a recipe's comparisons. They hold only for those decoders."""
    return f"pixels {_METHOD} {recipe} {signature}"


def compare(descriptors: Sequence[bytes], pairs: Numbers, options: Options) -> Comparisons:
    """Compare each (i, j) row of `pairs`, under the transforms of the recipe's `options`."""
    from calib.core.verifiers.pixels import kernels  # a plain rule needs no compiler

    # The same way round, whichever is named first.
    swapped = np.array([descriptors[i] > descriptors[j] for i, j in pairs.tolist()], np.bool_)
    pairs = np.where(swapped[:, None], pairs[:, ::-1], pairs)
    heads = heads_of(descriptors)
    starts = [*_by_transforms(heads, pairs, options), *_by_keypoints(descriptors, pairs)]
    warps = np.stack(starts, axis=1)
    ends = np.repeat(pairs[:, None], len(starts), axis=1).astype(np.int64)
    # The kernel maps the inner picture into the outer, so a warp that enlarges is turned round.
    outward = abs(np.linalg.det(warps)) > 1 + 1e-9
    warps[outward] = np.linalg.inv(warps[outward])
    ends[outward] = ends[outward][:, ::-1]
    mismatches = np.empty((len(pairs), 4))
    kernels.compare(
        grey=heads["grey"].copy(),
        chroma=heads["chroma"].copy(),
        ends=ends,
        warps=warps[:, :, :2].reshape(len(pairs), -1, 6).copy(),
        out=mismatches,
    )
    result = compare_facts(heads, pairs)
    for name, column in zip(COMPARISON.names or (), mismatches.T, strict=False):
        result[name] = column
    return result


def compare_facts(heads: Heads, pairs: Numbers) -> Comparisons:
    """Compare what the files say, which needs no alignment. The mismatches stay 0."""
    result = np.zeros(len(pairs), COMPARISON)
    second, fraction, encoding = (heads[name][pairs] for name in ("second", "fraction", "encoding"))
    # Some editors keep the second, and drop its fraction.
    unequal = (second[:, 0] != second[:, 1]) | (fraction.all(axis=1) & ~_equal(fraction))
    result["times_differ"] = second.all(axis=1) & unequal
    result["same_size"] = _equal(np.sort(heads["size"])[pairs]).all(axis=1)
    result["same_encoding"] = _equal(encoding)
    result["entropy"] = heads["entropy"][pairs].min(axis=1)
    return result


def repeated_shots(compared: Comparisons) -> NDArray[np.bool_]:
    """Say which pairs are two exposures, going by their files.

    A copy seldom keeps both the size and the encoding.
    """
    alike = compared["same_size"] & compared["same_encoding"]
    return np.asarray(compared["times_differ"] | alike)


def _equal(both: NDArray[np.uint32]) -> NDArray[np.bool_]:
    return np.asarray(both[:, 0] == both[:, 1])


def _by_transforms(heads: Heads, pairs: Numbers, options: Options) -> list[Floats]:
    """Give every pair's starting warp under each transform, as a 3 × 3 matrix."""
    left, top, right, bottom = heads["inside"].T.astype(float)
    whole = np.tile(np.eye(3), (len(heads), 1, 1))
    inside = whole.copy()
    inside[:, 0, 0], inside[:, 0, 2] = right - left, (left + right - 1) / 2
    inside[:, 1, 1], inside[:, 1, 2] = bottom - top, (top + bottom - 1) / 2
    crops = [whole, inside][: options.crops]
    starts = []
    for orientation, first, second in product(options.orientations, crops, crops):
        turn = np.eye(3)
        turn[:2, :2] = np.reshape(_ORIENTATIONS[orientation], (2, 2))
        starts.append(second[pairs[:, 1]] @ turn @ np.linalg.inv(first)[pairs[:, 0]])
    return starts


def _by_keypoints(descriptors: Sequence[bytes], pairs: Numbers) -> list[Floats]:
    """Give every pair's starting warp for each view that has keypoints.

    A pair that they do not align starts frame to frame.
    """
    views = list(map(keypoints_of, descriptors))
    starts = []
    for view in range(len(views[0])):
        warps = np.tile(np.eye(3), (len(pairs), 1, 1))
        mirror = np.diag([-1 if view else 1, 1, 1])  # the second view is the mirror image
        for row, (i, j) in enumerate(pairs.tolist()):
            onto = keypoints.alignment(views[i][0], views[j][view])
            if onto is not None and _SMALLEST_PART < abs(np.linalg.det(onto)) < 1 / _SMALLEST_PART:
                warps[row] = mirror @ _CENTRING @ onto @ np.linalg.inv(_CENTRING)
        starts.append(warps)
    return starts
