"""Tells from its header whether calib 0.15 may have read a file wrongly."""

from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from calib.core.media import images
from calib.core.media.formats import avif, deep, jpeg_xl
from calib.core.media.formats.jpeg_xl_header import read_header
from calib.core.media.names import RAW_SUFFIXES, VIDEO_SUFFIXES
from calib.core.media.opening import reading
from calib.core.media.walk import is_online_only
from calib.errors import UnreadableFile

_SUSPECT_SUFFIXES = {
    *VIDEO_SUFFIXES,
    ".avif",
    ".btf",
    ".jxl",
    ".psb",
    ".psd",
    ".tf8",
    ".tif",
    ".tiff",
}


def was_misread(path: Path, *, size: int, mtime_ns: int) -> bool:
    """Whether the file that had this size and date is of a form that was misread.

    If that file is not at hand, its name decides.
    """
    with suppress(OSError, UnreadableFile):
        status = path.stat()
        if (status.st_size, status.st_mtime_ns) == (size, mtime_ns) and not is_online_only(status):
            with reading(path) as file:
                return _has_a_rare_form(file)
    return path.suffix.lower() in _SUSPECT_SUFFIXES


def _has_a_rare_form(file: BinaryIO) -> bool:
    from calib.core.media.crops import read_crop
    from calib.core.media.videos import Movie

    if Path(file.name).suffix.lower() in RAW_SUFFIXES:
        return False
    if not (formats := images.formats_of(file)):
        with Movie(file, alive=lambda: None).opened() as (_, stream):
            return read_crop(file, stream) is not None
    if "JXL" in formats:
        return jpeg_xl.needs_correction(read_header(jpeg_xl.read_codestream(file)))
    if "TIFF" in formats:
        return deep.is_premultiplied(file)
    if "AVIF" in formats:
        return avif.is_premultiplied(file)
    return "PSD" in formats
