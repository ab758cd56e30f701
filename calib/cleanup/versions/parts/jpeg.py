"""The parts of a JPEG: its segments, and whatever follows the end of its picture."""

import re
from collections.abc import Iterator

from calib.cleanup.versions.differences import Aspect
from calib.cleanup.versions.parts import tiff
from calib.cleanup.versions.parts.part import Part, Region, opaque, profile, stray, text, xmp

SIGNATURES = (b"\xff\xd8",)

_END = 0xD9
_SCAN = 0xDA
_COMMENT = 0xFE
_APP0 = 0xE0
_APP1 = 0xE1
_APP2 = 0xE2
_APP13 = 0xED
_APP14 = 0xEE
# Frame headers, coding tables, scans and restart intervals.
_PICTURE_MARKERS = {*range(0xC0, 0xC8), *range(0xC9, 0xD0), *range(0xDA, 0xDE)}
# In a scan, FF is followed by a zero or a restart marker. Anywhere, it may be repeated as filler.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_EXIF = b"Exif\0\0"
_ICC = b"ICC_PROFILE\0"
_PHOTOSHOP = b"Photoshop 3.0\0"
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_BOILERPLATE = {
    _APP0: re.compile(rb"JFIF\0.{7}\0\0", re.DOTALL),  # with no thumbnail
    _APP14: re.compile(rb"Adobe.{7}", re.DOTALL),
    # Photoshop's resources, where they are only an empty IPTC record and its digest.
    _APP13: re.compile(
        re.escape(_PHOTOSHOP) + rb"(8BIM\x04\x04\0{6}|8BIM\x04\x25\0{5}\x10.{16})*", re.DOTALL
    ),
    _COMMENT: re.compile(
        rb"(Lavc[\d.]+|Created with GIMP|CREATOR: gd-jpeg v[\d.]+ \(using IJG JPEG v\d+\), "
        rb"(quality = \d+|default quality))\s*\0?"
    ),
}


def parts(whole: Region) -> Iterator[Part]:
    data = whole.read()
    profile_pieces = []
    at = 2
    in_scan = False
    while found := _MARKER.search(data, at):
        if not in_scan and data[at : found.start()].strip(b"\xff"):
            yield from stray(whole.within(at, found.start() - at))
        marker = found[0][1]
        at = found.end()
        if marker == _END:
            yield from stray(whole.after(at))
            break
        segment = whole.within(at + 2, int.from_bytes(data[at : at + 2]) - 2)
        at = segment.end
        in_scan = marker == _SCAN
        if marker == _APP2 and segment.head(len(_ICC)) == _ICC:
            profile_pieces.append(segment.after(len(_ICC)).read())
        elif marker not in _PICTURE_MARKERS:
            yield from _segment_parts(marker, segment)
    else:
        raise ValueError("the picture has no end")
    if profile_pieces:  # each begins with its number, and their count
        yield from profile(b"".join(piece[2:] for piece in sorted(profile_pieces)))


def _segment_parts(marker: int, segment: Region) -> Iterator[Part]:
    content = segment.read()
    if marker in _BOILERPLATE and _BOILERPLATE[marker].fullmatch(content):
        return
    if marker == _APP1 and content.startswith(_EXIF):
        yield from tiff.exif_parts(content)
    elif marker == _APP1 and content.startswith(_XMP):
        yield from xmp(content.removeprefix(_XMP))
    elif marker == _APP13 and content.startswith(_PHOTOSHOP):
        yield opaque("IPTC", segment, Aspect.NOTES)
    elif marker == _COMMENT:
        yield from text("comment", content)
    else:
        yield opaque(f"segment {marker:02X}", segment)
