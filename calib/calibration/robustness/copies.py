"""Edits one file in each way, in memory, and fingerprints the copies."""

import io
from collections.abc import Callable, Iterator
from itertools import islice
from random import Random
from typing import Any

import numpy as np
from PIL import Image

from calib.core.media import images, sound
from calib.core.media.frame_sampling import every
from calib.core.media.opening import reading, reading_video
from calib.core.media.synthetic import edits
from calib.core.media.synthetic.encoding import write_video
from calib.core.media.videos import Movie
from calib.core.recipes.files import fingerprint_file, picture_hash
from calib.execution.batch import Alive, Job

Edit = Callable[[Image.Image, float], Image.Image]

PICTURE_EDITS: dict[str, Edit] = {
    "recompress": edits.recompress,
    "resize": edits.resize,
    "crop": edits.crop_hard,
    "watermark": edits.watermark,
    "border": edits.frame,
    "colour": edits.recolour,
    "tilt": edits.tilt_hard,
    "turn": edits.turn,
    "mirror": edits.mirror,
}
VIDEO_EDITS = (*PICTURE_EDITS, "trim", "frame rate")

_PICTURE_SIDE = 1024
EXCERPT_SECONDS, _VIDEO_SIDE, _RATE = 12, 256, 24


def picture_copies(job: Job[Any], path: str, alive: Alive, *, seed: int) -> list[bytes | None]:
    """The picture's fingerprint, and then that of each copy of it."""
    [recipe], found = job.recipes, [fingerprint_file(job.root / path, job.recipes)[0].hash]
    with reading(job.root / path) as file:
        stored = images.as_stored(file)
        image = stored if recipe.as_stored else images.as_seen(stored, side=_PICTURE_SIDE)
        image = image.convert("RGB")
        image.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
        for name, edit in PICTURE_EDITS.items():
            alive()
            edit(image, _strength(seed, path, name)).save(copy := _InMemory(), "JPEG", quality=90)
            found.append(picture_hash(images.as_stored(copy), recipe))
    return found


def video_copies(job: Job[Any], path: str, alive: Alive, *, seed: int) -> list[bytes | None]:
    """The fingerprint of the video's opening, and then that of each copy of it."""
    [recipe], found = job.recipes, []
    assert recipe.compute is not None
    with reading_video(job.root / path) as video:
        shown = islice(every(1 / _RATE, video.frames()), EXCERPT_SECONDS * _RATE)
        frames = [frame.fitted(_VIDEO_SIDE) for frame in shown]
        audio = _opening(video.sound()) if recipe.metric.options.audio else None
        for name in ("", *VIDEO_EDITS):
            strength, own, rate, cut = _strength(seed, path, name), frames, _RATE, 0
            if name == "trim":
                own = frames[(cut := int(len(frames) * (0.05 + 0.25 * strength))) :]
            elif name == "frame rate":
                rate = round(20 - 10 * strength)
                own = [frames[int(k)] for k in np.arange(0, len(frames), _RATE / rate)]
            elif name not in ("", "recompress"):
                own = [PICTURE_EDITS[name](frame, strength) for frame in frames]
            start, stop = (k * sound.RATE // _RATE for k in (cut, len(frames)))
            quality = round(30 + 8 * strength) if name == "recompress" else None
            copy, track = _InMemory(), None if audio is None else audio[start:stop]
            write_video(copy, own, rate=rate, sound=track, crf=quality)
            found.append(recipe.compute(Movie(copy, alive)))
    return found


class _InMemory(io.BytesIO):
    name = "an edited copy"


def _strength(seed: int, path: str, edit: str) -> float:
    return Random(f"{seed} {path!a} {edit}").random()


def _opening(parts: Iterator[sound.Samples]) -> sound.Samples:
    held, size = [np.empty(0, np.float32)], 0
    for part in parts:
        held.append(part)
        if (size := size + part.size) >= EXCERPT_SECONDS * sound.RATE:
            break
    return np.concatenate(held)


# The edits, what makes the copies, and a number of files that takes a minute or less on two cores.
TRIALS = {"image": (PICTURE_EDITS, picture_copies, 100), "video": (VIDEO_EDITS, video_copies, 12)}
