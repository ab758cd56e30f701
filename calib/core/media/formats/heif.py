"""Reads HEIC and the other kinds of HEIF."""

from typing import BinaryIO

from PIL import Image

# The brands that pillow-heif takes. They are listed here so that no other file has to load it.
_BRANDS = b"heic heix heim heis hevc hevx hevm hevs mif1 msf1".split()


def accepts(start: bytes) -> bool:
    """Whether a file that begins with these bytes may be one."""
    return start[4:8] == b"ftyp" and start[8:12] in _BRANDS


def read(file: BinaryIO) -> Image.Image:
    from pillow_heif import HeifImageFile

    image: Image.Image = HeifImageFile(file, "")
    return image
