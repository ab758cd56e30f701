"""The error family. Each message says what happened and what to do next."""

import warnings


class CalibError(Exception):
    """A problem that the user can put right."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this instead of a stack trace.
        return [f"{type(self).__name__}: {self}"]


class BadInput(CalibError):
    """A folder, table, config or option cannot be used as given."""


class UnreadableFile(CalibError):
    """A media file has no fingerprint."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"{self.path} cannot be read: {self.reason}."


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
    warnings.warn(message, CalibWarning, stacklevel=3)
