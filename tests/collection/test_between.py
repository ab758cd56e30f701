"""A library that is limited to the pairs between two folders, and the gate against leaks."""

import re
import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calib
from benchmarks import leakage
from calib.search.between import BetweenIndex
from calib.search.hamming.index import HammingIndex, to_words
from tests.making import choose, hash_rows, named_pairs, picture, same

SIDES = {"a": "train", "b": "test"}


def split_library(rows):
    frame = pd.DataFrame(rows, columns=["path", "hash"])
    return calib.from_hashes(frame, store="data/set.sqlite")


def distances(lib):
    """By brute force, for each pair of a file of train and one of test."""
    hashes = lib.files().dropna(subset="hash").set_index("path").hash.map(lambda h: int(h, 16))
    train, test = (hashes[hashes.index.str.startswith(f"{side}/")] for side in SIDES.values())
    return {(a, b): (x ^ y).bit_count() for (a, x), (b, y) in product(train.items(), test.items())}


def crossing(pairs):
    folders = pairs[["a", "b"]].map(lambda path: "/" in path)
    return set(map(frozenset, named_pairs(pairs[folders.a != folders.b])))


@pytest.fixture
def splits():
    """Across the splits, duplicates reach 6 bits. Within train, look-alikes begin at 2."""
    across = hash_rows({2: (70, 0), 6: (70, 0), 10: (5, 60)})
    within = hash_rows({2: (0, 150)}, seed=1)
    rows = [(f"{SIDES[name[-1]]}/{name}", value) for name, value in across]
    rows += [(f"train/{name}", value) for name, value in within]
    return split_library([*rows, ("other/x.a", across[0][1])])


@pytest.fixture
def dataset(work):
    """Of the four files of test, one is a smaller copy and one an exact copy of one in train."""
    for side in SIDES.values():
        (work / "set" / side).mkdir(parents=True)
    for n, name in enumerate(["train/0", "train/1", "train/2", "test/3", "test/4"]):
        picture(n).save(work / f"set/{name}.png")
    picture(0).reduce(2).save(work / "set/test/0.jpg")
    picture(2).reduce(2).save(work / "set/train/2.jpg")
    shutil.copy(work / "set/train/1.png", work / "set/test/1.png")
    return calib.scan("set")


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(1, 3)), min_size=2, max_size=12))
def test_the_index_counts_and_lists_what_brute_force_does(items):
    values, sides = np.transpose(items)

    def make(some, _name):
        return HammingIndex(to_words([int(value).to_bytes(8) for value in values[some]]), bits=64)

    index = BetweenIndex(make, sides)
    expected = sorted(
        (i, j, int(values[i] ^ values[j]).bit_count())
        for j in range(len(items))
        for i in range(j)
        if sides[i] | sides[j] == 3
    )
    found = [(*sorted(row[:2]), row[2]) for rows in index.between_sets(4) for row in rows.tolist()]
    assert sorted(found) == expected
    assert list(index.count()) == list(np.bincount([row[2] for row in expected], minlength=65))


def test_the_histogram_the_listing_and_the_overlap_are_those_of_brute_force(splits):
    lib, apart = splits.between("train", "test"), distances(splits)
    assert list(lib.histogram().counts) == list(np.bincount(list(apart.values()), minlength=65))
    for th in (0, 6, 18):
        matches = {pair for pair, distance in apart.items() if distance <= th}
        assert named_pairs(lib.pairs(th=th)) == matches
        assert lib.overlap(th=th).matched == len({b for _, b in matches})


def test_the_sample_and_the_certificate_are_about_those_pairs_alone(splits):
    lib, asked = splits.between("train", "test"), []
    lib.label(oracle=same, budget=3)
    assert not lib.tune().certified
    lib.label(oracle=lambda a, b: asked.append((a, b)) or same(a, b), budget=1000)
    assert {frozenset(path.partition("/")[0] for path in pair) for pair in asked} == {
        frozenset(SIDES.values())
    }
    tuning = lib.tune()
    assert tuning.certified and tuning.curve.pairs[tuning.setting] == 140
    assert "pairs between train and test" in tuning.summary
    assert tuning.curve.files_matched[tuning.setting] == 140
    assert "140 of the 205 files of test" in tuning.summary
    assert splits.between("test", "train").tune().th == tuning.th

    lib.export()
    assert len(splits.pairs()) == 140 and splits.status().passed
    with pytest.warns(calib.CalibWarning, match="is about the pairs between train and test"):
        splits.components()
    splits.label(oracle=same, budget=1000)
    assert not splits.tune().certified and lib.tune().certified


def test_a_certificate_for_the_whole_library_is_not_one_between_two_folders(work):
    rows = [(f"train/{name}", value) for name, value in hash_rows({2: (200, 0)})]
    rows += [(f"{SIDES[n[-1]]}/{n}", value) for n, value in hash_rows({2: (0, 2)}, seed=1)]
    (lib := split_library(rows)).label(oracle=same, budget=1000)
    assert calib.load_config(lib.export()).certified
    with pytest.warns(calib.CalibWarning, match="may be lower between train and test"):
        lib.between("train", "test").pairs()


def test_a_file_that_changes_sides_outdates_the_config(dataset, work):
    (lib := dataset.between("train", "test")).label(oracle=same)
    lib.export()
    (work / "set/train/2.jpg").rename(work / "set/test/2.jpg")
    assert not calib.scan("set").status().passed
    (work / "set/test").rename(work / "set/held out")
    assert "where no pairs lie now" in str(calib.scan("set").status().rows)
    with pytest.warns(calib.CalibWarning) as notes:
        assert len(dataset.pairs()) == 3
    assert "so this has all pairs" in str(notes[0].message)


def test_exact_copies_count_for_the_files_of_the_second_folder(dataset, work):
    (work / "set/test/broken.jpg").write_text("no picture")
    shutil.copy(work / "set/test/3.png", work / "set/test/twice.png")
    lib = calib.scan("set", between=["train", "test"])
    overlap = lib.overlap(th=8)
    assert (overlap.files, overlap.matched, overlap.exact, overlap.not_compared) == (6, 2, 1, 1)
    assert overlap.to_frame().match[:2].tolist() == ["train/0.png", "train/1.png"]
    assert set(lib.groups(th=8).path) == {*lib.pairs(th=8).a, *lib.pairs(th=8).b}
    lib.label(oracle=same)
    tuning = lib.tune()
    row = tuning.curve.iloc[tuning.setting]
    assert (row.pairs, row.pairs_with_copies, row.files_matched, row.files_flagged) == (1, 2, 2, 4)


def test_the_limit_is_remembered_until_it_is_taken_back(dataset, cli, tmp_path):
    cli("scan", "--between", "set/train", "test/")
    (tmp_path / "more").mkdir()
    picture(9).save(tmp_path / "more/9.png")
    cli("scan", "set", tmp_path / "more")
    assert dataset.overlap(th=8).between.names == ["work/set/train", "work/set/test"]
    assert len(dataset.pairs(th=8)) == 2
    cli("scan", "--all-pairs")
    assert len(dataset.pairs(th=8)) == 3
    assert "no files under tset" in cli("pairs", "--between", "set/train", "tset", status=2).err
    assert "same files" in cli("pairs", "--between", "set", "set/", status=2).err


def test_choices_keep_the_limit_of_their_review(dataset):
    choose(dataset.between("train", "test").review(th=8), "test/0.jpg", "remove")
    assert list(dataset.choices().path) == [str(dataset.root / "test/0.jpg")]


def test_a_verified_rule_keeps_to_the_limit(album):
    shutil.copy(album / "sent/0.jpg", album / "zero.jpg")
    picture(0).save(album / "sent/other.png")
    lib, rule = calib.scan(album), {"th": 20, "cutoff": 0.1, "kind": "image"}
    limited = lib.between(".", "sent").pairs(**rule)
    assert crossing(limited) == crossing(lib.pairs(**rule)) and len(limited) == 111


def test_videos_keep_to_the_limit(clips):
    lib, rule = calib.scan(clips, video_recipe="dense"), {"th": 10, "cutoff": 0.2}
    limited = lib.between("cut", ".")
    assert len(lib.pairs(**rule)) > len(pairs := limited.pairs(**rule)) == 3
    assert crossing(pairs) == crossing(lib.pairs(**rule)) and (pairs.a_in_b > pairs.b_in_a).all()
    assert limited.histogram().similarities.sum() == 3 * 5
    limited.label(oracle=same)
    assert limited.tune().exact and limited.tune().curve.pairs.max() == 3


def test_a_shared_report_names_no_folder(dataset, work):
    for old, new in (("train", "Anna's"), ("test", "Boris")):
        (work / "set" / old).rename(work / "set" / new)
    (work / "set/Clara").mkdir()
    lib = calib.scan("set", between=["Anna's", "Boris"], exclude="Clara")
    for _ in range(2):
        # Any short word turns up in a picture's base64 now and then.
        page = re.sub(r"base64,[\w+/=]+", "", lib.report(share=True).read_text())
        assert not any(name in page for name in ("Anna", "Boris", "Clara"))
        lib.label(oracle=same)
    assert "Boris" in lib.report().read_text()


def test_the_gate_fails_on_a_match_that_was_not_accepted(dataset, cli, work):
    gate = "pairs", "--between", "train", "test", "--th", 8, "--fail-if-any"
    result = cli(*gate, "--csv", status=1)
    assert "2 of the 4 files of test have a match in train" in result.err
    (work / "accepted.csv").write_text(result.out)
    cli(*gate, "--accept", "accepted.csv")
    (work / "accepted.csv").write_text("A;B\nset/test/0.jpg;set/train/0.png\n")
    assert "test/1.png" in cli(*gate, "--accept", "accepted.csv", status=1).out
    assert "missing.csv" in cli(*gate, "--accept", "missing.csv", status=2).err


def test_lookup_takes_many_files_and_the_same_gate(dataset, cli, work):
    for n in (3, 8, 9):
        picture(n).reduce(2).save(f"new{n}.jpg")
    gate = "--th", 8, "--fail-if-any"
    cli("lookup", "new8.jpg", "new9.jpg", *gate)
    result = cli("lookup", "new8.jpg", "new3.jpg", *gate, "--csv", status=1)
    assert result.out.splitlines()[1].startswith("new3.jpg,test/3.png,")
    (work / "accepted.csv").write_text(result.out)
    cli("lookup", "new3.jpg", *gate, "--accept", "accepted.csv")


def test_components_follow_chains_and_number_every_file():
    hashes = ["ff00", "ff03", "ff0f", "00ff", ""]
    lib = split_library([(f"{n}.jpg", digits * 4) for n, digits in enumerate(hashes)])
    assert lib.components(th=8).group.tolist() == [0, 0, 0, 1, 2]


def test_cifair10_between_its_splits(shared, work):
    groups = leakage.split(shared / "cifair10", work / "set")
    lib = calib.scan("set", between=["train", "test"])
    apart = distances(lib)
    assert named_pairs(lib.pairs(th=14)) == {pair for pair in apart if apart[pair] <= 14}
    assert list(lib.histogram().counts) == list(np.bincount(list(apart.values()), minlength=64))
    outcome = leakage.calibrate(lib.store, groups, 0.95, seed=0)
    assert outcome.rule and outcome.precision >= 0.95
