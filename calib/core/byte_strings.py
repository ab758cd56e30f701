"""A column of byte strings, such as a library's content ids, without an object for each."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Mask, Numbers, stable_order

Value = TypeVar("Value", bound=bytes | None)

_BLOCK = 10_000
_KEY_BYTES = 8
# Longer strings stay objects, which can be shared and cost little beside their length.
_LONGEST_PACKED = 128


class _Index(NamedTuple):
    """The strings' keys in rising order, and the place of each. It is far quicker than a dict."""

    keys: memoryview
    places: memoryview


@dataclass(frozen=True, eq=False)
class ByteStrings(Sequence[Value]):
    """A sequence of bytes, with None wherever a string is not `given`.

    Short strings of one length are packed end to end in `cells`. Any others are objects there.
    """

    cells: NDArray[Any]
    given: Mask

    @classmethod
    def of(cls, values: Iterable[Value]) -> "ByteStrings[Value]":
        if isinstance(values, ByteStrings):
            return values
        objects = np.fromiter(values, object)
        given = np.not_equal(objects, None)  # type: ignore[call-overload]
        objects[~given] = objects[given.argmax()] if given.any() else b""
        width = _width_to_pack(set(map(len, objects)))
        if not width:
            return cls(objects, given)
        return cls(objects.astype(f"S{width}").view(f"V{width}"), given)

    @classmethod
    def packed(cls, values: Iterable[Value], *, width: int) -> "ByteStrings[Value]":
        """Take strings that are known to have that length, without holding on to any."""
        cells = np.fromiter(values, f"S{width}").view(f"V{width}")
        return cls(cells, np.ones(cells.size, np.bool_))

    def __reduce__(self) -> tuple[Any, ...]:
        return ByteStrings, (self.cells, self.given)  # the index cannot be pickled

    def __len__(self) -> int:
        return self.cells.size

    @overload
    def __getitem__(self, place: int) -> Value: ...
    @overload
    def __getitem__(self, place: slice | Numbers) -> "ByteStrings[Value]": ...
    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, np.ndarray):  # `take` copies packed cells far faster than indexing
            return ByteStrings(self.cells.take(place), self.given[place])
        if isinstance(place, slice):
            return ByteStrings(self.cells[place], self.given[place])
        return self.cells.item(place) if self.given.item(place) else None

    def __iter__(self) -> Iterator[Value]:
        blocks = (self[start : start + _BLOCK] for start in range(0, len(self), _BLOCK))
        return chain.from_iterable(block.tolist() for block in blocks)

    def __contains__(self, value: object) -> bool:
        if isinstance(value, bytes):
            return self.find(value) is not None
        return value is None and not self.given.all()

    def tolist(self) -> list[Value]:
        values: list[Any] = self.cells.tolist()
        for place in np.flatnonzero(~self.given).tolist():
            values[place] = None
        return values

    @property
    def width(self) -> int:
        """The length of every string if they are packed, and else 0."""
        return 0 if self.cells.dtype == object else self.cells.itemsize

    @property
    def lengths(self) -> NDArray[np.int32]:
        """The length of each string. That of None is -1."""
        lengths = self.width or np.fromiter(map(len, self.cells), np.int32, len(self))
        return np.where(self.given, lengths, np.int32(-1))

    def starts(self, length: int) -> NDArray[np.bytes_]:
        """The first `length` bytes of each string, with zeros after a shorter one."""
        strings = self.cells.view(f"S{self.width}") if self.width else self.cells
        return strings.astype(f"S{length}", order="C", copy=False)

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        """The start of each string as a number."""
        return self.starts(_KEY_BYTES).view("<u8")

    def find(self, value: bytes) -> int | None:
        """Return the last place of a string, or None if it lacks that."""
        keys, places = self._index
        key = int.from_bytes(value[:_KEY_BYTES], "little")
        entry = bisect_right(keys, key) - 1
        while entry >= 0 and keys[entry] == key:
            if self.cells.item(places[entry]) == value:
                return places[entry]
            entry -= 1
        return None

    def places_of(self, values: Iterable[bytes]) -> dict[bytes, int]:
        """Map each of those strings that it has to its last place."""
        return {value: place for value in values if (place := self.find(value)) is not None}

    def repeated(self) -> list[list[int]]:
        """List the places of each string that it has more than once."""
        keys, places = map(np.asarray, self._index)
        repeats = np.flatnonzero(keys[1:] == keys[:-1])
        suspects = np.union1d(places[repeats], places[repeats + 1])
        by_value: dict[Value, list[int]] = {}
        for place, value in zip(suspects.tolist(), self[suspects], strict=True):
            by_value.setdefault(value, []).append(place)
        return [same for same in by_value.values() if len(same) > 1]

    def inserted(self, places: Numbers, others: "ByteStrings[Value]") -> "ByteStrings[Value]":
        """Put each of the `others` before its place, as `np.insert` does."""
        if not others.given.any():
            cells = np.insert(self.cells, places, b"")
        elif self.width == others.width:
            cells = np.insert(self.cells, places, others.cells)
        else:
            cells = np.insert(self.cells.astype(object), places, others.cells.astype(object))
        return ByteStrings(cells, np.insert(self.given, places, others.given))

    def to_arrays(self) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
        """Join the strings end to end, and give their `lengths`."""
        cells = self.cells if self.given.all() else self.cells[self.given]
        joined = np.ascontiguousarray(cells).data if self.width else b"".join(cells.tolist())
        return np.frombuffer(joined, np.uint8), self.lengths

    @classmethod
    def from_arrays(
        cls, joined: NDArray[np.uint8], lengths: NDArray[np.int32]
    ) -> "ByteStrings[Any]":
        """Unpack what `to_arrays` gave."""
        given = lengths >= 0
        longest = int(lengths.max(initial=0))
        if width := _width_to_pack({int(lengths.min(initial=longest, where=given)), longest}):
            if given.all():
                return cls(joined.view(f"V{width}"), given)
            cells = np.zeros(lengths.size, f"V{width}")
            cells[given] = joined.view(f"V{width}")
            return cls(cells, given)
        whole = joined.tobytes()
        edges = pairwise([0, *lengths.clip(0).cumsum().tolist()])
        return cls(np.fromiter((whole[start:end] for start, end in edges), object), given)

    @cached_property
    def _index(self) -> _Index:
        places = np.flatnonzero(self.given)
        places = places[stable_order(self.keys[places])]
        return _Index(self.keys[places].astype(np.uint64, copy=False).data, places.data)


def _width_to_pack(lengths: set[int]) -> int:
    """The one length that some strings have, if they are to be packed, and else 0."""
    return max(lengths) if len(lengths) == 1 and max(lengths) <= _LONGEST_PACKED else 0
