"""Decodes still pictures, either as a person sees them or as they are stored."""

import struct
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, TiffImageFile

from calib.errors import UnreadableFile
from calib.media.containers import is_cut_off, picture_tail

pillow_heif.register_heif_opener()

MAX_PIXELS = 300_000_000
# Decoding a JPEG down to this size moves a hash by 0.2 bits on average; down to 32, by 1.5.
HASHING_SIDE = 256

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF", "HEIF")
# In the other formats, extra frames are pages, depth maps or previews.
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
_LARGE_TIFF = 150_000_000
_UNWRITTEN_BYTES = 256
_FLAT_DEVIATION = 2.0
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = {_UPRIGHT[orientation] for orientation in (5, 6, 7, 8)}


def formats_of(file: BinaryIO) -> list[str]:
    """The picture formats that the file's first bytes allow."""
    Image.init()
    file.seek(0)
    start = file.read(16)
    accepts = {name: Image.OPEN[name][1] for name in _FORMATS}
    return [name for name, accept in accepts.items() if accept and accept(start) is True]


def as_stored(file: BinaryIO) -> Image.Image:
    """The picture at full size, with no orientation and no backdrop."""
    formats = formats_of(file)
    if formats and is_cut_off(file):  # a HEIC's thumbnail would still decode
        raise UnreadableFile(file.name, "the file is cut off")
    # Image.open refuses 200-megapixel phone photos, and its limit belongs to the whole process.
    for name in formats:
        file.seek(0)
        with suppress(SyntaxError, IndexError, TypeError, struct.error):
            image = Image.OPEN[name][0](file, "")
            break
    else:
        if "TIFF" in formats:
            return float_tiff(file, partial(_check_size, file))
        raise UnidentifiedImageError
    _check_size(file, *image.size)
    if image.format in ("WEBP", "HEIF", "AVIF") and _ends_in_zeros(file, image):
        raise UnreadableFile(file.name, "the end of the file was never written")
    if isinstance(image, TiffImageFile) and image.width * image.height > _LARGE_TIFF:
        stored = image.tag_v2[IMAGEWIDTH], image.tag_v2[IMAGELENGTH]
        image.im = Image.new(image.mode, stored, None).im  # else `load` applies that limit
    return image


def is_animation(image: Image.Image) -> bool:
    return image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False)


def as_seen(image: Image.Image, *, side: int = HASHING_SIDE) -> Image.Image:
    """A stored picture upright and opaque, in L or RGB, decoded no larger than `side` needs."""
    image.draft(None, (side, side))
    image.load()
    turn = turn_of(image)
    image = opaque(image)
    return image if turn is None else image.transpose(turn)


def upright_size(image: Image.Image) -> tuple[int, int]:
    """A stored picture's width and height as a person sees it, from its header."""
    # A TIFF's size is upright already, and a PNG would be decoded in search of late EXIF.
    return turned(image.size, turn_of(image) if "exif" in image.info else None)


def turned(size: tuple[int, int], turn: Image.Transpose | None) -> tuple[int, int]:
    return (size[1], size[0]) if turn in SIDEWAYS else size


def is_flat(image: Image.Image) -> bool:
    """Whether the picture has too little structure for its hash to mean anything."""
    small = image.convert("L").resize((32, 32), Image.Resampling.BOX)
    return float(np.asarray(small).std()) < _FLAT_DEVIATION


def turn_of(image: Image.Image) -> Image.Transpose | None:
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # sloppy EXIF is common, and the pixels are fine
        return None


def opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return stretched(image)
    if image.mode == "LAB":
        return image.getchannel("L")
    if image.has_transparency_data:
        on_white = _over(image, "white")
        # A white logo on a transparent ground vanishes on white.
        return _over(image, "black") if is_flat(on_white) else on_white
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def _over(image: Image.Image, colour: str) -> Image.Image:
    layer = image if image.mode == "RGBA" else image.convert("RGBA")
    backdrop = Image.new("RGB", image.size, colour)
    backdrop.paste(layer, mask=layer)
    return backdrop


def _ends_in_zeros(file: BinaryIO, image: Image.Image) -> bool:
    """A copy that reserved its space and stopped ends so, and these decoders take zeros as data."""
    if image.format == "WEBP":  # it codes a blank area as a zero for every 10,000 pixels or so
        usual = image.width * image.height // 2000
    else:  # EXIF may come last, and be padded
        exif = image.info.get("exif") or b""
        usual = len(exif) - len(exif.rstrip(b"\0"))
    count = usual + _UNWRITTEN_BYTES
    return picture_tail(file, count) == bytes(count)


def _check_size(file: BinaryIO, width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableFile(
            file.name, f"{width:,} × {height:,} is over the limit of {MAX_PIXELS:,} pixels"
        )


def stretched(pixels: Any) -> Image.Image:
    """Over its own range, since the file does not say which part of the whole range it uses."""
    values = np.nan_to_num(np.array(pixels, dtype=np.float32), copy=False, posinf=0, neginf=0)
    values -= values.min()
    values *= 255 / (values.max() or 1)
    return Image.fromarray(values.round(out=values).astype(np.uint8))


def float_tiff(file: BinaryIO, check_size: Callable[[int, int], None]) -> Image.Image:
    """Pillow has no mode for float colour, which is how photo editors save HDR."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first if tiff.pages else None
        if page is None or page.dtype is None or page.dtype.kind != "f":
            raise UnidentifiedImageError
        check_size(page.imagewidth, page.imagelength)
        planes = np.atleast_3d(page.asarray(maxworkers=1))
        orientation = page.tags.valueof(ExifTags.Base.Orientation, 1)
    planes = np.moveaxis(planes, 0, -1) if page.axes.startswith("S") else planes
    colours = 3 if planes.shape[2] >= 3 else 1
    image = stretched(planes[..., :3] if colours == 3 else planes[..., 0])
    if planes.shape[2] > colours:
        image.putalpha(Image.fromarray((planes[..., colours].clip(0, 1) * 255).astype(np.uint8)))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = int(orientation)
    image.info["exif"] = exif.tobytes()
    return image
