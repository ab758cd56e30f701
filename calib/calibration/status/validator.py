"""Tells whoever applies a config how far its rules can still be trusted."""

from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

from calib.calibration.status.judging import Validity, judge
from calib.calibration.tuning.recommendation import none_look_alike
from calib.calibration.wording.certificates import next_step
from calib.calibration.wording.lead import lead_over_time, rule_promise, rule_subject
from calib.collection.collection import Collection
from calib.collection.resolution import Resolved
from calib.collection.snapshot import Snapshots
from calib.core.rules.margin import DEFAULT_MARGIN
from calib.core.rules.rule import Rule
from calib.errors import RefutedRule, warn
from calib.text.commands import command, option


class Standing(NamedTuple):
    """`certified` has the kinds whose certificate covers a clean-up. `summary` says so in words.

    An outdated certificate still covers the groups that have none of the `uncovered` contents.
    """

    certified: Sequence[str] = ()
    summary: str = ""
    notices: Sequence[str] = ()
    uncovered: Set[bytes] = frozenset()

    def covers(self, kind: str, contents: Iterable[bytes]) -> bool:
        """Whether a certificate covers the group of these contents."""
        return kind in self.certified and self.uncovered.isdisjoint(contents)


class Validator:
    """Remembers what it found until the store changes, since that can take a sweep."""

    def __init__(self, current: Snapshots) -> None:
        self._current = current
        self._last: dict[str, tuple[object, Validity]] = {}

    def of(self, rule: Rule, *, margin: float = DEFAULT_MARGIN) -> Validity:
        key = rule, margin, self._current.labels.version()
        if rule.kind not in self._last or self._last[rule.kind][0] != key:
            collection = self._current.finished().limited(rule.between).to_label.under(rule)
            self._last[rule.kind] = key, judge(rule, collection, margin=margin)
        return self._last[rule.kind][1]

    def notices(self, resolved: Resolved) -> list[str]:
        """What a user should know of the config's rules. A refuted one raises, unless named."""
        notices = [
            f"There is no threshold for the {collection.noun} yet, so only byte-identical ones are "
            f"grouped. {_calibrating(collection)} find one for the other copies."
            for collection in resolved.without_rule
            if collection.catalog.pairs and not none_look_alike(collection)
        ]
        for collection, listed in resolved.rules.items():
            if rule := resolved.config_rule(listed):
                notices.append(self._notice(rule, collection, named=resolved.named))
        return list(filter(None, notices))

    def checked(self, resolved: Resolved) -> Resolved:
        """Warns of each of the `notices`, and gives the rules back."""
        for notice in self.notices(resolved):
            warn(notice)
        return resolved

    def standing(self, resolved: Resolved) -> Standing:
        """How far matches by the rules can be trusted. It raises as `notices` does."""
        notices = self.notices(resolved)
        certified, sentences = [], []
        uncovered: set[bytes] = set()
        for collection, listed in resolved.rules.items():
            rule = resolved.config_rule(listed)
            is_measured = rule and rule.certified and _is_about(rule, collection)
            validity = self.of(rule) if rule and is_measured else None
            if rule and validity and validity.covers_its_groups:
                certified.append(collection.kind)
                sentences.append(_certified(rule, validity))
                if validity.coverage and not validity.stands:
                    uncovered |= validity.coverage.new_contents
            else:
                sentences.append(
                    f"The rule for the {collection.noun} has no current certificate, so those in "
                    "a group may be unrelated. Accepting in bulk marks only byte-identical ones."
                )
        return Standing(certified, " ".join(sentences), notices=notices, uncovered=uncovered)

    def _notice(self, rule: Rule, collection: Collection, *, named: bool) -> str:
        validity = self.of(rule)
        state, reason, coverage = validity
        if not validity.stands:
            hash_only = collection.takes_verifier and not rule.weights and rule.certified
            calibrating = _calibrating(collection, hash_only=hash_only)
            step = f"Run {calibrating} for one that fits the library."
            if coverage and state == "outdated":
                step = next_step(coverage)
            notice = f"The config's rule, {rule}, is {state}. {reason} {step}"
            if state == "refuted" and not named:
                naming = f"{option('th')} or {option('config')}"
                raise RefutedRule(f"{notice} To use it all the same, name it with {naming}.")
            return notice
        if rule.certified and not _is_about(rule, collection):
            return (
                f"The certificate of {rule} is about the pairs "
                f"{rule.between or 'of the whole library'}. Precision may be lower "
                f"{collection.between or 'in the whole library'}."
            )
        if left_out := rule.evidence.left_out:
            return (
                f"The evidence for {rule} leaves out {left_out} files that could not be shown, so "
                "their matches are unmeasured."
            )
        return ""


def _certified(rule: Rule, validity: Validity) -> str:
    """Says what a rule's certificate covers."""
    subject = rule_subject(rule)
    if validity.coverage is None:
        return f"{subject} is certified and current. {rule_promise(rule)}"
    if validity.stands:
        return f"{subject} is certified. {lead_over_time(validity.coverage).sureness}"
    return (
        f"{subject} is certified, but only for the groups that it was issued for. In a group with "
        "a newer file, accepting in bulk marks only byte-identical ones."
    )


def _calibrating(collection: Collection, *, hash_only: bool = False) -> str:
    options = collection.command_options | {"hash_only": hash_only}
    return f"{command('label', **options)} and {command('export', **options)}"


def _is_about(rule: Rule, collection: Collection) -> bool:
    """Whether the rule's evidence has the collection's limit, with its folders in either order."""
    return set(rule.between or ()) == set(collection.between or ())
