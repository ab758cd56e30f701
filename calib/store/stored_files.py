"""Reads the store's files, from the cache if that has them as they are now."""

import os
import sqlite3
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from calib.store.database import Database, Settings, read_settings
from calib.store.file_table import File, FileTable
from calib.store.schema import WITH_FINGERPRINTS
from calib.text.progress import progress

# Longer fingerprints are read only when they are needed. Until then they are empty.
LONGEST_CACHED = 128

_CACHE_NAME = "files"
_BLOCK = 20_000
# The SQL for each field of a `File` that is not simply a column.
_EXPRESSIONS = {
    "status": """CASE WHEN reason NOT NULL THEN 'skipped'
        WHEN fingerprints.content IS NULL THEN 'pending'
        WHEN damage NOT NULL THEN 'partial'
        WHEN hash IS NULL THEN 'flat' ELSE 'ok' END""",
    "reason": """CASE WHEN reason NOT NULL THEN reason
        WHEN fingerprints.content IS NULL THEN 'the scan has not reached it'
        WHEN damage NOT NULL THEN damage
        WHEN hash IS NULL THEN 'too little structure to hash; matches only exact copies' END""",
    "content": "files.content",
    "hash": "CASE WHEN reason NOT NULL THEN NULL "
    f"WHEN length(hash) > {LONGEST_CACHED} THEN x'' ELSE hash END",
}


def read_files(
    database: Database, connection: sqlite3.Connection, settings: Settings, *, cached: bool = True
) -> FileTable:
    """Read the files, without their long fingerprints.

    Give `cached=False` if the settings name other recipes than the store's current ones.
    """
    with progress("Reading the library"):
        state = _state_key(database, settings) if cached else None
        arrays = database.cache.arrays(_CACHE_NAME) if state else None
        if arrays and arrays[0] == state:
            return FileTable.from_arrays(arrays[1:])
        files = _query_files(connection, settings)
        if state:
            database.cache.put_arrays(_CACHE_NAME, [np.array(state), *files.to_arrays()])
        return files


def cache_files(database: Database, revision: int, files: FileTable) -> None:
    """Cache the files for a writer that has what `read_files` would give at that `revision`."""
    with database.reading() as connection:
        settings = read_settings(connection)
        if settings.revision == revision and (state := _state_key(database, settings)):
            database.cache.put_arrays(_CACHE_NAME, [np.array(state), *files.to_arrays()])


def with_long_fingerprints(
    files: FileTable, connection: sqlite3.Connection, settings: Settings
) -> FileTable:
    """Fill in the fingerprints that `read_files` left empty."""
    hashes = files.hashes.copy()
    lacking = files.numbers["hashed"] & ~files.hashes.astype(bool)
    query = "SELECT content, hash FROM fingerprints WHERE recipe = ? AND length(hash) > ?"
    for kind, recipe in settings.recipes.items():
        rows = np.flatnonzero(lacking & files.of_kind(kind))
        if rows.size:
            contents = files.contents[rows].tolist()
            found = dict.fromkeys(contents)
            with progress("Reading the fingerprints"):
                stored = connection.execute(query, (recipe, LONGEST_CACHED))
                found.update(row for row in stored if row[0] in found)
            hashes[rows] = np.fromiter(map(found.get, contents), object, rows.size)
    return replace(files, hashes=hashes)


def _state_key(database: Database, settings: Settings) -> str | None:
    """Return a key for the store's files as they are now, if it has a valid integrity stamp."""
    check = database.integrity.read()
    if check is None:
        return None
    return f"{check.token} {settings.revision} {sys.getfilesystemencoding()}"


def _query_files(connection: sqlite3.Connection, settings: Settings) -> FileTable:
    selected = ", ".join(_EXPRESSIONS.get(name, name) for name in File._fields)
    recipes = settings.recipe, settings.video_recipe
    rows = connection.execute(f"SELECT {selected} FROM {WITH_FINGERPRINTS}", recipes)
    columns: dict[str, list[Any]] = {name: [] for name in File._fields}
    while block := rows.fetchmany(_BLOCK):
        fields: dict[str, Any] = dict(zip(File._fields, zip(*block, strict=True), strict=True))
        fields["path"] = map(os.fsdecode, fields["path"])
        for name in ("kind", "status"):  # so that files share a few strings
            fields[name] = map(sys.intern, fields[name])
        for name, column in columns.items():
            column += fields[name]
    return FileTable.of(columns)
