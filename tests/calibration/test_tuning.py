import tomllib

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

import calib
from calib.core.rules.target import Target
from tests.making import hash_rows, hash_table, same, true_precision


def library_of(work, bands, **options):
    return calib.from_hashes(hash_table(work / "built.csv", hash_rows(bands, **options)))


def test_the_recommendation_holds_and_its_config_gives_the_same_pairs(lib):
    lib.label(oracle=same)
    tuning = lib.tune()
    assert tuning.certified and tuning.th in (6, 8)
    assert true_precision(lib, tuning.th) >= 0.95
    assert f"95% confidence, from {len(lib.labels())} labels" in tuning.summary
    config = lib.export()
    assert len(lib.pairs(config=config)) == len(lib.pairs()) == tuning.curve.pairs[tuning.th]
    saved = tomllib.loads(config.read_text())
    assert saved["format"] == 1
    assert saved["image"]["certified"] and saved["image"]["labels"] == tuning.labels
    assert tuning.customary.th.tolist() == [6, 10, 14]
    assert set(tuning.forecast.growth) == {10, 100}


def test_few_matches_are_all_labelled_and_the_answer_is_exact(work):
    lib = library_of(work, {2: (39, 1), 6: (30, 1), 14: (0, 150)})
    lib.label(oracle=same)
    tuning = lib.tune()
    assert (tuning.th, tuning.exact) == (6, True)
    row = tuning.curve.iloc[6]
    assert row.precision == row.precision_low == row.precision_high == pytest.approx(69 / 71)


def test_a_higher_threshold_that_adds_only_false_pairs_is_not_chosen(work):
    lib = library_of(work, {2: (60, 0), 9: (0, 1)})
    lib.label(oracle=same)
    assert lib.tune().th == 2


def test_a_good_threshold_above_a_bad_one_is_found(work):
    lib = library_of(work, {0: (0, 4), 6: (400, 0), 14: (0, 300)})
    lib.label(oracle=same, budget=400)
    assert lib.tune().th == 6


def test_long_hashes_are_sampled_in_bands(work):
    bands = dict.fromkeys(range(30), (12, 0)) | dict.fromkeys(range(50, 64), (0, 20))
    lib = library_of(work, bands, bits=256)
    lib.label(oracle=same, budget=300)
    tuning = lib.tune()
    assert tuning.radius >= 64 and 28 <= tuning.th < 52
    assert tuning.curve.precision[64] == pytest.approx(true_precision(lib, 64), abs=0.02)


def test_when_no_threshold_can_work_it_says_why(work):
    lib = library_of(work, {0: (5, 30), 4: (5, 100), 10: (2, 300)})
    assert lib.label(oracle=same).settled
    tuning = lib.tune()
    assert tuning.th is None and not tuning.certified
    assert "No threshold of imported-64 reaches" in tuning.summary
    assert "th=10 would match 442 pairs" in tuning.advice
    with pytest.raises(calib.NoThreshold, match="longer hash"):
        tuning.export("config.toml")


def test_the_advice_knows_about_how_many_labels_are_missing(work):
    lib = library_of(work, {0: (300, 0), 4: (300, 0), 14: (0, 300)})
    lib.label(oracle=same, budget=40)
    tuning = lib.tune()
    assert tuning.th is None
    promised = int(tuning.advice.split("About ")[1].split()[0])
    assert lib.label(oracle=same).asked == pytest.approx(promised, rel=0.3)
    assert lib.tune().th == 4


def test_a_library_with_no_near_pairs_needs_no_labels(work):
    lib = calib.from_hashes(hash_table(work / "far.csv", [("a", "0" * 16), ("b", "f" * 16)]))
    assert lib.label(oracle=same).asked == 0
    assert "nothing to calibrate" in lib.tune().summary
    assert lib.report().exists()


@pytest.mark.parametrize(
    ("target", "th"), [({"recall": 0.7}, 6), ({"f_beta": 1}, 8), ({"knee": True}, 8)]
)
def test_other_targets_are_marked_as_estimates(lib, target, th):
    assert lib.label(oracle=same, budget=1000, **target).settled
    tuning = lib.tune(**target)
    assert tuning.th == th
    assert not tuning.certified and "not certified" in tuning.summary
    assert not calib.load_config(lib.export(**target)).certified


def test_presets_and_bad_targets():
    assert [Target.of(preset=p).value for p in ("conservative", "General", "aggressive")] == [
        0.99,
        0.95,
        0.9,
    ]
    for options in ({"precision": 95}, {"precision": np.nan}, {"recall": 0.9, "knee": True}):
        with pytest.raises(calib.BadInput):
            Target.of(**options)


def test_figures_are_also_given_without_a_dominant_group(work):
    crowd = [(f"crowd.{n}", "00ff" * 4) for n in range(10)]
    lib = calib.from_hashes(hash_table(work / "crowd.csv", crowd + hash_rows({0: (10, 10)})))
    lib.label(oracle=same)
    tuning = lib.tune()
    row = tuning.curve.iloc[0]
    assert (row.pairs, row.files_flagged, row.largest_group) == (65, 50, 10)
    assert row.precision == pytest.approx(55 / 65) and row.group_share == pytest.approx(45 / 65)
    assert (row.pairs_without_group, row.precision_without_group) == (20, 0.5)
    assert "Without the dominant group" in tuning._repr_html_()


def test_the_labelled_sweep_equals_scikit_learn(lib, work, cli):
    pairs = lib.pairs(th=20).sample(150, random_state=0)
    truth = [same(a, b) for a, b in zip(pairs.a, pairs.b, strict=True)]
    pairs.assign(label=np.where(truth, "same", "different")).to_csv("mine.csv", index=False)
    assert cli("labels", "import", "mine.csv", "--json").json["count"] == 150
    assert "--labelled" in cli("tune", status=2).err
    result = cli("tune", "--labelled", "--json").json
    assert len(result["curve"]) == 65 and not result["certified"]
    for row in result["curve"]:
        matched = (pairs.distance <= row["th"]).tolist()
        assert row["precision"] == pytest.approx(precision_score(truth, matched))
        assert row["recall"] == pytest.approx(recall_score(truth, matched))
    assert "these pairs, not the library" in cli("tune", "--labelled").out
    config = calib.load_config(cli("export", "--labelled", "--json").json["config"])
    assert (config.th, config.certified) == (result["th"], False)


def test_plots_show_the_figures(lib):
    assert len(lib.histogram().plot().figure.axes) == 1
    lib.label(oracle=same)
    histogram, tuning = lib.histogram(), lib.tune()
    ax = histogram.plot()
    assert ax.get_yscale() == "log" and len(ax.figure.axes) == 2
    assert [bar.get_height() for bar in ax.patches] == histogram.counts.tolist()
    assert histogram.same.sum() + histogram.different.sum() == tuning.labels
    given_axes = plt.subplots()[1]
    assert tuning.plot(ax=given_axes) is given_axes
    row = tuning.curve.loc[tuning.setting]
    assert [row.recall, row.precision] in given_axes.lines[0].get_xydata().tolist()
    assert tuning.plot_rates().lines[0].get_ydata()[tuning.th] == tuning.curve.precision[tuning.th]
    plt.close("all")
