"""Estimates how many screens a labelling takes in all, and keeps that figure steady."""

import math
from typing import NamedTuple

# The estimate that is shown stays, until a new one differs from it by more than this share.
_TOLERANCE = 0.12
# A contact sheet moves the job on by about so many questions. Its other places hold decoys, and
# pairs that turn out not to be needed.
PICTURES_A_SHEET = 12
VIDEOS_A_SHEET = 4
# Single pairs are expected at the rate so far, after this many questions that were all on sheets.
_TRUST_IN_SHEETS = 80


class Answered(NamedTuple):
    """The screens that a person has answered."""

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

    def revised(self, answered: Answered, *, questions: int, per_sheet: int) -> "Estimate":
        """The estimate for the next screen, when about so many `questions` are left.

        A sheet takes `per_sheet` of them, which is 1 if there are no sheets.
        """
        done = sum(answered)
        total = done + _screens_for(questions, answered, per_sheet=per_sheet)
        if questions and done < self.total and abs(total - self.total) <= _TOLERANCE * total:
            total = self.total
        return Estimate(done, total)


def _screens_for(questions: int, answered: Answered, *, per_sheet: int) -> int:
    asked = answered.singles + per_sheet * answered.sheets
    singles = questions * answered.singles // (asked + _TRUST_IN_SHEETS)
    return singles + math.ceil((questions - singles) / per_sheet)
