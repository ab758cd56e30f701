"""Keeps results that are slow to work out, in a file beside the store that may be deleted."""

import io
import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar
from weakref import finalize

import numpy as np
from numpy.lib.format import header_data_from_array_1_0, read_array, write_array_header_1_0
from numpy.typing import NDArray

Value = TypeVar("Value")

DAMAGE_CODES = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_PIECE_BYTES = 1 << 16
# A larger value is written in pieces, since SQLite would make two whole copies of it.
_LARGE_BLOB = 20_000_000
_LARGEST_BLOB = 900_000_000  # SQLite's limit is a little higher


class Cache:
    """Maps keys to JSON, bytes or arrays, in an SQLite file that any thread may use.

    If its file cannot be read or written, it remembers nothing. Every entry has a checksum of its
    key and its value, and one that fails it counts as missing.
    """

    def __init__(self, store: Path) -> None:
        self._path = store.with_suffix(".cache")
        self._lock = RLock()
        self._connection: sqlite3.Connection | None = None

    def get(self, key: bytes, compute: Callable[[], Any]) -> Any:
        """Return the JSON value under `key`. If there is none, compute and keep it first."""
        value = self.blob(key)
        if value is None:
            value = json.dumps(compute()).encode()
            self.put_blob(key, value)
        return json.loads(value)

    def has(self, key: bytes) -> bool:
        """Whether there is an entry. It may yet turn out to be damaged."""
        with self._exclusive_use():
            query = "SELECT 1 FROM blobs WHERE key = ?"
            return self._connected().execute(query, [key]).fetchone() is not None
        return False

    def blob(self, key: bytes) -> bytes | None:
        return self._read(key, sqlite3.Blob.read)

    def put_blob(self, key: bytes, *pieces: bytes | memoryview) -> None:
        """Keep the pieces as one value, unless that is too large for SQLite."""
        size = sum(map(len, pieces))
        if size > _LARGEST_BLOB:
            return
        checksum = _checksum(key, pieces)
        with self._exclusive_use(), self._connected() as connection:
            if size < _LARGE_BLOB:
                row = key, checksum, b"".join(pieces)
                connection.execute("REPLACE INTO blobs VALUES (?, ?, ?)", row)
                return
            connection.execute("BEGIN")
            statement = "REPLACE INTO blobs VALUES (?, ?, zeroblob(?))"
            number = connection.execute(statement, (key, checksum, size)).lastrowid
            with connection.blobopen("blobs", "value", number or 0) as blob:
                for piece in pieces:
                    blob.write(piece)

    def arrays(self, name: str) -> list[NDArray[Any]] | None:
        """Return all the arrays that this version of calib put under `name`, or None."""
        arrays = self._read(_key(name), _arrays_in)
        return arrays[1:] if arrays and arrays[0] == _version() else None

    def put_arrays(self, name: str, arrays: Sequence[NDArray[Any]]) -> None:
        """Keep the arrays under `name`, unless they are too large for SQLite."""
        versioned = [np.array(_version()), *arrays]
        self.put_blob(_key(name), *(part for array in versioned for part in _npy_parts(array)))

    def _read(self, key: bytes, parse: Callable[[sqlite3.Blob], Value]) -> Value | None:
        """Parse the blob under `key`. Return None if it is missing or fails its checksum."""
        with self._exclusive_use(), self._connected() as connection:
            connection.execute("BEGIN")  # else a row that is replaced meanwhile looks like damage
            query = "SELECT rowid, checksum FROM blobs WHERE key = ?"
            for row, checksum in connection.execute(query, [key]).fetchall():
                # In pieces, since a whole copy would take longer than the reading.
                with connection.blobopen("blobs", "value", row, readonly=True) as blob:
                    if _checksum(key, iter(partial(blob.read, _PIECE_BYTES), b"")) == checksum:
                        blob.seek(0)
                        return parse(blob)
        return None

    @contextmanager
    def _exclusive_use(self) -> Iterator[None]:
        """Let one thread in. An error only ends that use, and a damaged file is deleted."""
        with self._lock:
            try:
                yield
            except sqlite3.ProgrammingError:  # Python is ending, and has closed the connection
                self._connection = None
            except (sqlite3.Error, UnicodeDecodeError) as error:  # its message may quote the damage
                self._connection = None
                if primary_code(error) in DAMAGE_CODES:
                    with suppress(OSError):
                        self._path.unlink()

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            connection = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            finalize(self, _close, connection, self._lock)
            for setting in ("synchronous = OFF", "secure_delete = OFF", "page_size = 16384"):
                connection.execute(f"PRAGMA {setting}")
            connection.execute(
                "CREATE TABLE IF NOT EXISTS blobs "
                "(key BLOB PRIMARY KEY, checksum INTEGER NOT NULL, value BLOB NOT NULL)"
            )
            self._connection = connection
        return self._connection


def _close(connection: sqlite3.Connection, lock: RLock) -> None:
    with lock:  # as Python ends, another thread may still be using it
        connection.close()


def primary_code(error: Exception) -> int:
    """Return SQLite's result code for an error, without the extended part."""
    code: int = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
    return code & 0xFF


def _npy_parts(array: NDArray[Any]) -> tuple[bytes, memoryview]:
    """Return the header and the data that `np.save` writes, without its copies."""
    array = np.asarray(array, order="C")
    header = io.BytesIO()
    write_array_header_1_0(header, header_data_from_array_1_0(array))
    return header.getvalue(), array.reshape(-1).view(np.uint8).data


def _arrays_in(blob: sqlite3.Blob) -> list[NDArray[Any]]:
    arrays = []
    while blob.tell() < len(blob):
        arrays.append(read_array(blob, allow_pickle=False))
    return arrays


def _checksum(key: bytes, pieces: Iterable[bytes | memoryview]) -> int:
    checksum = zlib.crc32(key)
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
    return checksum


def _key(name: str) -> bytes:
    return name.encode(errors="surrogatepass")


@cache
def _version() -> str:
    return version("phash-calib")
