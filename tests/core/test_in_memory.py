"""DataFrames in place of tables, and pictures that are in no file."""

import io
import subprocess
import sys

import imagehash
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import calib
from tests.making import hash_rows, picture, same, sides, snapshot

SPELLINGS = {
    "hex": str,
    "unsigned": lambda digits: int(digits, 16),
    "signed": lambda digits: int.from_bytes(bytes.fromhex(digits), signed=True),
    "bytes": bytes.fromhex,
    "imagehash": imagehash.hex_to_hash,
}
FORMS = {
    "bytes": lambda path: path.read_bytes(),
    "open file": lambda path: io.BytesIO(path.read_bytes()),
    "opened image": lambda path: Image.open(io.BytesIO(path.read_bytes())),
    "decoded image": lambda path: Image.open(path).copy(),
    "array": lambda path: np.asarray(Image.open(path)),
    "floats": lambda path: np.asarray(Image.open(path)) / 255,
    "hex": lambda path: calib.fingerprint(path).hash.hex(),
    "number": lambda path: int.from_bytes(calib.fingerprint(path).hash, signed=True),
}


def uploads(spell=str):
    return pd.DataFrame(
        [(n, spell(bits)) for n, bits in hash_rows()], columns=["Upload ID", "bits"]
    )


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_frame_gives_the_library_of_its_table(lib, spelling):
    from_frame = calib.from_hashes(uploads(SPELLINGS[spelling]), path="Upload ID", hash="bits")
    assert from_frame.name == "DataFrame" and from_frame.files().equals(lib.files())


def test_parquet_keeps_every_bit_beside_a_gap(lib, work, cli):
    pytest.importorskip("pyarrow")
    frame = uploads(SPELLINGS["signed"]).set_axis(["path", "hash"], axis=1).convert_dtypes()
    frame.loc[len(frame)] = "zz.jpg", pd.NA
    frame.astype({"hash": "Int64"}).to_parquet("bits.parquet")
    cli("import", "bits.parquet")
    assert calib.open("data/bits.sqlite").pairs(th=8).equals(lib.pairs(th=8))
    (work / "bad.parquet").write_text("path,hash")
    assert "bad.parquet cannot be read as Parquet" in cli("import", "bad.parquet", status=2).err


def test_a_frame_of_embeddings_with_its_ids_as_the_index():
    vectors = [np.array(numbers) for numbers in ([1, 0, 0], [1, 0.1, 0], [0, 1, 1])]
    frame = pd.DataFrame({"clip": vectors}, pd.Index([7, 8, 9], name="id"))
    lib = calib.from_hashes(frame, source="embeddings", hash="clip")
    assert lib.pairs(th=10)[["a", "b"]].values.tolist() == [["7", "8"]]
    assert lib.lookup(np.array([0, 1, 1.01]), th=10).path.tolist() == ["9"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (uploads(), "no column `path`. Its columns are Upload ID, bits"),
        (pd.DataFrame({"path": ["a", "b"], "hash": [2**60 + 1, None]}), "lost their last bits"),
        (["ff"], "a path or a DataFrame, not a list"),
    ],
)
def test_a_frame_that_cannot_be_used_says_why(table, message):
    with pytest.raises(calib.BadInput, match=message):
        calib.from_hashes(table)


def test_another_frame_does_not_inherit_the_labels():
    names = {"path": "Upload ID", "hash": "bits"}
    calib.from_hashes(uploads(), **names).label(oracle=same, budget=20)
    assert len(calib.from_hashes(uploads(), **names).labels()) >= 18
    with pytest.raises(calib.BadInput, match="made from other hashes"):
        calib.from_hashes(uploads().assign(bits=uploads().bits[::-1].values), **names)


def test_labels_truth_and_accepted_pairs_come_from_frames(media):
    lib = calib.scan(media)
    table = pd.DataFrame({"x": ["0.png", "1.png"], "y": ["small/0.jpg", "2.png"], "dup": [1, 0]})
    assert lib.import_labels(table.astype({"dup": bool}), a="x", b="y", label="dup") == 2
    assert sorted(lib.labels().label) == ["different", "same"]
    truth = lib.files().assign(scene=lambda files: files.path.str.extract(r"(\d)")[0].astype(int))
    oracle = lib.truth(truth, group="scene")
    assert oracle("3.png", "small/3.jpg") and not oracle("3.png", "2.png")
    assert len(lib.pairs(th=8, accept=lib.pairs(th=8)[:3])) == 1


@pytest.mark.parametrize("form", FORMS)
def test_a_picture_in_memory_is_as_good_as_its_file(media, form):
    lib, config, held = calib.scan(media), calib.Config(calib.Rule("phash", 8)), FORMS[form]
    assert calib.fingerprint(held(media / "0.png")).hash == calib.fingerprint(media / "0.png").hash
    assert config.matches(held(media / "0.png"), media / "small/0.jpg")
    assert not config.matches(held(media / "0.png"), held(media / "1.png"))
    found = lib.lookup([held(media / "5.png"), held(media / "small/1.jpg")], th=8)
    groups = found.groupby("query", sort=False).path.agg(set)
    assert list(groups) == [{"5.png"}, {"1.png", "small/1.jpg"}]
    assert form == "hex" or list(groups.index) == [0, 1]


def test_a_turned_photo_and_its_open_file_are_left_as_they_were(work):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture(0).save("turned.jpg", exif=exif)
    expected = calib.fingerprint("turned.jpg")
    with (work / "turned.jpg").open("rb") as file, Image.open("turned.jpg") as image:
        file.read(10)
        assert calib.fingerprint(file).content == expected.content and file.tell() == 10
        assert calib.fingerprint(image).content == expected.content
        image.load()
        assert calib.fingerprint(image).distance(expected) <= 2 and image.size == (160, 120)


def test_a_videos_bytes_are_as_good_as_its_file(made_clips):
    path = made_clips / "0.mp4"
    assert calib.fingerprint(path.read_bytes()).hash == calib.fingerprint(path).hash


def test_a_verified_rule_takes_pixels_but_no_bare_hash(media):
    lib = calib.scan(media)
    config = calib.load_config(lib.export(th=20, cutoff=0.5, kind="image"))
    assert config.matches(picture(0), (media / "small/0.jpg").read_bytes())
    with pytest.raises(calib.RecipeMismatch, match="compares pixels too"):
        config.matches(FORMS["hex"](media / "0.png"), media / "small/0.jpg")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (b"not a picture", "not a picture in a supported format"),
        (np.zeros((3, 32, 32), np.uint8), r"the shape \(3, 32, 32\) is not a picture"),
        (np.full((32, 32), 7.5), "floats from 0 to 1"),
        (io.StringIO("text"), "open as text"),
        (None, "cannot hash a NoneType"),
        ("ab" * 32, "not a hash that phash gives"),
        (imagehash.phash(picture(0)), "made by imagehash"),
    ],
)
def test_what_cannot_be_hashed_says_why(given, message):
    with pytest.raises(calib.CalibError, match=message):
        calib.Config(calib.Rule("phash", 8)).matches(given, picture(0))


def test_a_plain_rule_on_a_picture_in_memory_imports_nothing_heavy(media):
    path = calib.scan(media).export(th=8)
    program = f"""
import sys, calib, numpy as np
from PIL import Image
config, image = calib.load_config({str(path)!r}), Image.open({str(media / "0.png")!r})
assert config.matches(np.asarray(image), open({str(media / "small/0.jpg")!r}, "rb").read())
assert config.matches(image, calib.fingerprint(image).hash.hex())
print(*{{name.partition(".")[0] for name in sys.modules}})
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    heavy = "pandas", "numba", "matplotlib", "jupyter", "IPython", "ipy", "anywidget"
    assert "PIL" in loaded and [name for name in loaded if name.startswith(heavy)] == []


def test_a_loader_shows_files_that_are_elsewhere(media, work):
    files = calib.scan(media, store=media.parent / "scanned.sqlite").files()
    lib = calib.from_hashes(files.assign(path="s3://bucket/" + files.path), recipe="phash")
    asked, before = [], snapshot(media)

    def loader(name):
        asked.append(name)
        return (media / name.removeprefix("s3://bucket/")).read_bytes()

    labeller = lib.label(loader=loader)
    assert [side["src"][:10] for side in sides(labeller)] == ["data:image"] * 2
    assert len(asked) == len(set(asked)) and snapshot(media) == before


def test_a_loader_that_fails_or_gives_another_file_shows_nothing_in_its_place(media):
    lib = calib.scan(media)
    for loader, why in ((lambda name: 1 / 0, "ZeroDivisionError"), (str.encode, "other bytes")):
        shown = sides(lib.label(loader=loader))
        assert shown and all("src" not in side and why in str(side) for side in shown)
