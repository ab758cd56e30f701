"""Edits one file in each way, in memory, and fingerprints the copies."""

import io
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from random import Random
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from calib.core.media import images, sound
from calib.core.media.frame_sampling import every
from calib.core.media.opening import reading, reading_video
from calib.core.media.synthetic import edits
from calib.core.media.synthetic.encoding import write_video
from calib.core.media.videos import Movie
from calib.core.recipes.files import (
    Fingerprint,
    fingerprint_file,
    fingerprint_open,
    fingerprint_video,
)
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
_VIDEO_SIDE = 256
_RATE = 24
EXCERPT_SECONDS = 12


def picture_copies(job: Job[Any], path: str, alive: Alive, *, seed: int) -> list[Fingerprint]:
    """Return a picture's fingerprint, and then that of each edited copy."""
    [recipe] = job.recipes
    found = fingerprint_file(job.root / path, job.recipes)
    with reading(job.root / path) as file:
        stored = images.as_stored(file)
        image = stored if recipe.as_stored else images.as_seen(stored, side=_PICTURE_SIDE)
        image = image.convert("RGB")
        image.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
        for name, edit in PICTURE_EDITS.items():
            alive()
            copy = _InMemory()
            edit(image, _strength(seed, path, name)).save(copy, "JPEG", quality=90)
            copy.seek(0)
            found += fingerprint_open(copy, job.recipes)
    return found


def video_copies(job: Job[Any], path: str, alive: Alive, *, seed: int) -> list[Fingerprint]:
    """Return the fingerprint of a video's opening, and then that of each edited copy."""
    [recipe] = job.recipes
    found = []
    with reading_video(job.root / path) as video:
        shown = islice(every(1 / _RATE, video.frames()), EXCERPT_SECONDS * _RATE)
        frames = [frame.fitted(_VIDEO_SIDE) for frame in shown]
        audio = _opening(video.sound()) if recipe.metric.options.audio else None
        for edit in ("unedited", *VIDEO_EDITS):
            copy = _edited_video(frames, audio, edit=edit, strength=_strength(seed, path, edit))
            found.append(fingerprint_video(copy, Movie(copy, alive), recipe))
    return found


def _edited_video(
    frames: list[Image.Image], audio: sound.Samples | None, *, edit: str, strength: float
) -> io.BytesIO:
    """Encode the frames and their sound with one edit, whose strength lies from 0 to 1."""
    edited = frames
    rate = _RATE
    first_frame = 0
    crf = None
    if edit == "trim":
        first_frame = int(len(frames) * (0.05 + 0.25 * strength))
        edited = frames[first_frame:]
    elif edit == "frame rate":
        rate = round(20 - 10 * strength)
        edited = [frames[int(place)] for place in np.arange(0, len(frames), _RATE / rate)]
    elif edit == "recompress":
        crf = round(30 + 8 * strength)
    elif edit != "unedited":
        edited = [PICTURE_EDITS[edit](frame, strength) for frame in frames]
    if audio is not None:
        audio = audio[first_frame * sound.RATE // _RATE : len(frames) * sound.RATE // _RATE]
    copy = _InMemory()
    write_video(copy, edited, rate=rate, sound=audio, crf=crf)
    return copy


class _InMemory(io.BytesIO):
    name = "an edited copy"


def _strength(seed: int, path: str, edit: str) -> float:
    return Random(f"{seed} {path!a} {edit}").random()


def _opening(parts: Iterator[sound.Samples]) -> sound.Samples:
    """Read as much of the sound as the excerpt lasts."""
    held = [np.empty(0, np.float32)]
    size = 0
    for part in parts:
        held.append(part)
        size += part.size
        if size >= EXCERPT_SECONDS * sound.RATE:
            break
    return np.concatenate(held)


class Trial(NamedTuple):
    """How one kind of file is edited. `files` take a minute or less on two cores."""

    edits: Collection[str]
    make_copies: Callable[..., list[Fingerprint]]
    files: int


TRIALS = {
    "image": Trial(PICTURE_EDITS, picture_copies, files=100),
    "video": Trial(VIDEO_EDITS, video_copies, files=12),
}
