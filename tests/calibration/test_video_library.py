import os
import shutil
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import precision_score, recall_score

import calib
from tests.making import film, picture, press, same, shot, shown, sides, video

RULE = 'format = 1\n[video]\nrecipe = "dense"\nth = 10\ncutoff = 0.6\n'


@pytest.fixture
def mixed(media, clips):
    return calib.scan(shutil.copytree(clips, media / "films").parent)


def test_the_whole_job_from_the_shell(clips, work, cli):
    rows = [f"{path},{path.stem}\n" for path in clips.rglob("*.m*")]
    (work / "truth.csv").write_text("path,group\n" + "".join(rows))
    assert cli("scan", clips, "--video-recipe", "dense", "--json").json["hashed"] == 8
    assert cli("label", "--truth", "truth.csv", "--json").json["asked"] == 4
    tuning = cli("tune", "--json").json
    chosen = [
        r for r in tuning["curve"] if (r["th"], r["cutoff"]) == (tuning["th"], tuning["cutoff"])
    ]
    assert tuning["certified"] and len(tuning["curve"]) == 81
    assert [(row["pairs"], row["precision"], row["recall"]) for row in chosen] == [(3, 1, 1)]
    assert cli("export", "--json").json["cutoff"] == tuning["cutoff"]
    assert [same(pair["a"], pair["b"]) for pair in cli("pairs", "--json").json] == [True] * 3
    assert len(cli("pairs", "--cutoff", 0.2, "--json").json) == 4
    assert "Similarity matrix" in Path(cli("report", "--json").json["report"]).read_text()
    assert "within 16 bits" in cli("tune", "-v").out and "Pairs of videos" in cli("histogram").out
    assert cli("histogram", "--csv").out.startswith("distance,similarity,pairs")


def test_the_histograms_count_every_pair_once(clips):
    shutil.copy(clips / "0.mp4", clips / "again.mp4")
    lib = calib.scan(clips, video_recipe="buckets", bucket_sec=1)
    lib.label(oracle=same)
    histogram, files = lib.histogram(th=8), lib.files().query("path != 'again.mp4'").path
    stored = [calib.fingerprint(clips / name, video_recipe=lib.video_recipe).hash for name in files]
    frames = [np.frombuffer(reel, "<f4,<u8")["f1"] for reel in stored]
    apart = [
        np.bitwise_count(a[:, None] ^ b).ravel() for k, a in enumerate(frames) for b in frames[:k]
    ]
    assert (histogram.counts == np.bincount(np.concatenate(apart), minlength=65)).all()
    pairs = lib.pairs(th=8, cutoff=0).query("a != 'again.mp4' and b != 'again.mp4'")
    tenths = np.floor(10 * pairs.similarity + 1e-9).astype(int)
    assert (histogram.similarities == np.bincount(tenths, minlength=11)).all()
    assert histogram.same.sum() == 3 and len(histogram.plot().figure.axes) == 3
    plt.close("all")


def test_each_kind_is_calibrated_apart_into_one_config(mixed, media, cli):
    assert mixed.kinds == ["image", "video"]
    mixed.label(oracle=same)
    assert "--kind video" in cli("tune").err
    assert "calib label --kind video" in cli("tune", "--kind", "video", status=2).err
    assert "No new [video] rule" in cli("export").err
    assert "No videos are listed" in cli("pairs").err
    with pytest.raises(calib.UnreadableFile, match=r"no \[video\]"):
        calib.load_config(mixed.config_path).matches(media / "films/0.mp4", media / "films/1.mp4")

    pictures = tomllib.loads(mixed.config_path.read_text())["image"]
    mixed.label(oracle=same, kind="video")
    cli("export", "--kind", "video")
    assert tomllib.loads(mixed.config_path.read_text())["image"] == pictures
    config = calib.load_config(mixed.config_path)
    assert config.image.certified and config.video.certified
    assert config.matches(media / "0.png", media / "small/0.jpg")
    assert config.matches(media / "films/0.mp4", media / "films/cut/0.mkv")
    assert not config.matches(media / "0.png", media / "films/0.mp4")
    pairs = mixed.pairs()
    assert (pairs.distance.count(), pairs.similarity.count(), len(pairs)) == (4, 7, 7)
    assert list(mixed.pairs(kind="image")) == ["a", "b", "similarity", "distance", "exact"]


def test_tables_do_not_cross_kinds(mixed, work, cli):
    (work / "labels.csv").write_text("a,b,label\n0.png,films/0.mp4,same\n")
    assert "row 2: a picture and a video" in cli("labels", "import", "labels.csv", status=2).err
    rows = [f"{path},{path[-5]}\n" for path in mixed.files().query("kind == 'image'").path]
    (work / "truth.csv").write_text("path,group\n" + "".join(rows))
    assert "lists no video" in cli("label", "--truth", "truth.csv", "--kind", "video", status=2).err
    assert mixed.labels().empty
    assert "leaves out" not in cli("label", "--truth", "truth.csv").err


def test_another_video_recipe_keeps_the_labels_the_old_hashes_and_the_pictures(mixed, media, cli):
    mixed.label(oracle=same, kind="video")
    mixed.export(th=10, kind="video")
    assert calib.scan(media, video_recipe="buckets", bucket_sec=2).last_scan.hashed == 8
    assert calib.scan(media).video_recipe == "buckets@2s" and len(mixed.labels()) == 3
    assert "export a new config" in cli("pairs", "--kind", "video", status=2).err
    assert calib.scan(media, video_recipe="dense+patches").last_scan.hashed == 0
    assert mixed.tune(kind="video").exact


def test_the_direction_changes_the_matches_and_is_recorded(clips):
    os.utime(clips / "cut/2.mkv", (0, 0))  # this cut is older than its film
    os.utime(clips / "1.mp4", (0, 0))
    lib = calib.scan(clips)
    matched = {
        way: set(lib.pairs(th=10, cutoff=0.8, direction=way).a)
        for way in ("larger", "smaller", "newer")
    }
    assert matched == {
        "larger": {"0.mp4", "1.mp4", "2.mp4"},
        "smaller": {"0.mp4"},
        "newer": {"0.mp4", "1.mp4"},
    }
    config = calib.load_config(lib.export(th=10, cutoff=0.8, direction="newer"))
    assert [config.matches(clips / f"cut/{n}.mkv", clips / f"{n}.mp4") for n in (1, 2)] == [
        True,
        False,
    ]

    lib.label(oracle=same)
    assert not lib.tune(direction="smaller").certified
    held = len(lib.labels())
    assert lib.label(oracle=same, direction="smaller").settled and len(lib.labels()) == held
    assert calib.load_config(lib.export(direction="smaller")).video.certified


def test_new_matches_withdraw_the_certificate_and_cost_only_their_own_labels(clips):
    lib = calib.scan(clips, video_recipe="dense")
    lib.label(oracle=same)
    video(clips / "new.mp4", film(0)[:60] + film(7)[:20])
    certified, tuning = lib.tune().setting, calib.scan(clips).tune()
    assert tuning.curve.pairs[certified] > 3 and tuning.setting != certified
    assert lib.label(oracle=same).labels == len(lib.labels()) == 6 and lib.tune().exact


def test_the_labelled_sweep_equals_scikit_learn(clips, cli):
    for name in ("black.mp4", "black.mkv"):
        video(clips / name, [Image.new("RGB", (64, 48))] * 9)
    lib = calib.scan(clips)
    every = [*lib.pairs(th=0, cutoff=0)[["a", "b"]].values.tolist(), ["black.mkv", "black.mp4"]]
    truth = [same(a, b) for a, b in every]
    rows = [f"{a},{b},{true}\n" for (a, b), true in zip(every, truth, strict=True)]
    (clips / "mine.csv").write_text("a,b,label\n" + "".join(rows))
    lib.import_labels(clips / "mine.csv")
    result = cli("tune", "--labelled", "--json").json
    for row in result["curve"][::4]:
        found = lib.pairs(th=row["th"], cutoff=row["cutoff"])[["a", "b"]].values.tolist()
        matched = [pair in found for pair in every]
        assert row["recall"] == pytest.approx(recall_score(truth, matched))
        assert row["precision"] == (
            pytest.approx(precision_score(truth, matched)) if found else None
        )
    config = calib.load_config(lib.export(labelled=True))
    assert (config.th, config.cutoff, config.certified) == (result["th"], result["cutoff"], False)
    assert len(lib.pairs()) == 3


def test_the_heat_maps_show_the_figures_and_mark_the_choice(clips):
    lib = calib.scan(clips, video_recipe="dense")
    lib.label(oracle=same)
    tuning = lib.tune()
    tradeoff, _, precision, recall = tuning.plot().figure.axes
    for ax, rate in ((precision, tuning.curve.precision), (recall, tuning.curve.recall)):
        assert np.allclose(ax.images[0].get_array().filled(np.nan).ravel(), rate, equal_nan=True)
        x, y = map(round, ax.patches[0].get_center())
        ticks = ax.get_xticklabels()[x].get_text(), ax.get_yticklabels()[y].get_text()
        assert tuple(map(float, ticks)) == (tuning.th, tuning.cutoff)
        is_blue = ~np.ma.getmaskarray(ax.images[1].get_array()).ravel()
        assert (is_blue == ((tuning.curve.precision >= 0.95) & rate.notna())).all()
    line, target, recommended = (line.get_label() for line in tradeoff.lines)
    assert (line, target) == ("the best settings", "target: 95% right")
    assert recommended.startswith(f"recommended th={tuning.th}, cutoff={tuning.cutoff}")
    plt.close("all")


def test_a_video_that_has_gone_takes_no_answer_and_can_be_left_out(clips):
    lib = calib.scan(clips)
    widget = lib.label()
    gone = shown(widget)[0]
    (clips / gone).unlink()
    assert "No such file" in sides(widget)[0]["problem"]
    with pytest.raises(calib.BadInput, match="not stored"):
        press(widget, "unsure")
    assert press(widget, "leave")["last"] == "Left out 1 file that cannot be shown."
    assert gone not in shown(widget) and not len(lib.labels())


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("0.6", '"0.6"', calib.Rule("dense", 10, 0.6)),
        ("0.6", '1\nDirection = " Smaller"', calib.Rule("dense", 10, 1, "smaller")),
        ('"dense"', '"Buckets-8"\nBucket-Sec = 2.0', calib.Rule("buckets@2s", 10, 0.6)),
        ("0.6", "60", "Write 60% as 0.6"),
        ("0.6", "nan", "out of range"),
        ("cutoff = 0.6", "", "needs `cutoff`"),
        ("dense", "phash", "recipe for pictures"),
        ("0.6", '0.6\ndirection = "both"', "no direction"),
    ],
)
def test_a_video_config_as_people_type_it(work, old, new, expected):
    (work / "config.toml").write_text(RULE.replace(old, new))
    if isinstance(expected, str):
        with pytest.raises(calib.BadInput, match=rf"config\.toml.*{expected}"):
            calib.load_config("config.toml")
    else:
        assert calib.load_config("config.toml").video == expected


def test_a_certificate_does_not_follow_an_edit(clips):
    lib = calib.scan(clips)
    lib.label(oracle=same)
    text, cutoff = lib.export().read_text(), lib.tune().cutoff
    for old, new in ((f"\ncutoff = {cutoff}", "\ncutoff = 0.25"), ('= "larger"', '= "newer"')):
        lib.config_path.write_text(text.replace(old, new))
        assert not calib.load_config(lib.config_path).certified


def test_a_rule_made_in_code_is_read_like_one_in_a_file(clips):
    config = calib.Config(video=calib.Rule("Dense-8", 10, 0.8, "smaller"))
    assert [config.matches(clips / f"{n}.mp4", clips / f"cut/{n}.mkv") for n in (0, 2)] == [
        True,
        False,
    ]
    with pytest.raises(calib.BadInput, match="video=Rule"):
        calib.Config(config.video)


@pytest.mark.parametrize("target", [[], ["--knee"]])
def test_videos_with_no_near_pairs_need_no_labels(work, cli, target):
    for n in range(2):
        video(f"{n}.mp4", shot(n))
    assert calib.scan(work).label(oracle=same).asked == 0
    assert "No duplicates were found" in cli("tune", *target).out
    assert "nothing to calibrate" in Path(cli("report", "--json").json["report"]).read_text()
    assert cli("pairs", "--th", 10, "--json").json == []


def test_flat_videos_match_only_as_exact_copies(work, cli):
    for name in ("a.mp4", "b.mkv"):
        video(name, [Image.new("RGB", (64, 48))] * 9)
    shutil.copy("a.mp4", "copy.mp4")
    lib = calib.scan(work)
    assert lib.pairs(th=64, cutoff=0)[["a", "b", "exact"]].values.tolist() == [
        ["a.mp4", "copy.mp4", True]
    ]
    assert "two different pictures or videos" in cli("tune", status=2).err


@pytest.mark.parametrize("recipe", ["dense:phash", "buckets:phash@0.25s"])
def test_frames_may_be_hashed_by_phash(clips, recipe):
    lib, path = calib.scan(clips, video_recipe=recipe), clips / "0.mp4"
    found = lib.pairs(th=10, cutoff=0.7)
    assert lib.video_recipe == recipe and list(map(same, found.a, found.b)) == [True] * 3
    plain = recipe.replace(":phash", "")
    hashes = {calib.fingerprint(path, video_recipe=name).hash for name in (recipe, plain)}
    assert len(hashes) == 2


def test_an_import_uses_its_recipe_or_says_why_not(work, cli):
    hashes = [calib.fingerprint(picture(n)).hash.hex() for n in range(3)]
    rows = "".join(
        f"{name}.mp4,{value},{5 * n}\n" for name in "ab" for n, value in enumerate(hashes)
    )
    (work / "frames.csv").write_text(f"path,hash,time\n{rows}")
    assert "holds only videos" in cli("import", "frames.csv", "--recipe", "phash", status=2).err
    assert "hashes motion too" in cli("import", "frames.csv", "--recipe", "dense", status=2).err
    lib = calib.from_hashes("frames.csv", recipe="buckets:phash")
    assert lib.video_recipe == "buckets:phash" and len(lib.pairs(th=0)) == 1
    (work / "frames.csv").write_text(f"path,hash,time\n{rows}c.jpg,{hashes[0]},\n")
    assert "2 videos in" in cli("import", "frames.csv", "--recipe", "phash").err
