"""Decodes still pictures, either as a person sees them or as they are stored."""

import struct
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, TiffImageFile

from calib.core.media.containers import is_cut_off, picture_tail
from calib.core.media.formats import avif, deep, heif, jpeg_xl, psd, raw
from calib.core.media.formats.limits import check_size, past_pillows_limit
from calib.core.media.formats.tags import CROP, ORIGINAL
from calib.core.media.levels import stretched
from calib.core.media.profiles import changes_colours, to_srgb
from calib.errors import UnreadableFile

# Decoding a JPEG down to this size moves a hash by 0.2 bits on average; down to 32, by 1.5.
HASHING_SIDE = 256

_PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "AVIF")
_OTHER_FORMATS = {"HEIF": heif.accepts, "JXL": jpeg_xl.accepts, "PSD": psd.accepts}
_READERS = {"AVIF": avif.read, "HEIF": heif.read, "JXL": jpeg_xl.read, "PSD": psd.read}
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
    tests = {name: Image.OPEN[name][1] for name in _PILLOW_FORMATS} | _OTHER_FORMATS
    return [name for name, accepts in tests.items() if accepts and accepts(start) is True]


def as_stored(file: BinaryIO) -> Image.Image:
    """The picture at full size, with no orientation, crop, colour profile or backdrop."""
    formats = formats_of(file)
    if formats in ([], ["TIFF"]) and (preview := raw.read(file)):
        return preview
    if formats and is_cut_off(file):  # a HEIC's thumbnail would still decode
        raise UnreadableFile(file.name, "the file is cut off")
    image = past_pillows_limit(file, lambda: _opened(file, formats))
    check_size(file, *image.size)
    if image.format in ("WEBP", "HEIF", "AVIF") and _ends_in_zeros(file, image):
        raise UnreadableFile(file.name, "the end of the file was never written")
    return _with_room(image)


def turned_to(image: Image.Image, file: BinaryIO, page: int) -> Image.Image:
    """Moves a stored picture to another of its pages."""
    past_pillows_limit(file, lambda: image.seek(page))
    check_size(file, *image.size)
    return _with_room(image)


def _opened(file: BinaryIO, formats: list[str]) -> Image.Image:
    """Opens the file as the first of the `formats` that fits."""
    # Image.open refuses 200-megapixel phone photos, and its limit belongs to the whole process.
    for name in formats:
        file.seek(0)
        with suppress(SyntaxError, IndexError, TypeError, struct.error):
            return _READERS[name](file) if name in _READERS else Image.OPEN[name][0](file, "")
    if "TIFF" in formats:
        return deep.read_tiff(file)
    raise UnidentifiedImageError


def _with_room(image: Image.Image) -> Image.Image:
    """Allocates a very large TIFF's pixels, which Pillow would refuse to do as it loads."""
    if isinstance(image, TiffImageFile) and image.width * image.height > _LARGE_TIFF:
        stored = image.tag_v2[IMAGEWIDTH], image.tag_v2[IMAGELENGTH]
        image.im = Image.new(image.mode, stored, None).im
    return image


def is_animation(image: Image.Image) -> bool:
    return image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False)


def as_seen(image: Image.Image, *, side: int = HASHING_SIDE, srgb: bool = True) -> Image.Image:
    """A stored picture upright and opaque, in L or RGB, decoded no larger than `side` needs.

    Without `srgb` it keeps the levels that its encoder wrote.
    """
    profile = image.info.get("icc_profile") if srgb else None
    crop = image.info.get(CROP)
    if changes_colours(profile) and (converted := deep.at_full_depth(image)):
        image = converted
        profile = None
    image.draft(None, (side, side))
    image.load()
    turn = turn_of(image)
    image = image.crop(crop) if crop else image
    if image.mode == "CMYK":  # its profile is for the inks, which `opaque` would turn into RGB
        image = opaque(to_srgb(image, profile))
    else:
        image = to_srgb(opaque(image), profile)
    return image if turn is None else image.transpose(turn)


def upright_size(image: Image.Image) -> tuple[int, int]:
    """A stored picture's width and height as a person sees it, from its header."""
    left, top, right, bottom = image.info.get(CROP) or (0, 0, *image.info.get(ORIGINAL, image.size))
    # A TIFF's size is upright already, and a PNG would be decoded in search of late EXIF.
    return turned((right - left, bottom - top), turn_of(image) if "exif" in image.info else None)


def turned(size: tuple[int, int], turn: Image.Transpose | None) -> tuple[int, int]:
    """The width and height that a picture of this size has after the `turn`."""
    return (size[1], size[0]) if turn in SIDEWAYS else size


def is_flat(image: Image.Image) -> bool:
    """Whether the picture has too little structure for its hash to mean anything."""
    small = image.convert("L").resize((32, 32), Image.Resampling.BOX)
    return float(np.asarray(small).std()) < _FLAT_DEVIATION


def turn_of(image: Image.Image) -> Image.Transpose | None:
    """The turn or flip that brings a picture upright by its EXIF, or None."""
    try:
        return _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # sloppy EXIF is common, and the pixels are fine
        return None


def opaque(image: Image.Image) -> Image.Image:
    """The picture in L or RGB, over a backdrop if it has transparency."""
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


def as_rgba(image: Image.Image) -> Image.Image:
    """The picture in RGBA, with colours that are not multiplied by their alpha.

    If it has that mode already, it is not copied.
    """
    if image.mode == "La":  # Pillow converts this mode to no other
        image = image.convert("LA")
    return image if image.mode == "RGBA" else image.convert("RGBA")


def _over(image: Image.Image, colour: str) -> Image.Image:
    layer = as_rgba(image)
    backdrop = Image.new("RGB", image.size, colour)
    backdrop.paste(layer, mask=layer)
    return backdrop


def _ends_in_zeros(file: BinaryIO, image: Image.Image) -> bool:
    """Whether the picture's data ends in more zeros than its encoder would write.

    A copy that reserved its space and stopped ends so, and these decoders take zeros as data.
    """
    if image.format == "WEBP":  # it codes a blank area as a zero for every 10,000 pixels or so
        usual = image.width * image.height // 2000
    else:  # EXIF may come last, and be padded
        exif = image.info.get("exif") or b""
        usual = len(exif) - len(exif.rstrip(b"\0"))
    count = usual + _UNWRITTEN_BYTES
    return picture_tail(file, count) == bytes(count)
