"""The parts of a GIF: its extensions, and whatever follows its end."""

import re
from collections.abc import Iterator

from calib.cleanup.versions.parts.part import Part, Region, opaque, stray, text

SIGNATURES = (b"GIF87a", b"GIF89a")

_IMAGE = 0x2C
_EXTENSION = 0x21
_END = 0x3B
_COMMENT = 0xFE
# A frame's delay and transparent colour, and how often the animation loops.
_BOILERPLATE = re.compile(rb"\xf9\x04.{4}\0|\xff\x0bNETSCAPE2\.0\x03\x01..\0", re.DOTALL)


def parts(whole: Region) -> Iterator[Part]:
    data = whole.read()
    at = 13 + _palette_size(data[10])
    while data[at] != _END:
        if data[at] == _IMAGE:
            at = _end_of_blocks(data, at + 11 + _palette_size(data[at + 9]))
        elif data[at] == _EXTENSION:
            start = at + 1
            at = _end_of_blocks(data, at + 2)
            if data[start] == _COMMENT:
                yield from text("comment", data[start + 2 : at])
            elif not _BOILERPLATE.fullmatch(data, start, at):
                yield opaque("extension", whole.within(start, at - start))
        else:
            raise ValueError("neither a frame nor an extension")
    yield from stray(whole.after(at + 1))


def _palette_size(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def _end_of_blocks(data: bytes, at: int) -> int:
    """Where a run of blocks ends. Each begins with its length, and an empty one is the last."""
    while data[at]:
        at += 1 + data[at]
    return at + 1
