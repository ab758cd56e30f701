"""A video whose container crops it is hashed, shown and compared as a player shows it."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import calib
from calib.cleanup.versions.differences import Aspect
from calib.core.media.facts import read_facts
from calib.core.media.previews import stills
from tests.cleanup.test_versions import compared, pan
from tests.formats import with_aperture
from tests.making import remux, shot, video

SIZE, CROP = (480, 320), (130, 20, 450, 200)


def footage():
    return [frame.crop((0, 0, 320, 180)) for frame in pan(0)]


def gap(first, second):
    """In levels, once the encoders' noise is averaged away."""
    return abs(np.asarray(first.reduce(4), float) - np.asarray(second.reduce(4))).mean()


def framed(path, *, margin=1, **options):
    """Write the footage, with other footage in the margin that the crop hides."""
    frames = [frame.resize(SIZE) for frame in shot(margin)]
    for frame, inner in zip(frames, footage(), strict=True):
        frame.paste(inner, CROP[:2])
    return with_aperture(video(Path(path), frames, crf=16), SIZE, CROP, **options)


@pytest.fixture(params=["mov", "mp4", "mkv", "shaped.mov"])
def cropped(request):
    if request.param == "mkv":  # FFmpeg turns the box into Matroska's own crop
        return remux(framed("../source.mov"), Path("cropped.mkv"))
    return framed(f"cropped.{request.param}", shape=(320, 180) if "." in request.param else None)


def test_it_is_shown_and_measured_without_its_margin(cropped):
    assert read_facts(cropped)[1:3] == (320, 180)
    shown = Image.open(io.BytesIO(next(stills(cropped, [0], side=800))))
    assert shown.size == (320, 180)
    assert gap(shown, footage()[0]) < 3


@pytest.mark.parametrize("recipe", ["dense", "buckets@1s", "keyframes"])
def test_it_matches_the_export_of_what_is_shown(work, recipe):
    framed("cropped.mov")
    video("export.mp4", footage(), crf=16)
    pairs = calib.scan(work, video_recipe=recipe).pairs(th=6, cutoff=0.9)
    assert pairs[["a", "b"]].to_numpy().tolist() == [["cropped.mov", "export.mp4"]]


def test_it_is_cropped_before_it_is_turned():
    path = framed("a.mov")
    data = bytearray(path.read_bytes())
    at = data.rindex(b"tkhd") + 44
    data[at : at + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    path.write_bytes(data)
    shown = Image.open(io.BytesIO(next(stills(path, [0], side=800))))
    expected = footage()[0].transpose(Image.Transpose.ROTATE_270)
    assert read_facts(path)[1:3] == shown.size == expected.size
    assert gap(shown, expected) < 3


def test_a_small_export_is_spare_and_a_file_with_another_margin_is_not():
    cropped = framed("cropped.mov")
    small = video("small.mp4", [frame.reduce(2) for frame in footage()])
    found = compared(cropped, small)
    assert found.related and Aspect.OTHER not in {aspect for aspect, _ in found.differences}
    assert found.holds and not found.reversed().holds

    found = compared(cropped, framed("other.mov", margin=2))
    assert found.related and not found.holds and not found.reversed().holds
    assert not compared(remux(cropped, "same.mov"), remux(cropped, "again.mov")).differences


@pytest.mark.parametrize("crop", [(0, 0, 0, 0), (-10, 0, 100, 100), (300, 0, 400, 180)])
def test_a_crop_that_cannot_be_is_passed_over(crop):
    whole = calib.fingerprint(path := video(Path("a.mov"), footage()))
    assert calib.fingerprint(with_aperture(path, (320, 180), crop)).hash == whole.hash
