"""Prints results to standard output, and notes to standard error."""

from __future__ import annotations

import json
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from calib.errors import BadInput
from calib.media.names import printable

if TYPE_CHECKING:
    import pandas as pd

    from calib.library import Library


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def result(document: Mapping[str, Any], *lines: str, as_json: bool) -> None:
    """The document for a program, or the lines for a person."""
    if as_json:
        print(json.dumps(document, default=str, allow_nan=False))
    else:
        print(*map(printable, lines), sep="\n")


def serve(
    library: Library,
    view: str,
    options: Mapping[str, Any],
    port: int | None,
    no_browser: bool,
    scheduler: str | None,
) -> None:
    from calib.lab import serve_view

    serve_view(
        library,
        view,
        options,
        scheduler=scheduler,
        port=port,
        browser=not no_browser,
        announce=lambda address: note(f"Open {address} in a browser. Ctrl-C here stops the page."),
    )


def records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def table(frame: pd.DataFrame, *, as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise BadInput("Give --json or --csv, not both.")
    if as_json:
        print(json.dumps(records(frame), allow_nan=False))
        return
    if as_csv:
        from calib.storage.csv_files import frame_csv

        sys.stdout.buffer.write(frame_csv(frame).encode(errors="surrogateescape"))
        return
    cells = [list(map(_cell, record.values())) for record in records(frame)]
    print(*aligned([list(frame.columns), *cells], "<"), sep="\n")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else printable(str(value))


def aligned(rows: Sequence[Sequence[str]], side: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(f"{cell:{side}{width}}" for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]


def wrapped(text: str, *, lead: str = "") -> list[str]:
    """Broken to fit a terminal. A pipe gets whole sentences, which can be searched."""
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    return textwrap.wrap(
        text,
        width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )
