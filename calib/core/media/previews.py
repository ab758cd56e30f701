"""JPEGs of pictures and of video frames, for people to look at."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.core.media import images
from calib.core.media.opening import reading, reading_video
from calib.core.media.pages import as_shown
from calib.core.media.synthetic.movement import Movement
from calib.core.media.videos import few_frames_at, frames_at


def shown_picture(path: Path, *, side: int, movement: Movement | None = None) -> Image.Image:
    """The picture as a person sees it, at most `side` pixels each way.

    With a `movement`, it is the made-up second shot of a decoy.
    """
    with reading(path) as file:
        stored = images.as_stored(file)
        shorter = max(side * min(stored.size) // max(stored.size), 1)
        image = as_shown(file, stored, images.as_seen(stored, side=shorter))
        image.thumbnail((side, side))
        image.load()  # while its file is open
        return movement.applied_to(image) if movement else image


def shown_frames(
    path: Path, times: Iterable[float], *, side: int, movement: Movement | None = None
) -> Iterator[Image.Image]:
    """What the video shows at each of the rising `times`. It stays open until the last."""
    with reading_video(path) as video:
        if isinstance(times, Sequence):
            frames = few_frames_at(video, times)
        else:  # a player's times have no end
            frames = frames_at(video, times)
        for frame in frames:
            image = frame.fitted(side)
            yield movement.applied_to(image) if movement else image


def preview(path: Path, *, side: int, movement: Movement | None = None) -> bytes:
    """The `shown_picture`, as a JPEG."""
    return jpeg_of(shown_picture(path, side=side, movement=movement))


def stills(
    path: Path, times: Iterable[float], *, side: int, movement: Movement | None = None
) -> Iterator[bytes]:
    """The `shown_frames`, as JPEGs."""
    yield from map(jpeg_of, shown_frames(path, times, side=side, movement=movement))


def thumbnails(path: Path, times: Iterable[float]) -> NDArray[np.uint8]:
    """What the video shows at each of the `times`, in a few grey pixels, for lining it up."""
    with reading_video(path) as video:
        return np.array([np.asarray(frame.grey(24)) for frame in frames_at(video, times)])


def inline(encoded: bytes, subtype: str) -> str:
    """An address that holds the image itself, so that a page needs no other file."""
    return f"data:image/{subtype};base64,{base64.b64encode(encoded).decode()}"


def jpeg_of(image: Image.Image) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=85, comment=b"")  # a comment may name its file
    return encoded.getvalue()
