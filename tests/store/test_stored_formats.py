"""What a released calib stored must keep opening. The files in stores/ are never regenerated."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import calib
from calib.store.database import Database
from calib.store.fits import read_fits
from calib.store.label_store import StoredLabels
from calib.store.schema import FORMAT
from tests import ROOT
from tests.making import as_format_6, choose, counts, hash_rows, hash_table, same, shot, video

STORES = ROOT / "tests" / "stores"


def restored(number):
    with closing(sqlite3.connect("old.sqlite")) as connection:
        connection.executescript((STORES / f"format-{number}.sql").read_text())
    return Path("old.sqlite")


def layout(store):
    with closing(sqlite3.connect(store)) as connection:
        columns = "SELECT m.name, c.* FROM sqlite_master m, pragma_table_info(m.name) c"
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        return version, sorted(connection.execute(columns), key=str)


def test_format_1_opens_untouched_with_its_labels_and_its_sample():
    store = restored(1)
    before, lib = store.read_bytes(), calib.open(store)
    assert len(lib.files()) == 14
    assert lib.labels().label.value_counts().to_dict() == {"same": 5, "similar": 12}
    tuning = lib.tune()
    assert (tuning.th, tuning.exact, tuning.labels) == (2, True, 17)
    assert store.read_bytes() == before


def test_the_first_write_upgrades_format_1_whole(media):
    lib = calib.open(restored(1))
    labels, curve = lib.labels(), lib.tune().curve
    lib.export_labels("labels.csv")
    lib.import_labels("labels.csv")
    assert layout(lib.store) == layout(calib.scan(media).store) and layout(lib.store)[0] == FORMAT
    again = calib.open(lib.store)
    assert again.labels().equals(labels) and again.tune().curve.equals(curve)


def test_format_2_opens_with_its_videos_and_their_sample():
    lib = calib.open(restored(2))
    assert lib.labels().label.value_counts().to_dict() == {"same": 3, "different": 1}
    tuning = lib.tune(kind="video")
    assert (tuning.exact, tuning.labels, tuning.curve.pairs[tuning.setting]) == (True, 4, 3)
    assert len(lib.pairs(th=10, cutoff=0.6)) == 3


def test_format_2_takes_choices_and_keeps_its_labels(media):
    lib = calib.open(restored(2))
    labels = lib.labels()
    choose(lib.review(th=10), lib.groups(th=10).path[0], "keep")
    assert layout(lib.store) == layout(calib.scan(media).store)
    assert lib.labels().equals(labels) and lib.groups(th=10).choice[0] == "keep"


def test_format_3_opens_with_its_dimensions_and_choices():
    groups = calib.open(restored(3)).groups(th=10)
    assert groups[["path", "choice", "width"]].head(2).values.tolist() == [
        ["0.png", "remove", 160],
        ["small/0.jpg", "keep", 80],
    ]


def test_a_scan_of_format_3_decodes_its_files_again_once(media):
    video(media / "a.H264", shot(0))
    as_format_6(store := calib.scan(media).store)
    with closing(sqlite3.connect(store)) as connection:
        connection.executescript(
            "ALTER TABLE files DROP ctime_ns; DROP TABLE departed; DROP TABLE drives;"
            "DROP TABLE signatures; DROP TABLE distances; PRAGMA user_version = 3"
        )
    assert layout(store) == layout(restored(3))
    with pytest.warns(calib.CalibWarning, match="hashed again"):
        assert counts(calib.scan(media)) == (11, 0, 0, 0)
    assert counts(calib.scan(media)) == (0, 11, 0, 0)


def test_format_4_opens_with_its_labels():
    lib = calib.open(restored(4))
    assert lib.labels().label.value_counts().to_dict() == {"different": 2, "same": 1}
    assert lib.tune().exact


def test_format_5_opens_with_its_imported_frames():
    lib = calib.open(restored(5))
    assert lib.pairs(th=1).a.tolist() == ["x.jpg", "a.mp4"]
    assert lib.tune().exact and lib.tune(kind="video").exact


def test_format_6_opens_with_its_transforms_and_its_sound_but_without_verify():
    lib = calib.open(restored(6))
    assert (lib.recipe, lib.video_recipe) == ("phash+mirror", "dense+mirror+audio")
    assert lib.pairs(th=16).a.tolist() == ["a.png", "a.mp4"] == lib.labels().a.tolist()
    assert lib.tune(kind="video").exact
    assert lib.label(oracle=same).asked == 0 and lib.tune().exact


def test_format_7_opens_with_its_sample_its_links_and_what_it_left_out():
    lib = calib.open(restored(7))
    assert lib.labels().label.value_counts().to_dict() == {"same": 4, "different": 1}
    tuning = lib.tune(precision=0.7)
    assert (
        tuning.exact and "3 of the 4 files" in tuning.summary and "leaves out 1" in tuning.summary
    )


def test_format_8_opens_with_its_choices_and_the_rule_of_its_review():
    lib = calib.open(restored(8))
    assert lib.labels().label.tolist() == ["different"]
    chosen = dict(lib.groups(th=6).dropna(subset="choice")[["path", "choice"]].values)
    assert chosen == {"0.png": "keep", "small/0.jpg": "remove", "1.png": "keep"}
    with pytest.warns(calib.CalibWarning, match="1 are gone already"):
        assert lib.choices().empty


def test_choices_of_format_7_are_listed_unless_they_would_lose_an_original(media):
    lib = calib.scan(media)
    for path in ("small/0.jpg", "1.png"):
        choose(lib.review(th=6), path, "remove")
    with closing(sqlite3.connect(lib.store)) as connection:
        kept = connection.execute("SELECT grouping, path FROM choices WHERE choice = 'keep'")
        kept = kept.fetchall()
    as_format_6(lib.store)
    with closing(sqlite3.connect(lib.store)) as connection, connection:
        connection.executemany("INSERT INTO kept VALUES (?, ?)", kept)
    with pytest.warns(
        calib.CalibWarning, match="1.png is held back, since it must be chosen again"
    ):
        assert list(lib.choices(th=6).path) == [str(media / "small/0.jpg")]
    choose(lib.review(th=6), "1.png", "accept")
    assert len(lib.choices()) == 1
    choose(lib.review(th=6), "1.png", "remove")
    assert len(lib.choices()) == 2


def test_a_sample_of_format_6_stands_until_one_of_its_files_goes(lib, work):
    labels = lib.label(oracle=same, budget=1000).labels
    with closing(sqlite3.connect(lib.store)) as connection, connection:
        connection.execute("UPDATE library SET seed = (SELECT seed FROM rank_seeds)")
    as_format_6(lib.store)
    old = calib.open()
    assert old.tune().certified and old.label(oracle=same).labels == labels
    as_format_6(lib.store)
    gone = old.labels().b[0]
    rows = [row for row in hash_rows() if row[0] != gone]
    assert (
        "no longer speaks" in calib.from_hashes(hash_table(work / "hashes.csv", rows)).tune().advice
    )


def test_a_config_for_pictures_alone_keeps_its_certificate(work):
    rule = 'recipe = "phash"\nth = 12\ncertified = true\nmeasured = "phash th=12"\npairs = 753\n'
    (work / "config.toml").write_text(f"format = 1\n[image]\n{rule}")
    config = calib.load_config("config.toml")
    assert (config.recipe, config.th, config.certified) == ("phash", 12, True)
    assert config.evidence["pairs"] == 753


def test_format_9_opens_with_its_plain_sample_and_without_the_weights_of_its_verifier():
    lib = calib.open(restored(9))
    assert lib.tune().weights is None and lib.tune().labels == 7
    assert read_fits(Database(lib.store), "phash") == {}


def test_format_9_takes_a_persons_second_answer_as_confirmed():
    with closing(sqlite3.connect(store := restored(9))) as connection, connection:
        connection.execute(
            "INSERT INTO labels (a, b, label, source) "
            "SELECT a, b, 'different', 'answered by hand' FROM labels LIMIT 1"
        )
    answers = StoredLabels(Database(store)).answers().values()
    assert [answer.confirmed for answer in answers] == [True] + [False] * (len(answers) - 1)


def test_format_10_opens_with_its_authors_its_sheets_and_its_second_looks():
    lib = calib.open(restored(10))
    assert lib.labels()[["source", "by"]].value_counts().to_dict() == {
        ("answered by hand", "first"): 25,
        ("on a sheet that does not count yet", "second"): 8,
    }
    assert "changed 1 answer" in lib.tune().summary


def test_format_9_keeps_its_labels_and_its_sample_through_the_first_write():
    lib = calib.open(restored(9))
    curve, labels = lib.tune().curve, lib.labels()
    lib.export_labels("labels.csv")
    lib.import_labels("labels.csv")
    assert layout(lib.store)[0] == FORMAT and calib.open(lib.store).tune().curve.equals(curve)
    assert calib.open(lib.store).labels().equals(labels)


def test_a_store_that_was_labelled_for_the_hash_keeps_that_form_until_it_is_labelled(media):
    (lib := calib.scan(media)).label(oracle=same, hash_only=True)
    th = lib.tune().th
    with closing(sqlite3.connect(lib.store)) as connection, connection:
        connection.execute("UPDATE library SET seed = (SELECT seed FROM rank_seeds)")
    as_format_6(lib.store)
    old = calib.open().tune()
    assert (old.th, old.cutoff, old.certified) == (th, None, True)
    assert "--hash-only" in old.advice


def test_format_11_opens_with_its_folders_its_limit_and_the_sample_between_them():
    lib = calib.open(restored(11))
    assert lib.folders == [Path("/media/train"), Path("/media/test")]
    assert "leaves out *.gif" in lib.summary and len(lib.labels()) == 2
    assert lib.tune().exact and "pairs between train and test" in lib.tune().summary


def test_format_12_opens_with_its_labels_and_asks_for_a_new_fit():
    lib = calib.open(restored(12))
    assert lib.recipe == "phash" and lib.labels().label.tolist() == ["same"] * 3
    assert "reuses the labels that you have" in lib.tune().advice
    assert lib.label(oracle=same, hash_only=True).asked == 0 and lib.tune().certified


def test_format_13_opens_with_its_patches_its_labels_and_its_weights():
    lib = calib.open(restored(13))
    assert lib.recipe == "phash+patches" and lib.labels().label.tolist() == ["same"] * 3
    assert read_fits(Database(lib.store), "phash+patches")[False].radius == 24
    with pytest.raises(calib.BadInput, match=r"cannot be read, such as /media/0\.jpg"):
        lib.tune()


def test_format_14_opens_with_its_added_files_its_spot_check_and_its_certificates():
    lib = calib.open(restored(14))
    assert (len(lib.files()), len(lib.labels())) == (46, 36)
    history = lib.certificates().to_frame()
    assert history.event.tolist()[:3] == ["spot-checked", "certified", "topped up"]
    assert history.matches.tolist()[1:3] == [20, 23]
    assert history.precision.tolist()[1:3] == pytest.approx([1, 22 / 23])
