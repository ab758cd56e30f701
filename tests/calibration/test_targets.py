"""Choosing by cost, and at a fixed cutoff."""

import numpy as np
import pytest

import calib
from benchmarks.simulation import Known
from calib.core.rules.target import Target
from calib.stats.planner import plan
from tests.making import BANDS, same


@pytest.mark.parametrize("cost", [0.1, 1, 100])
def test_the_cheapest_threshold_is_that_of_the_true_counts(lib, cost):
    lib.label(oracle=same, budget=2000, keep_going=True, cost=cost)
    savings = np.cumsum([true - cost * false for true, false in BANDS.values()])
    tuning = lib.tune(cost=cost)
    assert tuning.th == list(BANDS)[savings.argmax()] and f"worth {cost:g} misses" in tuning.basis


def test_a_cost_can_make_every_match_too_dear(lib, cli):
    lib.label(oracle=lambda a, b: same(a, b) and a[-3] in "02468", budget=2000, keep_going=True)
    assert "cost more than missing all" in cli("tune", "--cost", 5, "-v").out
    assert "above 0" in cli("tune", "--cost", 0, status=2).err
    assert "one target only" in cli("tune", "--cost", 1, "--knee", status=2).err


def test_a_fixed_cutoff_is_kept_from_the_labels_to_the_config(clips, media, cli):
    lib = calib.scan([clips, media])
    lib.label(oracle=same, cutoff=0.7)
    assert lib.tune(kind="video").cutoff != 0.7
    assert cli("tune", "--cutoff", 0.7, "--json").json["cutoff"] == 0.7
    cli("export", "--cutoff", 0.7)
    rule = calib.load_config(lib.config_path).video
    assert rule.certified and rule.cutoff == 0.7 and len(lib.pairs(kind="video")) == 3
    assert "no cutoff 0.65" in cli("tune", "--cutoff", 0.65, status=2).err
    assert "Only videos" in cli("tune", "--cutoff", 0.7, "--kind", "image", status=2).err


@pytest.mark.slow
def test_at_a_fixed_cutoff_a_certificate_is_seldom_wrong():
    """From th=2 on, each setting at the cutoff just misses the target."""
    steps = np.repeat([0, 1, 2, 3], [120, 100, 100, 100])
    true = np.concatenate([np.arange(120) >= 0, np.arange(100) >= 12, *[np.arange(100) >= 5] * 2])
    known = Known.built_videos(0.65 * (np.arange(9) >= steps[:, None]), true)
    target, settings = Target.of(cutoff=0.6), known.strata.grid.settings
    chosen = []
    for seed in range(30):
        known.answer(session := known.start(target, seed), 150)
        chosen.append(plan(session.task.sample, target).certified)
    assert {settings[row].cutoff for row in chosen if row is not None} == {0.6}
    assert np.mean([known.misses(row, 0.95) for row in chosen]) <= 0.05


def test_labelling_at_a_fixed_cutoff_can_aim_at_a_setting_that_is_no_candidate():
    known = Known.built_videos(np.ones((300, 9)), np.ones(300, bool))
    session = known.start(Target.of(cutoff=0.3), 0)
    known.answer(session, 20)
    assert session.task.standing.aim not in known.strata.candidates
    assert session.progress.remaining > 0
