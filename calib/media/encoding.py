"""Writes the videos that calib makes itself: the sample library's, and a test family's."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from PIL import Image

# Constant quality, and one thread, so that the same frames give the same file.
_OPTIONS = {
    "libx264": {"crf": "24", "preset": "veryfast", "threads": "1"},
    "mpeg4": {"qmin": "8", "qmax": "8", "threads": "1"},
}


@contextmanager
def video_writer(
    path: Path, *, rate: int, codec: str = "libx264"
) -> Iterator[Callable[[Image.Image], None]]:
    """Gives a function that adds an RGB frame. The first sets the size."""
    with av.open(str(path.absolute()), "w", container_options={"fflags": "bitexact"}) as container:
        stream = container.add_stream(codec, rate, _OPTIONS[codec])
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context

        def add(image: Image.Image) -> None:
            if not encoder.is_open:
                encoder.width, encoder.height = (max(side // 2 * 2, 2) for side in image.size)
                encoder.pix_fmt = "yuv420p"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(image), "rgb24")))

        yield add
        container.mux(stream.encode())


def write_video(
    path: Path, images: Iterable[Image.Image], *, rate: int, codec: str = "libx264"
) -> None:
    with video_writer(path, rate=rate, codec=codec) as add:
        for image in images:
            add(image)
