"""Reads paths and embeddings from a table, from JSON, or from numpy's .npz."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from calib.core.metrics.distances import MAX_DIMENSIONS, VECTOR, packed
from calib.core.text_files import MAX_TABLE_BYTES
from calib.errors import BadInput
from calib.io.csv_files import PATH_COLUMNS, refuse
from calib.io.hash_encodings import UNCHANGED
from calib.io.hash_lists import listed_path, pick, read_entries
from calib.io.user_tables import UserTable
from calib.store.updates import Imported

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

# Its place in the file, its path, and its numbers in any form.
Entry = tuple[str, Any, Any]


def read_embeddings(table: UserTable, root: Path) -> dict[str, bytes | None]:
    """All of one length. A path whose cell is empty has None."""
    file = table.file
    reader = {".json": _entries, ".npz": _arrays}.get(file.suffix.lower(), _rows)
    found: dict[str, bytes | None] = {}
    problems, lengths = [], dict[int, str]()
    for where, written, numbers in reader(table):
        try:
            path, vector = listed_path(written, root), _vector(numbers)
            value = packed(vector) if vector.size else None
        except ValueError as error:
            problems.append(f"{where}: {error}")
            continue
        if value:
            lengths.setdefault(vector.size, where)
        if found.setdefault(path, value) != value:
            problems.append(f"{where} gives {path!r} a second embedding")
    if len(lengths) > 1:
        problems += [f"{where} has {length:,} numbers" for length, where in lengths.items()]
    refuse(file, problems, f"Each file needs one embedding, all from one model. {UNCHANGED}")
    if not lengths:
        raise BadInput(f"{file} holds no embeddings. Add a path and an embedding for each picture.")
    return found


def _vector(numbers: Any) -> Any:
    if isinstance(numbers, str) and "." not in numbers and re.search(r"\d,\d+[;\s]", numbers):
        raise ValueError("its embedding has decimal commas; write 0.5, not 0,5")
    cells = numbers.translate(_BRACKETS).split() if isinstance(numbers, str) else numbers
    try:
        vector = np.array([] if cells is None else cells, np.float64).squeeze()
    except (ValueError, TypeError, OverflowError):
        cut_short = isinstance(numbers, str) and "..." in numbers
        raise ValueError(
            "its embedding was printed with ... in place of most of it"
            if cut_short
            else "its embedding is not a list of numbers"
        ) from None
    if vector.size and (vector.ndim > 1 or not _FEWEST_DIMENSIONS <= vector.size <= MAX_DIMENSIONS):
        raise ValueError(
            f"it is not one list of {_FEWEST_DIMENSIONS} to {MAX_DIMENSIONS:,} numbers"
        )
    return vector


def _rows(table: UserTable) -> Iterator[Entry]:
    read = partial(table.rows, limit=MAX_TEXT_BYTES) if table.frame is None else table.values
    for row, (path, numbers) in read(_SPELLINGS, last_resort={"path": _IDS}):
        yield f"row {row}", "" if path is None else str(path), numbers


def _columns(table: UserTable) -> list[tuple[str, ...]]:
    every = table.spellings(_SPELLINGS | {"path": (*_PATHS, *_IDS)})
    return [(name, *others) for name, others in every.items()]


def _entries(table: UserTable) -> Iterator[Entry]:
    entries = read_entries(table.file, _columns(table), "embeddings", _SHAPES)
    return ((f"entry {number}", path, numbers) for number, path, numbers in entries)


def _arrays(table: UserTable) -> Iterator[Entry]:
    file = table.file
    try:
        with np.load(file, allow_pickle=False) as arrays:
            if sum(member.file_size for member in arrays.zip.infolist()) > MAX_TABLE_BYTES:
                raise ValueError(f"it unpacks to over the limit of {MAX_TABLE_BYTES:,} bytes")
            paths, vectors = pick(arrays, _columns(table))
        if paths is None or vectors is None:
            raise ValueError("it has no array named paths, or none named embeddings")
        rows = list(zip(paths.tolist(), vectors, strict=True))
    except Exception as error:  # numpy and zipfile raise many kinds
        raise BadInput(
            f"{file} cannot be read: {error}. Save it as numpy.savez(file, paths=list_of_strings, "
            "embeddings=array), with one row for each path."
        ) from error
    return ((f"row {number}", *row) for number, row in enumerate(rows, 1))


def import_embeddings(maker: str, table: UserTable, root: Path) -> Imported:
    found = read_embeddings(table, root)
    dimensions = len(next(filter(None, found.values()))) // VECTOR.itemsize
    return Imported(found, "the table gives no embedding", f"{maker}-{dimensions}")
