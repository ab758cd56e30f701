"""Clocks, rotation and variable frame rate are in test_video_reading."""

import shutil
import socket
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import ImageOps

import calib
from tests.making import RATE, film, picture, remux, shot, video

pytestmark = pytest.mark.slow

CONTAINERS = {
    "fast.mp4": {"options": {"movflags": "faststart"}},
    "fragments.mp4": {"options": {"movflags": "frag_keyframe+empty_moov"}},
    "a.mkv": {},
    "live.mkv": {"options": {"live": "1"}},
    "a.ts": {},
    "a.m2ts": {},
    "a.flv": {},
    "a.avi": {},
    "a.wmv": {},
    "a.ogv": {},
}


@pytest.fixture
def source(made_clips):
    return made_clips / "0.mp4"


def made(name, source):
    if name.endswith("ogv"):
        with av.open(name, "w") as container:
            add_frames(container, film(0), "libvpx")
        return Path(name)
    if name.endswith(("avi", "wmv")):
        return Path(video(name, film(0), codec="mpeg4"))
    return Path(remux(source, name, **CONTAINERS[name]))


def matches(a, b):
    prints = [calib.fingerprint(path) for path in (a, b)]
    return calib.Rule("dense+patches", 10, 0.6, "smaller").matches(*prints)


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_whole_video_matches_and_a_half_copied_one_is_partial(name, source):
    path = made(name, source)
    assert calib.fingerprint(path).damage is None and matches(path, source)
    whole = path.read_bytes()
    for kept in (len(whole) // 2 + 1, len(whole) * 94 // 100):
        path.write_bytes(whole[:kept])
        assert calib.fingerprint(path).damage, kept


@pytest.mark.parametrize("name", ["fast.mp4", "a.mkv", "live.mkv", "a.ts", "a.flv", "a.avi"])
def test_a_download_that_reserved_its_space_and_stopped_is_partial(name, source):
    path = made(name, source)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    assert calib.fingerprint(path).damage


@pytest.mark.parametrize(("lost", "partial"), [(0.02, False), (0.5, True)])
def test_damaged_packets_are_stepped_over(source, lost, partial):
    data = bytearray(source.read_bytes())
    start, count = len(data) // 4, int(len(data) * lost)
    data[start : start + count] = bytes(count)
    Path("bad.mp4").write_bytes(data)
    result = calib.fingerprint("bad.mp4")
    assert result.seconds == pytest.approx(12, abs=0.5) and bool(result.damage) == partial
    assert partial or matches("bad.mp4", source)


def test_an_avi_that_was_written_live_is_whole():
    with Path("live.avi").open("wb") as file:
        pipe = SimpleNamespace(write=file.write)
        with av.open(pipe, "w", format="avi") as container:
            add_frames(container, film(0))
    assert calib.fingerprint("live.avi").damage is None


def test_a_lossless_trim_that_hides_the_only_keyframe_gets_a_fingerprint():
    trimmed = remux(video("a.mp4", shot(0)), "b.mp4", clock=lambda seconds: seconds - 1)
    result = calib.fingerprint(trimmed, video_recipe="keyframes")
    assert result.hash and result.seconds == pytest.approx(3, abs=0.1) and not result.damage


def test_a_tag_that_is_not_utf8(source):
    with av.open("tagged.avi", "w") as container:
        container.metadata["title"] = "cafe!"
        add_frames(container, film(0))
    Path("tagged.avi").write_bytes(Path("tagged.avi").read_bytes().replace(b"cafe!", b"caf\xe9!"))
    assert matches("tagged.avi", source)


def add_frames(container, frames, codec="mpeg4", pixels="yuv420p"):
    stream = container.add_stream(codec, RATE)
    encoder = stream.codec_context
    (encoder.width, encoder.height), encoder.pix_fmt = frames[0].size, pixels
    if codec == "mjpeg":
        stream.disposition = av.stream.Disposition.attached_pic.value
    for frame in [*map(av.VideoFrame.from_image, frames), None]:
        container.mux(stream.encode(frame))


def with_sound(name, seconds, *frames, **options):
    with av.open(name, "w") as container:
        sound = container.add_stream("aac", 8000, layout="mono")
        if frames:
            add_frames(container, frames, **options)
        silence = np.zeros((1, 8000 * seconds), np.float32)
        samples = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
        samples.sample_rate, samples.pts = 8000, 0
        container.mux([*sound.encode(samples), *sound.encode()])
    return name


def test_cover_art_is_no_video():
    covered = with_sound("song.mp4", 2, picture(0), codec="mjpeg", pixels="yuvj420p")
    for name in (covered, with_sound("talk.mp4", 2)):
        with pytest.raises(calib.UnreadableFile, match="no moving picture"):
            calib.fingerprint(name)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_outlasts_the_picture_is_no_damage(name, source):
    assert calib.fingerprint(with_sound(name, 30, *film(0))).damage is None
    assert matches(name, source)


def test_black_bars_a_change_of_size_and_no_timestamps(source):
    video("boxed.mp4", [ImageOps.pad(frame, (192, 340)) for frame in film(0)])
    first, second = video("1.ts", film(0)[:72]), video("2.ts", [f.reduce(2) for f in film(0)[72:]])
    Path("joined.ts").write_bytes(Path(first).read_bytes() + Path(second).read_bytes())
    for name in ("boxed.mp4", "joined.ts", video("bare.h264", film(0))):
        assert matches(name, source), name


@pytest.mark.parametrize("rate", [6, 12, 30])
def test_a_bare_stream_keeps_its_speed(rate):
    assert calib.fingerprint(video("a.h264", film(0), rate)).seconds == pytest.approx(144 / rate)


def test_a_video_saved_under_a_pictures_name(source):
    assert matches(shutil.copy(source, "funny.gif"), source)


def test_a_playlist_is_followed_neither_to_a_file_nor_to_the_network(work, source):
    remux(source, "part.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/part.ts"
        for n, target in enumerate(["part.ts", address]):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:12\n#EXTINF:12,\n{target}\n"
            (work / f"live{n}.mp4").write_text(hls)
            (work / f"hls{n}.ts").write_text(f"{hls}#EXT-X-ENDLIST\n")
            (work / f"concat{n}.mp4").write_text(f"ffconcat version 1.0\nfile {target}\n")
        files = calib.scan(work, timeout=10).files().query("path != 'part.ts'")
        assert len(files) == 6 and files.reason.str.startswith("not a video").all()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
