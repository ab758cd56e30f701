"""No chart lets a verified rule's `th`, or an estimated plain one, pass for a recommendation."""

import matplotlib.pyplot as plt
import pytest

import calib
from tests.making import same


@pytest.fixture(autouse=True)
def no_figures_left():
    yield
    plt.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def line_at(ax, label):
    [line] = [line for line in ax.lines if line.get_label() == label]
    return line.get_xdata()[0]


def test_beside_a_verified_rule_the_plain_threshold_is_marked_as_an_estimate(media):
    lib = calib.scan(media)
    lib.label(oracle=same)
    tuning = lib.tune()
    plain_th = tuning.best_plain.th
    assert tuning.certified and tuning.histogram_th == plain_th != tuning.th

    plain, tradeoff, *heat_maps = tuning.plot().figure.axes
    assert line_at(plain, f"best plain th={plain_th}") == plain_th
    assert "not certified" in plain.get_title("left")
    assert not any("recommended" in label for label in legend(plain))
    assert len(heat_maps) == 2 and all("proposed" in ax.get_xlabel() for ax in heat_maps)

    whole_setting = f"recommended th={tuning.th}, cutoff={tuning.cutoff}"
    assert whole_setting in legend(tuning.plot_rates())
    assert line_at(tradeoff, whole_setting) == len(list(media.glob("small/*")))
    assert any("hash alone" in label for label in legend(tradeoff))


def test_a_plain_threshold_that_misses_the_target_is_not_called_the_best(media):
    lib = calib.scan(media)
    lib.label(oracle=lambda a, b: same(a, b) and "0" not in a)
    tuning = lib.tune()
    closest = tuning.best_plain
    assert not closest.meets_target and tuning.histogram_th is None
    assert line_at(tuning.plot(), f"th={closest.th} comes closest") == closest.th


def test_a_certified_plain_threshold_is_recommended(media):
    lib = calib.scan(media)
    lib.label(oracle=same, hash_only=True)
    tuning = lib.tune()
    assert tuning.certified and tuning.histogram_th == tuning.th
    assert line_at(tuning.plot(), f"recommended th={tuning.th}") == tuning.th


def test_tune_prints_the_sweep_of_the_hash_alone_too(media, cli):
    lib = calib.scan(media)
    lib.label(oracle=same)
    [table] = lib.tune().hash_alone.tables()
    assert table.title in cli("tune").out
