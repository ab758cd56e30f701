"""Sets a kernel up, so that a notebook of plain calls runs to its end on any library."""

import ast
from functools import cache, partial
from typing import Any

import pandas as pd

from calib.errors import NotApplicable, NotEnoughLabels, NoThreshold, RecipeMismatch, RefutedRule
from calib.library import Library
from calib.text.guidance import as_calls
from calib.text.notebook import kernel_shell, show_note

# These say that the library has nothing for a call yet, and not that the call is wrong.
_NOT_YET = NotApplicable, NotEnoughLabels, NoThreshold, RecipeMismatch, RefutedRule
# Each of calib's frames of files has one of these.
_OWN_COLUMNS = {"status", "exact", "label", "spare", "kept", "labelled"}


def prepare_kernel(library: Library) -> None:
    """Outside a notebook it does nothing."""
    if shell := kernel_shell():
        _skipping(shell)
        html = shell.display_formatter.formatters["text/html"]
        html.for_type(pd.DataFrame, partial(_frame_html, library))


class _Skipping:
    """Ends a cell with a line, and lets the next one run. So too a cell that needs its names."""

    def __init__(self) -> None:
        self._unset: set[str] = set()  # the names that skipped cells would have set
        self._skipped = False

    def caught(self, shell: Any, *about: Any, **_options: Any) -> Any:
        error = about[1]
        if not isinstance(error, NameError):
            show_note(f"Skipped. {as_calls(str(error))}")
        elif error.name in self._unset:
            show_note("Skipped, since it needs a cell above that was skipped.")
        else:
            return shell.showtraceback(about)
        self._skipped = True

    def ran(self, result: Any) -> None:
        if self._skipped:
            self._skipped, result.error_in_exec = False, None
            code = ast.parse(kernel_shell().transform_cell(result.info.raw_cell))
            names = (own for own in ast.walk(code) if isinstance(own, ast.Name))
            self._unset |= {own.id for own in names if isinstance(own.ctx, ast.Store)}


@cache
def _skipping(shell: Any) -> None:
    skipping = _Skipping()
    shell.set_custom_exc((*_NOT_YET, NameError), skipping.caught)
    shell.events.register("post_run_cell", skipping.ran)


def _frame_html(library: Library, frame: Any) -> str | None:
    names = set(frame.columns)
    of_files = ("path" in names or names >= {"a", "b"}) and names & _OWN_COLUMNS
    html: str | None = (library.show(frame) if of_files else frame)._repr_html_()
    return html
