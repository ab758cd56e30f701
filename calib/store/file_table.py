"""A library's files, held by column, since a million objects take seconds to make."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers, stable_order
from calib.core.byte_strings import ByteStrings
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
_BLOCK = 2000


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


@dataclass(frozen=True, eq=False)
class FileTable(Sequence[File]):
    """A library's files in the order of their paths. `numbers` has each one's other fields."""

    paths: Objects
    contents: ByteStrings[Any]
    hashes: ByteStrings[Any]
    numbers: NDArray[np.void]
    reasons: Sequence[str | None]

    @classmethod
    def of(cls, columns: Mapping[str, Any]) -> "FileTable":
        """Build a table from a column for each field of `File`.

        One value may stand for a whole column, but for the paths, contents and hashes.
        """
        paths = _objects(columns["path"])
        contents = ByteStrings.of(columns["content"])
        hashes = ByteStrings.of(columns["hash"])
        numbers = np.zeros(paths.size, _NUMBERS)
        named = {name: _as_list(columns[name]) for name in ("kind", "status", "reason")}
        reasons = [*{None, *named["reason"]}]
        for name, values in (("kind", KINDS), ("status", STATUSES), ("reason", reasons)):
            codes = {value: code for code, value in enumerate(values)}
            numbers[name] = np.fromiter(map(codes.get, named[name]), np.uint32)
        for name in _INTEGER_FIELDS:
            whole = np.array(columns[name], object)
            numbers[name] = np.where(np.equal(whole, None), _UNKNOWN, whole)  # type: ignore[call-overload]
        numbers["seconds"] = np.array(columns["seconds"], float)
        numbers["read"] = contents.lengths > 0
        numbers["hashed"] = hashes.given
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
        if isinstance(row, slice | np.ndarray):
            columns: list[Any] = [self.paths, self.contents, self.hashes, self.numbers]
            return list(map(self._file, *(column[row].tolist() for column in columns)))
        return self._file(
            self.paths[row], self.contents[row], self.hashes[row], self.numbers.item(row)
        )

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
            numbers=self.numbers.take(rows),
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
            contents=self.contents[kept].inserted(places, now.contents),
            hashes=self.hashes[kept].inserted(places, now.hashes),
            numbers=np.insert(self.numbers[kept], places, numbers),
            reasons=reasons,
        )

    def of_kind(self, kind: Kind) -> Flags:
        return np.asarray(self.numbers["kind"] == KINDS.index(kind))

    def with_status(self, status: str, rows: Any = ...) -> Flags:
        return np.asarray(self.numbers["status"][rows] == STATUSES.index(status))

    @cached_property
    def identical(self) -> dict[int, list[int]]:
        """The rows of each content that has several files, by the last of them."""
        return {same[-1]: same for same in self.contents.repeated() if self.contents[same[0]]}

    def rows_of(self, content: bytes) -> list[int]:
        """Return the rows of a content's files. There are none for an unknown content."""
        last = self.contents.find(content) if content else None
        return [] if last is None else self.identical.get(last) or [last]

    def rows_at(self, paths: Sequence[str]) -> Numbers:
        """Return the row of each path, or -1. Matching sorted hashes is far quicker than a dict."""
        if not len(self):
            return np.full(len(paths), -1)
        held_keys, held_rows = _sorted_hashes(self.paths)
        keys, places = _sorted_hashes(paths)
        firsts = held_keys.searchsorted(keys).clip(max=len(self) - 1)
        rows = np.empty(len(paths), np.int64)
        rows[places] = np.where(held_keys[firsts] == keys, held_rows[firsts], -1)
        # Two paths may share a hash. In blocks, they are compared while in the processor's cache.
        for start in range(0, rows.size, _BLOCK):
            some = rows[start : start + _BLOCK]
            wanted = _objects(paths[start : start + _BLOCK])
            for place in np.flatnonzero((some >= 0) & (self.paths[some] != wanted)).tolist():
                row = min(bisect_left(self.paths, wanted[place]), len(self) - 1)
                some[place] = row if self.paths[row] == wanted[place] else -1
        return rows

    def of_items(self, column: ByteStrings[Any]) -> ByteStrings[bytes]:
        """Keep the cells of one of its columns that are in the `item_rows`."""
        return column if self.item_rows.size == len(self) else column[self.item_rows]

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
            *_pack_texts(self.paths),
            *_pack_texts(_objects([reason or "" for reason in self.reasons])),
            *self.contents.to_arrays(),
            *self.hashes.to_arrays(),
        ]

    @classmethod
    def from_arrays(cls, arrays: Sequence[NDArray[Any]]) -> "FileTable":
        """Unpack what `to_arrays` gave."""
        paths, reasons, contents, hashes = zip(arrays[1::2], arrays[2::2], strict=True)
        return cls(
            paths=_objects(_unpack_texts(*paths)),
            contents=ByteStrings.from_arrays(*contents),
            hashes=ByteStrings.from_arrays(*hashes),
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


def _sorted_hashes(texts: Iterable[str]) -> tuple[NDArray[np.uint64], Numbers]:
    """Return Python's hashes of the texts in rising order, and the place of each one's text."""
    keys = np.fromiter(map(hash, texts), np.int64).view(np.uint64)
    order = stable_order(keys)
    return keys[order], order


def _as_list(column: Any) -> list[Any]:
    return column if isinstance(column, list) else [column]


def _objects(values: Sequence[Any]) -> Objects:
    return np.fromiter(values, object, len(values))


def _pack_texts(texts: Objects) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """Join the texts with zeros between them, and give their lengths."""
    pieces = []
    lengths = np.empty(len(texts), np.int32)
    # Sorted paths can lie all over the memory, so each block is fetched from there only once.
    for start in range(0, len(texts), _BLOCK):
        some = texts[start : start + _BLOCK].tolist()
        pieces.append("\0".join(some).encode(errors="surrogatepass"))
        lengths[start : start + _BLOCK] = np.fromiter(map(len, some), np.int32, len(some))
    return np.frombuffer(b"\0".join(pieces), np.uint8), lengths


def _unpack_texts(encoded: NDArray[np.uint8], lengths: NDArray[np.int32]) -> list[str]:
    whole = str(encoded.data, errors="surrogatepass")
    texts = whole.split("\0")
    if len(texts) == lengths.size:
        return texts
    # Another tool's paths may hold anything.
    starts = [0, *(lengths + 1).cumsum().tolist()]
    return [whole[start : next_start - 1] for start, next_start in pairwise(starts)]
