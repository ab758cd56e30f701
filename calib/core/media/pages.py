"""Reads files of several pages: scans and faxes in TIFF, and collections in HEIF."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from calib.core.media import images
from calib.core.media.formats.deep import read_tiff

MOST_SHOWN = 16

_SHEET_SIDE = 2400
_GAP = 0.02  # between two pages, as a share of their longer side
# TIFF's flags for a smaller version of another page, and for a mask.
_NO_PAGE = 0b101
_LIKENESS = 0.9


def later_pages(file: BinaryIO, stored: Image.Image, *, side: int) -> Iterator[Image.Image]:
    """Yields the other pages as a person sees them, less previews and masks.

    `stored` is the first page, or the primary one.
    """
    if stored.format not in ("TIFF", "HEIF", None):
        return
    count = getattr(stored, "n_frames", 1)
    if count < 2:
        return
    reader = images.as_stored(file)
    first = reader.tell()
    cover_side = max(reader.size)
    cover = images.as_seen(images.as_stored(file))
    for number in range(count):
        if number == first:
            continue
        page = images.turned_to(reader, file, number) if reader.format else read_tiff(file, number)
        flags = page.info.get("subfile") or page.getexif().get(ExifTags.Base.NewSubfileType, 0)
        if flags & _NO_PAGE:
            continue
        is_smaller = 2 * max(page.size) <= cover_side + 1
        seen = images.as_seen(page, side=side)
        if not (is_smaller and _look_alike(seen, cover)):  # not every writer flags its previews
            yield seen


def as_shown(file: BinaryIO, stored: Image.Image, first: Image.Image) -> Image.Image:
    """The `first` page as it is seen; or if there are more, the first few side by side."""
    later = islice(later_pages(file, stored, side=_SHEET_SIDE // 2), MOST_SHOWN - 1)
    others = list(map(_small, later))
    if not others:
        return first
    columns = math.ceil(math.sqrt(1 + len(others)))
    scale = min(_SHEET_SIDE / columns / max(first.size), 1)
    width, height = (max(round(scale * side), 1) for side in first.size)
    across, down = (side + math.ceil(_GAP * max(width, height)) for side in (width, height))
    rows = len(others) // columns + 1
    sheet = Image.new("RGB", ((columns - 1) * across + width, (rows - 1) * down + height), "grey")
    for number, page in enumerate([first, *others]):
        row, column = divmod(number, columns)
        sheet.paste(ImageOps.contain(page, (width, height)), (column * across, row * down))
    return sheet


def _small(page: Image.Image) -> Image.Image:
    """A reduced page. It is always a copy, since the next page is decoded into the same picture."""
    return page.reduce(max(2 * max(page.size) // _SHEET_SIDE, 1))


def _look_alike(*both: Image.Image) -> bool:
    small = [image.convert("L").resize((16, 16), Image.Resampling.BOX) for image in both]
    return bool(np.corrcoef(np.array(small).reshape(2, -1))[0, 1] >= _LIKENESS)
