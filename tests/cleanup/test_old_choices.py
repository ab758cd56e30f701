"""Choices in the forms that older versions stored. Each is converted when its group is formed."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import calib
from tests.cleanup.test_choices import chosen, listed
from tests.making import choose, hash_table, picture

pytestmark = pytest.mark.filterwarnings("ignore::calib.CalibWarning")

BEFORE_FORMAT_8 = (
    "DELETE FROM choices WHERE choice IS NOT 'keep'; UPDATE choices SET stamp = '', rule = ''"
)
SCANNED_BEFORE_0_15 = "UPDATE choices SET stamp = ''"


def run(lib, script):
    with closing(sqlite3.connect(lib.store)) as connection:
        connection.executescript(script)


def rows(lib):
    with closing(sqlite3.connect(lib.store)) as connection:
        return sorted(connection.execute("SELECT * FROM choices"), key=str)


@pytest.fixture
def reviewed(media):
    """A spare copy is marked in one group, and an original in another."""
    lib = calib.scan(media)
    for path in ("small/0.jpg", "1.png"):
        choose(lib.review(th=6), path, "remove")
    return lib


def test_a_scanned_files_stamp_is_filled_in(reviewed):
    today = rows(reviewed)
    run(reviewed, SCANNED_BEFORE_0_15)
    assert listed(reviewed) == ["1.png", "small/0.jpg"]
    assert rows(reviewed) == today


def test_an_implied_mark_stays_but_is_listed_only_if_its_file_is_spare(reviewed):
    before = chosen(reviewed)
    run(reviewed, BEFORE_FORMAT_8)
    assert listed(reviewed) == ["small/0.jpg"]
    assert chosen(reviewed) == before | {"1.png": "held back"}
    converted = rows(reviewed)
    assert listed(reviewed) == ["small/0.jpg"] and rows(reviewed) == converted


def test_a_mark_that_is_held_back_is_confirmed_only_by_marking_that_file(media):
    shutil.copy(media / "1.png", media / "1 copy.png")
    lib = calib.scan(media)
    choose(lib.review(th=6), "small/1.jpg", "keep")
    run(lib, BEFORE_FORMAT_8)
    assert listed(lib) == []
    choose(lib.review(th=6), "1 copy.png", "remove")
    assert listed(lib) == ["1 copy.png"]


def test_choices_wait_for_their_group_and_their_kept_files_stay_kept(reviewed, media):
    run(reviewed, BEFORE_FORMAT_8)
    picture(0).reduce(3).save(media / "third.jpg")
    lib = calib.scan(media)
    assert listed(lib) == [] and chosen(lib)["0.png"] == "keep"
    (media / "third.jpg").unlink()
    assert listed(calib.scan(media)) == ["small/0.jpg"]


def test_a_reference_folder_leaves_no_trace_in_the_conversion(reviewed):
    run(reviewed, BEFORE_FORMAT_8)
    reviewed.groups(th=6, prefer="small")
    assert listed(reviewed) == ["small/0.jpg"]


def test_a_file_that_cannot_be_compared_stays_marked_and_is_not_listed(reviewed, media):
    run(reviewed, BEFORE_FORMAT_8)
    away = media.rename(media.with_name("away"))
    assert chosen(reviewed)["1.png"] == "remove"
    away.rename(media)
    assert chosen(reviewed)["1.png"] == "held back" and "1.png" not in listed(reviewed)


def test_sizes_and_dates_are_converted_in_what_a_clean_up_has_left(work):
    picture(0).save("kept.bmp")
    for name in ("one.jpg", "two.jpg"):
        picture(0).reduce(2).save(name)
    hashes = [(name, "00ff") for name in ("kept.bmp", "one.jpg", "two.jpg")]
    lib = calib.from_hashes(hash_table(work / "h.csv", hashes))
    choose(lib.review(th=6), "kept.bmp", "accept")
    for name, _ in hashes:
        status = (work / name).stat()
        stamp = f"{status.st_size} {status.st_mtime_ns}"
        run(lib, f"UPDATE choices SET stamp = '{stamp}' WHERE path = CAST('{name}' AS BLOB)")
    (work / "two.jpg").unlink()
    lib = calib.from_hashes(hash_table(work / "h.csv", hashes[:2]))
    assert listed(lib) == ["one.jpg"]
    assert [len(stamp) for _, _, _, stamp, _ in rows(lib)] == [64, 64]
