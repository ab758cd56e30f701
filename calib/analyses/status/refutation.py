"""Finds labels that show a rule to miss its target."""

from collections.abc import Mapping

import numpy as np

from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.labelling.labels import Answer, verdict_of
from calib.rules.rule import Rule
from calib.search.protocols import Pair
from calib.stats.certify import allowed_false
from calib.stats.estimates import estimate
from calib.stats.file_precision import FilePrecision
from calib.stats.sampling import Sample
from calib.stats.targets import Target
from calib.stats.verdict import Verdict
from calib.store.label_store import StoredLabels
from calib.text.wording import percent_up


def still_telling(collection: Collection, target: Target) -> list[Sample]:
    """A sample that lost only false pairs flatters the rule, so it can still refute it."""
    samples, answers = Samples(collection), StoredLabels(collection.catalog.database).answers()
    gone = samples.stored.seen - collection.catalog.among(answers).keys()
    verdicts = (verdict_of(answers.get(p), similar_is_same=target.similar_is_same) for p in gone)
    return [] if Verdict.SAME in verdicts else [samples.remains().restore(answers, target)]


def refutation(
    rule: Rule,
    collection: Collection,
    answers: Mapping[Pair, Answer],
    samples: list[Sample],
    target: Target,
) -> str:
    """The sentence for an interval that lies wholly under the target; empty if none does."""
    for sample in samples:
        for what, high in _upper_bounds(rule, collection, sample, target).items():
            if high < target.value - 1e-9:
                return (
                    f"By the labels, it finds at most {percent_up(high)} of the duplicates"
                    if what == "recall"
                    else f"By the labels, at most {percent_up(high)} of {what} are duplicates"
                ) + f", and its target was {target}."
    false = _false_matches(rule, collection, answers, target)
    pairs = (
        collection.index.count_matches(rule.setting) if false and target.kind == "precision" else 0
    )
    if pairs and false > allowed_false(np.array(pairs), target.value):
        return (
            f"Of its {pairs:,} matched pairs, {false:,} are labelled as not duplicates, and its "
            f"target was {target}."
        )
    return ""


def _upper_bounds(
    rule: Rule, collection: Collection, sample: Sample, target: Target
) -> dict[str, float]:
    strata, matched = sample.bottom_k.strata, "its matched pairs"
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
    return {
        matched: 1 - false / max(collection.index.count_matches(rule.setting), curve.pairs[edge])
    }


def _false_matches(
    rule: Rule, collection: Collection, answers: Mapping[Pair, Answer], target: Target
) -> int:
    """Any label counts here, drawn or not, since it is a plain count."""
    grid, similar = collection.index.grid, target.similar_is_same
    false = [
        pair
        for pair, answer in answers.items()
        if pair[0] != pair[1] and verdict_of(answer, similar_is_same=similar) is Verdict.DIFFERENT
    ]
    if not false or (setting := grid.row_of(rule.setting)) is None:
        return 0
    return int(grid.matches(collection.index.entries(false))[setting].sum())
