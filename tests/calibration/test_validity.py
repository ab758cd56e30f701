"""Whatever applies a config says when its evidence no longer holds."""

import hashlib
import re

import pytest

import calib
from tests.making import hash_rows, hash_table, picture, same

pytestmark = pytest.mark.filterwarnings("error::calib.CalibWarning")
GOOD = hash_rows({0: (200, 0), 4: (200, 0), 14: (0, 200)})
RECEIPTS = hash_rows({2: (0, 300), 4: (0, 400)}, seed=1)


def imported(rows):
    return calib.from_hashes(hash_table(calib.open().store.parents[1] / "hashes.csv", rows))


@pytest.fixture
def lib(work):
    lib = calib.from_hashes(hash_table(work / "hashes.csv", GOOD))
    lib.label(oracle=same)
    assert calib.load_config(lib.export()).certified
    return lib


def state(lib):
    return lib.status().kinds[0].config


def test_a_current_config_is_applied_in_silence(lib, cli):
    assert "Note" not in cli("groups").err + cli("pairs").err
    assert cli("status", "--check", "--json").json["passed"]
    assert not lib.review().start()["notices"]


def test_new_files_outdate_it_and_their_labels_refute_it(lib, cli):
    imported(GOOD + RECEIPTS)
    for command in ("groups", "pairs"):
        assert "is outdated. 700 matches have come since" in cli(command).err
    assert "outdated" in lib.review().start()["notices"][0]
    assert re.search("Config +outdated", cli("status", "--check", status=1).out)

    lib.label(oracle=same)
    for command in ("groups", "pairs", "review"):
        refusal = cli(command, status=2)
        assert (
            "is refuted" in refusal.err
            and "`--th` or `--config`" in refusal.err
            and not refusal.out
        )
    with pytest.raises(calib.RefutedRule):
        lib.review()
    assert cli("status", "--check", "--json", status=1).json["kinds"][0]["config"] == "refuted"
    assert "refuted" in cli("status").out and "certified\n" not in cli("status").out
    assert "Note" not in cli("groups", "--th", 4).err
    assert "is refuted" in cli("groups", "--config", lib.config_path).err

    lib.export()
    assert calib.load_config(lib.config_path).th == 0 and "Note" not in cli("groups").err


def test_lookup_follows_suit(media, cli):
    calib.scan(media).label(oracle=same)
    calib.open().export()
    assert "Note" not in cli("lookup", media / "0.png").err
    for n in range(3):
        picture(4).resize((100 + n, 70)).save(media / f"other-{n}.jpg")
    lib = calib.scan(media)
    assert "is outdated" in cli("lookup", media / "0.png").err
    lib.label(oracle=same)
    assert "is refuted" in cli("lookup", media / "0.png", status=2).err
    assert cli("lookup", media / "0.png", "--th", 2, "--json").json


def test_swapping_a_file_outdates_a_rule_without_a_certificate_but_moving_one_does_not(media):
    calib.scan(media).label(oracle=same)
    calib.open().export(th=4)
    (media / "small").rename(media / "moved")
    assert state(calib.scan(media)) == "current"
    picture(77).save(media / "5.png")
    assert state(calib.scan(media)) == "outdated"


def test_files_alone_can_refute_it(work):
    crowd = [(f"crowd.{n}", "00ff" * 4) for n in range(100)]
    lib = calib.from_hashes(hash_table(work / "hashes.csv", crowd))
    lib.label(oracle=same)
    lib.export()
    imported(crowd + hash_rows({0: (0, 60)})).label(oracle=same)
    with pytest.raises(calib.RefutedRule, match="under a representative"):
        lib.groups()


def test_imported_labels_refute_it_once_they_are_more_than_it_allows(lib, work):
    pairs, seen = lib.pairs(), {*lib.labels().a}
    for count, expected in ((20, "current"), (21, "refuted")):
        pairs[~pairs.a.isin(seen)].head(count).assign(label="different").to_csv("mine.csv")
        lib.import_labels("mine.csv")
        assert state(lib) == expected


def test_deleting_the_false_pairs_that_were_seen_does_not_clear_it(lib):
    imported(GOOD + RECEIPTS).label(oracle=same)
    gone = {*lib.labels().query("label == 'different' and distance == 4").b[:3]}
    assert state(imported([row for row in GOOD + RECEIPTS if row[0] not in gone])) == "refuted"


def test_a_rule_beyond_the_shrunken_radius_is_refuted_too(work):
    rows = hash_rows({20: (3, 0)})
    lib = calib.from_hashes(hash_table(work / "hashes.csv", rows))
    lib.label(oracle=same)
    assert calib.load_config(lib.export()).th == 20
    crowd = [(f"crowd{n}.a", "00ff" * 4) for n in range(150)]
    imported(rows + crowd).label(oracle=same)
    assert lib.tune().radius == 16 and state(lib) == "refuted"


def test_a_rule_from_a_table_of_labelled_pairs_is_refuted_by_the_library(work):
    lib = calib.from_hashes(hash_table(work / "hashes.csv", GOOD + RECEIPTS))
    pairs = lib.pairs(th=4)
    pairs[list(map(same, pairs.a, pairs.b))].assign(label="same").to_csv("mine.csv")
    lib.import_labels("mine.csv")
    lib.export(labelled=True)
    assert state(lib) == "current"
    lib.label(oracle=same)
    assert state(lib) == "refuted"


def test_more_labels_or_an_edit_outdate_it(lib):
    text = lib.config_path.read_text()
    lib.config_path.write_text(text.replace("th = 4", "th = 14"))
    with pytest.warns(calib.CalibWarning, match="edited: the evidence is about imported-64 th=4"):
        lib.pairs()
    lib.config_path.write_text(text)
    lib.label(oracle=same, budget=5, keep_going=True)
    with pytest.warns(calib.CalibWarning, match="labels have changed"):
        lib.pairs()


def test_a_certificate_for_pairs_alone_is_outdated(lib):
    lines = lib.config_path.read_text().splitlines(keepends=True)
    new = ("library", "answers", "file_precision")
    lib.config_path.write_text("".join(line for line in lines if not line.startswith(new)))
    with pytest.warns(calib.CalibWarning, match="not for files"):
        lib.groups()


def test_a_config_by_hand_claims_nothing_and_a_broken_one_fails_the_check(lib, cli):
    lib.config_path.write_text('format = 1\n[image]\nrecipe = "imported-64"\nth = 14\n')
    assert "Note" not in cli("pairs").err and cli("status", "--check").out
    lib.config_path.write_text("not a config")
    cli("status", "--check", status=1)
    lib.config_path.unlink()
    cli("status", "--check")


def call_different(lib, pairs):
    pairs.assign(label="different").to_csv("mine.csv")
    lib.import_labels("mine.csv")


def unlabelled_matches(lib, **setting):
    pairs = lib.pairs(**setting)
    return pairs[~pairs.a.isin(lib.labels().a)]


def test_a_refuted_rule_cannot_be_exported_back_to_life(lib):
    call_different(lib, unlabelled_matches(lib).query("distance == 4").tail(21))
    assert state(lib) == "refuted"
    tuning = lib.tune()
    assert tuning.th != 4
    assert "th=4 is ruled out: of its 400 matched pairs, 21 are labelled" in tuning.summary
    assert tuning.curve.precision_high[4] <= 379 / 400 >= tuning.curve.precision[4]
    assert lib.label(oracle=same).settled and lib.tune().th == 0
    assert calib.load_config(lib.export()).th == 0 and state(lib) == "current"


def test_as_many_false_labels_as_the_target_allows_leave_the_certificate(lib):
    call_different(lib, unlabelled_matches(lib).tail(20))
    assert lib.tune().th == 4 and "ruled out" not in lib.tune().summary


def test_false_links_rule_a_threshold_out_though_its_pairs_are_precise(work):
    crowd = [(f"crowd.{n}", "00ff" * 4) for n in range(100)]
    lib = calib.from_hashes(hash_table(work / "hashes.csv", crowd + hash_rows({0: (300, 0)})))
    lib.label(oracle=same)
    assert calib.load_config(lib.export()).certified
    couples = unlabelled_matches(lib).query("not a.str.startswith('crowd')")
    call_different(lib, couples.tail(25))  # of 5,250 pairs, but of 399 links
    assert state(lib) == "refuted"
    tuning = lib.tune()
    assert not tuning.certified and "of the 399 files that it puts under" in tuning.summary
    with pytest.raises(calib.NoThreshold):
        lib.export()


def test_a_refuted_rule_that_an_earlier_version_exported_again_is_still_refuted(lib):
    call_different(lib, unlabelled_matches(lib).tail(21))
    answers = lib._current.labels.answers()
    rows = sorted(a + b + answer.label.encode() for (a, b), answer in answers.items())
    digest = hashlib.sha256(b"".join(rows)).hexdigest()[:16]
    text = re.sub('answers = ".*"', f'answers = "{digest}"', lib.config_path.read_text())
    lib.config_path.write_text(text)
    assert state(lib) == "refuted"


def test_exporting_from_the_labelled_pairs_again_does_not_clear_a_refuted_rule(work):
    rows = hash_rows({2: (3000, 1000)})
    lib = calib.from_hashes(hash_table(work / "hashes.csv", rows))
    lib.label(oracle=same)
    pairs = lib.pairs(th=2)
    pairs[list(map(same, pairs.a, pairs.b))].assign(label="same").to_csv("mine.csv")
    lib.import_labels("mine.csv")
    assert calib.load_config(lib.export(labelled=True)).th == 2
    assert state(lib) == "refuted"
