"""The parts of a WebP or an AVI, which are both made of RIFF chunks."""

import re
import struct
from collections.abc import Iterator

from calib.cleanup.versions.parts import tiff
from calib.cleanup.versions.parts.part import (
    Part,
    Region,
    opaque,
    padding,
    profile,
    stray,
    text,
    xmp,
)

SIGNATURES = (b"RIFF",)

_PACKETS = rb"\d\d(dc|db|wb)|ix\d\d"
# For each list, the chunks in it that hold the picture or the sound, or find the way in them.
_PLAIN = {
    b"WEBP": re.compile(rb"VP8[ LX]|ALPH|ANIM"),
    b"ANMF": re.compile(rb"VP8[ L]|ALPH"),
    b"AVI ": re.compile(rb"idx1"),
    b"hdrl": re.compile(rb"avih"),
    b"strl": re.compile(rb"strh|strf|indx|vprp"),
    b"odml": re.compile(rb"dmlh"),
    b"movi": re.compile(_PACKETS),
    b"rec ": re.compile(_PACKETS),
}
# The lists that each list may hold. The whole file has no name.
_LISTS = {
    b"": (b"WEBP", b"AVI ", b"AVIX"),
    b"AVI ": (b"hdrl", b"INFO", b"movi"),
    b"AVIX": (b"movi",),
    b"hdrl": (b"strl", b"odml"),
    b"movi": (b"rec ",),
}
_PICTURE = re.compile(rb"VP8[ L]|RIFF(WEBP|AVI )")
_METADATA = {b"EXIF": tiff.exif_parts, b"XMP ": xmp, b"ICCP": profile}
# FFmpeg keeps room for the indexes of a longer file, and begins to fill it in.
_RESERVED = re.compile(rb"(\x04\0{7}\d\d(dc|db|wb)|odmldmlh\xf8)\0*")
_FRAME_HEADER = 16


def parts(region: Region, parent: bytes = b"") -> Iterator[Part]:
    has_picture = False
    while any(head := region.head(8)) and len(head) == 8:
        name, size = struct.unpack("<4sI", head)
        if size > region.size - 8:
            break
        chunk = region.within(8, size)
        is_picture = bool(_PICTURE.match(name + chunk.head(4)))
        if is_picture and has_picture:  # which decoders pass over
            yield opaque("a second picture", chunk)
        else:
            yield from _chunk_parts(name, chunk, parent)
        has_picture |= is_picture
        region = region.after(8 + size + size % 2)
    yield from stray(region)


def _chunk_parts(name: bytes, chunk: Region, parent: bytes) -> Iterator[Part]:
    if parent in _PLAIN and _PLAIN[parent].fullmatch(name):
        return
    if name in (b"RIFF", b"LIST") and chunk.head(4) in _LISTS.get(parent, ()):
        yield from parts(chunk.after(4), chunk.head(4))
    elif parent == b"WEBP" and name == b"ANMF":
        yield from parts(chunk.after(_FRAME_HEADER), name)
    elif parent == b"WEBP" and name in _METADATA:
        yield from _METADATA[name](chunk.read())
    elif parent == b"INFO" or name == b"strn":
        yield from text(repr(name), chunk.read())
    elif name != b"JUNK":
        yield opaque(repr(name), chunk)
    elif not _RESERVED.fullmatch(chunk.read()):
        yield from padding(chunk)
