"""JPEGs of pictures and of video frames, for people to look at."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from calib.media import images
from calib.media.opening import reading, reading_video
from calib.media.videos import frames_at


def preview(path: Path, *, side: int) -> bytes:
    """The picture as a person sees it, at most `side` pixels each way."""
    with reading(path) as file:
        image = images.as_seen(images.as_stored(file), side=side)
        image.thumbnail((side, side))
        return _jpeg(image)


def stills(path: Path, times: Sequence[float], *, side: int) -> list[bytes]:
    """What the video shows at each of the rising `times`."""
    with reading_video(path) as video:
        return [_jpeg(frame.fitted(side)) for frame in frames_at(video, times)]


def inline(encoded: bytes, subtype: str) -> str:
    """An address that holds the image itself, so that a page needs no other file."""
    return f"data:image/{subtype};base64,{base64.b64encode(encoded).decode()}"


def _jpeg(image: Image.Image) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=90)
    return encoded.getvalue()
