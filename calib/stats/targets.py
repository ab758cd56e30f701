"""Reads the best setting for a target off a curve of estimates."""

import math

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.rules.target import Target
from calib.search.grid import Grid
from calib.stats.estimates import Curve

# A rate that equals its floor may fall this far short of it in floating point.
_ROUNDING = 1e-12


def allowed_settings(target: Target, grid: Grid) -> Mask:
    """The settings that have the target's cutoff, if it fixes one."""
    return np.array([target.cutoff in (None, setting.cutoff) for setting in grid.settings])


def best_setting(target: Target, curve: Curve, *, barred: Mask | None = None) -> int | None:
    """The best setting if these rates are right; of equals, one with the fewest matches."""
    order = np.argsort(curve.pairs, kind="stable")
    allowed = allowed_settings(target, curve.grid)
    precision = np.where(allowed, curve.precision.value, np.nan)[order]
    with np.errstate(invalid="ignore"):
        score = _score(target, precision, curve.recall.value[order], pairs=curve.pairs[order])
    if barred is not None:
        score = np.where(barred[order], np.nan, score)
    if np.isnan(score).all():
        return None
    equals = order[score == np.nanmax(score)]
    return curve.grid.pick(equals[curve.pairs[equals] == curve.pairs[equals[0]]])


def _score(target: Target, precision: Floats, recall: Floats, *, pairs: Numbers) -> Floats:
    """Scores settings that come by rising matches. Higher is better, and NaN fails the target."""
    if target.kind == "precision":
        return np.where(precision >= target.value - _ROUNDING, recall, np.nan)
    if target.kind == "recall":
        return np.where(recall >= target.value - _ROUNDING, precision, np.nan)
    if target.kind == "f-beta":
        weight = target.value**2
        return (1 + weight) * precision * recall / (weight * precision + recall)
    if target.kind == "cost":
        saving = pairs * (precision - target.value * (1 - precision))  # over matching nothing
        return np.where(saving > 0, saving, np.nan)
    return _above_chord(precision, recall)


def _above_chord(precision: Floats, recall: Floats) -> Floats:
    """How far each point lies beyond the straight line between the curve's two ends."""
    known = np.flatnonzero(np.isfinite(precision + recall))
    if not known.size:
        return np.full(precision.shape, math.nan)
    first, last = known[0], known[-1]
    fall = max(precision[first] - precision[last], 0)
    rise = recall[last] - recall[first]
    # Recall breaks ties, as on a curve where precision never falls.
    height: Floats = precision * rise + recall * (fall + 1e-9)
    return height
