"""The log of the files that were added or removed one by one.

Each entry raises the store's revision by one. A reader that finds an entry for every revision since
its own need only read those paths again. Any other change, such as a scan, leaves a gap.
"""

import os
import sqlite3
import time
from collections.abc import Iterable

from calib.store.database import Database

# A reader that is further behind reads the whole library again.
_KEPT = 100_000
# Earlier formats have no log.
_FIRST_FORMAT = 14


def next_date(connection: sqlite3.Connection) -> int:
    """Return the time now in nanoseconds, or a later one if any file's date is not before it."""
    query = "SELECT latest_ns FROM changes WHERE revision = (SELECT revision FROM library)"
    row = connection.execute(query).fetchone()
    row = row or connection.execute("SELECT coalesce(max(mtime_ns), 0) FROM files").fetchone()
    return max(time.time_ns(), int(row[0]) + 1)


def log_changes(connection: sqlite3.Connection, paths: Iterable[str], *, latest_ns: int) -> None:
    """Record that these paths have changed. No file's date is after `latest_ns`."""
    [revision] = connection.execute("SELECT revision FROM library").fetchone()
    entries = [
        (number, os.fsencode(path), latest_ns) for number, path in enumerate(paths, revision + 1)
    ]
    if entries:
        revision += len(entries)
        connection.executemany("REPLACE INTO changes VALUES (?, ?, ?)", entries[-_KEPT:])
        connection.execute("DELETE FROM changes WHERE revision <= ?", (revision - _KEPT,))
        connection.execute("UPDATE library SET revision = ?", (revision,))


def is_logged_since(connection: sqlite3.Connection, revision: int) -> bool:
    """Whether the log has every change since that revision."""
    [now] = connection.execute("SELECT revision FROM library").fetchone()
    if now <= revision or not _has_log(connection):
        return bool(now == revision)
    query = "SELECT count(*) FROM changes WHERE revision > ?"
    return bool(connection.execute(query, (revision,)).fetchone()[0] == now - revision)


def changed_paths(connection: sqlite3.Connection, since: int) -> list[str]:
    """List the paths that the log has after that revision."""
    rows = connection.execute("SELECT DISTINCT path FROM changes WHERE revision > ?", (since,))
    return [os.fsdecode(path) for (path,) in rows]


def only_logged_since(database: Database, revision: int) -> bool:
    """Whether nothing has happened to the files since that revision but what the log has."""
    with database.read_without_upgrade() as connection:
        return is_logged_since(connection, revision)


def has_any_changed(database: Database, paths: Iterable[str], *, since: int) -> bool:
    """Whether the log has any of these paths after that revision."""
    query = "SELECT 1 FROM changes WHERE revision > ? AND path = ?"
    with database.read_without_upgrade() as connection:
        rows = (connection.execute(query, (since, os.fsencode(path))).fetchone() for path in paths)
        return _has_log(connection) and any(rows)


def is_live(database: Database) -> bool:
    """Whether files were ever added to the library or removed from it one by one."""
    with database.read_without_upgrade() as connection:
        query = "SELECT 1 FROM changes"
        return _has_log(connection) and connection.execute(query).fetchone() is not None


def _has_log(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA user_version").fetchone()[0] >= _FIRST_FORMAT)
