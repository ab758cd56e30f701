"""The error family. Each message says what happened and what to do next."""

import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from calib.text.notebook import in_notebook, show_note

# Who hears of what was done, where that is no cause for a warning. A script hears nothing.
LISTENER: ContextVar[Callable[[str], None]] = ContextVar("listener", default=show_note)


class CalibError(Exception):
    """A problem that the user can put right."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this instead of a stack trace.
        return [f"{type(self).__name__}: {self}"]


class BadInput(CalibError):
    """A folder, table, config or option cannot be used as given."""


class NotApplicable(BadInput):
    """The library lacks what the call is about, such as two videos or the files themselves."""


class UnreadableFile(CalibError):
    """A media file has no fingerprint."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path} cannot be read: {self.reason}."


class UnexpectedKind(UnreadableFile):
    """A file is a picture where only videos have a recipe, or the other way round."""


class RecipeMismatch(CalibError):
    """Hashes or thresholds of two recipes met in one comparison."""


class NotEnoughLabels(CalibError):
    """The labels cannot answer the question."""


class NoThreshold(CalibError):
    """No threshold meets the target, so there is nothing to export."""


class RefutedRule(CalibError):
    """The labels show that the exported rule misses its target."""


class StoreError(CalibError):
    """A store is missing, damaged, unfinished or from a newer calib."""


class CalibWarning(UserWarning):
    """The work was done, with something that the user should know."""


def warn(message: str) -> None:
    """Give a `CalibWarning`."""
    warnings.warn(message, CalibWarning, stacklevel=3)


def tell(message: str) -> None:
    """Say what was done, to a shell's or a notebook's user."""
    LISTENER.get()(message)


def _show_warnings_as_notes() -> None:
    """Show calib's warnings each time that a cell runs, and not in red.

    The user's own filters still come first.
    """
    show_as_usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, CalibWarning):
            show_note(str(message))
        else:
            show_as_usual(message, category, *place, **more)

    warnings.showwarning = show
    warnings.filterwarnings("always", category=CalibWarning, append=True)


if in_notebook():
    _show_warnings_as_notes()
