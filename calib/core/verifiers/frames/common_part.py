"""Cuts the part that two videos both show out of their thumbnails, given the warp between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.verifiers.frames.aligned import Pixels
from calib.core.verifiers.frames.footage import SIDE

# The common part covers at least these shares of one frame and of the other.
_LEAST_SHARES = 0.1, 0.3
# Each pixel of a part is a Gaussian average with so many pixels' width, or thumbnail pixels'.
_BLUR = 0.55
_REACH = 2.2  # in widths of that Gaussian
_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])
_SLIGHT_SLANT = 0.03
_REFINING_SIDE = 32
_REFINING_STEPS = 5
# For each term of a correction. A repost is seldom tilted, and never sheared.
_DAMPING = 1e-4, 2e-3, 1e-4, 2e-3, 1e-4, 1e-4


class CommonPart(NamedTuple):
    """Two warps: from a square of side 1 to the part in the `first` video, and in the `second`."""

    first: Floats
    second: Floats

    @classmethod
    def of(cls, warp: Floats) -> "CommonPart | None":
        """The part that a warp from the first video to the second leaves. None if it is small."""
        zoom = abs(np.linalg.det(warp))
        if not 0.01 < zoom < 100:
            return None
        # Of a tilted frame's four corners, the middle two of each axis bound a box within it.
        corners = np.sort((np.linalg.inv(warp) @ _CORNERS)[:2], axis=1).clip(0, 1)
        (left, right), (top, bottom) = corners[:, 1:3]
        area = (right - left) * (bottom - top)
        if (np.sort([area, area * zoom]) < _LEAST_SHARES).any():
            return None
        box = np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]])
        return cls(box, warp @ box)

    def squared(self) -> "CommonPart":
        """The part without a slight tilt or shear, which patches of other moments often feign."""
        slants = self.second[[0, 1], [1, 0]] / np.linalg.norm(self.second[:2, :2], axis=1)
        if abs(slants).min() > _SLIGHT_SLANT:
            return self
        straight = np.diag(np.diag(self.second))
        straight[:2, 2] = ((self.second - straight) @ [0.5, 0.5, 1])[:2]
        return CommonPart.of(straight @ np.linalg.inv(self.first)) or self

    def cut(
        self, first: NDArray[np.uint8], second: NDArray[np.uint8], *, side: int
    ) -> tuple[Pixels, Pixels]:
        """The part from some thumbnails of each video, as `[t, y, x]` and equally sharp."""
        # Along each side of the part, the video with fewer pixels there sets the sharpness.
        pixels = np.min([SIDE * np.linalg.norm(onto[:2, :2], axis=0) for onto in self], axis=0)
        blur = _BLUR / np.minimum(pixels, side)
        return _cut(first, self.first, blur, side), _cut(second, self.second, blur, side)

    def refined(self, first: NDArray[np.uint8], second: NDArray[np.uint8]) -> "CommonPart":
        """The part that fits better, given thumbnails of the same moments."""
        part = self
        for _ in range(_REFINING_STEPS):
            correction = _correction(*part.cut(first, second, side=_REFINING_SIDE))
            warp = part.second @ correction @ np.linalg.inv(part.first)
            part = CommonPart.of(warp) or part
            if abs((correction - np.eye(3)) @ _CORNERS).max() < 0.1 / _REFINING_SIDE:
                break
        return part


def _correction(first: Pixels, second: Pixels) -> Floats:
    """One step of Lucas and Kanade's method. It goes by the places where the two are alike."""
    from scipy.ndimage import uniform_filter

    def around(values: Pixels) -> Pixels:
        return np.asarray(uniform_filter(values, (0,) * (values.ndim - 2) + (7, 7)))

    details = [frames - around(frames) for frames in (first, second)]
    # Each is divided by its local contrast, which an edit may have changed.
    a, b = (detail / np.sqrt(around(np.square(detail).mean(axis=0)) + 4) for detail in details)
    trust = np.square(around((a * b).mean(axis=0)).clip(0))
    # What stands still is trusted most. A fit to what moves could hide that it moves otherwise.
    trust /= 1 + 10 * around(a.var(axis=0) + b.var(axis=0))
    down, across = np.gradient((a + b) / 2, 1 / _REFINING_SIDE, axis=(1, 2))
    slopes = np.array([across, down])
    y, x = (np.indices(trust.shape) + 0.5) / _REFINING_SIDE
    places = np.array([x, y, np.ones_like(x)]).reshape(3, -1)
    products = (np.einsum("ityx,jtyx->ijyx", slopes, slopes) * trust).reshape(2, 2, -1)
    pulls = (np.einsum("ityx,tyx->iyx", slopes, a - b) * trust).reshape(2, -1)
    normal = (products[:, None, :, :] * places[:, None] @ places.T).reshape(6, 6)
    # The damping holds still what the picture does not tell, as along stripes.
    damping = (np.trace(normal) + 1e-2) * np.diag(_DAMPING)
    step = np.linalg.solve(normal + damping, (pulls @ places.T).ravel())
    return np.asarray(np.eye(3) + np.append(step, [0, 0, 0]).reshape(3, 3))


def _cut(thumbnails: NDArray[np.uint8], onto: Floats, blur: Floats, side: int) -> Pixels:
    """`blur` is across and down the part, in shares of its sides."""
    from scipy.sparse import csr_array

    widths = np.maximum(SIDE * np.linalg.norm(onto[:2, :2] * blur, axis=1), 0.4)
    down, across = (np.indices((side, side)).reshape(2, -1) + 0.5) / side
    x, y = (SIDE * onto[:2] @ [across, down, np.ones_like(across)] - 0.5).clip(0, SIDE - 1)
    columns, column_weights = _gaussian_taps(x, widths[0])
    rows, row_weights = _gaussian_taps(y, widths[1])
    sources = SIDE * rows[:, :, None] + columns[:, None, :]
    weights = row_weights[:, :, None] * column_weights[:, None, :]
    starts = np.arange(side * side + 1, dtype=np.int32) * sources[0].size
    averaging = csr_array((weights.ravel(), sources.ravel(), starts), (side * side, SIDE * SIDE))
    by_pixel = thumbnails.reshape(-1, SIDE * SIDE).T.astype(np.float32, order="C")
    return np.ascontiguousarray((averaging @ by_pixel).T).reshape(-1, side, side)


def _gaussian_taps(centres: Floats, width: float) -> tuple[NDArray[np.int32], Pixels]:
    """For each centre on one axis, the pixels around it and their weights, which add up to 1."""
    reach = _REACH * width
    first = np.maximum(np.ceil(centres - reach), 0).astype(np.int32)
    taps = first[:, None] + np.arange(min(int(2 * reach) + 1, SIDE), dtype=np.int32)
    offsets = taps - centres[:, None]
    weights = np.exp(-0.5 * np.square(offsets / width)) * ((offsets <= reach) & (taps < SIDE))
    weights /= weights.sum(axis=1, keepdims=True)
    return np.minimum(taps, SIDE - 1), weights.astype(np.float32)
