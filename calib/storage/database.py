"""The SQLite file: its format, its settings and its transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from calib.errors import StoreError
from calib.fingerprints.video_recipes import DEFAULT_VIDEO_RECIPE

FORMAT = 3
_APPLICATION_ID = int.from_bytes(b"calb")
_LOCK_SECONDS = 60

_KEPT = """CREATE TABLE kept (     -- the files that a person chose to keep, in each reviewed group
    grouping BLOB NOT NULL,            -- SHA-256 of all the group's paths and contents
    path BLOB NOT NULL,
    PRIMARY KEY (grouping, path)
) WITHOUT ROWID"""
# Paths are blobs because file names need not be UTF-8; hashes, because integers are signed.
_SCHEMA = (
    """CREATE TABLE library (
        origin BLOB NOT NULL,          -- the scanned folder or the imported table
        root BLOB NOT NULL,            -- what paths are relative to
        imported INTEGER NOT NULL,
        sample INTEGER NOT NULL,       -- calib's own sample library
        recipe TEXT NOT NULL,
        seed INTEGER,                  -- fixed by the first draw
        revision INTEGER NOT NULL,     -- rises whenever the files or a recipe change
        video_recipe TEXT NOT NULL DEFAULT 'dense'
    )""",
    """CREATE TABLE files (
        path BLOB PRIMARY KEY,
        kind TEXT NOT NULL,
        size INTEGER NOT NULL,
        mtime_ns INTEGER NOT NULL,
        content BLOB,                  -- SHA-256 of the bytes; of the path, if imported
        reason TEXT                    -- why it was skipped
    ) WITHOUT ROWID""",
    """CREATE TABLE fingerprints (
        recipe TEXT NOT NULL,
        content BLOB NOT NULL,
        hash BLOB,                     -- a reel for a video; NULL for a flat file
        seconds REAL,                  -- a video's length
        damage TEXT,                   -- what is missing from a partial video
        width INTEGER,                 -- upright; NULL if imported, or stored before format 3
        height INTEGER,
        PRIMARY KEY (recipe, content)
    ) WITHOUT ROWID""",
    """CREATE TABLE labels (           -- rows are never deleted; the latest unretracted one holds
        id INTEGER PRIMARY KEY,
        a BLOB NOT NULL,
        b BLOB NOT NULL,
        label TEXT NOT NULL,
        source TEXT NOT NULL,
        time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        retracted INTEGER NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE draws (            -- the band's pairs up to this rank are in the sample
        recipe TEXT NOT NULL,          -- for videos, followed by the direction
        band INTEGER NOT NULL,         -- its name in calibration/strata.py
        rank INTEGER NOT NULL,         -- in steps of 2**-53, so that a text dump is exact
        PRIMARY KEY (recipe, band)
    ) WITHOUT ROWID""",
    _KEPT,
)
# What turns each format into the next.
_MIGRATIONS = {
    1: (
        "ALTER TABLE library ADD COLUMN video_recipe TEXT NOT NULL DEFAULT 'dense'",
        "ALTER TABLE fingerprints ADD COLUMN seconds REAL",
        "ALTER TABLE fingerprints ADD COLUMN damage TEXT",
    ),
    2: (
        "ALTER TABLE fingerprints ADD COLUMN width INTEGER",
        "ALTER TABLE fingerprints ADD COLUMN height INTEGER",
        _KEPT,
    ),
}


@dataclass(frozen=True)
class Settings:
    origin: Path
    root: Path
    imported: bool
    sample: bool
    recipe: str
    video_recipe: str = DEFAULT_VIDEO_RECIPE
    seed: int | None = None
    revision: int = 0


class Database:
    """Connects for each transaction, so that threads, notebooks and commands can share a store."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN") as connection:
            if self._format(connection) == FORMAT:
                yield connection
                return
            # An older store is upgraded only when written to, so that a read-only one opens.
            with closing(sqlite3.connect(":memory:")) as copy:
                connection.backup(copy)
                self._upgrade(copy)
                yield copy

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE") as connection:
            self._upgrade(connection)
            yield connection

    @contextmanager
    def configuring(self, settings: Settings) -> Iterator[sqlite3.Connection]:
        """A write that creates the store if need be, and sets all but the seed and revision."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        with self._transaction("BEGIN IMMEDIATE") as connection:
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {FORMAT}")
                connection.execute("INSERT INTO library VALUES ('', '', 0, 0, '', NULL, 0, '')")
            self._upgrade(connection)
            connection.execute(
                "UPDATE library SET origin = ?, root = ?, imported = ?, sample = ?, recipe = ?, "
                "video_recipe = ?",
                (
                    os.fsencode(settings.origin),
                    os.fsencode(settings.root),
                    settings.imported,
                    settings.sample,
                    settings.recipe,
                    settings.video_recipe,
                ),
            )
            touch(connection)
            yield connection

    def exists(self) -> bool:
        # A first scan that is killed at once leaves an empty file.
        return self.path.exists() and self.path.stat().st_size > 0

    def settings(self) -> Settings:
        with self.reading() as connection:
            return read_settings(connection)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        if not self.path.is_file():
            others = ", ".join(sorted(path.stem for path in self.path.parent.glob("*.sqlite")))
            raise StoreError(
                f"There is no library at {self.path}. Run `calib scan FOLDER` to make one"
                + (f", or choose from: {others}." if others else ".")
            )
        try:
            connection = sqlite3.connect(self.path, timeout=_LOCK_SECONDS, isolation_level=None)
            with closing(connection), connection:
                connection.execute(begin)
                yield connection
        except sqlite3.Error as error:
            raise StoreError(
                f"The store {self.path} cannot be used: {error}. Check its disk and permissions; "
                "if it is damaged, restore it from a backup."
            ) from error

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        for older in range(self._format(connection), FORMAT):
            for statement in (*_MIGRATIONS[older], f"PRAGMA user_version = {older + 1}"):
                connection.execute(statement)

    def _format(self, connection: sqlite3.Connection) -> int:
        found: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if (
            connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID
            or found < 1
        ):
            raise StoreError(
                f"{self.path} is not a calib store. Run `calib scan FOLDER --library NAME` to "
                "make one under another name."
            )
        if found > FORMAT:
            raise StoreError(
                f"{self.path} has store format {found}, and this calib reads format {FORMAT}. "
                "Upgrade calib to open it."
            )
        return found


def read_settings(connection: sqlite3.Connection) -> Settings:
    origin, root, imported, sample, *rest = connection.execute(
        "SELECT origin, root, imported, sample, recipe, video_recipe, seed, revision FROM library"
    ).fetchone()
    paths = Path(os.fsdecode(origin)), Path(os.fsdecode(root))
    return Settings(*paths, bool(imported), bool(sample), *rest)


def touch(connection: sqlite3.Connection) -> None:
    connection.execute("UPDATE library SET revision = revision + 1")
