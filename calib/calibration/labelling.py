"""Runs a sitting of questions. The widget and an oracle drive it alike."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from calib.calibration.labels import Answer, Label, Pair, Source, Verdict, pair_of, verdict_of
from calib.calibration.planner import Plan, plan
from calib.calibration.sampling import Pool, Sample
from calib.calibration.targets import Target
from calib.errors import BadInput

# How far each band has been drawn: its name, to the rank of its last drawn pair.
Reach = Mapping[int, float]


class Journal(Protocol):
    """Where answers and draws are kept. Each call is committed before it returns."""

    def answers(self) -> dict[Pair, Answer]: ...
    def reach(self) -> Reach: ...
    def record(self, answers: Mapping[Pair, Answer], reach: Reach) -> None: ...
    def retract_last(self, among: Collection[Pair]) -> Pair | None: ...
    def forget_draws(self) -> None: ...


@dataclass(frozen=True)
class Progress:
    """`asked` counts this sitting's questions and `labels` all that the result rests on.

    `remaining` is a guess. `settled` means that no further question is worth its cost.
    """

    asked: int
    labels: int
    remaining: int
    settled: bool
    can_continue: bool
    message: str


class Sitting(Protocol):
    @property
    def question(self) -> Pair | None: ...
    @property
    def progress(self) -> Progress: ...
    def upcoming(self) -> list[Pair]: ...
    def answer(self, label: Label) -> None: ...
    def undo(self) -> None: ...
    def keep_going(self) -> None: ...


def ask(sitting: Sitting, oracle: Callable[[Pair], object]) -> Progress:
    """Has `oracle` answer every question: True for the same, False for different."""
    while (pair := sitting.question) is not None:
        if (same := oracle(pair)) not in (True, False):
            raise BadInput(f"An oracle must return True or False, but it returned {same!r}.")
        sitting.answer(Label.SAME if same else Label.DIFFERENT)
    return sitting.progress


def pair_at(pool: Pool, contents: Sequence[bytes], row: int) -> Pair:
    return pair_of(contents[pool.pairs[row, 0]], contents[pool.pairs[row, 1]])


def restore(
    pool: Pool,
    contents: Sequence[bytes],
    answers: Mapping[Pair, Answer],
    reach: Reach,
    target: Target,
) -> Sample:
    """The sample as far as it was drawn. Answers about pairs that were not drawn stay out."""
    sample = Sample(pool)
    drawn_to = np.array([reach.get(name, -1.0) for name in pool.strata.names.tolist()])
    for row in np.flatnonzero(pool.rank <= drawn_to[pool.band]).tolist():
        answer = answers.get(pair_at(pool, contents, row))
        sample.verdicts[row] = verdict_of(answer, similar_is_same=target.similar_is_same)
    return sample


class Labelling:
    """Asks what the planner chooses, up to `budget` new questions. Stored answers are free."""

    def __init__(
        self,
        pool: Pool,
        contents: Sequence[bytes],
        journal: Journal,
        *,
        target: Target,
        source: Source,
        budget: int | None = None,
        keep_going: bool = False,
    ) -> None:
        self._pool, self._contents, self._journal = pool, contents, journal
        self._target, self._source = target, source
        self._budget, self._keep_going = budget, keep_going
        self._asked = 0
        self._answers = journal.answers()
        self.sample = restore(pool, contents, self._answers, journal.reach(), target)
        if self.sample.open().size > max(10, self.sample.answered().size // 4):
            # The library has grown: drawing afresh costs fewer questions than filling the gaps.
            journal.forget_draws()
            self.sample = Sample(pool)
        self._row: int | None = None
        self._advance()

    @property
    def question(self) -> Pair | None:
        return None if self._row is None else self._pair(self._row)

    @property
    def progress(self) -> Progress:
        settled = self._plan.row is None
        return Progress(
            asked=self._asked,
            labels=self.sample.answered().size,
            remaining=0 if settled else max(self._plan.remaining, 1),
            settled=settled,
            can_continue=bool((self.sample.frontier()[0] >= 0).any()),
            message=self._message(),
        )

    def upcoming(self) -> list[Pair]:
        """The questions that would follow each answer to this one."""
        if self._row is None:
            return []
        pairs = []
        for verdict in (Verdict.SAME, Verdict.DIFFERENT):
            supposed = Sample(self._pool)
            supposed.verdicts[:] = self.sample.verdicts
            supposed.verdicts[self._row] = verdict
            if (row := self._next_question(supposed)[0].row) is not None:
                pairs.append(self._pair(row))
        return list(dict.fromkeys(pairs))

    def answer(self, label: Label) -> None:
        assert self._row is not None, "there is no question to answer"
        pair, answer = self._pair(self._row), Answer(label, self._source)
        self._journal.record({pair: answer}, self._reach_of(self._row))
        self._answers[pair] = answer
        self._take(self.sample, self._row)
        self._asked += 1
        self._advance()

    def undo(self) -> None:
        """Withdraws the latest answer given by hand, in this sitting or an earlier one."""
        rows = {self._pair(row): row for row in self.sample.answered().tolist()}
        if (pair := self._journal.retract_last(rows)) is not None:
            self._answers = self._journal.answers()
            self._row = rows[pair]
            self._take(self.sample, self._row)
            self._asked = max(self._asked - 1, 0)
            self._plan = self._planned(self.sample)

    def keep_going(self) -> None:
        self._budget, self._keep_going = None, self._keep_going or self._plan.row is None
        self._advance()

    def _advance(self) -> None:
        self._plan, reach = self._next_question(self.sample)
        if reach:
            self._journal.record({}, reach)
        self._row = self._plan.row if self._budget is None or self._asked < self._budget else None

    def _next_question(self, sample: Sample) -> tuple[Plan, Reach]:
        """Draws into `sample` until a pair has no stored answer. Also tells how far it drew."""
        reach: dict[int, float] = {}
        while True:
            now = self._planned(sample)
            if now.row is None or self._pair(now.row) not in self._answers:
                return now, reach
            self._take(sample, now.row)
            reach |= self._reach_of(now.row)

    def _planned(self, sample: Sample) -> Plan:
        return plan(sample, self._target, keep_going=self._keep_going)

    def _take(self, sample: Sample, row: int) -> None:
        answer = self._answers.get(self._pair(row))
        sample.verdicts[row] = verdict_of(answer, similar_is_same=self._target.similar_is_same)

    def _pair(self, row: int) -> Pair:
        return pair_at(self._pool, self._contents, row)

    def _reach_of(self, row: int) -> dict[int, float]:
        return {int(self._pool.strata.names[self._pool.band[row]]): float(self._pool.rank[row])}

    def _message(self) -> str:
        certified, aim, more = self._plan.certified, self._plan.aim, self._plan.remaining
        grid = self._pool.strata.grid
        if not self._pool.rank.size and self._target.kind == "count":
            return "The second opinion has no pairs to add: there is nothing to label."
        if not self._pool.rank.size:
            return f"No two {grid.noun} lie within {grid.extent}: there is nothing to label."
        held = ""
        if certified is not None:
            held = f"{grid.settings[certified]} is certified for {self._target}. "
        if self._plan.row is None:
            if self._target.kind != "precision":
                return f"Labelling for {self._target} is done."
            if certified is None:
                return f"No threshold looks able to reach {self._target}."
            return f"{held}Labelling is done."
        if self._plan.exploring:
            return f"{held}Taking a first look at each distance."
        if aim is not None:  # naming it would tell how close the next pair is
            return f"{held}Trying for a {'better ' * bool(held)}certificate: about {more:,} more."
        doing = "Counting" if self._target.kind == "count" else "Filling in the curve"
        return f"{held}{doing}" + (f": about {more:,} more." if more else ".")


class SecondLook:
    """Asks again about the given pairs. A new answer replaces the old one."""

    def __init__(self, pairs: Sequence[Pair], journal: Journal) -> None:
        self._pairs, self._journal = pairs, journal
        self._asked = 0

    @property
    def question(self) -> Pair | None:
        return self._pairs[self._asked] if self._asked < len(self._pairs) else None

    @property
    def progress(self) -> Progress:
        left = len(self._pairs) - self._asked
        message = f"Second look: {left:,} to go." if left else "No answers left to check."
        return Progress(self._asked, self._asked, left, not left, False, message)

    def upcoming(self) -> list[Pair]:
        return list(self._pairs[self._asked + 1 : self._asked + 2])

    def answer(self, label: Label) -> None:
        self._journal.record({self._pairs[self._asked]: Answer(label, Source.PERSON)}, {})
        self._asked += 1

    def undo(self) -> None:
        if self._asked:
            self._journal.retract_last([self._pairs[self._asked - 1]])
            self._asked -= 1

    def keep_going(self) -> None:
        """A second look ends with its list."""
