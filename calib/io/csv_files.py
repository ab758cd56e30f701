"""Reads tables as spreadsheets and editors save them, and writes tables that they open safely."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice, tee
from pathlib import Path, PurePath
from typing import NamedTuple

from calib.core.media.names import MEDIA_SUFFIXES
from calib.core.text_files import MAX_TABLE_BYTES, export_lines
from calib.errors import BadInput

# Maps each column's usual name to its other spellings.
Columns = Mapping[str, Sequence[str]]
_NumberedRows = tuple[Sequence[int], Sequence[list[str]]]

NO_COLUMNS: Columns = {}
PATH_COLUMNS = ("file", "filename", "filepath", "image", "imagepath", "fullpath")
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 50
_LONGEST_HEADER = 100_000
# Rows are read in blocks of about this many characters, so that long rows need little memory.
_BLOCK_CHARACTERS = 25_000
# The columns of calib's tables that hold a path.
_HOLDING_PATHS = ("path", "a", "b", "match", "query")
_STARTS_FORMULA = r"[=+\-@\s]"
# A spreadsheet that also splits at these would find a formula in the middle of a name.
_SPLITS_CELL = "[;\t]"
# What psql prints under the header, and under the last row.
_PSQL_FRAME = re.compile(r"-+(\+-+)+|\([0-9]+ rows?\)")


class _Header(NamedTuple):
    """How a table begins: its delimiter, the lines above its data, and its columns' keys."""

    delimiter: str
    lines: int
    keys: list[str]


class Block(NamedTuple):
    """Some rows of a table: their `numbers`, and their cells by column."""

    numbers: Sequence[int]
    columns: Sequence[Sequence[str]]

    def rows(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Yield each row's number and its cells."""
        return zip(self.numbers, zip(*self.columns, strict=True), strict=True)


def read_blocks(
    table: Path,
    columns: Columns,
    *,
    optional: Sequence[str] = (),
    last_resort: Columns = NO_COLUMNS,
    limit: int = MAX_TABLE_BYTES,
) -> Iterator[Block]:
    """Yields the rows in blocks, with their line numbers and the `columns`, then the `optional`.

    `columns` maps each name to its other spellings, and `last_resort` to those that serve where
    none of these is there. Bytes that are not UTF-8 pass through as they do in file names.
    """
    remedy = 'Check the path; from a spreadsheet, save the table as "CSV UTF-8".'
    top_lines, lines = tee(export_lines(table, remedy, limit=limit))
    widest = {name: [*others, *last_resort.get(name, ())] for name, others in columns.items()}
    header = _find_header(table, top_lines, widest)
    del top_lines  # or it would hold on to every line
    keys = header.keys
    places = [column_place(table, keys, [[name], columns[name], widest[name]]) for name in columns]
    # An empty last column stands for the optional ones that are absent.
    places += [keys.index(name) if name in keys else len(keys) for name in optional]
    for numbers, rows in _split_lines(table, lines, header):
        cells = _by_column(rows)
        if not _are_all_data(cells, header, first=places[0]):
            numbers, rows = _data_among(table, numbers, rows, header=header, first=places[0])
            cells = _by_column(rows)
        if rows:
            stripped = {len(keys): [""] * len(rows)}
            for place in {*places} - {len(keys)}:
                stripped[place] = list(map(str.strip, cells[place]))
            yield Block(numbers, [stripped[place] for place in places])


def _by_column(rows: Sequence[list[str]]) -> list[tuple[str, ...]]:
    """Turn rows into columns. There are none if the rows differ in length."""
    try:
        return list(zip(*rows, strict=True))
    except ValueError:
        return []


def _split_lines(table: Path, lines: Iterator[str], header: _Header) -> Iterator[_NumberedRows]:
    """Yield the rows under the header in blocks. The rows before a fault come before its error."""
    below = islice(lines, header.lines, None)
    reader = csv.reader(below, delimiter=header.delimiter, skipinitialspace=True)
    first_number = next_number = header.lines + 1
    rows_at_once = 1
    while True:
        rows: list[list[str]] = []
        fault = None
        try:
            rows.extend(islice(reader, rows_at_once))
        except (csv.Error, BadInput) as error:
            fault = error
        if rows:
            starts: Sequence[int] = range(next_number, next_number + len(rows) + 1)
            if fault or starts[-1] != first_number + reader.line_num:
                starts = list(accumulate(map(_count_lines, rows), initial=next_number))
            next_number = starts[-1]
            yield starts[:-1], rows
            row_length = len(",".join(rows[-1])) + 1
            rows_at_once = min(2 * rows_at_once, _BLOCK_CHARACTERS // row_length + 1)
        if isinstance(fault, csv.Error):
            raise BadInput(f"{table}, row {next_number}: {fault}. Check its quotes.") from fault
        if fault:
            raise fault
        if not rows:
            return


def _count_lines(row: list[str]) -> int:
    """Count the lines that a row took, since a quoted cell may span several."""
    return 1 + len(re.findall("\r\n?|\n", ",".join(row)))


def _are_all_data(columns: Sequence[Sequence[str]], header: _Header, *, first: int) -> bool:
    """Whether every row has a cell for each column, and begins like neither comment nor header.

    Nearly all rows do. `first` is the place of a column that no row of data leaves empty.
    """
    if len(columns) != len(header.keys):
        return False
    like_header = "[^a-z0-9]*".join(header.keys[first][:3])
    # No cell holds a zero byte, so one search serves for all of them.
    unusual = re.compile(rf"\0(?:\s*\0|#|(?:[^\w\0]|_)*{like_header})", re.IGNORECASE)
    firsts = "\0".join(["", *columns[first], ""])
    leftmost = "\0".join(["", *columns[0]])
    return not unusual.search(firsts) and "\0#" not in leftmost


def _data_among(
    table: Path, numbers: Sequence[int], rows: Sequence[list[str]], *, header: _Header, first: int
) -> _NumberedRows:
    """Drop the blank rows, the comments and any repeated header. Give the rest the full width."""
    keys = header.keys
    data_numbers = []
    data = []
    for number, row in zip(numbers, rows, strict=True):
        if not "".join(row).strip() or _is_comment(row):
            continue
        if len(row) < len(keys) and re.search("[\r\n]", row[-1]):
            raise BadInput(f"{table}, row {number}: a quote is never closed. Close it.")
        if "".join(row[len(keys) :]).strip():
            raise BadInput(
                f"{table}, row {number}: there are more cells than the header has. "
                f"Put a name that contains {header.delimiter!r} in double quotes."
            )
        cells = row[: len(keys)] + [""] * (len(keys) - len(row))
        if column_key(cells[first]) != keys[first] or list(map(column_key, cells)) != keys:
            data_numbers.append(number)
            data.append(cells)
    return data_numbers, data


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table as CSV text that a spreadsheet opens safely.

    A path that a spreadsheet would run as a formula gains `./`, which names the same file.
    """
    guarded = [place for place, name in enumerate(columns) if name in (*_HOLDING_PATHS, "by")]
    text = io.StringIO()
    plain = csv.writer(text)
    quoted = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    plain.writerow(columns)
    rows = list(rows)
    # Nearly all tables have no such name, which one search shows.
    names = "\0".join(["", *(str(row[place]) for place in guarded for row in rows)])
    if not (re.search(f"\0{_STARTS_FORMULA}", names) or re.search(_SPLITS_CELL, names)):
        plain.writerows(rows)
        return text.getvalue()
    for row in rows:
        cells = list(row)
        for place in guarded:
            if re.match(_STARTS_FORMULA, str(cells[place])):
                cells[place] = f"./{cells[place]}"
        splits = any(re.search(_SPLITS_CELL, str(cells[place])) for place in guarded)
        writer = quoted if splits else plain
        writer.writerow(cells)
    return text.getvalue()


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
