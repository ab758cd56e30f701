import base64
import io
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import calib
from tests.making import RATE, film, shot, video

pytestmark = pytest.mark.slow


def pixels(address):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))), float)


def gallery_of(work, **options):
    """Its files are numbered in order."""
    lib = calib.scan(work, **options)
    gallery = lib.review(th=10).gallery
    assert list(map(gallery.number, lib.files().path)) == list(lib.files().index)
    return gallery


@pytest.mark.parametrize("cut", [15, 32, 46])
def test_a_trimmed_copy_plays_in_step_to_the_frame(work, cut):
    frames = film(0)
    video("a.mp4", frames)
    video("b.avi", frames[cut:], codec="mpeg4")
    gallery = gallery_of(work)
    for pair in ((0, 1), (1, 0)):
        starts = [side["plays"][0] for side in gallery.pair(*pair)["sides"]]
        assert starts[pair.index(0)] == 0
        assert starts[pair.index(1)] == pytest.approx(cut / RATE, abs=0.6 / RATE)
    for second in (5, 6, 10, 5):  # on, forward and back
        whole, trimmed = (gallery.second(0, 1, side, second) for side in (0, 1))
        assert len(whole) == len(trimmed) == 15
        for run in (whole, trimmed):
            errors = [abs(pixels(run[7]) - np.asarray(frame)).mean() for frame in frames]
            assert np.argmin(errors) == pytest.approx((second + 7 / 15) * RATE - 0.5, abs=1.2)


@pytest.mark.parametrize("recipe", ["dense", "buckets", "keyframes"])
def test_filmstrips_span_the_video_however_few_frames_are_hashed(work, recipe):
    video("a.mp4", shot(0))
    video("b.mkv", shot(0))
    gallery = gallery_of(work, video_recipe=recipe)
    for side, strip in zip(gallery.pair(0, 1)["sides"], gallery.strips(0, 1), strict=True):
        assert "0:04.0" in side["facts"] and side["plays"] == pytest.approx([0, 4], abs=0.1)
        assert len({frame["src"] for frame in strip}) == 5
        assert all(frame["found"] for frame in strip)


def test_readers_in_many_threads_leave_warnings_alone(clips):
    gallery = gallery_of(clips)
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as threads:
        assert all("src" in shown for shown in threads.map(gallery.thumbnail, [0, 1, 2, 3] * 5))
    assert warnings.filters == before
    with warnings.catch_warnings(record=True, action="always") as caught:
        gallery.second(0, 1, 0, 0)  # which leaves the video open
        warnings.warn("still heard", stacklevel=1)
    assert len(caught) == 1
