"""Scanned pictures get a verified rule from one sample, and every use of a rule takes it."""

import shutil
import sqlite3
import tomllib
from contextlib import closing
from itertools import combinations
from pathlib import Path
from random import Random

import numpy as np
import pytest
from PIL import Image

import calib
from calib.app.demo.look_alikes import burst, receipt
from calib.calibration.tuning.decision import GapCause, Outcome
from calib.collection.samples import Samples
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS
from calib.search.image import pixel_comparisons, proposals
from calib.store.database import Database
from calib.store.fits import read_fits
from tests.making import choose, hash_table, named_pairs, picture, same, scene, snapshot
from tests.reusing import library_of_copy, made_once, scanned_once

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Thirty photos with a copy each, six bursts, and eighteen receipts from two shops."""

    def make(folder):
        rng = Random(0)
        for name in ("sent", "Camera", "Scans"):
            (folder / name).mkdir()
        for n in range(30):
            scene(n).save(folder / f"{n}.jpg", quality=90)
            cropped = scene(n).crop((n % 5 * 3, 0, 320, 240))
            cropped.reduce(2).save(folder / f"sent/{n}.jpg", quality=70)
        for n in range(6):
            for k, (shot, exif) in enumerate(burst(rng, n)):
                shot.save(folder / f"Camera/burst{n}x{k}.jpg", exif=exif)
        for n in range(18):
            receipt(rng, n % 2).save(folder / f"Scans/page{n}.png")

    return made_once(tmp_path_factory, "phone", make)


@pytest.fixture
def phone(made, tmp_path):
    return shutil.copytree(made, tmp_path / "phone")


@pytest.fixture
def lib(made, phone, tmp_path_factory):
    return library_of_copy(scanned_once(tmp_path_factory, "phone", made), phone)


@pytest.fixture
def labelled(made, phone, tmp_path_factory):
    def label(folder):
        calib.scan(made, store=folder / "phone.sqlite").label(oracle=same)

    folder = made_once(tmp_path_factory, "labelled-phone", label)
    return library_of_copy(folder / "phone.sqlite", phone)


def by_labels(lib):
    return lib.tune().curve.pairs[lib.tune().setting]


def test_one_sample_certifies_it_where_no_plain_threshold_will_do(phone):
    before, lib = snapshot(phone), calib.scan(phone)
    progress, tuning = lib.label(oracle=same), lib.tune()
    assert progress.settled and progress.asked >= progress.labels == len(lib.labels())
    with closing(sqlite3.connect(lib.store)) as connection:
        assert connection.execute("SELECT count(DISTINCT recipe) FROM draws").fetchone() == (1,)
    assert tuning.certified and tuning.cutoff and not tuning.hash_alone.certified
    assert not tuning.best_plain.meets_target and tuning.hash_alone.th is None
    assert tuning.customary.th.tolist() == [6, 10, 14] and "cutoff" not in tuning.customary
    pairs = lib.pairs(config=lib.export())
    assert len(pairs) >= 28 and all(map(same, pairs.a, pairs.b))
    assert list(pairs.columns) == ["a", "b", "similarity", "distance", "exact"]
    assert lib.label(oracle=same).asked == 0 and lib.status().passed and snapshot(phone) == before


def test_the_config_gives_exactly_the_sweeps_matches_at_any_setting(labelled, phone):
    config, tuning = calib.load_config(labelled.export()), labelled.tune()
    prints = {path: config.fingerprint(phone / path) for path in labelled.files().path}
    for row in (tuning.setting, *tuning.curve.index[::17]):
        at_row = calib.Config(tuning.rule_at(tuning.rates.grid.settings[row]))
        matched = {p for p in combinations(prints, 2) if at_row.matches(*map(prints.get, p))}
        assert matched == named_pairs(labelled.pairs(config=at_row))
        assert len(matched) == tuning.curve.pairs[row]


@pytest.fixture
def photos(phone):
    """The same library without its bursts and receipts, so that a plain threshold will do."""
    shutil.rmtree(phone / "Camera")
    shutil.rmtree(phone / "Scans")
    return phone


def test_the_result_names_the_best_plain_threshold_and_what_it_would_miss(photos, cli):
    lib = calib.scan(photos)
    lib.label(oracle=same)
    tuning = lib.tune()
    best, curve = tuning.best_plain, tuning.hash_alone.curve
    assert tuning.cutoff and best.meets_target and f"threshold is th={best.th}" in tuning.summary
    # So few pairs are all labelled, which makes the estimates exact.
    for th in (2, best.th, 14):
        pairs = lib.pairs(th=th)
        true = sum(map(same, pairs.a, pairs.b))
        assert (curve.pairs[th], curve.precision[th]) == (len(pairs), true / len(pairs))
    assert curve.recall[2] == sum(lib.pairs(th=2).distance >= 0) / 30 < best.recall
    in_json = cli("tune", "--json").json["hash_alone"]
    assert (in_json["th"], in_json["precision"]) == (best.th, best.precision)
    assert len(in_json["curve"]) == len(curve)


def test_hash_only_certifies_that_threshold_with_the_same_answers(photos):
    lib = calib.scan(photos)
    lib.label(oracle=same)
    best = lib.tune().best_plain
    assert lib.tune(hash_only=True).certified
    assert lib.label(oracle=same, hash_only=True).asked <= 2
    document = tomllib.loads(lib.export().read_text())
    assert (document["format"], document["image"]["th"]) == (1, best.th)
    assert document["image"]["certified"] and lib.status().passed


def test_hash_only_without_patches_reads_no_picture_again(media):
    lib = calib.scan(media, recipe="phash")
    lib.label(oracle=same, hash_only=True)
    assert lib.tune().cutoff is None and not lib.store.with_suffix(".cache").exists()


def test_results_follow_the_form_that_was_last_labelled(lib, cli):
    lib.label(oracle=same, hash_only=True)
    tuning = cli("tune", "--json").json
    assert (tuning["th"], tuning["weights"], tuning["hash_alone"]) == (None, None, None)
    assert lib.tune().conclusion.could_verify and "without `--hash-only`" in tuning["advice"]
    lib.label(oracle=same)
    assert cli("tune", "--json").json["cutoff"] and not lib.tune(hash_only=True).certified


def test_a_fit_that_was_only_begun_leaves_a_plain_certificate_in_force(photos):
    lib = calib.scan(photos)
    lib.label(oracle=same, hash_only=True)
    th = lib.tune().th
    (photos / "Scans").mkdir()
    receipt(Random(0), 0).save(photos / "Scans/page.png")
    lib = calib.scan(photos)
    lib.label(oracle=same, budget=0)
    assert lib.tune().certified and lib.tune(hash_only=True).th == th


def test_an_export_for_another_tool_is_a_plain_threshold(photos):
    lib = calib.scan(photos)
    lib.label(oracle=same)
    config = calib.load_config(lib.export(tool="postgres"))
    assert (config.th, config.cutoff, config.certified) == (lib.tune(hash_only=True).th, None, True)


def test_a_cutoff_for_pictures_needs_no_labels_and_no_config(phone):
    pairs = calib.scan(phone).pairs(kind="image", cutoff=0.5)
    assert len(pairs) >= 28 and all(map(same, pairs.a, pairs.b))


@pytest.mark.parametrize("imported", [False, True])
def test_other_tools_hashes_stay_plain_and_the_advice_fits_the_library(phone, work, imported):
    lib = calib.scan(phone, recipe="phash" if imported else "imagehash:phash")
    if imported:
        table = hash_table(work / "theirs.csv", lib.files()[["path", "hash"]].values.tolist())
        lib = calib.from_hashes(table, root=phone, recipe="phash")
    lib.label(oracle=same)
    tuning = lib.tune()
    assert tuning.weights is None and "a longer hash does not tell apart" in tuning.advice
    with pytest.raises(calib.BadInput, match="has no cutoff"):
        lib.pairs(th=6, cutoff=0.5, kind="image")


def test_false_matches_are_traced_to_their_folder_and_content(lib):
    lib.label(oracle=same, hash_only=True)
    found = lib.tune().false_matches
    origins = found.to_frame().set_index("name")
    assert "are in Scans/" in found.summary and "between pages" in found.summary
    assert origins.a["Scans/"].startswith("Scans/") and origins.a["repeated shots"].startswith(
        "Camera/"
    )
    assert "are in Scans/" in lib.report().read_text()
    shared = lib.report(share=True).read_text()
    assert "between pages" in shared and "Scans" not in shared


def test_small_budgets_arrive_where_one_large_one_does(labelled, phone, work):
    lib = calib.scan(phone, store=work / "slow.sqlite")
    while not lib.label(oracle=same, budget=9).settled:
        tuning = lib.tune()
        assert tuning.certified or "calib label" in tuning.advice
    assert lib.tune().certified and by_labels(lib) == by_labels(labelled)


def test_names_and_folders_play_no_part(labelled, phone, work):
    names = {f"{n * 7919 % 1000}{Path(p).suffix}": p for n, p in enumerate(labelled.files().path)}
    (flat := work / "flat").mkdir()
    for new, old in names.items():
        shutil.copy(phone / old, flat / new)
    lib = calib.scan(flat)
    lib.label(oracle=lambda a, b: same(names[a], names[b]))
    assert lib.tune().weights == labelled.tune().weights and by_labels(lib) == by_labels(labelled)


def test_pixels_are_compared_once_and_a_rescan_compares_only_what_is_new(
    labelled, phone, monkeypatch
):
    compared, compare = [], pixel_comparisons.compare
    monkeypatch.setattr(
        pixel_comparisons, "compare", lambda d, p, o: compared.extend(p) or compare(d, p, o)
    )
    found = len(labelled.pairs(config=labelled.export()))
    phone.rename(away := phone.with_name("away"))
    assert len(calib.open().pairs()) == found and calib.open().tune().certified and not compared
    away.rename(phone)
    (phone / "0.jpg").rename(phone / "Camera/0.jpg")
    scene(1).reduce(3).save(phone / "Scans/1.jpg")
    lib = calib.scan(phone)
    assert len(lib.pairs()) == found + 2 and len(compared) >= 2
    assert set.intersection(*map(set, compared))  # each has the new picture
    assert lib.label(oracle=same, margin=0).asked <= 3 and lib.tune().certified


def test_a_file_that_is_gone_or_changed_is_named_and_compared_when_it_returns(phone):
    lib, config = (
        calib.scan(phone, recipe="phash"),
        calib.Config(calib.Rule("phash", 12, 0.5, weights={"pixels": 9, "bias": -15})),
    )
    original = (phone / "0.jpg").read_bytes()
    picture(0).save(phone / "0.jpg")
    with pytest.warns(calib.CalibWarning, match="0.jpg: it has changed since the scan"):
        assert "0.jpg" not in set(lib.pairs(config=config).a)
    (phone / "0.jpg").write_bytes(original)
    assert "0.jpg" in set(calib.open().pairs(config=config).a)


def test_without_its_files_labelling_stays_with_the_hash(phone):
    lib = calib.scan(phone)
    lib.store.with_suffix(".cache").unlink()
    lib = calib.open()
    shutil.rmtree(phone)
    with pytest.warns(calib.CalibWarning, match="calibrates the hash alone"):
        assert lib.label(oracle=same).settled
    assert lib.tune().weights is None


def test_cleaning_up_what_was_seen_ends_the_sample_and_keeps_the_weights(labelled, phone):
    first, labels = read_fits(Database(labelled.store), "phash+patches"), labelled.labels()
    (phone / labels[labels.label == "same"].b.iloc[-1]).unlink()
    lib = calib.scan(phone)
    with closing(sqlite3.connect(lib.store)) as connection:
        seed = connection.execute("SELECT seed FROM rank_seeds").fetchone()
        lib.label(oracle=same)
        assert connection.execute("SELECT seed FROM rank_seeds").fetchone() != seed
    assert read_fits(Database(lib.store), "phash+patches") == first and lib.tune().certified


def test_a_library_that_has_doubled_is_fitted_again(phone, work):
    shutil.move(phone / "Camera", work / "Camera")
    for path in [*phone.glob("Scans/*"), *phone.glob("**/[12]?.jpg")]:
        path.rename(work / "Camera" / f"{path.parent.name}-{path.name}")
    (small := calib.scan(phone)).label(oracle=same)
    before = small.tune().weights
    shutil.move(work / "Camera", phone / "Camera")
    grown = calib.scan(phone)
    assert grown.tune().conclusion.decision.gap.cause is GapCause.UNFITTED
    grown.label(oracle=lambda a, b: same(*(path.rpartition("-")[2] for path in (a, b))))
    assert grown.tune().weights != before and grown.tune().certified


def test_two_tabs_share_one_fit_and_undo_crosses_the_stages(lib):
    tabs, messages = [lib.label(sheets=False), calib.open().label(sheets=False)], []
    while (state := (tab := tabs[len(messages) // 7 % 2]).state())["pair"]:
        names = tab.gallery.snapshot.catalog.names(tab._session.question)
        after = tab.act(state["turn"], "same" if same(*names) else "different")
        if "Learning" in after["message"] and not any("Learning" in text for text in messages):
            again = tab.act(after["turn"], "undo")
            assert again["pair"] == state["pair"]
        messages.append(after["message"])
    assert any("Learning what copies look like" in text for text in messages)
    assert lib.tune().certified and all("is certified" in tab.state()["message"] for tab in tabs)


def test_th_means_the_hash_alone_and_cutoff_needs_the_kind(labelled):
    rule, alone = calib.load_config(labelled.export()).image, labelled.pairs(th=10)
    assert "similarity" not in alone and len(alone) > 60
    with pytest.warns(calib.CalibWarning, match="give `--kind image`"):
        assert len(labelled.pairs(cutoff=0.0001)) == by_labels(labelled)
    assert len(labelled.pairs(cutoff=0.0001, kind="image")) > by_labels(labelled)
    assert labelled.pairs(th=2, cutoff=0.5, kind="image").distance.max() > 2  # by patches
    assert calib.load_config(labelled.export(th=4)).image.to_dict() == {"recipe": "phash", "th": 4}
    given = calib.load_config(labelled.export(th=4, cutoff=0.5, kind="image")).image
    assert (given.th, given.cutoff, given.weights, given.certified) == (4, 0.5, rule.weights, False)


def test_lookup_groups_review_and_explain_take_it(labelled, phone, cli):
    labelled.export()
    scene(3).reduce(3).save("new.jpg")
    for file in ("new.jpg", calib.fingerprint("new.jpg")):
        assert set(labelled.lookup(file).path) == {"3.jpg", "sent/3.jpg"}
    assert labelled.lookup(phone / "Camera/burst0x0.jpg").exact.tolist() == [True]
    groups = labelled.groups()
    assert set(groups.path.str.count("Camera|Scans")) == {0} and groups.share.isna().all()
    assert "apart; similarity" in groups.reason[1] and groups.distance[1] <= labelled.tune().th
    choose(labelled.review(), groups.path[1], "remove")
    assert labelled.choices().path.tolist() == [str(phone / groups.path[1])]
    said = cli("explain", "Camera/burst0x0.jpg", phone / "Camera/burst0x1.jpg", "--json").json
    assert "do not match" in said["explanation"] and "different times" in said["explanation"]
    assert "beyond th" in labelled.explain("0.jpg", "1.jpg")
    assert labelled.explain("0.jpg", "sent/0.jpg").startswith("They match")


def test_the_explorer_and_the_report_show_it(labelled):
    explorer = labelled.explore()
    state = explorer.state()
    assert len(state["cutoffs"]) == len(state["bars"]) == len(state["curves"]) == 9
    assert [sum(map(bool, state[family])) for family in ("histograms", "curves")] == [1, 1]
    assert len({explorer.chart("curves", line)["src"] for line in range(9)}) == 9
    assert all(explorer.state()["curves"]) and explorer.chart("curves", 9) is None
    assert "similarity" in explorer.examples(state["recommended"])["inside"][0]["evidence"]
    assert ", certified" in explorer.export(state["recommended"])
    assert calib.load_config(labelled.config_path).image.weights == labelled.tune().weights
    page = labelled.report().read_text()
    assert "The similarity's weights are" in page and "The hash alone, without the pixels" in page
    assert labelled.tune().plot_precision().get_ylabel() == "Cutoff: how alike the pixels are"


def test_a_baseline_guards_it(labelled, phone):
    files = [
        phone / name
        for name in ("0.jpg", "sent/0.jpg", "Camera/burst0x0.jpg", "Camera/burst0x1.jpg")
    ]
    matrix = calib.matrix(files, config=labelled.export())
    assert np.argwhere(np.triu(matrix.matches, 1)).tolist() == [[0, 1]]
    assert calib.matrix(files, config=labelled.config_path, th=10).matches[2, 3]
    assert tomllib.loads(matrix.save("baseline.toml").read_text())["format"] == 3
    assert calib.check("baseline.toml").passed
    Image.open(files[2]).reduce(2).save(files[3])
    assert {change.reason for change in calib.check("baseline.toml").changes} == {
        "reached the cutoff"
    }


@pytest.mark.parametrize("name", ["config.toml", "config.json"])
def test_the_config_hides_th_from_old_readers_and_an_edit_ends_its_certificate(labelled, name):
    path = labelled.tune().export(name)
    document = calib.load_config(path).to_dict()
    assert document["format"] == 3 and not {"th", "cutoff"} & set(document["image"])
    assert calib.load_config(path).certified
    path.write_text(path.read_text().replace(str(labelled.tune().weights.bias), "-1.234"))
    assert (
        calib.load_config(path).image.weights.bias == -1.234
        and not calib.load_config(path).certified
    )


BY_HAND = """format = 3
[image]
recipe = "phash"
[image.propose]
th = 12
[image.confirm]
cutoff = 0.5
[image.confirm.weights]
bias = -4
pixels = 2
"""


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("pixels", "pixel", "no weight `pixel`"),
        ("-4", '"much"', "`bias` as a number"),
        ("-4", "nan", "must lie within"),
        ("0.5", "0", "above 0"),
        ("th = 12", "th = 12\npatches = 64", "`patches` as true or false"),
        ("th = 12", "th = 12\npatchs = true", "Write `patches`"),
        ("[image.propose]\n", "", "`th` beside a verified rule"),
        ("[image.confirm.weights]\n", "", r"needs an \[image.confirm.weights\]"),
        ('"phash"', '"imagehash:phash"', "takes no weights"),
    ],
)
def test_a_bad_verified_config_names_the_cause(work, old, new, cause):
    (work / "config.toml").write_text(BY_HAND.replace(old, new))
    with pytest.raises(calib.BadInput, match=rf"config\.toml.*{cause}"):
        calib.load_config("config.toml")


def test_what_it_cannot_do_is_refused(media, monkeypatch):
    config = calib.Config(calib.Rule("phash", 30, 0.5, weights=STARTING_WEIGHTS))
    bare = calib.Config(calib.Rule("phash", 10)).fingerprint(media / "0.png")
    with pytest.raises(calib.RecipeMismatch, match="holds only a hash"):
        config.matches(bare, media / "1.png")
    with pytest.raises(calib.BadInput, match="takes a threshold alone"):
        config.for_tool("imagehash")
    monkeypatch.setattr(proposals, "MAX_PROPOSED", 3)
    monkeypatch.setattr(proposals, "MAX_PROPOSED_EACH", 0)
    with pytest.raises(calib.BadInput, match="proposes more than 3 pairs"):
        calib.scan(media).pairs(config=config)


def test_another_target_keeps_the_form_and_the_weights(labelled):
    weights = labelled.tune().weights
    assert labelled.label(oracle=same, precision=0.15).settled
    assert labelled.tune(precision=0.15).weights == weights
    assert labelled.label(oracle=same).asked == 0 and labelled.tune().cutoff


def test_a_ranking_in_which_no_hash_will_do_points_to_it(lib):
    ranking = lib.recipes(["phash", "ahash"], oracle=same)
    assert "With phash as the library's recipe, `calib label` calibrates" in ranking.advice


def test_the_verdict_counts_the_labelled_duplicates_that_it_misses(labelled, work):
    assert "known to miss" not in labelled.tune().summary
    (work / "more.csv").write_text("a,b,label\n0.jpg,1.jpg,same\n")
    labelled.import_labels("more.csv")
    assert "It is known to miss 1 pair labelled same, " in labelled.tune().summary


def test_pictures_that_look_like_no_copies_get_few_questions_and_one_verdict(phone):
    for path in [*phone.glob("sent/*"), *phone.glob("Camera/*"), *phone.glob("Scans/*")]:
        path.unlink()
    lib = calib.scan(phone)
    progress = lib.label(oracle=lambda a, b: False)
    tuning = lib.tune()
    assert progress.settled and tuning.th is None
    assert tuning.conclusion.decision.outcome is Outcome.NO_PAIRS and tuning.best_plain is None
    assert progress.message.startswith(tuning.headline) and progress.asked <= 30


def test_a_fit_that_saw_no_duplicate_is_made_again_when_copies_arrive(phone, work):
    shutil.move(phone / "sent", work / "sent")
    (before := calib.scan(phone)).label(oracle=same)
    first = before.tune().weights
    shutil.move(work / "sent", phone / "sent")
    (lib := calib.scan(phone)).label(oracle=same)
    assert lib.tune().weights != first and lib.tune().curve.pairs[lib.tune().setting] >= 28


def test_a_file_that_can_no_longer_be_compared_ends_the_sample(labelled, phone):
    def sample_has_ended():
        plain = calib.open()._current.to_label("image")
        return Samples(plain.under(weights)).open().renewed

    weights = labelled.tune().weights
    (phone / "0.jpg").unlink()
    assert not sample_has_ended()
    labelled.store.with_suffix(".cache").unlink()
    with pytest.warns(calib.CalibWarning, match="0.jpg"):
        assert sample_has_ended()


def test_a_verified_rules_th_without_the_kind_is_warned_of(lib):
    with pytest.warns(calib.CalibWarning, match="give `--kind image`"):
        lib.pairs(th=18, cutoff=0.7)
