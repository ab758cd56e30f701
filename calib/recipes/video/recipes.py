"""The recipes for videos: which frames are hashed, and at what size."""

import math
import re
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image

from calib.errors import BadInput, RecipeMismatch
from calib.media.videos import Frame, Video, sampled
from calib.recipes.video.dense import SIDE, dense_hashes
from calib.recipes.video.peaks import PEAK, find_peaks
from calib.search.parts import joined, parts_of, transforms_of
from calib.search.scale import Scale
from calib.search.transforms import PLAIN, Options, refuse_unknown, split_options
from calib.search.video.frame_hashes import (
    THUMBNAIL_SIDE,
    FrameHashes,
    Sound,
    frame_layout,
    sparse_hashes,
)

DEFAULT_VIDEO_RECIPE = "dense"
DEFAULT_BUCKET_SEC = 5.0

_SPELLING = re.compile(r"(dense|buckets|keyframes)(?:-(8|12|16))?(?:@([0-9]+\.?[0-9]*)s?)?")
# Frames that another program hashed: from a table, or by vPDQ's Python or C++ tools.
_FOREIGN = re.compile(r"frames-([1-9][0-9]{0,3})|vpdq|vpdq-cpp")
_PDQ_BITS = 256


@dataclass(frozen=True)
class VideoRecipe:
    """`method` is None for imported frames, which calib can compare but not make."""

    name: str
    bits: int
    method: str | None = None
    bucket_sec: float = DEFAULT_BUCKET_SEC
    options: Options = PLAIN

    @property
    def scale(self) -> Scale:
        return Scale(self.bits)

    def compute(self, video: Video) -> bytes | None:
        """The reel as it is stored. None if every frame is flat."""
        size = math.isqrt(self.bits)
        if self.method == "dense":
            reel, *others = dense_hashes(video, size=size, options=self.options)
            if reel.size and self.options != PLAIN:
                # A view that is all flat has the whole picture's frames instead.
                parts = [reel, *(own if own.size else reel for own in others)]
                parts += [find_peaks(video.sound())] if self.options.audio else []
                return joined(part.tobytes() for part in parts)
        elif self.method == "buckets":
            reel = sampled(video, self.bucket_sec, partial(sparse_hashes, size=size))
        else:
            reel = sparse_hashes(video.frames(keys_only=True), size=size)
        return reel.tobytes() or None

    def view(self, frame: Frame) -> Image.Image:
        """The pixels that it takes from a frame."""
        return frame.grey(SIDE) if self.method == "dense" else frame.whole()

    def reel(self, stored: bytes) -> FrameHashes:
        """Of the whole picture, upright."""
        return self.reels(stored)[0]

    def reels(self, stored: bytes) -> list[FrameHashes]:
        """One for each view."""
        layout = frame_layout(self.bits, motion=self.method == "dense")
        return [np.frombuffer(view, layout) for view in transforms_of(stored, self.options)]

    def sound(self, stored: bytes) -> Sound:
        *_, thumbnails, peaks = parts_of(stored)
        frames = np.frombuffer(thumbnails, np.uint8).reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        return Sound(np.frombuffer(peaks, PEAK), frames)


def is_video_recipe(name: str) -> bool:
    return any(form.fullmatch(split_options(name)[0].lower()) for form in (_SPELLING, _FOREIGN))


def is_imported_video(name: str) -> bool:
    return bool(_FOREIGN.fullmatch(name))


def video_recipe_named(name: str, *, bucket_sec: float | None = None) -> VideoRecipe:
    """Such as `dense`, `keyframes-16` or `buckets-12@2s`. `bucket_sec` overrides the name's."""
    own_name, options = split_options(name)
    if options.verify:
        raise BadInput("+verify is an option for pictures. For cropped videos, try dense+audio.")
    if options != PLAIN and not own_name.lower().startswith("dense"):
        raise BadInput(f"Of the video recipes, only dense takes options. Give dense{options}.")
    if foreign := _FOREIGN.fullmatch(own_name.lower()):
        return VideoRecipe(foreign[0], int(foreign[1] or _PDQ_BITS))
    if not (parts := _SPELLING.fullmatch(own_name.lower())):
        refuse_unknown(own_name, ("mirror", "turns", "borders", "audio"))
        raise BadInput(
            f"There is no video recipe called {name!r}. Choose dense, buckets or keyframes; add "
            "-12 or -16 for a longer hash."
        )
    method, size, seconds = parts.groups()
    if method != "buckets" and (seconds or bucket_sec is not None):
        raise BadInput(f"The {method} recipe has no buckets. Give the video recipe `buckets` too.")
    if bucket_sec is None:
        bucket_sec = float(seconds or DEFAULT_BUCKET_SEC)
    if not 0.1 <= bucket_sec <= 3600:
        raise BadInput(f"A bucket lasts from 0.1 to 3,600 seconds, not {bucket_sec:g}. Try 5.")
    bucket_sec = float(f"{bucket_sec:g}")
    spelling = f"{method}-{size or 8}".removesuffix("-8")
    spelling += "" if bucket_sec == DEFAULT_BUCKET_SEC else f"@{bucket_sec:g}s"
    return VideoRecipe(f"{spelling}{options}", int(size or 8) ** 2, method, bucket_sec, options)


def hashing_video_recipe(name: str, *, bucket_sec: float | None = None) -> VideoRecipe:
    """A recipe that can be applied to files."""
    recipe = video_recipe_named(name, bucket_sec=bucket_sec)
    if recipe.method is None:
        raise RecipeMismatch(
            f"{recipe.name} stands for frames that another program hashed, so calib cannot compute "
            "them from files. Use the setting in that program."
        )
    return recipe
