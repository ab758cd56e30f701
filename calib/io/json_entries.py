"""Reads a JSON file that lists paths with their hashes or embeddings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from calib.core.text_files import read_json
from calib.errors import BadInput
from calib.io.csv_files import column_key
from calib.io.user_tables import UserTable

# For each column, the names that it may have, the preferred one first.
Spellings = Sequence[Sequence[str]]


def read_entries(
    table: UserTable, columns: Spellings, *, noun: str, remedy: str
) -> Iterator[tuple[int, list[Any]]]:
    """Yield each entry's number and its value in each column. The first column is the path.

    The file holds a list of objects, a list of pairs, or one object with paths as its keys. `noun`
    is what an error calls the values.
    """
    file = table.file
    document = read_json(file, remedy) if table.document is None else table.document
    if not isinstance(document, dict | list):
        raise BadInput(f"{file} holds no {noun}. {remedy}")
    entries = document.items() if isinstance(document, dict) else document
    for number, entry in enumerate(entries, 1):
        if isinstance(entry, tuple | list) and len(entry) == 2:
            entry = {columns[0][0]: entry[0], columns[1][0]: entry[1]}
        cells = pick_columns(entry, columns) if isinstance(entry, dict) else [None]
        if not isinstance(cells[0], str):
            raise BadInput(f"{file}, entry {number}: it has no path. {remedy}")
        yield number, cells


def pick_columns(values: Mapping[str, Any], columns: Spellings) -> list[Any]:
    """Return each column's value, under the first of its names that is there, or else None."""
    keys = {column_key(key): key for key in values}
    return [next((values[keys[name]] for name in names if name in keys), None) for names in columns]
