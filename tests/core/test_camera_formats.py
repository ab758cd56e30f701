"""What cameras and editors make matches its plain export, and is shown as it is meant to look."""

import shutil
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_jxl  # noqa: F401
import pytest
import tifffile
from PIL import Image, ImageOps
from psd_tools import PSDImage
from psd_tools.constants import Resource
from psd_tools.psd.image_resources import ImageResource, VersionInfo

import calib
from calib.core.media.facts import read_facts
from tests import formats
from tests.formats import PROFILES, converted, dng, paged, shown
from tests.making import choose, photo, picture, scene, shot, video

IMAGE = scene(0, (640, 480))


def apart(first, second, recipe="phash"):
    return calib.fingerprint(first, recipe=recipe).distance(
        calib.fingerprint(second, recipe=recipe)
    )


def assert_looks_like(path, image, levels=3):
    seen = shown(Path(path)).convert("RGB")
    assert seen.width / seen.height == pytest.approx(image.width / image.height, abs=0.01)
    small = (np.asarray(either.convert("RGB").resize((32, 32)), float) for either in (seen, image))
    assert abs(np.subtract(*small)).mean() <= levels
    assert apart(path, image) <= 4
    facts = read_facts(Path(path))
    assert (facts.width > facts.height) == (image.width > image.height)


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    tags[271] = "calib"
    return tags.tobytes()


def upright(image, orientation):
    tagged = image.copy()
    tagged.info["exif"] = exif(orientation)
    return ImageOps.exif_transpose(tagged)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_raw_file_is_its_preview_and_without_one_is_developed(orientation):
    edited = scene(1, (512, 384))
    dng("a.dng", IMAGE, preview=edited, orientation=orientation)
    assert_looks_like("a.dng", upright(edited, orientation))
    assert read_facts(Path("a.dng")).pixels == 640 * 480
    assert_looks_like(dng("b.DNG", IMAGE, orientation=orientation), upright(IMAGE, orientation), 8)
    assert apart(Path("a.dng").read_bytes(), "a.dng") == 0


def test_a_raw_file_and_its_jpeg_are_a_pair_and_neither_is_spare(tmp_path):
    folder = tmp_path / "card"
    folder.mkdir()
    image = photo(0, (640, 480))
    dng(folder / "IMG_1.dng", image, preview=image)
    dng(folder / "again.dng", ImageOps.mirror(image), preview=image)  # other sensor data
    image.save(folder / "IMG_1.jpg", quality=95)
    image.reduce(2).save(folder / "sent.jpg")
    PSDImage.frompil(image).save(folder / "layers.psd")
    (folder / "broken.cr2").write_bytes(b"II*\0" + bytes(5000))
    lib = calib.scan(folder)
    groups = lib.groups(th=10).set_index("path")
    assert len(groups) == 5 and groups.group.nunique() == 1 and not groups.spare.any()
    assert "LibRaw" in lib.files().set_index("path").reason["broken.cr2"]

    review = lib.review(th=10)
    choose(review, "IMG_1.jpg", "remove")
    assert [Path(path).name for path in lib.choices().path] == ["IMG_1.jpg"]


def test_a_copied_card_is_spare_in_whole_pairs(tmp_path):
    card = tmp_path / "all/card"
    card.mkdir(parents=True)
    image = photo(0, (640, 480))
    dng(card / "IMG_1.dng", image, preview=image)
    image.save(card / "IMG_1.jpg", quality=95)
    for name in ("backup", "described", "edited"):
        shutil.copytree(card, card.with_name(name))
    (card.parent / "described/IMG_1.jpg.xmp").write_text("a caption that is nowhere else")
    image.save(card.parent / "edited/IMG_1.jpg", quality=96)
    lib = calib.scan(card.parent)
    groups = lib.groups(th=10).set_index("path")
    # The pair that has more with it is the one to keep.
    copies = {f"{folder}/IMG_1.{end}" for folder in ("backup", "card") for end in ("dng", "jpg")}
    assert set(groups.index[groups.spare]) == copies

    def listed():
        return {Path(path).relative_to(card.parent).as_posix() for path in lib.choices().path}

    choose(review := lib.review(th=10), "card/IMG_1.dng", "accept")
    assert listed() == copies and lib.choices().spare.all()
    choose(review, "card/IMG_1.dng", "clear")
    choose(review, "described/IMG_1.jpg", "remove")
    choose(review, "card/IMG_1.dng", "accept")
    assert "backup/IMG_1.jpg" not in listed()


def test_jpeg_xl_is_turned_once(monkeypatch):
    IMAGE.save("plain.jxl", quality=90, effort=1)
    assert_looks_like("plain.jxl", IMAGE)
    turned = formats.encoded(IMAGE, "JPEG", exif=exif(6))
    Path("packed.jxl").write_bytes(imagecodecs.jpegxl_encode_jpeg(turned))
    assert_looks_like("packed.jxl", upright(IMAGE, 6))
    deep = converted(IMAGE, PROFILES["linear"], "uint16")  # as this encoder tags 16 bits
    Path("deep.jxl").write_bytes(imagecodecs.jpegxl_encode(deep, effort=1))
    assert_looks_like("deep.jxl", IMAGE)

    monkeypatch.setattr("calib.core.media.formats.limits.MAX_PIXELS", 1000)
    IMAGE.resize((77, 123)).save("odd.jxl")
    for name, size in (("packed", "640 × 480"), ("plain", "640 × 480"), ("odd", "77 × 123")):
        with pytest.raises(calib.UnreadableFile, match=f"{size} is over the limit"):
            calib.fingerprint(f"{name}.jxl")


def test_a_photoshop_document_is_its_merged_picture_and_never_the_notice_in_its_place():
    document = PSDImage.frompil(IMAGE)
    document.save("a.psd")
    assert_looks_like("a.psd", IMAGE)
    planes = np.moveaxis(np.asarray(IMAGE), 2, 0).astype(">u2") * 257
    header = (
        b"8BPS\0\2" + bytes(6) + b"\0\3" + (480).to_bytes(4) + (640).to_bytes(4) + b"\0\x10\0\3"
    )
    Path("deep.psb").write_bytes(header + bytes(18) + planes.astype(">u2").tobytes())
    assert_looks_like("deep.psb", IMAGE)

    note = ImageResource(key=Resource.VERSION_INFO, data=VersionInfo(has_composite=False))
    document.image_resources[Resource.VERSION_INFO] = note
    document.save("b.psd")
    with pytest.raises(calib.UnreadableFile, match="without a merged picture"):
        calib.fingerprint("b.psd")


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (np.asarray(IMAGE), {"compression": "lzw"}),
        (np.asarray(IMAGE), {"compression": "jpeg"}),
        (np.asarray(IMAGE).astype(np.uint16) * 257, {}),
        (np.moveaxis(np.asarray(IMAGE), 2, 0), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.asarray(IMAGE.convert("CMYK")), {"photometric": "separated"}),
        (np.asarray(IMAGE, np.float32) / 255, {"photometric": "rgb", "compression": "zlib"}),
    ],
)
def test_big_endian_bigtiff(pixels, options):
    tifffile.imwrite("a.tif", pixels, bigtiff=True, byteorder=">", **options)
    assert_looks_like("a.tif", IMAGE)


def test_big_endian_bigtiff_of_a_fax_and_of_a_palette():
    fax, indexed = IMAGE.convert("1", dither=0), IMAGE.quantize()
    big = {"bigtiff": True, "byteorder": ">"}
    tifffile.imwrite("fax.tif", ~np.asarray(fax), photometric="miniswhite", **big)
    assert_looks_like("fax.tif", fax)
    colours = np.reshape(indexed.getpalette(), (256, 3)).T.astype(np.uint16) * 257
    tifffile.imwrite("indexed.tif", np.asarray(indexed), colormap=colours, **big)
    assert_looks_like("indexed.tif", indexed)


@pytest.mark.parametrize("space", PROFILES)
@pytest.mark.parametrize("form", ["jpg", "png", "tif", "webp", "avif", "heic"])
def test_a_profile_is_applied(space, form):
    other = Image.fromarray(converted(IMAGE, PROFILES[space], "uint8"))
    other.save(f"a.{form}", icc_profile=PROFILES[space], **{"quality": 95} if form != "tif" else {})
    assert_looks_like(f"a.{form}", IMAGE)
    assert abs(np.asarray(other, float) - np.asarray(IMAGE)).mean() > 10


def test_a_night_in_linear_light_keeps_its_shadows():
    night, profile = IMAGE.point(lambda level: level // 8), PROFILES["linear"]
    light, turned = converted(night, profile, "uint16"), [(274, "H", 1, 6)]
    assert light.max() >> 8 < 5
    tifffile.imwrite("a.tif", light, iccprofile=profile, compression="lzw", extratags=turned)
    assert_looks_like("a.tif", upright(night, 6), 1)
    floats = {"photometric": "rgb", "compression": "zlib", "predictor": True}
    tifffile.imwrite("b.tif", light / np.float32(65535), iccprofile=profile, **floats)
    assert_looks_like("b.tif", night, 1)
    tagged, deep = formats.encoded(night, "PNG", icc_profile=profile), imagecodecs.png_encode(light)
    Path("c.png").write_bytes(deep[:33] + tagged[33 : tagged.index(b"IDAT") - 4] + deep[33:])
    assert_looks_like("c.png", night, 1)


def test_a_grey_profile_is_applied_and_a_useless_one_is_not():
    grey, linear = IMAGE.convert("L"), imagecodecs.cms_profile("gray", gamma=1.0)
    light = grey.point(lambda level: 255 * (level / 255) ** 2.2)
    for mode in ("L", "LA"):
        light.convert(mode).save("a.png", icc_profile=linear)
        assert_looks_like("a.png", grey)
    for profile in (linear, PROFILES["linear"][:200], imagecodecs.cms_profile("srgb")):
        IMAGE.save("b.png", icc_profile=profile)
        assert_looks_like("b.png", IMAGE, 1)
        tifffile.imwrite("b.tif", np.asarray(IMAGE).astype(np.uint16) * 257, iccprofile=profile)
        assert_looks_like("b.tif", IMAGE, 1)


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(("white", "spot"), [(1, 1), (1, 40), (255, 1), (255, 40), (0.01, 3)])
def test_a_highlight_does_not_black_out_a_float_picture(mode, white, spot):
    light = np.asarray(IMAGE.convert(mode), np.float32) * white / 255
    light[99 : 99 + spot, 99 : 99 + spot] = 50_000
    tifffile.imwrite("a.tif", light, photometric="rgb" if mode == "RGB" else None)
    assert apart("a.tif", IMAGE.convert(mode)) <= (2 if spot < 10 else 10)


def test_the_few_words_on_a_16_bit_page_are_no_outliers():
    page = np.random.default_rng(0).normal(235, 1, (480, 640)) + np.linspace(0, 4, 640)
    page[100:104, 50:400] = page[300:304, 200:600] = 20
    Image.fromarray((page * 257).astype(np.uint16)).save("a.png")
    assert apart("a.png", Image.fromarray(page.astype(np.uint8))) <= 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_avif_is_cropped_and_then_turned_even_if_pillow_refuses_it(orientation):
    image, box = IMAGE.reduce(2), (20, 40, 220, 160)
    data = formats.cropped_avif(image, box, exif=exif(orientation), speed=10)
    Path("a.avif").write_bytes(data)
    Path("b.avif").write_bytes(formats.with_broken_exif(data))
    assert Image.open("a.avif").size == image.size
    with pytest.raises((ValueError, OSError)):
        Image.open("b.avif")
    for name in ("a.avif", "b.avif"):
        assert_looks_like(name, upright(image.crop(box), orientation))


def test_an_avif_that_pillow_refuses_keeps_its_transparency():
    logo = Image.new("RGBA", (320, 240))
    logo.putalpha(picture(0).convert("L").resize((320, 240)))
    data = formats.encoded(logo, "AVIF", exif=exif(1), speed=10)
    Path("a.avif").write_bytes(formats.with_broken_exif(data))
    assert_looks_like("a.avif", ImageOps.invert(logo.getchannel("A")))


@pytest.mark.parametrize("recipe", ["phash", "dhash-12", "phash+mirror+borders"])
def test_files_of_several_pages_match_only_if_their_pages_do(recipe):
    pages = [scene(n) for n in range(20)]
    limit = 20 if "12" in recipe else 10
    paged("all.tif", pages)
    last = paged("last.tif", [*pages[:-1], scene(99)])
    assert apart("all.tif", last, recipe) > limit
    assert apart("all.tif", paged("packed.tif", pages, compression="tiff_lzw"), recipe) == 0

    a, b, c, d = pages[:4]
    paged("a.tif", [a, b, c])
    assert apart("a.tif", paged("b.tif", [a, b, c], compression="jpeg"), recipe) <= limit
    assert apart("a.tif", paged("b.heic", [a, b, c], quality=90), recipe) <= limit
    with tifffile.TiffWriter("big.tif", bigtiff=True, byteorder=">") as tiff:
        for page in (a, b, c):
            tiff.write(np.asarray(page))
    assert apart("a.tif", "big.tif", recipe) == 0
    for others in ([a], [a, b], [a, c, b], [a, b, d], [a, b, c, d, d]):
        assert apart("a.tif", paged("b.tif", others), recipe) > limit


def test_pages_are_shown_side_by_side_and_a_preview_is_no_page():
    pages = [scene(n) for n in range(4)]
    sheet = shown(paged(Path("a.tif"), pages))
    assert apart(sheet.crop((327, 247, 647, 487)), pages[3]) <= 2
    assert_looks_like(paged("unflagged.tif", [IMAGE, IMAGE.reduce(4)]), IMAGE)
    with tifffile.TiffWriter("flagged.tif") as tiff:
        tiff.write(np.asarray(IMAGE))
        tiff.write(np.asarray(pages[1]), subfiletype=1)
    assert_looks_like("flagged.tif", IMAGE)
    assert apart(paged("small-page.tif", [IMAGE, pages[1]]), IMAGE) > 10


def test_a_scan_reads_the_odd_extensions_and_counts_the_rest_in_a_line_each(media, cli):
    clip = video("clip.mp4", shot(0, 1))
    for name in ("a.MP", "a.insv", "a.MOD"):
        shutil.copy(clip, media / name)
    picture(7).save(media / "a.insp", "JPEG")
    paged(media / "a.avifs", [picture(8), picture(9)], format="AVIF", speed=10)
    for name in ("a.exr", "b.EXR", "c.x3f", "a.xmp", "b.xmp", "notes.txt", "README"):
        (media / name).write_text("x")
    for hashed in (15, 0):
        said = cli("scan", media, "--json")
        assert (said.json["hashed"], said.json["skipped"]) == (hashed, 3)
        assert "Not supported: 2 .exr, 1 .x3f." in said.err and "Skipped" not in said.err
        assert "extension: 2 .xmp, 1 without one, 1 .txt." in said.err
    files = calib.open().files().set_index("path")
    assert files.reason["a.exr"] == "its format is not supported"
    assert files.kind[["a.MP", "a.insv", "a.MOD", "a.avifs"]].eq("video").all()
