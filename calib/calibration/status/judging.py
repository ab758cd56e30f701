"""Judges whether a config's rule still has the evidence that it was exported with."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from calib.calibration.certificates.coverage import Coverage, coverage_of
from calib.calibration.spot_check.result import flagging
from calib.calibration.tuning.labelled_same import labelled_same, same_pairs
from calib.calibration.tuning.missed_count import far_sample_of
from calib.calibration.tuning.sweep import sample_of
from calib.calibration.wording.certificates import since_then
from calib.calibration.wording.notes import false_count
from calib.collection.collection import Collection
from calib.collection.samples import Samples
from calib.core.recipes.signatures import differences
from calib.core.rules.evidence import Evidence, Scope
from calib.core.rules.margin import DEFAULT_MARGIN
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target
from calib.labelling.labels import Answers, digest_of, pairs_judged, verdict_of
from calib.stats.certify import Refutation, allowed_false, refute_by_count
from calib.stats.estimates import estimate
from calib.stats.file_precision import FilePrecision
from calib.stats.sampling import Sample
from calib.stats.verdict import Verdict
from calib.store.label_store import StoredLabels
from calib.store.spot_checks import last_spot_check
from calib.text.wording import percent_up

# A spot check speaks for a library until that has grown this many times.
_OUTGROWN = 2
_NEW_LABELS = "The labels have changed since it was exported."
_OF_PAIRS = "at most {} of its matched pairs are duplicates"
_OF_FILES = "at most {} of the files that it puts under a representative are duplicates"
_OF_DUPLICATES = "it finds at most {} of the duplicates that calib came across"


State = Literal["current", "used", "outdated", "refuted"]


class Validity(NamedTuple):
    """`reason` says in sentences why a rule is outdated or refuted.

    A certified rule has a `coverage` once the library has changed. It is "used" after a clean-up.
    """

    state: State
    reason: str = ""
    coverage: Coverage | None = None

    @property
    def stands(self) -> bool:
        """Whether the rule can be applied as it is."""
        return self.state in ("current", "used")

    @property
    def covers_its_groups(self) -> bool:
        """Whether nothing but new matches speaks against the rule."""
        return self.stands or (self.state == "outdated" and self.coverage is not None)


class _Bound(NamedTuple):
    """The most that a rate can be, and the `clause` that says so, with a place for it."""

    clause: str = ""
    high: float = 1


def judge(rule: Rule, collection: Collection, *, margin: float = DEFAULT_MARGIN) -> Validity:
    """The rule's validity for the collection as it is now.

    New matches may take a certificate's bound under its target by the `margin`.
    """
    if mismatch := _mismatch(rule, collection):
        return Validity("outdated", mismatch)
    evidence = rule.evidence
    answers = collection.answers()
    change = _change_of_decoders(rule, collection)
    has_changed = evidence.library not in (None, collection.inventory.digest)
    if rule.certified and has_changed and not change:
        coverage = coverage_of(rule, collection, margin=margin)
        if coverage:
            return _judge_over_time(rule, coverage, answers)
    change = change or _change_of_files(rule, collection)
    # An export from the labelled pairs alone was never set beside the library's sample.
    unchecked = evidence.scope is Scope.LABELLED and collection.has_any_sample
    if evidence.answers == digest_of(answers) and not unchecked:
        return Validity("outdated" if change else "current", change)
    is_sampled = evidence.scope in (Scope.LIBRARY, Scope.BETWEEN)
    if not is_sampled:
        change = change or _change_of_count(evidence, collection, answers)
    floor = evidence.aim if evidence.aim and evidence.aim.is_floor else None
    if collection.catalog.kinds and (floor or is_sampled):
        counting = floor or Target(similar_is_same=bool(evidence.similar_is_same))
        samples = _samples(collection, answers, counting)
        if floor and (reason := _refutation(rule, collection, samples, floor)):
            return Validity("refuted", reason)
        if is_sampled:
            change = change or _change_of_figures(rule, collection, samples[0])
    return Validity("outdated" if change else "current", change)


def _judge_over_time(rule: Rule, coverage: Coverage, answers: Answers) -> Validity:
    """Judges a certified rule in a library that has changed."""
    collection, aim = coverage.pairs.collection, rule.evidence.aim
    assert aim is not None
    if coverage.refuting_precision and rule.evidence.answers != digest_of(answers):
        floor = replace(aim, value=coverage.refuting_precision)
        if reason := _refutation(rule, collection, _samples(collection, answers, aim), floor):
            return Validity("refuted", reason, coverage)
    if not coverage.holds:
        return Validity("outdated", since_then(coverage), coverage)
    return Validity("used" if coverage.is_used else "current", coverage=coverage)


def _samples(collection: Collection, answers: Answers, target: Target) -> list[Sample]:
    """The collection's sample, and after it any ended one that can still refute a rule."""
    stored, sample = sample_of(collection, answers, target)
    return [sample, *_still_telling(collection, target)] if stored.renewed else [sample]


def _mismatch(rule: Rule, collection: Collection) -> str:
    """Why the evidence is not about this rule on this library at all. Empty if it is."""
    evidence = rule.evidence
    if rule.recipe != collection.recipe.name:
        return f"The library's recipe is now {collection.recipe.name}."
    if collection.missing_order:
        return collection.missing_order
    if evidence.converted_from:
        return f"It was converted from {evidence.converted_from}."
    if evidence.rule_digest is not None and not rule.as_measured:
        return f"It was edited: the evidence is about {evidence.measured or 'another rule'}."
    if rule.between and not collection.catalog.pairs:
        return f"It was measured {rule.between}, where no pairs lie now."
    return ""


def _change_of_decoders(rule: Rule, collection: Collection) -> str:
    then, signature = rule.evidence.decoders, collection.signature
    if signature and then is not None and differences(then, signature):
        return "It was measured when the decoders gave other bits."
    return ""


def _change_of_files(rule: Rule, collection: Collection) -> str:
    evidence, noun, items = rule.evidence, collection.noun, len(collection.catalog.items)
    if rule.is_spot_checked:
        return _change_since_spot_check(rule, collection)
    if (before := evidence.get(noun)) not in (None, items):
        return f"It was measured on {before:,} {noun}, and the library has {items:,}."
    if evidence.library is not None and evidence.library != collection.inventory.digest:
        return f"It was measured on other {noun} than the library has now."
    if rule.certified and evidence.file_precision_low is None:
        return "It was certified for pairs, but not for files against their representatives."
    return ""


def _change_since_spot_check(rule: Rule, collection: Collection) -> str:
    """A spot check bounds nothing, so only a later one or a far larger library outdates it."""
    catalog, noun = collection.catalog, collection.noun
    last = last_spot_check(catalog.database, catalog.scoped(collection.kind))
    if last and last.false_answers and last.rule.digest == rule.digest:
        return f"A later spot check flagged it: {flagging(last.false_answers, last.pairs)}."
    before, items = rule.evidence.get(noun) or 0, len(catalog.items)
    if items > _OUTGROWN * before:
        return f"It was spot-checked on {before:,} {noun}, and the library has {items:,}."
    return ""


def _change_of_count(evidence: Evidence, collection: Collection, answers: Answers) -> str:
    """Judges a rule that rests on no sample, by the number of labels alone."""
    counts = evidence.scope is Scope.LABELLED or collection.has_any_sample
    return "" if evidence.labels in (None, len(answers) if counts else 0) else _NEW_LABELS


def _change_of_figures(rule: Rule, collection: Collection, sample: Sample) -> str:
    """Judges a sampled rule. Labels outside its sample, as of a ranking, change nothing."""
    evidence, strata = rule.evidence, sample.bottom_k.strata
    if evidence.labels not in (None, sample.labels):
        return _NEW_LABELS
    if (setting := strata.grid.row_of(rule.setting)) is None:
        return ""
    if evidence.pairs not in (None, strata.pairs[setting]):
        return _NEW_LABELS
    # False labels outside the sample, as from a review, lower the estimate. The export knew of
    # some of them at most.
    lowest = estimate(sample, only=setting).precision.value[setting]
    highest = estimate(sample.drawn_only(), only=setting).precision.value[setting]
    if np.isnan(lowest) or evidence.precision is None:
        return ""
    return (
        "" if round(lowest, 6) <= round(evidence.precision, 6) <= round(highest, 6) else _NEW_LABELS
    )


def _still_telling(collection: Collection, target: Target) -> list[Sample]:
    """An ended sample that lost only false pairs flatters the rule, so it can still refute it."""
    samples = Samples(collection)
    answers = StoredLabels(collection.catalog.database).answers()
    gone = samples.stored.seen - collection.catalog.among(answers).keys()
    verdicts = [
        verdict_of(answers.get(pair), similar_is_same=target.similar_is_same) for pair in gone
    ]
    return [] if Verdict.SAME in verdicts else [samples.remains().restore(answers, target)]


def _refutation(rule: Rule, collection: Collection, samples: list[Sample], target: Target) -> str:
    """The sentence for labels that put the rule under that `target`; empty if they do not."""
    aim = rule.evidence.aim
    if target.kind == "precision" and (counted := _count(rule, collection, samples[0], target)):
        return f"Its target was {aim}, but {false_count(counted)}."
    for sample in samples:
        clause, high = _upper_bound(rule, collection, sample, target)
        if high < target.value - 1e-9:
            return f"By the labels, {clause.format(percent_up(high))}, and its target was {aim}."
    return ""


def _count(rule: Rule, collection: Collection, sample: Sample, target: Target) -> Refutation | None:
    """Counts every false label, drawn or not. The rule may lie beyond the sample's radius."""
    if (setting := sample.bottom_k.strata.grid.row_of(rule.setting)) is not None:
        return refute_by_count(sample, setting, precision=target.value)
    answers = collection.answers()
    different = pairs_judged(Verdict.DIFFERENT, answers, similar_is_same=target.similar_is_same)
    if not different or rule.setting not in collection.index.grid.settings:
        return None
    false = int(Samples(collection).matching(different, [rule.setting]).sum())
    pairs = collection.index.count_matches(rule.setting) if false else 0
    refuted = pairs and false > allowed_false(np.array(pairs), target.value)
    return Refutation(pairs, false, of_links=False) if refuted else None


def _upper_bound(rule: Rule, collection: Collection, sample: Sample, target: Target) -> _Bound:
    """The upper bound of the rate that the target is about."""
    strata = sample.bottom_k.strata
    if not strata.pairs.any():
        return _Bound()
    setting = strata.grid.row_of(rule.setting)
    if setting is None:
        is_beyond = target.kind == "precision" and rule.th >= strata.grid.radius
        return _beyond_radius(rule, collection, sample) if is_beyond else _Bound()
    if target.kind == "recall":
        answers = collection.answers()
        known = labelled_same(Samples(collection).open(), same_pairs(collection, answers, target))
        far = far_sample_of(collection, answers, target)
        curve = estimate(sample, only=setting, known=known, far=far)
        return _Bound(_OF_DUPLICATES, curve.recall.high[setting])
    of_pairs = estimate(sample, only=setting).precision.high[setting]
    if of_pairs < target.value:  # which spares a large grouping
        return _Bound(_OF_PAIRS, of_pairs)
    return _Bound(_OF_FILES, FilePrecision(sample).at(setting).precision.high[setting])


def _beyond_radius(rule: Rule, collection: Collection, sample: Sample) -> _Bound:
    """The library has grown, and its radius has shrunk. All the pairs beyond that may be true."""
    edge = len(sample.bottom_k.strata.grid.ths) - 1
    curve = estimate(sample, only=edge)
    false = (1 - curve.precision.high[edge]) * curve.pairs[edge]
    matches = max(collection.index.count_matches(rule.setting), curve.pairs[edge])
    return _Bound(_OF_PAIRS, 1 - false / matches)
