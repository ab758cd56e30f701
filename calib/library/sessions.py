"""Opens the labelling sessions that several of the library's calls need."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from calib.collection.collection import Collection
from calib.collection.snapshot import Snapshots
from calib.labelling.labels import Source, author, plain_name
from calib.labelling.session import AnyTask, NextTask, OpenTask, Session, Task, ask
from calib.library.options import (
    Oracle,
)
from calib.search.protocols import Pair

if TYPE_CHECKING:  # the widgets are slow to load, and most commands need none
    from calib.library import Library
    from calib.ui.labeller import Labeller


def following(
    library: "Library", kind: str | None, direction: str | None = None
) -> Callable[[], Collection]:
    """A function that gives one of the library's collections, as a session is to see it."""
    steady = library._current.steady_from_now()
    kind = steady.to_label(kind, direction).kind
    return partial(steady.to_label, kind, direction)


def open_session(
    library: "Library",
    open_task: OpenTask[AnyTask],
    *,
    oracle: Oracle | None = None,
    budget: int | None = None,
    keep_going: bool = False,
    next_task: NextTask[AnyTask] | None = None,
    by: str | None = None,
) -> Session[AnyTask]:
    """Open a session for a person. With an `oracle`, run it to its end instead."""
    if oracle is None:
        source = Source.PERSON
        name = author(by)
    else:
        source = Source.CONSTRUCTION if library.is_sample else Source.TRUTH
        name = plain_name(by or "")
    steady = library._current.steady_from_now()
    session = Session(
        steady.labels,
        open_task,
        source=source,
        by=name,
        budget=budget,
        keep_going=keep_going,
        next_task=next_task,
        catch_up=_catching_up(steady),
    )
    if oracle is not None:
        ask(session, lambda pair: oracle(*map(steady.last.catalog.name, pair)))
    return session


def _catching_up(steady: Snapshots) -> Callable[[Pair | None], bool]:
    """A function that takes in what has been added and removed, when a session needs that.

    It does when the question is about a file that has gone, and once when the questions run out.
    More often would keep a session from ending for as long as uploads come.
    """
    has_ended = False

    def catch_up(question: Pair | None) -> bool:
        nonlocal has_ended
        if question:
            is_due = steady.has_changed(question)
        else:
            is_due = not has_ended and steady.is_behind
            has_ended |= is_due
        if is_due:
            steady.catch_up()
        return is_due

    return catch_up


def labeller(
    library: "Library",
    session: Session[Task],
    *,
    next_step: Callable[[], str],
    direction: str | None = None,
    sheets: bool | None = None,
    kind: str | None = None,
    pauses: bool = False,
) -> "Labeller":
    """The widget that asks a session's questions. `Labeller` explains the options."""
    from calib.ui.labeller import Labeller

    return Labeller(
        session,
        library._current.steady,
        direction=direction,
        next_step=next_step,
        sheets=sheets,
        kind=kind,
        notes=library._sheet_notes[session.by, kind],
        pauses=pauses,
    )
