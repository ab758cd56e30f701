"""The similarity of two pictures: a logistic function of a few weighted features of the pair."""

import hashlib
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Numbers
from calib.core.metrics.scale import Scale
from calib.core.verifiers.pixels.comparison import Comparisons
from calib.text.tables import Table, to_html

# A photograph's grey levels have more entropy than the first, and a page's less than the second.
_PHOTOGRAPH = 6.5
_PAGE = 4.5
# Closer agreement than this tells nothing more, since compression alone costs as much.
PIXEL_NOISE = 1e-4
_DETAIL_NOISE = 1e-3
_TILE_NOISE = 1e-2

# When each feature is high, in the order of `Weights`.
_MEANINGS = (
    "(the same for every pair)",
    "the hashes lie far apart",
    "the grey levels agree",
    "the fine detail agrees",
    "even the part that differs most agrees",
    "the colours differ",
    "the two were taken at different times",
    "they have the same dimensions",
    "they also have the same encoding, as two shots from one camera do",
    "one is a page, a screenshot or a drawing",
)


class Weights(NamedTuple):
    """What each feature counts for. Those that are not given count for nothing.

    docs/mixed.md defines the features.
    """

    bias: float = 0
    distance: float = 0
    pixels: float = 0
    detail: float = 0
    worst_part: float = 0
    colour: float = 0
    times_differ: float = 0
    same_size: float = 0
    same_size_and_encoding: float = 0
    page: float = 0

    @property
    def digest(self) -> str:
        """A short name that changes with any weight."""
        weights = [float(weight) + 0.0 for weight in self]  # the sum turns −0 into 0
        return hashlib.sha256(repr(weights).encode()).hexdigest()[:8]

    def _repr_html_(self) -> str:
        rows = zip(self._fields, (f"{weight:+.2f}" for weight in self), _MEANINGS, strict=True)
        table = Table("", ["Feature", "Weight", "Is high when"], list(rows), words=True)
        return to_html(tables=[table])


STARTING_WEIGHTS = Weights(
    bias=-5,
    distance=-1,
    pixels=1.5,
    detail=3,
    worst_part=1.5,
    colour=-1,
    times_differ=-4,
    same_size=1,
    same_size_and_encoding=-5,
    page=-3.5,
)
# How far a library's labels may be expected to move each one: a standard deviation.
WEIGHT_SPREADS = Weights(
    bias=4,
    distance=2,
    pixels=2,
    detail=2,
    worst_part=2,
    colour=2,
    times_differ=2,
    same_size=2,
    same_size_and_encoding=3,
    page=2,
)


def features_of(compared: Comparisons, distances: Numbers | Floats, scale: Scale) -> Floats:
    """Give `[pair, feature]`, in the order of `Weights`. A pair that was not compared has NaN."""

    def digits(name: str, noise: float) -> Floats:
        return np.asarray(-np.log10(compared[name].astype(float) + noise))

    features = (
        np.ones(len(compared)),
        distances / scale.radii[1],
        digits("pixels", PIXEL_NOISE),
        digits("detail", _DETAIL_NOISE),
        digits("worst_part", _TILE_NOISE),
        -digits("colour", 1),
        compared["times_differ"],
        compared["same_size"],
        compared["same_size"] & compared["same_encoding"],
        page_likeness(compared),
    )
    return np.column_stack(features)


def page_likeness(compared: Comparisons) -> Floats:
    """Score each pair from 0 for two photographs, to 1 if one is a page or a drawing."""
    entropy = compared["entropy"].astype(float)
    return np.asarray(((_PHOTOGRAPH - entropy) / (_PHOTOGRAPH - _PAGE)).clip(0, 1))


def similarity_of(features: Floats, weights: Weights) -> Floats:
    """Weigh each pair's features into a similarity from 0 to 1, or 0 if it was not compared."""
    # Column by column, so that a pair gets the same sum alone as among others.
    total = sum(weight * column for weight, column in zip(weights, features.T, strict=True))
    return np.asarray(np.nan_to_num(0.5 + 0.5 * np.tanh(total / 2)).round(6))
