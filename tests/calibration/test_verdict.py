"""A verdict says what it costs, and what it rests on."""

import shutil

import pytest

import calib
from tests.making import hash_rows, hash_table, press, same, shown


def labelled(work, bands, **target):
    lib = calib.from_hashes(hash_table(work / "built.csv", hash_rows(bands)))
    lib.label(oracle=same, budget=1000, **target)
    return lib


def test_it_tells_what_it_finds_and_names_a_far_better_near_miss(work, cli):
    lib = labelled(work, {0: (10, 0), 8: (25, 2)})
    told = "10 of the 35 duplicate pairs", "th=8 finds 35 duplicate pairs", "0.946"
    places = [cli(command, "--verbose").out for command in ("tune", "export", "status")]
    places += [lib.report().read_text(), lib.tune()._repr_html_(), str(lib.explore().state())]
    for place in (*places, lib.label(oracle=same).message, lib.config_path.read_text()):
        assert all(part in place for part in told)
    assert "`calib tune --precision 0.9`" in lib.tune().advice and lib.tune(precision=0.9).th == 8


@pytest.mark.parametrize("beyond", [(1, 2), (25, 20)])
def test_a_setting_that_adds_little_or_misses_by_far_is_not_named(work, beyond):
    tuning = labelled(work, {0: (30, 0), 8: beyond}).tune()
    assert tuning.th == 0 and "th=8" not in tuning.summary + tuning.advice


@pytest.mark.parametrize("target", [{}, {"recall": 0.7}, {"f_beta": 1}, {"knee": True}])
def test_every_target_tells_its_recall(lib, target):
    lib.label(oracle=same, budget=1000, **target)
    assert "of the duplicate pairs that calib came across" in lib.tune(**target).summary


def test_a_recall_target_is_not_met_by_the_radius_itself(work):
    crowd = [(f"crowd.{n}", "00ff" * 4) for n in range(30)]  # which keeps the radius at 16
    rows = crowd + hash_rows({16: (100, 0)})
    lib = calib.from_hashes(hash_table(work / "built.csv", rows))
    lib.label(oracle=same, recall=0.9)
    tuning = lib.tune(recall=0.9)
    assert (tuning.th, tuning.certified, tuning.radius) == (None, False, 16)
    assert "matches every pair within 16 bits" in tuning.advice and lib.tune(recall=0.7).th == 0


def test_it_says_that_answers_were_imported(media):
    calib.scan(media).label(oracle=same)
    assert "imported" not in calib.open().tune().summary
    calib.open().export_labels("labels.csv")
    other = calib.scan(media, store="other.sqlite")
    count = other.import_labels("labels.csv")
    other.label(oracle=same)
    assert f"{count} of the answers were imported" in other.tune().summary


def test_it_says_that_similar_shots_count(media):
    lib = calib.scan(media)
    widget = lib.label(similar_is_same=True)
    while shown(widget):
        press(widget, "similar")
    note = f"Similar shots count as duplicates ({len(lib.labels())} answers)"
    assert note in lib.tune(similar_is_same=True).summary


@pytest.mark.parametrize("hash_only", [False, True])
def test_it_accounts_for_the_identical_copies_that_pairs_lists(media, hash_only):
    for name in ("a.png", "b.png"):
        shutil.copy(media / "0.png", media / name)
    lib = calib.scan(media)
    lib.label(oracle=lambda a, b: True, hash_only=hash_only)
    tuning = lib.tune()
    for row, setting in zip(tuning.curve.itertuples(), tuning.rates.grid.settings, strict=True):
        config = calib.Config(tuning.rule_at(setting))
        assert row.pairs_with_copies == len(lib.pairs(config=config)) > row.pairs
    listed = len(lib.pairs(config=lib.export()))
    assert f"`calib pairs` lists {listed} pairs" in tuning.summary
    assert str(listed) in lib.explore().state()["settings"][tuning.setting]["pairs"]["note"].split()
