"""Reads paths and embeddings from a table, from JSON, or from numpy's .npz."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from calib.core.metrics.distances import MAX_DIMENSIONS, VECTOR, packed
from calib.core.text_files import MAX_TABLE_BYTES
from calib.errors import BadInput
from calib.io.csv_files import PATH_COLUMNS
from calib.io.json_entries import pick_columns, read_entries
from calib.io.paths import listed_path
from calib.io.problems import NOTHING_IMPORTED, refuse_if_any
from calib.io.user_tables import UserTable
from calib.store.imports import Imported

# Text is streamed, and a million embeddings of 512 numbers take about 6 GB of it.
MAX_TEXT_BYTES = 20_000_000_000
_FEWEST_DIMENSIONS = 2
_PATHS = (*PATH_COLUMNS, "paths", "originalpath")
_EMBEDDINGS = ("embeddings", "vector", "features", "encoding")
# Immich's own table has no paths.
_IDS = ("assetid", "id")
_SPELLINGS: dict[str, tuple[str, ...]] = {"path": _PATHS, "embedding": _EMBEDDINGS}
_SHAPES = 'Write {"path": [0.1, ...], ...}, or a list of objects with a path and an embedding.'
_BRACKETS = str.maketrans("[](){},;", " " * 8)


class _Entry(NamedTuple):
    """One picture as the file gives it. `where` is its place, such as "row 7"."""

    where: str
    path: object
    numbers: object


def import_embeddings(maker: str, table: UserTable, root: Path) -> Imported:
    """Read a table of embeddings, whose recipe is named after their `maker` and their length."""
    embeddings = read_embeddings(table, root)
    first = next(filter(None, embeddings.values()))
    dimensions = len(first) // VECTOR.itemsize
    return Imported(
        embeddings, skip_reason="the table gives no embedding", recipe=f"{maker}-{dimensions}"
    )


def read_embeddings(table: UserTable, root: Path) -> dict[str, bytes | None]:
    """Return each path's packed embedding, or None if its cell is empty. All have one length."""
    file = table.file
    suffix = ".json" if table.is_json else file.suffix.lower()
    read = {".json": _from_json, ".npz": _from_npz}.get(suffix, _from_rows)
    embeddings: dict[str, bytes | None] = {}
    first_of_length: dict[int, str] = {}
    problems = []
    for entry in read(table):
        try:
            path = listed_path(entry.path, root)
            vector = _vector(entry.numbers)
            value = packed(vector) if vector.size else None
        except ValueError as error:
            problems.append(f"{entry.where}: {error}")
            continue
        if value:
            first_of_length.setdefault(vector.size, entry.where)
        if embeddings.setdefault(path, value) != value:
            problems.append(f"{entry.where} gives {path!r} a second embedding")
    if len(first_of_length) > 1:
        problems += [f"{where} has {size:,} numbers" for size, where in first_of_length.items()]
    remedy = f"Each file needs one embedding, all from one model. {NOTHING_IMPORTED}"
    refuse_if_any(file, problems, remedy)
    if not first_of_length:
        raise BadInput(f"{file} holds no embeddings. Add a path and an embedding for each picture.")
    return embeddings


def _vector(numbers: Any) -> Any:
    """Parse one embedding, from text or from a list. A `ValueError` gives the cause as a clause."""
    is_text = isinstance(numbers, str)
    if is_text and "." not in numbers and re.search(r"\d,\d+[;\s]", numbers):
        raise ValueError("its embedding has decimal commas; write 0.5, not 0,5")
    cells = numbers.translate(_BRACKETS).split() if is_text else numbers
    try:
        vector = np.array([] if cells is None else cells, np.float64).squeeze()
    except (ValueError, TypeError, OverflowError):
        if is_text and "..." in numbers:
            raise ValueError("its embedding was printed with ... in place of most of it") from None
        raise ValueError("its embedding is not a list of numbers") from None
    if vector.size and (vector.ndim > 1 or not _FEWEST_DIMENSIONS <= vector.size <= MAX_DIMENSIONS):
        raise ValueError(
            f"it is not one list of {_FEWEST_DIMENSIONS} to {MAX_DIMENSIONS:,} numbers"
        )
    return vector


def _from_rows(table: UserTable) -> Iterator[_Entry]:
    read = partial(table.rows, limit=MAX_TEXT_BYTES) if table.frame is None else table.values
    for row, (path, numbers) in read(_SPELLINGS, last_resort={"path": _IDS}):
        yield _Entry(f"row {row}", "" if path is None else str(path), numbers)


def _columns(table: UserTable) -> list[tuple[str, ...]]:
    """List the names that the paths may have, and those that the embeddings may have."""
    spellings = table.spellings(_SPELLINGS | {"path": (*_PATHS, *_IDS)})
    return [(name, *others) for name, others in spellings.items()]


def _from_json(table: UserTable) -> Iterator[_Entry]:
    entries = read_entries(table, _columns(table), noun="embeddings", remedy=_SHAPES)
    return (_Entry(f"entry {number}", path, numbers) for number, (path, numbers) in entries)


def _from_npz(table: UserTable) -> Iterator[_Entry]:
    file = table.file
    try:
        with np.load(file, allow_pickle=False) as arrays:
            if sum(member.file_size for member in arrays.zip.infolist()) > MAX_TABLE_BYTES:
                raise ValueError(f"it unpacks to over the limit of {MAX_TABLE_BYTES:,} bytes")
            paths, vectors = pick_columns(arrays, _columns(table))
        if paths is None or vectors is None:
            raise ValueError("it has no array named paths, or none named embeddings")
        rows = list(zip(paths.tolist(), vectors, strict=True))
    except Exception as error:  # numpy and zipfile raise many kinds
        raise BadInput(
            f"{file} cannot be read: {error}. Save it as numpy.savez(file, paths=list_of_strings, "
            "embeddings=array), with one row for each path."
        ) from error
    return (_Entry(f"row {number}", *row) for number, row in enumerate(rows, 1))
