"""The recipes for videos: which frames are hashed, and at what size."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from calib.errors import BadInput
from calib.fingerprints.dense import dense_reel
from calib.fingerprints.reels import Reel, plain_reel, reel_type
from calib.media.videos import Video, sampled

DEFAULT_VIDEO_RECIPE = "dense"
DEFAULT_BUCKET_SEC = 5.0

_SPELLING = re.compile(r"(dense|buckets|keyframes)(?:-(8|12|16))?(?:@([0-9]+\.?[0-9]*)s?)?")


@dataclass(frozen=True)
class VideoRecipe:
    method: str
    size: int
    bucket_sec: float

    @property
    def name(self) -> str:
        size = "" if self.size == 8 else f"-{self.size}"
        bucket = "" if self.bucket_sec == DEFAULT_BUCKET_SEC else f"@{self.bucket_sec:g}s"
        return self.method + size + bucket

    @property
    def bits(self) -> int:
        return self.size**2

    def compute(self, video: Video) -> bytes | None:
        """The reel as it is stored. None if every frame is flat."""
        if self.method == "dense":
            reel = dense_reel(video, size=self.size)
        elif self.method == "buckets":
            reel = sampled(video, self.bucket_sec, partial(plain_reel, size=self.size))
        else:
            reel = plain_reel(video.frames(keys_only=True), size=self.size)
        return reel.tobytes() or None

    def reel(self, stored: bytes) -> Reel:
        return np.frombuffer(stored, reel_type(self.bits, motion=self.method == "dense"))


def is_video_recipe(name: str) -> bool:
    return bool(_SPELLING.fullmatch(name.strip().lower()))


def video_recipe_named(name: str, *, bucket_sec: float | None = None) -> VideoRecipe:
    """Such as `dense`, `keyframes-16` or `buckets-12@2s`. `bucket_sec` overrides the name's."""
    if not (parts := _SPELLING.fullmatch(name.strip().lower())):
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
    return VideoRecipe(method, int(size or 8), float(f"{bucket_sec:g}"))
