"""Reads JPEG XL.

It takes two bindings of libjxl. Pillow's plugin gives the colour profile and the EXIF, but gets the
pixels of some pictures wrong. imagecodecs gives those, but no profile before Python 3.12.
"""

import struct
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.core.media.containers import boxes
from calib.core.media.formats.jpeg_xl_header import BLACK, SPOT_COLOUR, Channel, Header, read_header
from calib.core.media.formats.limits import check_size
from calib.core.media.formats.tags import with_orientation
from calib.core.media.levels import unpremultiplied
from calib.core.media.profiles import to_srgb

_BARE = b"\xff\x0a"
_BOXED = b"\0\0\0\x0cJXL "
# In a channel's entry, the four bits that tell these two types apart follow three others.
_BLACK_TO_SPOT = ((BLACK - 2) ^ (SPOT_COLOUR - 2)) << 3


def accepts(start: bytes) -> bool:
    """Whether a file that begins with these bytes may be one."""
    return start.startswith((_BARE, _BOXED))


def read(file: BinaryIO) -> Image.Image:
    from calib.core.media.formats.jxl_plugin import JpegXlFile

    codestream = read_codestream(file)
    header = read_header(codestream)
    check_size(file, *header.size)  # opening it decodes it
    file.seek(0)
    image: Image.Image = JpegXlFile(file, "")
    if getattr(image, "jpeg", False):  # the JPEG that was packed into it, which is not upright yet
        return image
    if needs_correction(header):
        image = _corrected(image, codestream, header)
    return with_orientation(image, 1)


def read_codestream(file: BinaryIO) -> bytes:
    """The file's codestream, without the boxes that it may be wrapped in."""
    file.seek(0)
    if file.read(2) == _BARE:
        return _BARE + file.read()
    prefixes = {b"jxlc": 0, b"jxlp": 4}  # each of several parts begins with its number
    parts = [box for box in boxes(file) if box.name in prefixes]
    return b"".join(box.read(file)[prefixes[box.name] :] for box in parts)


def needs_correction(header: Header) -> bool:
    """Whether the plugin's pixels are not the picture."""
    is_deep_grey = header.grey and header.bits > 8
    return is_deep_grey or header.animated or header.premultiplied or header.black is not None


def _corrected(opened: Image.Image, codestream: bytes, header: Header) -> Image.Image:
    """The right pixels, with the metadata of the picture that the plugin `opened`."""
    planes = _first_frame(codestream, header)
    if header.grey and header.channels and not header.alpha:  # it comes plane by plane
        planes = planes[0, ..., None]
    colours = planes[..., :-1] if header.alpha else planes
    if header.premultiplied:
        colours = unpremultiplied(colours, planes[..., -1])
    info = dict(opened.info)
    if header.black:
        # The levels count the light that each ink leaves. Pillow has no CMYK with alpha.
        inks = 1 - np.dstack([colours, _black_plane(codestream, header, header.black)])
        image = to_srgb(_image("CMYK", inks), info.pop("icc_profile", None)).convert("RGB")
    else:
        image = _image("L" if header.grey else "RGB", colours)
    if header.alpha:
        image.putalpha(_image("L", planes[..., -1]))
    image.info = info
    image.format = opened.format
    return image


def _first_frame(codestream: bytes, header: Header) -> NDArray[np.float32]:
    """Decodes the first frame upright, with levels from 0 to 1."""
    from imagecodecs import jpegxl_decode

    levels = np.atleast_3d(jpegxl_decode(codestream, index=0))
    white = 1 if levels.dtype.kind == "f" else 2**header.bits - 1
    return np.asarray(levels / np.float32(white), np.float32)


def _black_plane(codestream: bytes, header: Header, black: Channel) -> NDArray[np.float32]:
    """Decodes the black ink of a picture in CMYK.

    Neither binding gives this channel, but libjxl paints it in if it is called a spot colour.
    Painted in white and painted in black, the picture differs by just the channel's levels.
    """
    light, dark = (_first_frame(_as_spot(codestream, black, level), header) for level in (1, 0))
    return light[..., 0] - dark[..., 0]


def _as_spot(codestream: bytes, black: Channel, level: float) -> bytes:
    """Rewrites the header so that the `black` channel is a spot colour of that grey `level`.

    The colour adds eight whole bytes to the header, so all that follows stays aligned.
    """
    length = black.end // 8 + 1
    head = int.from_bytes(codestream[:length], "little") ^ (_BLACK_TO_SPOT << black.start)
    after, before = divmod(head, 1 << black.end)
    opaque_grey = int.from_bytes(struct.pack("<4e", level, level, level, 1), "little")
    head = before | (opaque_grey << black.end) | (after << black.end + 64)
    return head.to_bytes(length + 8, "little") + codestream[length:]


def _image(mode: str, levels: NDArray[np.floating]) -> Image.Image:
    pixels = np.rint(255 * levels.clip(0, 1)).astype(np.uint8)
    return Image.frombytes(mode, (pixels.shape[1], pixels.shape[0]), pixels.tobytes())
