"""A library's files, held by column, since a million objects take seconds to make."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from calib.core.media.kinds import KINDS, Kind

Objects = NDArray[np.object_]
Flags = NDArray[np.bool_]

STATUSES = ("ok", "flat", "partial", "skipped", "pending")
# Stands for None among whole numbers.
_UNKNOWN = np.iinfo(np.int64).min
_WHOLE = ("mtime_ns", "size", "width", "height", "ctime_ns")
_NUMBERS = np.dtype(
    [
        *(("kind", "u1"), ("status", "u1"), ("reason", "<u4"), ("read", "?"), ("hashed", "?")),
        *((name, "<i8") for name in _WHOLE),
        ("seconds", "<f8"),
    ]
)
_BLOCK = 10_000


class File(NamedTuple):
    """`status` is ok, flat, partial, skipped, or pending where a scan was interrupted."""

    path: str
    kind: Kind
    status: str
    reason: str | None
    content: bytes | None
    hash: bytes | None
    mtime_ns: int
    seconds: float | None
    size: int
    width: int | None
    height: int | None
    ctime_ns: int | None


@dataclass(frozen=True, eq=False)
class FileTable(Sequence[File]):
    """In the order of their paths. A file is `read` if it has a content, and `hashed` likewise."""

    paths: Objects
    contents: Objects
    hashes: Objects
    numbers: NDArray[np.void]
    reasons: Sequence[str | None]

    @classmethod
    def of(cls, columns: Mapping[str, Any]) -> "FileTable":
        """By the names of a `File`'s fields. One value may stand for a whole column of numbers."""
        paths, contents, hashes = (_objects(columns[name]) for name in ("path", "content", "hash"))
        numbers, reasons = np.zeros(paths.size, _NUMBERS), [*{None, *columns["reason"]}]
        for name, values in (("kind", KINDS), ("status", STATUSES), ("reason", reasons)):
            codes = {value: code for code, value in enumerate(values)}
            numbers[name] = np.fromiter(map(codes.get, columns[name]), np.uint32, paths.size)
        for name in _WHOLE:
            whole = np.array(columns[name], object)
            numbers[name] = np.where(np.equal(whole, None), _UNKNOWN, whole)  # type: ignore[call-overload]
        numbers["seconds"] = np.array(columns["seconds"], float)
        numbers["read"], numbers["hashed"] = contents.astype(bool), np.not_equal(hashes, None)  # type: ignore[call-overload]
        table = cls(paths, contents, hashes, numbers, reasons)
        if (paths[1:] < paths[:-1]).any():
            return table.take(np.array(sorted(range(paths.size), key=paths.tolist().__getitem__)))
        return table

    def __len__(self) -> int:
        return self.paths.size

    @overload
    def __getitem__(self, row: int) -> File: ...
    @overload
    def __getitem__(self, row: slice) -> list[File]: ...
    def __getitem__(self, row: int | slice) -> File | list[File]:
        if isinstance(row, slice):
            columns = (
                own[row].tolist() for own in (self.paths, self.contents, self.hashes, self.numbers)
            )
            return list(map(self._file, *columns))
        return self._file(
            self.paths[row], self.contents[row], self.hashes[row], self.numbers.item(row)
        )

    def __iter__(self) -> Iterator[File]:
        for start in range(0, len(self), _BLOCK):
            yield from self[start : start + _BLOCK]

    def where(self, kept: Iterable[object]) -> "FileTable":
        flags = kept if isinstance(kept, np.ndarray) else np.fromiter(map(bool, kept), bool)
        return self if flags.all() else self.take(np.flatnonzero(flags))

    def take(self, rows: NDArray[np.intp]) -> "FileTable":
        paths, contents, hashes = (own[rows] for own in (self.paths, self.contents, self.hashes))
        return FileTable(paths, contents, hashes, self.numbers[rows], self.reasons)

    def of_kind(self, kind: Kind) -> Flags:
        return np.asarray(self.numbers["kind"] == KINDS.index(kind))

    def with_status(self, status: str, rows: Any = ...) -> Flags:
        return np.asarray(self.numbers["status"][rows] == STATUSES.index(status))

    @cached_property
    def last_rows(self) -> dict[bytes, int]:
        """The row of each content's last file, in the order of their first files."""
        rows = np.flatnonzero(self.numbers["read"])
        return dict(zip(self.contents[rows].tolist(), rows.tolist(), strict=True))

    @cached_property
    def identical(self) -> dict[int, list[int]]:
        """The rows of each content that has several files, by the last of them."""
        earlier = self.numbers["read"].copy()
        if earlier.sum() == len(self.last_rows):
            return {}
        earlier[np.fromiter(self.last_rows.values(), np.intp)] = False
        rows: dict[int, list[int]] = {}
        for row in np.flatnonzero(earlier).tolist():
            rows.setdefault(self.last_rows[self.contents[row]], []).append(row)
        return {last: [*others, last] for last, others in rows.items()}

    def rows_of(self, content: bytes) -> list[int]:
        last = self.last_rows[content]
        return self.identical.get(last) or [last]

    @cached_property
    def item_rows(self) -> NDArray[np.intp]:
        """The first row of each content that has a hash."""
        first = self.numbers["hashed"] & self.numbers["read"]
        first[[row for rows in self.identical.values() for row in rows[1:]]] = False
        return np.flatnonzero(first)

    def to_arrays(self) -> list[NDArray[Any]]:
        paths, reasons = self.paths.tolist(), [reason or "" for reason in self.reasons]
        texts: list[NDArray[Any]] = [*_packed_texts(paths), *_packed_texts(reasons)]
        return [self.numbers, *texts, *_packed(self.contents), *_packed(self.hashes)]

    @classmethod
    def from_arrays(cls, arrays: Sequence[NDArray[Any]]) -> "FileTable":
        numbers, *rest = arrays
        paths, reasons = _texts(*rest[:2]), [own or None for own in _texts(*rest[2:4])]
        return cls(_objects(paths), _unpacked(*rest[4:6]), _unpacked(*rest[6:]), numbers, reasons)

    def _file(self, path: str, content: bytes | None, value: bytes | None, numbers: Any) -> File:
        kind, status, reason, _, _, mtime_ns, size, width, height, ctime_ns, seconds = numbers
        return File(
            *(path, KINDS[kind], STATUSES[status], self.reasons[reason], content, value, mtime_ns),
            seconds if seconds == seconds else None,
            size,
            None if width == _UNKNOWN else width,
            None if height == _UNKNOWN else height,
            None if ctime_ns == _UNKNOWN else ctime_ns,
        )


def _objects(values: Sequence[Any]) -> Objects:
    return np.fromiter(values, object, len(values))


def _packed_texts(texts: Sequence[str]) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    encoded = "\0".join(texts).encode(errors="surrogatepass")
    return np.frombuffer(encoded, np.uint8), np.fromiter(map(len, texts), np.int32, len(texts))


def _texts(encoded: NDArray[np.uint8], lengths: NDArray[np.int32]) -> list[str]:
    whole = encoded.tobytes().decode(errors="surrogatepass")
    if len(texts := whole.split("\0")) == lengths.size:
        return texts
    # Another tool's paths may hold anything.
    return [whole[a : b - 1] for a, b in pairwise([0, *(lengths + 1).cumsum().tolist()])]


def _packed(values: Objects) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """End to end, and their lengths. That of None is -1."""
    given = np.not_equal(values, None)  # type: ignore[call-overload]
    lengths, strings = np.full(values.size, -1, np.int32), values[given].tolist()
    lengths[given] = np.fromiter(map(len, strings), np.int32, len(strings))
    return np.frombuffer(b"".join(strings), np.uint8), lengths


def _unpacked(joined: NDArray[np.uint8], lengths: NDArray[np.int32]) -> Objects:
    values, filled = np.where(lengths == 0, _objects([b""]), None), lengths > 0  # type: ignore[call-overload]
    if (sizes := lengths[filled]).size and (sizes == sizes[0]).all():
        values[filled] = joined.view(f"V{sizes[0]}").astype(object)
    else:
        whole = joined.tobytes()
        values[filled] = _objects([whole[a:b] for a, b in pairwise([0, *sizes.cumsum().tolist()])])
    return np.asarray(values)
