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

_NAME, _BLOCK = "files", 20_000
_COLUMNS = {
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
    """Without their long fingerprints. Only the current recipes' can be `cached`."""
    with progress("Reading the library"):
        state = _state(database, settings) if cached else None
        if state and (arrays := database.cache.arrays(_NAME)) and arrays[0] == state:
            return FileTable.from_arrays(arrays[1:])
        files = _queried(connection, settings)
        if state:
            database.cache.put_arrays(_NAME, [np.array(state), *files.to_arrays()])
        return files


def cache_files(database: Database, revision: int, files: FileTable) -> None:
    """For a writer that has in hand what `read_files` would give at that `revision`."""
    with database.reading() as connection:
        settings = read_settings(connection)
        if settings.revision == revision and (state := _state(database, settings)):
            database.cache.put_arrays(_NAME, [np.array(state), *files.to_arrays()])


def with_long_fingerprints(
    files: FileTable, connection: sqlite3.Connection, settings: Settings
) -> FileTable:
    hashes, lacking = files.hashes.copy(), files.numbers["hashed"] & ~files.hashes.astype(bool)
    query = "SELECT content, hash FROM fingerprints WHERE recipe = ? AND length(hash) > ?"
    for kind, recipe in settings.recipes.items():
        if (rows := np.flatnonzero(lacking & files.of_kind(kind))).size:
            found = dict.fromkeys(contents := files.contents[rows].tolist())
            with progress("Reading the fingerprints"):
                stored = connection.execute(query, (recipe, LONGEST_CACHED))
                found.update(row for row in stored if row[0] in found)
            hashes[rows] = np.fromiter(map(found.get, contents), object, rows.size)
    return replace(files, hashes=hashes)


def _state(database: Database, settings: Settings) -> str | None:
    """Names the store's files as they are now, if its seal can vouch for that."""
    check = database.seal.read()
    return check and f"{check.token} {settings.revision} {sys.getfilesystemencoding()}"


def _queried(connection: sqlite3.Connection, settings: Settings) -> FileTable:
    selected = ", ".join(_COLUMNS.get(name, name) for name in File._fields)
    recipes = settings.recipe, settings.video_recipe
    rows = connection.execute(f"SELECT {selected} FROM {WITH_FINGERPRINTS}", recipes)
    columns: dict[str, list[Any]] = {name: [] for name in File._fields}
    while block := rows.fetchmany(_BLOCK):
        own: dict[str, Any] = dict(zip(File._fields, zip(*block, strict=True), strict=True))
        own["path"] = map(os.fsdecode, own["path"])
        for name in ("kind", "status"):  # so that files share a few strings
            own[name] = map(sys.intern, own[name])
        for name, column in columns.items():
            column += own[name]
    return FileTable.of(columns)
