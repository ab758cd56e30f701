"""What a verified rule needs of one picture: small copies, its patches, and what its file says."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.metrics.transforms import joined, parts_of
from calib.core.opencv import opencv
from calib.core.patches.hashing import PATCH, Patches


def to_pixels(width: int, height: int) -> Floats:
    """The matrix that takes a place, from 0 to 1 both ways, to its pixel."""
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])


THUMBNAIL_SIDE = 24
_TO_THUMBNAIL = to_pixels(THUMBNAIL_SIDE, THUMBNAIL_SIDE)
_VIEW_SIDE = 16
_FROM_VIEW = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, _VIEW_SIDE]]) / _VIEW_SIDE
# A descriptor is this record, its head; then the small grey copy; and then the patches.
HEAD = np.dtype(
    [
        ("thumbnail", "u1", (THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)),  # in YCbCr
        ("inside", "<f4", 4),  # the box within any border, as shares of the sides
        ("size", "<u4", 2),
        ("small_size", "<u2", 2),
        # These four are checksums. A time that the file does not give is 0.
        ("second", "<u4"),
        ("fraction", "<u4"),
        ("encoding", "<u4"),
        ("pixels", "<u4"),
        ("entropy", "<f4"),  # of its grey levels, in bits
    ]
)

Heads = NDArray[Any]
Grey = NDArray[np.uint8]


class Described(NamedTuple):
    """A descriptor, read."""

    head: Any
    grey: Grey
    patches: Patches

    @classmethod
    def of(cls, descriptor: bytes) -> "Described":
        head_bytes, pixels, patches = parts_of(descriptor)
        [head] = np.frombuffer(head_bytes, HEAD)
        grey = np.frombuffer(pixels, np.uint8).reshape(head["small_size"][::-1])
        return cls(head, grey, np.frombuffer(patches, PATCH))

    def thumbnail_of(self, part: Floats) -> Grey:
        """A coarse square view of a part, given the warp from that square to the picture."""
        cv2 = opencv()
        view: Grey = cv2.warpPerspective(
            self.head["thumbnail"],
            _TO_THUMBNAIL @ part @ _FROM_VIEW,
            (_VIEW_SIDE, _VIEW_SIDE),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return view

    def to_bytes(self) -> bytes:
        return joined(part.tobytes() for part in self)


def heads_of(descriptors: Sequence[bytes]) -> Heads:
    """Read the head of each descriptor."""
    return np.frombuffer(b"".join(parts_of(descriptor)[0] for descriptor in descriptors), HEAD)
