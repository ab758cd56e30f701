"""Reads JPEG XL."""

from typing import BinaryIO

from PIL import Image

from calib.media.containers import boxes
from calib.media.formats.limits import check_size
from calib.media.formats.tags import with_orientation

SIGNATURES = (b"\xff\x0a", b"\0\0\0\x0cJXL ")
# The widths that a header can give as a ratio to the height.
_SHAPES = (1, 12 / 10, 4 / 3, 3 / 2, 16 / 9, 5 / 4, 2)


def read(file: BinaryIO) -> Image.Image:
    from pillow_jxl.JpegXLImagePlugin import JXLImageFile

    check_size(file, *_stated_size(file))  # opening it decodes it
    file.seek(0)
    image: Image.Image = JXLImageFile(file, "")
    # The decoder turns a picture upright, unless it gives back the JPEG that was packed into it.
    return image if getattr(image, "jpeg", False) else with_orientation(image, 1)


def _stated_size(file: BinaryIO) -> tuple[int, int]:
    """From the bits after the codestream's signature, which come least significant first."""
    file.seek(0)
    parts = () if file.read(2) == SIGNATURES[0] else boxes(file)
    starts = (b.start + 4 * (b.name == b"jxlp") for b in parts if b.name in (b"jxlc", b"jxlp"))
    file.seek(next(starts, 0) + 2)
    bits = int.from_bytes(file.read(10), "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, taken = divmod(bits, 1 << count)
        return taken

    def side() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    small = take(1)
    height = side()
    return int(height * _SHAPES[shape - 1]) if (shape := take(3)) else side(), height
