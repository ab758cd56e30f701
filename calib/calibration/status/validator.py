"""Whether a config's rule still has the evidence that it was exported with."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from calib.calibration.rates import BETWEEN_SCOPE, LABELLED_SCOPE, LIBRARY_SCOPE
from calib.calibration.tuning.labelled_same import labelled_same
from calib.calibration.tuning.notes import false_count_text
from calib.calibration.tuning.sweep import sample_of
from calib.collection.collection import Collection
from calib.collection.resolution import Resolved
from calib.collection.samples import Samples
from calib.collection.snapshot import Snapshots
from calib.core.recipes.signatures import differences
from calib.core.rules.rule import Rule
from calib.errors import RefutedRule, warn
from calib.labelling.labels import digest_of, pairs_judged, verdict_of
from calib.stats.certify import Refutation, allowed_false, refute_by_count
from calib.stats.estimates import estimate
from calib.stats.file_precision import FilePrecision
from calib.stats.sampling import Sample
from calib.stats.targets import Target
from calib.stats.verdict import Verdict
from calib.store.label_store import StoredLabels
from calib.text.wording import percent_up

_NEW_LABELS = "The labels have changed since it was exported."


class Validity(NamedTuple):
    """`reason` is a sentence. A current rule has none."""

    state: Literal["current", "outdated", "refuted"]
    reason: str = ""


class Standing(NamedTuple):
    """`certified` has the kinds whose rule is certified and current. `summary` says so in words."""

    certified: Sequence[str] = ()
    summary: str = ""
    notices: Sequence[str] = ()


class Validator:
    """Remembers what it found until the store changes, since that can take a sweep."""

    def __init__(self, current: Snapshots) -> None:
        self._current = current
        self._last: dict[str, tuple[object, Validity]] = {}

    def of(self, rule: Rule) -> Validity:
        key = rule, self._current.labels.version()
        if rule.kind not in self._last or self._last[rule.kind][0] != key:
            collection = self._current.finished().limited(rule.between).to_label.under(rule)
            self._last[rule.kind] = key, _judge(rule, collection)
        return self._last[rule.kind][1]

    def notices(self, resolved: Resolved) -> list[str]:
        """About the rules that are the config's own. A refuted one raises, unless it was named."""
        notices = [
            f"There is no threshold for the {collection.noun} yet, so only byte-identical ones are "
            f"grouped. `calib label{collection.flags}` and `calib export{collection.flags}` find "
            "one for the other copies."
            for collection in resolved.without_rule
        ]
        for collection, listed in resolved.rules.items():
            if (rule := resolved.own_rule(listed)) is None:
                continue
            state, reason = self.of(rule)
            flags = collection.flags
            notice = (
                f"The config's rule, {rule}, is {state}. {reason} Run `calib label{flags}` and "
                f"`calib export{flags}` for one that fits the library."
            )
            if state == "refuted" and not resolved.named:
                raise RefutedRule(
                    f"{notice} To use it all the same, name it with `--th` or `--config`."
                )
            if state != "current":
                notices.append(notice)
            elif rule.certified and not _is_about(rule, collection):
                notices.append(
                    f"The certificate of {rule} is about the pairs "
                    f"{rule.between or 'of the whole library'}. Precision may be lower "
                    f"{collection.between or 'in the whole library'}."
                )
            elif left_out := rule.evidence.get("left_out"):
                notices.append(
                    f"The evidence for {rule} leaves out {left_out} files that could not be shown, "
                    "so their matches are unmeasured."
                )
        return notices

    def checked(self, resolved: Resolved) -> Resolved:
        for notice in self.notices(resolved):
            warn(notice)
        return resolved

    def standing(self, resolved: Resolved) -> Standing:
        """How far matches by the rules can be trusted. It raises as `notices` does."""
        notices, certified, sentences = self.notices(resolved), [], []
        for collection, listed in resolved.rules.items():
            rule = resolved.own_rule(listed)
            measured = rule and rule.certified and _is_about(rule, collection)
            if rule and measured and self.of(rule).state == "current":
                certified.append(collection.kind)
                where = f" {rule.between}" if rule.between else ""
                sentences.append(
                    f"The rule {listed} is certified and current, for "
                    f"{rule.evidence.get('target')}{where}."
                )
            else:
                sentences.append(
                    f"The rule {listed} has no current certificate, so a group's {collection.noun} "
                    "may be unrelated. Accepting in bulk marks only byte-identical ones."
                )
        return Standing(certified, " ".join(sentences), notices)


def _is_about(rule: Rule, collection: Collection) -> bool:
    return set(rule.between or ()) == set(collection.between or ())


def _judge(rule: Rule, collection: Collection) -> Validity:
    then = rule.evidence
    if rule.recipe != collection.recipe.name:
        return Validity("outdated", f"The library's recipe is now {collection.recipe.name}.")
    if collection.missing_order:
        return Validity("outdated", collection.missing_order)
    if "converted_from" in then:
        return Validity("outdated", f"It was converted from {then['converted_from']}.")
    if "measured" in then and not rule.as_measured:
        return Validity("outdated", f"It was edited: the evidence is about {then['measured']}.")
    if rule.between and not collection.catalog.pairs:
        return Validity("outdated", f"It was measured {rule.between}, where no pairs lie now.")
    answers = collection.answers()
    change = _change_of_files(rule, collection)
    scope, similar = then.get("scope"), then.get("similar_is_same") is True
    # An export from the labelled pairs alone was never set beside the library's sample.
    unchecked = scope == LABELLED_SCOPE and collection.is_sampled
    if then.get("answers") == digest_of(answers) and not unchecked:
        return Validity("outdated" if change else "current", change)
    sampled = scope in (LIBRARY_SCOPE, BETWEEN_SCOPE)
    if not sampled:
        counted = scope == LABELLED_SCOPE or collection.is_sampled
        if then.get("labels") not in (None, len(answers) * counted):
            change = change or _NEW_LABELS
    target = Target.described(str(then.get("target")), similar_is_same=similar)
    if collection.catalog.kinds and (target or sampled):
        counting = target or Target(similar_is_same=similar)
        stored, sample = sample_of(collection, answers, counting)
        samples = [sample]
        if stored.renewed:
            samples += still_telling(collection, counting)
        if target and (reason := refutation(rule, collection, samples, target)):
            return Validity("refuted", reason)
        if sampled:
            change = change or _change_of_figures(rule, sample)
    return Validity("outdated" if change else "current", change)


def _change_of_files(rule: Rule, collection: Collection) -> str:
    then, items = rule.evidence, len(collection.catalog.items)
    if collection.signature and differences(
        str(then.get("decoders", collection.signature)), collection.signature
    ):
        return "It was measured when the decoders gave other bits."
    if isinstance(before := then.get(collection.noun), int) and before != items:
        return f"It was measured on {before:,} {collection.noun}, and the library has {items:,}."
    if "library" in then and then["library"] != collection.inventory.digest:
        return f"It was measured on other {collection.noun} than the library has now."
    if rule.certified and "file_precision_low" not in then:
        return "It was certified for pairs, but not for files against their representatives."
    return ""


def _change_of_figures(rule: Rule, sample: Sample) -> str:
    """Labels outside the sample, such as those that compare recipes, change nothing."""
    then, strata = rule.evidence, sample.bottom_k.strata
    if then.get("labels", sample.labels) != sample.labels:
        return _NEW_LABELS
    if (setting := strata.grid.row_of(rule.setting)) is None:
        return ""
    if then.get("pairs", strata.pairs[setting]) != strata.pairs[setting]:
        return _NEW_LABELS
    # False labels outside the sample, as from a review, lower the estimate. The export knew of
    # some of them at most.
    lowest = estimate(sample, only=setting).precision.value[setting]
    highest = estimate(sample.drawn_only(), only=setting).precision.value[setting]
    if np.isnan(lowest) or not isinstance(exported := then.get("precision"), int | float):
        return ""
    return "" if round(lowest, 6) <= exported <= round(highest, 6) else _NEW_LABELS


def still_telling(collection: Collection, target: Target) -> list[Sample]:
    """A sample that lost only false pairs flatters the rule, so it can still refute it."""
    samples, answers = Samples(collection), StoredLabels(collection.catalog.database).answers()
    gone = samples.stored.seen - collection.catalog.among(answers).keys()
    verdicts = (verdict_of(answers.get(p), similar_is_same=target.similar_is_same) for p in gone)
    return [] if Verdict.SAME in verdicts else [samples.remains().restore(answers, target)]


def refutation(rule: Rule, collection: Collection, samples: list[Sample], target: Target) -> str:
    """The sentence for labels that put the rule under its target; empty if they do not."""
    counted = target.kind == "precision" and _count(rule, collection, samples[0], target)
    if counted:
        return f"Its target was {target}, but {false_count_text(counted)}."
    for sample in samples:
        what, high = _upper_bound(rule, collection, sample, target)
        if high < target.value - 1e-9:
            return f"By the labels, {what.format(percent_up(high))}, and its target was {target}."
    return ""


def _count(rule: Rule, collection: Collection, sample: Sample, target: Target) -> Refutation | None:
    """Any label counts here, drawn or not. The rule may lie beyond the sample's radius."""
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


def _upper_bound(rule: Rule, own: Collection, sample: Sample, target: Target) -> tuple[str, float]:
    """The words for a rate, with a place for it, and the most that it can be."""
    strata, matched = sample.bottom_k.strata, "at most {} of its matched pairs are duplicates"
    if not strata.pairs.any():
        return "", 1
    if (setting := strata.grid.row_of(rule.setting)) is not None:
        if target.kind == "recall":
            known = labelled_same(own, Samples(own).open(), own.answers(), target)
            high = estimate(sample, only=setting, known=known).recall.high[setting]
            return "it finds at most {} of the duplicates that calib came across", high
        curve = estimate(sample, only=setting)
        if curve.precision.high[setting] < target.value:  # which spares a large grouping
            return matched, curve.precision.high[setting]
        words = "at most {} of the files that it puts under a representative are duplicates"
        return words, FilePrecision(sample).at(setting).precision.high[setting]
    if target.kind == "recall" or rule.th < strata.grid.radius:
        return "", 1
    # The library has grown, and its radius has shrunk. All the pairs beyond that may be true.
    curve = estimate(sample, only=(edge := len(strata.grid.ths) - 1))
    false = (1 - curve.precision.high[edge]) * curve.pairs[edge]
    return matched, 1 - false / max(own.index.count_matches(rule.setting), curve.pairs[edge])
