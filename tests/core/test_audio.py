"""dense+audio: the sound lines two videos up, and the picture must then agree."""

import re
from itertools import combinations
from random import Random

import numpy as np
import pytest
from PIL import ImageOps

import calib
from calib.core.media import sound
from calib.core.media.opening import reading_video
from calib.core.media.synthetic import footage
from calib.core.recipes.video import peaks
from calib.core.verifiers.frames.audio import Landmarks, SoundSearch, same_sound
from tests.making import RATE, film, named_pairs, press, scene, shot, shown, tune, video

pytestmark = pytest.mark.slow

CUT = 17  # frames; off the half-second beat


def reframed(frames):
    return [ImageOps.mirror(frame.crop((70, 10, 166, 70))) for frame in frames]


def room(seed):
    return footage.fixed_camera(scene(0), Random(seed), seconds=12, rate=RATE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, song = tmp_path_factory.mktemp("sound"), tune(0)
    later = song[CUT * sound.RATE // RATE :]
    noisy = 0.3 * later + np.random.default_rng(0).normal(0, 0.01, later.size).astype(np.float32)
    for name, (frames, track) in {
        "film.mp4": (film(0), song),
        "film-reframed.mkv": (reframed(film(0)[CUT:]), noisy),
        "dubbed.mp4": (film(1), song),
        "room-1.mp4": (room(1), song),
        "room-2.mp4": (room(2), song),
        "still-1.mp4": ([scene(1)] * 60, song[:40_000]),
        "still-2.mp4": ([scene(2)] * 60, song[:40_000]),
        "silent.mp4": (film(2), 0 * song),
        "silent-reframed.mp4": (reframed(film(2)), 0 * song),
        "mute.mp4": (shot(3), None),
    }.items():
        video(folder / name, frames, sound=track)
    return folder


def test_a_mirrored_crop_is_found_and_neither_music_nor_silence_makes_a_match(folder):
    assert calib.scan(folder).pairs(th=10).empty
    lib = calib.scan(folder, video_recipe="dense+audio")
    for th, cutoff in ((10, 0.6), (16, 0.2)):
        pairs = lib.pairs(th=th, cutoff=cutoff)
        assert named_pairs(pairs) == {("film-reframed.mkv", "film.mp4")}
    assert pairs.a_in_b[0] > 0.9 > pairs.b_in_a[0] > 0.7
    assert lib.lookup(folder / "film.mp4", th=10).path.tolist() == ["film.mp4", "film-reframed.mkv"]


def test_it_is_labelled_with_its_sound_and_exported(folder):
    lib = calib.scan(folder, video_recipe="dense+audio")
    widget = lib.label()
    gallery = widget.gallery
    assert sorted(shown(widget)) == ["film-reframed.mkv", "film.mp4"]

    def pair(a, b):
        return gallery.pair(gallery.number(a), gallery.number(b))

    both = pair("film.mp4", "film-reframed.mkv")
    assert re.fullmatch("the same for (9|10|11) seconds", both["sound"])
    assert both["sides"][1]["plays"][0] == pytest.approx(CUT / RATE, abs=0.15)
    assert pair("film.mp4", "silent.mp4")["sound"] == "one is silent"
    assert pair("mute.mp4", "silent.mp4")["sound"] == "both are silent"
    press(widget, "same")
    config = calib.load_config(lib.export())
    assert config.certified and config.recipe == "dense+audio"
    assert config.matches(folder / "film-reframed.mkv", folder / "film.mp4")
    assert not config.matches(folder / "dubbed.mp4", folder / "film.mp4")


def test_sound_is_on_the_pictures_clock(folder):
    for name, start in (("film.mp4", 0), ("film-reframed.mkv", CUT / RATE)):
        with reading_video(folder / name) as clip:
            found = Landmarks.of(peaks.find_peaks(clip.sound()))
        heard = same_sound(found, Landmarks.of(peaks.find_peaks([tune(0)])))[0]
        assert heard.offset == pytest.approx(start, abs=0.15)


def test_long_sound_in_small_pieces_keeps_its_time(monkeypatch):
    whole = peaks.find_peaks([tune(1)])
    monkeypatch.setattr(peaks, "_STRETCH_BEATS", 200)
    pieced = peaks.find_peaks(np.array_split(tune(1), 97))
    assert set(whole.tolist()) <= set(pieced.tolist()) and pieced.size < 1.2 * whole.size


def test_the_search_misses_no_pair_that_is_heard():
    tracks = [tune(0), tune(0)[12_345:], tune(1), tune(0)[:24_000], np.append(tune(2), tune(1))]
    tracks += [np.zeros(0, np.float32), np.sin(np.arange(80_000, dtype=np.float32))]
    marks = [Landmarks.of(peaks.find_peaks([track])) for track in [*tracks, tracks[-1]]]
    heard = {(a, b) for a, b in combinations(range(8), 2) if same_sound(marks[a], marks[b])}
    search = SoundSearch(marks)
    assert heard <= {(a, b) for a in range(8) for b in search.shortlist(marks[a], first=a + 1)}
    assert heard - {(6, 7)} == {(0, 1), (0, 3), (1, 3), (2, 4)}


def test_damaged_sound_costs_only_the_sound(folder, work):
    data = bytearray((folder / "film.mp4").read_bytes())
    end = data.rindex(b"moov") - 8
    data[end - 9000 : end - 3000] = Random(0).randbytes(6000)
    (work / "damaged.mp4").write_bytes(data)
    assert calib.fingerprint("damaged.mp4", video_recipe="dense+audio").hash
