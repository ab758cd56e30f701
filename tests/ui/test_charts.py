"""No chart lets a verified rule's `th`, or an estimated plain one, pass for a recommendation."""

import shutil

import matplotlib.pyplot as plt
import numpy as np
import pytest

import calib
from calib.calibration.wording.tables import grid_cells
from calib.core.rules.target import Target
from calib.plots.curves import best_settings
from calib.stats.estimates import Estimate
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

    tradeoff, plain, *heat_maps = tuning.plot().figure.axes
    assert line_at(plain, f"best plain th={plain_th}") == plain_th
    assert "not certified" in plain.get_title("left")
    assert not any("recommended" in label for label in legend(plain))
    assert len(heat_maps) == 2 and all("checked" in ax.get_xlabel() for ax in heat_maps)

    whole_setting = f"recommended th={tuning.th}, cutoff={tuning.cutoff}"
    assert whole_setting in legend(tuning.plot_rates())
    labels = " ".join(legend(tradeoff))
    assert whole_setting in labels and f"hash alone: best plain th={plain_th}" in labels

    figure = tradeoff.figure
    figure.draw_without_rendering()
    boxes = [ax.get_tightbbox() for ax in figure.axes]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes), "no panel's words reach another"
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.width for box in boxes)


def test_a_plain_threshold_that_misses_the_target_is_not_called_the_best(media):
    lib = calib.scan(media)
    lib.label(oracle=lambda a, b: same(a, b) and "0" not in a)
    tuning = lib.tune()
    closest = tuning.best_plain
    assert not closest.meets_target and tuning.histogram_th is None
    assert line_at(tuning.hash_alone.plot_rates(), f"th={closest.th} comes closest") == closest.th


def test_a_certified_plain_threshold_is_recommended(media):
    lib = calib.scan(media)
    lib.label(oracle=same, hash_only=True)
    tuning = lib.tune()
    assert tuning.certified and tuning.histogram_th == tuning.th
    assert line_at(tuning.plot_rates(), f"recommended th={tuning.th}") == tuning.th


def test_a_folder_without_copies_gets_a_sentence_and_no_empty_charts(media):
    shutil.rmtree(media / "small")
    [ax] = calib.scan(media).tune().plot().figure.axes
    assert "No two files match" in ax.texts[0].get_text()


def test_the_line_goes_through_the_settings_that_no_other_beats():
    precision = np.array([1, 1, 0.9, 0.97, 0.97, 0.6, np.nan, 0.5])
    recall = np.array([0.2, 0.5, 0.6, 0.8, 0.8, 0.9, 0.95, 0.9])
    assert best_settings(precision, recall) == [0, 1, 3, 5]
    assert best_settings(precision[6:7], recall[6:7]) == []


def test_a_cell_is_rounded_as_the_text_is_but_never_up_to_the_target():
    values = np.array([0.916, 0.9496, 0.95, 0.998, 1, 0.5, np.nan])
    rate = Estimate(values, values - [0, 0, 0, 0, 0, 0.5, 0], values + 0.1)
    cells = grid_cells(rate, counted=False, target=Target())
    assert cells == ["0.92", ".949", "0.95", ".998", "1.00", "?", "–"]


def test_tune_prints_the_sweep_of_the_hash_alone_too(media, cli):
    lib = calib.scan(media)
    lib.label(oracle=same)
    [table] = lib.tune().hash_alone.tables()
    assert table.title in cli("tune", "-v").out
