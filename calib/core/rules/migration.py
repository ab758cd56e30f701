"""Turns what earlier versions wrote of a rule into today's form, before anything else reads it."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from calib.core.arrays import Floats
from calib.core.metrics.settings import EVEN_CUTOFF
from calib.core.recipes.registry import recipe_named
from calib.core.rules.evidence import Evidence
from calib.core.rules.rule import Rule
from calib.core.rules.toml_files import Document, whole
from calib.core.verifiers.pixels.similarity import PIXEL_NOISE, STARTING_WEIGHTS, Weights
from calib.errors import BadInput, warn
from calib.text.commands import command

OLDER_VERIFIER = "a verified rule of format 2"
# The older verifier held a caption against a pair, and a converted rule should not be looser.
CONVERTED_WEIGHTS = STARTING_WEIGHTS._replace(captioned=0)
_KEPT_EVIDENCE = ("similar_is_same", "decoders", "between")
_VERIFY = re.compile(r"(?i)\s*\+\s*verify")
_LOOSEST = 200
# A gentle slope, so that a small change in a mismatch stays within a baseline's tolerance.
_SLOPE = 2
# +verify tried only each picture's nearest neighbours. All pairs that far out are too many here.
_LARGE_LIBRARY = 5000
# Before version 0.17, a config had its target only in these words.
_FLOOR = re.compile(r"(precision|recall) of at least ([0-9]+\.?[0-9]*)%(?: at cutoff=([0-9.]+))?")


def upgraded_rule(table: Document) -> Document:
    """A config's or a baseline's table for one kind, with a `+verify` rule converted."""
    if not is_verify(name := table["recipe"]):
        return table
    th = whole(table, "th")
    rule = from_verify(name, th, pictures=whole(table, "pictures") if "pictures" in table else 0)
    kept = {key: table[key] for key in _KEPT_EVIDENCE if key in table}
    return rule.to_table() | kept | {"converted_from": f"{name} th={th}"}


def from_older_verifier(rule: Rule, table: Document) -> Rule:
    """A verified rule of format 2, whose weights were for other measures of the pixels.

    It keeps its proposers and its cutoff, and loses its weights and its evidence.
    """
    warn(
        f"The verified rule at {rule.setting} was written for an older comparison of pixels. It "
        f"now has the starting weights, and no certificate. Run {command('label')} and "
        f"{command('export')} to fit and certify it again; your labels are kept."
    )
    kept = {key: table[key] for key in _KEPT_EVIDENCE if key in table}
    evidence = Evidence.of(kept | {"converted_from": OLDER_VERIFIER})
    return replace(rule, weights=CONVERTED_WEIGHTS, evidence=evidence)


def upgraded_evidence(evidence: Document, rule: Rule) -> Document:
    """Adds the typed fields to evidence that has its rule and its target only in words."""
    typed: dict[str, Any] = {}
    if "rule_digest" not in evidence and "measured" in evidence:
        is_same = str(evidence["measured"]).lower().split() == _as_printed(rule).lower().split()
        typed["rule_digest"] = rule.digest if is_same else ""
    if "target_kind" not in evidence and (floor := _FLOOR.fullmatch(str(evidence.get("target")))):
        typed |= {"target_kind": floor[1], "target_value": float(floor[2]) / 100}
        typed["target_cutoff"] = floor[3]
    return {**evidence, **typed}


def is_verify(recipe: str) -> bool:
    return bool(_VERIFY.search(recipe))


def from_verify(name: str, th: int, *, pictures: int = 0) -> Rule:
    """The verified rule that does what a `+verify` rule did, in a library of so many `pictures`.

    Its similarity is ½ where the pixel mismatch is `th` thousandths, whatever else is so.
    """
    if th > _LOOSEST:
        raise BadInput(f"th={th} is out of range: for {name} it runs from 0 to {_LOOSEST}.")
    recipe = recipe_named(_VERIFY.sub("", name), "image")
    near, far = recipe.metric.scale.radii
    bias = math.ceil(1000 * _SLOPE * math.log10(th / 1000 + 1.01 * PIXEL_NOISE)) / 1000
    radius = near if pictures > _LARGE_LIBRARY and recipe.metric.bits else far
    return Rule(recipe.name, radius, EVEN_CUTOFF, weights=Weights(bias, pixels=_SLOPE))


def scores_from_verify(scores: Floats, rule: Rule) -> Floats:
    """Converts a baseline's scores, which were 1 less the mismatch, and 0 for one over 0.2."""
    assert rule.weights is not None
    mismatch = np.minimum(1 - scores, _LOOSEST / 1000 + 1e-3)
    total = rule.weights.bias - _SLOPE * np.log10(mismatch + PIXEL_NOISE)
    return np.asarray(1 / (1 + np.exp(-total)))


def _as_printed(rule: Rule) -> str:
    """A rule as versions before 0.17 printed it. This stays, however rules come to be shown."""
    words = f"{rule.recipe} th={rule.th}"
    if rule.cutoff is None:
        return words
    return f"{words}, cutoff={rule.cutoff:g}, direction={rule.direction}"
