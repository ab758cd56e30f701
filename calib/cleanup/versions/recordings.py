"""Reads all that a video's file holds, short of decoding it."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import av

from calib.cleanup.versions.differences import Aspect
from calib.cleanup.versions.parts.listing import list_parts
from calib.cleanup.versions.parts.part import Part, Parts
from calib.cleanup.versions.parts.streams import (
    Packets,
    read_tracks,
    reported_texts,
    setting_parts,
    tag_parts,
    title_tracks,
)
from calib.core.media.opening import reading, reading_video
from calib.core.media.sound import main_soundtrack
from calib.core.media.videos import Movie, stated_seconds

# The transfer curves of high dynamic range: PQ and HLG.
_HDR_CURVES = (16, 18)


@dataclass(frozen=True, eq=False)
class Soundtrack:
    """How a video's main sound is coded."""

    packets: Packets
    channels: int
    lossless: bool

    @property
    def bit_rate(self) -> float:
        return 8 * self.packets.size / (self.packets.seconds or 1)


@dataclass(frozen=True, eq=False)
class Recording:
    """All that a video's file holds. `size` is upright, and `shape` is its shown width over height.

    `parts` are all that the file has beside its picture and its main `sound`, such as tags and
    subtitles. `seconds` is its length, as far as that is known without decoding. An animation has
    no `packets`, and 0 for its `seconds`.
    """

    path: Path
    size: tuple[int, int]
    shape: float
    rate: float
    parts: Parts
    seconds: float = 0
    bits: int = 8
    hdr: bool = False
    transparent: bool = False
    packets: Packets = field(default_factory=Packets)
    sound: Soundtrack | None = None


def read_recording(path: Path, alive: Callable[[], None] = lambda: None) -> Recording:
    """Reads a video's headers and packets, and calls `alive` again and again meanwhile."""
    with reading_video(path) as video, reading(path) as file:
        first = next(video.frames())
        shown = first.fitted(4096)
        shape = shown.width / shown.height
        components = first.pixels.format.components
        if not isinstance(video, Movie):
            return Recording(
                path=path,
                size=video.size,
                shape=shape,
                rate=1 / first.length,
                parts=list_parts(file),
                transparent=video.transparent,
            )
        with video.opened() as (container, stream):
            tags = [*tag_parts(container), *setting_parts(container, stream)]
            titles = title_tracks(container)
            reported = reported_texts(container)
            stated = stated_seconds(container, stream) or math.inf
        with video.opened(uncut=True) as (container, stream):
            sound = main_soundtrack(container)
            tracks = read_tracks(container, picture=stream, sound=sound, titles=titles, alive=alive)
            listed = _unreported(list_parts(file, tracks.spans), tags, reported)
            if video.crop and video.crop.hides_a_margin:
                listed.append(_hidden_margin(tracks.picture))
            return Recording(
                path=path,
                size=video.size,
                shape=shape,
                rate=float(stream.average_rate or 1 / first.length),
                parts=frozenset([*tags, *tracks.others, *listed]),
                seconds=min(tracks.picture.seconds, stated),
                bits=max(8, *(component.bits for component in components)),
                hdr=stream.codec_context.color_trc in _HDR_CURVES,
                transparent=any(component.is_alpha for component in components),
                packets=tracks.picture,
                sound=None if sound is None else _soundtrack(sound, tracks.sound),
            )


def _unreported(listed: Parts, tags: list[Part], texts: set[str]) -> list[Part]:
    """Those of the `listed` parts that the decoder has not reported as `tags` or `texts`.

    It gives tags and chapters alike for every format, so its word goes first.
    """
    has_chapters = any(part.aspect is Aspect.CHAPTERS for part in tags)
    return [
        part
        for part in listed
        if part.value not in texts and not (has_chapters and part.aspect is Aspect.CHAPTERS)
    ]


def _hidden_margin(picture: Packets) -> Part:
    """A part for what a crop hides, which only the very same packets are known to hold."""
    digest = hashlib.sha256(picture.distinct.tobytes()).digest()
    return Part(Aspect.ATTACHMENT, "cropped margin", digest)


def _soundtrack(stream: av.AudioStream, packets: Packets) -> Soundtrack:
    decoder = stream.codec_context
    return Soundtrack(packets, decoder.channels, lossless=bool(decoder.codec.lossless))
