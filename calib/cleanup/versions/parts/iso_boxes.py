"""The parts of an MP4, MOV, HEIC or AVIF file, which is a tree of named boxes."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from calib.cleanup.versions.differences import Aspect
from calib.cleanup.versions.parts.heif_items import read_items
from calib.cleanup.versions.parts.part import (
    Part,
    Region,
    Span,
    opaque,
    padding,
    profile,
    stray,
    text,
    xmp,
)


def _names(listed: str) -> frozenset[bytes]:
    return frozenset(name.encode().ljust(4) for name in listed.split())


_VIDEO_CODECS = _names("avc1 avc3 hvc1 hev1 av01 vp08 vp09 mp4v s263 h263 jpeg png")
_VIDEO_CODECS |= _names("apco apcs apcn apch ap4h")
_SOUND_CODECS = _names("mp4a .mp3 ac-3 ec-3 Opus fLaC alac samr sawb sowt twos lpcm ipcm in24")
_PADDING = _names("free skip wide")
_FILE = b""
# For each box that holds others, those that are known there. One that is not itself a key here
# finds the way in the tracks, says how they are coded, or has a value that the decoder reports.
_KNOWN = {
    _FILE: _names("ftyp styp pdin moov moof mfra sidx ssix meta"),
    b"moov": _names("mvhd iods trak mvex udta meta"),
    b"trak": _names("tkhd tapt edts tref mdia udta meta"),
    b"tapt": _names("clef prof enof"),
    b"edts": _names("elst"),
    b"tref": _names("chap tmcd cdsc cdep"),
    b"mdia": _names("mdhd hdlr minf"),
    b"minf": _names("vmhd smhd nmhd sthd gmhd hdlr dinf stbl"),
    b"gmhd": _names("gmin text tmcd"),
    b"dinf": _names("dref"),
    b"dref": frozenset(),
    b"stbl": _names("stsd stts ctts cslg stss stps sdtp stsc stsz stz2 stco co64 sgpd sbgp"),
    b"stsd": _VIDEO_CODECS | _SOUND_CODECS | _names("text tx3g tmcd"),
    **dict.fromkeys(_VIDEO_CODECS, _names("avcC hvcC av1C vpcC esds d263 pasp fiel btrt ccst")),
    **dict.fromkeys(
        _SOUND_CODECS, _names("esds dac3 dec3 dOps dfLa damr pcmC chan chnl wave btrt")
    ),
    b"wave": _names("frma esds enda") | {bytes(4)},
    b"mvex": _names("mehd trex"),
    b"moof": _names("mfhd traf"),
    b"traf": _names("tfhd tfdt trun sdtp sgpd sbgp"),
    b"mfra": _names("tfra mfro"),
    b"udta": _names("meta"),
    b"meta": _names("hdlr keys ilst dinf pitm iloc iinf iref iprp"),
    b"ilst": frozenset(),
    b"iprp": _names("ipco ipma"),
    b"ipco": _names("hvcC av1C ispe pixi irot imir pasp auxC clap"),
}
# These are boilerplate only with such content. A name alone goes for any parent.
_USUAL: dict[bytes | tuple[bytes, bytes], bytes] = {
    (b"dref", b"url "): rb"\0\0\0\x01",  # the data is in this file
    (b"dref", b"alis"): rb"\0\0\0\x01",
    (b"wave", b"mp4a"): rb"\0*",
    (b"alac", b"alac"): rb".{28}",
    (_FILE, b"beam"): rb".{16}",  # WhatsApp's mark
    (b"udta", b"loci"): rb".{6}\0\0.{12}earth\0\0",  # a place, which the decoder reports
    b"colr": rb"ncl[xc]\0[\x01\x02\x05\x06]\0[\x01\x02\x06\x0d].{2,3}",  # sRGB or a video's usual
}
# How many bytes come before the first box inside.
_HEADERS = {b"stsd": 8, b"dref": 8, **dict.fromkeys(_VIDEO_CODECS, 78)}
_SOUND_HEADERS = {0: 28, 1: 44, 2: 64}
_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_UTF8_VALUE = b"data\0\0\0\x01"
_LONGEST_USUAL = 1 << 16


def parts(whole: Region, packets: Sequence[Span]) -> Iterator[Part]:
    """Yields the file's parts. `packets` are where its tracks lie, if it is a video."""
    items = read_items(whole)
    yield from items.parts
    yield from _Walk(sorted([*packets, *items.spans])).inside(whole, _FILE)


class _Walk:
    """Goes down the tree of boxes. It knows which spans are `used` by tracks and items."""

    def __init__(self, used: Sequence[Span]) -> None:
        self._used = used

    def inside(self, region: Region, parent: bytes) -> Iterator[Part]:
        reached = region.start
        for name, content in region.boxes():
            # Zeros pass for a box without a name that runs to the end.
            if content.end > region.end or (not any(name) and name not in _KNOWN[parent]):
                break
            yield from self._box(name, content, parent)
            reached = content.end
        yield from stray(Region(region.file, reached, region.end))

    def _box(self, name: bytes, content: Region, parent: bytes) -> Iterator[Part]:
        usual = _USUAL.get((parent, name)) or _USUAL.get(name)
        if usual and re.fullmatch(usual, content.head(_LONGEST_USUAL), re.DOTALL):
            return
        if name in _KNOWN[parent]:
            if name in _KNOWN:
                yield from self.inside(content.after(_header_size(name, content)), name)
        elif name in (b"mdat", b"idat"):
            yield from stray(content, _overlapping(self._used, content))
        elif name in _PADDING:
            yield from padding(content)
        else:
            yield from _metadata_parts(name, content, parent)


def _metadata_parts(name: bytes, content: Region, parent: bytes) -> Iterator[Part]:
    path = repr(parent + b"/" + name)
    head = content.head(16)
    is_text = name.startswith(b"\xa9") and int.from_bytes(head[:2]) == content.size - 4
    if parent == b"ilst" and head[4:12] == _UTF8_VALUE and int.from_bytes(head[:4]) == content.size:
        yield from text(path, content.after(16).read())
    elif parent == b"udta" and is_text:
        yield from text(path, content.after(4).read())
    elif name == b"chpl":
        yield opaque(path, content, Aspect.CHAPTERS)
    elif parent == b"ilst":
        yield opaque(path, content, Aspect.NOTES)
    elif name == b"XMP_" or (name, head) == (b"uuid", _XMP_UUID):
        yield from xmp(content.read().removeprefix(_XMP_UUID))
    elif name == b"colr" and head.startswith((b"prof", b"rICC")):
        yield from profile(content.after(4).read())
    elif name == b"colr":
        yield Part(Aspect.PROFILE, "colour space", head[4:8])
    else:
        yield opaque(path, content)


def _header_size(name: bytes, content: Region) -> int:
    if name == b"meta":  # it has a version in MP4, and none in QuickTime
        return 0 if any(content.head(4)) else 4
    if name in _SOUND_CODECS:
        return _SOUND_HEADERS[int.from_bytes(content.head(10)[8:])]
    return _HEADERS.get(name, 0)


def _overlapping(ordered: Sequence[Span], region: Region) -> Sequence[Span]:
    """The spans that start in the region. A fragmented file has thousands, so it bisects."""
    first, last = (bisect_left(ordered, (edge, 0)) for edge in region.span)
    return ordered[first:last]
