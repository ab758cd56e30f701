"""Brings the store's files and fingerprints up to date."""

import hashlib
import os
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np

from calib.core.media.kinds import Kind
from calib.core.media.walk import Listing, Stamp
from calib.core.recipes.files import Fingerprint
from calib.errors import UnreadableFile
from calib.execution.batch import Known, Reading, Recognised
from calib.store.choices import rename_choices
from calib.store.database import Database, Settings, read_settings, read_signatures, touch
from calib.store.file_table import File, FileTable
from calib.store.schema import OF_ITS_RECIPE, WITH_FINGERPRINTS
from calib.store.stored_files import LONGEST_CACHED, cache_files

_ROWS_AT_ONCE = 200
# Another scan may have found the file changed since this one listed it.
_AS_LISTED = "path = ? AND size = ? AND mtime_ns = ? AND ctime_ns = ?"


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


class Work(NamedTuple):
    """The paths to read, and the fingerprinted contents that they may turn out to have.

    `gone` counts the contents of the paths that are no longer there; None if never read.
    """

    pending: list[str]
    known: Known
    gone: Counter[bytes | None]


class Signing(NamedTuple):
    """A recipe's signature now. If `outdated`, its stored fingerprints must go, but for `kept`."""

    recipe: str
    signature: str
    outdated: bool
    kept: frozenset[bytes] = frozenset()


def read_drives(database: Database) -> list[str]:
    with database.reading() as connection:
        return [os.fsdecode(path) for (path,) in connection.execute("SELECT path FROM drives")]


def read_listings(database: Database, prefix: str) -> list[Listing]:
    """The files under `prefix` as they were last listed, with paths that are relative to it."""
    with database.reading() as connection:
        rows = connection.execute(
            "SELECT substr(path, length(?1) + 1), kind, size, mtime_ns, ctime_ns, reason FROM "
            "files WHERE substr(path, 1, length(?1)) = ?1",
            (os.fsencode(prefix),),
        )
        return [
            Listing(os.fsdecode(path), kind, Stamp(*rest), why) for path, kind, *rest, why in rows
        ]


def count_listed(database: Database) -> int:
    with database.reading() as connection:
        return int(connection.execute("SELECT count(*) FROM files").fetchone()[0])


def read_hashed_contents(database: Database) -> set[bytes]:
    """The ids of the files that were not skipped."""
    with database.reading() as connection:
        rows = connection.execute("SELECT content FROM files WHERE reason IS NULL")
        return {content for (content,) in rows}


def read_signed(database: Database) -> dict[str, str]:
    """The signature of each recipe that has fingerprints."""
    with database.reading() as connection:
        query = "SELECT 1 FROM fingerprints WHERE recipe = ?"
        signed = read_signatures(connection).items()
        return {name: own for name, own in signed if connection.execute(query, (name,)).fetchone()}


def read_fingerprinted(database: Database, recipe: str) -> set[bytes]:
    with database.reading() as connection:
        query = "SELECT content FROM fingerprints WHERE recipe = ?"
        return {content for (content,) in connection.execute(query, (recipe,))}


def begin_scan(
    database: Database,
    settings: Settings,
    found: Sequence[Listing],
    drives: Sequence[str],
    signings: Sequence[Signing] = (),
    renamed: Callable[[str], str | None] | None = None,
) -> Work:
    """Makes the file list match `found`. If the root has changed, the paths are `renamed` first.

    Skipped files are tried again, since their cause can be put right without touching them.
    """
    recipes = settings.recipe, settings.video_recipe
    with database.configuring(settings) as connection:
        _sign(connection, signings)
        if renamed:
            _rename(connection, renamed)
        connection.execute("DELETE FROM drives")
        connection.executemany("INSERT INTO drives VALUES (?)", [(os.fsencode(d),) for d in drives])
        gone = _relist(connection, found)
        pending = connection.execute(
            f"SELECT path FROM {WITH_FINGERPRINTS} "
            "WHERE reason IS NULL AND fingerprints.content IS NULL",
            recipes,
        )
        known: dict[int, dict[bytes, Kind]] = {}
        for size, content, kind in connection.execute(
            "SELECT size, content, kind FROM departed CROSS JOIN fingerprints USING (content) "
            f"WHERE {OF_ITS_RECIPE}",
            recipes,
        ):
            known.setdefault(size, {})[content] = kind
        return Work([os.fsdecode(path) for (path,) in pending], known, gone)


def _rename(connection: sqlite3.Connection, renamed: Callable[[str], str | None]) -> None:
    """So that no file is read again, and no choice of a review lapses."""

    def new(path: bytes) -> bytes:
        return os.fsencode(renamed(os.fsdecode(path)) or path)

    rows = connection.execute("SELECT * FROM files").fetchall()
    rename_choices(connection, new)
    connection.execute("DELETE FROM files")
    connection.executemany(
        "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(new(path), *rest) for path, *rest in rows],
    )
    touch(connection)


def _relist(connection: sqlite3.Connection, found: Sequence[Listing]) -> Counter[bytes | None]:
    rows = connection.execute("SELECT path, size, mtime_ns, ctime_ns, reason FROM files")
    before = {row[0]: row for row in rows}
    changed = []
    for name, kind, (size, mtime_ns, ctime_ns), reason in found:
        stored = before.pop(path := os.fsencode(name), None)
        if stored != (path, size, mtime_ns, ctime_ns, reason):
            changed.append((path, kind, size, mtime_ns, ctime_ns, reason))
    query = "SELECT content FROM files WHERE path = ?"
    gone = Counter(connection.execute(query, (path,)).fetchone()[0] for path in before)
    leaving = [(path,) for path in (*before, *(row[0] for row in changed))]
    held = "SELECT content, kind, size FROM files WHERE path = ? AND content IS NOT NULL"
    connection.executemany(f"REPLACE INTO departed {held}", leaving)
    connection.executemany("DELETE FROM files WHERE path = ?", leaving)
    connection.executemany(
        "INSERT OR REPLACE INTO files (path, kind, size, mtime_ns, ctime_ns, reason) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        changed,
    )
    if leaving:
        touch(connection)
    return gone


def save_outcomes(database: Database, outcomes: Iterable[tuple[Listing, Reading]]) -> None:
    with database.writing() as connection:
        for file, outcome in outcomes:
            listed = os.fsencode(file.path), *file.stamp
            if isinstance(outcome, UnreadableFile):
                reason = outcome.reason.encode(errors="backslashreplace").decode()
                connection.execute(
                    f"UPDATE files SET reason = ? WHERE {_AS_LISTED}", (reason, *listed)
                )
                continue
            read = outcome if isinstance(outcome, Recognised) else outcome[0]
            query = f"UPDATE files SET kind = ?, content = ?, reason = NULL WHERE {_AS_LISTED}"
            connection.execute(query, (read.kind, read.content, *listed))
            if isinstance(read, Fingerprint):
                _add(connection, read)
        touch(connection)


def save_fingerprints(
    database: Database, prints: Iterable[Fingerprint], signings: Sequence[Signing] = ()
) -> None:
    """Of recipes that are not the current ones."""
    with database.writing() as connection:
        _sign(connection, signings)
        for fingerprint in prints:
            _add(connection, fingerprint)


def _add(connection: sqlite3.Connection, new: Fingerprint) -> None:
    connection.execute(
        "INSERT OR REPLACE INTO fingerprints VALUES (?, ?, ?, ?, ?, ?, ?)",
        (new.recipe, new.content, new.hash, new.seconds, new.damage, *new.dimensions),
    )


def _sign(connection: sqlite3.Connection, signings: Sequence[Signing]) -> None:
    before = read_signatures(connection)
    for recipe, signature, outdated, kept in signings:
        if outdated:
            connection.create_function("is_kept", 1, kept.__contains__)
            query = "DELETE FROM fingerprints WHERE recipe = ? AND NOT is_kept(content)"
            connection.execute(query, (recipe,))
            connection.execute("DELETE FROM comparisons WHERE recipe = ?", (recipe,))
        if before.get(recipe) != signature:
            connection.execute("REPLACE INTO signatures VALUES (?, ?)", (recipe, signature))
            touch(connection)


def end_scan(database: Database) -> None:
    with database.writing() as connection:
        connection.execute("DELETE FROM departed WHERE content IN (SELECT content FROM files)")


def save_imported(database: Database, settings: Settings, found: Imported) -> None:
    """Replaces the file list. A file and its labels go by the path that its tool wrote."""
    written, values = list(found.hashes), list(found.hashes.values())
    paths = list(map(found.library_paths.get, written, written))
    contents, dates = found.contents, list(map(found.dates.get, written, repeat(0)))
    kinds: list[Any] = list(map(found.kinds.get, written, repeat("image")))
    reasons = [None if value else found.skip_reason for value in values]
    seconds = list(map(found.seconds.get, written))
    with database.configuring(settings) as connection:
        touch(connection)
        connection.execute("DELETE FROM files")
        # SQLite adds rows far faster in order, and Python hands it neither bytes nor None quickly.
        lacks = (reason or "" for reason in reasons)
        files = zip(_encoded(paths), kinds, dates, contents, lacks, strict=True)
        _insert(
            connection,
            "INSERT INTO files",
            "(?, ?, 0, ?, ?, nullif(?, ''), 0)",
            (
                (bytearray(path), kind, date, bytearray(content), lack)
                for path, kind, date, content, lack in sorted(files)
            ),
        )
        order = np.argsort(np.frombuffer(b"".join(contents), ">u8")[::4])
        columns = map(settings.recipes.get, kinds), contents, values, seconds
        ordered = zip(
            *(np.fromiter(own, object, order.size)[order] for own in columns), strict=True
        )
        _insert(
            connection,
            "REPLACE INTO fingerprints (recipe, content, hash, seconds)",
            "(?, ?, nullif(?, x''), nullif(?, ''))",
            (
                (recipe, bytearray(own), bytearray(value or b""), "" if length is None else length)
                for recipe, own, value, length in ordered
            ),
        )
        revision = read_settings(connection).revision
    if database.seal.is_needed:
        statuses = ["ok" if value else "skipped" for value in values]
        short = [(own if len(own) <= LONGEST_CACHED else b"") if own else None for own in values]
        rows = paths, kinds, statuses, reasons, contents, short, dates, seconds, 0, None, None, 0
        cache_files(database, revision, FileTable.of(dict(zip(File._fields, rows, strict=True))))


def _insert(
    connection: sqlite3.Connection, into: str, row: str, rows: Iterator[Sequence[object]]
) -> None:
    """Many rows to a statement, which is quicker than `executemany`."""
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        connection.execute(f"{into} VALUES {','.join([row] * len(some))}", [*chain(*some)])


def _encoded(paths: Iterable[str]) -> Iterator[bytes]:
    """As `os.fsencode`, in a third of the time."""
    encoding, errors = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
    return map(str.encode, paths, repeat(encoding), repeat(errors))


Item = TypeVar("Item")

COMMIT_SECONDS = 0.5


@contextmanager
def batched(save: Callable[[list[Item]], None]) -> Iterator[Callable[[Item], None]]:
    """Gives a function that takes one item. The last are saved however the block ends."""
    batch, due = list[Item](), time.monotonic() + COMMIT_SECONDS

    def add(item: Item) -> None:
        nonlocal batch, due
        batch.append(item)
        if time.monotonic() >= due:
            save(batch)
            batch, due = [], time.monotonic() + COMMIT_SECONDS

    try:
        yield add
    finally:
        if batch:
            save(batch)


def leave_out(database: Database, conditions: Mapping[bytes, str]) -> None:
    """`conditions` has, by content, what its file was like."""
    with database.writing() as connection:
        connection.executemany("REPLACE INTO left_out VALUES (?, ?)", conditions.items())
        touch(connection)


def take_back(database: Database, contents: Iterable[bytes]) -> None:
    with database.writing() as connection:
        connection.executemany("DELETE FROM left_out WHERE content = ?", zip(contents))
        touch(connection)
