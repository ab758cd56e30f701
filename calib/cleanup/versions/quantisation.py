"""What JPEG's rounding tells of two pictures: whether one was saved from the other.

JPEG rounds each 8 × 8 block's cosine coefficients to multiples of a table of steps. So a file
that was saved from some pixels lies within half a step of them. And pixels that were decoded from
a file lie on its multiples, which later edits blur but seldom erase.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.core.media.images import SIDEWAYS

Plane = NDArray[np.floating]
Steps = NDArray[Any]
Mask = NDArray[np.bool_]

_N = np.arange(8)
_BASIS = (np.cos(np.pi / 16 * np.outer(_N, 2 * _N + 1)) / 2).astype(np.float32)
_BASIS[0] /= np.sqrt(2)
_Turn = Image.Transpose
_FROM_RIGHT = {_Turn.FLIP_LEFT_RIGHT, _Turn.ROTATE_180, _Turn.ROTATE_270, _Turn.TRANSVERSE}
_FROM_BELOW = {_Turn.FLIP_TOP_BOTTOM, _Turn.ROTATE_180, _Turn.ROTATE_90, _Turn.TRANSVERSE}
# Rounding to whole levels, in two colour spaces, moves a coefficient by about this much.
_ROUNDING = 1.0
_FEWEST_COEFFICIENTS = 30


@dataclass(frozen=True, eq=False)
class Quantiser:
    """A file's steps for `luma` and `chroma`. Its blocks start at `origin`, as (x, y).

    Unless they are `known`, the steps only stand for how much noise to expect.
    """

    luma: Steps
    chroma: Steps
    known: bool = False
    origin: tuple[int, int] = (0, 0)

    LOSSLESS: ClassVar["Quantiser"]
    LOSSY: ClassVar["Quantiser"]

    @property
    def lossless(self) -> bool:
        return not self.luma.any()

    def shifted(self, x: int, y: int) -> "Quantiser":
        """The quantiser of the part of the picture that starts at (x, y)."""
        return replace(self, origin=((self.origin[0] - x) % 8, (self.origin[1] - y) % 8))

    def turned(self, turn: Image.Transpose | None, size: tuple[int, int]) -> "Quantiser":
        """The quantiser of the picture after `turn`, which then has that `size`."""
        x = size[0] % 8 if turn in _FROM_RIGHT else 0
        y = size[1] % 8 if turn in _FROM_BELOW else 0
        luma, chroma = (
            steps.T if turn in SIDEWAYS else steps for steps in (self.luma, self.chroma)
        )
        return Quantiser(luma, chroma, known=self.known, origin=(x, y))


Quantiser.LOSSLESS = Quantiser(np.zeros((8, 8), int), np.zeros((8, 8), int))
Quantiser.LOSSY = Quantiser(np.full((8, 8), 32), np.full((8, 8), 48))


class Fit(NamedTuple):
    """How a prediction from another file lies among a file's steps.

    `within` is the share of telling coefficients that it would have rounded to. `inherited` is 1 if
    it lies on the multiples, 0 if it ignores them, and NaN if too few coefficients tell.
    """

    within: float
    inherited: float


UNKNOWN_FIT = Fit(0, np.nan)


def coefficients(plane: Plane, *, lowest: int = 8) -> Plane:
    """The `lowest` cosine coefficients of each whole block.

    They come as `[row, column, vertical frequency, horizontal frequency]`.
    """
    rows, columns = plane.shape[0] // 8, plane.shape[1] // 8
    basis = _BASIS[:lowest]
    down = basis @ plane[: 8 * rows, : 8 * columns].reshape(rows, 8, 8 * columns)
    across = down.reshape(-1, 8) @ basis.T
    return np.asarray(across.reshape(rows, lowest, columns, lowest).swapaxes(1, 2))


def fit(
    decoded: Plane,
    predicted: Plane,
    steps: Steps,
    *,
    other_steps: Steps | None = None,
    resampled: bool = False,
) -> Fit:
    """Measures how a prediction lies among the `steps` of the file that was `decoded`.

    Both planes start at a block. `other_steps` are the other file's, if its blocks coincide. If the
    prediction was `resampled`, the filter's softness is measured and allowed for.
    """
    actual, expected = (
        coefficients(plane - 128).reshape(-1, 8, 8) for plane in (decoded, predicted)
    )
    if not actual.size:
        return UNKNOWN_FIT
    # A blank or a line that repeats would count as many coincidences.
    distinct = np.unique(expected.reshape(-1, 64) @ np.sqrt(np.arange(2, 66)), return_index=True)[1]
    actual, expected = actual[distinct], expected[distinct]
    if resampled:
        expected *= _gains(actual, expected, steps)
    cell = np.maximum(steps, 2)
    telling = np.maximum(abs(actual), abs(expected)) > cell / 2 + _ROUNDING
    if np.count_nonzero(telling) < _FEWEST_COEFFICIENTS:
        return UNKNOWN_FIT
    within = abs(actual - expected) <= (0.55 if resampled else 0.5) * cell + _ROUNDING
    within |= abs(actual - _saved(expected, steps)) <= 1.5 * _ROUNDING
    # Near zero, coefficients crowd whatever their past.
    usable = (abs(expected) > cell / 2) & (steps >= 3)
    usable[:, 0, 0] = False  # and a backdrop's level may lie on a multiple by chance
    scores = []
    if other_steps is not None:
        stepped = usable & (other_steps >= 3) & (abs(expected) < 12 * other_steps)
        scores.append(_on_nearest_step(expected, cell, other_steps, usable=stepped))
        usable &= steps >= 4 * other_steps  # two like tables share multiples by chance
    phases = np.cos(2 * np.pi * expected / cell)
    scores += [_clear_mean(phases[usable & (steps >= least)]) for least in (3, 8)]
    return Fit(float(within[telling].mean()), float(np.fmax.reduce(scores)))


def _saved(blocks: Plane, steps: Steps) -> Plane:
    """The blocks as they would come back from a file, whose decoder clips at black and white."""
    steps = np.maximum(steps, 1)
    pixels = _BASIS.T @ (np.round(blocks / steps) * steps) @ _BASIS
    return np.asarray(_BASIS @ pixels.clip(-128, 127) @ _BASIS.T)


def _clear_mean(values: Plane) -> float:
    """The mean of the values if it is well above what chance gives, and else 0."""
    if values.size < _FEWEST_COEFFICIENTS:
        return np.nan
    return float(values.mean()) if values.mean() > 3 / np.sqrt(values.size) else 0.0


def _on_nearest_step(expected: Plane, steps: Steps, other_steps: Steps, usable: Mask) -> float:
    """Gives 1 if the prediction was re-saved from the file, 0 if not, and NaN if nothing tells.

    It looks at the cells that hold two of the other file's multiples. A re-save always has the one
    nearer to the cell's middle. Where the other is nearer to zero, a source has that one at least
    as often.
    """
    other_steps = np.maximum(other_steps, 1)
    level = np.round(abs(expected) / other_steps)
    ratio = steps / other_steps
    middle = np.round(level / ratio) * ratio
    below = middle - np.floor(middle - 0.51)
    nearest = (abs(level - middle) <= 0.51)[usable & (below < ratio / 2 - 0.01)]
    if nearest.size < _FEWEST_COEFFICIENTS:
        return np.nan
    if nearest.mean() > 0.85:
        return 1
    return 0 if nearest.mean() < 0.7 else np.nan


def _gains(actual: Plane, expected: Plane, steps: Steps) -> Plane:
    """How much each frequency was scaled. Small coefficients are mostly rounding, and left out."""
    large = expected * (abs(expected) > steps)
    prior = 20 * np.maximum(steps, 2) ** 2
    gains = ((large * actual).sum(axis=0) + prior) / ((large * large).sum(axis=0) + prior)
    gains[0, 0] = 1
    return np.asarray(gains.clip(0.3, 1.3), np.float32)
