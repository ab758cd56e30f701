"""Reads the merged picture of a Photoshop document."""

import struct
from typing import BinaryIO

from PIL import ExifTags, Image

from calib.core.media.formats.limits import check_size
from calib.core.media.formats.tags import ORIGINAL, with_orientation
from calib.errors import UnreadableFile


def accepts(start: bytes) -> bool:
    """Whether a file that begins with these bytes may be one."""
    return start.startswith(b"8BPS")


def read(file: BinaryIO) -> Image.Image:
    from psd_tools import PSDImage
    from psd_tools.constants import Resource

    file.seek(14)
    height, width = struct.unpack(">II", file.read(8))
    check_size(file, width, height)
    file.seek(0)
    document = PSDImage.open(file)
    # Photoshop may store one and the same notice in its place, which would match every other.
    image: Image.Image | None = document.topil()
    if image is None:
        raise UnreadableFile(file.name, "it was saved without a merged picture")
    image.info = {ORIGINAL: image.size}  # its colours are in sRGB by now
    exif = document.image_resources.get_data(Resource.EXIF_DATA_1, b"")
    return with_orientation(image, _orientation(exif))


def _orientation(exif: bytes) -> int:
    tags = Image.Exif()
    try:
        tags.load(exif)
        return int(tags.get(ExifTags.Base.Orientation, 1))
    except Exception:  # sloppy EXIF is common, and the pixels are fine
        return 1
