"""A limit of calib's that shaped the answer is named, with the crowd behind it and a way on."""

import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

import calib
from tests.making import add_time_lapse, hash_rows, same

LIMIT = "A limit of calib's shaped this answer"
EQUAL = [(f"cat.{n}", "00ff" * 4) for n in range(150)]


def crowd_rows(count, flips, name="memes/cat.{}"):
    """Copies of one picture, each `flips` bits from it."""
    rng = np.random.default_rng(1)
    centre = int.from_bytes(rng.bytes(8))
    masks = {}
    while len(masks) < count:
        masks[sum(1 << int(bit) for bit in rng.choice(64, flips, replace=False))] = None
    return [(name.format(n), f"{centre ^ mask:016x}") for n, mask in enumerate(masks)]


def imported(rows):
    return calib.from_hashes(pd.DataFrame(rows, columns=["path", "hash"]), store="data/all.sqlite")


def same_photo(a, b):
    return same(a, b) and "lapse" not in a + b


def suggested_scan(text, folder):
    command = shlex.split(re.search("`calib (scan FOLDER [^`]*)`", text)[1])
    return [folder if word == "FOLDER" else word for word in command]


@pytest.mark.slow
def test_a_time_lapse_that_swamps_a_plain_sample_is_named_and_the_step_works(album, cli):
    add_time_lapse(album / "my garden/lapse", frames=600, weather=0)
    (album / "drafts").mkdir()
    shutil.copy(album / "0.jpg", album / "drafts")
    lib = calib.scan(album, exclude=["drafts"], recipe="phash")
    ending = lib.label(oracle=same_photo, budget=1000, hash_only=True).message
    assert "Labelling is done" not in ending
    assert LIMIT in ending and "crowd of 600 pictures in my garden/lapse" in ending

    cli(*suggested_scan(lib.tune().summary, album))
    assert len(lib.files()) == 220
    progress = lib.label(oracle=same_photo, budget=1000, hash_only=True)
    assert progress.message.endswith("Labelling is done.")
    assert lib.tune().certified and LIMIT not in lib.tune().summary


@pytest.mark.slow
def test_a_crowd_among_other_files_is_excluded_by_its_names(album, cli):
    add_time_lapse(album, frames=600, weather=0, name="lapse_{:04}.jpg")
    lib = calib.scan(album, recipe="phash")
    cli(*suggested_scan(lib.label(oracle=same_photo, budget=1000, hash_only=True).message, album))
    assert len(lib.files()) == 220


@pytest.mark.slow
def test_weights_for_a_cramped_search_are_not_kept_once_the_look_alikes_have_gone(
    album, monkeypatch
):
    monkeypatch.setattr("calib.search.strata.verified_allowance", lambda scale, items: 200)
    add_time_lapse(album / "lapse", frames=60, weather=6)
    lib = calib.scan(album, recipe="phash")
    lib.label(oracle=same_photo, budget=100)
    assert lib._current.to_label("image").fits.stored()[False].radius < 16
    assert "compares pixels only within" in lib.tune().summary
    calib.scan(album, exclude=["lapse"])
    assert not lib._current.to_label("image").fits.current(similar_is_same=False)


@pytest.mark.slow
def test_25000_true_copies_are_certified():
    lib = imported(crowd_rows(25_000, 3))
    lib.label(oracle=same, budget=1000)
    tuning = lib.tune()
    assert tuning.certified and tuning.th == 6


def test_a_dense_group_is_certified_however_large(monkeypatch):
    monkeypatch.setattr("calib.stats.sampling_frame.LARGEST_COMPONENT", 200)
    lib = imported(crowd_rows(300, 2))
    lib.label(oracle=same, budget=1000)
    assert lib.tune().certified and lib.tune().th == 4


def test_a_group_too_tangled_to_sort_is_not_called_imprecise(monkeypatch):
    monkeypatch.setattr("calib.stats.sampling_frame.LARGEST_COMPONENT", 10)
    lib = imported(crowd_rows(300, 2))
    ending = lib.label(oracle=same, budget=1000).message
    tuning = lib.tune()
    assert not tuning.certified
    for text in (ending, f"{tuning.summary} {tuning.advice}"):
        assert LIMIT in text and "crowd of 300 pictures in memes" in text
        assert not re.search("reach|Too many different", text)
        assert "`calib export --th 4`" in text
    assert calib.load_config(lib.export(th=4)).th == 4


def test_a_crowd_that_swamps_the_sample_is_named():
    lib = imported(crowd_rows(500, 2, "lapse/{}") + hash_rows({0: (40, 0), 6: (100, 0)}))
    ending = lib.label(oracle=same, budget=1000).message
    assert lib.tune().th == 0
    for text in (ending, lib.tune().summary):
        assert "crowd of 500 pictures in lapse" in text and "import the table again" in text


def test_a_radius_that_the_cap_on_pairs_shrank_is_named(monkeypatch):
    monkeypatch.setattr("calib.search.distance_counts.QUICKLY_COUNTED", 0)
    monkeypatch.setattr("calib.search.distance_counts._MOST_PAIRS", 0)
    monkeypatch.setattr("calib.search.distance_counts._MOST_EACH", 0)
    lib = imported(hash_rows({4: (100, 0), 10: (100, 0), 12: (100, 0)}))
    ending = lib.label(oracle=same, budget=1000).message
    for text in (ending, lib.tune().summary):
        assert LIMIT in text and "only within 10 bits, and not the usual 16" in text


def test_a_target_that_no_sample_is_large_enough_for_is_named():
    lib = imported(EQUAL)
    ending = lib.label(oracle=same, precision=1).message
    tuning = lib.tune(precision=1)
    for text in (ending, tuning.summary):
        assert LIMIT in text and "5,000" in text and "reach" not in text


def test_labelling_that_stops_for_the_cost_says_so():
    lib = imported(EQUAL)
    ending = lib.label(oracle=same, precision=0.998).message
    assert "--keep-going" in ending and "looks able" not in ending


def test_an_ordinary_library_hears_of_no_limit(lib):
    assert LIMIT not in lib.label(oracle=same, budget=1000).message + lib.tune().summary
