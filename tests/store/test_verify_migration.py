"""Stores, configs and baselines that were made with +verify keep working."""

import json
import sqlite3
from contextlib import closing

import pytest
from PIL import Image

import calib
from calib.cleanup.groups.group import GroupRule
from calib.core.metrics.transforms import joined
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS
from calib.store.choices import read_review_rules
from calib.store.database import Database
from tests import ROOT
from tests.making import as_format_6, counts, named_pairs, same, scene

OLD = """format = 1
[image]
recipe = "phash+verify"
th = 20
certified = true
measured = "phash+verify th=20"
pictures = 9
"""


@pytest.fixture
def scenes(tmp_path):
    """Three photos, each with a tilted copy and a look-alike."""
    (folder := tmp_path / "scenes").mkdir()
    for n in range(3):
        scene(n).save(folder / f"{n}.png")
        scene(n).rotate(3, Image.BICUBIC).crop((12, 10, 308, 230)).save(folder / f"{n}.jpg")
        other = scene(n)
        other.paste(scene(9).crop((0, 0, 90, 90)), (110, 70))
        other.save(folder / f"other{n}.png")
    return folder


def as_verified(store, *, keep_plain):
    as_format_6(store)
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.create_function("verified", 1, lambda value: joined([value, b"keypoints"]))
        connection.executescript(
            "UPDATE library SET recipe = 'phash+verify'; UPDATE draws SET recipe = 'phash+verify';"
            "INSERT INTO fingerprints SELECT 'phash+verify', content, verified(hash), seconds, "
            "damage, width, height FROM fingerprints;"
            "UPDATE signatures SET recipe = 'phash+verify' WHERE recipe = 'phash';"
        )
        if keep_plain:  # from older decoders
            connection.execute("UPDATE fingerprints SET hash = zeroblob(8) WHERE recipe = 'phash'")
            connection.execute("INSERT INTO signatures VALUES ('phash', 'jpeg:0')")
        else:
            connection.execute("DELETE FROM fingerprints WHERE recipe = 'phash'")


@pytest.mark.parametrize("keep_plain", [False, True])
def test_a_store_keeps_its_hashes_and_its_labels(scenes, keep_plain):
    lib = calib.scan(scenes)
    lib.label(oracle=same, hash_only=True)
    files, labels = lib.files(), lib.labels().drop(columns="second_look")  # format 6 kept none
    as_verified(lib.store, keep_plain=keep_plain)
    old = calib.open()
    assert old.recipe == "phash" and old.files().equals(files)
    assert old.labels()[labels.columns].equals(labels)
    assert counts(calib.scan(scenes)) == (0, 9, 0, 0) and old.label(oracle=same).settled


def test_a_config_matches_by_the_same_mismatch_but_loses_its_certificate(scenes):
    lib = calib.scan(scenes)
    lib.export(th=4).write_text(OLD)
    config = calib.load_config(lib.config_path)
    assert (config.recipe, config.th, config.certified) == ("phash", 24, False)
    assert config.matches(scenes / "0.png", scenes / "0.jpg")
    assert not config.matches(scenes / "0.png", scenes / "other0.png")
    with pytest.warns(calib.CalibWarning, match=r"converted from phash\+verify th=20"):
        assert named_pairs(lib.pairs()) == {(f"{n}.jpg", f"{n}.png") for n in range(3)}
    assert calib.load_config(config.save("again.toml")) == config
    lib.config_path.write_text(OLD.replace("20", "200"))
    assert calib.load_config(lib.config_path).matches(scenes / "0.png", scenes / "other0.png")
    lib.config_path.write_text(OLD.replace("= 9", "= 50000"))
    assert calib.load_config(lib.config_path).th == 16


def test_a_baseline_still_passes_and_can_still_fail(scenes, work):
    files = json.dumps([f"../scenes/{name}" for name in ("0.png", "0.jpg", "1.png")])
    head = f"tolerance = 0.05\nfiles = {files}\ntrue_pairs = [[1, 2]]\n"
    head += "matrix = [[1, 0.996, 0], [0.996, 1, 0], [0, 0, 1]]\n"
    (work / "baseline.toml").write_text(head + OLD)
    assert calib.check("baseline.toml").passed
    Image.open(scenes / "other0.png").save(scenes / "0.jpg")
    assert not calib.check("baseline.toml").passed


def test_a_reviews_rule_is_converted_like_a_configs(work):
    (work / "config.toml").write_text(OLD)
    stored = {"recipe": "phash+verify", "th": 20, "cutoff": None, "direction": "larger"}
    with closing(sqlite3.connect("old.sqlite")) as connection, connection:
        connection.executescript((ROOT / "tests/stores/format-8.sql").read_text())
        text = json.dumps(stored | {"similar": False})
        connection.execute("REPLACE INTO review_rules VALUES ('image', ?)", [text])
    converted = read_review_rules(Database(work / "old.sqlite"))["image"]
    assert (
        GroupRule.from_json(converted).rule.digest == calib.load_config("config.toml").image.digest
    )


def test_the_option_is_refused_with_the_step_to_take(scenes):
    with pytest.raises(calib.BadInput, match=r"Leave \+verify out of the recipe"):
        calib.scan(scenes, recipe="phash+verify")


TWO_PART = """format = 2
[image]
recipe = "phash"
certified = true
measured = "phash th=18, cutoff=0.7, weights=1e6612f4"
precision = 0.99
[image.propose]
th = 18
[image.confirm]
cutoff = 0.7
[image.confirm.weights]
bias = -5.0
pixels = 1.5
detail = 3.0
"""


def test_a_two_part_config_is_converted_with_a_note_and_loses_its_certificate(scenes):
    lib = calib.scan(scenes)
    lib.export(th=4).write_text(TWO_PART)
    with pytest.warns(calib.CalibWarning, match="now has the starting weights"):
        config = calib.load_config(lib.config_path)
    assert (config.th, config.cutoff, config.certified) == (18, 0.7, False)
    assert config.evidence.precision is None and not config.image.patches
    assert config.matches(scenes / "0.png", scenes / "0.jpg")
    assert not config.matches(scenes / "0.png", scenes / "other0.png")
    assert calib.load_config(config.save(lib.config_path)) == config
    with pytest.warns(calib.CalibWarning, match="converted from a verified rule of format 2"):
        assert named_pairs(lib.pairs()) == {(f"{n}.jpg", f"{n}.png") for n in range(3)}


@pytest.mark.filterwarnings("ignore:The verified rule")
def test_a_two_part_baseline_is_judged_by_its_verdicts(scenes, work):
    files = json.dumps([f"../scenes/{name}" for name in ("0.png", "0.jpg", "other0.png")])
    head = f"tolerance = 0\nfiles = {files}\ntrue_pairs = [[1, 2]]\n"
    head += "matrix = [[1, 1, 0], [1, 1, 0], [0, 0, 1]]\n"
    (work / "baseline.toml").write_text(head + TWO_PART)
    assert calib.check("baseline.toml").passed
    scene(5).save(scenes / "0.jpg")
    assert {change.reason for change in calib.check("baseline.toml").changes} == {
        "fell below the cutoff"
    }


def test_a_reviews_two_part_rule_gets_the_starting_weights(work):
    stored = {"recipe": "phash", "th": 18, "cutoff": 0.7, "weights": {"bias": -5}, "similar": False}
    with closing(sqlite3.connect("old.sqlite")) as connection, connection:
        connection.executescript((ROOT / "tests/stores/format-12.sql").read_text())
        connection.execute("REPLACE INTO review_rules VALUES ('image', ?)", [json.dumps(stored)])
    rule = GroupRule.from_json(read_review_rules(Database(work / "old.sqlite"))["image"]).rule
    assert (rule.th, rule.cutoff, rule.weights) == (18, 0.7, STARTING_WEIGHTS._replace(captioned=0))
