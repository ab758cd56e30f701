"""The parts of a TIFF file, and of EXIF, which has the same layout: directories of tags."""

import hashlib
import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

from PIL import ExifTags

from calib.cleanup.versions.differences import Aspect
from calib.cleanup.versions.parts.part import Part, Region, Span, opaque, profile, stray, xmp

SIGNATURES = (b"II*\0", b"MM\0*")
# The name of the part whose value is the JPEG of EXIF's thumbnail.
THUMBNAIL = "EXIF thumbnail"

_Tag = ExifTags.Base
# The format of a value of each type, for `struct`. A rational has two numbers.
_FORMATS = dict(enumerate(["B", "B", "H", "I", "II", "b", "B", "h", "i", "ii", "f", "d", "I"], 1))
# These say how the pixels are stored. The resolution is compared as the picture's print size.
_ENCODING_TAGS = {
    *(_Tag.NewSubfileType, _Tag.SubfileType, _Tag.ImageWidth, _Tag.ImageLength),
    *(_Tag.BitsPerSample, _Tag.SampleFormat, _Tag.SamplesPerPixel, _Tag.ExtraSamples),
    *(_Tag.Compression, _Tag.Predictor, _Tag.JPEGTables, _Tag.FillOrder, _Tag.ColorMap),
    *(_Tag.PhotometricInterpretation, _Tag.PlanarConfiguration, _Tag.Orientation),
    *(_Tag.RowsPerStrip, _Tag.StripOffsets, _Tag.StripByteCounts, _Tag.PageNumber),
    *(_Tag.TileWidth, _Tag.TileLength, _Tag.TileOffsets, _Tag.TileByteCounts),
    *(_Tag.XResolution, _Tag.YResolution, _Tag.ResolutionUnit, _Tag.ReferenceBlackWhite),
    *(_Tag.YCbCrCoefficients, _Tag.YCbCrSubSampling, _Tag.YCbCrPositioning),
    *(_Tag.JpegIFOffset, _Tag.JpegIFByteCount, _Tag.Software),
    *(_Tag.ExifVersion, _Tag.FlashPixVersion, _Tag.ComponentsConfiguration),
    *(_Tag.ExifImageWidth, _Tag.ExifImageHeight, _Tag.CompressedBitsPerPixel),
}
_POINTERS = {_Tag.ExifOffset, _Tag.GPSInfo, _Tag.ExifInteroperabilityOffset}
_PIXEL_TAGS = (_Tag.StripOffsets, _Tag.StripByteCounts), (_Tag.TileOffsets, _Tag.TileByteCounts)
# Phones write these into any picture that they save: sRGB, a standard scene and an unknown light.
_DEFAULTS = {(_Tag.ColorSpace, (1,)), (_Tag.SceneCaptureType, (0,)), (_Tag.LightSource, (0,))}
_Interop = ExifTags.Interop
_INTEROP_TAGS = {_Interop.InteropVersion, _Interop.RelatedImageWidth, _Interop.RelatedImageHeight}
_SRGB_INDEX = b"R98"
_ALPHA_SAMPLES = ((), (1,), (2,))


class _Value(NamedTuple):
    """A tag's value. Its `numbers` are empty if it is made of bytes."""

    content: bytes
    numbers: tuple[float, ...]

    @property
    def comparable(self) -> bytes:
        """The value in a form that ignores byte order. It is empty if it was left blank."""
        if not self.numbers:
            return self.content.rstrip(b"\0 ")
        return " ".join(map(str, self.numbers)).encode()


_Directory = dict[int, _Value]


def exif_parts(content: bytes) -> Iterator[Part]:
    """Yields the parts of EXIF. Of sloppy EXIF, what can be read counts, and so does the whole."""
    region = Region.whole(io.BytesIO(content.removeprefix(b"Exif\0\0")))
    try:
        yield from parts(region)
    except (ValueError, LookupError, struct.error):
        yield opaque("EXIF", region, Aspect.NOTES)


def parts(whole: Region) -> Iterator[Part]:
    reader = _Reader(whole)
    main, following = reader.directory(reader.first)
    shot = reader.pointed_at(main, _Tag.ExifOffset)
    shot |= {tag: main.pop(tag) for tag in (_Tag.Make, _Tag.Model) if tag in main}
    taken = shot.get(_Tag.DateTimeOriginal)
    written = main.get(_Tag.DateTime)
    if taken and written and taken.content <= written.content:  # it only says when it was saved
        del main[_Tag.DateTime]
    for tag, value in shot.items():
        if tag not in _ENCODING_TAGS | _POINTERS and (tag, value.numbers) not in _DEFAULTS:
            aspect = Aspect.PROFILE if tag == _Tag.ColorSpace else Aspect.CAMERA
            yield from _tag_part(aspect, _name(tag), value)
    for tag, value in reader.pointed_at(main, _Tag.GPSInfo).items():
        if tag != ExifTags.GPS.GPSVersionID:
            yield from _tag_part(Aspect.CAMERA, f"GPS {tag}", value)
    for tag, value in reader.pointed_at(shot, _Tag.ExifInteroperabilityOffset).items():
        if tag not in _INTEROP_TAGS and value.comparable != _SRGB_INDEX:
            yield from _tag_part(Aspect.NOTES, f"interoperability {tag}", value)
    yield from _picture_parts(main, reader)
    if following:
        yield from _thumbnail_parts(reader.directory(following)[0], reader)
    yield from stray(whole, reader.used)


class _Reader:
    """Reads directories, and keeps account of the bytes that are `used`, so that others show."""

    def __init__(self, whole: Region) -> None:
        if whole.head(4) not in SIGNATURES:
            raise ValueError("not a TIFF header")
        self._whole = whole
        self.used: list[Span] = []
        self._order = "<" if whole.head(2) == b"II" else ">"
        [self.first] = self._unpack("4xI", self.take(0, 8).read())

    def take(self, offset: float, size: float) -> Region:
        region = self._whole.within(int(offset), int(size))
        self.used.append(region.span)
        return region

    def directory(self, offset: int) -> tuple[_Directory, int]:
        """The tags of the directory at `offset`, and where the next one is."""
        [count] = self._unpack("H", self.take(offset, 2).read())
        entries = self.take(offset + 2, 12 * count).read()
        tags = {}
        for tag, type_, length, field in struct.iter_unpack(f"{self._order}HHI4s", entries):
            if tag in tags:
                raise ValueError("a tag is repeated")
            tags[tag] = self._value(_FORMATS[type_], length, field)
        [following] = self._unpack("I", self.take(offset + 2 + len(entries), 4).read())
        return tags, following

    def pointed_at(self, tags: _Directory, pointer: int) -> _Directory:
        offset = int(tags[pointer].numbers[0]) if pointer in tags else 0
        return self.directory(offset)[0] if offset else {}

    def _value(self, form: str, length: int, field: bytes) -> _Value:
        size = length * struct.calcsize(self._order + form)
        [offset] = self._unpack("I", field)
        content = field[:size] if size <= len(field) else self.take(offset, size).read()
        if form == "B":
            return _Value(content, ())
        values = struct.iter_unpack(self._order + form, content)
        return _Value(content, tuple(_number(*value) for value in values))

    def _unpack(self, form: str, content: bytes) -> tuple[int, ...]:
        return struct.unpack(self._order + form, content)


def _picture_parts(tags: _Directory, reader: _Reader) -> Iterator[Part]:
    pieces = [
        reader.take(offset, size)
        for offsets, sizes in _PIXEL_TAGS
        if offsets in tags
        for offset, size in zip(tags[offsets].numbers, tags[sizes].numbers, strict=True)
    ]
    # Decoders pass over any further channel, such as a scanner's infrared one.
    if _Tag.ExtraSamples in tags and tags[_Tag.ExtraSamples].numbers not in _ALPHA_SAMPLES:
        yield from (opaque("further channels", piece) for piece in pieces)
    for tag, value in tags.items():
        if tag == _Tag.XMLPacket:
            yield from xmp(value.content)
        elif tag == _Tag.InterColorProfile:
            yield from profile(value.content)
        elif tag not in _ENCODING_TAGS | _POINTERS:
            aspect = Aspect.DATE if tag == _Tag.DateTime else Aspect.NOTES
            yield from _tag_part(aspect, _name(tag), value)


def _thumbnail_parts(tags: _Directory, reader: _Reader) -> Iterator[Part]:
    """Yields the parts of the second directory. Pixels that are no thumbnail stay stray."""
    if _Tag.JpegIFOffset in tags:
        place = tags[_Tag.JpegIFOffset].numbers[0], tags[_Tag.JpegIFByteCount].numbers[0]
        if encoded := reader.take(*place).read():
            yield Part(Aspect.ATTACHMENT, THUMBNAIL, encoded)
    for tag, value in tags.items():
        if tag not in _ENCODING_TAGS:
            yield from _tag_part(Aspect.NOTES, f"second {_name(tag)}", value)


def _tag_part(aspect: Aspect, name: str, value: _Value) -> Iterator[Part]:
    if content := value.comparable:
        yield Part(aspect, name, hashlib.sha256(content).digest())


def _name(tag: int) -> str:
    return ExifTags.TAGS.get(tag, str(tag))


def _number(numerator: float, denominator: int = 1) -> float:
    """Writers may reduce a fraction, or store a whole number as one."""
    return numerator / (denominator or 1)
