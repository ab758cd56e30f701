"""Turns a stored rule of a `+verify` recipe into the two-part rule that does the same."""

import math
import re

import numpy as np

from calib.core.arrays import Floats
from calib.core.metrics.settings import EVEN_CUTOFF
from calib.core.recipes.registry import recipe_named
from calib.core.rules.rule import Rule
from calib.core.verifiers.pixels.similarity import PIXEL_NOISE, Weights
from calib.errors import BadInput

_OPTION = re.compile(r"(?i)\s*\+\s*verify")
_LOOSEST = 200
# A gentle slope, so that a small change in a mismatch stays within a baseline's tolerance.
_SLOPE = 2
# +verify tried only each picture's nearest neighbours. All pairs that far out are too many here.
_LARGE_LIBRARY = 5000


def is_verify(recipe: str) -> bool:
    return bool(_OPTION.search(recipe))


def from_verify(name: str, th: int, *, pictures: int = 0) -> Rule:
    """Its similarity is ½ where the pixel mismatch is `th` thousandths, whatever else is so."""
    if th > _LOOSEST:
        raise BadInput(f"th={th} is out of range: for {name} it runs from 0 to {_LOOSEST}.")
    recipe = recipe_named(_OPTION.sub("", name), "image")
    near, far = recipe.metric.scale.radii
    bias = math.ceil(1000 * _SLOPE * math.log10(th / 1000 + 1.01 * PIXEL_NOISE)) / 1000
    radius = near if pictures > _LARGE_LIBRARY and recipe.metric.bits else far
    return Rule(recipe.name, radius, EVEN_CUTOFF, weights=Weights(bias, pixels=_SLOPE))


def scores_from_verify(scores: Floats, rule: Rule) -> Floats:
    """A baseline's scores were 1 less the mismatch, and 0 for any mismatch over 0.2."""
    assert rule.weights is not None
    mismatch = np.minimum(1 - scores, _LOOSEST / 1000 + 1e-3)
    total = rule.weights.bias - _SLOPE * np.log10(mismatch + PIXEL_NOISE)
    return np.asarray(1 / (1 + np.exp(-total)))
