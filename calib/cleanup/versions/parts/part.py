"""A part of a file, and the stretch of bytes that it is read from."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO, NamedTuple

from calib.cleanup.versions.differences import Aspect, Difference
from calib.core.media import containers
from calib.core.media.profiles import is_srgb

# Where some bytes start and end in their file.
Span = tuple[int, int]

_PIECE = 1 << 20


class Part(NamedTuple):
    """Something in a file beside its picture. Another file has it only if it has an equal one.

    `aspect` is what a person would call it. `value` is its content, or a digest of that. One that
    `is_default` is what writers put in unasked, and counts only as a correction of another.
    """

    aspect: Aspect
    name: str
    value: str | bytes
    is_default: bool = False


Parts = frozenset[Part]


@dataclass(frozen=True)
class Region:
    """The bytes of `file` from `start` up to `end`."""

    file: BinaryIO
    start: int
    end: int

    @classmethod
    def whole(cls, file: BinaryIO) -> "Region":
        return cls(file, 0, file.seek(0, os.SEEK_END))

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def span(self) -> Span:
        return self.start, self.end

    def within(self, offset: int, size: int) -> "Region":
        """A stretch of this region. It raises `ValueError` if that would reach beyond it."""
        if not 0 <= offset <= offset + size <= self.size:
            raise ValueError("a length leads beyond the end")
        return Region(self.file, self.start + offset, self.start + offset + size)

    def after(self, count: int) -> "Region":
        return replace(self, start=min(self.start + count, self.end))

    def head(self, count: int) -> bytes:
        self.file.seek(self.start)
        return self.file.read(min(count, self.size))

    def read(self) -> bytes:
        return self.head(self.size)

    def boxes(self) -> Iterator[tuple[bytes, "Region"]]:
        """The name and the content of each MP4 or HEIF box in it."""
        for name, start, end in containers.boxes(self.file, self.start, self.end):
            yield name, Region(self.file, start, end)

    def digest(self) -> bytes:
        digest = hashlib.sha256()
        for piece in self._pieces():
            digest.update(piece)
        return digest.digest()

    def is_filled_with(self, byte: bytes) -> bool:
        return not any(piece.strip(byte) for piece in self._pieces())

    def _pieces(self) -> Iterator[bytes]:
        return (self.after(offset).head(_PIECE) for offset in range(0, self.size, _PIECE))


def opaque(name: str, content: Region, aspect: Aspect = Aspect.ATTACHMENT) -> Part:
    """A part whose content calib does not look into."""
    return Part(aspect, name, content.digest())


def stray(region: Region, used: Iterable[Span] = ()) -> Iterator[Part]:
    """The bytes of `region` that lie outside the `used` spans, unless they are all zeros."""
    reached = region.start
    for start, end in [*sorted(used), (region.end, region.end)]:
        gap = Region(region.file, reached, min(start, region.end))
        if gap.size > 0 and not gap.is_filled_with(b"\0"):
            yield opaque("stray bytes", gap)
        reached = max(reached, end)


def padding(content: Region) -> Iterator[Part]:
    """Yields a part for space that a format sets aside, unless it only repeats one byte."""
    if not content.is_filled_with(content.head(1)):
        yield opaque("filled padding", content)


def text(name: str, content: bytes) -> Iterator[Part]:
    """Yields a part for some text, unless it is blank."""
    if words := content.decode(errors="surrogateescape").strip("\0 \t\r\n"):
        yield Part(Aspect.NOTES, name, words)


def xmp(packet: bytes) -> Iterator[Part]:
    """Yields a part for an XMP packet, less the blanks that let it grow in place."""
    return text("XMP", b" ".join(packet.split()))


def profile(content: bytes) -> Iterator[Part]:
    """Yields a part for an ICC profile, unless it is sRGB."""
    if not is_srgb(content):
        yield Part(Aspect.PROFILE, "ICC profile", hashlib.sha256(content).digest())


def unshared(first: Parts, second: Parts) -> list[Difference]:
    """For each file, the aspects of the parts that the other lacks."""
    only = first - second, second - first
    names = [{part.name for part in parts} for parts in only]
    return list(
        {
            Difference(part.aspect, side)
            for side in range(2)
            for part in only[side]
            if not part.is_default or part.name in names[1 - side]
        }
    )


def lost_its_camera(copy: Parts, original: Parts) -> bool:
    """Whether only the `original` names a camera. Only a later program takes that out."""
    names_camera = any(part[:2] == (Aspect.CAMERA, "Model") for part in original)
    return names_camera and not any(part.aspect is Aspect.CAMERA for part in copy)
