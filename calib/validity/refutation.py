"""Finds labels that show a rule to miss its target."""

from collections.abc import Mapping

import numpy as np

from calib.calibration.certify import allowed_false
from calib.calibration.estimates import estimate
from calib.calibration.file_precision import FilePrecision
from calib.calibration.labels import Answer, Pair, Verdict, verdict_of
from calib.calibration.sampling import Sample
from calib.calibration.targets import Target
from calib.calibration.wording import percent_up
from calib.labelling.samples import ended_sample
from calib.rules import Rule
from calib.shelves import Pictures, Shelf
from calib.storage.database import Database
from calib.storage.label_store import StoredLabels


def still_telling(database: Database, shelf: Shelf, target: Target) -> list[Sample]:
    """A sample that lost only false pairs flatters the rule, so it can still refute it."""
    (stored, sampling), answers = ended_sample(database, shelf), StoredLabels(database).answers()
    gone = sampling.seen - shelf.catalog.among(answers).keys()
    verdicts = (verdict_of(answers.get(p), similar_is_same=target.similar_is_same) for p in gone)
    return [] if Verdict.SAME in verdicts else [stored.restore(answers, target)]


def refutation(
    rule: Rule, shelf: Shelf, answers: Mapping[Pair, Answer], samples: list[Sample], target: Target
) -> str:
    """The sentence for an interval that lies wholly under the target; empty if none does."""
    for sample in samples:
        for what, high in _upper_bounds(rule, shelf, sample, target).items():
            if high < target.value - 1e-9:
                return (
                    f"By the labels, it finds at most {percent_up(high)} of the duplicates"
                    if what == "recall"
                    else f"By the labels, at most {percent_up(high)} of {what} are duplicates"
                ) + f", and its target was {target}."
    false = _false_matches(rule, shelf, answers, target)
    pairs = _pairs(rule, shelf) if false and target.kind == "precision" else 0
    if pairs and false > allowed_false(np.array(pairs), target.value):
        return (
            f"Of its {pairs:,} matched pairs, {false:,} are labelled as not duplicates, and its "
            f"target was {target}."
        )
    return ""


def _upper_bounds(rule: Rule, shelf: Shelf, sample: Sample, target: Target) -> dict[str, float]:
    strata, matched = sample.pool.strata, "its matched pairs"
    if not strata.pairs.any():
        return {}
    if (setting := strata.grid.row_of(rule.setting)) is not None:
        curve = estimate(sample, only=setting)
        if target.kind == "recall":
            return {"recall": curve.recall.high[setting]}
        if curve.precision.high[setting] < target.value:  # which spares a large grouping
            return {matched: curve.precision.high[setting]}
        files = FilePrecision(sample).at(setting).precision
        return {"the files that it puts under a representative": files.high[setting]}
    if target.kind == "recall" or rule.th < strata.grid.radius:
        return {}
    # The library has grown, and its radius has shrunk. All the pairs beyond that may be true.
    curve = estimate(sample, only=(edge := len(strata.grid.ths) - 1))
    false = (1 - curve.precision.high[edge]) * curve.pairs[edge]
    return {matched: 1 - false / max(_pairs(rule, shelf), curve.pairs[edge])}


def _pairs(rule: Rule, shelf: Shelf) -> int:
    """Those that the rule matches; 0 if that is unknown."""
    if isinstance(shelf, Pictures):
        return int(shelf.census.counts[: rule.th + 1].sum())
    strata = shelf.survey.strata
    setting = strata.grid.row_of(rule.setting)
    return 0 if setting is None else int(strata.pairs[setting])


def _false_matches(rule: Rule, shelf: Shelf, answers: Mapping[Pair, Answer], target: Target) -> int:
    """Any label counts here, drawn or not, since it is a plain count."""
    grid, similar = shelf.labelled_grid, target.similar_is_same
    false = [
        pair
        for pair, answer in answers.items()
        if pair[0] != pair[1] and verdict_of(answer, similar_is_same=similar) is Verdict.DIFFERENT
    ]
    if not false or (setting := grid.row_of(rule.setting)) is None:
        return 0
    return int(grid.matches(shelf.entries(false))[setting].sum())
