"""A config holds its target and its evidence as data, and nothing is read from its sentences."""

import tomllib
from dataclasses import replace

import pytest

import calib
from calib.core.rules.evidence import Evidence, Scope
from calib.core.rules.target import Target
from tests.making import same

# As version 0.16 wrote them.
EARLIER = """format = 1
[video]
recipe = "dense"
th = 14
cutoff = 0.4
direction = "larger"
certified = true
measured = "dense th=14, cutoff=0.4, direction=larger"
target = "{}"
"""


@pytest.mark.parametrize(
    "options", [{"precision": 0.9}, {"recall": 0.5}, {"f_beta": 2}, {"knee": True}, {"cost": 3}]
)
def test_every_target_comes_back_as_it_was(lib, options):
    lib.label(oracle=same, **options)
    path = lib.export(**options)
    evidence, target = calib.load_config(path).evidence, Target.of(**options)
    assert evidence.aim == target and evidence.scope is Scope.LIBRARY
    table = tomllib.loads(path.read_text())["image"]
    assert (table["target_kind"], table["target_value"]) == (target.kind, target.value)
    assert evidence.labels == evidence["labels"] == lib.tune(**options).labels


def test_its_sentences_can_be_reworded_without_any_effect(lib):
    lib.label(oracle=same, precision=0.9)
    rule = calib.load_config(lib.export(precision=0.9)).image
    reworded = replace(rule.evidence, target="neun von zehn", measured="so", summary="gut")
    calib.Config(replace(rule, evidence=reworded)).save(lib.config_path)
    again = calib.load_config(lib.config_path).image
    assert again.certified and again.evidence.aim == Target.of(precision=0.9)
    assert lib.status().passed


@pytest.mark.parametrize(
    ("words", "target"),
    [
        ("precision of at least 92.5%", Target("precision", 0.925)),
        ("recall of at least 80% at cutoff=0.4", Target("recall", 0.8, cutoff=0.4)),
        ("the knee of the curve", None),
    ],
)
def test_an_earlier_config_gains_the_typed_fields(work, words, target):
    (work / "config.toml").write_text(EARLIER.format(words))
    config = calib.load_config("config.toml")
    assert config.certified and config.evidence.aim == target
    assert calib.load_config(config.save("again.toml")) == config


def test_an_earlier_config_that_was_edited_stays_uncertified_when_saved_again(work):
    (work / "config.toml").write_text(EARLIER.format("").replace("th = 14", "th = 16"))
    config = calib.load_config("config.toml")
    assert (
        not config.certified and not calib.load_config(config.save("again.toml")).video.as_measured
    )


def test_values_are_read_as_people_type_them_and_other_keys_stay():
    evidence = Evidence.of({"labels": "120", "precision": "much", "exact": "True", "note": [1]})
    assert (evidence.labels, evidence.precision, evidence.exact) == (120, None, True)
    assert dict(evidence) == {"exact": True, "labels": 120, "note": [1]}
