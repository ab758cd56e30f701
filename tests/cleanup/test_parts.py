"""A file is spare only if each of its parts is boilerplate, or is in the kept file too."""

import io
import shutil
from pathlib import Path
from random import Random

import av
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from benchmarks.spare_videos import ffmpeg
from calib.cleanup.versions.differences import Aspect
from calib.cleanup.versions.parts.listing import list_parts
from tests import additions as add
from tests.cleanup.test_versions import ahead, behind, compared, exif, filmed, pan, relation
from tests.formats import PROFILES, encoded
from tests.making import photo, remux, tune, video

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg on PATH")

PICTURE = photo(0, (96, 64))
JPEG_ADDITIONS = [add.jpeg_segment, add.jpeg_gap, add.exif_tag, add.exif_slack]
BOX_ADDITIONS = [add.inner_box, add.outer_box, add.among_the_frames]
PICTURES = {
    "plain.jpg": JPEG_ADDITIONS,
    "progressive.jpg": JPEG_ADDITIONS,
    "plain.png": [add.png_chunk],
    "plain.webp": [add.riff_chunk],
    "plain.gif": [add.gif_extension],
    "plain.tif": [add.tiff_tag],
    "plain.bmp": [],
    "plain.heic": BOX_ADDITIONS,
    "plain.avif": BOX_ADDITIONS,
}
VIDEOS = {
    "plain.mp4": BOX_ADDITIONS,
    "plain.mov": BOX_ADDITIONS,
    "plain.mkv": [add.matroska_element],
    "plain.avi": [add.riff_chunk],
    "moving.gif": [add.gif_extension],
    "moving.png": [add.png_chunk],
    "moving.webp": [add.riff_chunk],
}
# Their parts cannot be listed, so neither of two different files is spare.
UNLISTED = ["plain.jxl", "plain.ts", "plain.flv"]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A file of each format, with nothing but its picture and its sound."""
    import pillow_jxl  # noqa: F401

    folder = tmp_path_factory.mktemp("plain")
    for name in [*PICTURES, "plain.jxl"]:
        PICTURE.save(folder / name, progressive=name.startswith("progressive"))
    first, *rest = frames = [frame.reduce(4) for frame in pan(0, 1)]
    for name in ("plain.mp4", "plain.mov", "plain.mkv"):
        video(folder / name, frames, sound=tune(0, 1))
    video(folder / "plain.avi", frames, codec="mpeg4")
    for name in ("plain.ts", "plain.flv"):
        remux(folder / "plain.mp4", folder / name)
    for name in ("moving.gif", "moving.png", "moving.webp"):
        first.save(folder / name, save_all=True, append_images=rest, duration=100)
    return folder


@pytest.mark.parametrize("name", [*PICTURES, *VIDEOS, *UNLISTED])
@settings(max_examples=25)
@given(
    seed=st.integers(), content=st.binary(min_size=1, max_size=200).map(lambda tail: b"x" + tail)
)
def test_a_copy_with_something_unknown_is_never_spare(plain, name, seed, content):
    rng, data = Random(seed), (plain / name).read_bytes()
    addition = rng.choice([add.trailer, add.second_file, *(PICTURES | VIDEOS).get(name, [])])
    Path(f"more_{name}").write_bytes(addition(data, content, rng))
    compare = relation if name in [*PICTURES, "plain.jxl"] else compared
    found = compare(plain / name, f"more_{name}")
    assert not found.holds, addition.__name__
    # The plain one has nothing of its own, so it is not doubt that keeps the other.
    if addition is not add.second_file:
        assert found.reversed().holds == (name not in UNLISTED), found


@pytest.mark.parametrize("name", [*PICTURES, *VIDEOS])
def test_what_is_unknown_does_not_count_if_the_kept_file_has_the_same(plain, name):
    addition = [add.trailer, *(PICTURES | VIDEOS)[name]][-1]
    data = (plain / name).read_bytes()
    one, other = (addition(data, content, Random(0)) for content in (b"a depth map", b"another"))
    Path(f"one_{name}").write_bytes(one)
    Path(f"other_{name}").write_bytes(other)
    Path(f"both_{name}").write_bytes(one + bytes(9) if addition is add.trailer else one + b"more")
    compare = relation if name in PICTURES else compared
    assert not compare(f"other_{name}", f"one_{name}").holds
    assert compare(f"both_{name}", f"one_{name}").holds or addition is add.trailer


@pytest.mark.parametrize("name", [*PICTURES, *VIDEOS])
@given(seed=st.integers())
def test_a_damaged_file_can_be_listed(plain, name, seed):
    rng, data = Random(seed), bytearray((plain / name).read_bytes())
    for _ in range(4):
        reach = min(len(data), 600)
        data[rng.randrange(-reach, reach)] = rng.choice([0, 1, 255, rng.randrange(256)])
    parts = list_parts(io.BytesIO(data[: rng.choice([None, rng.randrange(len(data))])]))
    assert all(isinstance(part.aspect, Aspect) for part in parts)


def with_thumbnail(picture, shown):
    """EXIF whose first directory is empty, and whose second has a thumbnail."""
    thumbnail = encoded(shown.resize((160, 120)), "JPEG")
    tags = np.array([[0x0004_0201, 1, 44], [0x0004_0202, 1, len(thumbnail)]], "<u4").tobytes()
    content = b"Exif\0\0II*\0\x08\0\0\0" + b"\0\0\x0e\0\0\0" + b"\x02\0" + tags + bytes(4)
    return encoded(picture, "JPEG", quality=50, exif=content + thumbnail)


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
COPIES = {
    "a re-save": [
        {"icc_profile": SRGB, "dpi": (72, 72), "comment": "Lavc61.3.100"},
        {"exif": Image.Exif(), "progressive": True},
    ],
    "a date that the other lacks, a re-save": [{"exif": {0x0132: "2020:01:02 03:04:05"}}],
    "keywords, notes or tags that the other lacks, a re-save": [{"comment": "Lavc and Ann"}],
    "a print size that the other lacks, a re-save": [{"dpi": (600, 600)}],
    "a colour profile that the other lacks, a re-save": [{"icc_profile": PROFILES["prophoto"]}],
}


@pytest.mark.parametrize("words", COPIES)
def test_each_kind_of_metadata_has_its_own_word(words):
    photo(0).save("a.jpg", quality=85)
    for options in COPIES[words]:
        tags = Image.Exif()
        tags.update({0x0131: "An editor", **options.get("exif", {})})
        Image.open("a.jpg").save("b.jpg", quality=50, **options | {"exif": tags})
        assert relation("a.jpg", "b.jpg").words == words


def test_exif_that_was_written_again_in_another_byte_order_is_the_same():
    tags = exif(Artist="A. Name")
    tags.get_ifd(0x8769)[0x829A] = 0.008
    photo(0).save("a.jpg", quality=85, exif=tags)
    tags.endian = "<"
    Image.open("a.jpg").save("b.png", exif=tags)
    assert relation("a.jpg", "b.png").differences == (behind(Aspect.RESAVE),)


@pytest.mark.parametrize(
    ("directory", "tag", "value", "counts"),
    [
        (0x8769, 0xA001, 1, False),  # sRGB
        (0x8769, 0xA001, 0xFFFF, True),  # as cameras mark Adobe RGB
        (0x8825, 0x0006, 0.0, True),  # at sea level
        (None, 0x0132, "2021:01:01 00:00:00", False),  # saved after it was taken
        (None, 0x0132, "1985:07:01 12:00:00", True),
    ],
)
def test_a_tag_counts_unless_its_value_is_one_that_nobody_chose(directory, tag, value, counts):
    PICTURE.save("a.jpg", exif=(tags := exif()))
    (tags.get_ifd(directory) if directory else tags)[tag] = value
    PICTURE.save("b.jpg", exif=tags)
    assert relation("a.jpg", "b.jpg").holds != counts


def test_the_rest_of_a_photo_under_a_cut_out_counts():
    pixels = np.array(PICTURE.convert("RGBA"))
    pixels[:, :40, 3] = 0
    Image.fromarray(pixels).save("whole.png")
    pixels[:, :40] = 0
    Image.fromarray(pixels).save("cut.png")
    assert relation("cut.png", "whole.png").differences == (ahead(Aspect.HIDDEN),)


def test_a_thumbnail_counts_only_if_it_shows_something_else():
    photo(0).save("a.jpg", quality=85)
    for seed in (0, 1):
        Path("b.jpg").write_bytes(with_thumbnail(Image.open("a.jpg"), photo(seed)))
        assert relation("a.jpg", "b.jpg").holds == (seed == 0)


def test_a_channel_that_is_not_shown_counts():
    PICTURE.save("a.png")
    infrared = np.dstack([PICTURE, photo(1, PICTURE.size).convert("L")])
    tifffile.imwrite("b.tif", infrared, photometric="rgb", extrasamples=[0], metadata=None)
    assert ahead(Aspect.ATTACHMENT) in relation("a.png", "b.tif").differences


def test_a_second_picture_in_a_heic_counts():
    PICTURE.save("a.heic")
    PICTURE.save("b.heic", save_all=True, append_images=[photo(1, (96, 64))])
    assert not relation("a.heic", "b.heic").holds


def test_data_inside_the_frames_counts():
    video("a.mp4", pan(0, 1))
    note = b"\x06\x05\x14" + b"a camera's own id" + b"GPS" + b"\x80"
    with av.open("a.mp4") as old, av.open("b.mp4", "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for number, packet in enumerate(packet for packet in old.demux() if packet.size):
            added = len(note).to_bytes(4) + note if number == 7 else b""
            copy = av.Packet(added + bytes(packet))
            copy.pts, copy.dts, copy.time_base = packet.pts, packet.dts, packet.time_base
            copy.stream, copy.is_keyframe = stream, packet.is_keyframe
            copy.duration = packet.duration
            new.mux(copy)
    assert compared("a.mp4", "b.mp4").differences == (ahead(Aspect.ATTACHMENT),)


TAGS = "keywords, notes or tags that the other lacks"
TRACK = "subtitles or another track that the other lacks"
REMUXES = [
    ("mp4 mov mkv", "", "the same content"),
    ("mp4", "-movflags faststart", "the same content"),
    ("mp4", "-movflags frag_keyframe+delay_moov", "the same content"),
    ("mkv", "-live 1", "the same content"),
    ("mp4", "-movflags use_metadata_tags -metadata com.android.version=14", "the same content"),
    ("mp4 mov mkv", "-metadata title=Holiday", TAGS),
    ("mkv", "-metadata:s:v title=Front", TAGS),
    ("mkv", "-metadata brand_campaign=spring", TAGS),
    ("mp4 mkv", "-metadata:s:a language=fra", TAGS),
    ("mp4 mkv", "-metadata:s:a language=eng", "the same content"),
    ("mkv", "-disposition:a comment", TAGS),
    ("mp4 mkv", "-bsf:v h264_metadata=colour_primaries=9", "a colour profile that the other lacks"),
    ("mp4 mov mkv", "-metadata creation_time=2020-01-02T03:04:05", "a date that the other lacks"),
    (
        "mp4",
        "-movflags use_metadata_tags -metadata com.android.capture.fps=240",
        "camera metadata that the other lacks",
    ),
    ("mp4 mkv", "-i marks.txt -map_chapters 1", "chapters that the other lacks"),
    ("mkv", "-i words.srt -map 0 -map 1", TRACK),
    ("mp4 mkv", "-map 0 -map 0:a", TRACK),
    (
        "mkv",
        "-attach words.srt -metadata:s:t mimetype=text/plain",
        f"attached data that the other lacks, {TAGS}",
    ),
]


@needs_ffmpeg
@pytest.mark.parametrize(("endings", "options", "words"), REMUXES)
def test_a_remux_is_spare_unless_it_gained_something(plain, endings, options, words):
    Path("marks.txt").write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1\nSTART=0\nEND=1\ntitle=One")
    Path("words.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nHello\n")
    for ending in endings.split():
        for name, more in (("b", []), ("again", ["-fflags", "bitexact"])):
            arguments = [*options.split(), *more, "-c", "copy", f"{name}.{ending}"]
            ffmpeg("-i", plain / "plain.mp4", *arguments)
        assert compared(plain / "plain.mp4", f"b.{ending}").words == words, ending
        assert compared(f"again.{ending}", f"b.{ending}").differences == (), ending


@needs_ffmpeg
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("-i a.mp4 -metadata:s:a language=ger", "-i a.mp4 -metadata:s:a language=eng"),
        ("-i a.mp4", "-i a.mp4 -itsoffset 0.4 -i a.mp4 -map 0:v -map 1:a"),
        ("-i a.mp4 -map 0 -map 0:a", "-i a.mp4 -itsoffset 1 -i a.mp4 -map 0 -map 1:a"),
        ("-itsscale 1.08 -i a.mp4 -an", "-i a.mp4 -an"),
        ("-i a.mp4 -an -frames:v 47", "-i a.mp4 -an"),
    ],
)
def test_a_video_that_was_mended_without_coding_it_again_is_not_spare(before, after):
    video("a.mp4", [frame.reduce(4) for frame in pan(0)], sound=tune(0, 4))
    ffmpeg(*before.split(), "-c", "copy", "before.mp4")
    ffmpeg(*after.split(), "-c", "copy", "after.mp4")
    assert not compared("before.mp4", "after.mp4").holds


def music(seconds=3, rate=44100):
    """Other chords in each ear, over a hiss that reaches the highest pitches."""
    rng = np.random.default_rng(0)
    ears = [np.repeat(tune(seed, 3 * seconds), 2)[: seconds * rate] for seed in range(2)]
    samples = np.stack(ears, axis=1) / 2 + rng.normal(0, 0.01, (seconds * rate, 2))
    Path("music.raw").write_bytes(samples.astype("<f4").tobytes())
    return ["-f", "f32le", "-ar", rate, "-ac", 2, "-i", "music.raw"]


@pytest.fixture
def lossless():
    video("picture.mp4", [frame.reduce(2) for frame in pan(0, 3)])
    ffmpeg(
        "-i", "picture.mp4", *music(), "-c:v", "copy", "-c:a", "flac", "-sample_fmt", "s16", "a.mkv"
    )
    return "a.mkv"


@needs_ffmpeg
@pytest.mark.parametrize("better", ["-c:a copy", "-c:a aac -b:a 160k"])
@pytest.mark.parametrize(
    "poorer",
    [
        "-c:a aac -b:a 48k -cutoff 5000",
        "-c:a aac -b:a 256k -cutoff 9000",
        "-c:a aac -b:a 256k -af pan=stereo|c0=.5*c0+.5*c1|c1=.5*c0+.5*c1",
        "-c:a aac -b:a 128k -ac 1",
        "-c:a flac -ar 16000",
    ],
)
def test_fuller_sound_is_never_spare(lossless, better, poorer):
    for name, options in (("better.mkv", better), ("poorer.mkv", poorer)):
        ffmpeg("-i", lossless, "-c:v", "copy", *options.split(), name)
    found = compared("poorer.mkv", "better.mkv")
    assert not found.holds and ahead(Aspect.FIDELITY) in found.differences
    assert found.reversed().holds or "48k" not in poorer


@needs_ffmpeg
def test_sound_that_measures_the_same_is_spare_only_if_it_is_the_same(lossless):
    for name, codec in (("pcm", "pcm_s16le"), ("first", "aac"), ("lossy", "aac -b:a 320k")):
        ffmpeg("-i", lossless, "-c:v", "copy", "-c:a", *codec.split(), f"{name}.mkv")
    ffmpeg("-i", "first.mkv", "-c:v", "copy", "-c:a", "aac", "second.mkv")
    assert compared(lossless, "pcm.mkv").differences == ()
    assert not compared("lossy.mkv", lossless).holds
    assert not compared("second.mkv", "first.mkv").holds


@needs_ffmpeg
@pytest.mark.parametrize("sound", ["-b:a 128k", "-b:a 48k -ac 1 -ar 22050", "-c:a copy", "-an"])
def test_a_phones_video_that_was_sent_on_is_spare(sound):
    filmed(video("picture.mp4", pan(0, 3)), "picture.mov")
    tags = ["-metadata", "creation_time=2020-01-02T03:04:05", "-metadata", "location=+10.5+020.2/"]
    ffmpeg("-i", "picture.mov", *music(), "-c:v", "copy", "-b:a", "128k", *tags, "phone.mov")
    ffmpeg("-i", "phone.mov", "-map_metadata", -1, "-s", "240x180", *sound.split(), "sent.mp4")
    found = compared("phone.mov", "sent.mp4")
    assert found.holds and found.differences[:2] == (behind(Aspect.DETAIL), behind(Aspect.CAMERA))
