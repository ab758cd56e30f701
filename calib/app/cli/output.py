"""Prints results to standard output, and notes to standard error."""

from __future__ import annotations

import json
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain
from typing import TYPE_CHECKING, Any

from calib.errors import BadInput
from calib.media.names import printable

if TYPE_CHECKING:
    import pandas as pd

    from calib.analyses.ranking.result import Ranking
    from calib.analyses.robustness.result import Robustness
    from calib.library import Library
    from calib.text.wording import Table

# As text, a row takes many times the memory that it does in a frame.
_ROWS_AT_A_TIME = 20_000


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
    from calib.app.lab import serve_view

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
    starts = range(0, len(frame) or 1, _ROWS_AT_A_TIME)
    parts = [frame.iloc[start : start + _ROWS_AT_A_TIME] for start in starts]
    if as_json:
        for number, part in enumerate(parts):
            listed = json.dumps(records(part), allow_nan=False)[1:-1]
            sys.stdout.write((", " if number else "[") + listed)
        print("]")
    elif as_csv:
        from calib.io.csv_files import frame_csv

        for number, part in enumerate(parts):
            text = frame_csv(part).partition("\n")[2] if number else frame_csv(part)
            sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    else:
        widths = _widths(chain([list(frame.columns)], *map(_cells, parts)))
        for row in chain([list(frame.columns)], *map(_cells, parts)):
            print(_padded(row, "<", widths))


def verdict(found: Ranking | Robustness, *, as_json: bool, as_csv: bool) -> None:
    """A result's table, and what it means."""
    if as_json or as_csv:
        table(found.to_frame(), as_json=as_json, as_csv=as_csv)
        return note(f"{found.summary} {found.advice}")
    result({}, *titled(found.table), *wrapped(found.summary), *wrapped(found.advice), as_json=False)


def _cells(frame: pd.DataFrame) -> Iterator[list[str]]:
    for record in records(frame):
        yield list(map(_cell, record.values()))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else printable(str(value))


def titled(table: Table) -> list[str]:
    rows = [[f"{'* ' * table.is_chosen(row)}{row[0]}", *row[1:]] for row in table.rows]
    return [table.title, *aligned([table.columns, *rows], ">"), *wrapped(table.note), ""]


def aligned(rows: Sequence[Sequence[str]], side: str) -> list[str]:
    widths = _widths(rows)
    return [_padded(row, side, widths) for row in rows]


def _widths(rows: Iterable[Sequence[str]]) -> list[int]:
    lengths = (list(map(len, row)) for row in rows)
    return reduce(lambda most, row: list(map(max, most, row)), lengths)


def _padded(row: Sequence[str], side: str, widths: Sequence[int]) -> str:
    cells = (f"{cell:{side}{width}}" for cell, width in zip(row, widths, strict=True))
    return "  ".join(cells).rstrip()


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
