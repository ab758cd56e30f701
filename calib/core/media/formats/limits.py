"""The largest picture that is decoded."""

from typing import BinaryIO

from calib.errors import UnreadableFile

MAX_PIXELS = 300_000_000


def check_size(file: BinaryIO, width: int, height: int) -> None:
    """Refuses a picture that is too large, before it is decoded."""
    if width * height > MAX_PIXELS:
        raise UnreadableFile(
            file.name, f"{width:,} × {height:,} is over the limit of {MAX_PIXELS:,} pixels"
        )
