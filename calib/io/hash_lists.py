"""Reads paths and hashes from a table, or from JSON."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from calib.errors import BadInput
from calib.io.csv_files import column_key, read_rows, refuse
from calib.io.hash_encodings import UNCHANGED
from calib.io.json_files import read_json
from calib.io.label_tables import NOT_UTF8, PATH_COLUMNS
from calib.io.paths import has_stray_bytes, name_on_disk
from calib.store.imported import tidy_path

_COLUMNS = {"path": PATH_COLUMNS, "hash": ("phash", "dhash", "ahash", "hex")}
_TIME_COLUMNS = ("time", "timestamp", "seconds", "sec", "t")
_FRAME_COLUMNS = ("frame", "framenumber", "frameindex", "bucket")
_SHAPES = 'Write {"path": "hash", ...}, or a list of objects that each have a path and a hash.'


class Listed(NamedTuple):
    """`number` counts rows, or entries of JSON. `time` and `frame` are empty if not given."""

    number: int
    path: str
    hash: str
    time: str
    frame: str


class HashList(NamedTuple):
    rows: list[Listed]
    unit: str

    def where(self, place: int) -> str:
        return f"{self.unit} {self.rows[place].number}"


def read_hash_list(file: Path, root: Path) -> HashList:
    is_json = file.suffix.lower() == ".json"
    unit, rows, problems = "entry" if is_json else "row", [], []
    for number, written, *rest in _entries(file) if is_json else _rows(file):
        try:
            rows.append(Listed(number, listed_path(written, root), *rest))
        except ValueError as error:
            problems.append(f"{unit} {number}: {error}")
    refuse(file, problems, UNCHANGED)
    return HashList(rows, unit)


def listed_path(written: object, root: Path) -> str:
    """`ValueError` gives the cause alone, as a clause."""
    if not isinstance(written, str) or not written or "\0" in written:
        raise ValueError("it has no path")
    typed = tidy_path(written)
    if (path := name_on_disk(typed, root) if has_stray_bytes(typed) else typed) is None:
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


def _rows(table: Path) -> Iterator[tuple[int, str, str, str, str]]:
    frames = 2 + len(_TIME_COLUMNS)
    for row, cells in read_rows(table, _COLUMNS, optional=_TIME_COLUMNS + _FRAME_COLUMNS):
        time, frame = (next(filter(None, own), "") for own in (cells[2:frames], cells[frames:]))
        yield row, cells[0], cells[1], time, frame


def _entries(file: Path) -> Iterator[tuple[int, str, str, str, str]]:
    document = read_json(file, _SHAPES)
    if not isinstance(document, dict | list):
        raise BadInput(f"{file} holds no hashes. {_SHAPES}")
    for number, entry in enumerate(document.items() if isinstance(document, dict) else document, 1):
        path = value = time = frame = None
        if isinstance(entry, dict):
            fields = {column_key(key): cell for key, cell in entry.items()}
            path, value = (_field(fields, name, *others) for name, others in _COLUMNS.items())
            time, frame = _field(fields, *_TIME_COLUMNS), _field(fields, *_FRAME_COLUMNS)
        elif isinstance(entry, tuple | list) and len(entry) == 2:
            path, value = entry
        if not isinstance(path, str):
            raise BadInput(f"{file}, entry {number}: it has no path. {_SHAPES}")
        if type(value) not in (str, int, type(None)):
            raise BadInput(
                f"{file}, entry {number}: {path!r} has {value!s:.30}…, which is not one hash. "
                "For embeddings, give --from embeddings."
            )
        value, time, frame = ("" if cell is None else str(cell) for cell in (value, time, frame))
        yield number, path, value.strip(), time, frame


def _field(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if name in fields), None)
