"""A video's descriptor: what is compared where its hashes cannot tell."""

import struct
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers
from calib.core.metrics.transforms import joined, parts_of
from calib.core.metrics.videos import PEAK, SAMPLE_SECONDS, Peaks

SIDE = 64
_ASPECT = struct.Struct("<d")


def sample_times(samples: int) -> Floats:
    """When each of a video's first samples is taken: just after the middle of its half second."""
    return (np.arange(samples) + 5 / 8) * SAMPLE_SECONDS


def aspect_of(descriptor: bytes) -> float:
    """A video's true width over its height. It unpacks no thumbnail."""
    return float(_ASPECT.unpack(parts_of(descriptor)[1])[0])


class Footage(NamedTuple):
    """A grey thumbnail of each sample, bars and all, squeezed into a square.

    `aspect` is the true width over the height. It has the `peaks` of its sound if the picture
    stands still.
    """

    thumbnails: NDArray[np.uint8]
    aspect: float
    peaks: Peaks

    @classmethod
    def of(cls, descriptor: bytes) -> "Footage":
        packed, _, peaks = parts_of(descriptor)
        changes = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(-1, SIDE, SIDE)
        thumbnails = changes.cumsum(axis=0, dtype=np.uint8)
        return cls(thumbnails, aspect_of(descriptor), np.frombuffer(peaks, PEAK))

    def to_bytes(self) -> bytes:
        # The change from each thumbnail to the next packs far smaller than they do.
        changes = np.diff(self.thumbnails, axis=0, prepend=np.zeros((1, SIDE, SIDE), np.uint8))
        packer = zlib.compressobj(strategy=zlib.Z_RLE)
        packed = packer.compress(changes.tobytes()) + packer.flush()
        return joined([packed, _ASPECT.pack(self.aspect), self.peaks.tobytes()])

    @property
    def times(self) -> Floats:
        return sample_times(len(self.thumbnails))

    def rows_at(self, times: Floats) -> Numbers:
        """The thumbnail of the half second in which each time lies."""
        return np.minimum(times // SAMPLE_SECONDS, len(self.thumbnails) - 1).astype(np.int64)
