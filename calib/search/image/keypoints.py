"""Aligns two pictures by their ORB keypoints, and then compares their pixels.

Keypoints alone would pass two shots of one building. Only a copy agrees pixel by pixel under one
shift, turn and zoom.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.search.scale import MISMATCH

Stored = bytes | memoryview
Matrix = NDArray[np.floating[Any]]

_KEYPOINTS, _GREY_SIDE = 500, 96
# Keypoints are sought at about this many pixels a side.
_SIDE, _LONGEST_SIDE = 320, 960
# Stores hold descriptors in this layout. Places are in sixteenths of a pixel.
_HEAD = np.dtype([("size", "<u2", 2), ("grey", "u1", (_GREY_SIDE, _GREY_SIDE))])
_KEYPOINT = np.dtype([("place", "<u2", 2), ("descriptor", "u1", 32)])

_CLEAR_WIN, _FEWEST_AGREEING, _SLACK_PIXELS = 0.85, 6, 3.0
# What two pictures have in common must fill this much of one, and this much of the other.
_MOST_OF_ONE, _SOME_OF_OTHER = 0.6, 0.1
# In levels of grey. A blank overlap correlates with nothing.
_BLANK = 2.0


def describe(image: Image.Image) -> bytes:
    """A small grey copy of the picture, and its keypoints."""
    import cv2

    grey = image.convert("L")
    zoom = min(_SIDE / math.sqrt(grey.width * grey.height), _LONGEST_SIDE / max(grey.size))
    width, height = (max(round(zoom * side), 8) for side in grey.size)
    pixels = np.asarray(grey.resize((width, height), Image.Resampling.LANCZOS))
    orb = cv2.ORB.create(_KEYPOINTS, edgeThreshold=19, fastThreshold=7)
    found, descriptors = orb.detectAndCompute(pixels, None)
    keypoints = np.zeros(len(found), _KEYPOINT)
    if found:
        keypoints["place"] = (16 * np.array([point.pt for point in found]) + 8).round()
        keypoints["descriptor"] = descriptors
    small = np.asarray(grey.resize((_GREY_SIDE,) * 2, Image.Resampling.BICUBIC))
    return np.array(((width, height), small), _HEAD).tobytes() + keypoints.tobytes()


def mismatch(first: Sequence[Stored], second: Sequence[Stored]) -> int:
    """Each has the descriptor of a picture, and perhaps of its mirror image."""
    one, other = sorted([list(map(bytes, first)), list(map(bytes, second))])  # alike both ways
    likeness = max(_likeness(one[0], transform) for transform in other)
    apart = math.ceil(MISMATCH.most * (1 - likeness) - 1e-3)
    return apart if apart <= MISMATCH.loosest else MISMATCH.most


def _likeness(first: bytes, second: bytes) -> float:
    a, b = (np.frombuffer(stored, _HEAD, 1)[0] for stored in (first, second))
    keypoints = (np.frombuffer(s, _KEYPOINT, offset=_HEAD.itemsize) for s in (first, second))
    # Frame to frame, for pictures that are too smooth to have keypoints.
    likeness = _correlation(a["grey"], b["grey"], np.eye(3))
    if (onto := _alignment(*keypoints)) is not None:
        onto = np.diag([*1 / b["size"], 1]) @ onto @ np.diag([*a["size"], 1])
        likeness = max(likeness, _overlaid(a["grey"], b["grey"], onto))
    return likeness


def _alignment(a: NDArray[Any], b: NDArray[Any]) -> Matrix | None:
    """The shift, turn and zoom that most of the matching keypoints agree on."""
    import cv2

    if min(len(a), len(b)) < _FEWEST_AGREEING:
        return None
    apart, nearest = cv2.batchDistance(
        a["descriptor"].copy(), b["descriptor"].copy(), cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2
    )
    clear = np.flatnonzero(apart[:, 0] < _CLEAR_WIN * apart[:, 1])
    if clear.size < _FEWEST_AGREEING:
        return None
    places = (p.astype(np.float32) / 16 for p in (a["place"][clear], b["place"][nearest[clear, 0]]))
    onto, agreeing = cv2.estimateAffinePartial2D(*places, ransacReprojThreshold=_SLACK_PIXELS)
    if onto is None or agreeing.sum() < _FEWEST_AGREEING:
        return None
    return np.vstack([onto, [0, 0, 1]])


def _overlaid(a: NDArray[np.uint8], b: NDArray[np.uint8], onto: Matrix) -> float:
    """`onto` takes a place in a to the same place in b, both from 0 to 1."""
    area = abs(np.linalg.det(onto))
    if not _SOME_OF_OTHER <= area <= 1 / _SOME_OF_OTHER:
        return 0
    return _correlation(a, b, onto) if area <= 1 else _correlation(b, a, np.linalg.inv(onto))


def _correlation(inner: NDArray[np.uint8], outer: NDArray[np.uint8], onto: Matrix) -> float:
    """At the detail that `outer` has of that part."""
    import cv2

    side = round(_GREY_SIDE * math.sqrt(abs(np.linalg.det(onto))))
    own = cv2.resize(inner.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    centres = (np.arange(side) + 0.5) / side
    x, y = (row[0] * centres + row[1] * centres[:, None] + row[2] for row in onto[:2])
    maps = ((_GREY_SIDE * place - 0.5).astype(np.float32) for place in (x, y))
    laid = cv2.remap(outer.astype(np.float32), *maps, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
    both = np.maximum(abs(x - 0.5), abs(y - 0.5)) < 0.5 - 2 / _GREY_SIDE
    if both.mean() < _MOST_OF_ONE:
        return 0
    # The blur forgives the last half pixel of the alignment.
    levels = np.array([cv2.GaussianBlur(grey, (0, 0), 0.7)[both] for grey in (own, laid)], float)
    return float(np.corrcoef(levels)[0, 1]) if levels.std(axis=1).min() >= _BLANK else 0
