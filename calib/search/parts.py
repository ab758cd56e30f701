"""Keeps several strings of bytes as one. Stores hold fingerprints in this layout."""

import struct
from collections.abc import Iterable, Sequence

from calib.search.transforms import PLAIN, Options

_LENGTH = struct.Struct("<I")


def joined(parts: Iterable[bytes]) -> bytes:
    return b"".join(_LENGTH.pack(len(part)) + part for part in parts)


def parts_of(stored: bytes) -> list[memoryview]:
    rest, parts = memoryview(stored), []
    while rest:
        end = _LENGTH.size + _LENGTH.unpack_from(rest)[0]
        parts.append(rest[_LENGTH.size : end])
        rest = rest[end:]
    return parts


def transforms_of(stored: bytes, options: Options) -> Sequence[bytes | memoryview]:
    """A recipe with no options stores its one view bare."""
    return [stored] if options == PLAIN else parts_of(stored)[: options.views]
