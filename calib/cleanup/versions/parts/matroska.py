"""The parts of a Matroska or WebM file, which is a tree of numbered elements."""

from collections.abc import Iterator

from calib.cleanup.versions.differences import Aspect
from calib.cleanup.versions.parts.part import Part, Region, opaque, padding, stray, text
from calib.core.media.containers import EBML, SEGMENT, element_header

SIGNATURES = (EBML,)


def _ids(listed: str) -> frozenset[int]:
    return frozenset(int(number, 16) for number in listed.split())


_FILE = 0
_CLUSTER = 0x1F43B675
_VOID = 0xEC
_CHECKSUM = 0xBF
_CHAPTERS = 0x1043A770
_ATTACHMENTS = 0x1941A469
_TAGS = 0x1254C367
_IN_CLUSTER = _ids("E7 A7 AB A3 A0")
# For each element that holds others, those that are known there. Their numbers are RFC 9559's.
# An element that is not itself a key here holds frames, finds the way in them, says how they are
# coded, or has a value that the decoder reports, such as the date or the times of a chapter.
_KNOWN = {
    _FILE: _ids("1A45DFA3 18538067"),
    0x1A45DFA3: _ids("4286 42F7 42F2 42F3 4282 4287 4285"),  # EBML
    # A cluster that was written live has no length, so its elements seem to be the segment's.
    SEGMENT: _ids("114D9B74 1549A966 1654AE6B 1F43B675 1C53BB6B")
    | {_CHAPTERS, _ATTACHMENTS, _TAGS, *_IN_CLUSTER},
    0x114D9B74: _ids("4DBB"),  # SeekHead
    0x4DBB: _ids("53AB 53AC"),  # Seek
    0x1549A966: _ids("73A4 2AD7B1 4489 4461 4D80 5741 7BA9"),  # Info
    0x1654AE6B: _ids("AE"),  # Tracks
    0xAE: _ids(  # TrackEntry
        "D7 73C5 83 B9 88 55AA 55AB 55AC 55AD 55AE 55AF 9C 6DE7 6DF8 23E383 55EE 86 63A2 AA 56AA "
        "56BB 22B59C 536E E0 E1"
    ),
    0xE0: _ids("B0 BA 54B0 54BA 54B2 9A 9D 2EB524 55B0"),  # Video
    0x55B0: frozenset(range(0x55B1, 0x55BC)),  # Colour
    0xE1: _ids("B5 78B5 9F 6264"),  # Audio
    _CLUSTER: _IN_CLUSTER,
    0xA0: _ids("A1 9B FB 75A2"),  # BlockGroup
    0x1C53BB6B: _ids("BB"),  # Cues
    0xBB: _ids("B3 B7"),  # CuePoint
    0xB7: _ids("F7 F1 F0 B2 5378"),  # CueTrackPositions
    _CHAPTERS: _ids("45B9"),
    0x45B9: _ids("45BC 45BD 45DB B6"),  # EditionEntry
    0xB6: _ids("73C4 91 92 98 4598 80"),  # ChapterAtom
    0x80: _ids("85 437C 437D"),  # ChapterDisplay
    _ATTACHMENTS: _ids("61A7"),
    0x61A7: _ids("466E 4660 46AE"),  # AttachedFile, whose data is not known and so counts
    _TAGS: _ids("7373"),
    0x7373: _ids("63C0 67C8"),  # Tag
    0x63C0: _ids("68CA 63CA 63C5 63C9 63C4 63C6"),  # Targets
    0x67C8: _ids("45A3 447A 447B 4484 4487"),  # SimpleTag
}
# Title, Name, ChapString and TagString.
_TEXTS = _ids("7BA9 536E 85 4487")
# These are boilerplate only with one of these values.
_USUAL = {
    0x83: (b"\x01", b"\x02", b"\x11"),  # TrackType: the decoder skips all but these three
    0x22B59D: (b"und", b"en"),  # LanguageBCP47
    0x53B8: (b"\0",),  # StereoMode
    0x53C0: (b"\0",),  # AlphaMode
    0x45DD: (b"\0",),  # EditionFlagOrdered
}


def parts(region: Region, parent: int = _FILE) -> Iterator[Part]:
    while header := element_header(region.head(12)):
        element, header_size, size = header
        if size is None:
            size = 0 if element == _CLUSTER else region.size - header_size
        if header_size + size > region.size:
            break
        yield from _element_parts(element, region.within(header_size, size), parent)
        region = region.after(header_size + size)
        if element == SEGMENT:  # another would be a second file
            break
    yield from stray(region)


def _element_parts(element: int, content: Region, parent: int) -> Iterator[Part]:
    name = f"element {element:X}"
    if element == _CHAPTERS:
        yield opaque(name, content, Aspect.CHAPTERS)
    if element == _VOID:
        yield from padding(content)
    elif element in _USUAL:
        if content.head(8) not in _USUAL[element]:
            yield opaque(name, content)
    elif element not in _KNOWN[parent]:
        if (element, content.size) != (_CHECKSUM, 4):
            yield opaque(name, content)
    elif element in _KNOWN:
        yield from parts(content, element)
    elif element in _TEXTS:
        yield from text(name, content.read())
