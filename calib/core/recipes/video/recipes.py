"""The recipes for videos: which frames are hashed, and at what size."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PIL import Image

from calib.core.metrics.transforms import PLAIN, Options
from calib.core.metrics.videos import VideoMetric
from calib.core.recipes.image.recipes import RECIPES
from calib.core.recipes.recipe import Recipe
from calib.errors import BadInput

if TYPE_CHECKING:
    from calib.core.media.videos import Frame, Video

DEFAULT_BUCKET_SEC = 5.0
_SPELLING = re.compile(
    r"(?P<method>dense|buckets|keyframes)"
    r"(?:-(?P<size>8|12|16)|:(?P<hash>phash))?"
    r"(?:@(?P<seconds>[0-9]+\.?[0-9]*)s?)?"
)
# Frames that another program hashed: from a table, or by vPDQ's Python or C++ tools.
_FOREIGN = re.compile(r"frames-(?P<bits>[1-9][0-9]{0,3})|vpdq|vpdq-cpp")
_PDQ_BITS = 256


@dataclass(frozen=True)
class VideoHasher:
    """Gives a video's fingerprint as it is stored, or None if every frame is flat.

    It loads the methods, and with them PyAV, only when it meets a video.
    """

    method: str
    frame_hash: Recipe
    bucket_sec: float
    options: Options

    def __call__(self, video: "Video") -> bytes | None:
        return self.described(video)[0]

    def described(self, video: "Video") -> tuple[bytes | None, bytes | None]:
        """The fingerprint, and the descriptor that goes with it if the recipe has patches."""
        from calib.core.recipes.video import dense, sparse

        by = self.frame_hash
        if self.method == "dense":
            return dense.dense_fingerprint(video, by=by, options=self.options)
        if self.method == "buckets":
            return sparse.bucket_fingerprint(video, by=by, seconds=self.bucket_sec), None
        return sparse.keyframe_fingerprint(video, by=by), None

    def pixels(self, frame: "Frame") -> Image.Image:
        """The pixels that its method takes from a frame."""
        from calib.core.recipes.video.dense import SIDE

        return frame.grey(SIDE) if self.method == "dense" else frame.whole()


def video_recipe(name: str, options: Options, bucket_sec: float | None = None) -> Recipe | None:
    """The recipe of a name such as `dense:phash` or `buckets-12@2s`, or None if there is none.

    `bucket_sec` overrides the seconds in the name.
    """
    parts = _SPELLING.fullmatch(name.lower())
    foreign = _FOREIGN.fullmatch(name.lower())
    if (parts or foreign) and options.proposers:
        raise BadInput(f"+{options.proposers[0]} is for pictures. Leave it out for videos.")
    if options != PLAIN and (foreign or (parts and parts["method"] != "dense")):
        raise BadInput(f"Of the video recipes, only dense takes options. Give dense{options}.")
    if foreign:
        return Recipe(foreign[0], VideoMetric(int(foreign["bits"] or _PDQ_BITS)), kind="video")
    if not parts:
        return None
    method = parts["method"]
    size = "" if parts["size"] in (None, "8") else f"-{parts['size']}"
    frame_hash = RECIPES[parts["hash"] or f"dhash{size}"]
    seconds = _bucket_seconds(method, in_name=parts["seconds"], given=bucket_sec)
    spelling = f"{method}:{frame_hash.name}" if parts["hash"] else f"{method}{size}"
    if seconds != DEFAULT_BUCKET_SEC:
        spelling += f"@{seconds:g}s"
    return Recipe(
        name=f"{spelling}{options}",
        metric=VideoMetric(frame_hash.metric.bits, method == "dense", options),
        compute=VideoHasher(method, frame_hash, bucket_sec=seconds, options=options),
        kind="video",
        described=options.patches,
    )


def _bucket_seconds(method: str, *, in_name: str | None, given: float | None) -> float:
    """The length of a bucket, rounded as the recipe's name spells it."""
    if method != "buckets" and (in_name or given is not None):
        raise BadInput(f"The {method} recipe has no buckets. Give the video recipe `buckets` too.")
    seconds = float(in_name or DEFAULT_BUCKET_SEC) if given is None else given
    if not 0.1 <= seconds <= 3600:
        raise BadInput(f"A bucket lasts from 0.1 to 3,600 seconds, not {seconds:g}. Try 5.")
    return float(f"{seconds:g}")
