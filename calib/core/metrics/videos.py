"""The layout of a video's fingerprint: the hashes of its frames, and perhaps its sound."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Mask, Numbers
from calib.core.metrics.scale import Scale
from calib.core.metrics.transforms import PLAIN, Options, parts_of, transforms_of
from calib.core.patches.keys import KEY, Keys
from calib.errors import RecipeMismatch

FrameHashes = NDArray[Any]

Peaks = NDArray[Any]

# Stores hold a soundtrack's peaks in this layout. A beat is one step of its spectrogram.
PEAK = np.dtype([("beat", "<u4"), ("pitch", "u1")])
BEATS_A_SECOND = 62.5
MOTION_BITS = 256
# `dense` takes a sample so often.
SAMPLE_SECONDS = 0.5
# Activity is in twentieths of a grey level. Below this, a frame is still: codec noise stays under.
STILL = 12
_MOSTLY = 0.8
THUMBNAIL_SIDE = 32
# `dense` also samples a video as if it played so many times as fast.
TEMPOS = (2, 4, 8)


class Sound(NamedTuple):
    """What `+audio` adds. `thumbnails` are the sampled frames, to check a match by sound."""

    peaks: Peaks
    thumbnails: NDArray[np.uint8]


def frame_layout(bits: int, *, motion: bool) -> np.dtype[Any]:
    """One frame's record. Stores hold frames in this layout.

    `motion` hashes how the picture changes around the frame, and again a quarter second later.
    """
    fields: list[Any] = [("time", "<f4"), ("hash", "u1", (math.ceil(bits / 8),))]
    if motion:
        fields += [("motion", "u1", (2, MOTION_BITS // 8)), ("activity", "u1")]
    return np.dtype(fields)


def with_retimed(frames: FrameHashes, retimed: Mapping[int, FrameHashes]) -> FrameHashes:
    """Append the frames at other tempos, each after a record whose time is minus the tempo."""
    parts = [frames]
    for tempo, at_tempo in retimed.items():
        heading = np.zeros(1, frames.dtype)
        heading["time"] = -tempo
        parts += [heading, at_tempo]
    return np.concatenate(parts)


def split_retimed(stored: FrameHashes) -> dict[int, FrameHashes]:
    """Split what `with_retimed` made, by tempo. The video as it is has the tempo 1."""
    as_filmed, *others = np.split(stored, np.flatnonzero(stored["time"] < 0))
    return {1: as_filmed} | {-int(other["time"][0]): other[1:] for other in others}


def loosest_th(bits: int) -> int:
    """The last `th` of a sweep. What holds for a pair at every `th` is decided there."""
    return 8 * Scale(bits).step


def stands_still(frames: FrameHashes) -> bool:
    """Whether a video's picture stands still nearly all the time, as a cover or slides do."""
    return bool((frames["activity"] < STILL).mean() >= _MOSTLY)


def imported_frames(frames: Sequence[tuple[float, bytes]], *, bits: int) -> FrameHashes:
    """Make a fingerprint from the time and hash of each frame that another program hashed."""
    hashed = np.zeros(len(frames), frame_layout(bits, motion=False))
    joined = b"".join(value for _, value in frames)
    hashed["time"] = [time for time, _ in frames]
    hashed["hash"] = np.frombuffer(joined, np.uint8).reshape(hashed["hash"].shape)
    return np.unique(hashed)  # in order of time, and a row that was listed twice counts once


def seconds_of(hashed: FrameHashes) -> float | None:
    """Estimate how long a fingerprint's video lasts. One frame does not tell."""
    steps = np.diff(hashed["time"])
    return float(hashed["time"][-1] + np.median(steps)) if steps.size else None


@dataclass(frozen=True)
class VideoMetric:
    """A `Metric` for frame hashes of so many `bits`, perhaps each with a hash of its `motion`."""

    bits: int
    motion: bool = False
    options: Options = PLAIN

    @property
    def scale(self) -> Scale:
        return Scale(self.bits)

    def distance(self, first: bytes | None, second: bytes | None) -> int | None:
        raise RecipeMismatch("Videos have a similarity, not a distance. Use `calib.matrix`.")

    def proposes(self, hashes: Sequence[bytes], pairs: Numbers, ths: Sequence[int]) -> Mask:
        """Propose every pair. One with no frame in common scores 0, which a search foresees."""
        return np.ones((len(pairs), len(ths)), np.bool_)

    def frames(self, stored: bytes) -> list[FrameHashes]:
        """Read the frames under each transform. The first is the whole picture, upright.

        With `motion`, its frames at each of `TEMPOS` follow. A short video has none there.
        """
        layout = frame_layout(self.bits, motion=self.motion)
        parts = transforms_of(stored, self.options)
        first, *others = (np.frombuffer(part, layout) for part in parts)
        if not self.motion:
            return [first, *others]
        by_tempo = split_retimed(first)
        return [by_tempo[1], *others, *(by_tempo.get(tempo, first[:0]) for tempo in TEMPOS)]

    def agreement(self, first: bytes, second: bytes) -> float:
        """The share of frames that two programs' fingerprints of one video have in common.

        Decoders convert colours differently, which moves up to about 2 bits in 64.
        """
        hashes = [self.frames(stored)[0]["hash"] for stored in (first, second)]
        fewer, more = sorted(hashes, key=len)
        found_of_fewer = 0
        found_of_more = np.zeros(len(more), bool)
        for frame in fewer:
            near = np.unpackbits(more ^ frame, axis=1).sum(axis=1) <= round(self.bits / 32)
            found_of_fewer += bool(near.any())
            found_of_more |= near
        # Programs also disagree on whether a video's last moments get a frame.
        expected_of_more = max(len(fewer), len(more) - 1)
        return min(found_of_fewer / len(fewer), int(found_of_more.sum()) / expected_of_more)

    def keys(self, stored: bytes) -> Keys:
        """Read what `+patches` adds, by which a video is searched for."""
        return np.frombuffer(parts_of(stored)[self.options.transforms], KEY)

    def sound(self, stored: bytes) -> Sound:
        *_, thumbnails, peaks = parts_of(stored)
        frames = np.frombuffer(thumbnails, np.uint8).reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)
        return Sound(np.frombuffer(peaks, PEAK), frames)
