"""The review's actions, and the list of files that comes of them."""

import csv
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import calib
from tests.making import (
    AT,
    choose,
    hash_table,
    on_page,
    photo,
    picture,
    same,
    shot,
    snapshot,
    video,
)

pytestmark = pytest.mark.filterwarnings("ignore::calib.CalibWarning")


def chosen(lib, **rule):
    return dict(lib.groups(**{"th": 6} | rule).dropna(subset="choice")[["path", "choice"]].values)


def listed(lib):
    return sorted(str(Path(path).relative_to(lib.root)) for path in lib.choices().path)


def spare(lib, **options):
    return sorted(lib.groups(th=6, **options).query("spare").path)


def in_sight(review):
    return [on_page(review, group["members"][0]["name"])[0] for group in review.page(AT)["groups"]]


@pytest.fixture
def stranger(media):
    """A page that shares picture 0's hash, and is the largest of its group."""
    other = picture(0).resize((320, 240))
    other.paste(photo(7, (24, 24)), (150, 100))
    other.save(media / "stranger.png")
    return calib.scan(media)


def test_keeping_one_file_marks_no_other(stranger):
    choose(stranger.review(th=6), "stranger.png", "keep")
    assert chosen(stranger) == {"stranger.png": "keep"} and listed(stranger) == []


def test_accept_removes_only_the_spare_and_one_file_always_stays(stranger):
    review = stranger.review(th=6)
    assert choose(review, "0.png", "accept")["tally"].startswith("1 of 4 reviewed · 1 marked")
    assert chosen(stranger) == {"0.png": "keep", "stranger.png": "keep", "small/0.jpg": "remove"}
    choose(review, "1.png", "remove")
    with pytest.raises(calib.BadInput, match="always kept"):
        choose(review, "small/1.jpg", "remove")
    assert listed(stranger) == ["1.png", "small/0.jpg"]


def test_not_a_duplicate_is_a_label_that_outlives_a_rescan_and_can_be_undone(stranger, media):
    review = stranger.review(th=6)
    choose(review, "0.png", "accept")
    before = chosen(stranger)
    with pytest.raises(LookupError):
        on_page(review, "stranger.png", choose(review, "stranger.png", "apart"))
    assert set(stranger.labels().label) == {"different"}
    review.undo(AT)
    assert stranger.labels().empty and chosen(stranger) == before
    choose(review, "stranger.png", "apart")
    (media / "stranger.png").rename(media / "moved.png")
    paths = set(calib.scan(media).groups(th=6).path)
    assert "moved.png" not in paths and {"0.png", "small/0.jpg"} < paths


def test_bulk_acceptance_needs_sight_and_a_current_certificate(media):
    shutil.copy(media / "5.png", media / "5 copy.png")
    lib = calib.scan(media)
    review = lib.review(th=6)
    page = review.accept_page(AT, in_sight(review))
    assert "no current certificate" in page["standing"] and listed(lib) == ["5 copy.png"]

    lib.label(oracle=same)
    lib.export()
    review = lib.review()
    groups = [
        g | {"shown": []} if g["members"][0]["name"] == "0.png" else g for g in in_sight(review)
    ]
    assert "is certified and current" in review.accept_page(AT, groups)["standing"]
    assert listed(lib) == ["5 copy.png", "small/1.jpg", "small/2.jpg", "small/3.jpg"]

    picture(0).resize((140, 105)).save(media / "new.png")  # no certificate covers its group
    calib.scan(media)
    for page in (review, lib.review()):  # one out of date, and one whose rule is outdated
        page.accept_page(AT, in_sight(page))
        assert not {"small/0.jpg", "new.png"} & set(listed(lib))


def test_all_identical_groups_are_one_step_and_one_undo(media):
    for n in range(10, 24):
        picture(n).save(media / f"{n}.png")
        shutil.copy(media / f"{n}.png", media / f"small/{n}.png")
    lib = calib.scan(media)
    review = lib.review(th=6)
    counts = {
        name: review.page(AT | {"filter": name})["pages"] for name in ("identical", "versions")
    }
    assert counts == {"identical": 2, "versions": 1}
    assert review.accept_identical(AT)["identical"] == 0
    assert listed(lib) == [f"small/{n}.png" for n in range(10, 24)]
    waiting = review.start("unreviewed")
    assert len(waiting["groups"]) == 4 and review.start()["page"] == 2
    review.undo(AT)
    assert listed(lib) == []


def test_a_stale_page_changes_nothing(media):
    lib = calib.scan(media)
    one, other = lib.review(th=6), calib.open().review(th=6)
    stale = other.page(AT)
    choose(one, "0.png", "keep_all")
    for action in ("remove", "accept", "clear", "apart"):
        with pytest.raises(calib.BadInput, match="changed elsewhere"):
            choose(other, "small/0.jpg", action, stale)
    choose(other, "0.png", "remove")
    with pytest.raises(calib.BadInput, match="not undone"):
        one.undo(AT)
    assert listed(lib) == ["0.png"] and lib.labels().empty


def test_choices_lapse_with_their_threshold_and_a_later_one_replaces_them(work):
    for name in "abc":
        picture(0).save(f"{name}.png")
    lib = calib.from_hashes(
        hash_table(work / "h.csv", [("a.png", "0000"), ("b.png", "0001"), ("c.png", "0007")])
    )
    choose(lib.review(th=1), "b.png", "remove")
    loose = lib.review(th=3)
    assert "th=1, which groups the files otherwise" in loose.start()["notices"][0]
    with pytest.warns(calib.CalibWarning, match="lapsed"):
        assert listed(lib) == []
    assert not lib.review(th=1).start()["notices"] and listed(lib) == ["b.png"]
    choose(loose, "a.png", "remove")
    assert listed(lib) == ["a.png"] and chosen(lib, th=1) == {}


def test_choices_lapse_when_their_group_changes_but_not_when_they_are_carried_out(media):
    lib = calib.scan(media)
    for n in range(2):
        choose(lib.review(th=6), f"small/{n}.jpg", "remove")
    (media / "small/1.jpg").unlink()
    picture(0).reduce(3).save(media / "third.png")
    [notice] = calib.scan(media).review(th=6).start()["notices"]
    assert "1 group have lapsed, since their files have changed" in notice


@pytest.mark.parametrize("harm", ["removed", "rewritten", "linked"])
def test_a_file_is_held_back_unless_its_kept_copy_has_its_bytes(media, cli, harm):
    shutil.copy(media / "4.png", media / "4 copy.png")
    lib = calib.scan(media)
    review = lib.review(th=6)
    for path in ("4 copy.png", "small/1.jpg"):
        choose(review, path, "remove")
    kept = media / "4.png"
    dates, content = kept.stat(), kept.read_bytes()
    kept.unlink()
    if harm == "rewritten":
        kept.write_bytes(content[:-1] + b"x")
        os.utime(kept, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    elif harm == "linked":
        kept.symlink_to("4 copy.png")
    result = cli("choices", "--json")
    assert [file["path"] for file in result.json] == [str(media / "small/1.jpg")]
    assert "4 copy.png is held back, since its kept copy 4.png" in result.err
    review.export()
    with (lib.reports / "choices.csv").open() as file:
        assert {r["path"]: r["choice"] for r in csv.DictReader(file)}["4 copy.png"] == "held back"


def test_bytes_that_rot_under_the_same_dates_are_noticed(media, monkeypatch):
    lib = calib.scan(media)
    choose(lib.review(th=6), "small/0.jpg", "remove")
    monkeypatch.setattr("calib.cleanup.files.disk.path_to_show", lambda catalog, file: None)
    (media / "0.png").write_bytes(bytes((media / "0.png").stat().st_size))
    assert listed(lib) == []


@pytest.mark.skipif(sys.platform != "linux", reason="the bin is in a folder of the test's own")
def test_the_list_goes_to_the_bin_whatever_the_names(media, command, cli, work):
    names = ["=SUM(1).jpg", "-rf two\nlines.jpg", os.fsdecode(b"caf\xe9.jpg")]
    for n, name in enumerate(names):
        (media / f"small/{n}.jpg").rename(media / name)
    (media / "link.png").symlink_to("5.png")
    lib, before = calib.scan(media), snapshot(media)
    assert cli("choices", "--json").json == [] and cli("choices").out == ""
    review = lib.review(th=6)
    for n in (0, 1, 2, 5):
        choose(review, f"{n}.png", "accept")
    paths = subprocess.run([*command, "choices", "--print0"], capture_output=True, check=True)
    assert snapshot(media) == before
    subprocess.run(
        ["xargs", "-0", "-r", Path(sys.executable).with_name("send2trash")],
        input=paths.stdout,
        env=os.environ | {"XDG_DATA_HOME": str(work), "HOME": str(work)},
        check=True,
    )
    assert {path.name for path in (work / "Trash/files").iterdir()} == {*names, "link.png"}
    assert (media / "5.png").exists()
    assert "4 are gone already" in cli("choices").err


def test_links_free_nothing_and_never_stand_in_for_their_target(media):
    os.link(media / "4.png", media / "4 hard.png")
    shutil.copy(media / "5.png", media / "small/5.png")
    (media / "ref").mkdir()
    (media / "ref/5.png").symlink_to("../small/5.png")
    lib = calib.scan(media)
    table = lib.groups(th=6).set_index("path")
    assert table.bytes["4 hard.png"] == table.bytes["ref/5.png"] == 0 < table.bytes["4.png"]
    assert table.suggested["small/5.png"] and table.reason["4 hard.png"] == "a hard link"
    assert {"5.png", "ref/5.png"} < set(spare(lib))
    assert "small/5.png" not in spare(lib, prefer="ref")
    review = lib.review(th=6)
    with pytest.raises(calib.BadInput, match="only leads to"):
        choose(review, "small/5.png", "remove")
    assert choose(review, "4 hard.png", "remove")["tally"].endswith("1 marked to remove")


def test_one_file_under_two_imported_paths_is_not_its_own_copy(media):
    (media / "alias").symlink_to("small")
    rows = [("small/0.jpg", "00ff"), ("alias/0.jpg", "00ff")]
    lib = calib.from_hashes(hash_table(media / "hashes.csv", rows))
    assert spare(lib) == []
    with pytest.raises(calib.BadInput, match="only leads to"):
        choose(lib.review(th=6), "alias/0.jpg", "remove")


@pytest.mark.parametrize("companion", ["0.xmp", "0.jpg.json", "0.CR2", "0.AAE"])
def test_a_file_with_a_companion_of_its_own_stays(media, companion):
    (media / "small" / companion).write_text("only here")
    lib = calib.scan(media)
    assert "small/0.jpg" not in spare(lib)
    page = choose(review := lib.review(th=6), "small/0.jpg", "remove")
    assert companion in on_page(review, "small/0.jpg", page)[1]["held"] and listed(lib) == []


def test_a_copied_live_photo_goes_whole_or_not_at_all(work):
    (work / "a").mkdir()
    photo(0).save("a/IMG.jpg")
    video("a/IMG.mov", shot(0, 2))
    Path("a/IMG.AAE").write_text("an edit")
    shutil.copytree("a", "b")
    os.utime("b/IMG.mov", (1e9, 1e9))
    os.utime("a/IMG.jpg", (1e9, 1e9))
    Image.open("a/IMG.jpg").reduce(2).save("shared.jpg")
    lib = calib.scan(work)
    assert spare(lib) == ["b/IMG.jpg", "b/IMG.mov", "shared.jpg"]
    review = lib.review(th=6)
    choose(review, "b/IMG.jpg", "remove")
    assert listed(lib) == []
    choose(review, "b/IMG.mov", "remove")
    assert listed(lib) == ["b/IMG.AAE", "b/IMG.jpg", "b/IMG.mov"]
    Path("b/IMG.AAE").write_text("another")
    assert listed(lib) == [] and spare(lib) == ["shared.jpg"]


def remove_and_rescan(lib, paths):
    for path in paths:
        (lib.root / path).unlink()
    return calib.scan(lib.root)


def test_a_finished_group_stays_finished_after_a_clean_up(stranger):
    review = stranger.review(th=6)
    for path in ("0.png", "1.png"):
        choose(review, path, "accept")
    lib = remove_and_rescan(stranger, listed(stranger))
    page = lib.review(th=6).start()
    assert page["tally"] == "1 of 3 reviewed · 0 marked to remove · 1 more group cleaned up"
    assert chosen(lib) == {"0.png": "keep", "stranger.png": "keep"} and not page["notices"]


def test_a_kept_file_is_never_marked_by_accept_in_a_later_group(media):
    lib = calib.scan(media)
    choose(lib.review(th=6), "0.png", "keep_all")
    picture(0).reduce(3).save(media / "third.jpg")
    review = calib.scan(media).review(th=6)
    assert chosen(lib) == {"0.png": "keep", "small/0.jpg": "keep"}
    choose(review, "0.png", "accept")
    assert listed(lib) == ["third.jpg"]
    choose(review, "0.png", "clear")
    assert chosen(lib) == {}
    review.undo(AT)
    review.undo(AT)
    assert chosen(lib) == {"0.png": "keep", "small/0.jpg": "keep"}


def test_a_kept_file_stays_kept_when_it_is_moved(media):
    choose(calib.scan(media).review(th=6), "0.png", "keep_all")
    (media / "small/0.jpg").rename(media / "for the web.jpg")
    lib = calib.scan(media)
    assert chosen(lib) == {"0.png": "keep", "for the web.jpg": "keep"}
    choose(lib.review(th=6), "0.png", "clear")
    assert chosen(lib) == {}


def test_a_choice_to_keep_outlives_a_choice_in_a_group_without_the_file(work):
    for name in "abc":
        picture(0).save(f"{name}.png")
    rows = [("a.png", "0000"), ("b.png", "0001"), ("c.png", "0007")]
    lib = calib.from_hashes(hash_table(work / "h.csv", rows))
    choose(lib.review(th=3), "c.png", "keep_all")
    choose(lib.review(th=1), "b.png", "remove")
    assert chosen(lib, th=3) == {"a.png": "keep", "c.png": "keep"}


@pytest.mark.parametrize("meanwhile", ["nothing", "the kept file changes"])
def test_a_mark_outlasts_a_partial_clean_up_only_beside_the_same_kept_file(media, meanwhile):
    shutil.copy(media / "small/0.jpg", media / "again.jpg")
    lib = calib.scan(media)
    choose(lib.review(th=6), "0.png", "accept")
    if meanwhile != "nothing":
        picture(0).reduce(4).save(media / "0.png")
    lib = remove_and_rescan(lib, ["again.jpg"])
    assert listed(lib) == (["small/0.jpg"] if meanwhile == "nothing" else [])


def test_the_list_says_how_many_files_are_not_spare(stranger, cli):
    review = stranger.review(th=6)
    for path in ("stranger.png", "small/0.jpg", "1.png"):
        choose(review, path, "remove")
    result = cli("choices", "--json")
    unique = {Path(file["path"]).name for file in result.json if not file["spare"]}
    assert unique == {"stranger.png", "1.png"} and "Not spare: 2." in result.err


def test_accepting_without_a_browser_needs_what_the_bulk_keys_need(media, cli):
    (media / "backup").mkdir()
    for name in ("0.png", "5.png"):
        shutil.copy(media / name, media / "backup")
    lib, identical = calib.scan(media), ["backup/0.png", "backup/5.png"]
    result = cli("choices", "--th", 6, "--accept", "spare")
    assert listed(lib) == identical and "has no current certificate" in result.err

    lib.label(oracle=same)
    lib.export()
    cli("choices", "--accept", "identical")
    assert listed(lib) == identical
    choose(lib.review(), "small/1.jpg", "keep")
    assert "Not spare: 0." in cli("choices", "--accept", "spare").err
    assert listed(lib) == [*identical, "small/0.jpg", "small/2.jpg", "small/3.jpg"]
    assert '"identical" or "spare"' in cli("choices", "--accept", "all", status=2).err


def test_accepting_without_a_browser_leaves_a_reference_folder_alone(media, cli):
    shutil.copy(media / "5.png", media / "small/5.png")
    lib = calib.scan(media)
    cli("choices", "--accept", "identical", "--prefer", "small")
    assert listed(lib) == ["5.png"]


def test_identical_files_need_no_threshold(media, cli):
    shutil.copy(media / "5.png", media / "5 copy.png")
    lib = calib.scan(media)
    result = cli("groups", "--json")
    assert [(file["path"], file["spare"]) for file in result.json] == [
        ("5.png", False),
        ("5 copy.png", True),
    ]
    assert "no threshold for the pictures yet" in result.err
    page = choose(lib.review(), "5.png", "accept")
    assert "only byte-identical ones" in page["notices"][0] and listed(lib) == ["5 copy.png"]
    assert len(lib.groups(th=6)) == 10 and "no threshold yet" in cli("pairs", status=2).err


def test_an_imported_file_that_is_swapped_under_its_size_and_date_is_noticed(work):
    picture(0).save("kept.bmp")
    picture(0).reduce(2).save("copy.jpg")
    lib = calib.from_hashes(
        hash_table(work / "h.csv", [("kept.bmp", "00ff"), ("copy.jpg", "00ff")])
    )
    choose(lib.review(th=6), "kept.bmp", "accept")
    assert spare(lib) == listed(lib) == ["copy.jpg"]
    before = Path("kept.bmp").stat()
    picture(1).save("kept.bmp")
    os.utime("kept.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Path("kept.bmp").stat().st_size == before.st_size
    assert spare(lib) == listed(lib) == []


@pytest.mark.parametrize("kept", [0, 1])
def test_an_imported_choice_that_has_only_sizes_and_dates_holds_for_a_spare_file(work, kept):
    picture(0).save("kept.bmp")
    picture(0).reduce(2).save("copy.jpg")
    lib = calib.from_hashes(
        hash_table(work / "h.csv", [("kept.bmp", "00ff"), ("copy.jpg", "00ff")])
    )
    choose(lib.review(th=6), "kept.bmp", "accept")
    picture(kept).save("kept.bmp")
    with closing(sqlite3.connect(lib.store)) as connection, connection:  # as 0.14 stored them
        for path in map(Path, ("kept.bmp", "copy.jpg")):
            stamp = f"{path.stat().st_size} {path.stat().st_mtime_ns}"
            connection.execute("UPDATE choices SET stamp = ? WHERE path = ?", (stamp, bytes(path)))
    assert listed(calib.open()) == ([] if kept else ["copy.jpg"])


ACTIONS = st.sampled_from(["keep", "remove", "remove", "accept", "clear", "undo", "vanish"])


@pytest.mark.slow
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 3), ACTIONS), max_size=12))
def test_no_series_of_actions_lists_the_last_copy(tmp_path_factory, steps):
    folder, names = tmp_path_factory.mktemp("media"), ["a.png", "b.png", "c.png", "link.png"]
    for n, name in enumerate(names[:3]):
        picture(0).reduce(1 + n // 2).save(folder / name)
    (folder / "link.png").symlink_to("b.png")
    lib = calib.scan(folder, store=folder / "x.sqlite", workers=1)
    tabs = [lib.review(th=0), lib.review(th=10)]
    for tab, file, action in steps:
        with suppress(calib.BadInput, LookupError):
            if action == "vanish":
                (folder / names[file]).unlink(missing_ok=True)
            elif action == "undo":
                tabs[tab].undo(AT)
            else:
                choose(tabs[tab], names[file], action)
    going = listed(lib)
    for name in going:
        (folder / name).unlink()
    assert not going or any((folder / name).exists() for name in names)
