"""Reads a camera's RAW file, by its embedded preview if that is large enough."""

import io
from pathlib import Path
from typing import Any, BinaryIO

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from calib.core.media.formats.limits import check_size
from calib.core.media.formats.tags import ORIGINAL, with_orientation
from calib.core.media.names import RAW_SUFFIXES
from calib.errors import UnreadableFile

# A smaller one is a thumbnail, which may be padded to another shape.
_LEAST_PREVIEW = 480
# EXIF's orientation for each of LibRaw's flips.
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)


def read(file: BinaryIO) -> Image.Image | None:
    """Reads a RAW file, and gives None for any other.

    Most would open as a TIFF, so a file on disk goes by its name.
    """
    named = Path(file.name).suffix.lower() in RAW_SUFFIXES
    if not (named or isinstance(file, io.BytesIO)):
        return None
    try:
        import rawpy
    except ModuleNotFoundError:
        if named or _begins_like_raw(file):
            raise
        return None

    file.seek(0)
    try:
        with rawpy.imread(file) as raw:
            sizes = raw.sizes
            check_size(file, sizes.raw_width, sizes.raw_height)
            # Cameras store the preview as the sensor lay, whatever its own EXIF says.
            image = _preview(file, raw) or _developed(raw)
    except rawpy.LibRawError as error:
        if not named:
            return None
        raise UnreadableFile(file.name, "not a RAW file that LibRaw reads, or cut off") from error
    image.info[ORIGINAL] = sizes.width, sizes.height
    return with_orientation(image, _ORIENTATIONS[sizes.flip & 7])


def _begins_like_raw(file: BinaryIO) -> bool:
    """Whether it begins as some camera's files do. A plain TIFF does too."""
    file.seek(0)
    start = file.read(12)
    return start.startswith((b"II", b"MM", b"FUJIFILM", b"\0MRM")) or start[4:] == b"ftypcrx "


def _preview(file: BinaryIO, raw: Any) -> Image.Image | None:
    """The embedded preview, or None if there is none that is large enough."""
    import rawpy

    try:
        data = raw.extract_thumb().data
        image = (
            JpegImageFile(io.BytesIO(data)) if isinstance(data, bytes) else Image.fromarray(data)
        )
    except (rawpy.LibRawNonFatalError, NotImplementedError, SyntaxError, TypeError):
        return None  # it has none, or one in another format, such as a CR3's H.265
    check_size(file, *image.size)
    return image if max(image.size) >= _LEAST_PREVIEW else None


def _developed(raw: Any) -> Image.Image:
    """Develops the sensor's data at half size, with the tone curve of sRGB."""
    pixels = raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0, gamma=(2.4, 12.92))
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
