"""The rules that a user can choose between, and the step that follows a verdict."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from calib.calibration.tuning.conclusion import Conclusion
from calib.calibration.tuning.decision import Outcome
from calib.core.metrics.settings import Setting
from calib.core.rules.rule import Rule
from calib.core.rules.target import Target


class Step(StrEnum):
    """The one thing to do next."""

    LABEL = "label"
    KEEP_GOING = "keep going"  # labelling has stopped by itself, but more answers would help
    EXPLORE = "explore"
    EXPORT = "export"
    REVIEW = "review"
    END = "end"


class Role(StrEnum):
    RECOMMENDED = "recommended"
    PLAIN = "plain"  # the hash alone, beside a verified rule
    LOOSER = "looser"  # it finds far more, at a slightly lower target


@dataclass(frozen=True, eq=False)
class Offer:
    """A `row` of a conclusion's curve, with the `target` that it would be certified for.

    Only the recommended one has that certificate already. Any other must earn its own.
    """

    role: Role
    conclusion: Conclusion
    row: int
    target: Target

    @property
    def setting(self) -> Setting:
        return self.conclusion.curve.grid.settings[self.row]

    @property
    def found(self) -> float:
        """The pairs of copies that it is estimated to find. NaN if unknown."""
        return float(self.conclusion.curve.duplicates[self.row])

    @property
    def is_counted(self) -> bool:
        """Whether each of its matches is labelled."""
        curve = self.conclusion.curve
        return bool(curve.labels[self.row] == curve.pairs[self.row])

    @property
    def is_chosen(self) -> bool:
        """Whether it is the one that its own sample recommends."""
        decision = self.conclusion.decision
        return decision.setting == self.row and decision.outcome is not Outcome.BEST_PLAIN

    @property
    def options(self) -> dict[str, Any]:
        """The options that turn the target of a call into this one."""
        options: dict[str, Any] = {"hash_only": self.target.hash_only}
        if self.target.kind == "precision":
            options |= {"precision": self.target.value, "preset": None}
        return options

    @property
    def falls_short(self) -> bool:
        """Whether its estimates miss its target, so that labelling for it is no use."""
        return self.conclusion.decision.outcome is Outcome.NO_PLAIN

    def has_target_of(self, rule: Rule) -> bool:
        """Whether a rule was recommended for this target, and in this form."""
        same_form = bool(rule.weights) == self.conclusion.curve.grid.by_pixels
        return same_form and rule.evidence.aim == replace(self.target, hash_only=False)

    def is_exported_as(self, rule: Rule) -> bool:
        """Whether taking it would write that rule."""
        return rule.setting == self.setting and (self.falls_short or self.has_target_of(rule))


def offers_of(conclusion: Conclusion, hash_alone: Conclusion | None) -> list[Offer]:
    """The offers of a verdict. `hash_alone` is the conclusion that goes beside a verified rule."""
    offers = []
    if (row := conclusion.decision.setting) is not None:
        offers.append(Offer(Role.RECOMMENDED, conclusion, row, conclusion.target))
    if looser := looser_offer(conclusion):
        offers.append(looser)
    # A plain th that falls short is worth showing only as a warning beside a better rule.
    if hash_alone and (row := hash_alone.decision.best) is not None:
        plain = Offer(Role.PLAIN, hash_alone, row, replace(conclusion.target, hash_only=True))
        if conclusion.decision.outcome is not Outcome.NEEDS_LABELS and (
            offers or not plain.falls_short
        ):
            offers.append(plain)
    return offers


def looser_offer(conclusion: Conclusion) -> Offer | None:
    """The setting that finds far more than the recommended one, if a lower target admits it."""
    _, row, precision = conclusion.costs
    if row is None or precision is None:
        return None
    return Offer(Role.LOOSER, conclusion, row, replace(conclusion.target, value=precision))


def step_after(conclusion: Conclusion) -> Step:
    decision, curve = conclusion.decision, conclusion.curve
    if conclusion.coverage:
        return Step.REVIEW if conclusion.coverage.holds else Step.LABEL
    if conclusion.found_none:
        return Step.REVIEW if conclusion.holdings.identical else Step.END
    match decision.outcome:
        case Outcome.CERTIFIED:
            return Step.EXPORT
        case Outcome.ESTIMATED if (curve.precision.useful & curve.recall.useful)[decision.setting]:
            return Step.EXPORT
        case Outcome.ESTIMATED | Outcome.NO_DUPLICATES:
            return Step.KEEP_GOING
        case Outcome.PROMISING if decision.hope and decision.hope.keep_going:
            return Step.KEEP_GOING
        case Outcome.PROMISING | Outcome.NEEDS_LABELS | Outcome.BEST_OF_LABELLED:
            return Step.LABEL
        case _:
            return Step.EXPLORE
