"""Hashes from before a decoder's upgrade never meet those from after it unnoticed."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from PIL import Image

import calib
from calib.core.media import images
from calib.core.media.opening import reading
from calib.core.media.walk import walk
from calib.core.recipes import probes
from calib.core.recipes.image.recipes import RECIPES
from calib.core.recipes.registry import recipe_named
from calib.core.recipes.signatures import differences, signature
from calib.execution import cluster
from calib.execution.batch import Job
from tests.making import as_format_6, counts, same

# Stands for a new libjpeg, in every process that has it on its path.
UPGRADE = """
from PIL import JpegImagePlugin
def load_end(self):
    self.im = self.im.point(bytes(255 - level for level in range(256)) * len(self.mode), None)
JpegImagePlugin.JpegImageFile.load_end = load_end
"""


@pytest.fixture
def upgraded(tmp_path, command):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(UPGRADE)

    def run(*arguments):
        variables = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        words = [*command, *map(str, arguments)]
        return subprocess.run(words, env=variables, capture_output=True, text=True)

    return run


def sql(store, statement):
    with closing(sqlite3.connect(store)) as connection:
        connection.executescript(statement)


@pytest.mark.slow
def test_a_store_and_its_config_through_an_upgrade(media, upgraded):
    lib = calib.scan(media)
    lib.label(oracle=same)
    before = lib.files().set_index("path").hash
    labels = len(lib.labels())
    config = lib.export()
    refused = upgraded("lookup", media / "0.png")
    assert refused.returncode == 2 and "what changed: jpeg" in refused.stderr
    assert "other bits" in upgraded("matrix", *media.glob("[01].png"), "--config", config).stderr

    shutil.copy(media / "small/0.jpg", media / "small/again.jpg")
    scanned = upgraded("scan", media, "--json")
    assert "hashed again" in scanned.stderr and json.loads(scanned.stdout)["hashed"] == 11
    after = lib.files().set_index("path").hash
    assert after["small/0.jpg"] == after["small/again.jpg"] != before["small/0.jpg"]
    assert after["0.png"] == before["0.png"] and len(lib.labels()) == labels
    assert lib.status().kinds[0].config == "outdated"
    with pytest.warns(calib.CalibWarning, match="what changed: jpeg"):
        lib.pairs()
    assert json.loads(upgraded("scan", media, "--json").stdout)["hashed"] == 0


@pytest.mark.filterwarnings("error")
def test_nothing_is_said_while_the_bits_stay(media):
    lib = calib.scan(media)
    config = calib.load_config(lib.export(th=10))
    assert config.evidence["decoders"] == signature(RECIPES["phash"])
    assert config.matches(media / "0.png", media / "small/0.jpg") and len(lib.pairs()) == 4
    assert counts(calib.scan(media)) == (0, 10, 0, 0)


def test_a_config_from_other_decoders_says_so_where_it_is_applied(media):
    path = calib.scan(media).export(th=10)
    path.write_text(path.read_text().replace("heic:", "heic:0"))
    with pytest.warns(calib.CalibWarning, match=r"what changed: heic\)"):
        calib.load_config(path).matches(media / "0.png", media / "1.png")


def test_a_new_version_renews_the_store_but_leaves_a_config_alone(media, recwarn):
    lib = calib.scan(media)
    sql(lib.store, "UPDATE signatures SET signature = replace(signature, 'pillow=', 'pillow=0')")
    lib = calib.open()
    assert calib.load_config(lib.export(th=10)).matches(media / "0.png", media / "small/0.jpg")
    assert not recwarn
    with pytest.warns(calib.CalibWarning, match="another version of pillow"):
        lib.lookup(media / "0.png")
    with pytest.warns(calib.CalibWarning, match="what changed: pillow"):
        assert counts(calib.scan(media))[0] == 10
    assert lib.status().kinds[0].config == "current"


def test_videos_are_hashed_again_alone(clips, media):
    shutil.copy(media / "0.png", clips)
    store = calib.scan(clips).store
    sql(store, "UPDATE signatures SET signature = 'h264:0' WHERE recipe = 'dense+patches'")
    with pytest.warns(calib.CalibWarning, match=r"dense\+patches may no longer"):
        assert counts(calib.scan(clips)) == (8, 1, 0, 0)


def test_a_store_from_before_signatures_is_hashed_again_once(media):
    lib = calib.scan(media)
    lib.label(oracle=same)
    before, labels = lib.files(), lib.labels()
    as_format_6(lib.store)
    sql(lib.store, "DROP TABLE signatures; DROP TABLE distances; PRAGMA user_version = 4")
    sql(lib.store, "UPDATE fingerprints SET hash = zeroblob(8) WHERE width = 80")
    assert len(calib.open().lookup(media / "5.png", th=0)) == 1
    with pytest.warns(calib.CalibWarning, match="hashed again"):
        again = calib.scan(media)
    assert again.files().equals(before) and again.labels().equals(labels)
    assert counts(calib.scan(media)) == (0, 10, 0, 0)


def test_an_edited_function_counts_as_changed(media):
    def scan(method):
        return calib.scan(
            media, recipe=lambda image: image.convert("L").resize((4, 2), method).tobytes()
        )

    assert counts(scan(Image.Resampling.BICUBIC))[0] == 10
    assert counts(scan(Image.Resampling.BICUBIC))[0] == 0
    with pytest.warns(calib.CalibWarning, match="hashing"):
        assert counts(scan(Image.Resampling.LANCZOS))[0] == 10


def test_a_worker_with_other_decoders_leaves_its_files_to_this_machine(media):
    job = Job(media, [RECIPES["phash"]], lambda job, path, alive: path)
    files = [cluster._stamped(media, file.path) for file in walk(media)]
    readings, left = cluster._read_batch((job, job.signatures(), 60), files)
    assert (len(readings), left) == (10, [])
    readings, left = cluster._read_batch((job, ["jpeg:0"], 60), files)
    assert (readings, len(left)) == ([], 10)


def test_every_probe_is_read_and_two_of_them_reduced():
    for recipe in (RECIPES["phash"], RECIPES["plain:dhash"], recipe_named("dense")):
        assert "none" not in signature(recipe)
    assert "hashing" in differences(signature(RECIPES["dhash"]), signature(RECIPES["ahash"]))
    for name in ("jpeg", "heic"):
        with reading(probes.PICTURES[name]) as file:
            assert images.as_seen(images.as_stored(file)).width < 300
