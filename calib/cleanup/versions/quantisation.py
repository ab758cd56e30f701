"""What JPEG's rounding tells of two pictures: whether one was saved from the other.

JPEG rounds each 8 × 8 block's cosine coefficients to multiples of a table of steps. So a file
that was saved from some pixels lies within half a step of them. And pixels that were decoded from
a file lie on its multiples, which later edits blur but seldom erase.
"""

from collections.abc import Iterable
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
_BLOCK_BASIS = np.kron(_BASIS, _BASIS)
# Unequal blocks all but never have one sum under these.
_BLOCK_WEIGHTS = np.sqrt(np.arange(2, 66))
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


def blocks_of(plane: Plane) -> Plane:
    """The 64 coefficients of each whole block, a block to a row, as JPEG works them out."""
    return coefficients(plane - 128).reshape(-1, 64)


def fits(
    actual: Plane,
    predicted: Plane,
    steps: Steps,
    *,
    other_steps: Steps | None = None,
    resampled: Iterable[bool] = (False,),
) -> list[Fit]:
    """Measures how a prediction lies among the `steps` of a file. Both are `blocks_of` a plane.

    `other_steps` are the other file's, if its blocks coincide. There is one fit for each flag in
    `resampled`. If that is set, a filter's softness is measured and allowed for.
    """
    # A blank or a line that repeats would count as many coincidences.
    checksums = predicted @ _BLOCK_WEIGHTS
    if not np.diff(np.sort(checksums)).all():
        distinct = np.unique(checksums, return_index=True)[1]
        actual, predicted = actual[distinct], predicted[distinct]
    steps = steps.ravel().astype(np.float32)
    found = []
    for is_soft in resampled:
        expected = predicted * _gains(actual, predicted, steps) if is_soft else predicted
        within = _share_within(actual, expected, steps, reach=0.55 if is_soft else 0.5)
        if within is None:
            found.append(UNKNOWN_FIT)
        else:
            found.append(Fit(within, _inherited(expected, steps, other_steps)))
    return found


def _share_within(actual: Plane, expected: Plane, steps: Steps, *, reach: float) -> float | None:
    """The share of telling coefficients within `reach` steps, or None if too few tell."""
    cell = np.maximum(steps, 2)
    telling = np.maximum(abs(actual), abs(expected)) > cell / 2 + _ROUNDING
    count = np.count_nonzero(telling)
    if count < _FEWEST_COEFFICIENTS:
        return None
    missed = telling & (abs(actual - expected) > reach * cell + _ROUNDING)
    blocks = np.flatnonzero(missed.any(axis=1))
    still_off = abs(actual[blocks] - _saved(expected[blocks], steps)) > 1.5 * _ROUNDING
    return float(count - np.count_nonzero(missed[blocks] & still_off)) / int(count)


def _inherited(expected: Plane, steps: Steps, other_steps: Steps | None) -> float:
    """How closely the prediction lies on the multiples of the steps. See `Fit`."""
    # Near zero, coefficients crowd whatever their past.
    least = np.where(steps >= 3, steps / 2, np.inf)
    least[0] = np.inf  # and a backdrop's level may lie on a multiple by chance
    places = np.flatnonzero(abs(expected) > least)
    frequencies = places & 63
    values, steps = expected.take(places), steps.take(frequencies)
    scores = []
    if other_steps is not None:
        theirs = other_steps.take(frequencies)
        stepped = (theirs >= 3) & (abs(values) < 12 * theirs)
        scores.append(_on_nearest_step(values, steps, theirs, usable=stepped))
        unlike = steps >= 4 * theirs  # two like tables share multiples by chance
        values, steps = values[unlike], steps[unlike]
    phases = np.cos(2 * np.pi * values / steps)
    scores += [_clear_mean(phases), _clear_mean(phases[steps >= 8])]
    return float(np.fmax.reduce(scores))


def _saved(blocks: Plane, steps: Steps) -> Plane:
    """The blocks as they would come back from a file, whose decoder clips at black and white."""
    steps = np.maximum(steps, 1)
    rounded: Plane = np.rint(blocks / steps) * steps
    pixels = rounded @ _BLOCK_BASIS
    clipped = np.flatnonzero((abs(pixels + 0.5) > 127.5).any(axis=1))
    rounded[clipped] = pixels[clipped].clip(-128, 127) @ _BLOCK_BASIS.T
    return rounded


def _clear_mean(values: Plane) -> float:
    """The mean of the values if it is well above what chance gives, and else 0."""
    if values.size < _FEWEST_COEFFICIENTS:
        return np.nan
    mean = float(values.mean())
    return mean if mean > 3 / np.sqrt(values.size) else 0.0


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
    shared, alone = (np.einsum("bf,bf->f", large, blocks) for blocks in (actual, large))
    gains = (shared + prior) / (alone + prior)
    gains[0] = 1
    return np.asarray(gains.clip(0.3, 1.3), np.float32)
