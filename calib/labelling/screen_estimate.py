"""Estimates how many screens a labelling takes in all, and keeps that figure steady."""

import math
from typing import NamedTuple

# The estimate that is shown stays, until a new one differs from it by more than this share.
_TOLERANCE = 0.12
# A contact sheet moves the job on by about so many questions. Its other places hold decoys, and
# pairs that turn out not to be needed.
_QUESTIONS_A_SHEET = 12
# Single pairs are expected at the rate so far, after this many questions that were all on sheets.
_TRUST_IN_SHEETS = 80


class Answered(NamedTuple):
    """The screens that a person has answered in this sitting."""

    sheets: int = 0
    singles: int = 0


class Estimate(NamedTuple):
    """So many screens are `answered`, of about `total`."""

    answered: int = 0
    total: int = 0

    @property
    def share(self) -> float:
        """The share of the job that is done. It is 1 only when no screen is left."""
        return self.answered / self.total if self.total else 1

    def revised(self, answered: Answered, *, questions: int, on_sheets: bool) -> "Estimate":
        """The estimate for the next screen, when about so many `questions` are left."""
        done = sum(answered)
        total = done + _screens_for(questions, answered, on_sheets=on_sheets)
        if questions and done < self.total and abs(total - self.total) <= _TOLERANCE * total:
            total = self.total
        return Estimate(done, total)


def _screens_for(questions: int, answered: Answered, *, on_sheets: bool) -> int:
    if not on_sheets:
        return questions
    asked = answered.singles + _QUESTIONS_A_SHEET * answered.sheets
    singles = questions * answered.singles / (asked + _TRUST_IN_SHEETS)
    return math.ceil(singles + (questions - singles) / _QUESTIONS_A_SHEET)
