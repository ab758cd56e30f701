"""Reads tables as spreadsheets and editors save them, and writes tables that they open safely."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress, islice, tee
from operator import itemgetter
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from calib.core.media.names import MEDIA_SUFFIXES
from calib.core.text_files import MAX_TABLE_BYTES, export_lines
from calib.errors import BadInput

if TYPE_CHECKING:
    import pandas as pd

Columns = Mapping[str, Sequence[str]]

NO_COLUMNS: Columns = {}
PATH_COLUMNS = ("file", "filename", "filepath", "image", "imagepath", "fullpath")
NOT_UTF8 = 'is not UTF-8 (save the table as "CSV UTF-8")'
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 50
_PATH_COLUMNS = ("path", "a", "b", "match", "query")
_PROBLEMS_SHOWN = 5
# What psql prints under the header, and under the last row.
_PSQL_FRAME = re.compile(r"-+(\+-+)+|\([0-9]+ rows?\)")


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
    top, every = tee(export_lines(table, remedy, limit=limit))
    widest = {name: [*others, *last_resort.get(name, ())] for name, others in columns.items()}
    delimiter, header_line, header = _find_header(table, top, widest)
    del top  # or it would hold on to every line
    lines = islice(every, header_line, None)
    places = [place_of(table, header, [name], columns[name], widest[name]) for name in columns]
    places += [header.index(name) if name in header else len(header) for name in optional]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    first, read, cells_of = places[0], 0, itemgetter(*places)
    # Nearly every row has a cell for each column, and begins like neither a comment nor the header.
    unusual = re.compile(rf"\s*$|#|[\W_]*{'[^a-z0-9]*'.join(header[first][:3])}", re.I).match
    try:
        for row in reader:
            number, read = header_line + read + 1, reader.line_num
            if len(row) == len(header) and not unusual(row[first]) and row[0][:1] != "#":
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
    guarded = [column in (*_PATH_COLUMNS, "by") for column in columns]
    text = io.StringIO()
    plain, quoted = csv.writer(text), csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    plain.writerow(columns)
    for row in rows:
        cells = [
            f"./{cell}" if is_path and re.match(r"[=+\-@\s]", str(cell)) else cell
            for cell, is_path in zip(row, guarded, strict=True)
        ]
        # A spreadsheet that also splits at these would find a formula in the middle of a name.
        splits = any(re.search("[;\t]", str(cell)) for cell in compress(cells, guarded))
        (quoted if splits else plain).writerow(cells)
    return text.getvalue()


def frame_csv(frame: "pd.DataFrame") -> str:
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    return to_csv(list(map(str, frame.columns)), rows)


def _find_header(table: Path, lines: Iterator[str], columns: Columns) -> tuple[str, int, list[str]]:
    """The delimiter, the number of lines above the data, and the columns' keys."""
    filled = (line for line in enumerate(lines, start=1) if line[1].strip())
    readings = [
        (mark, number, next(csv.reader([line[:100_000]], delimiter=mark, skipinitialspace=True)))
        for number, line in islice(filled, _TITLE_ROWS)
        for mark in _DELIMITERS
    ]
    for delimiter, number, cells in readings:
        header = [column_key(cell) for cell in cells]
        if all({name, *others} & set(header) for name, others in columns.items()):
            return delimiter, number, header
    # With no header at all, the first line must be just the columns, in their usual order.
    paths = [name in _PATH_COLUMNS for name in columns]
    for delimiter, _, cells in readings[: len(_DELIMITERS)]:
        if list(map(_names_media, cells)) == paths:
            return delimiter, 0, list(columns)
    raise BadInput(
        f"{table} has no header row naming the columns {', '.join(columns)}. "
        f"Add the line `{','.join(columns)}` above the data."
    )


def _is_comment(row: Sequence[str]) -> bool:
    if len(row) == 1 and _PSQL_FRAME.fullmatch(row[0]):
        return True
    return row[0].startswith("# ") and not any(map(_names_media, row))


def _names_media(cell: str) -> bool:
    return PurePath(cell.strip()).suffix.lower() in MEDIA_SUFFIXES


def place_of(table: Path, header: list[str], *spellings: Sequence[str]) -> int:
    """By the first of the lists of `spellings` that has a column."""
    found = ([place for place, cell in enumerate(header) if cell in own] for own in spellings)
    places, name = next(filter(None, found)), spellings[0][0]
    if len(places) > 1:
        raise BadInput(f"{table} has {len(places)} columns that could be `{name}`. Keep one.")
    return places[0]


def column_key(cell: str) -> str:
    return "".join(filter(str.isalnum, cell)).lower()
