"""Reads TIFF and PNG at their full depth. Pillow has 8 bits of colour, and lacks some TIFFs."""

from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from calib.core.media.formats.limits import check_size
from calib.core.media.formats.tags import with_orientation
from calib.core.media.levels import normalised, stretched, unpremultiplied
from calib.core.media.profiles import deep_to_srgb

_WHITE_IS_ZERO = 0
_GREY = 1
_RGB = 2
_PALETTE = 3
_CMYK = 5
_JPEG = 7
# The first of a TIFF's extra samples has this type if the colours are multiplied by it.
_PREMULTIPLIED = 1
_PNG_DEPTH = 24


def at_full_depth(image: Image.Image) -> Image.Image | None:
    """Converts a stored picture of over 8 bits to sRGB at its full depth.

    It gives None for any other picture, and for one that has been loaded already.
    """
    if not (file := getattr(image, "fp", None)):
        return None
    if image.format == "TIFF" and image.mode != "LAB":
        bits = np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8))
        return read_tiff(file, image.tell()) if bits > 8 else None
    file.seek(_PNG_DEPTH)
    if image.format == "PNG" and file.read(1) == b"\x10":
        whole = _read_png(file, image.info["icc_profile"])
        whole.info["exif"] = image.info.get("exif", b"")
        return whole
    return None


def _read_png(file: BinaryIO, profile: bytes) -> Image.Image:
    from imagecodecs import png_decode

    file.seek(0)
    planes = np.atleast_3d(png_decode(file.read()))
    return _shown(planes, colours=3 if planes.shape[2] >= 3 else 1, profile=profile, alpha=True)


def read_tiff(file: BinaryIO, number: int = 0) -> Image.Image:
    """Reads one page, in 8 bits of sRGB. Its `n_frames` counts the file's pages."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        count = len(tiff.pages)
        page = tiff.pages[number].aspage() if count else None
        if page is None or page.dtype is None:
            raise UnidentifiedImageError
        is_colour_jpeg = page.compression == _JPEG and page.samplesperpixel == 3
        model = _RGB if is_colour_jpeg else page.photometric
        if model not in (_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _CMYK):
            raise UnidentifiedImageError
        check_size(file, page.imagewidth, page.imagelength * page.imagedepth)
        planes = np.atleast_3d(page.asarray(maxworkers=1))
        planes = np.moveaxis(planes, 0, -1) if page.axes.startswith("S") else planes
        if model == _PALETTE and page.colormap is not None:
            planes = page.colormap.T[planes[..., 0].astype(np.uint16)]
            model = _RGB
        elif planes.dtype.kind in "bu" and page.bitspersample not in (8, 16):
            planes = (planes * np.float32(65535 / (2**page.bitspersample - 1))).astype(np.uint16)
        if model == _WHITE_IS_ZERO:
            planes = -planes if planes.dtype.kind == "f" else ~planes
        colours = {_RGB: 3, _CMYK: 4}.get(model, 1)
        if page.extrasamples[:1] == (_PREMULTIPLIED,):
            alpha = planes[..., colours]
            planes = np.dstack([unpremultiplied(planes[..., :colours], alpha), alpha])
        has_alpha = any(page.extrasamples[:1])
        image = _shown(planes, colours=colours, profile=page.iccprofile, alpha=has_alpha)
        orientation = int(page.tags.valueof(ExifTags.Base.Orientation, 1))
        image.info |= {"subfile": int(page.subfiletype), "bit_depth": page.bitspersample}
    image.n_frames = count  # type: ignore[attr-defined]
    return with_orientation(image, orientation)


def is_premultiplied(file: BinaryIO) -> bool:
    """Whether any page of a TIFF stores its colours multiplied by their alpha."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        return any(_PREMULTIPLIED in page.aspage().extrasamples for page in tiff.pages)


def _shown(
    planes: NDArray[Any], *, colours: int, profile: bytes | None, alpha: bool
) -> Image.Image:
    """An 8-bit picture of `planes[y, x, channel]`, whose first channels are so many `colours`."""
    levels = planes[..., :colours]
    are_integers = planes.dtype.kind == "u"
    srgb = None
    if profile:
        srgb = deep_to_srgb(levels if are_integers else normalised(levels), profile)
    if srgb is not None:
        image = Image.fromarray(srgb)
    elif colours == 1:
        grey = levels[..., 0]
        image = Image.fromarray(grey) if grey.dtype == np.uint8 else stretched(grey)
    else:
        pixels = _eight_bits(levels) if are_integers else np.asarray(stretched(levels))
        mode = "RGB" if colours == 3 else "CMYK"
        height, width = pixels.shape[:2]
        image = Image.frombytes(mode, (width, height), pixels.tobytes()).convert("RGB")
    if alpha and planes.shape[2] > colours:
        image.putalpha(Image.fromarray(_eight_bits(planes[..., colours])))
    return image


def _eight_bits(levels: NDArray[Any]) -> NDArray[np.uint8]:
    if levels.dtype.kind == "f":
        return np.asarray(levels.clip(0, 1) * 255, np.uint8)
    return np.asarray(levels >> 8 * (levels.itemsize - 1), np.uint8)
