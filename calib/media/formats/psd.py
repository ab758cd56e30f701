"""Reads the merged picture of a Photoshop document."""

import struct
from typing import BinaryIO

from PIL import Image

from calib.errors import UnreadableFile
from calib.media.formats.limits import check_size
from calib.media.formats.tags import ORIGINAL

SIGNATURES = (b"8BPS",)


def read(file: BinaryIO) -> Image.Image:
    from psd_tools import PSDImage

    file.seek(14)
    check_size(file, *struct.unpack(">II", file.read(8))[::-1])
    file.seek(0)
    # Photoshop may store one and the same notice in its place, which would match every other.
    image: Image.Image | None = PSDImage.open(file).topil()
    if image is None:
        raise UnreadableFile(file.name, "it was saved without a merged picture")
    image.info = {ORIGINAL: image.size}  # its colours are in sRGB by now
    return image
