"""Names the edits that lie between two pictures, from their thumbnails."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from calib.cleanup.versions.differences import Aspect, Difference
from calib.cleanup.versions.quantisation import Mask, Plane
from calib.cleanup.versions.registration import Warp, register, shrunk, warped
from calib.cleanup.versions.tones import LUMA, compare_tones, matched

# The correlation of fine structure, from which two thumbnails show one scene.
_ALIKE = 0.7
# The least share of a side that counts as a crop, and the least angle that counts as a tilt.
_CROPPED = 0.007
_TILTED = np.radians(0.25)


class Edits(NamedTuple):
    """The `differences` of two pictures, and the `warp` from the first to the second, if any."""

    differences: list[Difference]
    warp: Warp | None = None


def find_edits(first: Plane, second: Plane, aspects: tuple[float, float]) -> Edits:
    """Lays two square thumbnails over each other, and names what differs.

    Each is given as planes of RGB. `aspects` are their pictures' widths over their heights.
    """
    greys = [np.tensordot(LUMA, planes, 1) for planes in (first, second)]
    warp = register(*greys)
    overlaid = np.array([warped(plane, warp, plane.shape) for plane in second])
    if likeness(greys[0], np.tensordot(LUMA, overlaid, 1)) < _ALIKE:
        poses = [np.rot90(plane, n) for plane in (greys[1], greys[1].T) for n in range(4)][1:]
        turned = max(likeness(greys[0], pose) for pose in poses) >= _ALIKE
        return Edits([Difference(Aspect.TURN if turned else Aspect.OTHER)])

    inside = ndimage.binary_erosion(np.isfinite(overlaid[0]), iterations=2)
    found = compare_tones(first[:, inside], overlaid[:, inside])
    if all(_differ_in_places(a, b, inside) for a, b in ((first, overlaid), (overlaid, first))):
        found.append(Difference(Aspect.PART))
    linear = np.diag([aspects[1], 1]) @ warp[:2, :2] @ np.diag([1 / aspects[0], 1])
    if abs(np.arctan2(linear[1, 0] - linear[0, 1], np.trace(linear))) > _TILTED:
        return Edits([*found, Difference(Aspect.TILT)], warp)
    if abs(linear[0, 0] / linear[1, 1] - 1) > 0.02:
        found.append(Difference(Aspect.STRETCH))
    for side, (grey, to_other) in enumerate(zip(greys, (warp, np.linalg.inv(warp)), strict=True)):
        corners = (to_other @ [[0, 1], [0, 1], [1, 1]])[:2]
        if max(-corners.min(), corners.max() - 1) > _CROPPED:
            beyond = ndimage.binary_erosion(
                np.isnan(warped(grey, to_other, grey.shape)), border_value=1
            )
            plain = corners.max(axis=1).min() > 1 and beyond.any() and grey[beyond].std() < 6
            if plain:
                found.append(Difference(Aspect.BORDER, 1 - side))
            else:
                found.append(Difference(Aspect.FRAMING, side))
    return Edits(found, warp)


def likeness(first: Plane, second: Plane) -> float:
    """The correlation of their edges, where both have pixels. Strong edges count no more."""
    a, b = (np.tanh(np.ravel(np.gradient(shrunk(plane, 2))) / 4) for plane in (first, second))
    known = np.isfinite(b)
    if known.mean() < 0.3:
        return 0
    return float(a[known] @ b[known] / (np.linalg.norm(a[known]) * np.linalg.norm(b[known]) + 1e-6))


def _differ_in_places(picture: Plane, other: Plane, inside: Mask) -> bool:
    """Whether some place differs by more than tone, resampling and compression account for."""
    planes = np.zeros((2, *inside.shape), np.float32)
    predicted = list(map(matched, other[:, inside], picture[:, inside]))
    planes[:, inside] = LUMA @ picture[:, inside], LUMA @ predicted
    return differs_locally(planes[0], planes[0] - planes[1], stray=12, at_edges=0.4)


def differs_locally(picture: Plane, residual: Plane, *, stray: float, at_edges: float) -> bool:
    """Whether some 4 × 4 area is out by over `stray` levels, plus `at_edges` of its contrast."""
    contrast = np.sqrt((shrunk(picture**2, 4) - shrunk(picture, 4) ** 2).clip(0))
    return bool((np.sqrt(shrunk(residual**2, 4)) > stray + at_edges * contrast).any())
