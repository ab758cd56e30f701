"""Prints results to standard output, and notes to standard error."""

import json
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from calib.errors import BadInput
from calib.text.progress import terminal_line
from calib.text.tables import Table
from calib.text.wording import printable

if TYPE_CHECKING:
    import pandas as pd

    from calib.calibration.ranking.result import Ranking
    from calib.calibration.robustness.result import Robustness

# As text, a row takes many times the memory that it does in a frame.
_ROWS_AT_A_TIME = 20_000
# A longer listing is read by a program, and aligning it would take minutes. It gets tabs.
_MOST_ALIGNED = 2000


def note(text: str) -> None:
    terminal_line.show("")
    print(printable(text), file=sys.stderr)


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n")


class Printer(NamedTuple):
    as_json: bool
    as_csv: bool

    def result(self, document: Mapping[str, Any], *lines: str) -> None:
        """The document for a program, or the lines for a person."""
        if self.as_json:
            print(json.dumps(document, default=str, allow_nan=False))
        else:
            say(*lines)

    def table(self, frame: "pd.DataFrame") -> None:
        from calib.io.csv_files import frame_csv

        if self.as_json and self.as_csv:
            raise BadInput("Give --json or --csv, not both.")
        for start in range(0, len(frame) or 1, _ROWS_AT_A_TIME):
            part = frame.iloc[start : start + _ROWS_AT_A_TIME]
            if self.as_json:
                listed = json.dumps(records(part), allow_nan=False)[1:-1]
                sys.stdout.write((", " if start else "[") + listed)
            elif self.as_csv:
                text = frame_csv(part).partition("\n")[2] if start else frame_csv(part)
                sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
            else:
                cells = (list(map(_cell, record.values())) for record in records(part))
                rows = [list(frame.columns), *cells][bool(start) :]
                is_long = len(frame) > _MOST_ALIGNED
                print(*(map("\t".join, rows) if is_long else aligned(rows, "left")), sep="\n")
        sys.stdout.write("]\n" * self.as_json)

    def verdict(self, found: "Ranking | Robustness") -> None:
        """A result's table, and what it means."""
        if any(self):
            self.table(found.to_frame())
            return note(f"{found.summary} {found.advice}")
        say(*titled(found.table), *wrapped(found.summary), *wrapped(found.advice))


def records(frame: "pd.DataFrame") -> list[dict[Any, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def titled(table: Table) -> list[str]:
    rows = [["* " * (first == table.chosen) + first, *rest] for first, *rest in table.rows]
    return [table.title, *aligned([table.columns, *rows]), *wrapped(table.note), ""]


def aligned(rows: Sequence[Sequence[str]], side: Literal["left", "right"] = "right") -> list[str]:
    from rich import console, table, text

    grid = table.Table.grid(*(table.Column(justify=side) for _ in rows[0]), padding=(0, 2))
    for row in rows:
        grid.add_row(*map(text.Text, row))  # as Text, a name is never read as markup
    lines = console.Console(width=1_000_000).render_lines(grid, pad=False)
    return ["".join(part.text for part in line).rstrip() for line in lines]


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


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else printable(str(value))
