"""The `buckets` and `keyframes` recipes: the hashes of a few whole frames."""

from collections.abc import Iterable
from functools import lru_cache, partial

import numpy as np

from calib.core.media.videos import Frame, Video, sampled
from calib.core.metrics.videos import frame_layout
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.video.dense import frame_hash


def bucket_fingerprint(video: Video, *, by: Recipe, seconds: float) -> bytes | None:
    """Hashes one frame from each bucket of so many `seconds`."""
    return sampled(video, seconds, partial(_fingerprint, by=by))


def keyframe_fingerprint(video: Video, *, by: Recipe) -> bytes | None:
    """Hashes each keyframe."""
    return _fingerprint(video.frames(keys_only=True), by=by)


def _fingerprint(frames: Iterable[Frame], *, by: Recipe) -> bytes | None:
    """The hash of each whole frame, flat or not, as production code takes it."""

    @lru_cache(maxsize=1)  # a held frame comes many times
    def hashed(frame: Frame) -> list[int]:
        return frame_hash(frame.whole(), by)

    records = [(frame.time, hashed(frame)) for frame in frames]
    return np.array(records, frame_layout(by.metric.bits, motion=False)).tobytes() or None
