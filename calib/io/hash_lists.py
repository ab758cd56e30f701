"""Reads paths and hashes from a table, or from JSON."""

import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from calib.core.recipes.inputs import is_frame_list
from calib.errors import BadInput
from calib.io.csv_files import PATH_COLUMNS, column_key
from calib.io.json_entries import read_entries
from calib.io.paths import are_tidy, listed_path
from calib.io.problems import NOTHING_IMPORTED, refuse_if_any
from calib.io.user_tables import UserTable, cell_text
from calib.text.commands import option

_COLUMNS = {"path": PATH_COLUMNS, "hash": ("phash", "dhash", "ahash", "hex")}
_TIME_COLUMNS = ("time", "timestamp", "seconds", "sec", "t")
_FRAME_COLUMNS = ("frame", "framenumber", "frameindex", "bucket")
_DATE_COLUMNS = ("date", "modified", "mtime", "order")
_SHAPES = (
    'Write {"path": "hash", ...}, with a list of hashes for the frames of a video, or a list of '
    "objects that each have a path and a hash."
)
# A list of numbers no larger than this is one hash's bits or bytes, or an embedding.
_LARGEST_BYTE = 255
_PATHS_AT_ONCE = 1000

# One row of a table, or entry of JSON, with a value for each column of a `HashList`.
_Fields = tuple[int, str, str, str, str, str, bool]


@dataclass(frozen=True)
class HashList:
    """The rows of a list of hashes, by column. `unit` is what a message calls one: row or entry.

    A row's time, frame and date are empty if not given. An entry with a list of hashes has a row
    for each, which is `in_list`.
    """

    unit: str
    numbers: "array[int]" = field(default_factory=lambda: array("q"))
    paths: list[str] = field(default_factory=list)
    hashes: list[str] = field(default_factory=list)
    times: list[str] = field(default_factory=list)
    frames: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    in_list: bytearray = field(default_factory=bytearray)

    def extend(self, columns: Iterable[Iterable[Any]]) -> None:
        """Add some rows, which are given by column."""
        _unit, *held = vars(self).values()
        for column, cells in zip(held, columns, strict=True):
            column.extend(cells)

    def where(self, place: int) -> str:
        """Name the row at that place in the list, as its file numbers it."""
        return f"{self.unit} {self.numbers[place]}"


def read_hash_list(table: UserTable, root: Path) -> HashList:
    """Read the rows and tidy their paths. The hashes stay text."""
    file = table.file
    listed = _from_json(table) if table.is_json else _from_rows(table)
    paths = listed.paths
    problems = []
    for start in range(0, len(paths), _PATHS_AT_ONCE):
        some = paths[start : start + _PATHS_AT_ONCE]
        if are_tidy(some):
            continue
        for place, written in enumerate(some, start):
            try:
                paths[place] = listed_path(written, root)
            except ValueError as error:
                problems.append(f"{listed.where(place)}: {error}")
    refuse_if_any(file, problems, NOTHING_IMPORTED)
    if "date" in table.names and not any(listed.dates):
        raise BadInput(
            f"{file} has no column `{table.names['date']}` with dates in it. Check its name."
        )
    return listed


def encoding_of(table: UserTable) -> str | None:
    """Return the encoding of a DataFrame's or a mapping's hashes, if their type tells it."""
    cells: Iterable[Any] = ()
    if table.frame is not None:
        cells = (value for _, (_path, value) in table.values(_COLUMNS))
    elif table.document:
        cells = table.document.values()
    hashes = (value for cell in cells for value in (cell if is_frame_list(cell) else [cell]))
    types = {type(value) for value in hashes if value is not None}
    if any(issubclass(type_, float) for type_ in types):
        raise BadInput(
            f"The hashes in {table.file} are floats, which have lost their last bits. That happens "
            'to whole numbers with a gap among them: read the column as text, or as "Int64".'
        )
    if types and all(issubclass(type_, Integral) for type_ in types):
        return "integer"
    if types and all(type_.__name__ in ("bytes", "ImageHash") for type_ in types):
        return "hex"
    return None


def seconds_in(text: str) -> float:
    """Read a time such as 75.5, 75,5 or 1:15.5. It is NaN if the text is no time."""
    try:
        parts = [float(part) for part in text.replace(",", ".").removesuffix("s").split(":")]
    except ValueError:
        return math.nan
    seconds = sum(part * 60**power for power, part in enumerate(reversed(parts[-3:])))
    return seconds if len(parts) <= 3 and 0 <= seconds < 1e9 else math.nan


def _date_columns(table: UserTable) -> tuple[str, ...]:
    return (column_key(table.names["date"]),) if "date" in table.names else _DATE_COLUMNS


def _from_rows(table: UserTable) -> HashList:
    """Read the rows of a table as they are written."""
    first_date = len(_TIME_COLUMNS) + len(_FRAME_COLUMNS)
    optional = _TIME_COLUMNS + _FRAME_COLUMNS + _date_columns(table)
    listed = HashList("row")
    for numbers, (paths, hashes, *others) in table.blocks(_COLUMNS, optional=optional):
        times = _first_filled(others[: len(_TIME_COLUMNS)])
        frames = _first_filled(others[len(_TIME_COLUMNS) : first_date])
        dates = _first_filled(others[first_date:])
        listed.extend([numbers, paths, hashes, times, frames, dates, bytes(len(paths))])
    return listed


def _first_filled(columns: Sequence[Sequence[str]]) -> Sequence[str]:
    """Return for each row its first cell that is not empty, if it has one."""
    filled = [column for column in columns if column.count("") < len(column)]
    if len(filled) < 2:
        return filled[0] if filled else columns[0]
    return [next(filter(None, cells), "") for cells in zip(*filled, strict=True)]


def _from_json(table: UserTable) -> HashList:
    """Read the entries of a JSON file as they are written."""
    listed = HashList("entry")
    if rows := list(_json_rows(table)):
        listed.extend(zip(*rows, strict=True))
    return listed


def _json_rows(table: UserTable) -> Iterator[_Fields]:
    file = table.file
    columns = [(name, *others) for name, others in table.spellings(_COLUMNS).items()]
    columns += [_TIME_COLUMNS, _FRAME_COLUMNS, _date_columns(table)]
    for number, (path, given, *cells) in read_entries(
        table, columns, noun="hashes", remedy=_SHAPES
    ):
        time, frame, date = map(cell_text, cells)
        if _is_hash(given):
            yield number, path, cell_text(given), time, frame, date, False
        elif _are_frames(given):
            for value in given if len(given) else [None]:
                yield number, path, cell_text(value), "", "", date, True
        else:
            raise BadInput(
                f"{file}, entry {number}: {path!r} has {given!s:.30}…, which is not one hash, nor "
                f"a list of a video's. For embeddings, give {option('from_', 'embeddings')}."
            )


def _is_hash(value: object) -> bool:
    """Whether a value could be one hash, or stand for none."""
    is_plain = isinstance(value, str | bytes | int | np.integer) and not isinstance(value, bool)
    return is_plain or value is None or type(value).__name__ == "ImageHash"


def _are_frames(values: Any) -> bool:
    if not (is_frame_list(values) and all(map(_is_hash, values))):
        return False
    are_small = (
        isinstance(value, Integral) and abs(int(value)) <= _LARGEST_BYTE for value in values
    )
    return len(values) < 2 or not all(are_small)
