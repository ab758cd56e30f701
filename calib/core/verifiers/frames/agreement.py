"""Whether aligned frames show the same thing, and move alike, cell by cell.

A logo, a caption or a backdrop spoils only the cells that it covers, and one that both videos have
makes no other cell agree.
"""

from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Mask
from calib.core.verifiers.frames.aligned import Pixels

CELLS = 8
# Motion is judged over so many frames.
_WINDOW = 5


class _Scale(NamedTuple):
    """A cell counts once its contrast is above the `noise`, and no more beyond the `cap`.

    Both are in grey levels. It agrees from a correlation of `alike`.
    """

    noise: float
    cap: float
    alike: float


_SHAPES = _Scale(noise=1, cap=4, alike=0.75)
_MOTION = _Scale(noise=0.35, cap=2, alike=0.75)
_DETAIL = _Scale(noise=0.7, cap=2.5, alike=0.65)
# Less motion than this, summed over the cells, is none.
_LEAST_MOTION = 1.0
# Stills are judged if so many cells have this much weight in both.
_FEWEST_CLEAR = 2
_CLEAR_DETAIL = 1.0
# A cell varies from one still to the next if its detail does by so many grey levels.
_VARIES = 1.5
# A cell is backdrop if under the first share of its detail changes, and moves above the second.
_FIXED, _MOVING = 0.06, 0.16
_LEAST_BACKDROP = 5  # cells
# A moving cell misfits if its correlation falls this much further short than can be explained. A
# frame is of another take if such cells have this share of the weight.
_MISFIT = 0.1
_MISFITTING = 0.35


class Cells(NamedTuple):
    """Which cells `agree`, as `[t, y, x]`, and how much each counts in each video, as `weights`."""

    agree: Mask
    weights: Floats

    def share(self, *, least: float = 0) -> Floats:
        """For each frame, the share of one video's weight that agrees, whichever is higher.

        So what is drawn on one copy costs nothing. It is NaN if neither has the `least` weight.
        """
        totals = self.weights.sum(axis=(2, 3))
        agreeing = (self.weights * self.agree).sum(axis=(2, 3))
        shares = agreeing / np.maximum(totals, least / 2 + 1e-9)
        return np.asarray(np.where(totals.max(axis=0) > least, shares.max(axis=0), np.nan))


def shapes(first: Pixels, second: Pixels) -> Cells:
    """Compare what the frames show."""
    return _compared(_products(first, second), _SHAPES)


def motion(first: Pixels, second: Pixels) -> Floats:
    """The share of the motion around each of these successive frames that agrees; NaN if none."""
    if len(first) < 2:
        return np.full(len(first), np.nan)
    products = _products(np.gradient(first, axis=0), np.gradient(second, axis=0))
    rows = np.arange(len(first))
    around = (rows[:, None] + np.arange(_WINDOW) - _WINDOW // 2).clip(0, rows[-1])
    return _compared(products[:, around].mean(axis=2), _MOTION).share(least=_LEAST_MOTION)


def details(frames: Pixels) -> Pixels:
    """The fine detail of stills. Straight edges and lines have none, and templates are of those."""
    padded = np.pad(frames, ((0, 0), (0, 1), (0, 1)), mode="edge")
    return np.asarray(np.diff(np.diff(padded, axis=1), axis=2))


def varying(detail: Pixels) -> Mask:
    """The cells whose detail differs among one video's stills, as a slide's text does."""
    deviations = detail - detail.mean(axis=0)
    return np.asarray(_cell_means(np.square(deviations)).max(axis=0) >= _VARIES**2)


def same_detail(first: Pixels, second: Pixels, *, judged: Mask) -> Floats:
    """The share of the `judged` cells' detail that agrees, for each frame.

    It is NaN unless some cells have clear detail in both. A plain scene would else be judged by
    its logo, or by its noise.
    """
    cells = _compared(_products(first, second, centred=False), _DETAIL)
    weights = cells.weights * judged
    is_clear = weights.min(axis=0) >= _CLEAR_DETAIL
    shares = cells._replace(weights=weights).share()
    return np.where(is_clear.sum(axis=(1, 2)) >= _FEWEST_CLEAR, shares, np.nan)


class Takes(NamedTuple):
    """`backdrop` is the correlation of what stands still in both videos, or 0 if too little does.

    `fits` is below 0 for a frame in which what moves fits too much worse, and NaN if nothing does.
    """

    backdrop: float
    fits: Floats


def takes(first: Pixels, second: Pixels) -> Takes:
    """Tell a copy from another take. In a copy, what moves fits about as well as the backdrop."""
    unknown = Takes(0, np.full(len(first), np.nan))
    if len(first) < 2:
        return unknown
    both = details(first), details(second)
    products = _products(*both, centred=False)
    fits = _correlations(products)
    weights = _compared(products, _DETAIL).weights.min(axis=0)
    energies = products[1:].mean(axis=1) + 1e-6
    changing = _cell_means(np.array([detail.var(axis=0) for detail in both])) / energies
    of_backdrop = weights * (changing.max(axis=0) < _FIXED)
    of_moving = weights * (changing.min(axis=0) > _MOVING)
    if np.count_nonzero(of_backdrop > _DETAIL.cap / 4) < _LEAST_BACKDROP * len(first):
        return unknown
    # By the median, since someone who stands still in both takes is no backdrop.
    backdrop = float(np.median(fits[of_backdrop > _DETAIL.cap / 4]))
    # What moves fast is caught at other moments in a copy, so it may fit worse.
    steadiness = np.minimum(*map(_steadiness, both))
    allowed = _MISFIT + 2 * (1 - backdrop) + (1 - steadiness) / 4
    totals = of_moving.sum(axis=(1, 2))
    misfitting = (of_moving * (1 - fits > allowed)).sum(axis=(1, 2))
    return Takes(
        backdrop, np.where(totals > _DETAIL.cap, _MISFITTING * totals - misfitting, np.nan)
    )


def _steadiness(detail: Pixels) -> Pixels:
    """Each cell's correlation with itself in the frame before or after, whichever is lower."""
    to_next = _correlations(_products(detail[:-1], detail[1:], centred=False))
    padded = np.pad(to_next, ((1, 1), (0, 0), (0, 0)), mode="edge")
    return np.asarray(np.minimum(padded[:-1], padded[1:]))


def _correlations(products: Pixels) -> Pixels:
    return np.asarray(products[0] / np.sqrt(products[1] * products[2] + 1e-6))


def _products(first: Pixels, second: Pixels, *, centred: bool = True) -> Pixels:
    """The covariance and the two variances within each cell, as `[which, t, y, x]`."""
    factors = (first, second), (first, first), (second, second)
    products = np.array([_cell_means(one * other) for one, other in factors])
    if centred:
        a, b = _cell_means(first), _cell_means(second)
        products -= [a * b, a * a, b * b]
    return products


def _compared(products: Pixels, scale: _Scale) -> Cells:
    contrasts = np.sqrt(products[1:].clip(0))
    agree = products[0] > scale.alike * contrasts[0] * contrasts[1]
    agree &= contrasts.min(axis=0) > scale.noise / 2
    return Cells(agree, (contrasts - scale.noise).clip(0, scale.cap).astype(float))


def _cell_means(frames: Pixels) -> Pixels:
    side = frames.shape[-1]
    averaging = np.repeat(np.eye(CELLS, dtype=np.float32), side // CELLS, axis=1) * CELLS / side
    across = frames.reshape(-1, side) @ averaging.T
    return np.asarray(averaging @ across.reshape(-1, side, CELLS))
