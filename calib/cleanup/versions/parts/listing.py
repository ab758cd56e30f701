"""Lists a file's parts by its format."""

import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO

from calib.cleanup.versions.differences import Aspect
from calib.cleanup.versions.parts import bmp, gif, iso_boxes, jpeg, matroska, png, riff, tiff
from calib.cleanup.versions.parts.part import Part, Parts, Region, Span, opaque
from calib.core.media.containers import FIRST_BOXES

_READERS: dict[tuple[bytes, ...], Callable[[Region], Iterator[Part]]] = {
    jpeg.SIGNATURES: jpeg.parts,
    png.SIGNATURES: png.parts,
    gif.SIGNATURES: gif.parts,
    bmp.SIGNATURES: bmp.parts,
    tiff.SIGNATURES: tiff.parts,
    riff.SIGNATURES: riff.parts,
    matroska.SIGNATURES: matroska.parts,
}


def list_parts(file: BinaryIO, packets: Sequence[Span] = ()) -> Parts:
    """The parts of a file. `packets` are where a video's tracks lie in it.

    A file that cannot be followed to its end is one part as a whole, which no other file has.
    """
    whole = Region.whole(file)
    found: set[Part] = set()
    try:
        found.update(_parts(whole, packets))
    except (ValueError, LookupError, struct.error, zlib.error):
        found.add(opaque("file", whole, Aspect.UNLISTED))
    return frozenset(found)


def _parts(whole: Region, packets: Sequence[Span]) -> Iterator[Part]:
    head = whole.head(16)
    if head[4:8] in FIRST_BOXES:
        return iso_boxes.parts(whole, packets)
    for signatures, read in _READERS.items():
        if head.startswith(signatures):
            return read(whole)
    raise ValueError("no reader knows this format")
