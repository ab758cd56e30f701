"""Reads all that a picture's file holds: its pixels, how they were encoded, and the rest."""

import hashlib
import io
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageChops

from calib.cleanup.versions.differences import Aspect
from calib.cleanup.versions.parts.listing import list_parts
from calib.cleanup.versions.parts.part import Part, Parts
from calib.cleanup.versions.parts.tiff import THUMBNAIL
from calib.cleanup.versions.quantisation import Quantiser
from calib.core.media import images
from calib.core.media.formats.tags import ORIGINAL
from calib.core.media.opening import reading
from calib.core.media.profiles import to_srgb
from calib.core.recipes.image.description import describe

# A larger picture is compared at a reduced size, which bounds the memory.
MOST_PIXELS = 64_000_000
THUMBNAIL_SIDE = 128

# Their depth or frames go unseen. None is what Pillow could not open.
_PARTLY_READ = ("JXL", None)
# In dots per inch. Programs write these when nobody has chosen a size to print at.
_DEFAULT_RESOLUTIONS = {0, 1, 72, 96}
_MOST_FILL_COLOURS = 64
_SQUARES = [min(level**2, 255) for level in range(256)]
_THUMBNAIL_BYTES = 300_000
_EXIF_THUMBNAIL_SIDE = 16
_SAME_THUMBNAIL = 16  # in levels of 255
_MOST_THUMBNAIL_PIXELS = 512 * 512


@dataclass(frozen=True, eq=False)
class Still:
    """All that a picture's file holds. `image` is upright and opaque, in its `profile`'s colours.

    `deep` says that the file has over 8 bits a channel. `parts` are all else that the file has,
    such as its metadata. An `original` is a RAW file or a layered document, of which `image` is
    only a rendering. `scanned` gives the descriptor that a scan made of the file, if there is one.
    """

    image: Image.Image
    quantiser: Quantiser
    reduced: bool
    deep: bool
    paged: bool
    original: bool
    partly_read: bool
    profile: bytes | None
    alpha: Image.Image | None
    parts: Parts
    scanned: Callable[[], bytes | None] | None = None

    @property
    def pixels(self) -> int:
        return self.image.width * self.image.height

    @property
    def memory(self) -> int:
        """About how many bytes it takes. Pillow keeps four for a pixel in colour."""
        return (5 if self.alpha else 4) * self.pixels + _THUMBNAIL_BYTES

    @property
    def taken(self) -> set[str | bytes]:
        """What stands for the time of its exposure, if it has one."""
        return {part.value for part in self.parts if part.name == "DateTimeOriginal"}

    @cached_property
    def thumbnail(self) -> NDArray[np.float32]:
        """The picture squeezed into a square, as planes of red, green and blue."""
        return self.thumbnail_of((0, 0, 1, 1))

    def thumbnail_of(self, box: Sequence[float]) -> NDArray[np.float32]:
        """The `thumbnail` of a part: its left, top, right and bottom, as shares of the sides."""
        left, top, right, bottom = np.multiply(box, 2 * self.image.size).tolist()
        small = self.image.resize(
            (THUMBNAIL_SIDE, THUMBNAIL_SIDE),
            Image.Resampling.BICUBIC,
            (left, top, right, bottom),
            reducing_gap=4,
        )
        return bands_of(small)

    @cached_property
    def descriptor(self) -> bytes:
        """What the verifier aligns it by."""
        scanned = self.scanned() if self.scanned else None
        return scanned or describe(self.image, self.image, self.image.size)

    @cached_property
    def sharpest(self) -> tuple[float, float]:
        """The point with the most fine detail around it, as shares of the width and the height."""
        grey = self.image.convert("L")
        blurred = grey.reduce(2).resize(grey.size, Image.Resampling.BILINEAR)
        fine = ImageChops.difference(grey, blurred).point(_SQUARES)
        cells = np.asarray(fine.resize((16, 16), Image.Resampling.BOX))
        row, column = divmod(int(cells.argmax()), 16)
        return (column + 0.5) / 16, (row + 0.5) / 16

    def in_srgb(self) -> "Still":
        return replace(self, image=to_srgb(self.image, self.profile), profile=None)

    def with_size(self, size: tuple[int, int]) -> "Still":
        """Cuts it at the right and the bottom, or extends it there by repeating its last pixels."""
        width, height = size
        right, bottom = self.image.size
        image = self.image.crop((0, 0, width, height))
        for x in range(right, width):
            image.paste(image.crop((right - 1, 0, right, height)), (x, 0))
        for y in range(bottom, height):
            image.paste(image.crop((0, bottom - 1, width, bottom)), (0, y))
        return replace(self, image=image, scanned=None)

    def cropped(self, box: tuple[int, int, int, int]) -> "Still":
        alpha = self.alpha and self.alpha.crop(box)
        quantiser = self.quantiser.shifted(*box[:2])
        image = self.image.crop(box)
        return replace(self, image=image, quantiser=quantiser, alpha=alpha, scanned=None)


def bands_of(image: Image.Image) -> NDArray[np.float32]:
    """A picture's planes of red, green and blue."""
    return np.array([np.asarray(band) for band in image.convert("RGB").split()], np.float32)


def read_still(path: Path, scanned: Callable[[], bytes | None] | None = None) -> Still:
    """Decodes a picture, and lists the rest of its file. It may raise `UnreadableFile`."""
    with reading(path) as file:
        stored = images.as_stored(file)
        deep = _is_deep(file, stored)
        # A JPEG's further pictures follow its end, and are among its parts.
        paged = getattr(stored, "n_frames", 1) > 1 and stored.format != "MPO"
        shrink = math.ceil(math.sqrt(stored.width * stored.height / MOST_PIXELS))
        quantiser = Quantiser.LOSSY if shrink > 1 else _quantiser(file, stored)
        image = images.as_seen(stored, side=min(stored.size) // shrink, srgb=False)
        image = image.reduce(math.ceil(math.sqrt(image.width * image.height / MOST_PIXELS)))
        original = ORIGINAL in stored.info
        alpha = _alpha(stored)
        parts = list(_parts(file, stored, image))
        if alpha:
            parts += _hidden_pixels(stored)
        return Still(
            image=image,
            quantiser=quantiser.turned(images.turn_of(stored), image.size),
            reduced=shrink > 1,
            deep=deep,
            paged=paged,
            original=original,
            partly_read=original or stored.format in _PARTLY_READ,
            profile=stored.info.get("icc_profile"),
            alpha=alpha,
            parts=frozenset(parts),
            scanned=scanned,
        )


def _quantiser(file: BinaryIO, stored: Image.Image) -> Quantiser:
    if (tables := getattr(stored, "quantization", None)) and stored.mode != "CMYK":
        luma, *chroma = (np.reshape(tables[layer[3]], (8, 8)) for layer in stored.layer)  # type: ignore[attr-defined]
        return Quantiser(luma, max(chroma or [luma], key=np.sum), known=True)
    if stored.format == "WEBP":
        return Quantiser.LOSSLESS if b"VP8L" in _head(file) else Quantiser.LOSSY
    lossless = stored.format in ("PNG", "BMP", "TIFF", "GIF", None)
    if lossless and "jpeg" not in str(stored.info.get("compression")):
        return Quantiser.LOSSLESS
    return Quantiser.LOSSY


def _is_deep(file: BinaryIO, stored: Image.Image) -> bool:
    """Whether the file has over 8 bits a channel. Pillow's mode does not tell, for most."""
    head = _head(file)
    if stored.format == "PNG":
        return head[24] > 8
    if stored.format == "AVIF":  # the codec's configuration has a flag for it
        return b"av1C" in head and bool(head[head.index(b"av1C") + 6] & 0x40)
    bits = getattr(stored, "tag_v2", {}).get(
        ExifTags.Base.BitsPerSample, stored.info.get("bit_depth", 8)
    )
    return int(np.max(bits)) > 8


def _alpha(stored: Image.Image) -> Image.Image | None:
    if not stored.has_transparency_data:
        return None
    alpha = images.as_rgba(stored).getchannel("A")
    return None if alpha.getextrema() == (255, 255) else alpha


def _parts(file: BinaryIO, stored: Image.Image, upright: Image.Image) -> Iterator[Part]:
    turn = images.turn_of(stored)
    for part in list_parts(file):
        if not (part.name == THUMBNAIL and _is_thumbnail_of(upright, part.value, turn)):
            yield part
    if stored.mode in ("CMYK", "LAB"):
        yield Part(Aspect.PROFILE, "colour space", stored.mode)
    resolutions = {round(dots) for dots in map(float, stored.info.get("dpi", ())) if dots > 0}
    if not resolutions <= _DEFAULT_RESOLUTIONS:
        yield Part(Aspect.PRINT_SIZE, "resolution", str(sorted(resolutions)))


def _hidden_pixels(stored: Image.Image) -> Iterator[Part]:
    """Yields a part if there is a picture under the transparent pixels, as in some cut-outs."""
    pixels = np.asarray(images.as_rgba(stored))
    hidden = pixels[pixels[..., 3] == 0]
    if np.unique(hidden.view(np.uint32)).size > _MOST_FILL_COLOURS:
        yield Part(Aspect.HIDDEN, "hidden pixels", hashlib.sha256(hidden).digest())


def _is_thumbnail_of(
    picture: Image.Image, encoded: str | bytes, turn: Image.Transpose | None
) -> bool:
    """Whether an EXIF thumbnail shows just the picture.

    An editor may leave the thumbnail as it was, which then shows what was cut or painted out.
    """
    assert isinstance(encoded, bytes)
    with suppress(OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        thumbnail: Image.Image = Image.open(io.BytesIO(encoded), formats=["JPEG"])
        if thumbnail.width * thumbnail.height <= _MOST_THUMBNAIL_PIXELS:
            thumbnail = thumbnail if turn is None else thumbnail.transpose(turn)
            size = _EXIF_THUMBNAIL_SIDE, _EXIF_THUMBNAIL_SIDE
            small, expected = (
                np.asarray(image.resize(size, Image.Resampling.BOX).convert("L"), np.int16)
                for image in (thumbnail, picture)
            )
            return bool(abs(small - expected).max() <= _SAME_THUMBNAIL)
    return False


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read(4096)
