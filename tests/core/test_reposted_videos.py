"""What the default video recipe finds by patches, and what it refutes by pixels or by sound."""

import io
from functools import cache
from random import Random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import calib
from calib.core.media import sound
from calib.core.media.synthetic import footage, reposts
from calib.core.media.synthetic.encoding import write_video
from tests.making import RATE, outing, scene, slide, tune

pytestmark = pytest.mark.slow

CUSTOMARY = calib.Config(video=calib.Rule("dense+patches", 10, 0.6))
LOOSEST = calib.Config(video=calib.Rule("dense+patches", 16, 0.2))
PLAIN = calib.Config(video=calib.Rule("dense", 16, 0.2))


def encoded(frames, rate=RATE, **options):
    file = io.BytesIO()
    write_video(file, frames, rate=rate, **options)
    return file.getvalue()


def fingerprint(frames, **options):
    return CUSTOMARY.fingerprint(encoded(frames, **options))


@cache
def source():
    return fingerprint(outing(0))


def inset(frame):
    backdrop = scene(77, (320, 180))
    backdrop.paste(frame.resize((208, 117)), (96, 12))
    return backdrop


def under_banner(frame):
    cropped = frame.crop((0, 14, 226, 141))
    ImageDraw.Draw(cropped).rectangle((0, 98, 226, 118), "darkred")
    return cropped


def with_logo(frame):
    marked = frame.copy()
    marked.paste(scene(78, (56, 36)), (100, 4))
    return marked


FRAMINGS = {
    "blurred fill": reposts.on_blurred_fill,
    "square": lambda frame: frame.crop((60, 6, 192, 138)),
    "mirrored and zoomed": lambda frame: ImageOps.mirror(frame).crop((38, 7, 243, 122)),
    "inset": inset,
    "banner": under_banner,
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_a_trimmed_repost_matches_its_source_and_no_other_video_framed_alike(framing):
    repost, other = (fingerprint(map(FRAMINGS[framing], outing(n)[19:])) for n in (0, 1))
    assert CUSTOMARY.matches(source(), repost)
    assert CUSTOMARY.matches(repost, source())
    assert not LOOSEST.matches(repost, other)
    assert not LOOSEST.matches(source(), other)


def test_explain_says_which_stretch_is_which_either_way_round():
    repost = fingerprint(map(FRAMINGS["square"], outing(0)[3 * RATE :]))
    early, late = "0:00.0–0:05.0", "0:03.0–0:08.0"
    assert f"{late} of the first is {early} of the second" in LOOSEST.explain(source(), repost)
    assert f"{early} of the first is {late} of the second" in LOOSEST.explain(repost, source())


def test_a_repost_is_found_though_most_patches_of_its_pan_agree_on_a_wrong_shift():
    frames = outing(1)[: 2 * RATE] + outing(0)[3 * RATE :]
    config = calib.Config(video=calib.Rule("dense+patches", 10, 0.5))
    assert config.matches(source(), fingerprint(map(FRAMINGS["square"], frames)))


def test_a_repost_that_plays_a_little_faster_is_found():
    faster = fingerprint(map(FRAMINGS["square"], outing(0)), rate=RATE * 5 // 4)
    assert CUSTOMARY.matches(source(), faster)


def test_a_shared_logo_makes_no_match():
    first, second = (fingerprint(map(with_logo, outing(n))) for n in (0, 1))
    assert not LOOSEST.matches(first, second)
    assert CUSTOMARY.matches(first, source())


@pytest.mark.parametrize(
    "branded",
    [
        pytest.param(lambda frames: outing(5)[: 3 * RATE] + frames, id="intro"),
        pytest.param(lambda frames: frames + [scene(6, frames[0].size)] * 3 * RATE, id="end card"),
    ],
)
def test_a_shared_intro_or_end_card_makes_no_match(branded):
    first, second = (encoded(branded(outing(n))) for n in (0, 1))
    assert PLAIN.matches(first, second)
    assert not LOOSEST.matches(first, second)
    assert CUSTOMARY.matches(first, source())


def test_takes_from_one_camera_do_not_match_though_a_repost_of_one_does():
    def take(seed):
        return list(footage.fixed_camera(scene(9), Random(seed), seconds=8, rate=RATE))

    first, second = fingerprint(take(0)), fingerprint(take(1))
    repost = fingerprint(frame.crop((24, 6, 180, 102)) for frame in take(0)[7:])
    assert CUSTOMARY.matches(first, repost)
    assert not LOOSEST.matches(first, second)
    assert not LOOSEST.matches(repost, second)


def test_the_samples_reordered_take_is_not_another_take(made_sample):
    names = "take-3.mp4", "take-3-reorder.mp4"
    assert CUSTOMARY.matches(*(made_sample / "videos" / name for name in names))


def lecture(seeds, size=(480, 270)):
    slides = [slide(seed).resize(size, Image.Resampling.LANCZOS) for seed in seeds]
    return encoded([each for each in slides for _ in range(8)], rate=2)


def test_lectures_on_one_template_do_not_match_though_copies_of_one_do():
    first, other = lecture([0, 1, 2, 3]), lecture([4, 5, 6, 7])
    assert PLAIN.matches(first, other)
    assert not LOOSEST.matches(first, other)
    assert CUSTOMARY.matches(first, lecture([0, 1, 2, 3], size=(320, 180)))
    assert CUSTOMARY.matches(first, lecture([2, 0, 3, 1]))


def song(samples, **options):
    return fingerprint([scene(3)] * 24, rate=2, sound=samples, **options)


def test_songs_on_one_cover_match_only_if_they_are_one_song_or_one_is_silent():
    first = song(tune(0))
    assert not LOOSEST.matches(first, song(tune(1)))
    assert CUSTOMARY.matches(first, song(tune(0)[7001:] / 3, crf=34))
    assert CUSTOMARY.matches(first, song(None))


def test_a_hum_is_the_same_sound_wherever_it_is_cut_and_another_hum_is_not():
    def hum(pitch):
        return np.sin(2 * np.pi * pitch * np.arange(12 * sound.RATE) / sound.RATE, dtype="f4") / 4

    assert CUSTOMARY.matches(song(hum(440)), song(hum(440)[3001:], crf=34))
    assert not LOOSEST.matches(song(hum(440)), song(tune(0)))


def test_other_sound_does_not_part_copies_whose_picture_moves():
    first, dubbed = (fingerprint(outing(0), sound=tune(seed, 8)) for seed in (0, 1))
    assert CUSTOMARY.matches(first, dubbed)


@pytest.mark.parametrize("frames", [1, 2, 5, RATE + 1])
@pytest.mark.parametrize("size", [(16, 16), (256, 16), (256, 144)])
def test_a_very_short_or_small_video_matches_its_copy(frames, size):
    shown = [frame.resize(size) for frame in outing(0)[:frames]]
    assert LOOSEST.matches(fingerprint(shown), fingerprint(shown, crf=20))
