"""Writes the videos that calib makes itself: the sample library's, and edited copies."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from PIL import Image

from calib.core.media.sound import RATE, Samples

# Constant quality, and one thread, so that the same frames give the same file.
_OPTIONS = {
    "libx264": {"crf": "24", "preset": "veryfast", "threads": "1"},
    "mpeg4": {"qmin": "8", "qmax": "8", "threads": "1"},
}


@contextmanager
def video_writer(
    target: Path | BinaryIO,
    *,
    rate: int,
    codec: str = "libx264",
    sound: Samples | None = None,
    crf: int | None = None,
) -> Iterator[Callable[[Image.Image], None]]:
    """Gives a function that adds an RGB frame. The first sets the size. A stream gets an MP4."""
    place = str(target.absolute()) if isinstance(target, Path) else target
    form = None if isinstance(target, Path) else "mp4"
    options = _OPTIONS[codec] | ({"crf": str(crf)} if crf else {})
    with av.open(place, "w", form, container_options={"fflags": "bitexact"}) as container:
        stream = container.add_stream(codec, rate, options)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        has_sound = sound is not None and sound.size
        soundtrack = container.add_stream("aac", RATE, layout="mono") if has_sound else None

        def add(image: Image.Image) -> None:
            if not encoder.is_open:
                encoder.width, encoder.height = (max(side // 2 * 2, 2) for side in image.size)
                encoder.pix_fmt = "yuv420p"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")))

        yield add
        container.mux(stream.encode())
        if soundtrack is not None and sound is not None:
            whole = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
            whole.sample_rate = RATE
            whole.pts = 0
            container.mux([*soundtrack.encode(whole), *soundtrack.encode()])


def write_video(
    target: Path | BinaryIO,
    images: Iterable[Image.Image],
    *,
    rate: int,
    codec: str = "libx264",
    sound: Samples | None = None,
    crf: int | None = None,
) -> None:
    """Encodes the `images` as `video_writer` does."""
    with video_writer(target, rate=rate, codec=codec, sound=sound, crf=crf) as add:
        for image in images:
            add(image)
