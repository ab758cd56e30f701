"""Makes up pairs of 1080p videos with sound, for timing their comparison."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from random import Random

import av
import numpy as np
from PIL import ImageDraw

from benchmarks.scanning import CLIP_RATE, scenes

KINDS = "re-encoded", "sent on", "stripped", "remuxed", "differs early"

_FULL_HD = 1920, 1080
_HALF_HD = 960, 540
_SOUND_RATE = 48_000


def pair(folder: Path, seconds: float, kind: str) -> list[Path]:
    """Writes an original and a copy of one of the `KINDS` into the folder, and gives their paths.

    "re-encoded" has the original's size and half its bit rate, and "differs early" has a logo as
    well. "sent on" is a 540p copy of an original that names its camera, and "stripped" is one of
    full size. These two are spare, so they are read to the end and looked at closely.
    "remuxed" has the original's packets in Matroska.
    """
    if kind not in KINDS:
        raise ValueError(f"{kind!r} is not one of {KINDS}")
    folder.mkdir(parents=True, exist_ok=True)
    original = folder / "original.mov"
    copy = folder / ("copy.mkv" if kind == "remuxed" else "copy.mp4")
    images = islice(scenes(Random(0), _FULL_HD), round(seconds * CLIP_RATE))
    tags = {"model": "Test camera"} if kind in ("sent on", "stripped") else {}
    frames = map(av.VideoFrame.from_image, images)
    _write(original, frames, size=_FULL_HD, megabits=8, tags=tags)
    if kind == "remuxed":
        _remux(original, copy)
        return [original, copy]
    with av.open(str(original)) as container:
        decoded = container.decode(video=0)
        frames = _with_logo(decoded) if kind == "differs early" else decoded
        size, megabits = (_HALF_HD, 2) if kind == "sent on" else (_FULL_HD, 4)
        _write(copy, frames, size=size, megabits=megabits, tags={})
    return [original, copy]


def decode(paths: Iterable[Path]) -> None:
    """Decodes every frame and all the sound of each video once, in one thread."""
    for path in paths:
        with av.open(str(path)) as container:
            container.streams.video[0].codec_context.thread_count = 1
            deque(container.decode(*container.streams.video, *container.streams.audio), maxlen=0)


def _write(
    path: Path,
    frames: Iterable[av.VideoFrame],
    *,
    size: tuple[int, int],
    megabits: int,
    tags: dict[str, str],
) -> None:
    with av.open(str(path), "w") as container:
        container.metadata.update(tags)
        options = {"preset": "superfast", "b": f"{megabits}M"}
        picture = container.add_stream("libx264", CLIP_RATE, options)
        picture.width, picture.height = size
        sound = container.add_stream("aac", _SOUND_RATE, layout="stereo")
        sound.bit_rate = 96_000 + 8_000 * megabits  # so that a copy's sound is coded again too
        notes = _notes()
        for number, frame in enumerate(frames):
            if number % CLIP_RATE == 0:
                container.mux(sound.encode(next(notes)))
            frame.pts = None
            frame.time_base = 1 / picture.codec_context.framerate
            frame.pict_type = av.video.frame.PictureType.NONE
            container.mux(picture.encode(frame))
        container.mux([*picture.encode(), *sound.encode()])


def _notes() -> Iterator[av.AudioFrame]:
    """Yields a second of sound at a time: a fading chord, over a little hiss."""
    rng = np.random.default_rng(0)
    times = np.arange(_SOUND_RATE) / _SOUND_RATE
    while True:
        chord = np.sin(2 * np.pi * np.outer(rng.uniform(150, 3000, 4), times)).mean(axis=0)
        samples = 0.5 * chord * np.exp(-3 * times) + rng.normal(0, 0.003, (2, _SOUND_RATE))
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32), "fltp", "stereo")
        frame.sample_rate = _SOUND_RATE
        yield frame


def _with_logo(frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    for frame in frames:
        image = frame.to_image()
        ImageDraw.Draw(image).text(
            (60, 50), "NEWS 24", "white", font_size=70, stroke_width=4, stroke_fill="black"
        )
        yield av.VideoFrame.from_image(image)


def _remux(source: Path, target: Path) -> None:
    with av.open(str(source)) as read, av.open(str(target), "w") as written:
        streams = [written.add_stream_from_template(stream) for stream in read.streams]
        for packet in read.demux():
            if packet.size:
                packet.stream = streams[packet.stream_index]
                written.mux(packet)
