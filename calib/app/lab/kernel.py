"""Sets a kernel up, so that a notebook of plain calls runs to its end on any library."""

import ast
from collections.abc import Iterator
from functools import cache, partial
from traceback import walk_tb
from typing import Any

import pandas as pd

from calib.errors import NotApplicable, NotEnoughLabels, NoThreshold, RecipeMismatch, RefutedRule
from calib.library import Library
from calib.text.notebook import kernel_shell, show_note

# These say that the library has nothing for a call yet, and not that the call is wrong.
_NOT_YET = NotApplicable, NotEnoughLabels, NoThreshold, RecipeMismatch, RefutedRule
# Each of calib's frames of files has one of these.
_TELLING_COLUMNS = {"status", "exact", "label", "spare", "kept", "labelled"}
# The names that these set are not the notebook's.
_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension


def prepare_kernel(library: Library) -> None:
    """Make the kernel skip the cells that do not apply, and show frames of files with thumbnails.

    Outside a notebook it does nothing.
    """
    if shell := kernel_shell():
        _skip_cells_in(shell)
        html = shell.display_formatter.formatters["text/html"]
        html.for_type(pd.DataFrame, partial(_frame_html, library))


class _CellSkipper:
    """Ends a cell that does not apply with one line, and lets the next one run.

    The names that the cell failed to set are removed, or the next cells would use those of its last
    run. A cell that needs one of them is skipped too.
    """

    def __init__(self) -> None:
        self._unset: set[str] = set()  # the names that skipped cells would have set
        self._stop: tuple[BaseException, int] | None = None  # why the cell ended, and at which line

    def on_error(self, shell: Any, *exc_info: Any, **_options: Any) -> Any:
        _, error, traceback = exc_info
        if isinstance(error, NameError) and error.name not in self._unset:
            return shell.showtraceback(exc_info)
        cell = shell.user_global_ns
        lines = (line for frame, line in walk_tb(traceback) if frame.f_globals is cell)
        self._stop = error, next(lines, 1)

    def after_cell(self, result: Any) -> None:
        if self._stop is None:
            return
        error, line = self._stop
        self._stop = None
        shell = kernel_shell()
        result.error_in_exec = None
        statements = ast.parse(shell.transform_cell(result.info.raw_cell)).body
        skipped = [statement for statement in statements if (statement.end_lineno or line) >= line]
        nodes = [node for statement in skipped for node in _outer_nodes(statement)]
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._unset.add(node.id)
                shell.user_ns.pop(node.id, None)
        show_note(_note(error, nodes))


def _outer_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The node and all that it holds, apart from what has a scope of its own."""
    if not isinstance(node, _SCOPES):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _outer_nodes(child)


def _note(error: BaseException, skipped: list[ast.AST]) -> str:
    """Say why a cell was skipped. An export that ran and failed says itself what stays."""
    if not isinstance(error, NameError):
        return f"Skipped. {error}"
    note = "Skipped, since it needs a cell above that was skipped."
    if any(isinstance(node, ast.Attribute) and node.attr in ("export", "save") for node in skipped):
        return f"{note} Nothing was written, so any older file stays as it was."
    return note


@cache
def _skip_cells_in(shell: Any) -> None:
    """Install the handlers, once for each shell."""
    skipper = _CellSkipper()
    shell.set_custom_exc((*_NOT_YET, NameError), skipper.on_error)
    shell.events.register("post_run_cell", skipper.after_cell)


def _frame_html(library: Library, frame: Any) -> str | None:
    names = set(frame.columns)
    of_files = ("path" in names or names >= {"a", "b"}) and names & _TELLING_COLUMNS
    html: str | None = (library.show(frame) if of_files else frame)._repr_html_()
    return html
