"""Reads all that a picture's file holds: its pixels, how they were encoded, and the rest."""

import hashlib
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageChops

from calib.media import images
from calib.media.containers import has_extras
from calib.media.formats.tags import CROP, ORIGINAL
from calib.media.opening import reading
from calib.media.profiles import to_srgb
from calib.media.versions.quantisation import Quantiser

# A larger picture is compared at a reduced size, which bounds the memory.
MOST_PIXELS = 64_000_000

_Tag = ExifTags.Base
# These describe the encoding, and not the shot.
_TECHNICAL_TAGS = {
    *(_Tag.ExifVersion, _Tag.FlashPixVersion, _Tag.ComponentsConfiguration, _Tag.ColorSpace),
    *(_Tag.ExifImageWidth, _Tag.ExifImageHeight, _Tag.CompressedBitsPerPixel),
    _Tag.ExifInteroperabilityOffset,
}
_LAYERS_TAG = 37724
_NOTE_TAGS = (
    *(_Tag.ImageDescription, _Tag.Artist, _Tag.Copyright, _Tag.Rating, _Tag.IPTCNAA),
    *(_Tag.XPTitle, _Tag.XPComment, _Tag.XPAuthor, _Tag.XPKeywords, _Tag.XPSubject),
    *(_Tag.ImageResources, _LAYERS_TAG),
)
# Their depth, frames or tags go unseen. None is what Pillow could not open.
_PARTLY_READ = ("JXL", None)
_PNG_BOILERPLATE = ("date:", "software")


@dataclass(frozen=True, eq=False)
class Still:
    """`image` is upright and opaque, in the colours of its `profile`.

    `deep` says that the file has over 8 bits a channel. `camera` and `notes` are its metadata, by
    name. `attached` is anything else that the file has. An `original` is a RAW file or a layered
    document, of which `image` is only a rendering.
    """

    image: Image.Image
    quantiser: Quantiser
    reduced: bool
    deep: bool
    paged: bool
    attached: bool
    original: bool
    partly_read: bool
    profile: bytes | None
    alpha: Image.Image | None
    camera: Mapping[str, object]
    notes: Mapping[str, object]

    @property
    def pixels(self) -> int:
        return self.image.width * self.image.height

    @cached_property
    def thumbnail(self) -> NDArray[np.float32]:
        """Squeezed into a square, as planes of red, green and blue."""
        small = self.image.resize((128, 128), Image.Resampling.BICUBIC, reducing_gap=4)
        return np.moveaxis(np.asarray(small.convert("RGB"), np.float32), 2, 0)

    @cached_property
    def sharpest(self) -> tuple[float, float]:
        """The point with the most fine detail around it, as shares of the width and the height."""
        grey = self.image.convert("L")
        blurred = grey.reduce(2).resize(grey.size, Image.Resampling.BILINEAR)
        fine = ImageChops.difference(grey, blurred).point(lambda level: min(level**2, 255))
        row, column = divmod(
            int(np.asarray(fine.resize((16, 16), Image.Resampling.BOX)).argmax()), 16
        )
        return (column + 0.5) / 16, (row + 0.5) / 16

    def in_srgb(self) -> "Still":
        return replace(self, image=to_srgb(self.image, self.profile), profile=None)

    def cropped(self, box: tuple[int, int, int, int]) -> "Still":
        alpha = self.alpha and self.alpha.crop(box)
        quantiser = self.quantiser.shifted(*box[:2])
        return replace(self, image=self.image.crop(box), quantiser=quantiser, alpha=alpha)


def read_still(path: Path) -> Still:
    with reading(path) as file:
        stored = images.as_stored(file)
        deep, paged = _is_deep(file, stored), getattr(stored, "n_frames", 1) > 1
        attached = _has_attachment(file, stored)
        shrink = math.ceil(math.sqrt(stored.width * stored.height / MOST_PIXELS))
        quantiser = Quantiser.LOSSY if shrink > 1 else _quantiser(file, stored)
        image = images.as_seen(stored, side=min(stored.size) // shrink, srgb=False)
        image = image.reduce(math.ceil(math.sqrt(image.width * image.height / MOST_PIXELS)))
        camera, notes = _metadata(stored)
        quantiser = quantiser.turned(images.turn_of(stored), image.size)
        alpha, original = _alpha(stored), ORIGINAL in stored.info
        partly_read, profile = (
            original or stored.format in _PARTLY_READ,
            stored.info.get("icc_profile"),
        )
        held = deep, paged, attached, original, partly_read, profile
        return Still(image, quantiser, shrink > 1, *held, alpha, camera, notes)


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
    """Pillow reads most of these at 8 bits, so the mode does not tell."""
    head = _head(file)
    if stored.format == "PNG":
        return head[24] > 8
    if stored.format == "AVIF":  # the codec's configuration has a flag for it
        return b"av1C" in head and bool(head[head.index(b"av1C") + 6] & 0x40)
    bits = getattr(stored, "tag_v2", {}).get(_Tag.BitsPerSample, stored.info.get("bit_depth", 8))
    return int(np.max(bits)) > 8


def _has_attachment(file: BinaryIO, stored: Image.Image) -> bool:
    """A motion photo's clip follows the end of its picture, or is a box of its own."""
    if stored.format in ("JPEG", "MPO"):
        file.seek(max(file.seek(0, 2) - 4096, 0))
        tail = file.read().rstrip(b"\0")
        return "mp" in stored.info or (bool(tail) and not tail.endswith(b"\xff\xd9"))
    if has_extras(file):
        return True
    if stored.format == "AVIF":
        return b"tmap" in _head(file) or CROP in stored.info
    moving = b"MotionPhoto" in (stored.info.get("xmp") or b"")
    return moving or bool(stored.info.get("depth_images") or stored.info.get("aux"))


def _alpha(stored: Image.Image) -> Image.Image | None:
    if not stored.has_transparency_data:
        return None
    alpha = stored.convert("RGBA").getchannel("A")
    return None if alpha.getextrema() == (255, 255) else alpha


def _metadata(stored: Image.Image) -> tuple[dict[str, object], dict[str, object]]:
    camera: dict[str, object] = {}
    notes = {name: stored.info.get(name) for name in ("xmp", "photoshop", "comment")}
    for name, text in getattr(stored, "text", {}).items():
        if not name.lower().startswith(_PNG_BOILERPLATE) and name != "XML:com.adobe.xmp":
            notes[f"text {name}"] = text
    if (profile := stored.info.get("icc_profile")) and b"sRGB" not in profile.replace(b"\0", b""):
        notes["profile"] = hashlib.sha256(profile).digest()
    notes["inks"] = stored.mode in ("CMYK", "LAB") and stored.mode
    notes["unread"] = stored.info.get("exif")
    with suppress(Exception):  # sloppy EXIF is common, and then counts as a whole
        exif = stored.getexif()
        shot: dict[int, object] = {tag: exif.get(tag) for tag in (_Tag.Make, _Tag.Model)}
        shot |= {t: v for t, v in exif.get_ifd(_Tag.ExifOffset).items() if t not in _TECHNICAL_TAGS}
        camera = {ExifTags.TAGS.get(tag, str(tag)): value for tag, value in shot.items()}
        camera |= {f"GPS {tag}": value for tag, value in exif.get_ifd(_Tag.GPSInfo).items() if tag}
        if "DateTimeOriginal" not in camera:
            notes["date"] = exif.get(_Tag.DateTime)
        notes |= {str(tag): exif.get(tag) for tag in _NOTE_TAGS} | {"unread": None}
    return _filled(camera), _filled(notes)


def _filled(entries: Mapping[str, object]) -> dict[str, object]:
    """As text, since a rational of 0/0 does not equal itself."""
    return {name: repr(value) for name, value in entries.items() if value}


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read(4096)
