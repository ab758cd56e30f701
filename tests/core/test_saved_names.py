"""A baseline or a config opens under any name."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import calib
from calib.regression.baseline import load_baseline


@pytest.fixture
def files(media):
    Image.new("RGB", (64, 64), "white").save(media / "flat.png")
    return [media / "0.png", media / "small/0.jpg", media / "1.png", media / "flat.png"]


@pytest.mark.parametrize("name", ["b.json", "b.JSON", "b.toml", "b.txt", "b"])
def test_a_baseline_opens_under_the_name_that_it_was_saved_under(files, cli, name):
    cli("matrix", *files, "--save", name)
    assert cli("check", name, "--json").json == {"passed": True, "changes": []}


def test_a_baseline_named_json_is_json_and_holds_the_same(files):
    matrix = calib.matrix(files)
    as_json, as_toml = matrix.save("b.json"), matrix.save("b.toml")
    assert json.loads(as_json.read_text())["matrix"][0][3] is None
    first, second = load_baseline(as_json), load_baseline(as_toml)
    np.testing.assert_array_equal(first.scores, second.scores)
    np.testing.assert_array_equal(first.related, second.related)
    assert (first.files, first.config) == (second.files, second.config)


def test_a_baseline_in_toml_opens_under_a_name_for_json(files, cli):
    """Versions up to 0.14 wrote TOML under every name."""
    calib.matrix(files).save("b.toml").rename("b.json")
    assert cli("check", "b.json", "--json").json["passed"]
    files[1].write_bytes(files[2].read_bytes())
    cli("check", "b.json", status=1)


@pytest.mark.parametrize(("saved", "renamed"), [("c.toml", "c.json"), ("c.json", "c.cfg")])
def test_a_config_is_read_by_what_it_holds(saved, renamed):
    calib.Config(image=calib.Rule("phash", th=7)).save(saved).rename(renamed)
    assert calib.load_config(renamed).th == 7
    calib.Config(video=calib.Rule("dense", th=9, cutoff=0.5)).save(renamed)
    assert [rule.th for rule in calib.load_config(renamed).rules.values()] == [7, 9]


def test_broken_json_is_called_json():
    Path("c.json").write_text(' {"format": 1,')
    with pytest.raises(calib.BadInput, match="not valid JSON"):
        calib.load_config("c.json")
