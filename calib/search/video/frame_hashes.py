"""A reel is a video's fingerprint: a hash for each sampled frame, in order of time."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.media.videos import Frame
from calib.recipes.image import hashes
from calib.recipes.video.peaks import Peaks

FrameHashes = NDArray[Any]

MOTION_BITS = 256
# Activity is in twentieths of a grey level. Below this, a frame is still: codec noise stays under.
STILL = 12
THUMBNAIL_SIDE = 32


class Sound(NamedTuple):
    """What `+audio` adds. `thumbnails` are the reel's frames in small, to check a match by sound."""

    peaks: Peaks
    thumbnails: NDArray[np.uint8]


def frame_layout(bits: int, *, motion: bool) -> np.dtype[Any]:
    """One frame's record. Stores hold reels in this layout.

    `motion` hashes how the picture changes around the frame, and again a quarter second later.
    """
    fields: list[Any] = [("time", "<f4"), ("hash", "u1", (-(-bits // 8),))]
    if motion:
        fields += [("motion", "u1", (2, MOTION_BITS // 8)), ("activity", "u1")]
    return np.dtype(fields)


def sparse_hashes(frames: Iterable[Frame], *, size: int) -> FrameHashes:
    """The dHash of each whole frame, flat or not, as production code takes it."""

    @lru_cache(maxsize=1)  # a held frame comes many times
    def hashed(frame: Frame) -> list[int]:
        return list(hashes.dhash(frame.whole(), size=size))

    records = [(frame.time, hashed(frame)) for frame in frames]
    return np.array(records, frame_layout(size * size, motion=False))


def imported_frames(frames: Sequence[tuple[float, bytes]], *, bits: int) -> FrameHashes:
    """From the time and hash of each frame that another program hashed."""
    reel = np.zeros(len(frames), frame_layout(bits, motion=False))
    joined = b"".join(value for _, value in frames)
    reel["time"] = [time for time, _ in frames]
    reel["hash"] = np.frombuffer(joined, np.uint8).reshape(reel["hash"].shape)
    return np.unique(reel)  # in order of time, and a row that was listed twice counts once


def seconds_of(reel: FrameHashes) -> float | None:
    """About how long its video lasts. One frame does not tell."""
    steps = np.diff(reel["time"])
    return float(reel["time"][-1] + np.median(steps)) if steps.size else None
