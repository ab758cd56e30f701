"""Runs a session of questions, for any task. The widget and an oracle drive it alike.

A session follows the store: a rescan, or an answer in another tab, starts its task afresh.
Files that are added meanwhile do not, until the session chooses to take them in.
"""

import sys
from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from calib.errors import BadInput
from calib.labelling.labels import Answer, Answers, Label, Source, describe_sources
from calib.labelling.screen_estimate import Answered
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
    before_pause
        A guess at the questions until the rest is optional. None if all of them are needed.
    steps, step
        The names of the job's steps, and of the present one. A job of one step has none.
    purpose
        What the next questions are for, in plain words and without a count.
    """

    asked: int
    labels: int
    remaining: int
    settled: bool
    can_continue: bool
    message: str
    optional: bool = False
    before_pause: int | None = None
    steps: tuple[str, ...] = ()
    step: str = ""
    purpose: str = ""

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

    It is given the session's mapping of answers, which gains the answer to each `question`. If
    that pair has an answer already, it is a recheck, and the progress says why.
    """

    @property
    def ranks(self) -> Ranks | None:
        """The random order that it draws pairs in. None if it draws no sample."""

    @property
    def contents(self) -> Container[bytes]:
        """The content ids of the files that it can ask about."""

    @property
    def question(self) -> Pair | None:
        """The pair to ask about now. None if it has no more questions."""

    def advance(self, *, keep_going: bool) -> Draws:
        """Takes in the answer to `question`, if there is one, and chooses the next."""

    def upcoming(self) -> list[Pair]:
        """The questions that would follow each answer to this one."""

    def answered(self) -> Collection[Pair]:
        """The pairs that its result rests on."""

    def progress(self, asked: int) -> Progress:
        """How far it has come, after the session has `asked` so many questions."""


class Version(NamedTuple):
    """A store's state, which changes with the library's files, labels or draws."""

    revision: int
    last_label: int
    settings: object


class Entry(NamedTuple):
    """An answer that a person gave, and that still holds.

    `corrects` says whether it replaced an earlier answer. The answers of one `sheet` are withdrawn
    together. If a decoy on that sheet was missed, they are `void`.
    """

    id: int
    pair: Pair
    label: Label
    corrects: bool = False
    sheet: int | None = None
    void: bool = False


class Saved(NamedTuple):
    """The store's version after a write.

    `alone` says that nobody else has written since the version that the caller knew.
    """

    version: Version
    alone: bool


class LabelStore(Protocol):
    """Where a session keeps its answers and draws. Each call is committed before it returns."""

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
        """Stores answers and draws, or gives None if one of the pairs was answered `since`."""


AnyTask = TypeVar("AnyTask", bound=Task, covariant=True)
OpenTask = Callable[[Answers], AnyTask]
NextTask = Callable[[AnyTask], AnyTask | None]


class Session(Generic[AnyTask]):
    """Asks up to `budget` new questions, which `by` answers. Stored answers are free.

    `next_task` may put another task in the place of one that has just advanced. `catch_up` is given
    the task's question, or None at its end, and says whether it has taken in newer files.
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
        catch_up: Callable[[Pair | None], bool] = lambda question: False,
    ) -> None:
        require_budget(budget)
        self._catch_up = catch_up
        self._next_task = next_task
        self._store = store
        self._open_task = open_task
        self._source = source
        self._budget = budget
        self._keep_going = keep_going
        self.by = by
        self._questions_by_label: dict[int, int] = {}  # for each label id that this session stored
        self._undone: Pair | None = None  # it is asked again before the task's question
        self._version = store.version()
        self._last_earlier_label = self._version.last_label
        self._open()

    @property
    def task(self) -> AnyTask:
        return self._task

    @property
    def question(self) -> Pair | None:
        """The pair to ask about now. None if the task or the budget has run out."""
        return self._undone or (self._task.question if self.allowance else None)

    @property
    def allowance(self) -> int:
        """The number of questions that it may still ask."""
        return sys.maxsize if self._budget is None else max(self._budget - self._asked, 0)

    @property
    def state_key(self) -> object:
        """A value that changes whenever the questions may have changed."""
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

    def screens_answered(self, *, earlier_too: bool) -> Answered:
        """The sheets and single pairs of this session; with `earlier_too`, all that Undo knows."""
        sheets = [entry.sheet for entry in self._history if earlier_too or self.gave(entry)]
        return Answered(sheets=len(set(sheets) - {None}), singles=sheets.count(None))

    def gave(self, entry: Entry) -> bool:
        """Whether that answer was given in this session."""
        return entry.id in self._questions_by_label

    def has_files(self, pair: Pair) -> bool:
        return all(content in self._task.contents for content in pair)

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
        self._follow_files()

    def show(self, pairs: Sequence[Pair]) -> None:
        """Records that the pairs were seen, which matters even if they are never answered."""
        seen = set(pairs) - {self._undone}
        if seen and self._task.ranks:
            self._save({}, Draws(seen=seen))

    def answer(self, label: Label, *, questions: int = 1) -> bool:
        """Stores the answer to `question`, and counts so many `questions` against the budget.

        It gives False if someone else answered first. Their answer then stands.
        """
        pair = self.question
        assert pair is not None, "there is no question to answer"
        earlier = self._answers.get(pair)
        is_second_look = earlier is not None
        answer = Answer(label, self._source, self.by, confirmed=is_second_look).after(earlier)
        self._answers[pair] = answer
        task_awaits_it = self._in_step and pair == self._task.question
        self._in_step = False  # until the store has it, so that a failed write is caught up with
        draws = self._task.advance(keep_going=self._keep_going) if task_awaits_it else Draws()
        seen = draws.seen if pair == self._undone else {pair, *draws.seen}
        saved = self._save({pair: answer}, replace(draws, seen=seen))
        if saved:
            label_id = saved.version.last_label
            self._questions_by_label[label_id] = questions
            self._undone = None
            self._history.append(Entry(label_id, pair, label, corrects=is_second_look))
        if task_awaits_it and saved and saved.alone:
            self._hand_over()
            self._in_step = True
        else:
            self._open()
        self._follow_files()
        return saved is not None

    def answer_sheet(self, labels: Mapping[Pair, Label], check: Check) -> bool:
        """Stores all the answers of a sheet, or none if someone else answered one of them first.

        The store decides when they count.
        """
        answers = {pair: Answer(label, self._source, self.by) for pair, label in labels.items()}
        self._in_step = False
        saved = self._save(answers, Draws(seen=set(labels)), check)
        if saved:
            last_id = saved.version.last_label
            for label_id in range(last_id - len(answers) + 1, last_id + 1):
                self._questions_by_label[label_id] = 0 if check.missed else 1
        self._open()
        return saved is not None

    def undo(self) -> Entry | None:
        """Withdraws `undoable` and asks about its pair again. None if it no longer held."""
        entry = self.undoable
        withdrawn = entry if entry and self._store.retract(entry) else None
        if withdrawn:
            for each in self.together(withdrawn):
                self._questions_by_label.pop(each.id, None)
            self._undone = None if withdrawn.sheet or withdrawn.corrects else withdrawn.pair
        self._open()
        return withdrawn

    def together(self, entry: Entry) -> list[Entry]:
        """The answers that go when that one is withdrawn."""
        if not entry.sheet:
            return [entry]
        return [other for other in self._history if other.sheet == entry.sheet]

    def allow(self, budget: int | None) -> None:
        """Replaces the budget."""
        self._budget = budget

    def keep_going(self) -> None:
        """Lifts the budget. If the task is settled, it goes on to ask further questions."""
        self.allow(None)
        self._keep_going |= self._task.question is None
        self._open()

    @property
    def _asked(self) -> int:
        return sum(self._questions_by_label.values())

    def _open(self) -> None:
        """Starts the task afresh, from what the store holds now."""
        self._in_step = False
        self._version = self._store.version()
        self._answers = self._store.answers()
        self._task = self._open_task(self._answers)
        self._begin()
        self._hand_over()
        if self._undone and (self._undone in self._answers or not self.has_files(self._undone)):
            self._undone = None
        self._history = self._entries_to_undo() if self._source is Source.PERSON else []
        self._in_step = True

    def _follow_files(self) -> None:
        if self.allowance and self._catch_up(self._task.question):
            self._open()

    def _entries_to_undo(self) -> list[Entry]:
        """This session's answers, and the first looks that were given before it began."""
        counted = set(self._task.answered())

        def is_earlier_first_look(entry: Entry) -> bool:
            if entry.id > self._last_earlier_label or entry.corrects:
                return False
            return bool(entry.sheet) or entry.pair in counted

        return [
            entry
            for entry in self._store.entries()
            if self.has_files(entry.pair) and (self.gave(entry) or is_earlier_first_look(entry))
        ]

    def _begin(self) -> None:
        """Lets a new task take in the stored answers, and saves what it draws on the way."""
        if draws := self._task.advance(keep_going=self._keep_going):
            self._save({}, draws)

    def _hand_over(self) -> None:
        """Moves on to the next task, for as long as there is one."""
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
            same = oracle(pair)
            if same not in (True, False):
                raise BadInput(f"An oracle must return True or False, but it returned {same!r}.")
        except BaseException:
            session.show([pair])
            raise
        return Label.SAME if same else Label.DIFFERENT

    while (pair := session.question) is not None:
        label = label_of(pair)
        earlier = session.answer_to(pair)
        # Unlike a person, it cannot weigh its earlier answer, so a third one breaks the tie.
        if earlier and earlier.label is not label and session.allowance > 1:
            session.answer(label_of(pair), questions=2)
        else:
            session.answer(label)
    return session.progress
