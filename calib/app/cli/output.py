"""Prints results to standard output, and notes to standard error."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Literal

from calib.errors import BadInput
from calib.text.commands import option
from calib.text.progress import terminal_line
from calib.text.tables import Table
from calib.text.wording import printable

if TYPE_CHECKING:
    import pandas as pd

    from calib.calibration.missed_kinds import MissedKinds
    from calib.calibration.ranking.result import Ranking
    from calib.calibration.robustness.result import Robustness
    from calib.core.listing import Listing

Rows = list[tuple[Any, ...]]

# As text, a row takes many times the memory that it does in a frame.
_ROWS_AT_A_TIME = 20_000
# A longer listing is read by a program, so it gets tabs.
_MOST_ALIGNED = 2000


def note(text: str) -> None:
    """Print to standard error, in place of any progress bar."""
    terminal_line.show("")
    print(printable(text), file=sys.stderr)


def say(*lines: str) -> None:
    """Print to standard output."""
    print(*map(printable, lines), sep="\n")


@dataclass(frozen=True)
class Printer:
    """Prints a command's result in the form that was asked for. The default is for a person.

    It `suggests` no next step where the command goes on by itself.
    """

    as_json: bool = False
    as_csv: bool = False
    suggests: bool = True

    @property
    def for_program(self) -> bool:
        return self.as_json or self.as_csv

    def result(self, document: Mapping[str, Any], *lines: str) -> None:
        """Print the document for a program, or the lines for a person."""
        if self.as_json:
            print(json.dumps(document, default=str, allow_nan=False))
        else:
            say(*lines)

    def table(self, table: "pd.DataFrame | Listing") -> None:
        """Print a table as JSON, as CSV or in columns."""
        if self.as_json and self.as_csv:
            raise BadInput(f"Give {option('json')} or {option('csv')}, not both.")
        columns = list(map(str, table.columns))
        if self.as_json:
            _print_json(columns, _parts(table))
        elif self.as_csv:
            _print_csv(columns, _parts(table))
        else:
            _print_columns(columns, _parts(table), tabs=len(table) > _MOST_ALIGNED)

    def verdict(self, found: "Ranking | Robustness") -> None:
        """Print a result's table, and what it means."""
        if self.for_program:
            self.table(found.to_frame())
            note(f"{found.summary} {found.advice}")
        else:
            say(*titled(found.table), *wrapped(found.summary), *wrapped(found.advice))


def records(frame: "pd.DataFrame") -> list[dict[Any, Any]]:
    """The rows of a frame, with None for what is unknown."""
    from calib.core.listing import rows_of_frame

    return [dict(zip(frame.columns, row, strict=True)) for row in rows_of_frame(frame)]


def missed_kinds_document(missed: "MissedKinds | None") -> dict[str, Any] | None:
    """The kinds of copy that a hash misses, for a JSON document."""
    if missed is None:
        return None
    return {
        "th": missed.th,
        "labelled": missed.labelled,
        "summary": missed.summary,
        "kinds": records(missed.to_frame()),
    }


def titled(table: Table) -> list[str]:
    """The lines of a table with its title and its note. The chosen row gets a star."""
    rows = [
        [f"* {first}" if first == table.chosen else first, *rest] for first, *rest in table.rows
    ]
    return [table.title, *aligned([table.columns, *rows]), *wrapped(table.note), ""]


def paragraphs(*texts: str) -> list[str]:
    """The lines of some paragraphs, each with an empty line after it. Empty texts are left out."""
    return [line for text in texts if text for line in (*wrapped(text), "")]


def explained(terms: Mapping[str, str]) -> list[str]:
    """The lines that say what some terms mean, and an empty one."""
    entries = (f"{term}: {meaning}" for term, meaning in terms.items())
    return [*(line for entry in entries for line in wrapped(entry, lead="  ")), ""]


def aligned(rows: Sequence[Sequence[str]], side: Literal["left", "right"] = "right") -> list[str]:
    """The lines that set these cells in columns."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip_longest(*rows, fillvalue="")]
    pad = str.ljust if side == "left" else str.rjust
    lines = []
    for row in rows:
        # A character may take two places on the screen, or none.
        cells = (
            pad(cell, width + len(cell) - cell_len(cell))
            for cell, width in zip(row, widths, strict=False)
        )
        lines.append("  ".join(cells).rstrip())
    return lines


def wrapped(text: str, *, lead: str = "") -> list[str]:
    """The lines that fit a text to the terminal. A pipe gets one line, which can be searched."""
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    return textwrap.wrap(
        text,
        width,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _parts(table: "pd.DataFrame | Listing") -> Iterator[Rows]:
    """The table's rows, some at a time. An empty table has one part, for its header."""
    from calib.core.listing import Listing, rows_of_frame

    for start in range(0, len(table) or 1, _ROWS_AT_A_TIME):
        part = slice(start, start + _ROWS_AT_A_TIME)
        yield table.where(part).rows() if isinstance(table, Listing) else rows_of_frame(table[part])


def _print_json(columns: list[str], parts: Iterator[Rows]) -> None:
    for number, rows in enumerate(parts):
        documents = [dict(zip(columns, row, strict=True)) for row in rows]
        without_brackets = json.dumps(documents, allow_nan=False)[1:-1]
        sys.stdout.write((", " if number else "[") + without_brackets)
    sys.stdout.write("]\n")


def _print_csv(columns: list[str], parts: Iterator[Rows]) -> None:
    from calib.io.csv_files import to_csv

    for number, rows in enumerate(parts):
        text = to_csv(columns, rows)
        if number:
            _header, _, text = text.partition("\n")
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))


def _print_columns(columns: list[str], parts: Iterator[Rows], *, tabs: bool) -> None:
    for number, rows in enumerate(parts):
        cells = [list(map(_cell, row)) for row in rows]
        if not number:
            cells.insert(0, columns)
        print(*(map("\t".join, cells) if tabs else aligned(cells, "left")), sep="\n")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else printable(str(value))
