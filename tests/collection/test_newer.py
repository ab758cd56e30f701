"""The direction `newer` goes by real dates, or is refused."""

import os

import numpy as np
import pandas as pd
import pytest

import calib
from tests.making import film, video

RULE = {"th": 4, "cutoff": 0.8, "direction": "newer"}


def frames_table(**dates):
    """A film, a clip from its start, and a clip from its end."""
    rng = np.random.default_rng(0)
    hashes = [rng.bytes(8).hex() for _ in range(20)]
    videos = {"early.mp4": hashes[:5], "film.mp4": hashes, "late.mp4": hashes[-5:]}
    rows = [(path, value) for path, values in videos.items() for value in values]
    table = pd.DataFrame(rows, columns=["path", "hash"])
    for column, values in dates.items():
        table[column] = table.path.map(dict(zip(videos, values, strict=True)))
    return table


def matched(lib):
    return lib.pairs(**RULE)[["a", "b"]].to_numpy().tolist()


@pytest.fixture
def film_and_clip(tmp_path):
    (folder := tmp_path / "films").mkdir()
    files = folder / "film.mp4", folder / "clip.mp4"
    for file, length, date in zip(files, (80, 25), (1e9, 2e9), strict=True):
        video(file, film(0)[:length])
        os.utime(file, (date, date))
    return files


@pytest.mark.parametrize(
    "words",
    [
        *("pairs --th 4", "groups --th 4", "components --th 4", "export --th 4", "export"),
        *("histogram", "tune", "label --truth truth.csv", "report"),
    ],
)
def test_every_command_refuses_frames_without_dates(work, cli, words):
    lib = calib.from_hashes(frames_table())
    (work / "truth.csv").write_text("path,group\nearly.mp4,1\nfilm.mp4,1\nlate.mp4,1\n")
    assert "`date` column" in cli(*words.split(), "--direction", "newer", status=2).err
    assert not lib.config_path.exists()


@pytest.mark.parametrize(
    "dates",
    [
        {"date": ["2019-12-31", "2020-01-01", "2020-01-01 00:00:01"]},
        {"Date": ["2020-01-01T12:00+05:00", "2020-01-01T08:00Z", "2020-01-01T04:00-05:00"]},
        {"mtime": [999_999_999.5, 1_000_000_000.25, 1_000_000_000.5]},
        {"modified": [1_700_000_000_001, 1_700_000_000_002, 1_700_000_000_003]},
        {"order": [0, 9, 10]},
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_the_order_comes_from_a_column(work, dates, suffix):
    table, file = frames_table(**dates), work / f"frames.{suffix}"
    file.write_text(
        table.to_csv(index=False) if suffix == "csv" else table.to_json(orient="records")
    )
    lib = calib.from_hashes(file)
    assert matched(lib) == [["film.mp4", "late.mp4"]]
    assert len(lib.pairs(**RULE | {"direction": "larger"})) == 2
    assert calib.load_config(lib.export(**RULE)).video.direction == "newer"


def test_a_keyword_names_the_column():
    table = frames_table(uploaded=pd.to_datetime(["2022-01-01", "2021-01-01", "2020-01-01"]))
    assert matched(calib.from_hashes(table, date="uploaded")) == [["early.mp4", "film.mp4"]]
    with pytest.raises(calib.BadInput, match="no column `posted`"):
        calib.from_hashes(table, date="posted")


@pytest.mark.parametrize("unclear", ["01/02/2020", "inf", "1e30"])
def test_an_unclear_date_is_named_and_not_guessed(unclear):
    with pytest.warns(calib.CalibWarning, match=f"row 6: '{unclear}'"):
        lib = calib.from_hashes(frames_table(date=["2019-01-01", unclear, "2021-01-01"]))
    with pytest.raises(calib.NotApplicable, match="has no date"):
        matched(lib)


def test_two_dates_for_one_video_give_it_none():
    table = frames_table().assign(date=range(30))
    with pytest.warns(calib.CalibWarning, match="'early.mp4' has several dates"):
        lib = calib.from_hashes(table)
    with pytest.raises(calib.NotApplicable, match="has no date"):
        matched(lib)


def test_every_video_needs_a_date_and_not_all_the_same():
    with pytest.raises(calib.NotApplicable, match=r"film\.mp4 has no date"):
        matched(calib.from_hashes(frames_table(date=[1, None, 3])))
    with pytest.raises(calib.NotApplicable, match="the same date"):
        matched(calib.from_hashes(frames_table(date=[7, 7, 7])))


def test_a_config_that_was_exported_without_dates_is_not_applied(cli):
    lib = calib.from_hashes(frames_table(date=[1, 2, 3]))
    lib.label(oracle=lambda a, b: True, direction="newer")
    lib.export(direction="newer")
    calib.from_hashes(frames_table())
    assert "has no date" in cli("pairs", status=2).err
    assert "has no date" in cli("status", "--check", status=1).out
    cli("report")
    cli("export", "--th", 4, "--direction", "larger")
    assert len(lib.pairs()) == 2


def test_vpdq_is_not_given_a_rule_that_it_cannot_apply():
    with pytest.raises(calib.BadInput, match="newer"):
        calib.Config(video=calib.Rule("vpdq", **RULE)).for_tool("vpdq")


def test_a_video_in_memory_is_not_taken_for_the_oldest(film_and_clip):
    whole, clip = film_and_clip
    config, lib = calib.Config(video=calib.Rule("dense", **RULE)), calib.scan(whole.parent)
    assert config.matches(whole, clip)
    assert "film.mp4" in set(lib.lookup(clip, **RULE).path)
    with pytest.raises(calib.BadInput, match="no date"):
        config.matches(whole, clip.read_bytes())
    # For a library, a video in memory is an upload, and so the newest.
    assert "film.mp4" in set(lib.lookup(clip.read_bytes(), **RULE).path)
    assert list(lib.lookup(whole.read_bytes(), **RULE).path) == ["film.mp4"]


def test_scanned_videos_of_one_date_have_no_order(film_and_clip):
    for file in film_and_clip:
        os.utime(file, (1e9, 1e9))
    with pytest.raises(calib.NotApplicable, match="the same date"):
        matched(calib.scan(film_and_clip[0].parent))
