"""Brings the store's files and fingerprints up to date, as a scan goes."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from calib.core.media.kinds import Kind
from calib.core.media.walk import Listing, Stamp
from calib.core.recipes.files import Fingerprint
from calib.errors import UnreadableFile
from calib.execution.batch import Known, Reading, Recognised
from calib.store.additions import read_added, skip_unhashed
from calib.store.choices import rename_choices
from calib.store.database import Database, Settings, raise_revision, read_signatures
from calib.store.schema import OF_ITS_RECIPE, WITH_FINGERPRINTS

# Another scan may have found the file changed since this one listed it.
_AS_LISTED = "path = ? AND size = ? AND mtime_ns = ? AND ctime_ns = ?"
_NOT_ADDED = "path NOT IN (SELECT path FROM added)"


class ScanPlan(NamedTuple):
    """The paths to read, and the fingerprinted contents that they may turn out to have.

    `gone` counts the contents of the paths that are no longer there; None if never read.
    `unhashed` counts the added files that are not in the folder, and lack a fingerprint.
    """

    pending: list[str]
    known: Known
    gone: Counter[bytes | None]
    unhashed: int = 0


class SignatureUpdate(NamedTuple):
    """A recipe's signature as it is now.

    If the recipe is `outdated`, its stored fingerprints must go, but for those of the `kept`
    contents.
    """

    recipe: str
    signature: str
    outdated: bool
    kept: frozenset[bytes] = frozenset()


def read_drives(database: Database) -> list[str]:
    """List the folders that were mount points at the last scan."""
    with database.reading() as connection:
        return [os.fsdecode(path) for (path,) in connection.execute("SELECT path FROM drives")]


def read_listings(database: Database, prefix: str) -> list[Listing]:
    """Return the files under `prefix` as they were last listed, with paths relative to it."""
    with database.reading() as connection:
        rows = connection.execute(
            "SELECT substr(path, length(?1) + 1), kind, size, mtime_ns, ctime_ns, reason FROM "
            f"files WHERE substr(path, 1, length(?1)) = ?1 AND {_NOT_ADDED}",
            (os.fsencode(prefix),),
        )
        return [
            Listing(os.fsdecode(path), kind, Stamp(*stamp), reason=reason)
            for path, kind, *stamp, reason in rows
        ]


def count_listed(database: Database) -> int:
    with database.reading() as connection:
        query = f"SELECT count(*) FROM files WHERE {_NOT_ADDED}"
        return int(connection.execute(query).fetchone()[0])


def read_signed(database: Database) -> dict[str, str]:
    """Return the signature of each recipe that has fingerprints."""
    with database.reading() as connection:
        query = "SELECT 1 FROM fingerprints WHERE recipe = ?"
        return {
            recipe: signature
            for recipe, signature in read_signatures(connection).items()
            if connection.execute(query, (recipe,)).fetchone()
        }


def read_fingerprinted(database: Database, recipe: str) -> set[bytes]:
    """Return the contents that have a fingerprint of that recipe."""
    with database.reading() as connection:
        query = "SELECT content FROM fingerprints WHERE recipe = ?"
        return {content for (content,) in connection.execute(query, (recipe,))}


def begin_scan(
    database: Database,
    settings: Settings,
    found: Sequence[Listing],
    *,
    drives: Sequence[str],
    signatures: Sequence[SignatureUpdate] = (),
    renamed: Callable[[str], str | None] | None = None,
) -> ScanPlan:
    """Makes the file list match `found`. If the root has changed, the paths are `renamed` first.

    Skipped files are tried again, since their cause can be put right without touching them.
    A file that was added stays, unless one is found at its path and takes its place.
    """
    recipes = settings.recipe, settings.video_recipe
    with database.configuring(settings) as connection:
        _update_signatures(connection, signatures)
        if renamed:
            _rename_files(connection, renamed, found)
        connection.execute("DELETE FROM drives")
        connection.executemany("INSERT INTO drives VALUES (?)", zip(map(os.fsencode, drives)))
        gone = _replace_listing(connection, found)
        unhashed = skip_unhashed(connection, settings)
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
        return ScanPlan([os.fsdecode(path) for (path,) in pending], known, gone, unhashed)


def _rename_files(
    connection: sqlite3.Connection, renamed: Callable[[str], str | None], found: Sequence[Listing]
) -> None:
    """Give the files their new paths, so that none is read again and no choice lapses.

    An added file that is not in the folder keeps the path that its service knows it by.
    """
    in_folder = {file.path for file in found}
    added = read_added(connection)
    staying = {path for path in added if renamed(os.fsdecode(path)) not in in_folder}
    connection.executemany("DELETE FROM added WHERE path = ?", zip(added - staying))

    def new(path: bytes) -> bytes:
        return path if path in staying else os.fsencode(renamed(os.fsdecode(path)) or path)

    rows = connection.execute("SELECT * FROM files").fetchall()
    rename_choices(connection, new)
    connection.execute("DELETE FROM files")
    connection.executemany(
        "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(new(path), *rest) for path, *rest in rows],
    )
    raise_revision(connection)


def _replace_listing(
    connection: sqlite3.Connection, found: Sequence[Listing]
) -> Counter[bytes | None]:
    """Store what has changed in the list of files, and count the contents that are gone."""
    rows = connection.execute("SELECT path, size, mtime_ns, ctime_ns, reason FROM files")
    before = {row[0]: row for row in rows}
    changed = []
    for name, kind, (size, mtime_ns, ctime_ns), reason in found:
        path = os.fsencode(name)
        stored = before.pop(path, None)
        if stored != (path, size, mtime_ns, ctime_ns, reason):
            changed.append((path, kind, size, mtime_ns, ctime_ns, reason))
    added = read_added(connection)
    connection.executemany("DELETE FROM added WHERE path = ?", zip(added - before.keys()))
    for path in added:
        before.pop(path, None)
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
        raise_revision(connection)
    return gone


def save_outcomes(database: Database, outcomes: Iterable[tuple[Listing, Reading]]) -> None:
    """Store what reading each file gave: its fingerprint, its content alone, or a reason."""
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
                _insert_fingerprint(connection, read)
        raise_revision(connection)


def save_fingerprints(
    database: Database, prints: Iterable[Fingerprint], signatures: Sequence[SignatureUpdate] = ()
) -> None:
    """Store fingerprints of recipes that are not the current ones."""
    with database.writing() as connection:
        _update_signatures(connection, signatures)
        for fingerprint in prints:
            _insert_fingerprint(connection, fingerprint)


def _insert_fingerprint(connection: sqlite3.Connection, new: Fingerprint) -> None:
    connection.execute(
        "INSERT OR REPLACE INTO fingerprints VALUES (?, ?, ?, ?, ?, ?, ?)",
        (new.recipe, new.content, new.hash, new.seconds, new.damage, *new.dimensions),
    )


def _update_signatures(
    connection: sqlite3.Connection, signatures: Sequence[SignatureUpdate]
) -> None:
    before = read_signatures(connection)
    for recipe, signature, outdated, kept in signatures:
        if outdated:
            connection.create_function("is_kept", 1, kept.__contains__)
            query = "DELETE FROM fingerprints WHERE recipe = ? AND NOT is_kept(content)"
            connection.execute(query, (recipe,))
        if before.get(recipe) != signature:
            connection.execute("REPLACE INTO signatures VALUES (?, ?)", (recipe, signature))
            raise_revision(connection)


def end_scan(database: Database) -> None:
    """Stop looking for the contents that have turned up under another path."""
    with database.writing() as connection:
        connection.execute("DELETE FROM departed WHERE content IN (SELECT content FROM files)")


Item = TypeVar("Item")

COMMIT_SECONDS = 0.5


@contextmanager
def batched(save: Callable[[list[Item]], None]) -> Iterator[Callable[[Item], None]]:
    """Give a function that takes one item, and `save` the items every so often.

    The last are saved however the block ends.
    """
    batch: list[Item] = []
    due = time.monotonic() + COMMIT_SECONDS

    def add(item: Item) -> None:
        nonlocal batch, due
        batch.append(item)
        if time.monotonic() >= due:
            save(batch)
            batch = []
            due = time.monotonic() + COMMIT_SECONDS

    try:
        yield add
    finally:
        if batch:
            save(batch)


def leave_out(database: Database, conditions: Mapping[bytes, str]) -> None:
    """Leave contents out of labelling. `conditions` says what each one's file was like."""
    with database.writing() as connection:
        connection.executemany("REPLACE INTO left_out VALUES (?, ?)", conditions.items())
        raise_revision(connection)


def take_back(database: Database, contents: Iterable[bytes]) -> None:
    """Let contents that were left out be labelled again."""
    with database.writing() as connection:
        connection.executemany("DELETE FROM left_out WHERE content = ?", zip(contents))
        raise_revision(connection)
