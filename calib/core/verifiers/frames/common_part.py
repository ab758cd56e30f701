"""Cuts the part that two videos both show out of their thumbnails, given the warp between them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.compiling import compiled
from calib.core.verifiers.frames.aligned import Pixels
from calib.core.verifiers.frames.footage import SIDE

# The common part covers at least these shares of one frame and of the other.
_LEAST_SHARES = 0.1, 0.3
# Each pixel of a part is a Gaussian average with so many pixels' width, or thumbnail pixels'.
_BLUR = 0.55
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
    widths = SIDE * np.linalg.norm(onto[:2, :2] * blur, axis=1)
    by_pixel = thumbnails.transpose(1, 2, 0).copy()
    part = _sampled(by_pixel, SIDE * onto, np.maximum(widths, 0.4), side)
    return np.ascontiguousarray(part.transpose(2, 0, 1))


@compiled
def _sampled(pixels: NDArray[np.uint8], onto: Floats, widths: Floats, side: int) -> Pixels:
    """Gaussian averages of `pixels[y, x, t]`, around the places that `onto` takes a grid to."""
    part = np.zeros((side, side, pixels.shape[2]), np.float32)
    reach_x, reach_y = 2.2 * widths[0], 2.2 * widths[1]
    along = np.empty(SIDE)
    for row in range(side):
        for column in range(side):
            u, v = (column + 0.5) / side, (row + 0.5) / side
            x = min(max(onto[0, 0] * u + onto[0, 1] * v + onto[0, 2] - 0.5, 0), SIDE - 1)
            y = min(max(onto[1, 0] * u + onto[1, 1] * v + onto[1, 2] - 0.5, 0), SIDE - 1)
            left, right = max(math.ceil(x - reach_x), 0), min(int(x + reach_x) + 1, SIDE)
            for i in range(left, right):
                along[i] = math.exp(-0.5 * ((i - x) / widths[0]) ** 2)
            sums, total = part[row, column], 0.0
            for j in range(max(math.ceil(y - reach_y), 0), min(int(y + reach_y) + 1, SIDE)):
                down = math.exp(-0.5 * ((j - y) / widths[1]) ** 2)
                for i in range(left, right):
                    weight = np.float32(down * along[i])
                    total += down * along[i]
                    for t in range(sums.size):
                        sums[t] += weight * np.float32(pixels[j, i, t])
            for t in range(sums.size):
                sums[t] *= np.float32(1 / total)
    return part
