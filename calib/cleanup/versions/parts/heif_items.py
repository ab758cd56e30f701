"""The parts of a HEIC or AVIF picture that are items: further pictures, and metadata."""

import hashlib
import io
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from calib.cleanup.versions.differences import Aspect
from calib.cleanup.versions.parts import tiff
from calib.cleanup.versions.parts.part import Part, Region, Span, xmp
from calib.core.media.crops import BLOCK
from calib.core.media.formats.avif import Properties, item_properties

_ALPHA_NAMES = (b"auxiliary:alpha", b"hevc:2015:auxid:1\0")


class Items(NamedTuple):
    """The `parts` among a file's items, and the `spans` where the data of all its items lie."""

    parts: list[Part]
    spans: list[Span]


def read_items(whole: Region) -> Items:
    """Reads the items of a HEIC or AVIF picture. A video has none."""
    meta = dict(whole.boxes()).get(b"meta")
    tables = {} if meta is None else dict(meta.after(4).boxes())
    if b"pitm" not in tables:
        return Items([], [])
    primary, properties = item_properties(whole.file)
    extents = dict(_extents(tables[b"iloc"], whole, tables.get(b"idat")))
    descriptions = dict(_descriptions(tables[b"iinf"]))
    shown = _shown_items(primary, properties, tables.get(b"iref"))
    parts = list[Part]()
    for item, regions in extents.items():
        if item not in shown or _hides_a_margin(properties[primary]):
            content = b"".join(region.read() for region in regions)
            parts += _item_parts(descriptions.get(item, b""), content)
    return Items(parts, [region.span for regions in extents.values() for region in regions])


def _item_parts(description: bytes, content: bytes) -> Iterator[Part]:
    if description.startswith(b"Exif"):  # it begins with the length of a prefix
        yield from tiff.exif_parts(content[4 + int.from_bytes(content[:4]) :])
    elif description.startswith(b"mime") and b"application/rdf+xml" in description:
        yield from xmp(content)
    else:
        yield Part(Aspect.ATTACHMENT, f"item {description[:4]!r}", hashlib.sha256(content).digest())


def _shown_items(primary: int, properties: dict[int, Properties], table: Region | None) -> set[int]:
    """The picture, its thumbnails, their transparency, and the tiles of all these."""
    references = defaultdict[bytes, list[list[int]]](list)
    if table:
        width = 4 if table.head(1)[0] else 2
        for name, content in table.after(4).boxes():
            fields = _Fields(content)
            source = fields.take(width)
            count = fields.take(2)
            references[name].append([source, *(fields.take(width) for _ in range(count))])
    shown = {primary}
    shown |= {source for source, *targets in references[b"thmb"] if primary in targets}
    shown |= {
        source
        for source, *targets in references[b"auxl"]
        if shown.intersection(targets)
        and any(name in properties[source].get(b"auxC", b"") for name in _ALPHA_NAMES)
    }
    return shown.union(*(tiles for source, *tiles in references[b"dimg"] if source in shown))


def _hides_a_margin(properties: Properties) -> bool:
    """Whether the picture is cropped only as it is shown, and still holds the rest."""
    if b"clap" not in properties:
        return False
    width, height = struct.unpack_from(">II", properties[b"ispe"], 4)
    terms = struct.unpack_from(">IIII", properties[b"clap"])
    across, down = terms[0] / (terms[1] or 1), terms[2] / (terms[3] or 1)
    return bool(max(width - across, height - down) >= BLOCK)


def _descriptions(table: Region) -> Iterator[tuple[int, bytes]]:
    """Each item's number, with its type and then its name and kind of content."""
    for _, content in table.after(8 if table.head(1)[0] else 6).boxes():
        entry = content.read()
        width = 4 if entry[0] > 2 else 2
        yield int.from_bytes(entry[4 : 4 + width]), entry[6 + width :]


def _extents(
    table: Region, whole: Region, inline: Region | None
) -> Iterator[tuple[int, list[Region]]]:
    """Each item's number, with where its data lie: in the file, or in the `inline` box."""
    fields = _Fields(table)
    version = fields.take(1)
    fields.take(3)  # the flags
    offset_size, length_size = divmod(fields.take(1), 16)
    base_size, index_size = divmod(fields.take(1), 16)
    number_size = 4 if version == 2 else 2
    for _ in range(fields.take(number_size)):
        item = fields.take(number_size)
        method = fields.take(2) % 16 if version else 0
        fields.take(2)  # the number of the file
        base = fields.take(base_size)
        source = {0: whole, 1: inline or whole}[method]
        regions = []
        for _ in range(fields.take(2)):
            fields.take(index_size if version else 0)
            offset = base + fields.take(offset_size)
            length = fields.take(length_size)
            regions.append(source.within(offset, length or source.size - offset))
        yield item, regions


class _Fields:
    """Reads a box's numbers one after another."""

    def __init__(self, box: Region) -> None:
        self._content = io.BytesIO(box.read())

    def take(self, size: int) -> int:
        if len(field := self._content.read(size)) < size:
            raise ValueError("the box ends early")
        return int.from_bytes(field)
