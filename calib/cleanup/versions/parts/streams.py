"""The parts of a video that its decoder reports: tags, chapters, tracks and data among frames."""

import hashlib
import math
import re
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import SideDataContainer
from av.stream import Disposition, Stream
from numpy.typing import NDArray

from calib.cleanup.versions.differences import Aspect
from calib.cleanup.versions.parts.part import Part, Span
from calib.core.media.sound import main_soundtrack
from calib.core.media.videos import start_seconds

# Which program wrote the file, and figures that follow from its tracks. Matroska may add a
# language to a name.
_BOILERPLATE_NAMES = re.compile(
    r"(major_brand|minor_version|compatible_brands|encoder|software|vendor_id|duration|bps"
    r"|com\.android\.version|com\.apple\.quicktime\.software|number_of_(frames|bytes)"
    r"|_statistics_(tags|writing_app|writing_date_utc))(-eng)?"
)
# Writers put these in when nobody has chosen anything.
_BOILERPLATE_VALUES = {
    "language": re.compile(r"und"),
    "handler_name": re.compile(
        r".?((Video|Sound|Subtitle|Data|TimeCode)Handler?|Core Media (Video|Audio)"
        r"|(Apple|L-SMASH|Bento4|GPAC ISO) (Video|Sound|Audio)( Media)? Handler"
        r"|ISO Media file produced by Google Inc\.( Created on: [\d/]+\.)?)"
    ),
}
_CAMERA_NAME = re.compile(r"(?:^|\.)(make|model|manufacturer|location|creationdate|capture)\b")
# FFmpeg's codes for colour. The usual ones are RGB, BT.709 and the two forms of BT.601.
_UNSPECIFIED = 2
_USUAL_COLOURS = (0, 1, 5, 6)
_SAME_DELAY = 0.3  # in seconds
_DATE_NAMES = ("creation_time", "date")
# How a frame is turned or framed, and what its encoder did.
_BOILERPLATE_SIDE_DATA = ("DISPLAYMATRIX", "PANSCAN", "AFD", "VIDEO_ENC_PARAMS", "VIEW_ID")
# x264, x265 and Apple's encoder note their settings under these numbers.
_ENCODER_UUIDS = tuple(
    map(
        bytes.fromhex,
        [
            "dc45e9bde6d948b7962cd820d923eeef",
            "2ca2de09b51747dbbb55a4fe7fc2fc4e",
            "47564adc5c4c433f94efc5113cd143a8",
        ],
    )
)


@dataclass
class Packets:
    """One track as it is coded: a digest of each packet, their bytes, and the time they span."""

    digests: bytearray = field(default_factory=bytearray)  # of 8 bytes each, for a film has many
    size: int = 0
    start: float = math.inf
    end: float = -math.inf

    @property
    def seconds(self) -> float:
        return max(self.end - self.start, 0)

    @property
    def distinct(self) -> NDArray[np.uint64]:
        """The digests in order, each once."""
        return np.unique(np.frombuffer(self.digests, np.uint64))

    def add(self, packet: Any) -> None:
        self.digests += hashlib.sha256(packet).digest()[:8]
        self.size += packet.size
        if packet.pts is not None:
            tick = float(packet.time_base)
            self.start = min(self.start, packet.pts * tick)
            self.end = max(self.end, (packet.pts + (packet.duration or 0)) * tick)

    def holds(self, other: "Packets") -> bool:
        """Whether the other was copied from this without being coded again, whole or in part."""
        return bool(other.digests) and bool(np.isin(other.distinct, self.distinct).all())

    def equals(self, other: "Packets") -> bool:
        """Whether each of the two holds the other."""
        return self.holds(other) and other.holds(self)

    def shares_encoding(self, other: "Packets") -> bool:
        """Whether either of the two holds the other."""
        return self.holds(other) or other.holds(self)


class Tracks(NamedTuple):
    """The `picture` and the `sound` that are compared, and the `others` as parts.

    `spans` are where the packets of them all lie in the file.
    """

    picture: Packets
    sound: Packets
    others: list[Part]
    spans: list[Span]


def read_tracks(
    container: InputContainer,
    *,
    picture: Stream,
    sound: Stream | None,
    titles: Container[int],
    alive: Callable[[], None],
) -> Tracks:
    """Reads every packet, and decodes none. `titles` are what `title_tracks` gives."""
    compared = {stream.index: Packets() for stream in (picture, sound) if stream is not None}
    others = {
        stream.index: hashlib.sha256(_setup(stream))
        for stream in container.streams
        if stream.index not in compared and stream.type != "attachment"
    }
    spans: list[Span] = []
    for packet in container.demux():
        alive()
        if not packet.size:
            continue
        start = packet.pos or 0
        end = start + packet.size
        if spans and spans[-1][1] == start:  # joined, they take less memory
            start, _ = spans.pop()
        spans.append((start, end))
        if packet.stream_index in compared:
            compared[packet.stream_index].add(packet)
        elif packet.stream_index in others:
            others[packet.stream_index].update(_timing(packet) + bytes(packet))
    parts = [
        Part(Aspect.CHAPTERS if index in titles else Aspect.TRACK, "track", digest.digest())
        for index, digest in others.items()
    ]
    heard = Packets() if sound is None else compared[sound.index]
    return Tracks(picture=compared[picture.index], sound=heard, others=parts, spans=spans)


def title_tracks(container: InputContainer) -> set[int]:
    """The numbers of the tracks in which an MP4 keeps the titles of its chapters."""
    data = container.streams.data if _chapters(container) else ()
    return {stream.index for stream in data if getattr(stream, "name", "") == "bin_data"}


def tag_parts(container: InputContainer) -> Iterator[Part]:
    """Yields the tags of the file and of its tracks, and its chapters."""
    for tags in _tag_tables(container):
        for name, value in tags.items():
            yield from _tag_part(name.lower(), value.strip())
    for chapter in _chapters(container):
        start = float(chapter["start"] * (chapter["time_base"] or 0))
        yield Part(Aspect.CHAPTERS, f"at {start:.2f}", repr(sorted(chapter["metadata"].items())))


def setting_parts(container: InputContainer, picture: av.VideoStream) -> Iterator[Part]:
    """What a person can correct in a header without touching a packet."""
    decoder = picture.codec_context
    main = main_soundtrack(container)
    for name, code in (("primaries", decoder.color_primaries), ("matrix", decoder.colorspace)):
        if code != _UNSPECIFIED:
            is_usual = code in _USUAL_COLOURS
            yield Part(
                Aspect.PROFILE, name, "usual" if is_usual else str(code), is_default=is_usual
            )
    for stream in container.streams:
        if flags := stream.disposition & ~Disposition.default:
            yield Part(Aspect.NOTES, f"{stream.type} flags", str(int(flags.value)))
        if stream.type == "audio" and stream is not main:
            delay = round((start_seconds(stream) - start_seconds(picture)) / _SAME_DELAY)
            yield Part(Aspect.TRACK, "delay", str(delay), is_default=not delay)


def reported_texts(container: InputContainer) -> set[str]:
    """The values that `tag_parts` has accounted for, whatever the format calls them."""
    tables = [*_tag_tables(container), *(chapter["metadata"] for chapter in _chapters(container))]
    values = [value for tags in tables for value in tags.values()]
    # FFmpeg joins the values of a repeated tag.
    return {text.strip() for value in values for text in (value, *value.split(";"))}


def side_data_parts(frame: av.VideoFrame) -> Iterator[Part]:
    """What comes along with a frame, such as captions, a projection or a camera's position."""
    # `frame.side_data` would make a cycle, which keeps the pixels until the next collection.
    entries: Any = SideDataContainer(frame)  # type: ignore[call-arg]
    with suppress(IndexError):  # only an index reaches the second entry of one type
        for side_data in map(entries.__getitem__, count()):
            name = side_data.type.name
            content = bytes(side_data)
            if name not in _BOILERPLATE_SIDE_DATA and not content.startswith(_ENCODER_UUIDS):
                yield Part(Aspect.ATTACHMENT, name, hashlib.sha256(content).digest())


def _chapters(container: InputContainer) -> list[Any]:
    """The chapters. PyAV 15 reports none, so there the file's own list of them counts."""
    return container.chapters() if hasattr(container, "chapters") else []


def _tag_tables(container: InputContainer) -> list[Mapping[str, str]]:
    return [container.metadata, *(stream.metadata for stream in container.streams)]


def _tag_part(name: str, value: str) -> Iterator[Part]:
    is_usual = name in _BOILERPLATE_VALUES and _BOILERPLATE_VALUES[name].fullmatch(value)
    if not value or is_usual or _BOILERPLATE_NAMES.fullmatch(name):
        return
    if camera := _CAMERA_NAME.search(name):
        yield Part(Aspect.CAMERA, camera[1].title(), value)
    else:
        aspect = Aspect.DATE if name in _DATE_NAMES else Aspect.NOTES
        yield Part(aspect, name, value, is_default=(name, value) == ("language", "eng"))


def _setup(stream: Stream) -> bytes:
    """What a decoder needs before the first packet, such as the styles of subtitles."""
    return (stream.codec_context and stream.codec_context.extradata) or b""


def _timing(packet: Any) -> bytes:
    """A packet's times, since retimed subtitles are other subtitles. Sound needs none."""
    if packet.stream.type == "audio":
        return b""
    start, length = (
        float((ticks or 0) * packet.time_base) for ticks in (packet.pts, packet.duration)
    )
    return f"{start:.2f} {length:.2f}".encode()
