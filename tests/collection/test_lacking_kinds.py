"""A question about a kind of file that the library lacks is refused, not answered with nothing."""

import numpy as np
import pandas as pd
import pytest

import calib
from tests.making import film, picture, video

FRAMES = [f"{0x9E3779B97F4A7C15 * n % 2**64:016x}" for n in range(1, 9)]
RULE = {"th": 6, "cutoff": 0.5}


@pytest.fixture
def frames():
    table = pd.DataFrame({"path": ["a.mp4"] * 4 + ["b.mp4"] * 4, "hash": FRAMES})
    return calib.from_hashes(table)


@pytest.fixture
def clip(tmp_path):
    (tmp_path / "films").mkdir()
    video(tmp_path / "films/0.mp4", film(0)[:20])
    return tmp_path / "films/0.mp4"


@pytest.mark.parametrize(
    "given", [FRAMES[0], FRAMES[0] * 4, int(FRAMES[0], 16), bytes.fromhex(FRAMES[0])]
)
def test_one_hash_is_not_looked_up_among_videos(frames, given):
    with pytest.raises(calib.NotApplicable, match=r"hash.*has no pictures"):
        frames.lookup(given, **RULE)


def test_no_form_of_a_picture_is_looked_up_among_videos(clip, media):
    lib, file = calib.scan(clip.parent), media / "0.png"
    fingerprint = calib.fingerprint(file)
    forms = file, file.read_bytes(), picture(0), np.asarray(picture(0)), fingerprint
    for given in (*forms, fingerprint.hex, [clip, file]):
        with pytest.raises(calib.NotApplicable, match="has no pictures"):
            lib.lookup(given, **RULE)
    assert list(lib.lookup(clip, **RULE).path) == ["0.mp4"]


@pytest.mark.parametrize("imported", [False, True])
def test_a_video_is_not_looked_up_among_pictures(clip, media, imported):
    lib = calib.scan(media)
    if imported:
        lib = calib.from_hashes(lib.files(), recipe="phash")
    for given in (clip, clip.read_bytes(), calib.fingerprint(clip)):
        with pytest.raises(calib.NotApplicable, match="has no videos"):
            lib.lookup(given, **RULE)


def test_a_gate_does_not_pass_a_file_that_it_cannot_search_for(clip, media, cli):
    cli("scan", media)
    assert str(clip) in cli("lookup", clip, "--th", 6, "--fail-if-any", status=2).err


@pytest.mark.parametrize("name", ["pairs", "groups", "components"])
def test_a_listing_of_a_kind_that_is_not_there_is_refused(lib, cli, name):
    assert "has no videos" in cli(name, "--kind", "video", "--th", 6, status=2).err
