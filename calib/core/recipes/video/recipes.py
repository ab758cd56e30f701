"""The recipes for videos: which frames are hashed, and at what size."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from PIL import Image

from calib.core.media.videos import Frame, Video, sampled
from calib.core.metrics.transforms import PLAIN, Options, joined
from calib.core.metrics.videos import FrameHashes, VideoMetric, frame_layout, split_retimed
from calib.core.recipes.image.recipes import RECIPES
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.video.dense import SIDE, dense_hashes, frame_hash
from calib.core.recipes.video.peaks import find_peaks
from calib.errors import BadInput

DEFAULT_BUCKET_SEC = 5.0
_SPELLING = re.compile(
    r"(dense|buckets|keyframes)(?:-(8|12|16)|:(phash))?(?:@([0-9]+\.?[0-9]*)s?)?"
)
# Frames that another program hashed: from a table, or by vPDQ's Python or C++ tools.
_FOREIGN = re.compile(r"frames-([1-9][0-9]{0,3})|vpdq|vpdq-cpp")
_PDQ_BITS = 256


@dataclass(frozen=True)
class VideoHasher:
    """Gives a video's fingerprint as it is stored. None if every frame is flat."""

    method: str
    frame_hash: Recipe
    bucket_sec: float
    options: Options

    def __call__(self, video: Video) -> bytes | None:
        if self.method == "dense":
            frames, *others = dense_hashes(video, self.frame_hash, options=self.options)
            if frames.size and self.options != PLAIN:
                # A transform that is all flat has the whole picture's frames instead.
                whole = split_retimed(frames)[1]
                parts = [frames, *(own if own.size else whole for own in others)]
                parts += [find_peaks(video.sound())] if self.options.audio else []
                return joined(part.tobytes() for part in parts)
        elif self.method == "buckets":
            frames = sampled(video, self.bucket_sec, partial(sparse_hashes, by=self.frame_hash))
        else:
            frames = sparse_hashes(video.frames(keys_only=True), by=self.frame_hash)
        return frames.tobytes() or None

    def pixels(self, frame: Frame) -> Image.Image:
        """Those that it takes from a frame."""
        return frame.grey(SIDE) if self.method == "dense" else frame.whole()


def sparse_hashes(frames: Iterable[Frame], *, by: Recipe) -> FrameHashes:
    """The hash of each whole frame, flat or not, as production code takes it."""

    @lru_cache(maxsize=1)  # a held frame comes many times
    def hashed(frame: Frame) -> list[int]:
        return frame_hash(frame.whole(), by)

    records = [(frame.time, hashed(frame)) for frame in frames]
    return np.array(records, frame_layout(by.metric.bits, motion=False))


def video_recipe(name: str, options: Options, bucket_sec: float | None = None) -> Recipe | None:
    """Such as `dense:phash` or `buckets-12@2s`, or None. `bucket_sec` overrides the name's."""
    if not (parts := _SPELLING.fullmatch(name.lower()) or _FOREIGN.fullmatch(name.lower())):
        return None
    if options.proposers:
        raise BadInput(f"+{options.proposers[0]} is for pictures. Leave it out for videos.")
    if options != PLAIN and parts[1] != "dense":
        raise BadInput(f"Of the video recipes, only dense takes options. Give dense{options}.")
    if parts.re is _FOREIGN:
        return Recipe(parts[0], VideoMetric(int(parts[1] or _PDQ_BITS)), kind="video")
    method, size, seconds = parts[1], int(parts[2] or 8), parts[4]
    by = RECIPES[parts[3] or f"dhash-{size}".removesuffix("-8")]
    if method != "buckets" and (seconds or bucket_sec is not None):
        raise BadInput(f"The {method} recipe has no buckets. Give the video recipe `buckets` too.")
    if bucket_sec is None:
        bucket_sec = float(seconds or DEFAULT_BUCKET_SEC)
    if not 0.1 <= bucket_sec <= 3600:
        raise BadInput(f"A bucket lasts from 0.1 to 3,600 seconds, not {bucket_sec:g}. Try 5.")
    hasher = VideoHasher(method, by, float(f"{bucket_sec:g}"), options)
    spelling = f"{method}:{by.name}" if parts[3] else f"{method}-{size}".removesuffix("-8")
    spelling += "" if hasher.bucket_sec == DEFAULT_BUCKET_SEC else f"@{bucket_sec:g}s"
    metric = VideoMetric(by.metric.bits, method == "dense", options)
    return Recipe(f"{spelling}{options}", metric, hasher, kind="video")
