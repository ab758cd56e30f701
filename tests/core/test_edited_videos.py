"""Copies at another speed, inside bars, or behind a poster."""

from random import Random

import av
import numpy as np
import pytest
from PIL import ImageDraw, ImageOps

import calib
from calib.core.media.bars import without_bars
from calib.core.media.previews import stills
from calib.core.media.synthetic import footage
from calib.core.recipes.registry import recipe_named
from calib.ui.gallery import Gallery
from tests.making import RATE, picture, shot, video


def take(seed, seconds=10):
    return list(footage.fixed_camera(picture(0), Random(seed), seconds=seconds, rate=RATE))


def slowed(frames, times):
    return [frame for frame in frames for _ in range(times)]


def scores(*clips):
    return calib.matrix([video(f"{n}.mp4", frames) for n, frames in enumerate(clips)]).scores


@pytest.mark.slow
def test_other_speeds_match_and_other_takes_do_not(tmp_path):
    (folder := tmp_path / "clips").mkdir()
    one, other = take(1), take(2)
    copies = {
        "quarter": slowed(one, 4),
        "twice": one[::2],
        "thrice": slowed(one, 3),
        "middle": one[:24] + slowed(one[24:96], 8) + one[96:],
    }
    for name, frames in (copies | {"own": one, "other": other, "slow": slowed(take(3), 4)}).items():
        video(folder / f"{name}.mp4", frames)
    lib = calib.scan(folder)
    pairs = lib.pairs(th=10, cutoff=0.6)
    matched = {frozenset(pair) for pair in zip(pairs.a, pairs.b, strict=True)}
    assert all({"own.mp4", f"{name}.mp4"} in matched for name in copies)
    assert not {"other.mp4", "slow.mp4"} & set().union(*matched)

    # The index, in both directions, finds what comparing every pair does.
    names = lib.files().path.tolist()
    matrix = calib.matrix([folder / name for name in names]).scores
    every = np.argwhere(np.triu(np.maximum(matrix, matrix.T) >= 0.6, 1))
    assert matched == {frozenset(names[n] for n in pair) for pair in every}
    for outside, inside in ((one, "quarter.mp4"), (copies["quarter"], "own.mp4")):
        assert inside in set(lib.lookup(video("new.mkv", outside), th=10, cutoff=0.6).path)

    groups = lib.groups(th=10, cutoff=0.6)
    assert not groups.spare.any() and groups.reason.str.contains("another speed").any()
    gallery = Gallery(lib._current.now())
    for name, tempos in (("quarter", [1, 4]), ("thrice", [1, 3]), ("twice", [2, 1])):
        sides = gallery.pair(gallery.number("own.mp4"), gallery.number(f"{name}.mp4"))["sides"]
        assert [side["tempo"] for side in sides] == tempos
        assert sides[0]["plays"] == pytest.approx(sides[1]["plays"], abs=0.3)


def test_a_fingerprint_without_other_tempos_still_compares():
    metric = recipe_named("dense").metric
    stored = calib.fingerprint(video("a.mp4", take(1)), video_recipe="dense").hash
    at_speed, twice, *faster = metric.frames(stored)
    assert (len(at_speed), len(twice), *map(len, faster)) == (20, 10, 0, 0)
    files = [calib.Fingerprint("dense", b"", value) for value in (at_speed.tobytes(), stored)]
    assert (calib.Rule("dense", 0, 1).matcher.scores(files, [0]).by_side == 1).all()


def subtitled(frames):
    for number, frame in enumerate(frames):
        barred = ImageOps.expand(frame, (0, 30))
        lines = [
            "We should have left before the rain.\nNobody told me about it.",
            "Then we go round.",
        ]
        place = barred.width / 2, barred.height - 3
        ImageDraw.Draw(barred).text(place, lines[number // 30 % 2], anchor="md", font_size=13)
        yield barred


def test_bars_on_one_side_with_subtitles_or_for_one_scene_hide_no_copy():
    plain = shot(0)
    sides = [(0, 0, 0, 60), (0, 90, 0, 0), (80, 0, 0, 0), (0, 40, 100, 0)]
    narrow = [ImageOps.pad(frame.resize((120, 120)), footage.SIZE) for frame in plain]
    copies = [[ImageOps.expand(frame, bars) for frame in plain] for bars in sides]
    found = scores(
        plain, *copies, list(subtitled(plain)), shot(1) + narrow + shot(2), list(subtitled(shot(3)))
    )
    assert found[0, :-1].min() >= 0.75 and found[-1, :-1].max() == 0


def test_a_dark_part_of_the_picture_and_a_passing_edge_are_no_bars():
    frames = np.array([np.asarray(frame.convert("L").resize((128, 128))) for frame in shot(0)])
    fading = (frames * np.linspace(-0.5, 1, 128).clip(0)[:, None] ** 2).astype(np.uint8)
    wiped = frames.copy()
    for number, frame in enumerate(wiped):
        frame[:, : 2 * number] = 0
    for unbarred in (fading, wiped, 0 * frames):
        assert (without_bars(unbarred, shortest=12) == unbarred).all()


@pytest.mark.parametrize("container", ["mkv", "mov"])
@pytest.mark.parametrize("first", ["poster", "angle"])
def test_the_default_track_is_read(container, first):
    leading = [picture(5).resize(footage.SIZE)] if first == "poster" else shot(5, 2)
    for name in "ab":
        with av.open(f"{name}.{container}", "w") as file:
            streams = [file.add_stream("libx264", RATE) for _ in range(2)]
            streams[1].disposition = av.stream.Disposition.default
            for stream in streams:
                stream.codec_context.width, stream.codec_context.height = footage.SIZE
            for stream, frames in zip(streams, (leading, shot(name, 2)), strict=True):
                for frame in [*map(av.VideoFrame.from_image, frames), None]:
                    file.mux(stream.encode(frame))
    files = [f"a.{container}", video("a.mp4", shot("a", 2)), f"b.{container}"]
    assert calib.matrix(files).scores[0].tolist() == [1, 1, 0]


@pytest.mark.parametrize("matrix", [3, 8, 10, 12, 13, 14])
def test_any_colour_matrix_is_read_and_shown(matrix, work):
    with av.open("tagged.mkv", "w") as file:
        stream = file.add_stream("libx264", RATE)
        stream.codec_context.width, stream.codec_context.height = footage.SIZE
        stream.codec_context.colorspace = matrix
        for image in shot(0, 1):
            (
                frame := av.VideoFrame.from_image(image).reformat(format="yuv420p")
            ).colorspace = matrix
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    with av.open("tagged.mkv") as file:
        assert next(file.decode()).colorspace in (matrix, 2 * (matrix == 3))
    for recipe in ("dense", "buckets"):
        files = ["tagged.mkv", video("plain.mp4", shot(0, 1))]
        assert calib.matrix(files, video_recipe=recipe).scores.min() == 1
    assert next(stills(work / "tagged.mkv", [0], side=64)).startswith(b"\xff\xd8")
