"""The parts of a PNG: its chunks, and whatever follows the last."""

import struct
import zlib
from collections.abc import Iterator

from calib.cleanup.versions.differences import Aspect
from calib.cleanup.versions.parts import tiff
from calib.cleanup.versions.parts.part import Part, Region, opaque, profile, stray, text, xmp

SIGNATURES = (b"\x89PNG\r\n\x1a\n",)

_PICTURE_CHUNKS = set(b"IHDR PLTE IDAT tRNS".split())
_ANIMATION_CHUNKS = set(b"acTL fcTL fdAT".split())
# The most bytes that each has. The resolution is compared as the picture's print size.
_BOILERPLATE_SIZES = {b"sRGB": 1, b"sBIT": 4, b"bKGD": 6, b"tIME": 7, b"pHYs": 9, b"iDOT": 28}
_BOILERPLATE_SIZES[b"IEND"] = 0
# What these say of colour is boilerplate only if it is sRGB's.
_SRGB_CHUNKS = {
    b"gAMA": struct.pack(">I", 45455),
    b"cHRM": struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000),
    b"cICP": bytes([1, 13, 0, 1]),
}
# The program that wrote the file, and the file's own dates as ImageMagick notes them.
_BOILERPLATE_KEYWORDS = {b"Software", b"date:create", b"date:modify", b"date:timestamp"}
_LONGEST_TEXT = 1 << 24


def parts(whole: Region) -> Iterator[Part]:
    rest = whole.after(8)
    picture_chunks = set(_PICTURE_CHUNKS)
    name = b""
    while name != b"IEND":
        size, name = struct.unpack(">I4s", rest.head(8))
        if name == b"acTL":
            picture_chunks |= _ANIMATION_CHUNKS
        if name not in picture_chunks:
            yield from _chunk_parts(name, rest.within(8, size))
        rest = rest.after(size + 12)
    yield from stray(rest)


def _chunk_parts(name: bytes, chunk: Region) -> Iterator[Part]:
    if chunk.size <= _BOILERPLATE_SIZES.get(name, -1):
        return
    if name in _SRGB_CHUNKS:
        if chunk.read() != _SRGB_CHUNKS[name]:
            yield opaque(repr(name), chunk, Aspect.PROFILE)
    elif name == b"iCCP":
        yield from profile(_inflated(chunk.read().partition(b"\0")[2][1:]))
    elif name == b"eXIf":
        yield from tiff.exif_parts(chunk.read())
    elif name in (b"tEXt", b"zTXt", b"iTXt"):
        yield from _text_parts(name, chunk.read())
    else:
        yield opaque(repr(name), chunk)


def _text_parts(name: bytes, content: bytes) -> Iterator[Part]:
    keyword, _, words = content.partition(b"\0")
    if name == b"zTXt":
        words = _inflated(words[1:])
    elif name == b"iTXt":
        compressed = words[0]
        _language, _translation, words = words[2:].split(b"\0", 2)
        words = _inflated(words) if compressed else words
    if keyword == b"XML:com.adobe.xmp":
        yield from xmp(words)
    elif keyword not in _BOILERPLATE_KEYWORDS:
        title = keyword.decode("latin-1").lower()
        is_date = title == "creation time"
        for part in text(title, words):
            yield part._replace(aspect=Aspect.DATE) if is_date else part


def _inflated(compressed: bytes) -> bytes:
    inflater = zlib.decompressobj()
    content = inflater.decompress(compressed, _LONGEST_TEXT)
    if not inflater.eof or inflater.unused_data:
        raise ValueError("the compressed text is too long, or something follows it")
    return content
