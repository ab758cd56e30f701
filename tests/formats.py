"""Writes the files that cameras and editors make."""

import io
import struct

import numpy as np
import pillow_heif
import tifffile
from imagecodecs import cms_profile, cms_transform
from PIL import Image

from calib.core.media.previews import preview

pillow_heif.register_heif_opener()  # so that Pillow writes and opens HEIC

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


def box(name, *contents):
    content = b"".join(contents)
    return (8 + len(content)).to_bytes(4) + name + content


def cr3(path, preview):
    """Write the least that LibRaw takes for a CR3. It has no picture but its preview."""
    tags = Image.Exif()
    tags[271], tags[272] = "Canon", "Canon EOS R5"
    camera = box(b"CMT1", tags.tobytes().removeprefix(b"Exif\0\0"))
    # One tile of four planes, each with one band that holds no differences.
    sensor = struct.pack(">HHII", 0xFF01, 8, 0, 0) + b"".join(
        struct.pack(">HHIIHHII", 0xFF02, 8, 0, plane << 28 | 1 << 27, 0xFF03, 8, 0, 0)
        for plane in range(4)
    )
    coding = struct.pack(">4xH2x4I4BI", 0x100, 640, 480, 640, 480, 14, 0x40, 0, 0, len(sensor))
    entry = struct.pack(">24xHH54x", 640, 480) + box(b"CMP1", coding.ljust(52, b"\0"))
    start = box(b"ftyp", b"crx \0\0\0\1crx isom") + box(b"mdat", sensor, bytes(4096))
    table = box(
        b"stbl",
        box(b"stsd", struct.pack(">II", 0, 1), box(b"CRAW", entry)),
        box(b"stsc", struct.pack(">5I", 0, 1, 1, 1, 1)),
        box(b"stsz", struct.pack(">4I", 0, 0, 1, len(sensor) + 4096)),
        box(b"co64", struct.pack(">IIQ", 0, 1, start.index(sensor))),
    )
    handler = box(b"hdlr", bytes(8), b"vide", bytes(13))
    track = box(b"trak", box(b"mdia", handler, box(b"minf", table)))
    canon = box(b"uuid", bytes.fromhex("85c0b687820f11e08111f4ce462b6a48"), camera)
    shown = box(b"PRVW", struct.pack(">6xHH2xI", 640, 480, len(preview)), preview)
    shown = box(b"uuid", bytes.fromhex("eaf42b5e1c984b88b9fbb7dc406e4d16"), bytes(8), shown)
    path.write_bytes(start + box(b"moov", canon, track) + shown)
    return path


def cropped_avif(image, crop, **options):
    """No encoder here writes a `clap` box, so one takes the place of a profile of its length."""
    data = bytearray(encoded(image, "AVIF", icc_profile=b"#" * 28, quality=90, **options))
    left, top, right, bottom = crop
    moved = left + right - image.width, 2, top + bottom - image.height, 2
    at = data.index(b"colrprof")
    data[at : at + 36] = b"clap" + struct.pack(">4I4i", right - left, 1, bottom - top, 1, *moved)
    table = data.index(b"ipma") + 14
    for place in range(table + 1, table + 1 + data[table]):
        data[place] |= 0x80 * (data[place] == 4)  # it is the fourth property, and is essential
    return bytes(data)


def with_aperture(path, size, crop, *, shape=None):
    """Give a `clap` box to an MP4 or MOV of that `size`, whose index follows its frames.

    `shape` takes the place of the size in its track's header.
    """
    data = bytearray(path.read_bytes())
    left, top, right, bottom = crop
    moved = left + right - size[0], 2, top + bottom - size[1], 2
    aperture = box(b"clap", struct.pack(">4I4i", right - left, 1, bottom - top, 1, *moved))
    at = data.rindex(b"moov") - 4
    if shape:
        struct.pack_into(">II", data, data.index(b"tkhd", at) + 80, *(n << 16 for n in shape))
    for name in b"moov trak mdia minf stbl stsd avc1".split():
        at = data.index(name, at) - 4
        struct.pack_into(">I", data, at, int.from_bytes(data[at : at + 4]) + len(aperture))
    data[at + 86 : at + 86] = aperture
    path.write_bytes(data)
    return path


def with_broken_exif(avif):
    at = avif.rindex(b"MM\0*")
    return avif[:at] + bytes(4) + avif[at + 4 :]


def paged(path, pages, **options):
    first, *others = (page.copy() for page in pages)
    first.save(path, save_all=True, append_images=others, **options)
    return path


def shown(path):
    return Image.open(io.BytesIO(preview(path, side=800)))
