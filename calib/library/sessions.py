"""Opens the labelling sessions that several of the library's calls need."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from calib.collection.collection import Collection
from calib.labelling.labels import Source, author, plain_name
from calib.labelling.session import AnyTask, NextTask, OpenTask, Session, Task, ask
from calib.library.options import (
    Oracle,
)

if TYPE_CHECKING:  # the widgets are slow to load, and most commands need none
    from calib.library import Library
    from calib.ui.labeller import Labeller


def following(
    library: "Library", kind: str | None, direction: str | None = None
) -> Callable[[], Collection]:
    """A function that gives one of the library's collections, as it is at each call."""
    kind = library._current.to_label(kind, direction).kind
    return partial(library._current.to_label, kind, direction)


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
    session = Session(
        library._current.labels,
        open_task,
        source=source,
        by=name,
        budget=budget,
        keep_going=keep_going,
        next_task=next_task,
    )
    if oracle is not None:
        ask(session, lambda pair: oracle(*map(library._current.last.catalog.name, pair)))
    return session


def labeller(
    library: "Library",
    session: Session[Task],
    *,
    next_step: Callable[[], str],
    direction: str | None = None,
    sheets: bool | None = None,
    pauses: bool = False,
) -> "Labeller":
    """The widget that asks a session's questions. `Labeller` explains the options."""
    from calib.ui.labeller import Labeller

    return Labeller(
        session,
        library._current,
        direction=direction,
        next_step=next_step,
        sheets=sheets,
        pauses=pauses,
    )
