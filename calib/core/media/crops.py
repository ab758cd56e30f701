"""Reads the crop that a container asks a player to make. PyAV neither makes it nor reports it."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from calib.core.media.containers import SEGMENT, Box, boxes, element_header

if TYPE_CHECKING:  # an AVIF has a crop too, and needs no PyAV
    import av

# Left, top, right and bottom, in pixels.
Edges = tuple[int, int, int, int]

# An encoder rounds a picture up to its blocks, and crops that much away again.
BLOCK = 16
# How many bytes of a list of codecs, and of a video's entry there, come before the boxes inside.
_LIST_HEADER = 8
_ENTRY_HEADER = 78
# Matroska's elements, as RFC 9559 numbers them. The margins are in the order of `Edges`.
_TRACKS = 0x1654AE6B
_TRACK = 0xAE
_VIDEO = 0xE0
_WIDTH = 0xB0
_HEIGHT = 0xBA
_MARGINS = 0x54CC, 0x54BB, 0x54DD, 0x54AA


class Crop(NamedTuple):
    """A container's crop: of frames of the size `stored`, only the part within `edges` is shown.

    `pixel_aspect` is set if the one that FFmpeg gives the stream does not allow for the crop.
    """

    stored: tuple[int, int]
    edges: Edges
    pixel_aspect: float | None = None

    @property
    def size(self) -> tuple[int, int]:
        left, top, right, bottom = self.edges
        return right - left, bottom - top

    @property
    def hides_a_margin(self) -> bool:
        """Whether it takes away more than an encoder's padding."""
        return max(self.stored[0] - self.size[0], self.stored[1] - self.size[1]) >= BLOCK


def read_crop(file: BinaryIO, stream: av.VideoStream) -> Crop | None:
    """The crop that the stream asks for, or None if it asks for none that can be made.

    The file keeps its position.
    """
    container = stream.container.format.name.partition(",")[0]
    reader = {"mov": _of_mp4, "matroska": _of_matroska}.get(container)
    position = file.tell()
    try:
        crop = reader(file, stream) if reader else None
    except (LookupError, StopIteration, struct.error):  # FFmpeg has made do with the header
        return None
    finally:
        file.seek(position)
    return crop if crop and crop.size != crop.stored else None


def aperture_edges(aperture: bytes, width: int, height: int) -> Edges | None:
    """The edges that a `clap` box gives, if they lie inside the picture.

    The box has four fractions: the size, and how far the centre is moved.
    """
    with suppress(struct.error, ZeroDivisionError):
        terms = struct.unpack(">IIIIiIiI", aperture)
        across, down, x, y = (a / b for a, b in zip(terms[::2], terms[1::2], strict=True))
        left = round(x + (width - across) / 2)
        top = round(y + (height - down) / 2)
        return _if_inside((left, top, left + round(across), top + round(down)), width, height)
    return None


def _if_inside(edges: Edges, width: int, height: int) -> Edges | None:
    left, top, right, bottom = edges
    return edges if 0 <= left < right <= width and 0 <= top < bottom <= height else None


def _of_mp4(file: BinaryIO, stream: av.VideoStream) -> Crop | None:
    def inside(parent: Box, name: bytes) -> Iterator[Box]:
        return (box for box in boxes(file, parent.start, parent.end) if box.name == name)

    def number_of(track: Box) -> int:
        header = next(inside(track, b"tkhd")).read(file)
        return int(struct.unpack_from(">I", header, 20 if header[0] else 12)[0])

    movie = next(box for box in boxes(file) if box.name == b"moov")
    place = next(track for track in inside(movie, b"trak") if number_of(track) == stream.id)
    for name in (b"mdia", b"minf", b"stbl", b"stsd"):
        place = next(inside(place, name))
    entry = next(boxes(file, place.start + _LIST_HEADER, place.end))
    settings = {box.name: box for box in boxes(file, entry.start + _ENTRY_HEADER, entry.end)}
    width, height = struct.unpack_from(">HH", entry.read(file), 24)
    if (edges := aperture_edges(settings[b"clap"].read(file), width, height)) is None:
        return None
    if b"pasp" in settings:
        return Crop((width, height), edges)
    # FFmpeg would take a track of the cropped size for one of stretched pixels.
    return Crop((width, height), edges, float(stream.codec_context.sample_aspect_ratio or 1))


def _of_matroska(file: BinaryIO, stream: av.VideoStream) -> Crop | None:
    def inside(parent: Box, number: int) -> Iterator[Box]:
        return (box for box in _elements(file, parent) if int.from_bytes(box.name) == number)

    def value(parent: Box, number: int) -> int:
        return next((int.from_bytes(box.read(file)) for box in inside(parent, number)), 0)

    segment = next(inside(Box(b"", 0, file.seek(0, os.SEEK_END)), SEGMENT))
    tracks = inside(next(inside(segment, _TRACKS)), _TRACK)
    videos = [video for track in tracks for video in inside(track, _VIDEO)]
    video = videos[[other.index for other in stream.container.streams.video].index(stream.index)]
    width, height = value(video, _WIDTH), value(video, _HEIGHT)
    left, top, right, bottom = (value(video, margin) for margin in _MARGINS)
    edges = _if_inside((left, top, width - right, height - bottom), width, height)
    return Crop((width, height), edges) if edges else None


def _elements(file: BinaryIO, parent: Box) -> Iterator[Box]:
    """Yields the elements inside a Matroska element as boxes, with their numbers as names."""
    at = parent.start
    while at < parent.end:
        file.seek(at)
        if (header := element_header(file.read(12))) is None:
            return
        number, header_size, size = header
        start = at + header_size
        at = parent.end if size is None else min(start + size, parent.end)
        yield Box(number.to_bytes(4), start, at)
