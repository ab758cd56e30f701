"""Finds how one picture lies on another by their ORB keypoints, however it was cropped or turned.

Only embeddings need this, since a hash proposes no pair that is far out of place.
"""

import math

import numpy as np
from PIL import Image

from calib.core.arrays import Floats

_KEYPOINTS = 500
# Keypoints are sought at about this many pixels a side.
_SIDE = 320
_LONGEST_SIDE = 960
_SIZE = np.dtype(("<u2", 2))
# Places are in sixteenths of a pixel.
_KEYPOINT = np.dtype([("place", "<u2", 2), ("descriptor", "u1", 32)])
# A keypoint's nearest match counts if it lies within this share of the distance to its second.
_CLEAR_WIN = 0.85
_FEWEST_AGREEING = 6
_SLACK_PIXELS = 3.0


def detect(grey: Image.Image) -> bytes:
    """Find a picture's keypoints, and pack them after the size at which they were sought."""
    import cv2

    zoom = min(_SIDE / math.sqrt(grey.width * grey.height), _LONGEST_SIDE / max(grey.size))
    width, height = (max(round(zoom * side), 8) for side in grey.size)
    pixels = np.asarray(grey.resize((width, height), Image.Resampling.LANCZOS))
    orb = cv2.ORB.create(_KEYPOINTS, edgeThreshold=19, fastThreshold=7)
    found, descriptors = orb.detectAndCompute(pixels, None)
    keypoints = np.zeros(len(found), _KEYPOINT)
    if found:
        keypoints["place"] = (16 * np.array([point.pt for point in found]) + 8).round()
        keypoints["descriptor"] = descriptors
    return np.array([width, height], _SIZE.base).tobytes() + keypoints.tobytes()


def alignment(first: memoryview, second: memoryview) -> Floats | None:
    """The shift, turn and zoom that most of the matching keypoints agree on.

    It is a 3 × 3 matrix from the first picture to the second, which both run from 0 to 1.
    """
    import cv2

    a, b = (np.frombuffer(view, _KEYPOINT, offset=_SIZE.itemsize) for view in (first, second))
    if min(len(a), len(b)) < _FEWEST_AGREEING:
        return None
    apart, nearest = cv2.batchDistance(
        a["descriptor"].copy(), b["descriptor"].copy(), cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2
    )
    clear = np.flatnonzero(apart[:, 0] < _CLEAR_WIN * apart[:, 1])
    if clear.size < _FEWEST_AGREEING:
        return None
    sources = a["place"][clear].astype(np.float32) / 16
    targets = b["place"][nearest[clear, 0]].astype(np.float32) / 16
    onto, agreeing = cv2.estimateAffinePartial2D(
        sources, targets, ransacReprojThreshold=_SLACK_PIXELS
    )
    if onto is None or agreeing.sum() < _FEWEST_AGREEING:
        return None
    first_size, second_size = (np.frombuffer(view, _SIZE, 1)[0] for view in (first, second))
    to_pixels = np.diag([*first_size, 1])
    from_pixels = np.diag([*1 / second_size, 1])
    return np.asarray(from_pixels @ np.vstack([onto, [0, 0, 1]]) @ to_pixels)
