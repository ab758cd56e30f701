"""Pictures that use a rare part of their format look as that format says."""

import io
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps
from psd_tools import PSDImage
from psd_tools.constants import Resource
from psd_tools.psd.image_resources import ImageResource

from calib.cleanup.versions.stills import read_still
from calib.core.media import images
from calib.core.media.opening import reading
from tests import formats
from tests.core.test_camera_formats import assert_looks_like, exif, upright
from tests.formats import PROFILES, box, converted, cr3
from tests.jpeg_xl_files import ALPHA, BLACK, DEPTH, jpeg_xl, press_profile
from tests.making import scene

IMAGE = scene(0, (320, 240))
OPACITY = np.tile(np.linspace(0, 1, 320), (240, 1))[..., None]


def on_white(image):
    shown = np.atleast_3d(image) * OPACITY + 255 * (1 - OPACITY)
    return Image.fromarray(shown.squeeze().round().astype(np.uint8))


def premultiplied(image):
    return np.dstack([np.atleast_3d(image) * OPACITY, 255 * OPACITY]).round().astype(np.uint8)


def written(name, data):
    Path(name).write_bytes(data)
    return name


@pytest.mark.parametrize(
    "name",
    ["animation_spline.jxl", "cmyk_layers.jxl", "alpha_premultiplied.jxl", "orientation6.psd"],
)
def test_the_formats_own_test_files(shared, name):
    def seen(path):
        with reading(path) as file:
            return images.as_seen(images.as_stored(file)).convert("RGB")

    path = shared / "formats" / name
    found, expected = seen(path), seen(path.with_suffix(".png"))
    assert found.width * expected.height == found.height * expected.width
    small = [np.asarray(image.resize((64, 64)), float) for image in (found, expected)]
    gaps = abs(small[0] - small[1])
    assert gaps.mean() < 2 and np.percentile(gaps, 99) < 12


@pytest.mark.parametrize("bits", [5, 8, 12, 16])
@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("extras", [[], [DEPTH]])
def test_an_animated_jpeg_xl_is_its_first_frame(mode, bits, extras):
    frames = [scene(n, IMAGE.size).convert(mode) for n in range(3)]
    planes = [np.dstack([frame, *(255 * OPACITY for _ in extras)]) for frame in frames]
    data = jpeg_xl(planes, bits=bits, extras=extras, orientation=6)
    assert_looks_like(written("a.jxl", data), upright(frames[0], 6))


@pytest.mark.parametrize("bits", [5, 8, 10, 16])
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_jpeg_xl_of_any_depth(mode, bits):
    image = IMAGE.convert(mode)
    data = jpeg_xl([np.atleast_3d(image)], bits=bits, extras=[ALPHA] if "A" in mode else [])
    assert_looks_like(written("a.jxl", data), image)


@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_jpeg_xl_in_floating_point(dtype, lossless):
    light = converted(IMAGE, PROFILES["linear"], "uint16") / 65535  # as this encoder tags it
    data = imagecodecs.jpegxl_encode(light.astype(dtype), lossless=lossless, effort=1)
    assert_looks_like(written("a.jxl", data), IMAGE)


@pytest.mark.parametrize("lossy", [False, True])
@pytest.mark.parametrize(("bits", "count"), [(8, 1), (8, 2), (16, 1)])
def test_a_jpeg_xl_keeps_its_profile(bits, count, lossy):
    levels = converted(IMAGE, PROFILES["prophoto"], "uint8")
    data = jpeg_xl(
        [levels, 255 - levels][:count], profile=PROFILES["prophoto"], bits=bits, lossy=lossy
    )
    assert_looks_like(written("a.jxl", data), IMAGE)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("extras", [[BLACK], [BLACK, ALPHA], [ALPHA, DEPTH, BLACK]])
def test_a_cmyk_jpeg_xl_has_its_black(extras, bits):
    black = scene(1, IMAGE.size).convert("L")
    inks = Image.merge("CMYK", [*ImageOps.invert(IMAGE).split(), black])
    profile = press_profile()
    printed = ImageCms.profileToProfile(
        inks, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
    )
    planes = [ImageOps.invert(black) if kind == BLACK else 255 * OPACITY for kind in extras]
    data = jpeg_xl([np.dstack([IMAGE, *planes])], extras=extras, bits=bits, profile=profile)
    assert_looks_like(written("a.jxl", data), on_white(printed) if ALPHA in extras else printed)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(("bits", "count"), [(8, 1), (12, 1), (8, 2)])
def test_premultiplied_alpha_in_jpeg_xl(mode, bits, count):
    image = IMAGE.convert(mode)
    data = jpeg_xl([premultiplied(image)] * count, extras=[ALPHA], bits=bits, premultiplied=True)
    assert_looks_like(written("a.jxl", data), on_white(image))
    data = jpeg_xl([np.dstack([image, 255 * OPACITY])] * count, extras=[ALPHA], bits=bits)
    assert_looks_like(written("straight.jxl", data), on_white(image))


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535), np.float32(1)])
@pytest.mark.parametrize("options", [{}, {"bigtiff": True, "byteorder": ">"}])
def test_premultiplied_alpha_in_tiff(mode, white, options):
    image = IMAGE.convert(mode)
    # Deep levels are stretched over their range, so this one spans it all.
    image = ImageOps.autocontrast(image, cutoff=2)
    levels = (premultiplied(image) / 255 * white).astype(white.dtype)
    model = "rgb" if mode == "RGB" else "minisblack"
    tifffile.imwrite("a.tif", levels, photometric=model, extrasamples=["assocalpha"], **options)
    assert_looks_like("a.tif", on_white(image))
    assert read_still(Path("a.tif")).alpha


def test_premultiplied_alpha_in_a_deep_tiff_with_a_profile():
    light = converted(IMAGE, PROFILES["linear"], "uint16")
    levels = np.dstack([light * OPACITY, 65535 * OPACITY]).round().astype(np.uint16)
    tifffile.imwrite("a.tif", levels, extrasamples=["assocalpha"], iccprofile=PROFILES["linear"])
    assert_looks_like("a.tif", on_white(IMAGE))


def test_premultiplied_alpha_in_heic_and_avif():
    Image.frombytes("RGBa", IMAGE.size, premultiplied(IMAGE).tobytes()).save("a.heic", quality=95)
    assert_looks_like("a.heic", on_white(IMAGE))
    layer = Image.fromarray(np.dstack([IMAGE, 255 * OPACITY]).astype(np.uint8))
    data = formats.encoded(layer, "AVIF", alpha_premultiplied=True, exif=exif(1), speed=10)
    assert_looks_like(written("a.avif", data), on_white(IMAGE))
    assert_looks_like(written("refused.avif", formats.with_broken_exif(data)), on_white(IMAGE))


def psd_with_exif(path, image, tags):
    document = PSDImage.frompil(image)
    resource = ImageResource(key=Resource.EXIF_DATA_1, data=tags.removeprefix(b"Exif\0\0"))
    document.image_resources[Resource.EXIF_DATA_1] = resource
    document.save(path)
    return path


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photoshop_document_is_turned_by_its_exif(orientation):
    assert_looks_like(psd_with_exif("a.psd", IMAGE, exif(orientation)), upright(IMAGE, orientation))


def test_a_photoshop_document_may_be_transparent():
    cut_out = IMAGE.convert("RGBA")
    cut_out.paste((255, 255, 255, 0), (0, 0, 100, 240))
    PSDImage.frompil(cut_out).save("a.psd")
    assert_looks_like("a.psd", cut_out.convert("RGB"))


def test_sloppy_exif_does_not_keep_a_photoshop_document_from_being_read():
    assert_looks_like(psd_with_exif("a.psd", IMAGE, b"not EXIF"), IMAGE)


def test_a_cr3_with_a_preview_in_h265_is_developed():
    preview = scene(0, (640, 480))
    assert_looks_like(cr3(Path("plain.cr3"), formats.encoded(preview, "JPEG")), preview)
    with reading(cr3(Path("hdr.cr3"), box(b"CISZ", bytes(12)) + box(b"hvcC", bytes(2000)))) as file:
        developed = images.as_stored(file)
    assert (developed.size, images.upright_size(developed)) == ((320, 240), (640, 480))
