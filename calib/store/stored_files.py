"""Reads the store's files, from the cache as far as that has them as they are now."""

import os
import sqlite3
import sys
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from calib.core.byte_strings import ByteStrings
from calib.store.changes import changed_paths, is_logged_since
from calib.store.database import Database, Settings, read_settings, read_signatures
from calib.store.file_table import File, FileTable
from calib.store.schema import WITH_FINGERPRINTS
from calib.text.progress import progress

# Longer fingerprints are read only when they are needed. Until then they are empty.
LONGEST_CACHED = 128

_CACHE_NAME = "files"
_BLOCK = 20_000
# The cached files are written again once so many have changed.
_MOST_CHANGES = 10_000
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
_WHOLE_HASH = "CASE WHEN reason IS NULL THEN hash END"


class Changes(NamedTuple):
    """The `paths` that were added or removed since some revision, and their `files` now."""

    settings: Settings
    paths: list[str]
    files: FileTable


def read_changes(database: Database, since: int) -> Changes | None:
    """Read what has changed since a revision. It is None if the log cannot tell."""
    with database.reading() as connection:
        if not is_logged_since(connection, since):
            return None
        settings = read_settings(connection)
        files = _query_files(connection, settings, since=since, whole_hashes=True)
        return Changes(settings, changed_paths(connection, since), files)


def read_outline(database: Database) -> tuple[Settings, dict[str, str], FileTable]:
    """Read the settings and the signatures, with an empty table in place of the files."""
    with database.reading() as connection:
        no_files = FileTable.of({name: [] for name in File._fields})
        return read_settings(connection), read_signatures(connection), no_files


def read_files(
    database: Database, connection: sqlite3.Connection, settings: Settings, *, cached: bool = True
) -> FileTable:
    """Read the files, without their long fingerprints.

    Give `cached=False` if the settings name other recipes than the store's current ones.
    """
    with progress("Reading the library"):
        state = _state_key(database) if cached else None
        arrays = database.cache.arrays(_CACHE_NAME) if state else None
        if arrays and arrays[0] == state and is_logged_since(connection, then := int(arrays[1])):
            files = FileTable.from_arrays(arrays[2:])
            if paths := changed_paths(connection, then):
                files = files.updated(paths, _query_files(connection, settings, since=then))
            if len(paths) < _MOST_CHANGES:
                return files
        else:
            files = _query_files(connection, settings)
        if state:
            _put_files(database, state, settings.revision, files)
        return files


def cache_files(database: Database, revision: int, files: FileTable) -> None:
    """Cache the files for a writer that has what `read_files` would give at that `revision`."""
    with database.reading() as connection:
        settings = read_settings(connection)
        if settings.revision == revision and (state := _state_key(database)):
            _put_files(database, state, revision, files)


def without_long_fingerprints(files: FileTable) -> FileTable:
    """Empty the fingerprints that are too long for the cache."""
    is_long = files.hashes.lengths > LONGEST_CACHED
    if not is_long.any():
        return files
    hashes = np.fromiter(files.hashes, object, len(files))
    hashes[is_long] = b""
    return replace(files, hashes=ByteStrings.of(hashes))


def with_long_fingerprints(
    files: FileTable, connection: sqlite3.Connection, settings: Settings
) -> FileTable:
    """Fill in the fingerprints that `read_files` left empty."""
    lacking = files.hashes.lengths == 0
    if not lacking.any():
        return files
    hashes = np.fromiter(files.hashes, object, len(files))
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
    return replace(files, hashes=ByteStrings.of(hashes))


def _put_files(database: Database, state: str, revision: int, files: FileTable) -> None:
    arrays = [np.array(state), np.array(revision), *files.to_arrays()]
    database.cache.put_arrays(_CACHE_NAME, arrays)


def _state_key(database: Database) -> str | None:
    """Return a key that, with a revision, identifies the files. It takes an integrity stamp."""
    check = database.integrity.read()
    if check is None:
        return None
    return f"{check.token} {sys.getfilesystemencoding()}"


def _query_files(
    connection: sqlite3.Connection,
    settings: Settings,
    *,
    since: int | None = None,
    whole_hashes: bool = False,
) -> FileTable:
    """Read all the files, or those that were added `since` a revision."""
    expressions = _EXPRESSIONS | {"hash": _WHOLE_HASH} if whole_hashes else _EXPRESSIONS
    selected = ", ".join(expressions.get(name, name) for name in File._fields)
    query = f"SELECT {selected} FROM {WITH_FINGERPRINTS}"
    if since is not None:
        query += f" WHERE path IN (SELECT path FROM changes WHERE revision > {since:d})"
    rows = connection.execute(query, (settings.recipe, settings.video_recipe))
    columns: dict[str, list[Any]] = {name: [] for name in File._fields}
    while block := rows.fetchmany(_BLOCK):
        fields: dict[str, Any] = dict(zip(File._fields, zip(*block, strict=True), strict=True))
        fields["path"] = map(os.fsdecode, fields["path"])
        for name in ("kind", "status"):  # so that files share a few strings
            fields[name] = map(sys.intern, fields[name])
        for name, column in columns.items():
            column += fields[name]
    return FileTable.of(columns)
