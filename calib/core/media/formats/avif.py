"""Reads AVIF with its crop, which Pillow leaves out, and those files that Pillow refuses."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.AvifImagePlugin import AvifImageFile

from calib.core.media.containers import Box, boxes
from calib.core.media.crops import aperture_edges
from calib.core.media.formats.limits import check_size
from calib.core.media.formats.tags import CROP, with_orientation
from calib.core.media.levels import unpremultiplied

# An item's properties, by the names of their boxes.
Properties = dict[bytes, bytes]

# EXIF's orientation, by the quarter turns and then by the mirror: none, vertical or horizontal.
_ORIENTATIONS = ((1, 4, 2), (8, 5, 7), (3, 2, 4), (6, 7, 5))
_ONLY_THIS_FILE = {"protocol_whitelist": "none"}


def read(file: BinaryIO) -> Image.Image:
    primary = 0
    items: dict[int, Properties] = {}
    with suppress(LookupError, struct.error):  # a decoder says better what is wrong
        primary, items = item_properties(file)
    properties = items.get(primary, {})
    try:
        file.seek(0)
        image: Image.Image = AvifImageFile(file, "")
    except (SyntaxError, ValueError, RuntimeError):
        # libavif refuses a whole file for a flaw in its metadata, such as empty EXIF.
        if b"av1C" not in properties:
            raise SyntaxError from None
        image = _leniently(file, primary, items)
    if crop := aperture_edges(properties.get(b"clap", b""), *image.size):
        image.info[CROP] = crop
    return image


def _leniently(file: BinaryIO, primary: int, items: dict[int, Properties]) -> Image.Image:
    """Decodes the `primary` item with FFmpeg, and adds its alpha, profile and orientation."""
    properties = items[primary]
    extent = properties[b"ispe"]
    check_size(file, *struct.unpack_from(">II", extent, 4))
    pixels = _decoded(file, primary, "rgb24")
    image = Image.fromarray(pixels)
    for item, other in items.items():
        if b"alpha" in other.get(b"auxC", b"") and other.get(b"ispe", extent) == extent:
            alpha = _decoded(file, item, "gray")
            straight = unpremultiplied(pixels, alpha) if is_premultiplied(file) else pixels
            image = Image.fromarray(np.dstack([straight, alpha]))
    colours = properties.get(b"colr", b"")
    if colours.startswith((b"prof", b"rICC")):
        image.info["icc_profile"] = colours[4:]
    image.format = "AVIF"
    quarter_turns = properties.get(b"irot", b"\0")[0] & 3
    mirror = 1 + (properties[b"imir"][0] & 1) if b"imir" in properties else 0
    return with_orientation(image, _ORIENTATIONS[quarter_turns][mirror])


def _decoded(file: BinaryIO, item: int, mode: str) -> np.ndarray:
    import av

    file.seek(0)
    with av.open(file, "r", "mov", container_options=_ONLY_THIS_FILE) as container:
        streams = [stream for stream in container.streams.video if stream.id == item]
        if not streams:
            raise UnidentifiedImageError
        return next(container.decode(streams[0])).to_ndarray(format=mode)


def is_premultiplied(file: BinaryIO) -> bool:
    """Whether its colours are stored multiplied by their alpha, which libavif undoes by itself."""
    references = _tables(file).get(b"iref")
    if references is None:
        return False
    return b"prem" in _by_name(boxes(file, references.start + 4, references.end))


def item_properties(file: BinaryIO) -> tuple[int, dict[int, Properties]]:
    """The number of the primary item, and the properties of each."""
    inside = _tables(file)
    primary = int.from_bytes(inside[b"pitm"].read(file)[4:])
    parts = list(boxes(file, inside[b"iprp"].start, inside[b"iprp"].end))
    listed = list(boxes(file, parts[0].start, parts[0].end))
    items = defaultdict[int, Properties](dict)
    for table in parts[1:]:
        for item, index in _associations(table.read(file)):
            items[item].setdefault(listed[index].name, listed[index].read(file))
    return primary, items


def _associations(table: bytes) -> Iterator[tuple[int, int]]:
    """Yields each item of an `ipma` box, with the place of each of its properties."""
    item_bytes = 4 if table[0] else 2
    index_bytes = 1 + (table[3] & 1)
    at = 8
    for _ in range(int.from_bytes(table[4:8])):
        item = int.from_bytes(table[at : at + item_bytes])
        count = table[at + item_bytes]
        at += item_bytes + 1
        for _ in range(count):
            # The first bit says whether the property is essential.
            index = int.from_bytes(table[at : at + index_bytes]) % 2 ** (8 * index_bytes - 1)
            if index:
                yield item, index - 1
            at += index_bytes


def _tables(file: BinaryIO) -> dict[bytes, Box]:
    """The boxes inside the file's `meta` box, by name."""
    meta = _by_name(boxes(file))[b"meta"]
    return _by_name(boxes(file, meta.start + 4, meta.end))


def _by_name(parts: Iterator[Box]) -> dict[bytes, Box]:
    return {box.name: box for box in parts}
