"""What the similarity needs of one picture: small copies of it, and what its file says."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from calib.core.metrics.transforms import joined, parts_of
from calib.core.verifiers.pixels import keypoints

SIDE = 96
COLOUR_SIDE = 24
# A descriptor is this record, its head, and then any keypoints.
_HEAD = np.dtype(
    [
        ("grey", "u1", (SIDE, SIDE)),
        ("chroma", "u1", (2, COLOUR_SIDE, COLOUR_SIDE)),
        ("inside", "<f4", 4),  # the box within any border, as shares of the sides
        ("size", "<u4", 2),
        # These three are checksums. A time that the file does not give is 0.
        ("second", "<u4"),
        ("fraction", "<u4"),
        ("encoding", "<u4"),
        ("entropy", "<f4"),  # of its grey levels, in bits
    ]
)

Heads = NDArray[Any]


def describe(
    stored: Image.Image,
    seen: Image.Image,
    size: tuple[int, int],
    *,
    inside: Sequence[float] = (0, 0, 1, 1),
    keypoint_views: int = 0,
) -> bytes:
    """Make a picture's descriptor.

    `stored` has the file's metadata, `seen` its upright pixels, and `size` its full size. The
    `keypoint_views` are the picture, and then its mirror image.
    """
    factor = min(seen.size) // (4 * SIDE)
    small = seen.reduce(factor) if factor > 1 else seen
    grey = small.convert("L")
    colours = small.resize((COLOUR_SIDE,) * 2, Image.Resampling.BOX).convert("YCbCr")
    encoding = repr(getattr(stored, "quantization", stored.format))
    head = (
        np.asarray(grey.resize((SIDE, SIDE), Image.Resampling.BICUBIC)),
        np.moveaxis(np.asarray(colours), 2, 0)[1:],
        inside,
        size,
        *_capture_time(stored),
        zlib.crc32(encoding.encode()),
        grey.entropy(),
    )
    views = (ImageOps.mirror(grey) if mirrored else grey for mirrored in range(keypoint_views))
    return joined([np.array(head, _HEAD).tobytes(), *map(keypoints.detect, views)])


def heads_of(descriptors: Sequence[bytes]) -> Heads:
    """Read the head of each descriptor: all of it but its keypoints."""
    return np.frombuffer(b"".join(parts_of(descriptor)[0] for descriptor in descriptors), _HEAD)


def keypoints_of(descriptor: bytes) -> list[memoryview]:
    return parts_of(descriptor)[1:]


def _capture_time(stored: Image.Image) -> list[int]:
    """Return checksums of the second in which it was taken, and of the fraction of that."""
    texts = ["", ""]
    with suppress(Exception):  # sloppy EXIF is common, and the pixels are fine
        shot = stored.getexif().get_ifd(ExifTags.IFD.Exif)
        tags = ExifTags.Base.DateTimeOriginal, ExifTags.Base.SubsecTimeOriginal
        texts = ["".join(filter(str.isdigit, str(shot.get(tag, "")))) for tag in tags]
    # A camera whose clock was never set writes zeros.
    return [zlib.crc32(text.rstrip("0").encode()) for text in texts]
