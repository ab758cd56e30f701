"""Brings pictures of more than 8 bits a channel down to 8."""

from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError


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
