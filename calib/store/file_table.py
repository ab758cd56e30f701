"""A library's files, held by column, since a million objects take seconds to make."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import stable_order
from calib.core.media.kinds import KINDS, Kind

Objects = NDArray[np.object_]
Flags = NDArray[np.bool_]

STATUSES = ("ok", "flat", "partial", "skipped", "pending")
# Stands for None among whole numbers.
_UNKNOWN = np.iinfo(np.int64).min
_INTEGER_FIELDS = ("mtime_ns", "size", "width", "height", "ctime_ns")
_NUMBERS = np.dtype(
    [
        ("kind", "u1"),  # its place in KINDS
        ("status", "u1"),  # its place in STATUSES
        ("reason", "<u4"),  # its place in the table's reasons
        ("read", "?"),  # whether the file has a content
        ("hashed", "?"),  # whether it has a hash
        *((name, "<i8") for name in _INTEGER_FIELDS),
        ("seconds", "<f8"),
    ]
)
_BLOCK = 10_000
_KEY_BYTES = 8


class File(NamedTuple):
    """One file of a library.

    Its `status` is ok, flat, partial, skipped, or pending where a scan was interrupted. Its
    `content` is the SHA-256 of its bytes, or of its path if it was imported.
    """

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


class _ContentIndex(NamedTuple):
    """The start of each file's content as a number, in rising order, and the row of that file.

    It takes a fifth of a dictionary's time to build, and of its memory.
    """

    keys: memoryview
    rows: memoryview


@dataclass(frozen=True, eq=False)
class FileTable(Sequence[File]):
    """A library's files in the order of their paths. `numbers` has each one's other fields."""

    paths: Objects
    contents: Objects
    hashes: Objects
    numbers: NDArray[np.void]
    reasons: Sequence[str | None]

    @classmethod
    def of(cls, columns: Mapping[str, Any]) -> "FileTable":
        """Build a table from a column for each field of `File`.

        One value may stand for a whole column of numbers.
        """
        paths, contents, hashes = (_objects(columns[name]) for name in ("path", "content", "hash"))
        numbers = np.zeros(paths.size, _NUMBERS)
        reasons = [*{None, *columns["reason"]}]
        for name, values in (("kind", KINDS), ("status", STATUSES), ("reason", reasons)):
            codes = {value: code for code, value in enumerate(values)}
            numbers[name] = np.fromiter(map(codes.get, columns[name]), np.uint32, paths.size)
        for name in _INTEGER_FIELDS:
            whole = np.array(columns[name], object)
            numbers[name] = np.where(np.equal(whole, None), _UNKNOWN, whole)  # type: ignore[call-overload]
        numbers["seconds"] = np.array(columns["seconds"], float)
        numbers["read"] = contents.astype(bool)
        numbers["hashed"] = np.not_equal(hashes, None)  # type: ignore[call-overload]
        table = cls(paths=paths, contents=contents, hashes=hashes, numbers=numbers, reasons=reasons)
        if (paths[1:] < paths[:-1]).any():
            return table.take(np.array(sorted(range(paths.size), key=paths.tolist().__getitem__)))
        return table

    def __len__(self) -> int:
        return self.paths.size

    @overload
    def __getitem__(self, row: int) -> File: ...
    @overload
    def __getitem__(self, row: slice | NDArray[np.intp]) -> list[File]: ...
    def __getitem__(self, row: int | slice | NDArray[np.intp]) -> File | list[File]:
        columns: list[Any] = [self.paths, self.contents, self.hashes, self.numbers]
        if isinstance(row, slice | np.ndarray):
            return list(map(self._file, *(column[row].tolist() for column in columns)))
        return self._file(*(column.item(row) for column in columns))

    def __iter__(self) -> Iterator[File]:
        for start in range(0, len(self), _BLOCK):
            yield from self[start : start + _BLOCK]

    def where(self, kept: Iterable[object]) -> "FileTable":
        """Keep the files whose flag is true."""
        flags = kept if isinstance(kept, np.ndarray) else np.fromiter(map(bool, kept), bool)
        return self if flags.all() else self.take(np.flatnonzero(flags))

    def take(self, rows: NDArray[np.intp]) -> "FileTable":
        """Keep the files in these rows."""
        return FileTable(
            paths=self.paths[rows],
            contents=self.contents[rows],
            hashes=self.hashes[rows],
            numbers=self.numbers[rows],
            reasons=self.reasons,
        )

    def updated(self, changed: Sequence[str], now: "FileTable") -> "FileTable":
        """Put the files of `now` in place of any that it has at the `changed` paths.

        Every path of `now` must be among those.
        """
        wanted = _objects(changed)
        rows = self.paths.searchsorted(wanted)
        is_inside = rows < len(self)
        rows = rows[is_inside]
        kept = np.delete(np.arange(len(self)), rows[self.paths[rows] == wanted[is_inside]])
        places = kept.searchsorted(self.paths.searchsorted(now.paths))
        reasons = list(dict.fromkeys([*self.reasons, *now.reasons]))
        numbers = now.numbers.copy()
        numbers["reason"] = np.array(list(map(reasons.index, now.reasons)))[numbers["reason"]]
        return FileTable(
            paths=np.insert(self.paths[kept], places, now.paths),
            contents=np.insert(self.contents[kept], places, now.contents),
            hashes=np.insert(self.hashes[kept], places, now.hashes),
            numbers=np.insert(self.numbers[kept], places, numbers),
            reasons=reasons,
        )

    def of_kind(self, kind: Kind) -> Flags:
        return np.asarray(self.numbers["kind"] == KINDS.index(kind))

    def with_status(self, status: str, rows: Any = ...) -> Flags:
        return np.asarray(self.numbers["status"][rows] == STATUSES.index(status))

    @cached_property
    def _content_index(self) -> _ContentIndex:
        rows = np.flatnonzero(self.numbers["read"])
        keys = np.fromiter(self.contents[rows], f"S{_KEY_BYTES}", rows.size).view("<u8")
        order = stable_order(keys)
        return _ContentIndex(keys[order].astype(np.uint64).data, rows[order].data)

    @cached_property
    def identical(self) -> dict[int, list[int]]:
        """The rows of each content that has several files, by the last of them."""
        keys, rows = map(np.asarray, self._content_index)
        repeats = np.flatnonzero(keys[1:] == keys[:-1])
        by_content: dict[bytes, list[int]] = {}
        for row in np.union1d(rows[repeats], rows[repeats + 1]).tolist():
            by_content.setdefault(self.contents[row], []).append(row)
        return {same[-1]: same for same in by_content.values() if len(same) > 1}

    def rows_of(self, content: bytes) -> list[int]:
        """Return the rows of a content's files. There are none for an unknown content."""
        keys, rows = self._content_index
        key = int.from_bytes(content[:_KEY_BYTES], "little")
        place = bisect_right(keys, key) - 1
        while place >= 0 and keys[place] == key:
            last = rows[place]
            if self.contents[last] == content:
                return self.identical.get(last) or [last]
            place -= 1
        return []

    @cached_property
    def content_rows(self) -> NDArray[np.intp]:
        """The first row of each content."""
        return np.flatnonzero(self.first_rows == np.arange(len(self)))

    @cached_property
    def item_rows(self) -> NDArray[np.intp]:
        """The first row of each content that has a hash."""
        return np.compress(self.numbers["hashed"][self.content_rows], self.content_rows)

    @cached_property
    def first_rows(self) -> NDArray[np.intp]:
        """For each file, the first row that has its content. It is -1 if it has none."""
        first = np.where(self.numbers["read"], np.arange(len(self)), -1)
        for rows in self.identical.values():
            first[rows] = rows[0]
        return first

    def to_arrays(self) -> list[NDArray[Any]]:
        """Pack the table into plain arrays for the cache: the numbers, and two for each column."""
        return [
            self.numbers,
            *_pack_texts(self.paths.tolist()),
            *_pack_texts([reason or "" for reason in self.reasons]),
            *_pack_bytes(self.contents),
            *_pack_bytes(self.hashes),
        ]

    @classmethod
    def from_arrays(cls, arrays: Sequence[NDArray[Any]]) -> "FileTable":
        """Unpack what `to_arrays` gave."""
        paths, reasons, contents, hashes = zip(arrays[1::2], arrays[2::2], strict=True)
        return cls(
            paths=_objects(_unpack_texts(*paths)),
            contents=_unpack_bytes(*contents),
            hashes=_unpack_bytes(*hashes),
            numbers=arrays[0],
            reasons=[reason or None for reason in _unpack_texts(*reasons)],
        )

    def _file(self, path: str, content: bytes | None, value: bytes | None, numbers: Any) -> File:
        kind, status, reason, _, _, mtime_ns, size, width, height, ctime_ns, seconds = numbers
        # Keywords would slow the making of a million files, so these follow File's order.
        return File(
            path,
            KINDS[kind],
            STATUSES[status],
            self.reasons[reason],
            content,
            value,
            mtime_ns,
            None if math.isnan(seconds) else seconds,
            size,
            None if width == _UNKNOWN else width,
            None if height == _UNKNOWN else height,
            None if ctime_ns == _UNKNOWN else ctime_ns,
        )


def _objects(values: Sequence[Any]) -> Objects:
    return np.fromiter(values, object, len(values))


def _pack_texts(texts: Sequence[str]) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    encoded = "\0".join(texts).encode(errors="surrogatepass")
    return np.frombuffer(encoded, np.uint8), np.fromiter(map(len, texts), np.int32, len(texts))


def _unpack_texts(encoded: NDArray[np.uint8], lengths: NDArray[np.int32]) -> list[str]:
    whole = str(encoded.data, errors="surrogatepass")
    texts = whole.split("\0")
    if len(texts) == lengths.size:
        return texts
    # Another tool's paths may hold anything.
    starts = [0, *(lengths + 1).cumsum().tolist()]
    return [whole[start : next_start - 1] for start, next_start in pairwise(starts)]


def _pack_bytes(values: Objects) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """Join the values end to end, and give their lengths. That of None is -1."""
    given = np.not_equal(values, None)  # type: ignore[call-overload]
    strings = values[given].tolist()
    lengths = np.full(values.size, -1, np.int32)
    lengths[given] = np.fromiter(map(len, strings), np.int32, len(strings))
    sizes = lengths[given]
    if sizes.size and 0 < sizes.min() == sizes.max():  # `join` takes 80 bytes more for each
        return np.fromiter(strings, f"S{sizes[0]}", sizes.size).view(np.uint8), lengths
    return np.frombuffer(b"".join(strings), np.uint8), lengths


def _unpack_bytes(joined: NDArray[np.uint8], lengths: NDArray[np.int32]) -> Objects:
    values = np.where(lengths == 0, _objects([b""]), None)  # type: ignore[call-overload]
    filled = lengths > 0
    sizes = lengths[filled]
    if sizes.size and (sizes == sizes[0]).all():
        values[filled] = joined.view(f"V{sizes[0]}").astype(object)
    else:
        whole = joined.tobytes()
        values[filled] = _objects([whole[a:b] for a, b in pairwise([0, *sizes.cumsum().tolist()])])
    return np.asarray(values)
