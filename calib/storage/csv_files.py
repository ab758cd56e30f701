"""Reads tables as spreadsheets and editors save them, and writes tables that they open safely."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from calib.errors import BadInput

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_BYTES = 1_000_000_000
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 50
_PATH_COLUMNS = ("path", "a", "b")
_PROBLEMS_SHOWN = 5


def read_rows(
    table: Path,
    columns: Mapping[str, Sequence[str]],
    *,
    optional: Sequence[str] = (),
    raw_names: bool = True,
) -> Iterator[tuple[int, list[str]]]:
    """Yields each row's line number and its cells in `columns`, then in `optional`.

    `columns` maps each name to its other spellings. With `raw_names`, bytes that are not UTF-8
    pass through as they do in file names.
    """
    lines = io.StringIO(_read_text(table, raw_names))
    delimiter, header_line, header = _find_header(table, lines, columns)
    places = [_place(table, header, name, others) for name, others in columns.items()]
    places += [header.index(name) if name in header else len(header) for name in optional]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    first, read = places[0], 0
    try:
        for row in reader:
            number, read = header_line + read + 1, reader.line_num
            if not any(cell.strip() for cell in row):
                continue
            if len(row) < len(header) and "\n" in row[-1]:
                raise BadInput(f"{table}, row {number}: a quote is never closed. Close it.")
            if any(cell.strip() for cell in row[len(header) :]):
                raise BadInput(
                    f"{table}, row {number}: there are more cells than the header has. "
                    f"Put a name that contains {delimiter!r} in double quotes."
                )
            row += [""] * (len(header) + 1 - len(row))
            repeats_header = _key(row[first]) == header[first] and all(
                _key(cell) == name for cell, name in zip(row, header, strict=False)
            )
            if not repeats_header:
                yield number, [row[place].strip() for place in places]
    except csv.Error as error:
        number = header_line + read + 1
        raise BadInput(f"{table}, row {number}: {error}. Check its quotes.") from error


def refuse(table: Path, problems: Sequence[str], remedy: str) -> None:
    """Raises if there are any problems, naming the first few."""
    if problems:
        raise BadInput(f"{table} cannot be used: {summarise(problems)}. {remedy}")


def summarise(problems: Sequence[str]) -> str:
    hidden = len(problems) - _PROBLEMS_SHOWN
    return "; ".join(problems[:_PROBLEMS_SHOWN]) + (f"; and {hidden:,} more" if hidden > 0 else "")


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A path that a spreadsheet would run as a formula gains `./`, which names the same file."""
    guarded = [column in _PATH_COLUMNS for column in columns]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    for row in rows:
        writer.writerow(
            f"./{cell}" if is_path and re.match(r"[=+\-@\s]", str(cell)) else cell
            for cell, is_path in zip(row, guarded, strict=True)
        )
    return text.getvalue()


def frame_csv(frame: "pd.DataFrame") -> str:
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    return to_csv(list(map(str, frame.columns)), rows)


def _read_text(table: Path, raw_names: bool) -> str:
    not_text = f'{table} is not UTF-8 text. Save it as "CSV UTF-8".'
    try:
        if table.stat().st_size > MAX_TABLE_BYTES:
            raise BadInput(f"{table} is over the limit of {MAX_TABLE_BYTES:,} bytes for a table.")
        text = table.read_text("utf-8-sig", "surrogateescape" if raw_names else "strict")
    except OSError as error:
        raise BadInput(f"{table} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise BadInput(not_text) from error
    if "\0" in text:
        raise BadInput(not_text)
    return text


def _find_header(
    table: Path, lines: Iterator[str], columns: Mapping[str, Sequence[str]]
) -> tuple[str, int, list[str]]:
    """Reads `lines` as far as the header, and no further."""
    filled = (line for line in enumerate(lines, start=1) if line[1].strip())
    for number, line in islice(filled, _TITLE_ROWS):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
            header = [_key(cell) for cell in cells]
            if all({name, *others} & set(header) for name, others in columns.items()):
                return delimiter, number, header
    raise BadInput(
        f"{table} has no header row naming the columns {', '.join(columns)}. "
        f"Add the line `{','.join(columns)}` above the data."
    )


def _place(table: Path, header: list[str], name: str, others: Sequence[str]) -> int:
    spellings = [name] if name in header else others
    places = [place for place, cell in enumerate(header) if cell in spellings]
    if len(places) > 1:
        raise BadInput(f"{table} has {len(places)} columns that could be `{name}`. Keep one.")
    return places[0]


def _key(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).lower()
