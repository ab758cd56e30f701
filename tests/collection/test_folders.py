"""Folders as they really are, and files that move, change or go away."""

import os
import shutil
import subprocess
import unicodedata
from pathlib import Path

import pytest

import calib
from calib.core.recipes import files as file_prints
from calib.execution import executor
from tests.making import counts, picture, same, sides


def before_reading(monkeypatch, action):
    """Runs `action` between a scan's listing and its reading."""
    real = executor.run_isolated

    def late(*arguments, **options):
        monkeypatch.setattr(executor, "run_isolated", real)
        action()
        return real(*arguments, **options)

    monkeypatch.setattr(executor, "run_isolated", late)


def test_odd_names_are_read_and_kept_intact(media, cli):
    names = ["a&amp;b [1] #2 50%.png", "<b>x.png", "猫の写真.png", "A.png", "a.png", "a\nb.png"]
    names += [unicodedata.normalize(form, "café.png") for form in ("NFC", "NFD")]
    names += [os.fsdecode(b"caf\xe9.png"), "album.jpg/inside.png"]
    (media / "album.jpg").mkdir()
    for name in names:
        shutil.copy(media / "5.png", media / name)
    cli("scan", media)
    pairs = cli("pairs", "--th", 0, "--json").json
    assert {pair["b"] for pair in pairs if pair["a"] == "5.png"} == set(names)


def test_thumbnails_bins_and_sidecars_are_passed_over(media):
    for name in (
        "@eaDir/0.png/SYNOPHOTO_THUMB_M.jpg",
        "small/.@__thumb/default0.jpg",
        "#recycle/0.jpg",
        "@Recently-Snapshot/0.jpg",
        "$RECYCLE.BIN/S-1-5/$R0.jpg",
        "__MACOSX/0.jpg",
        ".Trash-1000/files/0.jpg",
        "._0.jpg",
        "Catalog Previews.lrdata/0.jpg",
        "Mine.photoslibrary/resources/derivatives/0.jpg",
        "Mine.photoslibrary/originals/0.jpg",
        "resources/0.jpg",
    ):
        (media / name).parent.mkdir(parents=True, exist_ok=True)
        picture(0).save(media / name)
    files = set(calib.scan(media).files().path)
    assert len(files) == 12 and {"Mine.photoslibrary/originals/0.jpg", "resources/0.jpg"} < files
    assert list(calib.scan(media / "Mine.photoslibrary").files().path) == ["originals/0.jpg"]


def test_loops_vanishing_files_and_impossible_dates_stop_nothing(media, monkeypatch):
    (media / "a.jpg").symlink_to("b.jpg")
    (media / "b.jpg").symlink_to("a.jpg")
    (media / "small/up").symlink_to("..")
    os.utime(media / "0.png", (0, 14_000_000_000))
    before_reading(monkeypatch, (media / "5.png").unlink)
    lib = calib.scan(media)
    assert counts(lib) == (9, 0, 3, 0)
    assert "No such file" in lib.files().set_index("path").reason["5.png"]
    assert counts(calib.scan(media)) == (0, 9, 2, 1)


def test_what_may_not_be_read_is_listed(media, command):
    as_user = []
    if os.geteuid() == 0:
        as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
        if not shutil.which("setpriv") or subprocess.run([*as_user, "true"]).returncode:
            pytest.skip("root reads every file here")
    for name in ("5.png", "small"):
        (media / name).chmod(0)
    done = subprocess.run([*as_user, *command, "scan", media], capture_output=True, text=True)
    (media / "small").chmod(0o700)
    assert done.returncode == 0 and done.stderr.count("Permission denied") == 2
    assert counts(calib.scan(media)) == (5, 5, 0, 1)


def test_moved_files_keep_their_fingerprints_and_labels(media, tmp_path):
    picture(7).save(media / "moving.gif", save_all=True, append_images=[picture(8)])
    lib = calib.scan(media)
    lib.label(oracle=same)
    labels, curve = lib.labels(), lib.tune().curve
    (media / "small").rename(media / "tiny")
    (media / "moving.gif").rename(media / "moved.gif")
    for old, new in [("0", "swap"), ("1", "0"), ("swap", "1")]:
        (media / f"{old}.png").rename(media / f"{new}.png")
    assert counts(calib.scan(media)) == (0, 11, 0, 0)
    assert lib.files().set_index("path").kind["moved.gif"] == "video"
    assert ["1.png", "tiny/0.jpg", "same"] in lib.labels()[["a", "b", "label"]].values.tolist()

    copied = shutil.copytree(media, tmp_path / "new disk", copy_function=shutil.copyfile)
    shutil.rmtree(media)
    assert counts(calib.scan(copied, store=lib.store)) == (0, 11, 0, 0)
    assert len(lib.labels()) == len(labels) and lib.tune().curve.equals(curve)
    shutil.copy(copied / "5.png", copied / "twin.png")
    assert counts(calib.scan(copied)) == (1, 11, 0, 0)


def test_files_that_come_back_bring_their_labels(media, tmp_path):
    lib = calib.scan(media)
    lib.label(oracle=same)
    labels = lib.labels()
    (media / "small").rename(tmp_path / "away")
    assert counts(calib.scan(media)) == (0, 6, 0, 4) and "same" not in set(lib.labels().label)
    (tmp_path / "away").rename(media / "small")
    assert counts(calib.scan(media)) == (0, 10, 0, 0) and lib.labels().equals(labels)


def test_a_renamed_library_is_pointed_to_its_labels(media):
    calib.scan(media)
    with pytest.warns(calib.CalibWarning, match="--library media"):
        calib.scan(media.rename(media.with_name("photos")))


def test_an_edit_that_keeps_the_size_and_the_date_is_noticed(media, work):
    edited = media / "x.bmp"
    picture(0).save(edited)
    (work / "labels.csv").write_text("a,b,label\n0.png,x.bmp,same\n")
    lib, status = calib.scan(media), edited.stat()
    lib.import_labels("labels.csv")
    picture(70).save(edited)
    os.utime(edited, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert counts(calib.scan(media)) == (1, 10, 0, 0) and lib.labels().empty
    assert lib.files().set_index("path").hash["x.bmp"] == calib.fingerprint(edited).hex


def test_a_file_edited_since_the_scan_is_not_shown_for_labelling(media):
    widget = calib.scan(media).label()
    edited, touched = (media / side["name"] for side in sides(widget))
    picture(70).save(edited)
    touched.touch()
    first, second = sides(widget)
    assert "changed since the scan" in first["problem"] and "src" in second


def test_a_file_that_changes_while_it_is_read_gets_no_fingerprint(media, monkeypatch):
    def after_an_edit(file, alive):
        picture(70).save(file.name)
        return real(file, alive)

    real = file_prints.content_of
    monkeypatch.setattr(file_prints, "content_of", after_an_edit)
    with pytest.raises(calib.UnreadableFile, match="changed while"):
        calib.fingerprint(media / "0.png")


def test_a_drive_inside_the_library_that_is_unplugged_empties_nothing(media, monkeypatch, cli):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda folder: Path(folder).name == "small")
        lib = calib.scan(media)
    for file in (media / "small").iterdir():
        file.unlink()
    before = lib.store.read_bytes()
    assert "Connect their drive" in cli("scan", media, status=2).err
    assert lib.store.read_bytes() == before
    assert cli("scan", media, "--forget-missing", "--json").json["removed"] == 4
    cli("scan", media)


def test_links_to_an_unplugged_drive_empty_nothing(media, work):
    links = shutil.copytree(media, work / "links", copy_function=os.symlink)
    lib = calib.scan(links)
    shutil.rmtree(media)
    with pytest.raises(calib.BadInput, match="None of the 10 files"):
        calib.scan(links)
    assert set(lib.files().status) == {"ok"}


def test_a_drive_that_goes_away_during_a_scan_is_an_error(media, monkeypatch):
    before_reading(monkeypatch, lambda: media.rename(media.with_name("away")))
    with pytest.raises(calib.BadInput, match="went away"):
        calib.scan(media)
    assert set(calib.open().files().status) == {"pending"}
    assert counts(calib.scan(media.with_name("away").rename(media))) == (10, 0, 0, 0)


def test_a_slow_scan_does_not_overwrite_a_later_one(media):
    real = executor.run_isolated

    def overtaken(*arguments, **options):
        monkeypatch.undo()
        outcomes = list(real(*arguments, **options))
        picture(70).save(media / "0.png")
        calib.scan(media, store=store)
        yield from outcomes

    store = Path("slow.sqlite").absolute()
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(executor, "run_isolated", overtaken)
        hashes = calib.scan(media, store=store).files().set_index("path").hash
    assert hashes["0.png"] == calib.fingerprint(media / "0.png").hex
