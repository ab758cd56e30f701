import os
import shutil
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import calib
from calib.core.media import videos
from calib.core.media.opening import reading_video
from calib.core.recipes.image.hashes import dhash
from calib.core.recipes.registry import recipe_named
from tests.making import RATE, film, picture, remux, shot, video

pytestmark = pytest.mark.slow


def reel(path, recipe):
    stored = calib.fingerprint(path, video_recipe=recipe).hash
    return recipe_named(recipe).metric.frames(stored)[0]


def hashes(frames):
    return [frame["hash"].tobytes() for frame in frames]


def picked_by_the_fps_filter(path, seconds, size):
    with av.open(str(path)) as container:
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_buffer(template=container.streams.video[0]),
            graph.add("fps", str(1 / Fraction(str(seconds)))),
            graph.add("buffersink"),
        ).configure()
        for frame in [*container.decode(video=0), None]:
            graph.push(frame)
    picked = []
    with pytest.raises(av.EOFError):
        while True:
            picked.append(dhash(graph.pull().to_image(interpolation="BICUBIC"), size=size))
    return picked


@pytest.mark.parametrize(
    ("recipe", "seconds", "size", "rate", "frames"),
    [
        ("buckets", 5, 8, 10, 144),
        ("buckets", 5, 8, 11, 136),
        ("buckets-12@2s", 2, 12, 12, 144),
        ("buckets-16@0.3s", 0.3, 16, 25, 90),
    ],
)
def test_buckets_are_the_frames_that_ffmpegs_fps_filter_picks(recipe, seconds, size, rate, frames):
    video("a.mp4", film(0)[:frames], rate)
    expected = picked_by_the_fps_filter("a.mp4", seconds, size)
    assert len(set(expected)) > 1 and hashes(reel("a.mp4", recipe)) == expected


def test_keyframes_are_the_encoders():
    with av.open(video("a.mp4", film(0), codec="mpeg4")) as container:
        keys = [frame.time for frame in container.decode(video=0) if frame.key_frame]
    assert 3 < len(keys) < 40 and reel("a.mp4", "keyframes")["time"] == pytest.approx(keys)


@pytest.mark.parametrize("recipe", ["dense", "dense-16", "buckets", "keyframes-12"])
@pytest.mark.parametrize("frames", [1, RATE])
def test_the_shortest_clip_gets_a_fingerprint(recipe, frames):
    assert len(reel(video("a.mp4", shot(0)[:frames]), recipe)) >= 1


def test_only_dense_drops_flat_frames():
    video("black.mp4", [Image.new("RGB", (64, 48))] * 70)
    assert calib.fingerprint("black.mp4").hash is None
    assert hashes(reel("black.mp4", "buckets")) == [bytes(8)]


def test_dense_goes_on_across_its_stretches():
    frames = film(0)
    video("long.mp4", frames * 3, rate=1)
    times = reel("long.mp4", "dense")["time"]
    assert len(times) == 2 * 3 * len(frames) and np.allclose(np.diff(times), 0.5)


def test_late_and_restarting_clocks_count_from_the_first_frame():
    first, second = video("1.mp4", film(0)), video("2.mp4", film(1))
    late = remux(first, "late.ts", clock=lambda seconds: seconds + 3600)
    assert hashes(reel(late, "dense")) == hashes(reel(first, "dense"))
    Path("joined.ts").write_bytes(
        Path(late).read_bytes() + Path(remux(second, "2.ts")).read_bytes()
    )
    assert len(reel("joined.ts", "dense")) == 48
    assert calib.matrix([second, "joined.ts"]).scores[0, 1] > 0.9


def test_a_frame_is_held_until_the_next():
    slides = video("slides.mp4", [picture(n) for n in range(4)], rate=1, codec="mpeg4")
    sparse = remux(slides, "sparse.mkv", clock=lambda seconds: seconds * 10)
    first, second, third = hashes(reel(slides, "buckets@1s"))[:3]
    assert hashes(reel(sparse, "buckets")) == [first, first, second, second, third, third]


def test_a_clock_that_claims_days_is_refused():
    sparse = remux(video("a.mp4", shot(0), codec="mpeg4"), "b.mkv", clock=lambda s: s * 10**7)
    with pytest.raises(calib.UnreadableFile, match="longer than 24 hours"):
        calib.fingerprint(sparse)


@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(90, False), (180, False), (270, False), (0, True)]
)
def test_the_display_matrix_is_applied(degrees, mirrored):
    frames = [frame.rotate(-degrees, expand=True) for frame in shot(0)]
    frames = [f.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else f for f in frames]
    turned = remux(
        video("stored.mp4", frames),
        "turned.mp4",
        prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored),
    )
    files = [video("upright.mp4", shot(0)), turned, "stored.mp4"]
    scores = calib.matrix(files, video_recipe="dense").scores  # patches find either
    assert (scores[0, 1], scores[0, 2]) == (1, 0)


def test_bad_videos_are_listed_and_a_cut_off_one_is_partial(clips):
    whole = (clips / "cut/0.mkv").read_bytes()
    (clips / "half.mkv").write_bytes(whole[: len(whole) // 2])
    (clips / "no-index.mp4").write_bytes((clips / "0.mp4").read_bytes()[:5000])
    (clips / "list.mp4").write_text("ffconcat version 1.0\nfile 0.mp4\n")
    (clips / "code.ts").write_text("export const answer: number = 42;\n" * 50)
    os.mkfifo(clips / "pipe.mp4")
    shutil.copy(clips / "1.mp4", clips / "take1:final.MP4")
    picture(0).save(clips / "picture.mp4", "JPEG")
    files = calib.scan(clips).files().set_index("path")
    skipped = files.query("status == 'skipped'")
    assert set(skipped.index) == {"no-index.mp4", "list.mp4", "code.ts", "pipe.mp4"}
    assert set(skipped.kind) == {"video"} and files.kind["picture.mp4"] == "image"
    assert files.status["half.mkv"] == "partial" and "of its 11 seconds" in files.reason["half.mkv"]
    assert (
        files.status["take1:final.MP4"] == "ok"
        and files.query("kind == 'video'")["hash"].isna().all()
    )


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_an_animation_is_a_video(suffix):
    first, *rest = shot(0)[::2]
    first.save(f"a.{suffix}", save_all=True, append_images=rest, duration=170)
    result = calib.matrix([f"a.{suffix}", video("a.mp4", shot(0))])
    assert result.kinds == ["video", "video"] and result.matches.all()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.h264"])
def test_seeking_finds_the_frame_that_reading_through_does(name):
    video(name, [frame for seed in range(14) for frame in film(seed)], rate=25)
    times = [0.2, 1, 31.5, 33, 60, 79, 500]
    with reading_video(Path(name)) as movie:
        every = [(frame.time, frame.grey(8).tobytes()) for frame in movie.frames()]
        sought = [frame.grey(8).tobytes() for frame in videos.frames_at(movie, times)]
    assert sought == [[pixels for at, pixels in every if at <= time + 1e-3][-1] for time in times]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"video_recipe": "phash"}, "recipe for pictures"),
        ({"recipe": "dense"}, "recipe for videos"),
        ({"bucket_sec": 2}, "has no buckets"),
        ({"video_recipe": "buckets", "bucket_sec": 0}, "from 0.1"),
    ],
)
def test_a_bad_recipe_is_refused_before_anything_is_stored(clips, work, options, cause):
    with pytest.raises(calib.BadInput, match=cause):
        calib.scan(clips, **options)
    assert not (work / "data").exists()
