"""Runs a session of questions, for any task. The widget and an oracle drive it alike.

A session follows the store: a rescan, or an answer in another tab, starts its task afresh.
"""

from collections.abc import Callable, Collection, Container
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from calib.errors import BadInput
from calib.labelling.labels import Answer, Answers, Label, Source, describe_sources
from calib.search.protocols import Pair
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
    """

    asked: int
    labels: int
    remaining: int
    settled: bool
    can_continue: bool
    message: str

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

    It is given the session's own mapping of answers, which gains the answer to each `question`.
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
    """An answer that a person gave, and that still holds. It `corrects` an earlier one."""

    id: int
    pair: Pair
    label: Label
    corrects: bool = False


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
        self, answers: Answers, ranks: Ranks | None, draws: Draws, *, since: Version
    ) -> Saved | None:
        """None, with nothing saved, if one of the pairs has been answered `since`."""


AnyTask = TypeVar("AnyTask", bound=Task, covariant=True)
# It takes the answers, and the pairs that the session has answered. Both follow the session.
OpenTask = Callable[[Answers, Collection[Pair]], AnyTask]


NextTask = Callable[[AnyTask], AnyTask | None]


class Session(Generic[AnyTask]):
    """Asks up to `budget` new questions. Stored answers are free.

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
        budget: int | None = None,
        keep_going: bool = False,
        next_task: NextTask[AnyTask] | None = None,
    ) -> None:
        require_budget(budget)
        self._next_task = next_task
        self._store, self._open_task, self._source = store, open_task, source
        self._budget, self._keep_going = budget, keep_going
        self._own: dict[int, Pair] = {}  # by the id of the label
        self._undone: Pair | None = None
        self._version = store.version()
        self._began = self._version.last_label
        self._open()

    @property
    def task(self) -> AnyTask:
        return self._task

    @property
    def question(self) -> Pair | None:
        spent = self._budget is not None and len(self._own) >= self._budget
        return self._undone or (None if spent else self._task.question)

    @property
    def progress(self) -> Progress:
        return self._task.progress(len(self._own))

    @property
    def undoable(self) -> Entry | None:
        """The answer that `undo` would withdraw."""
        return self._history[-1] if self._history else None

    def gave(self, entry: Entry) -> bool:
        return entry.id in self._own

    def label_of(self, pair: Pair) -> Label | None:
        return self._answers[pair].label if pair in self._answers else None

    def describe_sources(self, answered: Collection[Pair]) -> str:
        return describe_sources(self._answers[pair] for pair in answered)

    def upcoming(self) -> list[Pair]:
        return self._task.upcoming() if self.question else []

    def refresh(self) -> None:
        """Catches up with the store."""
        if not self._in_step or self._store.version() != self._version:
            self._open()

    def show(self) -> None:
        """Records that the question was seen, which matters even if it is never answered."""
        if (pair := self.question) and pair != self._undone and self._task.ranks:
            self._save({}, Draws(seen={pair}))

    def answer(self, label: Label) -> bool:
        """False if someone else answered the question first. Their answer then stands."""
        pair, answer = self.question, Answer(label, self._source)
        assert pair is not None, "there is no question to answer"
        expected = self._in_step and pair == self._task.question
        self._in_step = False
        self._answers[pair] = answer
        # A task may go by what this session has answered, so the pair is entered before its id is.
        self._own[-1] = pair
        try:
            draws = self._task.advance(keep_going=self._keep_going) if expected else Draws()
            seen = draws.seen if pair == self._undone else {pair, *draws.seen}
            saved = self._save({pair: answer}, replace(draws, seen=seen))
        finally:
            del self._own[-1]
        if saved:
            self._own[saved.version.last_label], self._undone = pair, None
            self._history.append(Entry(saved.version.last_label, pair, label))
        if expected and saved is not None and saved.alone:
            self._hand_over()
            self._in_step = True
        else:
            self._open()
        return saved is not None

    def undo(self) -> Entry | None:
        """Withdraws `undoable` and asks about its pair again. None if it no longer held."""
        entry = self.undoable
        withdrawn = entry if entry and self._store.retract(entry) else None
        if withdrawn:
            self._own.pop(withdrawn.id, None)
            self._undone = withdrawn.pair
        self._open()
        return withdrawn

    def keep_going(self) -> None:
        self._budget, self._keep_going = None, self._keep_going or self._task.question is None
        self._open()

    def _open(self) -> None:
        self._in_step, self._version = False, self._store.version()
        self._answers = self._store.answers()
        self._task = self._open_task(self._answers, self._own.values())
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
                or (entry.id <= self._began and not entry.corrects and entry.pair in sampled)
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

    def _save(self, answers: Answers, draws: Draws) -> Saved | None:
        saved = self._store.save(answers, self._task.ranks, draws, since=self._version)
        if saved and saved.alone:
            self._version = saved.version
        return saved


def require_budget(budget: int | None) -> None:
    if budget is not None and budget < 0:
        raise BadInput(f"A budget of {budget} questions is below zero. Give 0 or more.")


def ask(session: Session[Task], oracle: Callable[[Pair], object]) -> Progress:
    """Has `oracle` answer every question: True for the same, False for different."""
    while (pair := session.question) is not None:
        try:
            if (same := oracle(pair)) not in (True, False):
                raise BadInput(f"An oracle must return True or False, but it returned {same!r}.")
        except BaseException:
            session.show()
            raise
        session.answer(Label.SAME if same else Label.DIFFERENT)
    return session.progress
