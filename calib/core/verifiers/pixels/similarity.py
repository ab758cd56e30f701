"""The similarity of two pictures: a logistic function of a few weighted features of the pair."""

import hashlib
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.metrics.scale import Scale
from calib.core.verifiers.pixels.comparison import Comparisons, same_camera
from calib.text.tables import Table, to_html

# A photograph's grey levels have more entropy than the first, and a page's less than the second.
_PHOTOGRAPH = 6.5
_PAGE = 4.5
# Closer agreement than this tells nothing more, since compression alone costs as much.
PIXEL_NOISE = 1e-4
_DETAIL_NOISE = 3e-3
_TILE_NOISE = 1e-2
# Pictures lie in place if no corner is further from the other's than this share of a side.
_IN_PLACE = 0.1
_STEADY = 0.02
# A caption on a busy photo has up to the first rivalry, and another joke mostly over the second.
_RIVALS = 0.15, 0.45
# A caption is an addition of at least this, beside a usual part that agrees to so many digits.
_CLEAR_ADDITION = 0.3
_CLOSE_AGREEMENT = 1.5, 2.5
_MOST_BLUR = 1.5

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
    "they have the same encoding",
    "the outlines agree everywhere",
    "where they differ, one has something added, such as a caption",
    "where they differ, each has something of its own",
    "that is so and they lie frame on frame, as two jokes on one picture do",
    "one is blurred",
    "each shows much that the other lacks",
    "one is mirrored or turned",
    "the typical part agrees",
    "one has another frame and something added, and the rest agrees closely",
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
    same_encoding: float = 0
    outlines: float = 0
    addition: float = 0
    rivalry: float = 0
    rivalry_in_place: float = 0
    blur: float = 0
    apart: float = 0
    reoriented: float = 0
    usual_part: float = 0
    captioned: float = 0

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
    bias=-5.3,
    distance=-0.3,
    pixels=0.3,
    detail=0.3,
    worst_part=0.8,
    colour=-0.3,
    times_differ=-4,
    same_size=0.3,
    same_size_and_encoding=-3.8,
    page=-1.7,
    same_encoding=-0.9,
    outlines=3.1,
    addition=3.2,
    rivalry=-0.3,
    rivalry_in_place=-3.6,
    blur=2,
    apart=-2,
    reoriented=-0.3,
    usual_part=1,
    captioned=3,
)
# How far a library's labels may be expected to move each one: a standard deviation.
WEIGHT_SPREADS = Weights._make([2] * len(Weights._fields))._replace(bias=4)


def features_of(compared: Comparisons, distances: Numbers | Floats, scale: Scale) -> Floats:
    """Give `[pair, feature]`, in the order of `Weights`. A pair that was not compared has NaN."""

    def digits(mismatch: Floats, noise: float) -> Floats:
        return np.asarray(-np.log10(np.maximum(mismatch.astype(float), 0) + noise))

    in_place = 1 - (compared["shift"] / _IN_PLACE).clip(0, 1)
    # A print that was scanned twice has moved, and the shots of a fixed camera have not.
    steady = 1 - (compared["shift"] / _STEADY).clip(0, 1)
    usual_part = digits(compared["usual_part"], _DETAIL_NOISE)
    has_addition = np.interp(compared["addition"], (0, _CLEAR_ADDITION), (0, 1))
    rest_agrees = np.interp(usual_part, _CLOSE_AGREEMENT, (0, 1))
    features = (
        np.ones(len(compared)),
        np.minimum(distances / scale.radii[1], 1),
        digits(compared["pixels"], PIXEL_NOISE),
        digits(compared["detail"], _DETAIL_NOISE),
        digits(compared["worst_part"], _TILE_NOISE),
        -digits(compared["colour"], 1),
        compared["times_differ"],
        compared["same_size"],
        same_camera(compared) * (1 + steady) / 2,
        page_likeness(compared),
        compared["same_encoding"] & ~compared["same_pixels"],
        digits(1 - compared["fit"], _TILE_NOISE),
        compared["addition"],
        compared["rivalry"],
        np.interp(compared["rivalry"], _RIVALS, (0, 1)) * in_place,
        np.minimum(compared["blur"], _MOST_BLUR),
        1 - compared["overlap"],
        compared["reoriented"],
        usual_part,
        has_addition * rest_agrees * (1 - in_place),
    )
    return np.column_stack(features)


def have_common_part(features: Floats) -> Mask:
    """Which pairs could be aligned. The others are no copies, whatever the weights are."""
    return np.asarray(features[:, Weights._fields.index("apart")] < 1)


def page_likeness(compared: Comparisons) -> Floats:
    """Score each pair from 0 for two photographs, to 1 if one is a page or a drawing."""
    entropy = compared["entropy"].astype(float)
    return np.asarray(((_PHOTOGRAPH - entropy) / (_PHOTOGRAPH - _PAGE)).clip(0, 1))


def similarity_of(features: Floats, weights: Weights) -> Floats:
    """Weigh each pair's features into a similarity from 0 to 1.

    It is 0 for a pair that was not compared, or that has no part in common.
    """
    # Column by column, so that a pair gets the same sum alone as among others.
    total = sum(weight * column for weight, column in zip(weights, features.T, strict=True))
    similarity = np.nan_to_num(0.5 + 0.5 * np.tanh(total / 2)).round(6)
    return np.where(have_common_part(features), similarity, 0)
