"""Finds the limits of calib's own that shaped an answer, and the crowd that made each bite."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from calib.calibration.tuning.crowds import Crowd, dominant_crowd, largest_group, located
from calib.calibration.tuning.decision import look_precise
from calib.collection.collection import Collection
from calib.core.rules.target import Target
from calib.stats.estimates import Curve
from calib.stats.pair_ranks import BOTTOM_K
from calib.stats.planner import plan
from calib.stats.sampling import Sample

# With this share of the pairs, a crowd leaves the other files almost no place in a sample.
_SWAMPING = 0.9
# It takes thousands of labels to show a precision that lies this close above the target.
_SLIM_MARGIN = 0.01


class LimitCause(Enum):
    TOO_TANGLED = auto()  # the `setting` looks precise, but cannot be grouped
    CROWD_LEFT_OUT = auto()  # the sample has no pairs within the `crowd`
    FEW_COMPARED = auto()  # pixels were compared only within `radius`
    SHORT_RADIUS = auto()  # hashes were searched only within `radius`
    SWAMPED = auto()  # one group has nearly all the matches of the `setting`
    SMALL_SAMPLE = auto()  # certifying the `setting` takes more labels than a sample holds
    TOO_COSTLY = auto()  # it takes so many `labels`, which is more than calib asks for by itself


class Limit(NamedTuple):
    """`setting` is a row of the curve. The `crowd` is what made the limit bite, if one did."""

    cause: LimitCause
    crowd: Crowd | None = None
    setting: int = 0
    radius: int = 0
    labels: int = 0


def find_limits(
    collection: Collection, sample: Sample, curve: Curve, setting: int | None, target: Target
) -> list[Limit]:
    """The limits behind the choice of `setting`, or behind the lack of one."""
    if not curve.pairs.any() and not collection.weights:
        return []
    precise = look_precise(sample, curve, setting, target)
    tangled = precise[sample.most_links[precise] == 0].tolist()
    # One crowd can run into several limits, and leaving it out lifts them all.
    of_size = (
        _too_tangled(collection, tangled)
        or _few_compared(collection)
        or _short_radius(collection, curve, setting)
        or _swamped(collection, curve, setting)
    )
    of_sample = _small_sample(sample, curve, setting, target)
    return list(filter(None, [crowd_left_out(collection), of_size, of_sample]))


def given_up(sample: Sample, curve: Curve, certified: int | None, target: Target) -> Limit | None:
    """The limit, if only the cost in labels ended the pursuit of a far better setting."""
    if not (precise := look_precise(sample, curve, certified, target)).size:
        return None
    hope = plan(sample, target, keep_going=True)
    if hope.aim is None or hope.aim not in precise:
        return None
    return Limit(LimitCause.TOO_COSTLY, setting=hope.aim, labels=hope.to_aim)


def _too_tangled(collection: Collection, tangled: list[int]) -> Limit | None:
    if not tangled:
        return None
    loosest = tangled[-1]
    return Limit(LimitCause.TOO_TANGLED, largest_group(collection, loosest), setting=loosest)


def crowd_left_out(collection: Collection) -> Limit | None:
    if not (collection.weights and (crowded := collection.proposals.crowded).any()):
        return None
    return Limit(LimitCause.CROWD_LEFT_OUT, located(collection, crowded))


def _few_compared(collection: Collection) -> Limit | None:
    """The cap on the pairs that a verified rule compares by their pixels."""
    if not collection.weights:
        return None
    radius = collection.index.grid.radius
    if not collection.metric.scale.is_cramped(radius):
        return None
    return Limit(LimitCause.FEW_COMPARED, radius=radius)


def _short_radius(collection: Collection, curve: Curve, setting: int | None) -> Limit | None:
    """The cap on the pairs that a large library is searched for."""
    grid = curve.grid
    if grid.cutoffs or setting is None or curve.pairs[setting] < curve.pairs[curve.loosest]:
        return None
    if not grid.scale.is_cramped(grid.radius) or grid.radius >= collection.recipe.most_th:
        return None
    crowd = _crowd_beyond(collection, grid.radius)
    return Limit(LimitCause.SHORT_RADIUS, crowd, radius=grid.radius)


def _swamped(collection: Collection, curve: Curve, setting: int | None) -> Limit | None:
    """A sample is of pairs, and a crowd has pairs in the square of its size."""
    row = curve.grid.usual
    if setting is not None and curve.pairs[setting] > curve.pairs[row]:
        row = setting
    crowd = dominant_crowd(collection, row)
    if crowd is None or not _SWAMPING <= crowd.share < 1:
        return None
    return Limit(LimitCause.SWAMPED, crowd, setting=row)


def _small_sample(
    sample: Sample, curve: Curve, setting: int | None, target: Target
) -> Limit | None:
    precise = look_precise(sample, curve, setting, target)
    unlabelled = curve.pairs[precise] - curve.labels[precise]
    close = curve.precision.value[precise] < target.value + _SLIM_MARGIN
    large = precise[(sample.most_links[precise] > 0) & (unlabelled > BOTTOM_K) & close]
    if not large.size or plan(sample, target, keep_going=True).aim is not None:
        return None
    return Limit(LimitCause.SMALL_SAMPLE, setting=int(large[-1]))


def _crowd_beyond(plain: Collection, th: int) -> Crowd | None:
    """Looks for the crowd just beyond that threshold, or at the customary one if it is looser."""
    grid = plain.frame.strata.grid
    row = int(np.clip(grid.steps(th + grid.scale.step), grid.usual, len(grid.ths) - 1))
    return dominant_crowd(plain, row)
