"""An imported library whose files are there takes calib's recipes beside its own hashes."""

import shutil
from pathlib import Path

import imagehash
import pandas as pd
import pytest
from PIL import Image, ImageOps

import calib
from tests.making import counts, scene

pytestmark = pytest.mark.slow


def same(a, b):
    return Path(a).stem == Path(b).stem


def write_table(folder):
    files = sorted(folder.rglob("*.jpg"))
    rows = [(file.relative_to(folder), imagehash.phash(Image.open(file))) for file in files]
    pd.DataFrame(rows, columns=["path", "hash"]).to_csv("mine.csv", index=False)
    return "mine.csv"


def found_by(ranking):
    return ranking.to_frame().set_index("recipe").duplicates.to_dict()


def recall_at(lib, th, **options):
    return lib.tune(**options).curve.query(f"th == {th}").recall.iloc[0]


@pytest.fixture
def photos(tmp_path):
    """Twelve pictures. Eight have a smaller copy, and the other four a mirrored one."""
    folder = tmp_path / "photos"
    (folder / "sent").mkdir(parents=True)
    for n in range(12):
        (image := scene(n)).save(folder / f"{n}.jpg", quality=90)
        copy = image.reduce(2) if n < 8 else ImageOps.mirror(image)
        copy.save(folder / f"sent/{n}.jpg", quality=90)
    return folder


def test_a_scan_keeps_the_hashes_and_labels_and_the_recall_counts_their_misses(photos, cli):
    lib = calib.from_hashes(write_table(photos))  # without a root, so the scan must find it
    lib.label(oracle=same)
    files, labels = lib.files(), lib.labels()
    assert "calib scan FOLDER --library mine" in cli("recipes", status=2).err
    assert cli("scan", photos, "--library", "mine", "--json").json["hashed"] == 24
    assert (lib.recipe, lib.root) == ("imported-64", photos)
    assert lib.files().equals(files) and lib.labels().equals(labels)
    lib.label(oracle=same)
    assert recall_at(lib, 10) == pytest.approx(8 / 12)
    ranking = lib.recipes(["imported-64", "phash+patches"], oracle=same)
    assert found_by(ranking) == {"phash+patches": 12, "imported-64": 8}

    assert "calib labels export FILE" in ranking.advice
    cli("labels", "export", "labels.csv")
    assert "--library mine" in cli("scan", photos).err
    assert calib.open("data/photos.sqlite").import_labels("labels.csv") == len(lib.labels())


def test_a_new_import_has_its_new_and_changed_files_read_again(photos):
    lib = calib.from_hashes(write_table(photos), root=photos)
    assert found_by(lib.recipes(oracle=same))["phash+patches"] == 12
    (photos / "sent/0.jpg").unlink()
    scene(50).save(photos / "sent/11.jpg")
    scene(12).save(photos / "12.jpg")
    ImageOps.mirror(scene(12)).save(photos / "sent/12.jpg")
    calib.from_hashes(write_table(photos))
    assert counts(calib.scan(photos, store=lib.store)) == (3, 22, 0, 0)
    # The changed file's label goes by its path, so only its pixels can show that it is no copy.
    assert lib.recipes(["phash+patches"], oracle=same).to_frame().pairs.tolist() == [11, 7]


def test_the_recall_follows_files_that_are_added_and_removed(photos):
    lib = calib.from_hashes(write_table(photos), root=photos)
    calib.scan(photos, store=lib.store)
    lib.remove("sent/0.jpg")
    ImageOps.mirror(scene(0)).save(photos / "sent/0.png")
    lib.add(str(imagehash.phash(Image.open(photos / "sent/0.png"))), path="sent/0.png")
    assert counts(calib.scan(photos, store=lib.store)) == (1, 23, 0, 0)
    lib.label(oracle=same)
    assert recall_at(lib, 10) == pytest.approx(7 / 12)


def test_hashes_that_claim_calibs_recipe_are_never_replaced(photos, work):
    table = calib.scan(photos, recipe="phash").files()[["path", "hash"]]
    lib = calib.from_hashes(table, recipe="phash", root=photos)
    scene(50).save(photos / "0.jpg")
    assert counts(calib.scan(photos, store=lib.store)) == (24, 0, 0, 0)
    assert lib.files().hash.equals(table.hash)
    lib.label(oracle=same)
    assert recall_at(lib, 10) == pytest.approx(8 / 12)


def test_a_scan_of_other_files_is_refused_and_missing_ones_are_skipped(photos, media, cli):
    cli("import", write_table(photos), "--root", photos)
    assert "are not in" in cli("scan", media, "--library", "mine", status=2).err
    assert "imported table" in cli("scan", "--exclude", "sent", status=2).err
    for n in range(4):
        (photos / f"{n}.jpg").unlink()
    assert cli("scan", "--json").json["skipped"] == 4
    with pytest.warns(calib.CalibWarning, match="only among the 20 of the 24 pictures"):
        calib.open().label(oracle=same)


def test_imported_frames_meet_the_default_recipe(clips):
    for unwanted in ("2.mp4", "3.mp4", "episode.mp4", "cut/2.mkv"):
        (clips / unwanted).unlink()
    shutil.move(clips / "cut", clips / "sent")
    # The user's hashes find the first film's copy, and miss the second's.
    hashes = {"0.mp4": "00", "sent/0.mkv": "00", "1.mp4": "0f", "sent/1.mkv": "f0"}
    rows = [(path, time, byte * 8) for path, byte in hashes.items() for time in (0, 1)]
    frames = pd.DataFrame(rows, columns=["path", "time", "hash"])
    lib = calib.from_hashes(frames, kind="video", root=clips, encoding="hex")
    ranking = lib.recipes(["dense+patches"], oracle=same)
    assert found_by(ranking) == {"dense+patches": 2, "frames-64": 1}
    assert counts(calib.scan(clips, store=lib.store)) == (0, 4, 0, 0)
    lib.label(oracle=same)
    assert recall_at(lib, 10) == 0.5
