"""Reads paths and hashes from a table, or from JSON."""

import math
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from calib.core.recipes.inputs import is_frame_list
from calib.errors import BadInput
from calib.io.csv_files import PATH_COLUMNS, column_key
from calib.io.json_entries import read_entries
from calib.io.paths import is_tidy, listed_path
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


class HashRow(NamedTuple):
    """One row of a table, or entry of JSON. `time`, `frame` and `date` are empty if not given.

    An entry with a list of hashes has a row for each, which is `in_list`.
    """

    number: int
    path: str
    hash: str
    time: str
    frame: str
    date: str
    in_list: bool


_Fields = tuple[int, str, str, str, str, str, bool]


class HashList(NamedTuple):
    """The rows of a list of hashes. `unit` is what a message calls one: "row" or "entry"."""

    rows: list[HashRow]
    unit: str

    def where(self, place: int) -> str:
        """Name the row at that place in the list, as its file numbers it."""
        return f"{self.unit} {self.rows[place].number}"


def read_hash_list(table: UserTable, root: Path) -> HashList:
    """Read the rows and tidy their paths. The hashes stay text."""
    file = table.file
    unit = "entry" if table.is_json else "row"
    read = _from_json if table.is_json else _from_rows
    rows = []
    problems = []
    for row in map(HashRow._make, read(table)):
        try:
            if not is_tidy(row.path):
                row = row._replace(path=listed_path(row.path, root))
            rows.append(row)
        except ValueError as error:
            problems.append(f"{unit} {row.number}: {error}")
    refuse_if_any(file, problems, NOTHING_IMPORTED)
    if "date" in table.names and not any(row.date for row in rows):
        raise BadInput(
            f"{file} has no column `{table.names['date']}` with dates in it. Check its name."
        )
    return HashList(rows, unit)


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


def _from_rows(table: UserTable) -> Iterator[_Fields]:
    """Yield the fields of each `HashRow` of a table."""
    first_frame = len(_COLUMNS) + len(_TIME_COLUMNS)
    first_date = first_frame + len(_FRAME_COLUMNS)
    optional = _TIME_COLUMNS + _FRAME_COLUMNS + _date_columns(table)
    for number, cells in table.rows(_COLUMNS, optional=optional):
        time = frame = date = ""
        if any(cells[2:]):
            time = _first_filled(cells[2:first_frame])
            frame = _first_filled(cells[first_frame:first_date])
            date = _first_filled(cells[first_date:])
        yield number, cells[0], cells[1], time, frame, date, False


def _first_filled(cells: Sequence[str]) -> str:
    return next(filter(None, cells), "")


def _from_json(table: UserTable) -> Iterator[_Fields]:
    """Yield the fields of each `HashRow` of a JSON file."""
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
