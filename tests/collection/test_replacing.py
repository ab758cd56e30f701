"""A library loses most of its files only when the user says so, or has deleted them."""

import json
import shutil

import pandas as pd
import pytest

import calib
from calib.text.commands import Audience, addressing
from tests.making import hash_rows, hash_table, picture

HASHES = {f"{n}.jpg": f"{0x9E3779B97F4A7C15 * (n + 1) % 2**64:016x}" for n in range(10)}


def write_table(folder, hashes):
    return hash_table(folder / "hashes.csv", hashes.items())


def write_json(folder, hashes):
    (file := folder / "hashes.json").write_text(json.dumps(hashes))
    return file


def write_embeddings(folder, hashes):
    return write_json(folder, {path: list(bytes.fromhex(value)) for path, value in hashes.items()})


def write_czkawka(folder, hashes):
    entries = [{"path": path, "hash": list(bytes.fromhex(value))} for path, value in hashes.items()]
    return write_json(folder, entries)


def write_vpdq(folder, hashes):
    shutil.rmtree(folder / "vpdq", ignore_errors=True)
    (folder / "vpdq").mkdir()
    for path, value in hashes.items():
        (folder / "vpdq" / f"{path[0]}.mp4.txt").write_text(f"0,100,{value * 4},0.0\n")
    return folder / "vpdq"


def first(count):
    return dict(list(HASHES.items())[:count])


def paths():
    return set(calib.open().files().path)


@pytest.fixture
def other(tmp_path):
    """Other pictures, under the names of those in `media`."""
    (folder := tmp_path / "other").mkdir()
    for n in range(6):
        picture(20 + n).save(folder / f"{n}.png")
    return folder


@pytest.mark.parametrize(
    ("source", "write"),
    [
        ("table", write_table),
        ("imagededup", write_json),
        ("embeddings", write_embeddings),
        ("czkawka", write_czkawka),
        ("vpdq", write_vpdq),
    ],
)
def test_an_import_that_drops_over_half_takes_replace(work, cli, source, write):
    cli("import", write(work, HASHES), "--from", source)
    refusal = cli("import", write(work, first(4)), "--from", source, status=2).err
    assert "6 of the 10 files" in refusal
    assert "--replace" in refusal
    assert len(paths()) == 10
    cli("import", write(work, first(4)), "--from", source, "--replace")
    assert len(paths()) == 4


def test_an_import_may_drop_half(work):
    calib.from_hashes(write_table(work, HASHES))
    assert len(calib.from_hashes(write_table(work, first(5))).files()) == 5


def test_one_row_does_not_replace_a_library(lib):
    before = lib.store.read_bytes()
    row = pd.DataFrame(first(1).items(), columns=["path", "hash"])
    with addressing(Audience(python=True)), pytest.raises(calib.BadInput, match="replace=True"):
        calib.from_hashes(row, store=lib.store)
    assert lib.store.read_bytes() == before
    assert len(calib.from_hashes(row, store=lib.store, replace=True).files()) == 1


def test_replace_serves_for_a_frame_without_a_store():
    frame = pd.DataFrame(HASHES.items(), columns=["path", "hash"])
    calib.from_hashes(frame)
    assert len(calib.from_hashes(frame[:2], replace=True).files()) == 2


def test_as_many_other_files_do_not_replace_a_library(lib, work):
    with pytest.raises(calib.BadInput, match="--replace"):
        calib.from_hashes(hash_table(work / "hashes.csv", hash_rows(seed=1)))


def test_a_file_that_loses_its_hash_counts_as_dropped(work):
    calib.from_hashes(write_table(work, HASHES))
    with pytest.raises(calib.BadInput, match="8 of the 10 files"):
        calib.from_hashes(write_table(work, dict.fromkeys(HASHES, "") | first(2)))


@pytest.mark.parametrize("name", ["scan", "start", "lab"])
def test_another_folder_takes_replace(media, other, cli, monkeypatch, name):
    monkeypatch.setattr("calib.app.lab.launch.launch", lambda *_, **__: None)
    monkeypatch.setattr("calib.app.cli.option_groups.Page.serve", lambda *_, **__: None)
    lib = calib.scan(media)
    refusal = cli(name, other, "--library", "media", status=2).err
    assert "10 of the 10 files" in refusal
    assert f"all the folders: {media}, {other}" in refusal
    assert (lib.root, len(paths())) == (media, 10)
    cli(name, other, "--library", "media", "--replace")
    assert (lib.root, len(paths())) == (other, 6)


def test_another_folder_takes_replace_while_the_first_is_unplugged(media, other):
    store = calib.scan(media).store
    media.rename(media.with_name("unplugged"))
    with addressing(Audience(python=True)), pytest.raises(calib.BadInput, match="replace=True"):
        calib.scan(other, store=store)
    assert calib.scan(other, store=store, replace=True).root == other


def test_a_subfolder_takes_replace(media):
    store = calib.scan(media).store
    with pytest.raises(calib.BadInput, match="6 of the 10 files"):
        calib.scan(media / "small", store=store)


def test_files_that_a_scan_no_longer_reaches_are_not_taken_for_deleted(media, other, tmp_path):
    shutil.move(media, other / "old")
    calib.scan(other)
    shutil.move(other / "old", tmp_path / "elsewhere")
    (other / "old").symlink_to(tmp_path / "elsewhere")
    with pytest.warns(calib.CalibWarning), pytest.raises(calib.BadInput, match="10 of the 16"):
        calib.scan(other)


def test_deleting_most_files_takes_only_a_rescan(media, cli):
    cli("scan", media)
    shutil.rmtree(media / "small")
    for n in range(4):
        (media / f"{n}.png").unlink()
    assert cli("scan", "--json").json["removed"] == 8


def test_excluding_or_dropping_most_files_needs_no_more_words(media, other, cli):
    cli("scan", media, other)
    cli("scan", "--drop", media)
    assert len(paths()) == 6
    cli("scan", "--exclude", "[0-3].png")
    assert len(paths()) == 2


def test_a_library_follows_files_that_move_but_takes_replace_for_a_copy(media, tmp_path):
    store = calib.scan(media).store
    copy = shutil.copytree(media, tmp_path / "copy", copy_function=shutil.copyfile)
    with pytest.raises(calib.BadInput, match="10 of the 10 files"):
        calib.scan(copy, store=store)
    shutil.rmtree(media)
    media.symlink_to(copy)
    assert calib.scan(copy, store=store).last_scan.unchanged == 10
    (renamed := tmp_path / "renamed").mkdir()
    for number, file in enumerate(list(copy.rglob("*.*"))):
        file.rename(renamed / f"photo-{number}{file.suffix}")
    assert calib.scan(renamed, store=store).last_scan.unchanged == 10
