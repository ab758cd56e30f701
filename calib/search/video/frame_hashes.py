"""A video's fingerprint: a hash for each sampled frame, in order of time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

FrameHashes = NDArray[Any]

Peaks = NDArray[Any]

# Stores hold a soundtrack's peaks in this layout. A beat is one step of its spectrogram.
PEAK, BEATS_A_SECOND = np.dtype([("beat", "<u4"), ("pitch", "u1")]), 62.5
MOTION_BITS = 256
# Activity is in twentieths of a grey level. Below this, a frame is still: codec noise stays under.
STILL = 12
THUMBNAIL_SIDE = 32


class Sound(NamedTuple):
    """What `+audio` adds. `thumbnails` are the sampled frames, to check a match by sound."""

    peaks: Peaks
    thumbnails: NDArray[np.uint8]


def frame_layout(bits: int, *, motion: bool) -> np.dtype[Any]:
    """One frame's record. Stores hold frames in this layout.

    `motion` hashes how the picture changes around the frame, and again a quarter second later.
    """
    fields: list[Any] = [("time", "<f4"), ("hash", "u1", (-(-bits // 8),))]
    if motion:
        fields += [("motion", "u1", (2, MOTION_BITS // 8)), ("activity", "u1")]
    return np.dtype(fields)


def imported_frames(frames: Sequence[tuple[float, bytes]], *, bits: int) -> FrameHashes:
    """From the time and hash of each frame that another program hashed."""
    hashed = np.zeros(len(frames), frame_layout(bits, motion=False))
    joined = b"".join(value for _, value in frames)
    hashed["time"] = [time for time, _ in frames]
    hashed["hash"] = np.frombuffer(joined, np.uint8).reshape(hashed["hash"].shape)
    return np.unique(hashed)  # in order of time, and a row that was listed twice counts once


def seconds_of(hashed: FrameHashes) -> float | None:
    """About how long its video lasts. One frame does not tell."""
    steps = np.diff(hashed["time"])
    return float(hashed["time"][-1] + np.median(steps)) if steps.size else None
