"""Brings the store's files and fingerprints up to date."""

import hashlib
import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

from calib.errors import UnreadableFile
from calib.media.walk import Kind, Listing
from calib.recipes.batch import Known, Reading
from calib.recipes.files import Fingerprint
from calib.store.database import Database, Settings, read_signatures, touch
from calib.store.imported import Imported
from calib.store.schema import DECODE_AGAIN, WITH_FINGERPRINTS

# Another scan may have found the file changed since this one listed it.
_AS_LISTED = "path = ? AND size = ? AND mtime_ns = ? AND ctime_ns = ?"


class Work(NamedTuple):
    """The paths to read, and the fingerprinted contents that they may turn out to have.

    `gone` counts the contents of the paths that are no longer there; None if never read.
    """

    pending: list[str]
    known: Known
    gone: Counter[bytes | None]


class Signing(NamedTuple):
    """A recipe's signature now. If `outdated`, its stored fingerprints must go."""

    recipe: str
    signature: str
    outdated: bool


def read_drives(database: Database) -> list[str]:
    with database.reading() as connection:
        return [os.fsdecode(path) for (path,) in connection.execute("SELECT path FROM drives")]


def read_signed(database: Database) -> dict[str, str | None]:
    """Each recipe that has fingerprints, with its signature if that is known."""
    with database.reading() as connection:
        signatures = read_signatures(connection)
        # One step through the index for each recipe, where DISTINCT would read every row.
        query, recipes = "SELECT min(recipe) FROM fingerprints WHERE recipe > ?", [""]
        while recipe := connection.execute(query, recipes[-1:]).fetchone()[0]:
            recipes.append(recipe)
    return {recipe: signatures.get(recipe) for recipe in recipes[1:]}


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
) -> Work:
    """Makes the file list match `found`.

    Skipped files are tried again, since their cause can be put right without touching them.
    """
    recipes = settings.recipe, settings.video_recipe
    with database.configuring(settings) as connection:
        _sign(connection, signings)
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


def _relist(connection: sqlite3.Connection, found: Sequence[Listing]) -> Counter[bytes | None]:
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
            connection.execute(
                f"UPDATE files SET kind = ?, content = ?, reason = NULL WHERE {_AS_LISTED}",
                (outcome.kind, outcome.content, *listed),
            )
            if isinstance(outcome, Fingerprint):
                _add(connection, outcome)
        touch(connection)


def save_fingerprints(
    database: Database, prints: Iterable[Fingerprint], signings: Sequence[Signing] = ()
) -> None:
    """Of recipes that are not the current ones."""
    with database.writing() as connection:
        _sign(connection, signings)
        for fingerprint in prints:
            _add(connection, fingerprint)


def save_distances(
    database: Database, recipe: str, rows: Iterable[tuple[bytes, bytes, int]]
) -> None:
    with database.writing() as connection:
        query = "REPLACE INTO distances VALUES (?, ?, ?, ?)"
        connection.executemany(query, [(recipe, *row) for row in rows])


def _add(connection: sqlite3.Connection, new: Fingerprint) -> None:
    connection.execute(
        "INSERT OR REPLACE INTO fingerprints VALUES (?, ?, ?, ?, ?, ?, ?)",
        (new.recipe, new.content, new.hash, new.seconds, new.damage, *new.dimensions),
    )


def _sign(connection: sqlite3.Connection, signings: Sequence[Signing]) -> None:
    before = read_signatures(connection)
    for recipe, signature, outdated in signings:
        if outdated:
            connection.execute("DELETE FROM fingerprints WHERE recipe = ?", (recipe,))
            connection.execute("DELETE FROM distances WHERE recipe = ?", (recipe,))
        if before.get(recipe) != signature:
            connection.execute("REPLACE INTO signatures VALUES (?, ?)", (recipe, signature))
            touch(connection)


def end_scan(database: Database) -> None:
    with database.writing() as connection:
        connection.execute("DELETE FROM departed WHERE content IN (SELECT content FROM files)")


def save_imported(database: Database, settings: Settings, found: Imported) -> None:
    """Replaces the file list. A file and its labels go by the path that its tool wrote."""
    files, fingerprints = [], []
    for path, value in found.hashes.items():
        content = hashlib.sha256(b"path:" + os.fsencode(path)).digest()
        is_video = path in found.videos
        name, kind = os.fsencode(found.places.get(path, path)), "video" if is_video else "image"
        files.append((name, kind, content, None if value else found.lack))
        recipe = settings.video_recipe if is_video else settings.recipe
        fingerprints.append((recipe, content, value, found.seconds.get(path)))
    for rows, key in ((files, 0), (fingerprints, 1)):  # SQLite adds rows far faster in order
        rows.sort(key=itemgetter(key))
    with database.configuring(settings) as connection:
        touch(connection)
        connection.execute("DELETE FROM files")
        connection.executemany("INSERT INTO files VALUES (?, ?, 0, 0, ?, ?, 0)", files)
        connection.executemany(
            "REPLACE INTO fingerprints (recipe, content, hash, seconds) VALUES (?, ?, ?, ?)",
            fingerprints,
        )
