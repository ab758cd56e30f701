import shutil
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from PIL import Image

import calib
from calib.core.recipes.video import ticks
from calib.execution import executor
from tests import ROOT
from tests.making import film, outing, picture, snapshot, video

GATE = ROOT / "tests" / "gate" / "baseline.toml"


@pytest.fixture
def baseline(clips):
    names = ("0.mp4", "cut/0.mkv", "3.mp4", "episode.mp4")
    return calib.matrix([clips / name for name in names]).save(clips / "baseline.toml")


def cells(result):
    return {(change["a"], change["b"]): change["reason"] for change in result.json["changes"]}


def test_a_matrix_of_both_kinds_shows_both_directions(media, clips, cli):
    Image.new("L", (9, 9)).save(media / "flat.png")
    names = [
        clips / "2.mp4",
        clips / "cut/2.mkv",
        media / "0.png",
        media / "1.png",
        media / "flat.png",
    ]
    result = cli("matrix", *names, "--json").json
    scores = np.array(result["matrix"], float)
    distance = calib.fingerprint(names[2]).distance(calib.fingerprint(names[3]))
    assert result["files"] == list(map(str, names)) and (np.diag(scores) == 1).all()
    assert scores[1, 0] > 0.9 and scores[0, 1] == pytest.approx(0.5, abs=0.1)
    assert scores[2, 3] == scores[3, 2] == 1 - distance / 63
    assert np.isnan(scores[:2, 2:]).all() and np.isnan(scores[4, :4]).all()
    assert Image.open(result["plot"]).width > 500
    assert cli("matrix", *names, "--csv").out.startswith("path,1,2,3,4,5")
    assert cli("matrix", *names).out.count("*") == 3


def test_the_heat_map_shows_every_cell_and_names_stay_text(media):
    odd = shutil.copy(media / "0.png", media / r"$\x$ <b>.png")
    result = calib.matrix([odd, media / "small/0.jpg", media / "1.png"])
    ax = result.plot()
    assert [text.get_text() for text in ax.texts] == [f"{s:.2f}" for s in result.scores.ravel()]
    assert len(ax.patches) == 2 and result.png() and "$ <b>" not in result._repr_html_()


@pytest.mark.slow
def test_one_video_gets_a_family_and_controls(clips, work, cli):
    video(clips / "0.mp4", outing(0) + outing(1))  # a repost is found by corners and edges
    before = set(clips.rglob("*"))
    scores = np.array(
        cli("matrix", clips / "0.mp4", "--save", "gate.toml", "--json").json["matrix"]
    )
    assert scores.shape == (9, 9) and set(clips.rglob("*")) == before
    assert np.maximum(scores, scores.T)[:7, :7].min() >= 0.89
    assert max(scores[:7, 7:].max(), scores[7:, :7].max()) <= 0.07
    cli("check", "gate.toml")
    compared = cli("matrix", clips / "0.mp4", "--control", clips / "1.mp4", "--json").json["files"]
    assert compared[7:] == [str(clips / "1.mp4")]
    picture(0).save(work / "own.png")
    assert calib.scan(work).files().path.tolist() == ["own.png"]


def test_a_family_is_never_written_over_the_users_files(clips, work):
    with pytest.raises(calib.BadInput, match="not calib's"):
        calib.family_matrix(clips / "0.mp4", folder=clips / "cut")
    made = calib.family_matrix(clips / "0.mp4", folder=work / "family").files[1]
    before = made.read_bytes()
    with pytest.raises(calib.BadInput, match="beside your files"):
        calib.family_matrix(made, folder=work / "family")
    assert made.read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize("folder", [None, "files"])
def test_a_second_family_leaves_the_files_of_a_baseline_alone(clips, work, folder):
    namesake = shutil.copy(clips / "1.mp4", clips / "cut/0.mp4")
    first = calib.family_matrix(clips / "0.mp4", folder=folder)
    saved, before = first.save("baseline.toml"), snapshot(work)
    second = calib.family_matrix(namesake, folder=folder, controls=[clips / "2.mp4"])
    assert second.matches[:6, :6].all() and not {*first.files} & {*second.files}
    assert calib.family_matrix(clips / "0.mp4", folder=folder).files == first.files
    assert all(snapshot(work)[file] == before[file] for file in first.files[1:])
    assert calib.check(saved).passed


def test_an_unknown_keyword_is_refused(media, clips):
    with pytest.raises(TypeError, match="threshold"):
        calib.matrix([media / "0.png", media / "1.png"], threshold=2)
    with pytest.raises(TypeError, match="threshold"):
        calib.family_matrix(clips / "0.mp4", threshold=2)


def test_a_baseline_moves_with_its_files(baseline, clips, tmp_path, cli):
    moved = clips.rename(tmp_path / "elsewhere") / baseline.name
    assert cli("check", moved, "--json").json == {"passed": True, "changes": []}


def test_the_projects_own_gate_fails_when_the_fingerprint_is_made_worse(cli, monkeypatch):
    def in_this_process(attempt, paths, **_):
        return ((path, attempt(path, lambda: None)) for path in paths)

    monkeypatch.setattr(executor, "run_isolated", in_this_process)
    assert cli("check", GATE, "--json").json["passed"]
    monkeypatch.setattr(ticks, "SAMPLE_TICKS", 40)  # a sample every five seconds
    result = cli("check", GATE, "--json", status=1)
    assert not result.json["passed"]
    assert cells(result)["head-trimmed.mp4", "original.mp4"] == "fell below the cutoff"


def test_a_true_pair_that_falls_and_an_unrelated_one_that_rises_are_named(baseline, clips, cli):
    video(clips / "cut/0.mkv", film(0)[15:] + film(8)[:40])
    video(clips / "episode.mp4", film(3)[:120] + film(9)[:20])
    assert cells(cli("check", baseline, "--json", status=1)) == {
        ("0.mkv", "0.mp4"): "fell by more than 0.05",
        ("3.mp4", "episode.mp4"): "reached the cutoff",
        ("episode.mp4", "3.mp4"): "reached the cutoff",
    }
    lenient = cli("check", baseline, "--tolerance", 1, status=1).out
    assert "3.mp4 in episode.mp4" in lenient and "0.mkv" not in lenient


def test_getting_better_passes(baseline, clips, cli):
    video(clips / "cut/0.mkv", film(0))
    video(clips / "episode.mp4", film(9))
    cli("check", baseline)


def test_another_config_is_checked_against_the_same_baseline(baseline, work, cli):
    calib.Config(video=calib.Rule("dense", 10, 0.2)).save("loose.toml")
    changes = cells(cli("check", baseline, "--config", "loose.toml", "--json", status=1))
    assert set(changes) == {("3.mp4", "episode.mp4"), ("episode.mp4", "3.mp4")}


def test_pictures_on_the_line_pass_and_a_flat_one_fails(media, cli):
    pair = [media / "0.png", media / "1.png"]
    distance = calib.fingerprint(pair[0]).distance(calib.fingerprint(pair[1]))
    assert cli("matrix", *pair, "--th", distance, "--save", "b.toml", "--json").json["matches"][0][
        1
    ]
    cli("check", "b.toml", "--tolerance", 0)
    Image.new("L", (9, 9)).save(pair[1])
    assert cli("check", "b.toml", "--json", status=1).json["changes"][0]["after"] is None


def test_a_missing_or_broken_file_is_an_error(baseline, clips, cli):
    (clips / "3.mp4").write_text("gone")
    assert "3.mp4 cannot be read" in cli("check", baseline, status=2).err
    (clips / "0.mp4").unlink()
    assert "0.mp4 cannot be read: No such file" in cli("check", baseline, status=2).err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('    "3.mp4",\n', "", "`matrix`"),
        ("[[1, 2]]", "[[1, 9]]", "from 1 to 4"),
        ("true_pairs =", "pairs =", "`true_pairs`"),
        ("tolerance = 0.05", "tolerance = nan", "from 0 to 1"),
        ("format = 1", "format = 4", "Upgrade"),
    ],
)
def test_a_bad_baseline_names_the_file_and_the_cause(baseline, cli, old, new, cause):
    baseline.write_text(baseline.read_text().replace(old, new))
    error = cli("check", baseline, status=2).err
    assert "baseline.toml" in error and cause in error


def test_a_baseline_that_could_never_fail_is_refused(media, clips, cli):
    error = cli("matrix", media / "0.png", clips / "0.mp4", "--save", "b.toml", status=2).err
    assert "could never fail" in error


def test_a_th_need_only_fit_the_kind_that_is_compared(clips, cli):
    cli("matrix", clips / "0.mp4", clips / "1.mp4", "--video-recipe", "dense-16", "--th", 64)
    assert "0 to 64" in cli("matrix", clips / "0.mp4", "--th", 65, status=2).err


def test_a_name_in_any_script_is_drawn_in_a_font_that_has_it_or_by_its_number(media, monkeypatch):
    files = [shutil.copy(media / "0.png", media / "家族旅行.png"), media / "small/0.jpg"]
    result, fonts = calib.matrix(files), font_manager.fontManager
    bundled = [font for font in fonts.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(fonts, "ttflist", bundled)
    for label in ("file 1", "1: 家族旅行.png"):
        with warnings.catch_warnings(action="error"):
            (ax := result.plot()).figure.canvas.draw()
            assert result.png()
        assert [text.get_text() for text in ax.get_yticklabels()] == [label, "2: 0.jpg"]
        fonts.addfont(font_with("家族旅行"))
    assert "家族旅行.png" in result._repr_html_()


def font_with(characters):
    builder, names = (
        FontBuilder(1000),
        [".notdef", *(f"g{ord(character)}" for character in characters)],
    )
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap(dict(zip(map(ord, characters), names[1:], strict=True)))
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in names})
    builder.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Made", "styleName": "Regular"})
    builder.setupOS2(usWeightClass=400)
    builder.setupPost()
    builder.save(path := Path("made.ttf").absolute())
    return path
