"""Edits one file in each way, in memory, and sees how far each copy lands from it."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from calib.errors import UnreadableFile
from calib.media import images, sound
from calib.media.frame_sampling import every
from calib.media.opening import reading, reading_video
from calib.media.synthetic import edits
from calib.media.synthetic.encoding import write_video
from calib.media.videos import Movie
from calib.recipes.files import fingerprint, picture_hash
from calib.recipes.registry import Recipe
from calib.recipes.video.recipes import VideoRecipe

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

_PICTURE_SIDE, _JPEG_QUALITY = 1024, 90
EXCERPT_SECONDS, _VIDEO_SIDE, _RATE = 12, 256, 24


@dataclass(frozen=True)
class PictureTrial:
    """Gives the distance of each copy. None is a copy that has no hash."""

    root: Path
    recipe: Recipe
    seed: int

    def __call__(self, path: str, alive: Callable[[], None]) -> list[int | None] | UnreadableFile:
        try:
            original = fingerprint(self.root / path, recipe=self.recipe, video_recipe=None).hash
            with reading(self.root / path) as file:
                stored = images.as_stored(file)
                image = (
                    stored if self.recipe.as_stored else images.as_seen(stored, side=_PICTURE_SIDE)
                )
                image = image.convert("RGB")
                image.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
                distances = []
                for name, edit in PICTURE_EDITS.items():
                    alive()
                    copy = _InMemory()
                    edit(image, _strength(self.seed, path, name)).save(
                        copy, "JPEG", quality=_JPEG_QUALITY
                    )
                    value = picture_hash(images.as_stored(copy), self.recipe)
                    distances.append(self.recipe.metric.distance(original, value))
                return distances
        except UnreadableFile as error:
            return error


@dataclass(frozen=True)
class VideoTrial:
    """Gives the fingerprint of the video's opening, and then that of each copy of it."""

    root: Path
    recipe: VideoRecipe
    seed: int

    def __call__(self, path: str, alive: Callable[[], None]) -> list[bytes | None] | UnreadableFile:
        try:
            with reading_video(self.root / path) as video:
                shown = islice(every(1 / _RATE, video.frames()), EXCERPT_SECONDS * _RATE)
                frames = [frame.fitted(_VIDEO_SIDE) for frame in shown]
                heard = _opening(video.sound()) if self.recipe.options.audio else None
                return [
                    self.recipe.compute(Movie(copy, alive))
                    for copy in self._copies(path, frames, heard)
                ]
        except UnreadableFile as error:
            return error

    def _copies(
        self, path: str, frames: Sequence[Image.Image], heard: sound.Samples | None
    ) -> Iterator["_InMemory"]:
        for name in ("", *VIDEO_EDITS):
            strength, own, rate, cut = _strength(self.seed, path, name), frames, _RATE, 0
            if name == "trim":
                own = frames[(cut := int(len(frames) * (0.05 + 0.25 * strength))) :]
            elif name == "frame rate":
                rate = round(20 - 10 * strength)
                own = [frames[int(k)] for k in np.arange(0, len(frames), _RATE / rate)]
            elif name not in ("", "recompress"):
                own = [PICTURE_EDITS[name](frame, strength) for frame in frames]
            start, stop = (k * sound.RATE // _RATE for k in (cut, len(frames)))
            quality = round(30 + 8 * strength) if name == "recompress" else None
            copy, track = _InMemory(), None if heard is None else heard[start:stop]
            write_video(copy, own, rate=rate, sound=track, crf=quality)
            yield copy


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
