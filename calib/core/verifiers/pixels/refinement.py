"""Refines how two overlaid pictures lie, by following a grid of points from one to the other.

It goes by the points that agree, so a caption or a moved figure does not drag it.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.opencv import opencv
from calib.core.verifiers.pixels.overlay import Overlay

Points = NDArray[np.float32]

_POINTS = 6
_GRID = (np.indices((_POINTS, _POINTS), np.float32).reshape(2, -1).T + 0.5) / _POINTS
# Each point is followed by the pixels in a window of this side.
_WINDOW = 13
_FEWEST_FOLLOWED = 6
# A point agrees with the others if it lies within so many pixels of where they put it.
_STRAY_PIXELS = 1.5
# No correction moves a corner by more than this share of a side.
_LARGEST_CORRECTION = 0.25
# A bend has twelve numbers, so it needs more points. It moves nothing by more pixels than this.
_FEWEST_FOR_BEND = 18
_LARGEST_BEND = 6


def refined(overlay: Overlay) -> Floats | None:
    """A warp that should fit better, if one is found. It may squeeze, and change perspective."""
    cv2 = opencv()
    points, moved = _followed(overlay)
    if len(points) < _FEWEST_FOLLOWED:
        return None
    _, agree = cv2.estimateAffine2D(
        points, moved, ransacReprojThreshold=_STRAY_PIXELS, maxIters=50, refineIters=0
    )
    agree = agree.ravel() > 0
    if agree.sum() < _FEWEST_FOLLOWED:
        return None
    correction, _ = cv2.findHomography(points[agree], moved[agree])
    if correction is None:
        return None
    height, width = overlay.coarse.shape
    corners = np.array([[[0, 0], [width, 0], [width, height], [0, height]]], float)
    shifts = (cv2.perspectiveTransform(corners, correction) - corners) / [width, height]
    return overlay.corrected(correction) if abs(shifts).max() <= _LARGEST_CORRECTION else None


def unbent(overlay: Overlay) -> Overlay:
    """The overlay less a gentle bend, as of a curled print or a lens, if it then fits better."""
    cv2 = opencv()
    points, moved = _followed(overlay)
    if len(points) < _FEWEST_FOR_BEND:
        return overlay
    height, width = overlay.coarse.shape
    x, y = (points / [width, height]).T
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    shifts = moved - points
    trust = np.ones(len(points))
    for _ in range(3):  # least squares, in which a point counts for less the further it strays
        weighted = terms.T * trust
        bend = np.linalg.solve(weighted @ terms + 1e-6 * np.eye(6), weighted @ shifts)
        trust = 1 / (0.1 + np.square(terms @ bend - shifts).sum(axis=1))
    columns = np.arange(width, dtype=np.float32)
    rows = np.arange(height, dtype=np.float32)[:, None]
    u, v = columns / width, rows / height
    across, down = (
        a + b * u + c * v + d * u * u + e * u * v + f * v * v
        for a, b, c, d, e, f in bend.T.tolist()
    )
    if max(abs(across).max(), abs(down).max()) > _LARGEST_BEND:
        return overlay
    fine = cv2.remap(
        overlay.fine,
        columns + across,
        rows + down,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return max(overlay, replace(overlay, fine=fine), key=lambda candidate: candidate.fit)


def _followed(overlay: Overlay) -> tuple[Points, Points]:
    """Some places in the coarse picture, and where the fine one has what they show."""
    cv2 = opencv()
    points = _GRID * np.array(overlay.coarse.shape[::-1], np.float32)
    x, y = points.T.astype(int)
    points = points[overlay.common[y, x] > 0]
    if not len(points):
        return points, points
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        *overlay.evened,
        points,
        None,
        winSize=(_WINDOW, _WINDOW),
        maxLevel=1,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02),
    )
    found = found.ravel() > 0
    return points[found], moved[found]
