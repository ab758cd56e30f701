"""Stores the hashes that a user imports, in place of the library's files."""

import hashlib
import sqlite3
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers, stable_order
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


class Saved(NamedTuple):
    """The added files that an import has `dropped`. A large library's `files` come with them."""

    dropped: list[str]
    files: FileTable | None


def read_hashed_contents(database: Database) -> set[bytes]:
    """Return the contents of the files that were not skipped."""
    with database.reading() as connection:
        rows = connection.execute("SELECT content FROM files WHERE reason IS NULL")
        return {content for (content,) in rows}


def save_imported(database: Database, settings: Settings, imported: Imported) -> Saved:
    """Replace the library's files.

    A file and its labels go by the path that its tool wrote. One that was added keeps its id for
    as long as it keeps its hash.
    """
    written = list(imported.hashes)
    hashes = list(imported.hashes.values())
    library_paths = imported.library_paths

    def column(given: Mapping[str, object], default: object) -> list[Any]:
        return list(map(given.get, written, repeat(default))) if given else [default] * len(written)

    columns: dict[str, Any] = {
        "path": list(map(library_paths.get, written, written)) if library_paths else written,
        "kind": column(imported.kinds, "image"),
        "reason": [None if value else imported.skip_reason for value in hashes],
        "content": list(imported.contents),
        "hash": hashes,
        "mtime_ns": column(imported.dates, 0),
        "seconds": column(imported.seconds, None),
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
    files = None
    if database.integrity.is_needed:
        columns["status"] = ["ok" if value else "skipped" for value in hashes]
        columns["hash"] = [
            (value if len(value) <= LONGEST_CACHED else b"") if value else None for value in hashes
        ]
        columns |= {"size": 0, "width": None, "height": None, "ctime_ns": 0}
        if not (imported.dates or imported.seconds):
            columns |= {"mtime_ns": 0, "seconds": None}
        files = FileTable.of(columns)
        cache_files(database, revision, files)
    return Saved(sorted(added), files)


def _insert_files(connection: sqlite3.Connection, columns: Mapping[str, Any]) -> None:
    paths = list(_encoded(columns["path"]))
    order = np.array(sorted(range(len(paths)), key=paths.__getitem__), np.int64)
    given = {name: columns[name] for name in ("kind", "mtime_ns", "content", "reason")}
    zeros = [0] * len(paths)
    given |= {"path": paths, "size": zeros, "ctime_ns": zeros}
    _insert(connection, "INSERT INTO files", given, order=order)


def _insert_fingerprints(
    connection: sqlite3.Connection, columns: Mapping[str, Any], settings: Settings
) -> None:
    contents = columns["content"]
    first_words = np.fromiter(contents, "S8", len(contents)).view(">u8")
    given = {
        "recipe": list(map(settings.recipes.get, columns["kind"])),
        "content": contents,
        "hash": [value or None for value in columns["hash"]],
        "seconds": columns["seconds"],
    }
    order = stable_order(first_words.astype(np.uint64))
    _insert(connection, "REPLACE INTO fingerprints", given, order=order)


def _insert(
    connection: sqlite3.Connection, into: str, columns: Mapping[str, list[Any]], *, order: Numbers
) -> None:
    """Insert the rows in that `order`. SQLite adds them far faster in the order of their keys.

    Most of the time goes on handing values over. So each statement has many rows. A column that is
    the same in all rows is given once, and one of equally long bytes as a blob that SQLite cuts up.
    """
    if not order.size:
        return
    constant: dict[str, Any] = {}
    joined: dict[str, NDArray[np.void]] = {}
    single: dict[str, NDArray[np.object_]] = {}
    for name, cells in columns.items():
        if cells[0] == cells[-1] and cells.count(cells[0]) == len(cells):
            constant[name] = cells[0]
        elif width := _common_width(cells):
            joined[name] = np.fromiter(cells, f"S{width}", len(cells)).view(f"V{width}")[order]
        else:
            single[name] = np.fromiter(cells, object, len(cells))[order]

    @cache
    def statement(size: int) -> str:
        # The first column of VALUES numbers its rows.
        selected = ["?"] * len(constant)
        for width in (cells.itemsize for cells in joined.values()):
            selected.append(f"substr(?, column1 * {width} + 1, {width})")
        selected += [f"column{place + 2}" for place in range(len(single))]
        names = ", ".join([*constant, *joined, *single])
        rows = ", ".join(f"({number}{', ?' * len(single)})" for number in range(size))
        return f"{into} ({names}) SELECT {', '.join(selected)} FROM (VALUES {rows})"

    for start in range(0, order.size, _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        blobs = [cells[some].tobytes() for cells in joined.values()]
        rows = zip(*(_to_bind(cells[some].tolist()) for cells in single.values()), strict=True)
        values = [*constant.values(), *blobs, *chain.from_iterable(rows)]
        connection.execute(statement(order[some].size), values)


def _common_width(cells: list[Any]) -> int:
    """The length of the cells if they are all bytes of one length, and else 0."""
    if set(map(type, cells)) == {bytes} and len(lengths := set(map(len, cells))) == 1:
        return lengths.pop()
    return 0


def _to_bind(cells: list[Any]) -> Iterable[Any]:
    """Python hands SQLite a bytearray far faster than it does bytes."""
    return map(bytearray, cells) if set(map(type, cells)) == {bytes} else cells


def _encoded(paths: Iterable[str]) -> Iterator[bytes]:
    """Encode the paths as `os.fsencode` does, in a third of the time."""
    encoding, errors = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
    return map(str.encode, paths, repeat(encoding), repeat(errors))
