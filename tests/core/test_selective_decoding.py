from pathlib import Path
from random import Random

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calib
from calib.core.media import selective_decoding, videos
from calib.core.media.frame_sampling import every
from calib.core.media.opening import reading_video
from tests.making import film, remux

pytestmark = pytest.mark.slow

FRAMES = [image.reduce(3) for image in film(0) + film(1) + film(2) + film(3)]
ENCODINGS = [
    "keyint=250",
    "keyint=20:bframes=0",
    "keyint=15:bframes=16:b-adapt=0:ref=8",
    "keyint=24:open-gop=1:b-adapt=0",
    "keyint=30:intra-refresh=1",
    "keyint=30:slices=3:repeat-headers=1",
    "keyint=1",
    "keyint=40:interlaced=1",
]


def encode(name, parameters, count):
    with av.open(name, "w") as container:
        stream = container.add_stream("libx264", 24, {"x264-params": parameters})
        stream.codec_context.width, stream.codec_context.height = FRAMES[0].size
        for image in FRAMES[:count]:
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())
    return Path(name)


def described(frames):
    return [(frame.time, frame.whole().tobytes()) for frame in frames]


def assert_same_as_decoding_all(path, seconds):
    with reading_video(path) as whole, reading_video(path) as selected:
        expected = described(every(seconds, whole.frames()))
        assert videos.sampled(selected, seconds, described) == expected
    assert (selected.damage, selected.size) == (whole.damage, whole.size)
    assert selected.seconds == whole.seconds


@settings(max_examples=25)
@given(
    st.sampled_from([1, 2, 13, 100, len(FRAMES)]),
    st.sampled_from(["mp4", "mkv"]),
    st.sampled_from([0.02, 0.125, 0.7, 5, 40]),
    st.sampled_from([None, lambda t: t - 0.5, lambda t: t + 3, lambda t: t + 9 * (t > 2)]),
)
@pytest.mark.parametrize("parameters", ENCODINGS)
def test_selected_frames_equal_those_of_a_full_decode(parameters, count, suffix, seconds, clock):
    if not (path := Path(f"{count}.{suffix}")).exists():
        encode(path.name, parameters, count)
    if clock and count > 13:  # a lossless trim, a late start, a held frame
        path = Path(remux(path, f"timed.{suffix}", clock=clock))
    assert_same_as_decoding_all(path, seconds)


@pytest.mark.parametrize("seed", range(8))
def test_damage_gives_the_same_frames_and_the_same_status(seed):
    path, rng = encode("a.mp4", "keyint=24", 400), Random(seed)
    data = bytearray(path.read_bytes())
    end = data.rindex(b"moov")
    start, size = rng.randrange(end // 4, end // 2), end // rng.choice([3, 40])
    data[start : start + size] = rng.randbytes(size) if seed % 2 else bytes(size)
    path.write_bytes(data)
    assert_same_as_decoding_all(path, 5)


@pytest.mark.parametrize(("recipe", "most"), [("buckets", 0.2), ("dense", 0.8)])
def test_frames_that_no_sample_needs_are_not_decoded(monkeypatch, recipe, most):
    path, decoded, take = (
        encode("a.mp4", "keyint=24:b-adapt=0", 480),
        [],
        selective_decoding.SelectiveDecoder._take,
    )
    monkeypatch.setattr(
        selective_decoding.SelectiveDecoder, "_take", lambda s, f: (decoded.extend(f), take(s, f))
    )
    monkeypatch.setattr(videos.Movie, "frames", None)
    assert calib.fingerprint(path, video_recipe=recipe).seconds == pytest.approx(20)
    assert 0 < len(decoded) < most * 480


@pytest.mark.parametrize("parameters", ENCODINGS)
def test_a_few_frames_equal_those_of_a_full_decode(parameters):
    path = encode("a.mp4", parameters, 100)
    for times in ([], [-1, 0, 0.01], [0.5, 0.5, 0.52, 0.56, 2.7], [1, 4.1, 9]):
        with reading_video(path) as movie:
            expected = described(videos.frames_at(movie, times))
            assert described(videos.few_frames_at(movie, times)) == expected


def test_a_few_frames_need_no_full_decode(monkeypatch):
    monkeypatch.setattr(videos.Movie, "frames", None)
    with reading_video(encode("a.mp4", "keyint=24", 100)) as movie:
        assert len(list(videos.few_frames_at(movie, [0.5, 0.5, 0.54, 3, 9]))) == 5


def hevc(name, parameters):
    options = {"x265-params": f"log-level=none:pools=1:{parameters}", "preset": "ultrafast"}
    with av.open(name, "w") as container:
        stream = container.add_stream("libx265", 24, options)
        stream.codec_context.width, stream.codec_context.height = FRAMES[0].size
        for frame in [*map(av.VideoFrame.from_image, FRAMES[:120]), None]:
            container.mux(stream.encode(frame))
    return Path(name)


@pytest.mark.parametrize("layers", ["bframes=0", "bframes=3", "bframes=3:temporal-layers=3"])
def test_hevc_passes_over_frames_and_gives_the_same_ones(layers, monkeypatch):
    path, decoder = (
        hevc("a.mov", f"keyint=40:b-adapt=0:{layers}"),
        selective_decoding.SelectiveDecoder,
    )
    for seconds in (0.125, 0.7, 5):
        assert_same_as_decoding_all(path, seconds)
    decoded, take = [], decoder._take
    monkeypatch.setattr(decoder, "_take", lambda self, f: (decoded.extend(f), take(self, f)))
    monkeypatch.setattr(videos.Movie, "frames", None)
    calib.fingerprint(path)
    assert (len(decoded) < 100) == (layers != "bframes=0")


def test_an_hevc_frame_that_is_needed_after_all_means_a_full_decode():
    """A frame that is marked as no reference may still be one for a higher temporal layer."""
    with av.open(hevc("a.mp4", "bframes=3:b-adapt=0")) as container:
        places = [packet.pos for packet in container.demux() if packet.size]
    data = bytearray(Path("a.mp4").read_bytes())
    marked = [place for place in places[20:] if data[place + 4] == 2][::5]
    for place in marked:
        data[place + 4] = 0  # from TRAIL_R to TRAIL_N
    Path("b.mp4").write_bytes(data)
    assert len(marked) > 5
    assert_same_as_decoding_all(Path("b.mp4"), 0.125)
