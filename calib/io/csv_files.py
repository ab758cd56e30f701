"""Reads tables as spreadsheets and editors save them, and writes tables that they open safely."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, islice, tee
from operator import itemgetter
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from calib.core.media.names import MEDIA_SUFFIXES
from calib.core.text_files import MAX_TABLE_BYTES, export_lines
from calib.errors import BadInput

if TYPE_CHECKING:
    import pandas as pd

# Maps each column's usual name to its other spellings.
Columns = Mapping[str, Sequence[str]]

NO_COLUMNS: Columns = {}
PATH_COLUMNS = ("file", "filename", "filepath", "image", "imagepath", "fullpath")
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 50
_LONGEST_HEADER = 100_000
# The columns of calib's tables that hold a path.
_HOLDING_PATHS = ("path", "a", "b", "match", "query")
# What psql prints under the header, and under the last row.
_PSQL_FRAME = re.compile(r"-+(\+-+)+|\([0-9]+ rows?\)")


class _Header(NamedTuple):
    """How a table begins: its delimiter, the lines above its data, and its columns' keys."""

    delimiter: str
    lines: int
    keys: list[str]


def read_rows(
    table: Path,
    columns: Columns,
    *,
    optional: Sequence[str] = (),
    last_resort: Columns = NO_COLUMNS,
    limit: int = MAX_TABLE_BYTES,
) -> Iterator[tuple[int, list[str]]]:
    """Yields each row's line number and its cells in `columns`, then in `optional`.

    `columns` maps each name to its other spellings, and `last_resort` to those that serve where
    none of these is there. Bytes that are not UTF-8 pass through as they do in file names.
    """
    remedy = 'Check the path; from a spreadsheet, save the table as "CSV UTF-8".'
    top_lines, lines = tee(export_lines(table, remedy, limit=limit))
    widest = {name: [*others, *last_resort.get(name, ())] for name, others in columns.items()}
    delimiter, header_lines, header = _find_header(table, top_lines, widest)
    del top_lines  # or it would hold on to every line
    places = [
        column_place(table, header, [[name], columns[name], widest[name]]) for name in columns
    ]
    # Each row gains an empty last cell, which stands for the optional columns that are absent.
    places += [header.index(name) if name in header else len(header) for name in optional]
    cells_of = itemgetter(*places)
    first = places[0]
    # Nearly every row has a cell for each column, and begins like neither a comment nor the header.
    is_unusual = re.compile(rf"\s*$|#|[\W_]*{'[^a-z0-9]*'.join(header[first][:3])}", re.I).match
    reader = csv.reader(
        islice(lines, header_lines, None), delimiter=delimiter, skipinitialspace=True
    )
    next_number = header_lines + 1
    try:
        for row in reader:
            number = next_number
            next_number = header_lines + reader.line_num + 1  # a quoted cell may span lines
            if len(row) == len(header) and not is_unusual(row[first]) and row[0][:1] != "#":
                row.append("")
                yield number, [*map(str.strip, cells_of(row))]
                continue
            if not "".join(row).strip() or _is_comment(row):
                continue
            if len(row) < len(header) and re.search("[\r\n]", row[-1]):
                raise BadInput(f"{table}, row {number}: a quote is never closed. Close it.")
            if "".join(row[len(header) :]).strip():
                raise BadInput(
                    f"{table}, row {number}: there are more cells than the header has. "
                    f"Put a name that contains {delimiter!r} in double quotes."
                )
            row += [""] * (len(header) + 1 - len(row))
            repeats_header = column_key(row[first]) == header[first] and all(
                column_key(cell) == name for cell, name in zip(row, header, strict=False)
            )
            if not repeats_header:
                yield number, [row[place].strip() for place in places]
    except csv.Error as error:
        raise BadInput(f"{table}, row {next_number}: {error}. Check its quotes.") from error


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table as CSV text that a spreadsheet opens safely.

    A path that a spreadsheet would run as a formula gains `./`, which names the same file.
    """
    guarded = [column in (*_HOLDING_PATHS, "by") for column in columns]
    text = io.StringIO()
    plain = csv.writer(text)
    quoted = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    plain.writerow(columns)
    for row in rows:
        cells = [
            f"./{cell}" if is_path and re.match(r"[=+\-@\s]", str(cell)) else cell
            for cell, is_path in zip(row, guarded, strict=True)
        ]
        # A spreadsheet that also splits at these would find a formula in the middle of a name.
        splits = any(re.search("[;\t]", str(cell)) for cell in compress(cells, guarded))
        writer = quoted if splits else plain
        writer.writerow(cells)
    return text.getvalue()


def frame_csv(frame: "pd.DataFrame") -> str:
    """Return a DataFrame as `to_csv` writes it, with missing values left empty."""
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    return to_csv(list(map(str, frame.columns)), rows)


def _find_header(table: Path, lines: Iterator[str], columns: Columns) -> _Header:
    """Find the first line that names all the `columns`, under any of the delimiters."""
    filled = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    readings = [
        (delimiter, number, _split(line[:_LONGEST_HEADER], delimiter))
        for number, line in islice(filled, _MOST_TITLE_ROWS)
        for delimiter in _DELIMITERS
    ]
    for delimiter, number, cells in readings:
        keys = [column_key(cell) for cell in cells]
        if all({name, *others} & set(keys) for name, others in columns.items()):
            return _Header(delimiter, number, keys)
    # With no header at all, the first line must be just the columns, in their usual order.
    holds_path = [name in _HOLDING_PATHS for name in columns]
    for delimiter, _, cells in readings[: len(_DELIMITERS)]:
        if list(map(_names_media, cells)) == holds_path:
            return _Header(delimiter, 0, list(columns))
    raise BadInput(
        f"{table} has no header row naming the columns {', '.join(columns)}. "
        f"Add the line `{','.join(columns)}` above the data."
    )


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _is_comment(row: Sequence[str]) -> bool:
    if len(row) == 1 and _PSQL_FRAME.fullmatch(row[0]):
        return True
    return row[0].startswith("# ") and not any(map(_names_media, row))


def _names_media(cell: str) -> bool:
    return PurePath(cell.strip()).suffix.lower() in MEDIA_SUFFIXES


def column_place(table: Path, header: list[str], spellings: Sequence[Sequence[str]]) -> int:
    """Find a column by the first list of `spellings` that names one. Two such are refused."""
    found = ([place for place, key in enumerate(header) if key in names] for names in spellings)
    places = next(filter(None, found))
    name = spellings[0][0]
    if len(places) > 1:
        raise BadInput(f"{table} has {len(places)} columns that could be `{name}`. Keep one.")
    return places[0]


def column_key(cell: str) -> str:
    """Reduce a column's name to lower-case letters and digits, so that spellings compare."""
    return "".join(filter(str.isalnum, cell)).lower()
