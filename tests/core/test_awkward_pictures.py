"""Orientation, transparency and deep grey are with the recipes."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, PngImagePlugin

import calib
from tests.making import picture, shot

pillow_heif.register_heif_opener()  # so that Pillow writes HEIC


def matches_the_original(name):
    picture(0).save("original.png")
    return calib.fingerprint(name).distance(calib.fingerprint("original.png")) <= 6


def exif(**tags):
    made = Image.Exif()
    made.update({int(tag[1:]): value for tag, value in tags.items()})
    return made.tobytes()


def with_a_garbled_index(name):
    picture(0).save(name, "MPO", append_images=[picture(1)])
    count = struct.pack("<2H2I", 0xB001, 4, 1, 2)
    data = Path(name).read_bytes()
    assert count in data
    Path(name).write_bytes(data.replace(count, count[:-4] + struct.pack("<I", 99)))


FLOATS = np.asarray(picture(0), np.float32) / 255
TURNED = picture(0).transpose(Image.Transpose.ROTATE_90)
MAKERS = {
    "old.bmp": picture(0).save,
    "progressive.jpg": lambda name: picture(0).save(name, progressive=True),
    "camera.jpg": lambda name: picture(0).save(name, "MPO", append_images=[picture(1)]),
    "garbled-index.jpg": with_a_garbled_index,
    "webp.jpg": lambda name: picture(0).save(name, "WEBP"),
    "heic.JPG": lambda name: picture(0).save(name, "HEIF"),
    "jpeg.heic": lambda name: picture(0).save(name, "JPEG"),
    "turned.heic": lambda name: TURNED.save(name, exif=exif(t274=6)),
    "turned.avif": lambda name: TURNED.save(name, exif=exif(t274=6)),
    "orientation-0.jpg": lambda name: picture(0).save(name, exif=exif(t274=0)),
    "garbled-exif.png": lambda name: picture(0).save(name, exif=b"Exif\0\0nonsense"),
    "dark.png": lambda name: picture(0).point(lambda value: value // 8).save(name),
    "cmyk.tif": picture(0).convert("CMYK").save,
    "lab.tif": Image.merge("LAB", [picture(0).convert("L"), *picture(1).split()[1:]]).save,
    "48-bit.tif": lambda name: tifffile.imwrite(name, (FLOATS * 65535).astype(np.uint16)),
    "hdr.tif": lambda name: tifffile.imwrite(name, FLOATS * 4, photometric="rgb"),
    "half.tif": lambda name: tifffile.imwrite(
        name,
        np.dstack([FLOATS, np.ones(FLOATS.shape[:2])]).astype(np.float16),
        photometric="rgb",
        compression="zlib",
    ),
    "double.tif": lambda name: tifffile.imwrite(name, FLOATS.astype(float) @ [0.2, 0.7, 0.1]),
    "turned-planes.tif": lambda name: tifffile.imwrite(
        name,
        np.moveaxis(np.rot90(FLOATS), -1, 0),
        photometric="rgb",
        planarconfig="separate",
        extratags=[(274, "H", 1, 6)],
    ),
}


@pytest.mark.parametrize("name", MAKERS)
def test_it_is_read_as_a_person_sees_it(name):
    MAKERS[name](name)
    assert matches_the_original(name)


@pytest.mark.parametrize("name", ["motion.jpg", "motion.heic"])
def test_a_trailer_is_no_damage(name):
    picture(0).save(name)
    Path(name).write_bytes(Path(name).read_bytes() + b"MotionPhoto_Data" * 100)
    assert matches_the_original(name)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "gif", "tif", "bmp", "avif", "heic"])
@pytest.mark.parametrize("name", ["cut.{}", "cut.mp4"])
def test_a_half_copied_picture_gets_no_hash(suffix, name):
    picture(0).resize((800, 600)).save(f"whole.{suffix}", thumbnails=[400])
    whole = Path(f"whole.{suffix}").read_bytes()
    Path(name.format(suffix)).write_bytes(whole[: len(whole) * 9 // 10])
    with pytest.raises(calib.UnreadableFile):
        calib.fingerprint(name.format(suffix))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "gif", "avif", "heic"])
def test_a_copy_that_reserved_its_space_and_stopped_gets_no_hash(suffix):
    path = Path(f"a.{suffix}")
    picture(0).resize((800, 600)).save(path, quality=95)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 4 // 5].ljust(len(whole), b"\0"))
    with pytest.raises(calib.UnreadableFile):
        calib.fingerprint(path)


@pytest.mark.parametrize("options", [{}, {"lossless": True, "method": 0, "quality": 0}])
def test_a_long_blank_page_is_no_damage(options):
    page = Image.new("RGB", (1000, 6000), "white")
    page.paste(picture(0).resize((1000, 750)))
    page.save("a.webp", **options)
    assert bytes(300) in Path("a.webp").read_bytes()[-310:] and calib.fingerprint("a.webp").hash


@pytest.mark.parametrize("name", ["a.webp", "a.avif", "a.heic"])
def test_padding_is_no_damage(name):
    picture(0).save(name, exif=exif(t274=1) + bytes(5000))
    Path(name).write_bytes(Path(name).read_bytes() + bytes(5000))
    assert matches_the_original(name)


@pytest.mark.parametrize(
    ("name", "mode"), [("phone.jpg", "L"), ("scan.png", "1"), ("scan.tif", "1")]
)
@pytest.mark.slow
def test_200_megapixels_are_read_and_pillows_own_limit_is_left_alone(name, mode):
    small, limit = picture(0).convert(mode, dither=Image.Dither.NONE), Image.MAX_IMAGE_PIXELS
    small.save("small.png")
    small.resize((16320, 12240), Image.Resampling.NEAREST).save(name, compress_level=1)
    assert calib.fingerprint(name).distance(calib.fingerprint("small.png")) <= 4
    assert limit == Image.MAX_IMAGE_PIXELS


def test_a_jpeg_past_the_limit_is_refused_and_pillows_own_limit_is_put_back():
    limit = Image.MAX_IMAGE_PIXELS
    Image.new("L", (77, 55)).save("huge.jpg")
    sizes = struct.pack(">2H", 55, 77), struct.pack(">2H", 20000, 20000)
    Path("huge.jpg").write_bytes(Path("huge.jpg").read_bytes().replace(*sizes))
    with pytest.raises(calib.UnreadableFile, match="over the limit of 300,000,000 pixels"):
        calib.fingerprint("huge.jpg")
    assert limit == Image.MAX_IMAGE_PIXELS


def test_too_many_pixels_are_refused_from_the_header():
    with Path("huge.png").open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        PngImagePlugin.putchunk(file, b"IHDR", struct.pack(">2I5B", 20000, 20000, 8, 2, 0, 0, 0))
        PngImagePlugin.putchunk(file, b"IDAT", zlib.compress(b""))
    with pytest.raises(calib.UnreadableFile, match="20,000 × 20,000 is over the limit"):
        calib.fingerprint("huge.png")


def test_animations_are_judged_past_their_first_frame():
    black = Image.new("RGB", shot(0)[0].size)
    title = picture(9).resize(black.size)
    for name, first, seed in [("a.gif", title, 0), ("b.gif", title, 1), ("c.webp", black, 0)]:
        first.save(name, append_images=shot(seed)[::2], save_all=True, duration=170)
    assert calib.matrix(["a.gif", "b.gif", "c.webp"]).matches[0].tolist() == [True, False, True]
