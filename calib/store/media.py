"""What calib knows of the files behind imported hashes, once it has read them.

An imported file's id comes from its path, so only this record tells that its bytes have changed.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from calib.core.media.walk import Stamp
from calib.store.database import Database


class Medium(NamedTuple):
    """The SHA-256 of a file's bytes, and its size and times when they were read."""

    digest: bytes
    stamp: Stamp


def read_media(database: Database) -> dict[bytes, Medium]:
    """Return the record of each content whose file has been read."""
    with database.reading() as connection:
        rows = connection.execute("SELECT content, digest, size, mtime_ns, ctime_ns FROM media")
        return {content: Medium(digest, Stamp(*stamp)) for content, digest, *stamp in rows}


def save_media(database: Database, media: Mapping[bytes, Medium]) -> None:
    rows = [(content, digest, *stamp) for content, (digest, stamp) in media.items()]
    with database.writing() as connection:
        connection.executemany("REPLACE INTO media VALUES (?, ?, ?, ?, ?)", rows)


def forget_media(database: Database, contents: Iterable[bytes]) -> None:
    """Drop all that calib has made from these contents' files. Imported hashes and labels stay."""
    rows = list(zip(contents))
    with database.writing() as connection:
        connection.executemany("DELETE FROM media WHERE content = ?", rows)
        connection.executemany(
            "DELETE FROM fingerprints WHERE content = ? AND recipe IN (SELECT recipe FROM "
            "signatures EXCEPT SELECT recipe FROM library EXCEPT SELECT video_recipe FROM library)",
            rows,
        )
