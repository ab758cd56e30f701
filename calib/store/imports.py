"""Stores the hashes that a user imports, in place of the library's files."""

import hashlib
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, repeat
from typing import Any

import numpy as np

from calib.core.media.kinds import Kind
from calib.store.additions import forget_added
from calib.store.database import Database, Settings, raise_revision, read_settings
from calib.store.file_table import FileTable
from calib.store.stored_files import LONGEST_CACHED, cache_files

_ROWS_AT_ONCE = 200


@dataclass(frozen=True)
class Imported:
    """The hashes that were read from a table or from another tool's files.

    Attributes
    ----------
    hashes
        Each file's hash or None, by its path as the tool wrote it. The other maps have these keys.
    skip_reason
        Why a path has no hash.
    recipe, video_recipe
        The recipes of the pictures' and the videos' hashes.
    kinds
        The kind of each video whose hash holds frames. Every other file compares as a picture.
    seconds
        The lengths that are known.
    library_paths
        The path in the library of each file for which that is not the written one.
    dates
        The dates that are known, in nanoseconds since 1970.
    """

    hashes: Mapping[str, bytes | None]
    skip_reason: str
    recipe: str | None = None
    video_recipe: str | None = None
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=dict)
    library_paths: Mapping[str, str] = field(default_factory=dict)
    dates: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def contents(self) -> list[bytes]:
        """The ids of the files, which their labels go by, in the order of `hashes`."""
        return [hashlib.sha256(b"path:" + name).digest() for name in _encoded(self.hashes)]

    def by_library_path(self) -> dict[str, bytes | None]:
        """Return the hashes under the paths that the library gives their files."""
        return {self.library_paths.get(path, path): value for path, value in self.hashes.items()}


def read_hashed_contents(database: Database) -> set[bytes]:
    """Return the contents of the files that were not skipped."""
    with database.reading() as connection:
        rows = connection.execute("SELECT content FROM files WHERE reason IS NULL")
        return {content for (content,) in rows}


def save_imported(database: Database, settings: Settings, imported: Imported) -> list[str]:
    """Replace the library's files, and list the added ones that this drops.

    A file and its labels go by the path that its tool wrote. One that was added keeps its id for
    as long as it keeps its hash.
    """
    written = list(imported.hashes)
    hashes = list(imported.hashes.values())
    columns: dict[str, Any] = {
        "path": list(map(imported.library_paths.get, written, written)),
        "kind": list(map(imported.kinds.get, written, repeat("image"))),
        "reason": [None if value else imported.skip_reason for value in hashes],
        "content": list(imported.contents),
        "hash": hashes,
        "mtime_ns": list(map(imported.dates.get, written, repeat(0))),
        "seconds": list(map(imported.seconds.get, written)),
    }
    with database.configuring(settings) as connection:
        raise_revision(connection)
        added = forget_added(connection)
        for row, path in enumerate(columns["path"] if added else ()):
            content, value = added.pop(path, (None, b""))
            if value == hashes[row]:
                columns["content"][row] = content
        connection.execute("DELETE FROM files")
        # An earlier scan may have made hashes of these recipes, but not those that come now.
        recipes = [settings.recipes[kind] for kind in set(columns["kind"])]
        connection.executemany("DELETE FROM signatures WHERE recipe = ?", zip(recipes))
        _insert_files(connection, columns)
        _insert_fingerprints(connection, columns, settings)
        revision = read_settings(connection).revision
    if database.integrity.is_needed:
        columns["status"] = ["ok" if value else "skipped" for value in hashes]
        columns["hash"] = [
            (value if len(value) <= LONGEST_CACHED else b"") if value else None for value in hashes
        ]
        columns |= {"size": 0, "width": None, "height": None, "ctime_ns": 0}
        cache_files(database, revision, FileTable.of(columns))
    return sorted(added)


# SQLite adds rows far faster in the order of their keys, and Python hands it neither bytes nor None
# quickly. So these two sort their rows, and pass bytearrays and empty values.


def _insert_files(connection: sqlite3.Connection, columns: Mapping[str, Any]) -> None:
    files = zip(
        _encoded(columns["path"]),
        columns["kind"],
        columns["mtime_ns"],
        columns["content"],
        (reason or "" for reason in columns["reason"]),
        strict=True,
    )
    rows = (
        (bytearray(path), kind, date, bytearray(content), reason)
        for path, kind, date, content, reason in sorted(files)
    )
    _insert(connection, rows, into="INSERT INTO files", row="(?, ?, 0, ?, ?, nullif(?, ''), 0)")


def _insert_fingerprints(
    connection: sqlite3.Connection, columns: Mapping[str, Any], settings: Settings
) -> None:
    first_words = np.frombuffer(b"".join(columns["content"]), ">u8")[::4]
    order = np.argsort(first_words)
    recipes = map(settings.recipes.get, columns["kind"])
    unordered = recipes, columns["content"], columns["hash"], columns["seconds"]
    ordered = (np.fromiter(column, object, order.size)[order] for column in unordered)
    rows = (
        (recipe, bytearray(content), bytearray(value or b""), "" if seconds is None else seconds)
        for recipe, content, value, seconds in zip(*ordered, strict=True)
    )
    into = "REPLACE INTO fingerprints (recipe, content, hash, seconds)"
    _insert(connection, rows, into=into, row="(?, ?, nullif(?, x''), nullif(?, ''))")


def _insert(
    connection: sqlite3.Connection, rows: Iterator[Sequence[object]], *, into: str, row: str
) -> None:
    """Insert many rows with each statement, which is quicker than `executemany`."""
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        connection.execute(f"{into} VALUES {','.join([row] * len(some))}", [*chain(*some)])


def _encoded(paths: Iterable[str]) -> Iterator[bytes]:
    """Encode the paths as `os.fsencode` does, in a third of the time."""
    encoding, errors = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
    return map(str.encode, paths, repeat(encoding), repeat(errors))
