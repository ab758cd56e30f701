"""Runs a session of questions, for any task. The widget and an oracle drive it alike.

A session follows the store: a rescan, or an answer in another tab, starts its task afresh.
"""

import sys
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from calib.errors import BadInput
from calib.labelling.labels import Answer, Answers, Label, Source, describe_sources
from calib.search.protocols import Pair
from calib.stats.decoys import Check
from calib.stats.draws import Draws, Ranks

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Progress:
    """How far the labelling has come. `Library.label` gives it when an oracle has answered.

    Attributes
    ----------
    asked
        The number of new questions that this call asked.
    labels
        The number of labels that the result rests on.
    remaining
        A guess at the questions that are still needed.
    settled
        Whether no further question is worth its cost.
    optional
        Whether there is a certificate, and the questions that are left gain little for their cost.
    """

    asked: int
    labels: int
    remaining: int
    settled: bool
    can_continue: bool
    message: str
    optional: bool = False

    @property
    def summary(self) -> str:
        """Where the labelling stands, in words."""
        return self.message

    def to_frame(self) -> "pd.DataFrame":
        """One row, with a column for each field."""
        import pandas as pd

        return pd.DataFrame([self])


class Task(Protocol):
    """Chooses the questions, for the library as it was when the task began.

    It is given the session's own mapping of answers, which gains the answer to each `question`. If
    that pair has an answer already, it is a recheck, and the progress says why.
    """

    @property
    def ranks(self) -> Ranks | None: ...
    @property
    def contents(self) -> Container[bytes]:
        """Those that it can ask about."""

    @property
    def question(self) -> Pair | None: ...
    def advance(self, *, keep_going: bool) -> Draws:
        """Takes in the answer to `question`, if there is one, and chooses the next."""

    def upcoming(self) -> list[Pair]:
        """The questions that would follow each answer to this one."""

    def answered(self) -> Collection[Pair]:
        """The pairs that its result rests on."""

    def progress(self, asked: int) -> Progress: ...


class Version(NamedTuple):
    """It changes with the library's files, labels or draws."""

    revision: int
    last_label: int
    settings: object


class Entry(NamedTuple):
    """An answer that a person gave, and that still holds. It `corrects` an earlier one.

    Those of one `sheet` are withdrawn together. If a decoy on it was missed, they are `void`.
    """

    id: int
    pair: Pair
    label: Label
    corrects: bool = False
    sheet: int | None = None
    void: bool = False


class Saved(NamedTuple):
    """`alone` says that nobody else has written since the version that the caller knew."""

    version: Version
    alone: bool


class LabelStore(Protocol):
    """Each call is committed before it returns."""

    def version(self) -> Version: ...
    def answers(self) -> dict[Pair, Answer]: ...
    def entries(self) -> list[Entry]: ...
    def retract(self, entry: Entry) -> bool: ...
    def save(
        self,
        answers: Answers,
        ranks: Ranks | None,
        draws: Draws,
        *,
        since: Version,
        sheet: Check | None = None,
    ) -> Saved | None:
        """None, with nothing saved, if one of the pairs has been answered `since`."""


AnyTask = TypeVar("AnyTask", bound=Task, covariant=True)
OpenTask = Callable[[Answers], AnyTask]


NextTask = Callable[[AnyTask], AnyTask | None]


class Session(Generic[AnyTask]):
    """Asks up to `budget` new questions, which `by` answers. Stored answers are free.

    `next_task` may put another task in the place of one that has just advanced.
    """

    _task: AnyTask
    _answers: dict[Pair, Answer]
    _history: list[Entry]  # what Undo can reach, oldest first
    _in_step: bool  # whether those three are as the store has them

    def __init__(
        self,
        store: LabelStore,
        open_task: OpenTask[AnyTask],
        *,
        source: Source,
        by: str = "",
        budget: int | None = None,
        keep_going: bool = False,
        next_task: NextTask[AnyTask] | None = None,
    ) -> None:
        require_budget(budget)
        self._next_task = next_task
        self._store, self._open_task, self._source = store, open_task, source
        self._budget, self._keep_going = budget, keep_going
        self.by = by
        self._own: dict[int, int] = {}  # the questions that each of its labels took, by its id
        self._undone: Pair | None = None
        self._version = store.version()
        self._began = self._version.last_label
        self._open()

    @property
    def task(self) -> AnyTask:
        return self._task

    @property
    def question(self) -> Pair | None:
        return self._undone or (self._task.question if self.allowance else None)

    @property
    def allowance(self) -> int:
        """The questions that it may still ask."""
        return sys.maxsize if self._budget is None else max(self._budget - self._asked, 0)

    @property
    def moment(self) -> object:
        """It changes whenever the questions may have."""
        return (
            self._task,
            self._version.last_label,
            self._version.settings,
            self._undone,
            self._budget,
        )

    @property
    def progress(self) -> Progress:
        return self._task.progress(self._asked)

    @property
    def undoable(self) -> Entry | None:
        """The answer that `undo` would withdraw. It does not reach past a void sheet."""
        return self._history[-1] if self._history and not self._history[-1].void else None

    @property
    def given(self) -> set[Pair]:
        """The pairs that its person has answered, in the sample or ahead of it."""
        return {entry.pair for entry in self._history if not entry.void}

    def gave(self, entry: Entry) -> bool:
        return entry.id in self._own

    def answer_to(self, pair: Pair) -> Answer | None:
        return self._answers.get(pair)

    def describe_sources(self, answered: Collection[Pair]) -> str:
        return describe_sources(self._answers[pair] for pair in answered)

    def upcoming(self) -> list[Pair]:
        return self._task.upcoming() if self.question else []

    def refresh(self) -> None:
        """Catches up with the store."""
        if not self._in_step or self._store.version() != self._version:
            self._open()

    def show(self, pairs: Sequence[Pair]) -> None:
        """Records that they were seen, which matters even if they are never answered."""
        if (seen := set(pairs) - {self._undone}) and self._task.ranks:
            self._save({}, Draws(seen=seen))

    def answer(self, label: Label, *, questions: int = 1) -> bool:
        """It took so many `questions`. False if someone else answered first. Theirs stands."""
        pair = self.question
        assert pair is not None, "there is no question to answer"
        again, earlier = pair in self._answers, self._answers.get(pair)
        answer = self._answers[pair] = Answer(label, self._source, self.by, again).after(earlier)
        expected, self._in_step = self._in_step and pair == self._task.question, False
        draws = self._task.advance(keep_going=self._keep_going) if expected else Draws()
        seen = draws.seen if pair == self._undone else {pair, *draws.seen}
        if saved := self._save({pair: answer}, replace(draws, seen=seen)):
            self._own[saved.version.last_label], self._undone = questions, None
            self._history.append(Entry(saved.version.last_label, pair, label, again))
        if expected and saved is not None and saved.alone:
            self._hand_over()
            self._in_step = True
        else:
            self._open()
        return saved is not None

    def answer_sheet(self, labels: Mapping[Pair, Label], check: Check) -> bool:
        """As `answer`, for all of a sheet or none. The store decides when its answers count."""
        answers = {pair: Answer(label, self._source, self.by) for pair, label in labels.items()}
        self._in_step = False
        if saved := self._save(answers, Draws(seen=set(labels)), check):
            questions = 0 if check.missed else 1
            self._own |= {saved.version.last_label - n: questions for n in range(len(answers))}
        self._open()
        return saved is not None

    def undo(self) -> Entry | None:
        """Withdraws `undoable` and asks about its pair again. None if it no longer held."""
        entry = self.undoable
        withdrawn = entry if entry and self._store.retract(entry) else None
        if withdrawn:
            for own in self.together(withdrawn):
                self._own.pop(own.id, None)
            self._undone = None if withdrawn.sheet or withdrawn.corrects else withdrawn.pair
        self._open()
        return withdrawn

    def together(self, entry: Entry) -> list[Entry]:
        """The answers that go when that one is withdrawn."""
        return (
            [own for own in self._history if own.sheet == entry.sheet] if entry.sheet else [entry]
        )

    def allow(self, budget: int | None) -> None:
        """Puts another budget in place of its own."""
        self._budget = budget

    def keep_going(self) -> None:
        self.allow(None)
        self._keep_going |= self._task.question is None
        self._open()

    @property
    def _asked(self) -> int:
        return sum(self._own.values())

    def _open(self) -> None:
        self._in_step, self._version = False, self._store.version()
        self._answers = self._store.answers()
        self._task = self._open_task(self._answers)
        self._begin()
        self._hand_over()
        task = self._task

        def is_here(pair: Pair) -> bool:
            return all(content in task.contents for content in pair)

        if self._undone and (self._undone in self._answers or not is_here(self._undone)):
            self._undone = None
        # Of other sessions' answers, Undo reaches only plain ones from before this one began.
        sampled = set(task.answered())
        self._history = [
            entry
            for entry in (self._store.entries() if self._source is Source.PERSON else ())
            if is_here(entry.pair)
            and (
                self.gave(entry)
                or (
                    entry.id <= self._began
                    and not entry.corrects
                    and (entry.sheet or entry.pair in sampled)
                )
            )
        ]
        self._in_step = True

    def _begin(self) -> None:
        if draws := self._task.advance(keep_going=self._keep_going):
            self._save({}, draws)

    def _hand_over(self) -> None:
        while self._next_task and (task := self._next_task(self._task)):
            self._task = task
            self._begin()

    def _save(self, answers: Answers, draws: Draws, sheet: Check | None = None) -> Saved | None:
        saved = self._store.save(answers, self._task.ranks, draws, since=self._version, sheet=sheet)
        if saved and saved.alone:
            self._version = saved.version
        return saved


def require_budget(budget: int | None) -> None:
    if budget is not None and budget < 0:
        raise BadInput(f"A budget of {budget} questions is below zero. Give 0 or more.")


def ask(session: Session[Task], oracle: Callable[[Pair], object]) -> Progress:
    """Has `oracle` answer every question: True for the same, False for different."""

    def label_of(pair: Pair) -> Label:
        try:
            if (same := oracle(pair)) not in (True, False):
                raise BadInput(f"An oracle must return True or False, but it returned {same!r}.")
        except BaseException:
            session.show([pair])
            raise
        return Label.SAME if same else Label.DIFFERENT

    while (pair := session.question) is not None:
        label, earlier = label_of(pair), session.answer_to(pair)
        # Unlike a person, it cannot weigh its earlier answer, so a third one breaks the tie.
        if earlier and earlier.label is not label and session.allowance > 1:
            session.answer(label_of(pair), questions=2)
        else:
            session.answer(label)
    return session.progress
