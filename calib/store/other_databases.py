"""Reads other programs' SQLite files, and never writes to them."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from calib.core.store_signature import sqlite_uri
from calib.errors import BadInput


class StashFile(NamedTuple):
    """A file that Stash has hashed.

    Its `phash` is a signed 64-bit number, if it is sound. Only a video has `seconds`.
    """

    folder: str
    name: str
    phash: object
    seconds: float | None


def read_stash(file: Path) -> list[StashFile]:
    """List the files of a Stash database that have a perceptual hash."""
    # Even a reader leaves files beside a database, unless it is told that nothing is writing.
    in_use = any(Path(f"{file.resolve()}{end}").exists() for end in ("-wal", "-journal"))
    address = f"{sqlite_uri(file.resolve())}?mode=ro"
    if not in_use:
        address += "&immutable=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="surrogateescape")
            lengths = {}
            if connection.execute("PRAGMA table_info(video_files)").fetchone():
                query = "SELECT file_id, CAST(duration AS REAL) FROM video_files"
                lengths = dict(connection.execute(query).fetchall())
            rows = connection.execute(
                "SELECT files.id, folders.path, basename, fingerprint FROM files_fingerprints "
                "JOIN files ON files.id = file_id JOIN folders ON folders.id = "
                "files.parent_folder_id WHERE type = 'phash'"
            )
            return [
                StashFile(str(folder), str(name), phash=phash, seconds=lengths.get(file_id))
                for file_id, folder, name, phash in rows
            ]
    except sqlite3.Error as error:
        raise BadInput(
            f"{file} cannot be read as a Stash database: {error}. Give the stash-go.sqlite of "
            "Stash 0.17 or later, or a backup of it."
        ) from error
