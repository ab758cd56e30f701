"""With patches, the recall of a plain `th` counts the copies that no hash finds, and names them."""

import math
import shutil

import pytest
from PIL import ImageOps

import calib
from tests.making import photo, press, same, shown
from tests.reusing import library_of_copy, made_once, scanned_once

pytestmark = pytest.mark.slow

WHOLE, CROPS, MIRRORED = 30, 18, 12


@pytest.fixture(scope="module")
def made_reposts(tmp_path_factory):
    """Sixty photos with one copy each. Half the copies are cropped or mirrored."""

    def make(folder):
        (folder / "sent").mkdir()
        for n in range(WHOLE + CROPS + MIRRORED):
            (image := photo(n)).save(folder / f"{n}.png")
            if n >= WHOLE + CROPS:
                image = ImageOps.mirror(image)
            elif n >= WHOLE:
                image = ImageOps.crop(image, (70, 50, 10, 5))
            image.save(folder / f"sent/{n}.jpg", quality=85)

    return made_once(tmp_path_factory, "reposts", make)


@pytest.fixture
def reposts(made_reposts, tmp_path):
    return shutil.copytree(made_reposts, tmp_path / "reposts")


@pytest.fixture
def lib(made_reposts, reposts, tmp_path_factory):
    return library_of_copy(scanned_once(tmp_path_factory, "reposts", made_reposts), reposts)


def questions(lib, **options):
    asked = []

    def oracle(a, b):
        asked.append(sorted(map(str, (a, b))))
        return same(a, b)

    lib.label(oracle=oracle, hash_only=True, budget=400, **options)
    return asked


def shares(missed):
    return missed.to_frame().set_index("kind").share


def test_the_recall_of_the_hash_alone_counts_crops_and_mirrored_copies(reposts, cli):
    lib = calib.scan(reposts)
    progress = lib.label(oracle=same, hash_only=True, budget=400)
    tuning = lib.tune()
    row = tuning.curve.loc[tuning.setting]
    assert tuning.certified and tuning.cutoff is None
    assert row.recall == pytest.approx(0.5, abs=0.06) and row.recall_low <= 0.5 <= row.recall_high
    kinds = shares(tuning.missed_kinds)
    assert kinds["cropped"] > 0.3 and kinds["mirrored"] > 0.2 and "turned" not in kinds
    assert "crops (" in tuning.summary and "mirrored copies (" in tuning.summary
    document = cli("tune", "--json").json
    assert document["missed_kinds"]["kinds"] == tuning.missed_kinds.to_frame().to_dict("records")
    lib.export()
    assert lib.config().evidence["recall"] == pytest.approx(row.recall) and lib.status().passed
    for text in (progress.message, lib.report().read_text(), str(lib.explore().state())):
        assert "patches in common" in text and f"about {row.recall:.0%} of the duplicate" in text


def test_that_takes_twenty_more_labels_which_come_after_the_certificate(reposts):
    plain = calib.scan(reposts, recipe="phash", store="data/plain.sqlite")
    patched = calib.scan(reposts, store="data/patched.sqlite")
    without, with_patches = questions(plain), questions(patched)
    further = [pair for pair in with_patches if pair not in without]
    assert 0 < len(further) <= 20
    assert [pair for pair in with_patches if pair in without] == without
    assert plain.tune().headline == patched.tune().headline
    assert plain.tune().missed_kinds is None and "--recipe phash+patches" in plain.tune().summary

    early = calib.scan(reposts, store="data/early.sqlite")
    early.label(oracle=same, hash_only=True, budget=with_patches.index(further[0]))
    tuning = early.tune()
    assert tuning.certified and math.isnan(tuning.curve.recall[tuning.setting])
    assert "The recall needs about" in tuning.summary
    assert questions(early)[0] == further[0] and early.tune().curve.equals(patched.tune().curve)


def test_a_person_can_undo_and_resume_among_those_questions(lib):
    widget = lib.label(hash_only=True, sheets=False)

    def answer():
        pair = shown(widget)
        press(widget, "same" if same(*pair) else "different")
        return pair

    while "Counting the copies that the hash misses" not in widget.state()["message"]:
        answer()
    labels, first = widget.state()["labels"], answer()
    assert widget.state()["labels"] == labels + 1
    press(widget, "undo")
    widget = calib.open().label(hash_only=True, sheets=False)
    assert shown(widget) == first
    while shown(widget):
        answer()
    assert "would fill in the curve" in widget.state()["message"]  # the pause comes only now
    assert "also rests on 20 labels" in lib.tune().summary


def test_a_target_recall_is_among_all_the_copies_too(lib):
    lib.label(oracle=same, hash_only=True, recall=0.9)
    assert lib.tune(recall=0.9).th is None and lib.tune(recall=0.4).th is not None


def test_beside_a_verified_rule_the_best_plain_threshold_names_what_it_misses(lib):
    lib.label(oracle=same, budget=400)
    tuning = lib.tune()
    missed = tuning.missed_kinds
    assert missed.th == tuning.best_plain.th and missed.summary in tuning.summary
    assert shares(missed)[["cropped", "mirrored"]].tolist() == pytest.approx([0.6, 0.4], abs=0.1)
    assert "Tiny parts" in tuning.recall_scope and "+patches" not in tuning.summary


def test_without_the_pixels_the_recall_is_said_to_be_the_hashes_own(reposts, tmp_path):
    calib.scan(reposts, recipe="phash").label(oracle=same, hash_only=True, budget=400)
    lib = calib.scan(reposts, recipe="phash+patches")
    reposts.rename(tmp_path / "elsewhere")
    for cache in (tmp_path / "work/data").glob("*cache*"):
        cache.unlink()
    with pytest.warns(calib.CalibWarning, match="recall is the hash's own"):
        tuning = calib.open(lib.store).tune()
    assert tuning.certified and tuning.missed_kinds is None
    assert "Cropped, mirrored and turned copies may not be counted" in tuning.summary


def test_what_needs_no_recall_compares_no_pixels(reposts, monkeypatch):
    lib = calib.scan(reposts)
    monkeypatch.delattr("calib.search.image.proposals.Proposals.within")
    lib.label(oracle=same, hash_only=True, budget=5)
    assert len(lib.pairs(th=6)) == WHOLE and lib.histogram().counts.sum()


@pytest.mark.parametrize("recipe", ["phash+patches", "phash", "imagehash:dhash"])
def test_a_second_opinion_needs_no_extra_and_names_the_kinds(reposts, cli, recipe):
    lib = calib.scan(reposts, recipe=recipe)
    opinion = lib.second_opinion(oracle=same)
    copies = [(f"{n}.png", f"sent/{n}.jpg") for n in range(WHOLE + CROPS + MIRRORED)]
    near = lib.pairs(th=opinion.radius)
    beyond = len(set(copies) - set(zip(near.a, near.b, strict=True)))
    assert opinion.second == "phash+patches" and 0.9 * beyond <= opinion.missed <= beyond
    assert {"cropped", "mirrored"} <= set(shares(opinion.missed_kinds).index)
    assert "mirrored copies (" in opinion.summary
    assert ("calib scan" in opinion.advice) == (recipe != "phash+patches")
    assert cli("second-opinion", "--json").json["missed_kinds"]["labelled"] == opinion.missed


def test_a_second_opinion_makes_the_recall_exact(lib):
    lib.label(oracle=same, hash_only=True, budget=400)
    before = lib.tune().curve.loc[lib.tune().setting]
    lib.second_opinion(oracle=same)
    after = lib.tune().curve.loc[before.name]
    assert after.recall_high - after.recall_low < before.recall_high - before.recall_low
    assert after.recall == pytest.approx(0.5, abs=0.03)


def test_robustness_sets_the_verified_rule_beside_the_hash(lib):
    result = lib.robustness(sample=6)
    frame = result.to_frame()
    at_ten = frame[frame.th == 10].set_index("edit").loc[["mirror", "turn"]]
    assert (at_ten.recall == 0).all() and (at_ten.verified_recall > 0.8).all()
    assert result.table.columns[-1] == "Verified rule" and "starting weights" in result.summary
    assert "The hash alone misses most copies after" in result.advice
    assert "scan with" not in result.advice and len(result.plot().figure.axes) == 3
