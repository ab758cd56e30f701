import os
import re
import shutil
import sqlite3
from contextlib import closing
from itertools import combinations, permutations
from pathlib import Path
from random import Random
from tempfile import mkdtemp

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

import calib
from calib.cleanup.files.disk import look_at
from calib.collection.keep_priority import levelled
from tests.making import film, hash_table, picture, scene, video


def members(table):
    return [list(group.path) for _, group in table.groupby("group")]


def label(lib, pairs, word="different"):
    Path("labels.csv").write_text("a,b,label\n" + "".join(f"{a},{b},{word}\n" for a, b in pairs))
    lib.import_labels("labels.csv")


def library_of(hashes):
    folder = Path(mkdtemp(dir="."))
    rows = [(name, f"{value:04x}") for name, value in hashes.items()]
    return calib.from_hashes(hash_table(folder / "hashes.csv", rows), store=folder / "x.sqlite")


@given(st.lists(st.integers(0, 63), min_size=2, max_size=16), st.integers(0, 4), st.integers())
def test_groups_are_stars_that_respect_labels_in_any_order_of_input(values, th, seed):
    rng, hashes = Random(seed), {f"{n:02}": value for n, value in enumerate(values)}
    apart = {pair for pair in combinations(hashes, 2) if rng.random() < 0.15} or {("00", "01")}
    tables = []
    for order in (list(hashes), rng.sample(list(hashes), len(hashes))):
        lib = library_of({name: hashes[name] for name in order})
        label(lib, apart)
        tables.append(lib.groups(th=th))
    assert tables[0].equals(tables[1]) and tables[0].path.is_unique

    def distance(a, b):
        return (hashes[a] ^ hashes[b]).bit_count()

    groups = members(tables[0])
    for _, group in tables[0].groupby("group"):
        first, *others = group.path
        assert others and list(group.distance[1:]) == [distance(first, path) for path in others]
        assert group.distance.max() <= th and not apart & set(combinations(sorted(group.path), 2))
    # Only a label keeps two representatives, or files in no group, apart when they match.
    stars = groups + [[name] for name in hashes.keys() - set(tables[0].path)]
    for one, other in combinations(stars, 2):
        labelled = apart & set(combinations(sorted(one + other), 2))
        assert labelled or distance(one[0], other[0]) > th


def test_a_chain_is_cut_and_a_file_joins_its_closest_representative():
    lib = library_of({"a": 0b0, "b": 0b11, "c": 0b1111, "d": 0b111111})
    assert members(lib.groups(th=2)) == [["a", "b"], ["c", "d"]]
    lib = library_of({"a": 0b0, "b": 0b1111, "c": 0b0111})
    assert members(lib.groups(th=3)) == [["b", "c"]]


def test_similar_shots_stay_apart_unless_the_config_counts_them():
    lib = library_of({"a": 0, "b": 1, "c": 0xFF00})
    label(lib, [("a", "b")], "similar")
    lib.export(th=2, labelled=True)
    assert lib.groups().empty and lib.groups(th=2).empty
    lib.export(th=2, labelled=True, similar_is_same=True)
    assert members(lib.groups()) == [["a", "b"]]


@given(st.lists(st.integers(50, 150), min_size=2, max_size=8))
def test_a_higher_level_always_has_more_pixels(widths):
    levels = levelled(
        np.array(widths, float), np.zeros(len(widths), int), lambda width, top: top <= 1.25 * width
    )
    for (width, level), (other, its_level) in permutations(zip(widths, levels, strict=True), 2):
        assert level <= its_level or width > other
        assert level != its_level or width <= 1.25 * other


def test_the_suggested_copy_and_its_reason(work):
    scene(0).save("z-large.jpg", quality=90)
    Image.open("z-large.jpg").resize((120, 90)).save("a-small.png")
    scene(1).save("z-camera.jpg", quality=80)
    Image.open("z-camera.jpg").save("a-resaved.jpg", quality=98)
    scene(2).save("z-old.png")
    os.utime(shutil.copy("z-old.png", "a-new.png"), (2e9, 2e9))
    Image.new("RGB", (64, 64)).save("z-flat.png")
    Path("a.png").symlink_to("z-flat.png")
    lib = calib.scan(work)
    table = lib.groups(th=6)
    assert dict(table[table.suggested][["path", "reason"]].values) == {
        "z-large.jpg": "more detail",
        "z-camera.jpg": "the earlier encoding",
        "z-old.png": "among identical copies, oldest",
        "z-flat.png": "among identical copies, not a link",
    }
    assert list(table.spare) == list(~table.suggested)
    sizes = {path: 0 if path == "a.png" else Path(path).stat().st_size for path in table.path}
    assert dict(table[["path", "bytes"]].values) == sizes

    with closing(sqlite3.connect(lib.store)) as connection, connection:
        connection.execute("UPDATE fingerprints SET width = NULL, height = NULL")  # as in format 2
    assert calib.open().groups(th=6).equals(table)
    label(lib, [("z-old.png", "a-new.png")])
    assert "z-old.png" not in set(lib.groups(th=6).path)


@pytest.mark.slow
def test_the_original_leads_among_many_larger_edits_and_each_member_matches_it(work):
    scene(0).save("z.jpg", quality=80)
    for n in range(9):
        edit = ImageEnhance.Contrast(Image.open("z.jpg")).enhance(1.1 + n / 30)
        edit.save(f"{n}.jpg", quality=98)
    Image.open("z.jpg").save("small.jpg", quality=40)
    lib = calib.scan(work)
    table = lib.groups(th=10).set_index("path")
    assert list(table.index[table.suggested]) == ["z.jpg"] and len(table) == 11
    assert list(table.index[table.spare]) == ["small.jpg"]
    distances = lib.lookup("z.jpg", th=10).set_index("path").distance
    assert table.distance[1:].equals(distances[table.index[1:]])


def test_the_second_run_opens_no_picture_and_a_damaged_cache_does_no_harm(media, monkeypatch):
    lib = calib.scan(media)
    first = lib.groups(th=6)
    with monkeypatch.context() as patched:
        patched.setattr(
            "calib.cleanup.groups.picture_comparer.read_still",
            lambda path, _: pytest.fail(str(path)),
        )
        assert calib.open().groups(th=6).equals(first) and first.spare.sum() == 4
    lib.store.with_suffix(".cache").write_bytes(b"damaged" * 1000)
    assert calib.open().groups(th=6).equals(first)


def test_no_flipped_bit_in_the_cache_changes_which_files_are_spare(media):
    lib = calib.scan(media)
    first, cache = lib.groups(th=6), lib.store.with_suffix(".cache")
    whole = cache.read_bytes()
    verdicts = [found.span() for found in re.finditer(rb'"DETAIL", [01]', whole)]
    assert len(verdicts) == 4
    for at in (at for start, end in verdicts for at in (start + 1, end - 1)):
        cache.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        assert calib.open().groups(th=6).equals(first)


def test_nothing_is_spare_beside_a_file_that_is_gone_or_changed(media):
    lib = calib.scan(media)
    lib.groups(th=6)
    (media / "0.png").unlink()
    picture(5).save(media / "1.png")
    table = lib.groups(th=6)
    assert set(table.path[table.spare]) == {"small/2.jpg", "small/3.jpg"}
    assert {"small/0.jpg", "small/1.jpg"} < set(table.path[table.suggested])


def test_imported_files_are_compared_as_they_are_now(media):
    rows = [("0.png", "00ff"), ("small/0.jpg", "00ff")]
    lib = calib.from_hashes(hash_table(media / "hashes.csv", rows))
    assert list(lib.groups(th=0).spare) == [False, True]
    picture(1).reduce(2).save(media / "small/0.jpg")
    assert not lib.groups(th=0).spare.any()


def test_only_groups_with_a_file_on_disk_are_examined_one_by_one(media, monkeypatch):
    looked_at = []

    def noting(catalog, file):
        looked_at.append(file.path)
        return look_at(catalog, file)

    monkeypatch.setattr("calib.cleanup.groups.examination.look_at", noting)
    rows = [("0.png", "00ff"), ("gone/0.png", "00ff"), ("gone/a.png", "ff00"), ("no.png", "ff01")]
    with pytest.warns(calib.CalibWarning, match="3 of the 4 files cannot be shown"):
        lib = calib.from_hashes(hash_table(media / "hashes.csv", rows))
    table = lib.groups(th=1)
    assert members(table) == [["0.png", "gone/0.png"], ["no.png", "gone/a.png"]]
    assert looked_at == ["0.png", "gone/0.png"] and not table.spare.any()
    assert list(table.reason[2:]) == [
        "shortest path",
        "not compared, since it cannot be read; 1 bit apart",
    ]


def test_a_reference_folder_leads_and_is_never_spare(media, cli):
    shutil.copy(media / "4.png", media / "small/4.png")
    shutil.copy(media / "4.png", media / "small/again.png")
    calib.scan(media)
    for folder in ("small", media / "small", "../media/small/"):
        files = cli("groups", "--th", 6, "--prefer", folder, "--json").json
        assert [file["path"] for file in files if file["spare"]] == ["4.png"]
        assert all(file["path"].startswith("small/") for file in files if file["suggested"])
    assert "holds none of" in cli("groups", "--th", 6, "--prefer", "smal", status=2).err


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "avif"])
def test_dimensions_are_those_of_the_upright_picture(work, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    picture(0).save(f"a.{suffix}", exif=exif)
    shutil.copy(f"a.{suffix}", f"b.{suffix}")
    assert calib.scan(work).groups(th=0)[["width", "height"]].values.tolist() == [[120, 160]] * 2


@pytest.mark.slow
def test_a_clip_in_two_films_does_not_join_them(work):
    video("one.mp4", film(0) + film(1))
    video("other.mp4", film(2) + film(0) + film(3))
    video("clip.mp4", [frame.resize((640, 360)) for frame in film(0)])
    table = calib.scan(work).groups(th=10, cutoff=0.8)
    [[first, second]] = members(table)
    assert first in ("one.mp4", "other.mp4") and second == "clip.mp4"
    assert "less footage" in table.reason[1] and table.share[1] >= 0.8


def test_no_matches_give_an_empty_table_and_an_empty_review(cli, work):
    lib = calib.from_hashes(hash_table(work / "far.csv", [("a", "0000"), ("b", "ffff")]))
    assert cli("groups", "--th", 3, "--json").json == []
    assert "Groups: 0" in cli("groups", "--th", 3).err
    assert lib.review(th=3).start()["summary"] == "No suspected duplicates"


@pytest.mark.parametrize("direction", ["larger", "smaller"])
def test_a_video_is_tied_to_its_representative_in_the_rules_direction(clips, direction):
    lib, rule = calib.scan(clips), {"th": 10, "cutoff": 0.5, "direction": direction}
    tied = lib.groups(**rule).query("not suggested").similarity
    assert len(tied) and sorted(tied) == pytest.approx(sorted(lib.pairs(**rule).similarity))
