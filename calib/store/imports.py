"""Stores the hashes that a user imports, in place of the library's files."""

import hashlib
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain, compress, repeat
from operator import not_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import stable_order
from calib.core.byte_strings import ByteStrings
from calib.core.media.kinds import KINDS, Kind
from calib.store.additions import forget_added
from calib.store.database import Database, Settings, raise_revision, read_settings
from calib.store.file_table import FileTable
from calib.store.stored_files import cache_files, without_long_fingerprints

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
    def contents(self) -> ByteStrings[bytes]:
        """The ids of the files, which their labels go by, in the order of `hashes`."""
        digests = (hashlib.sha256(b"path:" + name).digest() for name in _encoded(self.hashes))
        return ByteStrings.packed(digests, width=32)

    def by_library_path(self) -> dict[str, bytes | None]:
        """Return the hashes under the paths that the library gives their files."""
        return {self.library_paths.get(path, path): value for path, value in self.hashes.items()}


class Saved(NamedTuple):
    """The added files that an import has `dropped`. A large library's `files` come with them."""

    dropped: list[str]
    files: FileTable | None


class _Cells(NamedTuple):
    """A column to insert. `convert` turns some cells of the `array` into the values to store."""

    array: NDArray[Any]
    convert: Callable[[list[Any]], Iterable[Any]] = iter

    @property
    def are_one_number(self) -> bool:
        array = self.array
        if not np.issubdtype(array.dtype, np.number):
            return False
        return bool((array == array[0]).all() or np.isnan(array).all())

    def to_bind(self, rows: slice) -> Iterable[Any]:
        return self.convert(self.array[rows].tolist())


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
    files = _files_of(imported)
    with database.configuring(settings) as connection:
        raise_revision(connection)
        if added := forget_added(connection):
            files = _with_earlier_ids(files, added)
        connection.execute("DELETE FROM files")
        # An earlier scan may have made hashes of these recipes, but not those that come now.
        recipes = [settings.recipes[kind] for kind in KINDS if files.of_kind(kind).any()]
        connection.executemany("DELETE FROM signatures WHERE recipe = ?", zip(recipes))
        _insert_files(connection, files)
        _insert_fingerprints(connection, files, settings)
        revision = read_settings(connection).revision
    if not database.integrity.is_needed:
        return Saved(sorted(added), None)
    files = without_long_fingerprints(files)
    cache_files(database, revision, files)
    return Saved(sorted(added), files)


def _with_earlier_ids(files: FileTable, added: dict[str, tuple[bytes, bytes | None]]) -> FileTable:
    """Give the `added` files that keep their hashes their ids. Those it lacks stay in `added`."""
    contents = files.contents.tolist()
    paths = list(added)
    for path, row in zip(paths, files.rows_at(paths).tolist(), strict=True):
        if row >= 0:
            content, value = added.pop(path)
            if value == files.hashes[row]:
                contents[row] = content
    return replace(files, contents=ByteStrings.of(contents))


def _files_of(imported: Imported) -> FileTable:
    written = list(imported.hashes)
    library_paths = imported.library_paths
    hashes = [value or None for value in imported.hashes.values()]

    def column(given: Mapping[str, object], default: object) -> object:
        return list(map(given.get, written, repeat(default))) if given else default

    skipped = list(compress(written, map(not_, hashes)))
    return FileTable.of(
        {
            "path": list(map(library_paths.get, written, written)) if library_paths else written,
            "kind": column(imported.kinds, "image"),
            "status": column(dict.fromkeys(skipped, "skipped"), "ok"),
            "reason": column(dict.fromkeys(skipped, imported.skip_reason), None),
            "content": imported.contents,
            "hash": hashes,
            "mtime_ns": column(imported.dates, 0),
            "seconds": column(imported.seconds, None),
            "size": 0,
            "width": None,
            "height": None,
            "ctime_ns": 0,
        }
    )


def _insert_files(connection: sqlite3.Connection, files: FileTable) -> None:
    numbers = files.numbers
    columns = {
        "path": _Cells(files.paths, _as_blobs),
        "kind": _named(numbers["kind"], KINDS),
        "content": _bytes(files.contents),
        "reason": _named(numbers["reason"], files.reasons),
        **{name: _Cells(numbers[name]) for name in ("size", "mtime_ns", "ctime_ns")},
    }
    _insert(connection, "INSERT INTO files", columns, rows=len(files))


def _insert_fingerprints(
    connection: sqlite3.Connection, files: FileTable, settings: Settings
) -> None:
    order = stable_order(files.contents.keys.byteswap())
    columns = {
        "recipe": _named(files.numbers["kind"][order], [settings.recipes[kind] for kind in KINDS]),
        "content": _bytes(files.contents[order]),
        "hash": _bytes(files.hashes[order]),
        "seconds": _Cells(files.numbers["seconds"][order]),  # SQLite stores NaN as NULL
    }
    _insert(connection, "REPLACE INTO fingerprints", columns, rows=len(files))


def _named(codes: NDArray[Any], names: Sequence[object]) -> _Cells:
    """The column that has the name of each code."""
    return _Cells(codes, partial(map, names.__getitem__))


def _bytes(strings: ByteStrings[Any]) -> _Cells:
    return _Cells(strings.cells if strings.given.all() else np.fromiter(strings, object))


def _as_blobs(paths: Iterable[str]) -> Iterator[bytearray]:
    """Python hands SQLite a bytearray far faster than it does bytes."""
    return map(bytearray, paths, *_file_system_codec())


def _insert(
    connection: sqlite3.Connection, into: str, columns: Mapping[str, _Cells], *, rows: int
) -> None:
    """Insert so many rows. SQLite adds them far faster if they are in the order of their keys.

    Most of the time goes on handing values over. So each statement has many rows. A column that is
    the same in all rows is given once, and one of equally long bytes as a blob that SQLite cuts up.
    """
    if not rows:
        return
    constant: dict[str, Any] = {}
    joined: dict[str, NDArray[np.void]] = {}
    single: dict[str, _Cells] = {}
    for name, cells in columns.items():
        if cells.are_one_number:
            [constant[name]] = cells.to_bind(slice(1))
        elif cells.array.dtype.kind == "V":
            joined[name] = cells.array
        else:
            single[name] = cells

    @cache
    def statement(size: int) -> str:
        # The first column of VALUES numbers its rows.
        selected = ["?"] * len(constant)
        for width in (cells.itemsize for cells in joined.values()):
            selected.append(f"substr(?, column1 * {width} + 1, {width})")
        selected += [f"column{place + 2}" for place in range(len(single))]
        names = ", ".join([*constant, *joined, *single])
        values = ", ".join(f"({number}{', ?' * len(single)})" for number in range(size))
        return f"{into} ({names}) SELECT {', '.join(selected)} FROM (VALUES {values})"

    for start in range(0, rows, _ROWS_AT_ONCE):
        some = slice(start, min(start + _ROWS_AT_ONCE, rows))
        blobs = [cells[some].tobytes() for cells in joined.values()]
        by_row = zip(*(cells.to_bind(some) for cells in single.values()), strict=True)
        values = [*constant.values(), *blobs, *chain.from_iterable(by_row)]
        connection.execute(statement(some.stop - start), values)


def _encoded(paths: Iterable[str]) -> Iterator[bytes]:
    """Encode the paths as `os.fsencode` does, in a third of the time."""
    return map(str.encode, paths, *_file_system_codec())


def _file_system_codec() -> tuple[Iterator[str], Iterator[str]]:
    """Repeat the encoding of file names, and its handler of errors, as arguments for `map`."""
    return repeat(sys.getfilesystemencoding()), repeat(sys.getfilesystemencodeerrors())
