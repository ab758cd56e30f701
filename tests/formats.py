"""Writes the files that cameras and editors make."""

import io
import struct

import numpy as np
import tifffile
from imagecodecs import cms_profile, cms_transform
from PIL import Image

from calib.media.previews import preview

_D50, _D65 = (0.3457, 0.3585, 1), (0.3127, 0.329, 1)
PROFILES = {
    name: cms_profile("rgb", whitepoint=white, primaries=primaries, gamma=gamma)
    for name, white, primaries, gamma in (
        ("linear", _D65, (0.64, 0.33, 0.3, 0.6, 0.15, 0.06), 1.0),
        ("prophoto", _D50, (0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001), 1.8),
    )
}


def converted(image, profile, dtype):
    return cms_transform(
        np.asarray(image), cms_profile("srgb"), profile, colorspace="rgb", outdtype=dtype
    )


def encoded(image, form, **options):
    image.save(data := io.BytesIO(), form, **options)
    return data.getvalue()


def dng(path, image, *, preview=None, orientation=1):
    """A thumbnail, then the sensor's mosaic, and perhaps a JPEG, as Adobe's converter has them."""
    light = converted(image, PROFILES["linear"], "uint16")
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    from_xyz = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)
    tags = [
        (271, "s", 0, "calib"),
        (272, "s", 0, "test"),
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50721, "2i", 9, [term for value in from_xyz for term in (value, 10_000)]),
        (50728, "2I", 3, (1,) * 6),
    ]
    pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "I", 1, 65535)]
    with tifffile.TiffWriter(path) as tiff:
        blank = np.zeros((12, 16, 3), np.uint8)
        tiff.write(blank, subfiletype=1, subifds=1 + bool(preview), extratags=tags)
        tiff.write(mosaic, photometric="cfa", extratags=pattern, rowsperstrip=image.height)
        if preview:
            shown = np.asarray(preview)
            tiff.write(shown, subfiletype=1, compression="jpeg", rowsperstrip=preview.height)
    return path


def cropped_avif(image, box, **options):
    """No encoder here writes a `clap` box, so one takes the place of a profile of its length."""
    data = bytearray(encoded(image, "AVIF", icc_profile=b"#" * 28, quality=90, **options))
    left, top, right, bottom = box
    moved = left + right - image.width, 2, top + bottom - image.height, 2
    at = data.index(b"colrprof")
    data[at : at + 36] = b"clap" + struct.pack(">4I4i", right - left, 1, bottom - top, 1, *moved)
    table = data.index(b"ipma") + 14
    for place in range(table + 1, table + 1 + data[table]):
        data[place] |= 0x80 * (data[place] == 4)  # it is the fourth property, and is essential
    return bytes(data)


def with_broken_exif(avif):
    at = avif.rindex(b"MM\0*")
    return avif[:at] + bytes(4) + avif[at + 4 :]


def paged(path, pages, **options):
    first, *others = (page.copy() for page in pages)
    first.save(path, save_all=True, append_images=others, **options)
    return path


def shown(path):
    return Image.open(io.BytesIO(preview(path, side=800)))
