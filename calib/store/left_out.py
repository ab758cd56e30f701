"""The files that a person left out of labelling, because they could not be shown."""

from collections.abc import Iterable, Mapping

from calib.store.database import Database, touch


def leave_out(database: Database, conditions: Mapping[bytes, str]) -> None:
    """`conditions` has, by content, what its file was like."""
    with database.writing() as connection:
        connection.executemany("REPLACE INTO left_out VALUES (?, ?)", conditions.items())
        touch(connection)


def take_back(database: Database, contents: Iterable[bytes]) -> None:
    with database.writing() as connection:
        connection.executemany("DELETE FROM left_out WHERE content = ?", zip(contents))
        touch(connection)
