"""Adds files to a store and removes them, without touching the others."""

import hashlib
import os
import sqlite3
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from calib.core.media.kinds import NOUNS, RECIPE_OPTIONS, Kind
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.recipe import Recipe
from calib.errors import BadInput, RecipeMismatch
from calib.store.changes import log_changes, next_date
from calib.store.database import Database, Settings, raise_revision, read_settings
from calib.store.schema import WITH_FINGERPRINTS

# Why a scan skips an added file that it would have to hash again.
NOT_IN_FOLDER = "it was added and is not in the folder, so it must be added again for this recipe"


class Addition(NamedTuple):
    """A file to add under `path`.

    Attributes
    ----------
    made
        Its fingerprint.
    size
        Its number of bytes, or 0 if that is unknown.
    date
        Its date in nanoseconds, if that is not the time of adding.
    written
        The path as a table spelled it, if that differs.
    skip_reason
        Why a table has no hash for it.
    descriptor_prefix
        What comes before its content id in the key of its descriptor, if that is to be kept.
    """

    path: str
    made: Fingerprint
    size: int = 0
    date: int | None = None
    written: str | None = None
    skip_reason: str | None = None
    descriptor_prefix: bytes | None = None


def save_additions(
    database: Database, additions: Sequence[Addition], *, claimed: Recipe | None = None
) -> None:
    """Store all the files or none, each dated after every file before it.

    A path that has this very file already stays as it is, so an upload can be tried again. The
    library must agree with a `claimed` recipe too, though no file may have it.
    """
    with database.writing() as connection:
        date = next_date(connection)
        recipes = {(new.made.kind, new.made.recipe) for new in additions if not new.skip_reason}
        if claimed:
            recipes.add((claimed.kind, claimed.name))
        settings = _adopt_recipes(connection, recipes)
        changed = []
        for new in additions:
            if _save(connection, new, settings, now=date):
                changed.append(new.path)
                date = max(date, new.date or 0) + 1
        log_changes(connection, changed, latest_ns=date)


def save_removals(database: Database, paths: Sequence[str], *, missing_ok: bool) -> int:
    """Remove all the paths or none, and count them. Their labels and fingerprints stay."""
    with database.writing() as connection:
        date = next_date(connection)
        removed = []
        for path in dict.fromkeys(paths):
            key = (os.fsencode(path),)
            connection.execute("DELETE FROM added WHERE path = ?", key)
            if connection.execute("DELETE FROM files WHERE path = ?", key).rowcount:
                removed.append(path)
            elif not missing_ok:
                raise BadInput(
                    f"The library {database.name} has no file {path!r}, so nothing was removed. "
                    "Give the path as `files` lists it, or `missing_ok=True`."
                )
        log_changes(connection, removed, latest_ns=date)
    return len(removed)


def holds_kind(database: Database, kind: Kind) -> bool:
    """Whether the library has any file of that kind that something could match."""
    with database.reading() as connection:
        return _holds_kind(connection, kind)


def read_added(connection: sqlite3.Connection) -> set[bytes]:
    """Return the paths of the files that were added, and that no scan has found since."""
    return {path for (path,) in connection.execute("SELECT path FROM added")}


def forget_added(connection: sqlite3.Connection) -> dict[str, tuple[bytes, bytes | None]]:
    """Empty the log and the list of added files. Return the content and hash that each had."""
    settings = read_settings(connection)
    rows = connection.execute(
        f"SELECT path, files.content, hash FROM {WITH_FINGERPRINTS} "
        "WHERE path IN (SELECT path FROM added)",
        (settings.recipe, settings.video_recipe),
    )
    added = {os.fsdecode(path): (content, value) for path, content, value in rows}
    connection.execute("DELETE FROM added")
    connection.execute("DELETE FROM changes")
    return added


def read_added_descriptor(database: Database, paths: Iterable[str], key: bytes) -> bytes | None:
    """Return the descriptor that one of these paths was added with, if it has that key."""
    query = "SELECT descriptor FROM added WHERE path = ? AND descriptor_key = ?"
    with database.reading() as connection:
        rows = (connection.execute(query, (os.fsencode(path), key)).fetchone() for path in paths)
        return next((bytes(row[0]) for row in rows if row), None)


def read_origins(database: Database, paths: Collection[str]) -> Mapping[str, bool]:
    """For each of the paths that the library still has, say whether it was added."""
    query = "SELECT path IN (SELECT path FROM added) FROM files WHERE path = ?"
    with database.reading() as connection:
        rows = {path: connection.execute(query, (os.fsencode(path),)).fetchone() for path in paths}
    return {path: bool(row[0]) for path, row in rows.items() if row}


def skip_unhashed(connection: sqlite3.Connection, settings: Settings) -> int:
    """Skip exactly the added files that lack a current recipe's fingerprint, and count them."""
    changes = connection.total_changes
    for kind, recipe in settings.recipes.items():
        reason = (
            "CASE WHEN NOT EXISTS (SELECT 1 FROM fingerprints "
            "WHERE recipe = :recipe AND content = files.content) THEN :reason END"
        )
        connection.execute(
            f"UPDATE files SET reason = {reason} WHERE path IN (SELECT path FROM added) "
            f"AND kind = :kind AND reason IS NOT {reason}",
            {"recipe": recipe, "kind": kind, "reason": NOT_IN_FOLDER},
        )
    if connection.total_changes > changes:
        raise_revision(connection)
    query = "SELECT count(*) FROM added CROSS JOIN files USING (path) WHERE reason NOT NULL"
    return int(connection.execute(query).fetchone()[0])


def path_content(path: str) -> bytes:
    """Return the content id of a file that is known by its path alone."""
    return hashlib.sha256(b"path:" + os.fsencode(path)).digest()


def _adopt_recipes(
    connection: sqlite3.Connection, recipes: Collection[tuple[Kind, str]]
) -> Settings:
    """Let an imported library take the recipe of its first file of a kind. Refuse any other."""
    settings = read_settings(connection)
    kinds = [kind for kind, _ in recipes]
    for kind, recipe in recipes:
        if recipe == settings.recipes[kind]:
            continue
        if not settings.imported or kinds.count(kind) > 1 or _holds_kind(connection, kind):
            raise RecipeMismatch(
                f"The library's {NOUNS[kind]} have {settings.recipes[kind]} hashes, which cannot "
                f"be compared with {recipe} hashes, so nothing was added."
            )
        connection.execute(f"UPDATE library SET {RECIPE_OPTIONS[kind]} = ?", (recipe,))
        raise_revision(connection)
        settings = read_settings(connection)
    return settings


def _holds_kind(connection: sqlite3.Connection, kind: Kind) -> bool:
    query = "SELECT 1 FROM files WHERE kind = ? AND reason IS NULL"
    return connection.execute(query, (kind,)).fetchone() is not None


def _save(connection: sqlite3.Connection, new: Addition, settings: Settings, *, now: int) -> bool:
    """Store one file, dated `now` unless it has a date. Say whether the library changed."""
    path = os.fsencode(new.path)
    made = replace(new.made, recipe=settings.recipes[new.made.kind])
    held = connection.execute(
        "SELECT files.content, hash, mtime_ns FROM files CROSS JOIN fingerprints "
        "ON fingerprints.content = files.content AND recipe = ? WHERE path = ?",
        (made.recipe, path),
    ).fetchone()
    if held and new.skip_reason:  # a table's empty cell takes no hash away
        return False
    if settings.imported or not made.content:
        is_same = held and held[1] == made.hash
        made = replace(
            made,
            content=held[0]
            if is_same
            else _content_by_path(connection, new.written or new.path, made),
        )
    gains_date = held and new.date and not held[2]
    if held and held[:2] == (made.content, made.hash) and not gains_date:
        return False
    connection.execute(
        "REPLACE INTO files (path, kind, size, mtime_ns, ctime_ns, content, reason) "
        "VALUES (?, ?, ?, ?, 0, ?, ?)",
        (path, made.kind, new.size, new.date or now, made.content, new.skip_reason),
    )
    width, height = made.dimensions if any(made.dimensions) else (None, None)
    # A content that is there keeps its fingerprint, since its other files have not changed.
    connection.execute(
        "INSERT OR IGNORE INTO fingerprints VALUES (?, ?, ?, ?, ?, ?, ?)",
        (made.recipe, made.content, made.hash, made.seconds, made.damage, width, height),
    )
    key = descriptor = None
    if new.descriptor_prefix and made.descriptor:
        key, descriptor = new.descriptor_prefix + made.content, made.descriptor
    connection.execute("REPLACE INTO added VALUES (?, ?, ?)", (path, key, descriptor))
    return True


def _content_by_path(connection: sqlite3.Connection, path: str, made: Fingerprint) -> bytes:
    """Return the id of the path, unless that has stood for another hash.

    Labels go by this id, and those of the path's earlier file say nothing of this one.
    """
    content = path_content(path)
    query = "SELECT hash FROM fingerprints WHERE recipe = ? AND content = ?"
    earlier = connection.execute(query, (made.recipe, content)).fetchone()
    if earlier is None or earlier[0] == made.hash:
        return content
    return hashlib.sha256(content + (made.hash or b"")).digest()
