"""Reads paths and hashes from a table, or from JSON."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from calib.core.text_files import read_json
from calib.errors import BadInput
from calib.io.csv_files import NOT_UTF8, PATH_COLUMNS, column_key, refuse
from calib.io.hash_encodings import UNCHANGED
from calib.io.paths import has_stray_bytes, is_tidy, tidy_path
from calib.io.user_tables import UserTable
from calib.text.commands import option

_COLUMNS = {"path": PATH_COLUMNS, "hash": ("phash", "dhash", "ahash", "hex")}
_TIME_COLUMNS = ("time", "timestamp", "seconds", "sec", "t")
_FRAME_COLUMNS = ("frame", "framenumber", "frameindex", "bucket")
_DATE_COLUMNS = ("date", "modified", "mtime", "order")
_SHAPES = 'Write {"path": "hash", ...}, or a list of objects that each have a path and a hash.'


class Listed(NamedTuple):
    """`number` counts rows, or entries of JSON. The last three are empty if not given."""

    number: int
    path: str
    hash: str
    time: str
    frame: str
    date: str


class HashList(NamedTuple):
    rows: list[Listed]
    unit: str

    def where(self, place: int) -> str:
        return f"{self.unit} {self.rows[place].number}"


def read_hash_list(table: UserTable, root: Path) -> HashList:
    file, is_json = table.file, table.is_json
    unit, rows, problems = "entry" if is_json else "row", [], []
    for row in map(Listed._make, _entries(table) if is_json else _rows(table)):
        try:
            rows.append(
                row if is_tidy(row.path) else row._replace(path=listed_path(row.path, root))
            )
        except ValueError as error:
            problems.append(f"{unit} {row.number}: {error}")
    refuse(file, problems, UNCHANGED)
    if "date" in table.names and not any(row.date for row in rows):
        raise BadInput(
            f"{file} has no column `{table.names['date']}` with dates in it. Check its name."
        )
    return HashList(rows, unit)


def encoding_of(table: UserTable) -> str | None:
    """That of a frame's hashes, where their type tells."""
    if table.frame is None:
        return None
    kinds = {type(value) for _, (_path, value) in table.values(_COLUMNS) if value is not None}
    if any(issubclass(kind, float) for kind in kinds):
        raise BadInput(
            f"The hashes in {table.file} are floats, which have lost their last bits. That happens "
            'to whole numbers with a gap among them: read the column as text, or as "Int64".'
        )
    if kinds and all(issubclass(kind, Integral) for kind in kinds):
        return "integer"
    return (
        "hex" if kinds and all(kind.__name__ in ("bytes", "ImageHash") for kind in kinds) else None
    )


def listed_path(written: object, root: Path) -> str:
    """`ValueError` gives the cause alone, as a clause."""
    if not isinstance(written, str) or not written or "\0" in written:
        raise ValueError("it has no path")
    if has_stray_bytes(path := tidy_path(written)) and not os.path.lexists(root / path):
        raise ValueError(f"{written!r} {NOT_UTF8}")
    return path


def seconds_in(text: str) -> float:
    """Such as 75.5, 75,5 or 1:15.5. NaN if it is no time."""
    try:
        parts = [float(part) for part in text.replace(",", ".").removesuffix("s").split(":")]
    except ValueError:
        return math.nan
    seconds = sum(part * 60**power for power, part in enumerate(reversed(parts[-3:])))
    return seconds if len(parts) <= 3 and 0 <= seconds < 1e9 else math.nan


def _date_columns(table: UserTable) -> tuple[str, ...]:
    return (column_key(table.names["date"]),) if "date" in table.names else _DATE_COLUMNS


def _rows(table: UserTable) -> Iterator[tuple[int, str, str, str, str, str]]:
    frames = 2 + len(_TIME_COLUMNS)
    dates = frames + len(_FRAME_COLUMNS)
    optional = _TIME_COLUMNS + _FRAME_COLUMNS + _date_columns(table)
    for row, cells in table.rows(_COLUMNS, optional=optional):
        time = frame = date = ""
        if any(cells[2:]):
            spellings = cells[2:frames], cells[frames:dates], cells[dates:]
            time, frame, date = (next(filter(None, given), "") for given in spellings)
        yield row, cells[0], cells[1], time, frame, date


def _entries(table: UserTable) -> Iterator[tuple[int, str, str, str, str, str]]:
    file, columns = table.file, [(name, *own) for name, own in table.spellings(_COLUMNS).items()]
    columns += [_TIME_COLUMNS, _FRAME_COLUMNS, _date_columns(table)]
    for number, path, *cells in read_entries(file, columns, "hashes", _SHAPES):
        if type(cells[0]) not in (str, int, type(None)):
            raise BadInput(
                f"{file}, entry {number}: {path!r} has {cells[0]!s:.30}…, which is not one hash. "
                f"For embeddings, give {option('from_', 'embeddings')}."
            )
        value, time, frame, date = ("" if cell is None else str(cell) for cell in cells)
        yield number, path, value.strip(), time, frame, date.strip()


def read_entries(
    file: Path, columns: Sequence[Sequence[str]], what: str, remedy: str
) -> Iterator[tuple[Any, ...]]:
    """Each entry of a JSON file: its number, and its value in each column. The first is a path."""
    if not isinstance(document := read_json(file, remedy), dict | list):
        raise BadInput(f"{file} holds no {what}. {remedy}")
    for number, entry in enumerate(document.items() if isinstance(document, dict) else document, 1):
        if isinstance(entry, tuple | list) and len(entry) == 2:
            entry = {columns[0][0]: entry[0], columns[1][0]: entry[1]}
        if not isinstance(entry, dict) or not isinstance((cells := pick(entry, columns))[0], str):
            raise BadInput(f"{file}, entry {number}: it has no path. {remedy}")
        yield number, *cells


def pick(named: Mapping[str, Any], columns: Sequence[Sequence[str]]) -> list[Any]:
    """Each column's value, by the first of its names that is there; or else None."""
    keys = {column_key(key): key for key in named}
    return [next((named[keys[name]] for name in own if name in keys), None) for own in columns]
