"""The largest picture that is decoded."""

import threading
from collections.abc import Callable
from typing import BinaryIO, TypeVar

from PIL import Image

from calib.errors import UnreadableFile

MAX_PIXELS = 300_000_000

_Read = TypeVar("_Read")
_RAISING_THE_LIMIT = threading.Lock()


def check_size(file: BinaryIO, width: int, height: int) -> None:
    """Refuses a picture that is too large, before it is decoded."""
    if width * height > MAX_PIXELS:
        raise UnreadableFile(
            file.name, f"{width:,} × {height:,} is over the limit of {MAX_PIXELS:,} pixels"
        )


def past_pillows_limit(file: BinaryIO, read_header: Callable[[], _Read]) -> _Read:
    """Reads a header, though Pillow refuses one of a 200-megapixel JPEG or TIFF.

    Pillow's limit belongs to the whole process. So it is raised to calib's only for such a file,
    and only while its header is read.
    """
    try:
        return read_header()
    except Image.DecompressionBombError:
        pass
    with _RAISING_THE_LIMIT:
        usual = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # it refuses from twice its figure on
        try:
            return read_header()
        except Image.DecompressionBombError as error:
            reason = f"it is over the limit of {MAX_PIXELS:,} pixels"
            raise UnreadableFile(file.name, reason) from error
        finally:
            Image.MAX_IMAGE_PIXELS = usual
