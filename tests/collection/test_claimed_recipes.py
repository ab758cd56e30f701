"""An import's `--recipe` is tried on the files, where those are there."""

import imagehash
import pandas as pd
import pytest
from PIL import Image

import calib
from calib.core.recipes.registry import recipe_named
from tests.making import film, hash_table, picture, video


@pytest.fixture
def pictures(work):
    for n in range(20):
        picture(n).save(work / f"{n}.png")
    return [f"{n}.png" for n in range(20)]


def phash_table(pictures, *, wrong):
    """The last `wrong` of the hashes are one bit off."""
    values = [int(calib.fingerprint(path).hex, 16) for path in pictures]
    values[len(values) - wrong :] = [value ^ 1 for value in values[len(values) - wrong :]]
    return pd.DataFrame({"path": pictures, "hash": [f"{value:016x}" for value in values]})


def test_hashes_that_are_only_close_to_the_recipes_are_refused(work, pictures, cli):
    phash_table(pictures, wrong=11).to_csv("hashes.csv", index=False)
    refusal = cli("import", "hashes.csv", "--recipe", "phash", status=2).err
    assert "45% of the hashes of 20 files" in refusal
    assert "without `--recipe`" in refusal
    assert not list(work.glob("data/*.sqlite"))
    assert cli("import", "hashes.csv", "--json").json["recipe"] == "imported-64"


def test_the_recipes_own_hashes_are_taken(pictures):
    assert calib.from_hashes(phash_table(pictures, wrong=0), recipe="phash").recipe == "phash"


def test_a_file_that_was_edited_since_is_named_and_does_not_stop_the_import(pictures):
    with pytest.warns(calib.CalibWarning, match=r"19\.png"):
        assert calib.from_hashes(phash_table(pictures, wrong=1), recipe="phash").recipe == "phash"


def test_the_refusal_names_a_recipe_that_fits(work, pictures, cli):
    rows = [(path, imagehash.dhash(Image.open(path))) for path in pictures]
    table = hash_table(work / "hashes.csv", rows)
    refusal = cli("import", table, "--from", "imagehash", "--recipe", "imagehash:phash", status=2)
    assert "`--recipe imagehash:dhash`" in refusal.err
    cli("import", table, "--from", "imagehash", "--recipe", "imagehash:dhash")


def test_the_few_files_that_are_there_are_found_under_the_root(work, pictures, tmp_path):
    absent = pd.DataFrame({"path": [f"gone/{n}.png" for n in range(2000)], "hash": "1a" * 8})
    table = pd.concat([absent, phash_table(pictures, wrong=20)])
    table.to_csv(tmp_path / "hashes.csv", index=False)
    with pytest.raises(calib.RecipeMismatch, match="0% of the hashes of 20 files"):
        calib.from_hashes(tmp_path / "hashes.csv", recipe="phash", root=work)


def test_without_the_files_the_recipe_is_taken_on_trust(work, cli):
    table = hash_table(work / "hashes.csv", [("a.jpg", "1a" * 8), ("b.jpg", "2b" * 8)])
    assert "on trust" in cli("import", table, "--recipe", "phash").err


def frames_table(folder, recipe, *, flipped=0):
    """The hashes of two videos' frames, each with the `flipped` bits changed."""
    rows = []
    for n in range(2):
        video(folder / f"{n}.mp4", film(n)[:60])
        stored = calib.fingerprint(folder / f"{n}.mp4", video_recipe=recipe).hash
        [frames] = recipe_named(recipe).metric.frames(stored)
        values = (int.from_bytes(frame.tobytes()) ^ flipped for frame in frames["hash"])
        rows += [(f"{n}.mp4", f"{value:016x}") for value in values]
    return pd.DataFrame(rows, columns=["path", "hash"])


def test_a_recipe_for_frames_is_tried_too(work):
    table = frames_table(work, "buckets@1s")
    with pytest.raises(calib.RecipeMismatch, match="of the hashes of 2 files"):
        calib.from_hashes(table, recipe="buckets")
    assert calib.from_hashes(table, recipe="buckets@1s").video_recipe == "buckets@1s"


def test_frames_may_be_as_far_off_as_another_decoders(work):
    with pytest.raises(calib.RecipeMismatch):
        calib.from_hashes(frames_table(work, "buckets@1s", flipped=0b111), recipe="buckets@1s")
    table = frames_table(work, "buckets@1s", flipped=0b11)
    assert calib.from_hashes(table, recipe="buckets@1s").kinds == ["video"]
