"""What the comparison of two files finds, on pictures and videos whose history is known."""

import io
from pathlib import Path

import av
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps, PngImagePlugin

from calib.cleanup.versions.differences import Aspect, Difference
from calib.cleanup.versions.pictures import compare_pictures
from calib.cleanup.versions.reels import Reel
from calib.cleanup.versions.stills import read_still
from calib.cleanup.versions.videos import compare_videos
from calib.core.media.synthetic import edits
from tests.additions import box
from tests.making import RATE, photo, remux, scene, tune, video

pillow_heif.register_heif_opener()  # so that Pillow writes HEIC


def relation(first, second):
    found = compare_pictures(read_still(Path(first)), read_still(Path(second)))
    back = compare_pictures(read_still(Path(second)), read_still(Path(first)))
    assert (back.holds, back.reversed().holds) == (found.reversed().holds, found.holds)
    return found


def behind(aspect):
    """The difference of a second file that is behind the first in this aspect."""
    return Difference(aspect, ahead=0)


def ahead(aspect):
    return Difference(aspect, ahead=1)


def exif(when="2020:01:02 03:04:05", **tags):
    data = Image.Exif()
    data[ExifTags.Base.Model] = "Test camera"
    data.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = when
    data.update({ExifTags.Base[name]: value for name, value in tags.items()})
    return data


@pytest.fixture
def original():
    photo(0).save("original.jpg", quality=85)
    return Image.open("original.jpg")


@pytest.mark.parametrize(
    ("edit", "name", "options", "aspect"),
    [
        (lambda image: image, "b.jpg", {"quality": 30}, Aspect.RESAVE),
        (lambda image: image, "b.jpg", {"quality": 78}, Aspect.RESAVE),
        (lambda image: image, "b.jpg", {"quality": 98}, Aspect.RESAVE),
        (lambda image: image, "b.png", {}, Aspect.RESAVE),
        (lambda image: ImageOps.scale(image, 0.4), "b.jpg", {}, Aspect.DETAIL),
        (lambda image: ImageOps.scale(image, 1.7), "b.jpg", {"quality": 95}, Aspect.ENLARGEMENT),
        (lambda image: ImageOps.scale(image, 2), "b.png", {}, Aspect.ENLARGEMENT),
        (lambda image: ImageOps.expand(image, 13, "white"), "b.jpg", {}, Aspect.BORDER),
        (lambda image: ImageOps.expand(image, (0, 0, 0, 40)), "b.jpg", {}, Aspect.BORDER),
    ],
)
def test_a_copy_adds_nothing(original, edit, name, options, aspect):
    edit(original).save(name, **options)
    found = relation("original.jpg", name)
    assert found.holds and not found.reversed().holds and behind(aspect) in found.differences


@pytest.mark.parametrize("method", [*Image.Resampling, "reduce"])
@pytest.mark.parametrize("size", [(640, 480), (641, 479)])
def test_a_half_size_copy_of_a_soft_photo_is_spare_however_it_was_shrunk(method, size):
    photo(0).resize(size).save("a.jpg", quality=92)
    soft, half = Image.open("a.jpg"), (size[0] // 2, size[1] // 2)
    (soft.reduce(2) if method == "reduce" else soft.resize(half, method)).save("b.jpg", quality=95)
    found = relation("a.jpg", "b.jpg")
    assert found.holds and found.differences == (behind(Aspect.DETAIL),)


@pytest.mark.parametrize(
    ("edit", "difference"),
    [
        (lambda image: ImageEnhance.Contrast(image).enhance(1.3), behind(Aspect.CONTRAST)),
        (lambda image: image.convert("L"), behind(Aspect.COLOUR)),
        (
            lambda image: ImageOps.colorize(image.convert("L"), "#210", "#fda"),
            behind(Aspect.COLOUR),
        ),
        (lambda image: edits.crop(image, 0.8), behind(Aspect.FRAMING)),
        (lambda image: edits.tilt(image, 0.5), Difference(Aspect.TILT)),
        (lambda image: edits.watermark(image, 0), Difference(Aspect.PART)),
    ],
)
def test_an_edit_is_a_version_behind_its_original(original, edit, difference):
    edit(original).save("b.jpg", quality=95)
    found = relation("original.jpg", "b.jpg")
    assert not found.holds and not found.reversed().holds
    assert difference in found.differences and found.deciding.ahead == 0


STEPS = {
    "shrink": lambda image: ImageOps.scale(image, 0.7),
    "enlarge": lambda image: ImageOps.scale(image, 1.5, Image.Resampling.BILINEAR),
    "sharpen": lambda image: image.filter(ImageFilter.UnsharpMask(1, 60, 0)),
    "border": lambda image: edits.border(image, 0.5),
    "crop": lambda image: edits.crop(image, 0.2),
    "save": lambda image: image,
}


@settings(max_examples=60)
@given(
    st.integers(0, 99),
    st.integers(75, 97),
    st.lists(st.tuples(st.sampled_from(list(STEPS)), st.integers(40, 100)), min_size=1, max_size=2),
)
@pytest.mark.slow
def test_no_chain_of_edits_makes_its_original_spare(seed, quality, steps):
    photo(seed).save("a.jpg", quality=quality)
    image = Image.open("a.jpg")
    for step, saved_at in steps:
        STEPS[step](image).save(encoded := io.BytesIO(), "JPEG", quality=saved_at)
        image = Image.open(encoded)
    Path("b.jpg").write_bytes(encoded.getvalue())
    found = relation("a.jpg", "b.jpg")
    assert found.holds or not found.reversed().holds


@pytest.mark.parametrize("seed", range(6))
def test_a_blocky_enlargement_does_not_pass_for_more_detail(seed):
    scene(seed, (384, 240)).resize((691, 432)).save("a.webp", quality=90)
    Image.open("a.webp").resize((1062, 664), Image.Resampling.NEAREST).save("b.jpg", quality=76)
    assert not relation("b.jpg", "a.webp").holds


def test_a_small_sharp_subject_keeps_the_full_export_from_passing_for_an_enlargement():
    soft = scene(0).resize((1600, 1200)).filter(ImageFilter.GaussianBlur(5))
    soft.paste(photo(1, (120, 90)).point(lambda level: 100 + level // 4), (1400, 60))
    soft.save("full.jpg", quality=85)
    soft.reduce(2).save("web.jpg", quality=95)
    assert not relation("web.jpg", "full.jpg").holds


def test_a_picture_that_is_compared_at_a_reduced_size_is_never_spare(original, monkeypatch):
    monkeypatch.setattr("calib.cleanup.versions.stills.MOST_PIXELS", 70_000)
    ImageOps.scale(original, 0.9).save("b.jpg", quality=95)
    assert not relation("b.jpg", "original.jpg").holds


def test_one_digit_makes_another_page():
    for name, total in (("a", "18.00"), ("b", "13.00")):
        page = Image.new("RGB", (900, 1200), "white")
        for row in range(40):
            ImageDraw.Draw(page).text((60, 28 * row), f"Item {row} ... 4.50", "black", font_size=16)
        ImageDraw.Draw(page).text((700, 1150), total, "black", font_size=16)
        page.save(f"{name}.png")
        page.save(f"{name}.jpg")
    assert relation("a.png", "a.jpg").holds
    assert not relation("a.png", "b.png").holds and not relation("a.png", "b.jpg").holds


def test_two_exposures_of_a_still_scene_are_both_kept():
    for n in range(2):
        grainy = np.asarray(scene(0)) + np.random.default_rng(n).normal(0, 3, (240, 320, 1))
        image = Image.fromarray(grainy.clip(0, 255).astype(np.uint8))
        image.save(f"{n}.jpg", quality=90)
        image.save(f"timed-{n}.jpg", quality=90, exif=exif(f"2020:01:02 03:04:0{n}"))
    found = relation("0.jpg", "1.jpg")
    assert not found.holds and not found.reversed().holds
    assert relation("timed-0.jpg", "timed-1.jpg").differences == (Difference(Aspect.EXPOSURE),)


def with_clip(image):
    image.save("b.jpg", quality=50)
    with Path("b.jpg").open("ab") as file:
        file.write(b"\0\0\0\x18ftypmp42" + bytes(range(256)))


def with_hole(image):
    image.putalpha(255)
    image.putpixel((0, 0), (*image.getpixel((0, 0))[:3], 250))
    image.save("b.jpg", "PNG")


def with_text(image):
    info = PngImagePlugin.PngInfo()
    info.add_text("Description", "At the lake")
    image.save("b.jpg", "PNG", pnginfo=info)


@pytest.mark.parametrize(
    ("save", "aspect"),
    [
        (lambda image: image.save("b.jpg", quality=50, exif=exif()), Aspect.CAMERA),
        (lambda image: image.save("b.jpg", quality=50, xmp=b"<x:keywords/>"), Aspect.NOTES),
        (
            lambda image: image.save("b.jpg", "TIFF", save_all=True, append_images=[image]),
            Aspect.PAGES,
        ),
        (with_clip, Aspect.ATTACHMENT),
        (with_hole, Aspect.TRANSPARENCY),
        (with_text, Aspect.NOTES),
    ],
)
def test_a_copy_with_anything_more_is_not_spare(original, save, aspect):
    save(original.copy())
    found = relation("original.jpg", "b.jpg")
    assert not found.holds and ahead(aspect) in found.differences


def test_of_sixteen_bits_and_eight_either_may_be_the_original():
    tifffile.imwrite("deep.tif", np.asarray(photo(0)).astype(np.uint16) * 256 + 77)
    photo(0).save("plain.png")
    assert not relation("deep.tif", "plain.png").holds
    assert ahead(Aspect.RANGE) in relation("plain.png", "deep.tif").differences


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_copy_that_was_turned_upright_is_a_re_save(orientation):
    photo(0).crop((0, 0, 317, 235)).save("a.jpg", quality=80, exif=exif(Orientation=orientation))
    upright = ImageOps.exif_transpose(Image.open("a.jpg"))
    upright.save("b.jpg", quality=97, exif=upright.getexif())
    assert relation("a.jpg", "b.jpg").differences == (behind(Aspect.RESAVE),)


@pytest.mark.parametrize("size", [(1, 1), (3, 200), (7, 7), (9, 5), (2000, 2)])
def test_tiny_and_thin_pictures_can_be_compared(original, size):
    original.resize(size).save("a.png")
    original.resize(size).save("b.jpg")
    ImageOps.invert(original).resize(size).save("c.jpg")
    assert not relation("b.jpg", "a.png").holds and not relation("a.png", "c.jpg").holds
    assert not relation("a.png", "original.jpg").holds


def pan(seed, seconds=4):
    wide = photo(seed, (640, 240))
    return [wide.crop((2 * n, 0, 2 * n + 320, 240)) for n in range(seconds * RATE)]


def compared(first, second, starts=(0, 0)):
    reels = map(Reel, map(Path, (first, second)))
    return compare_videos(*reels, starts=starts, reach=1)


def quarter(frames):
    return [frame.reduce(4) for frame in frames]


def test_a_small_copy_is_spare_with_bars_or_less_sound_or_footage():
    video("a.mp4", pan(0), sound=tune(0, 4))
    copies = [
        ([Aspect.DETAIL, Aspect.ANY_SOUND], quarter(pan(0)), None),
        ([Aspect.DETAIL], quarter(pan(0)), tune(0, 4)),
        ([Aspect.DETAIL, Aspect.FOOTAGE], quarter(pan(0))[: 2 * RATE], tune(0, 4)[:16000]),
    ]
    for bars in ((0, 20), (0, 0, 0, 20), (0, 20, 0, 0), (20, 0, 0, 0)):
        barred = [ImageOps.expand(frame, bars) for frame in quarter(pan(0))]
        copies.append(([Aspect.DETAIL, Aspect.BORDER], barred, tune(0, 4)))
    for aspects, frames, sound in copies:
        found = compared("a.mp4", video("b.mp4", frames, sound=sound))
        assert found.holds and found.differences == tuple(map(behind, aspects))


def test_a_small_copy_with_a_second_or_a_sound_of_its_own_is_not():
    video("a.mp4", pan(0), sound=tune(0, 4))
    small, spoken = quarter(pan(0)), tune(0, 4)
    spoken[16000:24000] += tune(1, 1)
    beeping = tune(0, 4)
    beeping[12000:13600] += 0.1 * np.sin(np.arange(1600) * 2.7)
    card = Image.new("RGB", (80, 60), "navy")
    ImageDraw.Draw(card).text((15, 25), "Room 317")
    copies = [
        (Aspect.FOOTAGE, small + [card] * RATE, None),
        (Aspect.FOOTAGE, [*small[:19], quarter(pan(1, 1))[0], *small[20:]], None),
        (Aspect.FOOTAGE, small + quarter(pan(1, 1)), None),
        (Aspect.FOOTAGE, small[:20] + quarter(pan(1, 1)) + small[32:], None),
        (Aspect.SOUND, small, tune(1, 4)),
        (Aspect.SOUND, small, spoken),
        (Aspect.SOUND, small, beeping),
    ]
    for aspect, frames, sound in copies:
        found = compared("a.mp4", video("b.mp4", frames, sound=sound))
        assert not found.holds and ahead(aspect) in found.differences


def test_a_clean_soundtrack_is_not_spare_beside_one_with_a_voice_over_it():
    video("a.mp4", pan(0), sound=tune(0, 4) + tune(1, 4))
    found = compared("a.mp4", video("b.mp4", quarter(pan(0)), sound=tune(0, 4)))
    assert not found.holds and Difference(Aspect.MIX) in found.differences


def slides(date):
    for number in range(3):
        page = Image.new("RGB", (960, 540), "white")
        lines = [f"Point {row} of slide {number} is about much the same" for row in range(5)]
        for row, line in enumerate([*lines, f"The exam is on {date if number == 1 else 3} May"]):
            ImageDraw.Draw(page).text((50, 60 + 70 * row), line, "black", font_size=24)
        yield from [page] * 6


def filmed(source, target):
    """The same frames, as if straight from a camera."""

    def name_the_camera(stream):
        stream.container.metadata["model"] = "Test camera"

    return remux(source, target, prepare=name_the_camera)


@pytest.mark.parametrize("date", [12, 19])
def test_one_digit_on_one_slide_keeps_a_small_lecture(date):
    filmed(video("large.mp4", slides(12), rate=3), "large.mov")
    video("small.mp4", [page.reduce(3) for page in slides(date)], rate=3)
    found = compared("large.mov", "small.mp4")
    assert found.holds == (date == 12) != (Difference(Aspect.PART) in found.differences)


PATCHES = {
    "nothing": lambda patch: patch,
    "pixelated": lambda patch: patch.reduce(6).resize(patch.size, Image.Resampling.NEAREST),
    "blurred": lambda patch: patch.filter(ImageFilter.GaussianBlur(3)),
    "grey": lambda patch: patch.convert("L"),
}


@pytest.mark.parametrize("patch", PATCHES)
def test_a_small_clean_video_is_not_spare_beside_one_with_a_patch(patch):
    frames, box = pan(0, 3), (150, 100, 174, 124)
    video("small.mp4", [frame.reduce(2) for frame in frames])
    for frame in frames:
        frame.paste(PATCHES[patch](frame.crop(box)), box)
    filmed(video("large.mp4", frames), "large.mov")
    assert compared("large.mov", "small.mp4").holds == (patch == "nothing")


def test_a_caption_that_flashes_up_between_two_samples_counts():
    filmed(video("large.mp4", pan(0)), "large.mov")
    small = [frame.reduce(2) for frame in pan(0)]
    ImageDraw.Draw(small[13]).text(
        (40, 50), "Look here", "white", stroke_width=1, stroke_fill="black"
    )
    assert Difference(Aspect.PART) in compared("large.mov", video("small.mp4", small)).differences


def test_footage_that_a_trim_only_hides_counts():
    video("whole.mp4", pan(0))
    remux("whole.mp4", "hiding.mp4", clock=lambda seconds: seconds - 2)
    large = [ImageOps.scale(frame, 1.5) for frame in pan(0)[2 * RATE :]]
    filmed(video("large.mp4", large), "large.mov")
    assert compared("whole.mp4", "hiding.mp4", (0, 2)).holds
    assert ahead(Aspect.FOOTAGE) in compared("large.mov", "hiding.mp4").differences


def test_overlapping_cuts_each_have_their_own_footage():
    video("early.mp4", pan(0, 6)[: 5 * RATE])
    video("late.mp4", pan(0, 6)[RATE:])
    found = compared("early.mp4", "late.mp4", (0, 1))
    assert {ahead(Aspect.FOOTAGE), behind(Aspect.FOOTAGE)} <= set(found.differences)
    assert not found.holds and not found.reversed().holds


def test_at_one_size_only_the_same_frames_or_a_lost_camera_make_a_video_spare():
    video("a.mp4", pan(0))
    frames = [frame.to_image() for frame in av.open("a.mp4").decode(video=0)]
    for name, edited in (("b.mp4", frames), ("large.mp4", [ImageOps.scale(f, 2) for f in frames])):
        found = compared("a.mp4", video(name, edited, crf=16))
        assert not found.holds and not found.reversed().holds
    assert compared("a.mp4", remux("a.mp4", "a.mkv")).differences == ()
    filmed("a.mp4", "camera.mov")
    assert compared("camera.mov", "b.mp4").holds and compared("camera.mov", "large.mp4").holds
    assert not compared("a.mp4", "camera.mov").holds


def in_its_track(data, added):
    """The header comes last in these files, so no frame moves."""
    data = bytearray(data)
    for name in (b"moov", b"trak"):
        at = data.rindex(name) - 4
        end = at + int.from_bytes(data[at : at + 4])
        data[at : at + 4] = (end - at + len(added)).to_bytes(4)
    return data[:end] + added + data[end:]


SPHERE = bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + b"".join(
    b"<GSpherical:%s>%s</GSpherical:%s>" % (name, value, name)
    for name, value in [
        (b"Spherical", b"true"),
        (b"Stitched", b"true"),
        (b"StitchingSoftware", b"Test"),
        (b"ProjectionType", b"equirectangular"),
    ]
)
EXTRAS = {
    "a lens's calibration after the end": lambda data: data + b"\x01\x02gyro" * 500,
    "a trailer that is no box": lambda data: data + b"\0\0\0\x02" * 50,
    "a maker's own box": lambda data: data + box(b"sefd", b"slow from 1 to 2"),
    "a 360-degree projection": lambda data: in_its_track(data, box(b"uuid", SPHERE)),
}


@pytest.mark.parametrize("extra", EXTRAS)
def test_a_video_with_its_cameras_own_data_is_not_spare_beside_the_same_frames(extra):
    plain = Path(video("a.mp4", pan(0, 1))).read_bytes()
    Path("a.insv").write_bytes(EXTRAS[extra](plain))
    found = compared("a.mp4", "a.insv")
    assert not found.holds and found.reversed().holds
    assert ahead(Aspect.ATTACHMENT) in found.differences


def test_padding_and_fragments_are_nothing_attached():
    Path("padded.mp4").write_bytes(
        Path(video("a.mp4", pan(0, 1))).read_bytes() + box(b"free", b"0")
    )
    remux("a.mp4", "fragments.mp4", options={"movflags": "dash"})
    for copy in ("padded.mp4", "fragments.mp4", remux("a.mp4", "a.mov")):
        assert compared("a.mp4", copy).differences == (), copy


@pytest.mark.parametrize("suffix", ["heic", "avif"])
def test_a_motion_photo_is_known_by_its_box_alone(suffix):
    photo(0).save(plain := Path(f"plain.{suffix}"))
    moving = Path(f"moving.{suffix}")
    moving.write_bytes(plain.read_bytes() + box(b"mpvd", b"a clip"))
    assert relation(moving, plain).holds and not relation(plain, moving).holds
