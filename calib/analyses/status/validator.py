"""Whether a config's rule still has the evidence that it was exported with."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from calib.analyses.rates import LABELLED_SCOPE, LIBRARY_SCOPE
from calib.analyses.status.refutation import refutation, still_telling
from calib.analyses.tuning.sweep import sample_of
from calib.collection.collection import Collection
from calib.collection.resolution import Resolved
from calib.collection.snapshot import Snapshots
from calib.errors import RefutedRule, warn
from calib.labelling.labels import digest_of
from calib.recipes.signatures import differences
from calib.rules.rule import Rule
from calib.stats.estimates import estimate
from calib.stats.sampling import Sample
from calib.stats.targets import Target

_NEW_LABELS = "The labels have changed since it was exported."


class Validity(NamedTuple):
    """`reason` is a sentence. A current rule has none."""

    state: Literal["current", "outdated", "refuted"]
    reason: str = ""


class Standing(NamedTuple):
    """`certified` has the kinds whose rule is certified and current. `summary` says so in words."""

    certified: Sequence[str]
    summary: str
    notices: Sequence[str]


class Validator:
    """Remembers what it found until the store changes, since that can take a sweep."""

    def __init__(self, current: Snapshots) -> None:
        self._current = current
        self._last: dict[str, tuple[object, Validity]] = {}

    def of(self, rule: Rule) -> Validity:
        key = rule, self._current.labels.version()
        if rule.kind not in self._last or self._last[rule.kind][0] != key:
            collection = self._current.finished().to_label.one(rule.kind, rule.direction)
            self._last[rule.kind] = key, _judge(rule, collection)
        return self._last[rule.kind][1]

    def notices(self, resolved: Resolved) -> list[str]:
        """About the rules that are the config's own. A refuted one raises, unless it was named."""
        notices = []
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
                    f"{notice} To use it all the same, name it with --th or --config."
                )
            if state != "current":
                notices.append(notice)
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
            if rule and rule.certified and self.of(rule).state == "current":
                certified.append(collection.kind)
                sentences.append(
                    f"The rule {listed} is certified and current, for "
                    f"{rule.evidence.get('target')}."
                )
            else:
                sentences.append(
                    f"The rule {listed} has no current certificate, so a group's {collection.noun} "
                    "may be unrelated. Accepting in bulk marks only byte-identical ones."
                )
        return Standing(certified, " ".join(sentences), notices)


def _judge(rule: Rule, collection: Collection) -> Validity:
    then = rule.evidence
    if rule.recipe != collection.recipe.name:
        return Validity("outdated", f"The library's recipe is now {collection.recipe.name}.")
    if "measured" in then and not rule.as_measured:
        return Validity("outdated", f"It was edited: the evidence is about {then['measured']}.")
    answers = collection.answers()
    change = _change_of_files(rule, collection)
    if then.get("answers") == digest_of(answers):
        return Validity("outdated" if change else "current", change)
    scope, similar = then.get("scope"), then.get("similar_is_same") is True
    if scope != LIBRARY_SCOPE:
        counted = scope == LABELLED_SCOPE or collection.is_sampled
        if then.get("labels") not in (None, len(answers) * counted):
            change = change or _NEW_LABELS
    target = Target.described(str(then.get("target")), similar_is_same=similar)
    if collection.catalog.kinds and (target or scope == LIBRARY_SCOPE):
        counting = target or Target(similar_is_same=similar)
        stored, sample = sample_of(collection, answers, counting)
        samples = [sample]
        if stored.renewed:
            samples += still_telling(collection, counting)
        if target and (reason := refutation(rule, collection, answers, samples, target)):
            return Validity("refuted", reason)
        if scope == LIBRARY_SCOPE:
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
    now: dict[str, float] = {"labels": sample.labels}
    if (setting := sample.bottom_k.strata.grid.row_of(rule.setting)) is not None:
        figures = estimate(sample, only=setting).at(setting)
        now |= {key: round(figures[key], 6) for key in ("pairs", "precision")}
    same = all(rule.evidence.get(key, value) == value for key, value in now.items() if value >= 0)
    return "" if same else _NEW_LABELS
