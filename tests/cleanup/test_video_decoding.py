"""How much of two videos their comparison decodes, and what it must notice all the same."""

import tracemalloc
from collections import Counter
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import ImageDraw

import calib
from calib.cleanup.versions import soundtracks, tapes
from calib.cleanup.versions.differences import Aspect, Difference
from calib.cleanup.versions.reels import Reel
from calib.cleanup.versions.videos import compare_videos
from calib.core.media.selective_decoding import SelectiveDecoder
from calib.core.media.videos import Movie
from tests.making import RATE, photo, remux, tune, video

pytestmark = pytest.mark.slow

SECONDS = 16
FRAMES = SECONDS * RATE
# Reading a file's headers takes its first frame, and so does setting those beside another's.
OPENING = 2


@pytest.fixture
def decoded(monkeypatch):
    """The number of frames that have been decoded of each file.

    Those that were "selected" from either are counted apart, as is each decoding of "sound".
    """
    counts = Counter()
    frames, sound, take = Movie._decoded, Movie.sound, SelectiveDecoder._take

    def counted_frames(movie, *arguments):
        for frame in frames(movie, *arguments):
            counts[Path(movie._file.name).name] += 1
            yield frame

    def counted_sound(movie, **options):
        counts["sound"] += 1
        return sound(movie, **options)

    def counted_take(decoder, taken):
        counts["selected"] += len(taken)
        take(decoder, taken)

    monkeypatch.setattr(SelectiveDecoder, "_take", counted_take)
    monkeypatch.setattr(Movie, "_decoded", counted_frames)
    monkeypatch.setattr(Movie, "sound", counted_sound)
    return counts


def pan(seconds=SECONDS):
    wide = photo(0, (160 + seconds * RATE, 120))
    return [wide.crop((n, 0, n + 160, 120)) for n in range(seconds * RATE)]


def with_logo(frames, *, since):
    for frame in frames[since * RATE :]:
        ImageDraw.Draw(frame).rectangle((10, 10, 30, 22), "white", outline="black", width=3)
    return frames


def compared(first, second, **options):
    reels = (Reel(Path(path)) for path in (first, second))
    return compare_videos(*reels, starts=(0, 0), reach=1, **options)


def remux_with_sound(source, target, *, delay=0):
    with av.open(source) as old, av.open(target, "w") as new:
        streams = [new.add_stream_from_template(stream) for stream in old.streams]
        for packet in filter(lambda packet: packet.size, old.demux()):
            if packet.stream.type == "audio":
                packet.pts = packet.dts = packet.pts + int(delay / packet.time_base)
            packet.stream = streams[packet.stream_index]
            new.mux(packet)
    return target


def test_a_pair_is_decoded_once_and_reports_how_far_it_is(decoded):
    shares = []
    found = compared(video("a.mp4", pan()), video("b.mp4", pan(), crf=18), report=shares.append)
    assert found.differences == (Difference(Aspect.DOUBT),)
    assert FRAMES <= decoded["a.mp4"] == decoded["b.mp4"] <= FRAMES + OPENING
    assert shares == sorted(shares) and len(set(shares)) > 10 and shares[-1] == 1


@pytest.mark.parametrize("since", [0, 8])
def test_a_comparison_stops_at_the_first_change(decoded, since):
    found = compared(video("a.mp4", pan()), video("b.mp4", with_logo(pan(), since=since)))
    assert found.differences == (Difference(Aspect.PART),)
    assert max(decoded.values()) < (since + 5) * RATE


def test_a_comparison_that_stops_early_still_tells_length_and_sound():
    video("a.mp4", pan(), sound=tune(0, SECONDS))
    found = compared("a.mp4", video("b.mp4", with_logo(pan(), since=0)[: FRAMES // 2]))
    assert {Difference(Aspect.FOOTAGE, 0), Difference(Aspect.ANY_SOUND, 0)} < set(found.differences)


def test_a_spare_copy_takes_less_than_one_more_pass(decoded):
    video("a.mp4", pan())
    remux("a.mp4", "a.mov", prepare=lambda stream: stream.container.metadata.update(model="Test"))
    assert compared("a.mov", video("b.mp4", pan(), crf=18)).holds
    assert max(decoded["a.mov"], decoded["b.mp4"]) <= FRAMES + OPENING
    assert 0 < decoded["selected"] < 2 * FRAMES


def test_a_remux_is_not_decoded(decoded):
    video("a.mp4", pan(), sound=tune(0, SECONDS))
    assert compared("a.mp4", remux_with_sound("a.mp4", "a.mkv")).differences == ()
    assert decoded == {"a.mp4": OPENING, "a.mkv": OPENING}


def test_the_same_packets_are_not_spare_if_they_play_otherwise():
    video("a.mp4", pan(4), sound=tune(0, 4))
    late = remux_with_sound("a.mp4", "late.mkv", delay=0.3)
    assert Difference(Aspect.SYNC) in compared("a.mp4", late).differences
    remux("a.mp4", "slow.mp4", clock=lambda seconds: 1.2 * seconds)
    remux("a.mp4", "halting.mp4", clock=lambda seconds: seconds + 2 * (seconds > 2))
    data = Path(remux("a.mp4", "plain.mp4")).read_bytes()
    # The track's matrix comes after the file's.
    upright, upside_down = (
        np.array([sign << 16, 0, 0, 0, sign << 16], ">i4").tobytes() for sign in (1, -1)
    )
    Path("turned.mp4").write_bytes(upside_down.join(data.rsplit(upright, 1)))
    assert compared("a.mp4", "plain.mp4").holds
    for copy in ("slow.mp4", "halting.mp4", "turned.mp4"):
        assert not compared("a.mp4", copy).holds, copy


def test_each_video_of_a_group_is_decoded_once(decoded):
    Path("media").mkdir()
    names = [f"{crf}.mp4" for crf in (16, 18, 20, 22)]
    for name in names:
        video(f"media/{name}", pan(), crf=int(name[:2]), sound=tune(0, SECONDS))
    lib = calib.scan("media")
    decoded.clear()
    table = lib.groups(th=16, cutoff=0.5)
    assert sorted(table.path) == names and table.group.nunique() == 1
    assert all(FRAMES <= decoded[name] <= FRAMES + OPENING for name in names), decoded
    assert decoded["sound"] <= len(names)


def test_what_does_not_fit_on_a_tape_is_decoded_again(monkeypatch):
    monkeypatch.setattr(tapes, "_MOST_BYTES", 50_000)
    tape = Reel(Path(video("a.mp4", pan(3)))).tape((0, 0, 1, 1))
    first, second = ([(shown.time, shown.pixels.sum()) for shown, _ in tape.play()] for _ in "12")
    assert first == second and len(first) == 3 * RATE
    assert 0 < sum(frame is None for _, frame in tape.play()) < len(first)


@pytest.mark.parametrize("start", [1.0, 3.97, 6.5])
def test_a_beep_is_heard_in_any_block_of_a_soundtrack(monkeypatch, start):
    monkeypatch.setattr(soundtracks, "_BLOCK", 100)
    sound = tune(0, 8)
    video("a.mp4", pan(8), sound=sound)
    assert compared("a.mp4", video("b.mp4", pan(8), sound=0.95 * sound)).differences == (
        Difference(Aspect.DOUBT),
    )
    at = round(8000 * start)
    sound[at : at + 800] += 0.1 * np.sin(np.arange(800) * 2.7)
    found = compared("a.mp4", video("b.mp4", pan(8), sound=sound))
    assert Difference(Aspect.SOUND, 1) in found.differences


def test_a_longer_pair_takes_hardly_more_memory():
    peaks = []
    for repeats in (1, 1, 6):  # the first loads modules
        paths = [video(f"{crf}.mp4", pan() * repeats, crf=crf) for crf in (18, 24)]
        tracemalloc.start()
        compared(*paths)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
