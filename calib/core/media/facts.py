"""A file's size, dimensions and length."""

from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from calib.core.media import images
from calib.core.media.opening import identify, reading, reading_video
from calib.errors import UnreadableFile
from calib.text.wording import bytes_text, clock


class Facts(NamedTuple):
    """A file's `size` in bytes, its dimensions and its length. What is unknown is None."""

    size: int | None = None
    width: int | None = None
    height: int | None = None
    seconds: float | None = None

    @property
    def pixels(self) -> int:
        return (self.width or 0) * (self.height or 0)

    def __str__(self) -> str:
        parts = (
            self.pixels and f"{self.width} × {self.height}",
            self.seconds and clock(self.seconds),
            self.size and bytes_text(self.size),
        )
        return " · ".join(part for part in parts if part)


def read_facts(path: Path) -> Facts:
    """Reads a file's facts from its header, and so leaves a video's length out."""
    with suppress(UnreadableFile), reading(path) as file:
        if isinstance(media := identify(file), Image.Image):
            return Facts(path.stat().st_size, *images.upright_size(media))
        next(media.frames())
        return Facts(path.stat().st_size, *media.size)
    return Facts()


def read_seconds(path: Path) -> float:
    """A video's length, from its header if that tells. 0 if it cannot be read."""
    from calib.core.media.videos import Movie  # a library of pictures needs no video decoder

    with suppress(UnreadableFile), reading_video(path) as video:
        if isinstance(video, Movie) and (seconds := video.stated_seconds()):
            return seconds
        deque(video.frames(keys_only=True), maxlen=0)
        return video.seconds
    return 0
