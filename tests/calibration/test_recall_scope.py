"""A recall says what was searched, counts the known misses, and never holds by definition."""

import json
import re
import shutil

import pandas as pd
import pytest
from PIL import ImageOps

import calib
from tests.making import hash_rows, hash_table, picture, same

UNCOUNTED = "ropped, mirrored and turned copies may not be counted"


def labelled(work, bands, **target):
    lib = calib.from_hashes(hash_table(work / "built.csv", hash_rows(bands)))
    lib.label(oracle=same, budget=1000, **target)
    return lib


def import_same(lib, distance, count):
    names = [f"s0d{distance}n{n}" for n in range(count)]
    rows = [(f"{name}.a", f"{name}.b", "same") for name in names]
    lib.import_labels(pd.DataFrame(rows, columns=["a", "b", "label"]))


def chosen_row(tuning):
    return tuning.curve.loc[tuning.setting]


def every_place(lib, cli):
    """The text of each place that gives a verdict."""
    places = {name: cli(name, "--verbose").out for name in ("tune", "export", "status")}
    places |= {f"{name} --json": cli(name, "--json").out for name in ("tune", "status")}
    places["config"] = lib.config_path.read_text()
    places["labelling"] = lib.label(oracle=same).message
    places["report"] = lib.report().read_text()
    places["notebook"] = lib.tune()._repr_html_()
    places["explorer"] = json.dumps(lib.explore().state())
    places["guide"] = json.dumps(lib.start().result("image"))
    return {name: " ".join(text.split()) for name, text in places.items()}


@pytest.fixture
def mirrored(media):
    """Four copies that a hash finds, and six mirrored ones."""
    for n in range(6):
        ImageOps.mirror(picture(n)).save(media / f"{n}.jpg")
    return calib.scan(media, recipe="phash")


def test_every_verdict_says_what_was_searched(lib, cli):
    lib.label(oracle=same, budget=1000)
    searched = f"hashes differ in at most {lib.tune().radius} bits"
    for name, text in every_place(lib, cli).items():
        assert searched in text and UNCOUNTED in text, name


def test_every_plot_and_table_of_recall_says_so_too(lib):
    lib.label(oracle=same, budget=1000)
    tuning = lib.tune()
    for ax in tuning.plot().figure.axes:
        texts = [text.get_text() for text in ax.findobj(lambda part: hasattr(part, "get_text"))]
        assert UNCOUNTED in " ".join(" ".join(texts).split())
    tables = [table for table in tuning.tables() if "Recall" in table.columns]
    assert len(tables) > 1 and all(UNCOUNTED in table.note for table in tables)
    lib.export(th=4)
    assert UNCOUNTED in lib.config().evidence["recall_scope"]
    assert UNCOUNTED in lib.tune(labelled=True).summary


@pytest.mark.parametrize(
    ("recipe", "searched", "uncounted"),
    [
        ("phash+mirror", "also when one is mirrored", "Cropped and turned copies"),
        ("phash+mirror+turns", "one is mirrored or turned", "Cropped and tilted copies"),
    ],
)
def test_the_words_fit_the_recipe(media, recipe, searched, uncounted):
    lib = calib.scan(media, recipe=recipe)
    lib.label(oracle=same)
    assert searched in lib.tune().summary and uncounted in lib.tune().summary


def test_the_words_fit_videos(clips):
    lib = calib.scan(clips)
    assert "share at least 20% of their frames" in lib.label(oracle=same).message


def test_a_recall_that_holds_by_definition_is_null_with_a_reason(work, cli):
    lib = labelled(work, {0: (10, 0), 4: (10, 0), 40: (30, 0)})
    lib.export(th=24)
    assert "recall" not in lib.config().evidence
    curve = cli("tune", "--json").json["curve"]
    assert curve[0]["recall"] < 1
    assert [curve[-1][key] for key in ("recall", "recall_low", "recall_high")] == [None] * 3
    assert "matches every pair that was searched" in curve[-1]["caveat"]
    assert "by definition" not in str(every_place(lib, cli)) + cli("tune", "-v").out
    recall_line = lib.tune().plot_rates().lines[1]
    assert pd.isna(recall_line.get_ydata()[-1])


def test_misses_beyond_the_radius_count_everywhere_even_after_an_export(work, cli):
    lib = labelled(work, {0: (10, 0), 8: (0, 5), 40: (30, 0)})
    lib.export()
    import_same(lib, 40, 30)
    status = lib.status()
    assert status.passed and "a recall of 25%" in status.summary
    assert "lib.export" in str(status.next) or "calib export" in str(status.next)
    row = chosen_row(lib.tune())
    assert (row.recall, row.recall_high, row.known_misses) == (0.25, 0.25, 30)
    for name, text in every_place(lib, cli).items():
        assert "10 of the 40 duplicate pairs" in text and "miss 30 pairs" in text, name
    assert lib.config().evidence["recall"] == 0.25 and "export" not in str(lib.status().next)


def test_undrawn_misses_inside_the_radius_count(work):
    lib = labelled(work, {0: (100, 0), 12: (20, 1500)})
    before = chosen_row(lib.tune())
    import_same(lib, 12, 20)
    after = chosen_row(lib.tune())
    assert before.recall_high == 1 and after.known_misses == 20
    assert after.recall_high == pytest.approx(100 / 120)


def test_what_a_second_opinion_finds_lowers_the_recall_in_the_status(mirrored):
    mirrored.label(oracle=same)
    mirrored.export()
    missed = mirrored.second_opinion("phash+mirror", oracle=same).missed
    row = chosen_row(mirrored.tune())
    assert missed > 0 and row.known_misses >= missed and row.recall == pytest.approx(4 / 14)
    assert "4 of the 14 duplicate pairs" in mirrored.status().summary


@pytest.mark.parametrize("asked", [{}, {"precision": 0.5}])
def test_the_status_never_repeats_the_words_of_an_older_config(work, asked):
    lib = labelled(work, {0: (10, 0), 8: (5, 5)})
    lib.export()
    older = re.sub(r"(?m)^summary = .*", 'summary = "All found."', lib.config_path.read_text())
    lib.config_path.write_text(older)
    summary = lib.status(**asked).summary
    assert "All found" not in summary and "10 of the 15" in summary and UNCOUNTED in summary


def test_known_misses_refute_a_rule_for_a_recall(work):
    lib = labelled(work, {0: (10, 0), 8: (0, 5), 40: (30, 0)}, recall=0.9)
    lib.export(recall=0.9)
    import_same(lib, 40, 30)
    assert lib.status().kinds[0].config == "refuted"
    tuning = lib.tune(recall=0.9)
    assert tuning.th is None and "30 pairs labelled same" in tuning.advice


def test_known_misses_count_against_every_recipe(mirrored):
    mirrored.second_opinion("phash+mirror", oracle=same)
    mirrored.label(oracle=same)
    ranking = mirrored.recipes(["phash", "dhash"], oracle=same)
    assert ranking.to_frame().recall_high.max() == pytest.approx(4 / 14)
    assert UNCOUNTED in ranking.summary and UNCOUNTED in ranking.table.note


def test_the_only_recipe_that_reaches_the_target_has_no_recall(media):
    def crude(image):
        return [True] * 63 + [image.getpixel((0, 0)) is None]

    ranking = calib.scan(media).recipes(["phash", crude], oracle=same)
    leader = ranking.to_frame().loc[0]
    assert ranking.best == "phash" and leader[["recall", "recall_low", "recall_high"]].isna().all()
    assert "no other recipe" in leader.caveat and ranking.table.rows[0][-1] == "unmeasured"


def test_an_export_does_not_repeat_the_old_recall_of_the_other_kind(media, clips, cli):
    shutil.copytree(clips, media / "clips")
    lib = calib.scan(media)
    lib.label(oracle=same, kind="image")
    assert "recall" in cli("export", "--kind", "image", "-v").out
    said = cli("export", "--kind", "video", "--th", 4, "-v").out
    assert "recall" not in said and "`calib status`" in said
