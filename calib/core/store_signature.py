"""Tells a library's store from any other file, by the application id in its header."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path, PurePath
from urllib.parse import quote

APPLICATION_ID = int.from_bytes(b"calb")


def sqlite_uri(file: PurePath) -> str:
    """The address by which SQLite opens a file.

    SQLite takes no host, so the server of a Windows share must stand in the path.
    """
    path = quote(os.fsencode(file.as_posix()), safe="/:")
    return f"file://{path}" if path.startswith("/") else f"file:///{path}"


def is_store(path: Path) -> bool:
    """Whether the file is a store, even a damaged one. It takes no lock, and writes nothing.

    Only SQLite may open a store: closing it elsewhere drops all of the process's locks on it.
    """
    if not path.is_file():  # opening a pipe would hang
        return False
    address = f"{sqlite_uri(path.absolute())}?mode=ro&immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        connection.execute("PRAGMA writable_schema = ON")  # else a file that is cut off is refused
        owner: int = connection.execute("PRAGMA application_id").fetchone()[0]
        return owner == APPLICATION_ID
    return False
