"""Makes a picture's descriptor, from the same decoded pixels as its hash."""

import math
import zlib
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image

from calib.core.media.borders import border_box
from calib.core.patches import hashing
from calib.core.verifiers.pixels.descriptors import HEAD, THUMBNAIL_SIDE, Described

# The small copy keeps its picture's shape, and has at most the area of a square of this side.
_SIDE = 128
# A tinier picture is enlarged to this, which leaves room to align it.
_LEAST_SIDE = 64
# The parts of a tinier picture, such as an icon, have too few pixels to be told apart.
_LEAST_FOR_PATCHES = 49
# A longer picture is squeezed to this ratio of its sides.
_LONGEST = 16


def describe(stored: Image.Image, seen: Image.Image, size: tuple[int, int]) -> bytes:
    """`stored` has the file's metadata, `seen` its upright pixels, and `size` its full size."""
    factor = min(seen.size) // (2 * hashing.SIDE)
    reduced = seen.reduce(factor) if factor > 1 else seen
    grey = reduced.convert("L")
    side = math.sqrt(grey.width * grey.height)
    patches = np.empty(0, hashing.PATCH)
    source = grey
    if side >= _LEAST_FOR_PATCHES:
        source = _with_side(grey, hashing.SIDE)
        patches = hashing.patches_of(np.asarray(source))
    small = _with_side(source, min(max(side, _LEAST_SIDE), _SIDE))
    pixels = np.asarray(small)
    thumbnail = reduced.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BOX).convert("YCbCr")
    encoding = repr(getattr(stored, "quantization", stored.format))
    head = (
        np.asarray(thumbnail),
        np.divide(border_box(pixels[None]), 2 * small.size),
        size,
        small.size,
        *_capture_time(stored),
        zlib.crc32(encoding.encode()),
        zlib.crc32(grey.tobytes()),
        grey.entropy(),
    )
    return Described(np.array(head, HEAD), pixels, patches).to_bytes()


def _with_side(grey: Image.Image, side: float) -> Image.Image:
    """The picture in its own shape, with the area of a square of that side."""
    stretch = math.sqrt(min(max(grey.width / grey.height, 1 / _LONGEST), _LONGEST))
    return grey.resize((round(side * stretch), round(side / stretch)), Image.Resampling.BICUBIC)


def _capture_time(stored: Image.Image) -> list[int]:
    """Return checksums of the second in which it was taken, and of the fraction of that."""
    texts = ["", ""]
    with suppress(Exception):  # sloppy EXIF is common, and the pixels are fine
        shot = stored.getexif().get_ifd(ExifTags.IFD.Exif)
        tags = ExifTags.Base.DateTimeOriginal, ExifTags.Base.SubsecTimeOriginal
        texts = ["".join(filter(str.isdigit, str(shot.get(tag, "")))) for tag in tags]
    # A camera whose clock was never set writes zeros.
    return [zlib.crc32(text.rstrip("0").encode()) for text in texts]
