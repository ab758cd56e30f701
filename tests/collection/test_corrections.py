"""After an upgrade, a scan hashes the files that the older calib misread, and no others."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import tifffile

import calib
from calib.core.recipes.signatures import CORRECTIONS
from tests.collection.test_drift import sql
from tests.core.test_camera_formats import exif
from tests.core.test_cropped_videos import framed
from tests.core.test_rare_pictures import IMAGE, premultiplied, psd_with_exif
from tests.jpeg_xl_files import jpeg_xl
from tests.making import counts, scene, shot, video

MISREAD = ["moving.jxl", "misnamed.jpg", "turned.psd", "layer.tif", "cropped.mov"]


def as_before(lib, misread=()):
    """Give the store the signatures of calib 0.15, and wrong hashes for these files."""
    sql(lib.store, f"UPDATE signatures SET signature = replace(signature, ' {CORRECTIONS}', '')")
    for name in misread:
        content = f"(SELECT content FROM files WHERE path = CAST('{name}' AS BLOB))"
        wrong = "zeroblob(length(hash))"
        sql(lib.store, f"UPDATE fingerprints SET hash = {wrong} WHERE content = {content}")


def fingerprints(lib):
    with closing(sqlite3.connect(lib.store)) as connection:
        query = "SELECT path, hash FROM files JOIN fingerprints USING (content) ORDER BY path"
        return connection.execute(query).fetchall()


@pytest.fixture
def rare(media):
    (media / "moving.jxl").write_bytes(jpeg_xl([scene(1), scene(2)]))
    (media / "misnamed.jpg").write_bytes(jpeg_xl([scene(3), scene(4)]))
    (media / "plain.jxl").write_bytes(jpeg_xl([scene(5)]))
    psd_with_exif(media / "turned.psd", scene(6), exif(6))
    tifffile.imwrite(media / "layer.tif", premultiplied(IMAGE), extrasamples=["assocalpha"])
    scene(7).save(media / "plain.tif")
    scene(8).save(media / "plain.avif", speed=10)
    framed(media / "cropped.mov")
    video(media / "plain.mp4", shot(5, 1))
    return media


def test_only_the_misread_files_are_hashed_again(rare):
    right = fingerprints(lib := calib.scan(rare))
    as_before(lib, MISREAD)
    assert fingerprints(lib) != right
    with pytest.warns(calib.CalibWarning, match="may have misread") as notes:
        assert counts(calib.scan(rare)) == (5, 14, 0, 0)
    assert len(notes) == 2 and "cropped.mov" in str(notes[1].message)
    assert fingerprints(lib) == right
    assert counts(calib.scan(rare))[0] == 0


def test_a_misread_file_that_moved_or_was_away_is_not_recognised(rare, work):
    right = fingerprints(lib := calib.scan(rare))
    as_before(lib, MISREAD)
    sql(lib.store, f"UPDATE signatures SET signature = signature || ' {CORRECTIONS}'")
    shutil.move(rare / "misnamed.jpg", work)
    as_before(calib.scan(rare))
    shutil.move(work / "misnamed.jpg", rare)
    moved = Path(shutil.move(rare, rare.with_name("moved")))
    with pytest.warns(calib.CalibWarning, match="may have misread"):
        assert counts(calib.scan(moved, store=lib.store))[0] == 9
    assert fingerprints(lib) == right


@pytest.mark.filterwarnings("error")
def test_a_library_without_such_files_keeps_its_hashes_and_its_config(media):
    as_before(calib.scan(media))
    calib.open().export(th=10)
    lib = calib.scan(media)
    assert counts(lib) == (0, 10, 0, 0)
    assert lib.status().kinds[0].config == "current"
    assert len(lib.lookup(media / "0.png")) == 2
