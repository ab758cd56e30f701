"""Reads a container's own lengths, for what decoders pass over, such as a missing end."""

import os
from collections.abc import Callable, Iterator
from typing import BinaryIO, NamedTuple

_Check = Callable[[BinaryIO, int], bool]

# How a Matroska file begins, and the number of the element that holds all the rest.
EBML = b"\x1a\x45\xdf\xa3"
SEGMENT = 0x18538067
# An MP4, MOV, HEIC or AVIF begins with one of these.
FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide")
_BOXES = (b"mdat", b"moov", b"moof", b"meta")
_ASF = b"\x30\x26\xb2\x75\x8e\x66\xcf\x11"
# The length of a transport stream's packets, and where in each the sync byte is.
_PACKETS = ((188, 0), (192, 4), (204, 0))


class Box(NamedTuple):
    """A part of an MP4, HEIF or JPEG XL file, with where its content starts and ends."""

    name: bytes
    start: int
    end: int

    def read(self, file: BinaryIO) -> bytes:
        return _read(file, self.start, self.end - self.start)


def is_container(file: BinaryIO) -> bool:
    """Whether the file begins as one of the containers that this module knows."""
    return _check_for(file) is not None


def is_cut_off(file: BinaryIO) -> bool:
    """Whether the file ends before its container says. It is False if there is no way to tell."""
    check = _check_for(file)
    return check is not None and check(file, file.seek(0, os.SEEK_END))


def picture_tail(file: BinaryIO, count: int) -> bytes:
    """The last bytes of a HEIC's, AVIF's or lossy WebP's data. Empty for other files."""
    if _read(file, 8, 4) == b"WEBP":
        parts = _webp_chunks(file)
    else:
        parts = ((box.name, box.end) for box in boxes(file))
    end = max((end for name, end in parts if name in (b"mdat", b"VP8 ")), default=0)
    return _read(file, max(end - count, 0), min(count, end))


def _check_for(file: BinaryIO) -> _Check | None:
    """The test for a missing end that suits the file's container, if any does."""
    head = _read(file, 0, 1024)
    if head[4:8] in FIRST_BOXES:
        return _boxes_overrun
    signatures = {
        b"RIFF": _chunks_overrun,
        EBML: _elements_overrun,
        _ASF: _objects_overrun,
        b"FLV": _last_tag_is_broken,
        b"OggS": _last_page_is_broken,
    }
    for signature, check in signatures.items():
        if head.startswith(signature):
            return check
    for length, sync in _PACKETS:
        if head[sync::length][:5] == b"GGGGG":
            return lambda file, size: _read(file, size - length + sync, 1) != b"G"
    return None


def _boxes_overrun(file: BinaryIO, size: int) -> bool:
    """Tests MP4, MOV, HEIC and AVIF. The trailers that cameras append do not count."""
    return any(end > size and name in _BOXES for name, _, end in boxes(file))


def boxes(file: BinaryIO, at: int = 0, end: int | None = None) -> Iterator[Box]:
    """Yields the boxes from `at` to `end`. One with a length of 0 runs to the end."""
    end = file.seek(0, os.SEEK_END) if end is None else end
    while at + 8 <= end:
        head = _read(file, at, 16)
        length = int.from_bytes(head[:4]) or end - at
        header = 8
        if length == 1:  # the true length follows, in 64 bits
            length = int.from_bytes(head[8:])
            header = 16
        if length < header:
            return
        yield Box(head[4:8], at + header, at + length)
        at += length


def _chunks_overrun(file: BinaryIO, size: int) -> bool:
    """Tests AVI and WebP."""
    at = 0
    while (head := _read(file, at, 8)).startswith(b"RIFF") and head[4:] != b"\xff" * 4:
        at += 8 + int.from_bytes(head[4:], "little")
    return at > size + 1  # the byte of padding may be missing


def _webp_chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Yields each chunk's name, and where it ends."""
    at = 12
    while any(head := _read(file, at, 8)):
        at += 8 + int.from_bytes(head[4:], "little")
        yield head[:4], at
        at += at % 2


def element_header(head: bytes) -> tuple[int, int, int | None] | None:
    """A Matroska element's number, the size of its header, and its content's if that is given.

    Each of the two numbers begins with a zero bit for every further byte that it takes.
    """
    padded = head.ljust(12, b"\0")
    number_size = 9 - padded[0].bit_length()
    length_size = 9 - padded[number_size].bit_length()
    if number_size > 4 or length_size > 8 or number_size + length_size > len(head):
        return None
    unknown = (1 << 7 * length_size) - 1
    size = int.from_bytes(head[number_size : number_size + length_size]) & unknown
    element = int.from_bytes(head[:number_size])
    return element, number_size + length_size, None if size == unknown else size


def _elements_overrun(file: BinaryIO, size: int) -> bool:
    """Tests Matroska and WebM. Zeros in place of an element are space that was never filled."""
    at = 0
    end = size
    while at < end:
        if (header := element_header(_read(file, at, 12))) is None:
            return True
        element, header_size, length = header
        at += header_size
        if length is None:  # written live: its children follow
            continue
        if element == SEGMENT:
            end = at + length if length else size
        else:
            at += length
    return at > size


def _objects_overrun(file: BinaryIO, size: int) -> bool:
    """Tests WMV, which has a header and then the data."""
    at = 0
    for _ in range(2):
        at += int.from_bytes(_read(file, min(at + 16, size), 8), "little")
    return at > size


def _last_tag_is_broken(file: BinaryIO, size: int) -> bool:
    """Tests FLV, which gives each tag's length before it and after it."""
    length = int.from_bytes(_read(file, max(size - 4, 0), 4))
    return length > size - 4 or int.from_bytes(_read(file, size - 3 - length, 3)) + 11 != length


def _last_page_is_broken(file: BinaryIO, size: int) -> bool:
    """Tests Ogg, whose pages have a header, a table of lengths and the data, in under 64 kB."""
    page = b"OggS" + _read(file, max(size - 2**16, 0), 2**16).rpartition(b"OggS")[2]
    return len(page) < 27 or len(page) != 27 + page[26] + sum(page[27 : 27 + page[26]])


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)
