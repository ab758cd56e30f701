"""How much of two videos their comparison decodes, and what it must notice all the same."""

import tracemalloc
from collections import Counter
from pathlib import Path

import av
import numpy as np
import pytest
from av.video.reformatter import ColorRange, VideoReformatter
from PIL import Image, ImageDraw

import calib
from calib.cleanup.versions import first_pass, local_changes, soundtracks, tapes
from calib.cleanup.versions.differences import Aspect, Difference
from calib.cleanup.versions.framing import WHOLE
from calib.cleanup.versions.miniatures import SIDE, grey_square, miniature
from calib.cleanup.versions.reels import Reel
from calib.cleanup.versions.videos import compare_videos
from calib.core.media.opening import reading_video
from calib.core.media.selective_decoding import SelectiveDecoder
from calib.core.media.videos import Display, Frame, Movie, all_frames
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


def from_camera(frames):
    video("a.mp4", frames)
    return remux(
        "a.mp4", "a.mov", prepare=lambda stream: stream.container.metadata.update(model="Test")
    )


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


def test_a_likely_copy_is_found_spare_in_one_pass(decoded):
    assert compared(from_camera(pan()), video("b.mp4", pan(), crf=18)).holds
    assert max(decoded["a.mov"], decoded["b.mp4"]) <= FRAMES + OPENING
    assert decoded["selected"] == 0


def test_a_likely_copy_is_measured_at_full_size_at_five_moments_only():
    reels = [Reel(Path(path)) for path in (from_camera(pan()), video("b.mp4", pan(), crf=18))]
    assert compare_videos(*reels, starts=(0, 0), reach=1).holds
    assert [len(reel.tape(WHOLE).looks) for reel in reels] == [5, 5]


def test_a_spare_copy_too_large_to_hold_takes_less_than_one_more_pass(decoded, monkeypatch):
    monkeypatch.setattr(first_pass, "_MOST_BYTES", 100_000)
    assert compared(from_camera(pan()), video("b.mp4", pan(), crf=18)).holds
    assert max(decoded["a.mov"], decoded["b.mp4"]) <= FRAMES + OPENING
    assert 0 < decoded["selected"] < 2 * FRAMES


@pytest.mark.parametrize(("copy_side", "skipped"), [(1, 0), (0, 0), (1, 2), (0, 2)])
def test_the_first_pass_looks_at_the_frames_that_a_second_would(monkeypatch, copy_side, skipped):
    paths = [from_camera(pan(6))]
    paths.insert(copy_side, video("b.mp4", pan(6)[skipped * RATE :], crf=18))
    starts = [skipped if side == copy_side else 0 for side in range(2)]
    add = local_changes.CloseLook.add
    added = []

    def noted_add(look, frame, candidates):
        added[-1].append([each.time for each in (frame, *candidates)])
        add(look, frame, candidates)

    monkeypatch.setattr(local_changes.CloseLook, "add", noted_add)
    for room in (first_pass._MOST_BYTES, 0):
        monkeypatch.setattr(first_pass, "_MOST_BYTES", room)
        added.append([])
        compare_videos(*(Reel(Path(path)) for path in paths), starts=starts, reach=1)
    assert added[0] == added[1] and len(added[0]) > 10


def test_a_faint_mark_is_seen_in_the_first_pass(decoded):
    marked = pan()
    for frame in marked[8 * RATE :]:
        frame.paste(frame.crop((70, 50, 75, 55)).point(lambda level: level - 18), (70, 50))
    found = compared(from_camera(pan()), video("b.mp4", marked, crf=18))
    assert Difference(Aspect.PART) in found.differences
    assert FRAMES <= decoded["b.mp4"] <= FRAMES + OPENING  # the search itself did not stop at it
    assert decoded["selected"] == 0


@pytest.mark.parametrize("size", [(1920, 1080), (960, 540), (1082, 1446), (1001, 1001)])
@pytest.mark.parametrize("levels", [ColorRange.UNSPECIFIED, ColorRange.MPEG, ColorRange.JPEG])
@pytest.mark.parametrize("layout", ["yuv420p", "yuvj420p", "yuv444p", "nv12", "yuv420p10le"])
def test_halving_a_large_frame_hardly_changes_its_miniature(size, layout, levels):
    pixels = av.VideoFrame.from_image(photo(0, (320, 240)).resize(size)).reformat(format=layout)
    pixels.color_range = levels
    display = Display(VideoReformatter(), Image.Transpose.ROTATE_90)
    frame = Frame(0, 1, pixels=pixels, display=display)
    squares = grey_square(frame), frame.grey(2 * SIDE, "BICUBIC")
    halved, plain = (np.asarray(miniature(square, WHOLE), int) for square in squares)
    assert abs(halved - plain).max() <= 2


@pytest.mark.parametrize("garbled", [[], [5], [30], [-3], [-2], [-1], [20, -1]])
def test_several_threads_decode_the_frames_that_one_does(garbled):
    path = Path(video("a.mp4", pan(4)))
    with av.open(path) as container:
        positions = [packet.pos for packet in container.demux() if packet.size]
    with path.open("r+b") as file:
        for number in garbled:
            file.seek(positions[number])
            file.write(b"\xff" * 8)
    with reading_video(path) as movie:
        alone, together = (
            [(frame.time, frame.whole().tobytes()) for frame in all_frames(movie, threads=threads)]
            for threads in (1, 4)
        )
    assert alone == together and len(alone) == 4 * RATE - len(garbled)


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
