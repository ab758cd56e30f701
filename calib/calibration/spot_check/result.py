"""What a spot check has shown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from calib.core.deferred import pd
from calib.core.media.kinds import NOUNS, Kind
from calib.core.rules.rule import Rule
from calib.text.commands import FILE, command
from calib.text.tables import to_html
from calib.text.wording import count_of


@dataclass(frozen=True)
class Trial:
    """One rule, which has so many `matches` here. Of those `tried`, so many are `false`."""

    kind: Kind
    rule: Rule
    matches: int
    tried: int
    false: int
    unanswered: int
    label_options: Mapping[str, Any] = field(repr=False)

    @property
    def passed(self) -> bool | None:
        """One false match flags a library. It is None until that is known."""
        if self.false:
            return False
        return None if self.unanswered else True

    @property
    def summary(self) -> str:
        subject = f"For the {NOUNS[self.kind]}, {self.rule.setting}"
        if self.passed is None:
            return f"{subject} still lacks {count_of(self.unanswered, 'answer')}."
        if not self.passed:
            return f"{subject} is flagged: {flagging(self.false, self.tried)}."
        if not self.matches:
            return f"{subject} is spot-checked, and has no match here that could be false."
        tried = f"all {self.tried:,} that were tried of its {self.matches:,} matches are duplicates"
        if self.tried == self.matches:
            tried = f"each of its matches, {self.matches:,} in all, is a duplicate"
        return f"{subject} is spot-checked: {tried}. That is no certificate."

    @property
    def advice(self) -> str:
        if self.passed is None:
            return f"{command('spot-check', FILE)} asks for the rest."
        label = command("label", **self.label_options)
        if self.passed:
            return f"If you need a certificate, as for a clean-up in bulk, run {label}."
        reused = "these answers and that rule's weights" if self.rule.weights else "these answers"
        return f"Run {label} to find a rule for this library. It starts from {reused}."


@dataclass(frozen=True)
class SpotCheck:
    """How another library's rule did on this one. `Library.spot_check` gives it.

    Attributes
    ----------
    asked
        The number of new questions that this call asked.
    notes
        What was written to the library's config, or why nothing was.
    """

    library: str
    asked: int
    trials: Sequence[Trial] = field(repr=False)
    notes: Sequence[str]

    @property
    def passed(self) -> bool | None:
        """True if every match that was tried is a duplicate, and None while answers are lacking."""
        outcomes = [trial.passed for trial in self.trials]
        if False in outcomes:
            return False
        return None if None in outcomes else True

    @property
    def summary(self) -> str:
        """The result in words."""
        return " ".join([*(trial.summary for trial in self.trials), *self.notes])

    @property
    def advice(self) -> str:
        """The next step."""
        deciding = (trial for trial in self.trials if trial.passed is self.passed)
        return " ".join(dict.fromkeys(trial.advice for trial in deciding))

    def to_frame(self) -> pd.DataFrame:
        """A row for each kind: its `rule`, its `matches`, and those `tried` and found `false`."""
        counts = "matches", "tried", "false", "unanswered", "passed"
        return pd.DataFrame(
            {"kind": trial.kind, "rule": str(trial.rule)}
            | {name: getattr(trial, name) for name in counts}
            for trial in self.trials
        )

    def _repr_html_(self) -> str:
        return to_html(self.summary, self.advice, library=self.library)


def flagging(false: int, tried: int) -> str:
    """A clause that says why a spot check flagged a library."""
    are = "is not a duplicate" if false == 1 else "are not duplicates"
    return f"{false:,} of the {tried:,} matches that were tried {are}"
