"""Brings the store's files and fingerprints up to date."""

import hashlib
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from calib.errors import UnreadableFile
from calib.fingerprints.files import Fingerprint
from calib.fingerprints.scan import Known, Reading
from calib.media.walk import Found, Kind
from calib.storage.database import Database, Settings, touch
from calib.storage.schema import DECODE_AGAIN, WITH_FINGERPRINTS

# Another scan may have found the file changed since this one listed it.
_AS_LISTED = "path = ? AND size = ? AND mtime_ns = ? AND ctime_ns = ?"


class Work(NamedTuple):
    """The paths to read, and the fingerprinted contents that they may turn out to have.

    `gone` counts the contents of the paths that are no longer there; None if never read.
    """

    pending: list[str]
    known: Known
    gone: Counter[bytes | None]


def read_drives(database: Database) -> list[str]:
    with database.reading() as connection:
        return [os.fsdecode(path) for (path,) in connection.execute("SELECT path FROM drives")]


def begin_scan(
    database: Database, settings: Settings, found: Sequence[Found], drives: Sequence[str]
) -> Work:
    """Makes the file list match `found`.

    Skipped files are tried again, since their cause can be put right without touching them.
    """
    recipes = settings.recipe, settings.video_recipe
    with database.configuring(settings) as connection:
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
            "WHERE recipe = CASE kind WHEN 'image' THEN ? ELSE ? END",
            recipes,
        ):
            known.setdefault(size, {})[content] = kind
        return Work([os.fsdecode(path) for (path,) in pending], known, gone)


def _relist(connection: sqlite3.Connection, found: Sequence[Found]) -> Counter[bytes | None]:
    rows = connection.execute("SELECT path, size, mtime_ns, ctime_ns, reason FROM files")
    before = {row[0]: row for row in rows}
    changed, undated = [], []
    for name, kind, (size, mtime_ns, ctime_ns), reason in found:
        stored = before.pop(path := os.fsencode(name), None)
        if stored == (path, size, mtime_ns, ctime_ns, reason):
            continue
        if stored == (path, size, mtime_ns, None, reason):  # listed before format 4
            undated.append((ctime_ns, path))
        else:
            changed.append((path, kind, size, mtime_ns, ctime_ns, reason))
    query = "SELECT content FROM files WHERE path = ?"
    gone = Counter(connection.execute(query, (path,)).fetchone()[0] for path in before)
    leaving = [(path,) for path in (*before, *(row[0] for row in changed))]
    connection.executemany(
        "INSERT OR REPLACE INTO departed "
        "SELECT content, kind, size FROM files "
        f"WHERE path = ? AND content IS NOT NULL AND ctime_ns IS NOT {DECODE_AGAIN}",
        leaving,
    )
    connection.executemany("DELETE FROM files WHERE path = ?", leaving)
    connection.executemany(
        "INSERT OR REPLACE INTO files (path, kind, size, mtime_ns, ctime_ns, reason) "
        "VALUES (?, ?, ?, ?, ?, ?)",
        changed,
    )
    connection.executemany("UPDATE files SET ctime_ns = ? WHERE path = ?", undated)
    if leaving or undated:
        touch(connection)
    return gone


def save_outcomes(database: Database, outcomes: Iterable[tuple[Found, Reading]]) -> None:
    with database.writing() as connection:
        for file, outcome in outcomes:
            listed = os.fsencode(file.path), *file.stamp
            if isinstance(outcome, UnreadableFile):
                reason = outcome.reason.encode(errors="backslashreplace").decode()
                connection.execute(
                    f"UPDATE files SET reason = ? WHERE {_AS_LISTED}", (reason, *listed)
                )
                continue
            connection.execute(
                f"UPDATE files SET kind = ?, content = ?, reason = NULL WHERE {_AS_LISTED}",
                (outcome.kind, outcome.content, *listed),
            )
            if isinstance(outcome, Fingerprint):
                about = outcome.seconds, outcome.damage, *outcome.dimensions
                connection.execute(
                    "INSERT OR REPLACE INTO fingerprints VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (outcome.recipe, outcome.content, outcome.hash, *about),
                )
        touch(connection)


def end_scan(database: Database) -> None:
    with database.writing() as connection:
        connection.execute("DELETE FROM departed WHERE content IN (SELECT content FROM files)")


def save_imported(
    database: Database, settings: Settings, hashes: Mapping[str, bytes | None]
) -> None:
    """Replaces the file list. An imported file is known by its path, so its labels follow that."""
    files, fingerprints = [], []
    for path, value in hashes.items():
        name = os.fsencode(path)
        content = hashlib.sha256(b"path:" + name).digest()
        files.append((name, content, None if value else "the table gives no hash"))
        fingerprints.append((settings.recipe, content, value))
    for rows, key in ((files, 0), (fingerprints, 1)):  # SQLite adds rows far faster in order
        rows.sort(key=itemgetter(key))
    with database.configuring(settings) as connection:
        touch(connection)
        connection.execute("DELETE FROM files")
        connection.executemany("INSERT INTO files VALUES (?, 'image', 0, 0, ?, ?, 0)", files)
        connection.executemany(
            "INSERT OR REPLACE INTO fingerprints (recipe, content, hash) VALUES (?, ?, ?)",
            fingerprints,
        )
