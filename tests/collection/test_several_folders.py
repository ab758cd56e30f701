"""One library of several folders, less what the user excludes."""

import shutil

import pytest

import calib
from tests.making import choose, counts, named_pairs, picture, same


@pytest.fixture
def disks(tmp_path):
    """Three folders that lie apart. Each has two pictures, and copies of the last one's."""
    folders = [tmp_path / name for name in ("home/photos", "mnt/old/photos", "mnt/usb")]
    for n, folder in enumerate(folders):
        (folder / "sent").mkdir(parents=True)
        for k in (0, 1):
            picture(2 * n + k).save(folder / f"{2 * n + k}.png")
            seed = (2 * n + k - 2) % 6
            picture(seed).reduce(2).save(folder / f"sent/{seed}.jpg")
    return folders


def labelled(folders):
    lib = calib.scan(folders)
    lib.label(oracle=same)
    assert len(lib.labels()) >= 2 * len(folders)
    return lib


def answers(lib):
    names = lib.labels()[["a", "b", "label"]].map(lambda cell: cell.rpartition("/")[2])
    return {(frozenset(pair), label) for *pair, label in names.values}


def test_three_folders_give_the_pairs_of_the_same_files_under_one(disks, tmp_path):
    for folder in disks:
        shutil.copytree(folder, tmp_path / "all" / folder.relative_to(tmp_path))
    several, one = calib.scan(disks), calib.scan(tmp_path / "all")
    assert several.folders == disks and several.root == tmp_path
    assert several.files().equals(one.files())
    assert len(several.pairs(th=8)) == 6 and several.pairs(th=30).equals(one.pairs(th=30))


def test_adding_a_folder_reads_only_that_and_keeps_labels_and_choices(disks, cli):
    lib = labelled(disks[1:])
    before, first = answers(lib), lib.root
    choose(lib.review(th=8), "usb/sent/2.jpg", "remove")
    listed = list(lib.choices().path)
    assert "The library also has" in cli("scan", disks[1], disks[0]).err
    assert lib.root != first and set(lib.folders) == set(disks)
    assert answers(lib) == before and list(lib.choices().path) == listed != []
    rescan = cli("scan", "--json").json
    assert (rescan["hashed"], rescan["unchanged"]) == (0, 12)


def test_a_second_folder_joins_a_library_of_one(disks):
    lib = calib.scan(disks[0])
    assert counts(calib.scan(disks[:2])) == (4, 4, 0, 0)
    assert lib.folders == disks[:2] and len(lib.pairs(th=8)) == 2


def test_excluding_is_remembered_and_labels_come_back(disks, cli):
    before = answers(lib := labelled(disks))
    assert "leaves out usb/sent" in cli("scan", "--exclude", "usb/sent").out
    assert counts(calib.scan(disks)) == (0, 10, 0, 0) and answers(lib) < before
    assert "No longer excluded" in cli("scan", "--exclude", "").err
    assert answers(lib) == before and lib.tune().exact


@pytest.mark.parametrize(
    ("pattern", "left"),
    [("*.JPG", 6), ("sent", 6), ("sent/", 6), ("**/sent/**", 6), ("old/**/*.jpg", 10), ("0.*", 10)],
)
def test_patterns_as_people_write_them(disks, pattern, left):
    assert len(calib.scan(disks, exclude=pattern).files()) == left


def test_a_pattern_may_be_a_whole_path_or_have_brackets_or_match_nothing(disks):
    (disks[0] / "sent").rename(disks[0] / "[2019] trip")
    with pytest.warns(calib.CalibWarning, match="The pattern raw excludes nothing"):
        lib = calib.scan(disks, exclude=["[2019] trip", disks[1] / "sent", "raw"])
    assert len(lib.files()) == 8


@pytest.mark.parametrize("given", ["all", "with one that stays"])
def test_a_moved_folder_keeps_its_labels_and_its_config(disks, tmp_path, given):
    before = answers(lib := labelled(disks))
    lib.export()
    moved = disks[2].rename(tmp_path / "elsewhere")
    staying = disks[:2] if given == "all" else disks[:1]
    again = calib.scan([*staying, moved])
    assert counts(again) == (0, 12, 0, 0) and again.folders == [*disks[:2], moved]
    assert answers(again) == before and again.status().passed


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unplugged_folder_loses_nothing(disks, tmp_path, mount_point_stays):
    before = answers(lib := labelled(disks))
    pairs = named_pairs(lib.pairs(th=8))
    away = disks[2].rename(tmp_path / "away")
    if mount_point_stays:
        disks[2].mkdir()
    with pytest.warns(calib.CalibWarning, match="keeps its 4 files"):
        assert counts(calib.scan(disks)) == (0, 12, 0, 0)
    assert answers(lib) == before and named_pairs(lib.pairs(th=8)) == pairs
    with pytest.raises(calib.BadInput, match="Connect its drive"), pytest.warns():
        calib.scan(disks, recipe="dhash")
    away.rename(disks[2])
    assert counts(calib.scan(disks)) == (0, 12, 0, 0) and lib.tune().exact


def test_a_folder_is_taken_out_only_on_request(disks, cli):
    before = answers(lib := labelled(disks))
    cli("scan", disks[0])
    assert lib.folders == disks
    assert cli("scan", "--drop", disks[0], "--json").json["removed"] == 4
    assert lib.folders == disks[1:]
    assert "not one of the folders" in cli("scan", "--drop", disks[0], status=2).err
    assert answers(calib.scan(disks)) == before
    shutil.rmtree(disks[2])
    cli("scan", "--forget-missing")
    assert set(lib.folders) == set(disks[:2])


def test_a_folder_inside_another_counts_once_and_a_mistyped_one_is_refused(disks, cli):
    assert len(calib.scan([disks[0] / "sent", disks[0]], store="a.sqlite").files()) == 4
    assert "phtos" in cli("scan", disks[0], "phtos", status=2).err


def test_links_to_folders_are_named(disks):
    (disks[0] / "usb").symlink_to(disks[2])
    with pytest.warns(calib.CalibWarning, match="Passed over 1 link to a folder"):
        assert len(calib.scan(disks[0]).files()) == 4
    assert len(calib.scan([disks[0], disks[0] / "usb"]).files()) == 8
