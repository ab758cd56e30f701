"""`calib recipes`, and a small, seeded version of benchmarks/recipe_ranking.py."""

import imagehash
import numpy as np
import pytest
from scipy.stats import binom

import calib
from benchmarks.races import Race
from benchmarks.simulation import Known
from tests.making import counts, picture, press, same, shown, snapshot


@pytest.fixture
def edited(tmp_path):
    """Copies that are cropped more and more, which some recipes bear better than others."""
    (folder := tmp_path / "edited" / "cropped").mkdir(parents=True)
    for n in range(24):
        picture(n).save(folder.parent / f"{n}.png")
        picture(n).crop((n + 1, n, 160, 120)).save(folder / f"{n}.png")
    return folder.parent


def best_finds(folder, recipe):
    """By brute force: the true pairs at the best threshold within the radius."""
    library = calib.scan(folder, recipe=recipe, store=f"{recipe}.db", progress=False)
    library.label(oracle=same, hash_only=True)
    pairs = library.pairs(th=library.tune().radius)
    pairs["true"] = list(map(same, pairs.a, pairs.b))
    matches = (pairs[pairs.distance <= th] for th in pairs.distance.unique())
    finds = [set(matched[matched.true].a) for matched in matches if matched.true.mean() >= 0.95]
    return max(finds, key=len, default=set())


def test_a_small_library_is_ranked_exactly(edited):
    names, before = ["ahash", "phash", "dhash"], snapshot(edited)
    library = calib.scan(edited)
    ranking = library.recipes(names, oracle=same)
    finds = {name: best_finds(edited, name) for name in names}
    pooled = set().union(*finds.values())
    table = ranking.to_frame().set_index("recipe")
    assert table.recall.to_dict() == pytest.approx({n: len(finds[n]) / len(pooled) for n in names})
    assert table.recall.is_monotonic_decreasing and table.recall.nunique() > 1
    assert (table.recall_low == table.recall_high).all() and ranking.scores.exact
    assert ranking.best == table.index[0] and ranking.plot().get_yticklabels()
    assert library.recipes(names, oracle=same).asked == 0
    assert library.recipe == "phash+patches" and snapshot(edited) == before
    assert counts(calib.scan(edited, recipe="dhash")) == (0, 48, 0, 0)


def test_a_small_setting_is_not_given_up_for_its_first_false_matches():
    known = Known.built({0: (0, 4), 2: (12, 0)})
    outcomes = [Race([known], 0.7).run(seed, follow=False) for seed in range(5)]
    assert all(all(map(all, outcome.held)) and outcome.labels == 16 for outcome in outcomes)


def test_with_no_labels_it_says_so_and_asks_nothing(media, cli):
    cli("scan", media)
    result = cli("recipes", "--json")
    assert [row["recipe"] for row in result.json] == [
        "phash",
        "dhash",
        "dhash-12",
        "dhash-16",
        "ahash",
    ]
    assert {(row["th"], row["precision"], row["recall"]) for row in result.json} == {(None,) * 3}
    assert "too few labels" in cli("recipes").out and "--label" in result.err
    assert calib.open().labels().empty


def test_a_library_with_no_near_pairs_has_nothing_to_rank(work):
    for seed in (1, 2):
        picture(seed).save(work / f"{seed}.png")
    ranking = calib.scan(work).recipes()
    assert "nothing to rank" in ranking.summary and ranking.to_frame().recall_high.isna().all()


@pytest.mark.slow
def test_a_budget_and_earlier_labels_both_save_questions(edited):
    # With patches, labelling would meet further copies, which count against every recipe.
    whole = calib.scan(edited, recipe="phash", store="whole.db").recipes(oracle=same)
    library = calib.scan(edited, recipe="phash")
    part = library.recipes(oracle=same, budget=5)
    assert (part.asked, part.settled, part.best) == (5, False, None)
    assert (part.to_frame().recall_high == 1).all()
    library.label(oracle=same)
    rest = library.recipes(oracle=same)
    assert rest.asked < whole.asked - 10 and rest.to_frame().equals(whole.to_frame())


def test_the_widget_asks_the_same_questions_and_can_undo(media):
    library = calib.scan(media)
    widget = library.label_recipes(seed=3)
    first = shown(widget)
    press(widget, "different")
    press(widget, "undo")
    assert shown(widget) == first and library.labels().empty
    while pair := shown(widget):
        press(widget, "same" if same(*pair) else "different")
    assert widget.state()["command"] == "`calib recipes`" and library.recipes().settled
    with pytest.warns(calib.CalibWarning, match="first seed, 3"):
        library.label(oracle=same, seed=4)


def test_a_file_that_changed_is_left_out_for_every_recipe(media):
    library = calib.scan(media)
    picture(50).save(media / "0.png")
    with pytest.warns(calib.CalibWarning, match="0.png: it has changed"):
        ranking = library.recipes([lambda image: imagehash.phash(image)], oracle=same)
    assert ranking.to_frame().set_index("recipe").duplicates.to_dict() == {
        "own:lambda-64": 3,
        "phash": 3,
    }


def test_video_recipes_are_ranked_too(clips):
    table = calib.scan(clips).recipes(["dense", "buckets"], oracle=same).to_frame()
    assert table.loc[0, ["recipe", "duplicates"]].tolist() == ["dense", 3]
    assert np.isnan(table.recall[0]) and "no other recipe finds anything" in table.caveat[0]
    assert table.cutoff[0] > 0


def test_imported_hashes_cannot_be_compared(lib):
    with pytest.raises(calib.BadInput, match="imported"):
        lib.recipes()


@pytest.mark.usefixtures("photos_lib")
def test_on_photos_phash_ranks_above_ahash(shared, cli):
    rows = cli("recipes", "--truth", shared / "photos/truth.csv", "--json").json
    rows = {row["recipe"]: row for row in rows}
    assert list(rows).index("phash") < list(rows).index("ahash")
    assert rows["phash"]["recall_low"] > rows["ahash"]["recall_high"]


@pytest.mark.slow
@pytest.mark.parametrize("budget", [None, 120])
def test_the_intervals_hold_the_truth(budget):
    race = Race.level(0.9, recipes=3)
    outcomes = [race.run(seed, budget=budget, follow=False) for seed in range(20)]
    for rate in zip(*(outcome.held for outcome in outcomes), strict=True):
        held = np.concatenate(rate)
        assert held.size >= 50 and held.sum() >= binom.ppf(0.001, held.size, 0.95)
    assert np.mean([outcome.share for outcome in outcomes]) > 0.95
