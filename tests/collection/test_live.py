"""A library that files are added to and removed from, one by one."""

import io
import json
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calib
from calib.collection import snapshot
from calib.store.catalog import read_catalog
from calib.store.database import Database
from tests.making import (
    answer_truly,
    counts,
    hash_rows,
    hash_table,
    named_pairs,
    picture,
    press,
    same,
    scene,
    shown,
)

NEWER = {"th": 4, "cutoff": 0.6, "direction": "newer"}


def hashes(seed, count=1):
    rng = Random(seed)
    return [f"{rng.getrandbits(64):016x}" for _ in range(count)]


def near(value, bits):
    return f"{int(value, 16) ^ (2**bits - 1):016x}"


def jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def paths(table):
    return table.path.tolist()


@pytest.fixture
def empty():
    return calib.from_hashes({}, store="data/live.sqlite")


@pytest.fixture
def whole_reads(monkeypatch):
    """Gains an entry each time that all of a library's files are read."""
    reads = []
    monkeypatch.setattr(
        snapshot, "read_catalog", lambda database: reads.append(1) or read_catalog(database)
    )
    return reads


def test_an_empty_library_takes_the_recipes_of_its_first_uploads(empty):
    [value], frames = hashes(0), [first + second for first, second in [hashes(1, 2), hashes(2, 2)]]
    assert paths(empty.lookup(value)) == paths(empty.lookup(jpeg(picture(0)))) == []
    assert empty.files().empty and "0 files" in empty.summary
    empty.add(value, path="a")
    assert paths(empty.lookup(frames, th=4, kind="video")) == []
    empty.add(frames, path="b")
    assert (empty.recipe, empty.video_recipe) == ("imported-64", "frames-128")
    assert paths(empty.lookup(near(value, 3), th=4)) == ["a"]
    assert paths(empty.lookup(frames, th=4)) == ["b"]
    for other in (jpeg(picture(0)), value * 2, hashes(3, 5)):
        with pytest.raises(calib.RecipeMismatch):
            empty.add(other, path="c")
    assert paths(calib.from_hashes({}, add=True).files()) == ["a", "b"]


def test_an_empty_library_takes_embeddings(empty):
    empty.add([np.array([1.0, 0, 0]), np.array([0, 1.0, 0])], path=["a", "b"])
    assert paths(empty.lookup(np.array([1, 0.01, 0]), th=10)) == ["a"]


def test_every_form_of_a_picture_is_added(empty):
    image = picture(0)
    image.save("a.png")
    made = empty.add("a.png")
    with Path("a.png").open("rb") as file:
        forms = [jpeg(image), image, np.asarray(image), made, made.hex, file]
        assert len(empty.add(forms, path=list(range(6)))) == 6
    assert paths(empty.lookup(made, th=4)) == paths(empty.files()) == [*"012345", "a.png"]
    assert empty.recipe == "phash"


def test_bad_input_changes_nothing(lib):
    before = lib.files()
    with pytest.raises(calib.BadInput, match="no path of its own"):
        lib.add(hashes(0)[0])
    for key in ("", "a\0", 1.5):
        with pytest.raises(calib.BadInput, match="path"):
            lib.add(hashes(0)[0], path=key)
    with pytest.raises(calib.BadInput, match="as many files"):
        lib.add(hashes(0, 3), path=["a", "b"])
    with pytest.raises(calib.RecipeMismatch):
        lib.add([hashes(0)[0], "abcd"], path=["a", "b"])
    with pytest.raises(calib.BadInput, match="no file 'nowhere'"):
        lib.remove([before.path[0], "nowhere"])
    assert lib.files().equals(before)
    assert lib.remove([before.path[0], "nowhere"], missing_ok=True) == 1


STEPS = st.lists(
    st.tuples(
        st.sampled_from(["picture", "picture", "video", "video", "remove"]),
        st.integers(0, 24),  # the path
        st.integers(0, 2),  # what it is a copy of
        st.integers(0, 6),  # how far it is from that
        st.booleans(),  # whether the library is looked in afterwards
    ),
    min_size=10,
    max_size=40,
)


@settings(max_examples=6)
@given(steps=STEPS, merged_at_once=st.sampled_from([2, 16]))
def test_it_gives_what_a_freshly_opened_library_does(tmp_path_factory, steps, merged_at_once):
    store = tmp_path_factory.mktemp("live") / "live.sqlite"
    first = {"0": hashes(0)[0], "1": hashes(1, 8)} | dict(enumerate(hashes(9, 30), 20))
    live = calib.from_hashes(first, store=store)
    writers = live, calib.open(store)

    def answers(lib, source):
        found = lib.lookup(hashes(source)[0], th=4)
        videos = [lib.lookup(hashes(source, 8)[:n], kind="video", **NEWER) for n in (3, 8)]
        return [table.to_dict("list") for table in (found, *videos)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("calib.collection.live_search._MERGED_AT_ONCE", merged_at_once)
        for action, path, source, change, is_looked_in in steps:
            writer = writers[change % 2]
            if action == "remove":
                writer.remove(path, missing_ok=True)
            elif action == "picture":
                writer.add(near(hashes(source)[0], change), path=path)
            else:
                writer.add(hashes(source, 8)[change:], path=path)
            if is_looked_in:
                assert answers(live, source) == answers(calib.open(store), source)
    assert live.files().equals(calib.open(store).files())
    assert live.pairs(th=4).equals(calib.open(store).pairs(th=4))


def test_a_large_stores_cached_files_are_brought_up_to_date(monkeypatch):
    monkeypatch.setattr("calib.store.integrity_stamp.SMALLEST_STAMPED", 0)
    lib = calib.from_hashes({"b": hashes(0)[0], "d": None, "f": hashes(1, 40)})
    token = Database(lib.store).integrity.read().token
    lib.add([hashes(2)[0], hashes(3, 40), hashes(4)[0]], path=["a", "e", "b"])
    lib.remove("f")
    assert Database(lib.store).integrity.read().token == token
    from_cache = list(read_catalog(Database(lib.store)).files)
    lib.store.with_suffix(".cache").unlink()
    assert from_cache == list(read_catalog(Database(lib.store)).files)
    assert [file.path for file in from_cache] == [*"abde"]


def test_threads_miss_nothing_and_read_the_library_once(lib, whole_reads):
    lib.export(th=4)

    def upload(number):
        made = lib.add(hashes(number // 2)[0], path=f"new/{number}")
        return paths(lib.lookup(made))

    with ThreadPoolExecutor(4) as threads, pytest.MonkeyPatch.context() as patch:
        lib.lookup(hashes(-1)[0])
        patch.setattr("calib.calibration.status.validator.judge", None)  # it is not needed again
        found = list(threads.map(upload, range(60)))
    assert all(f"new/{number}" in names for number, names in enumerate(found))
    assert all(2 in map(len, found[number : number + 2]) for number in range(0, 60, 2))
    assert len(whole_reads) == 1


UPLOADER = """
import itertools, sys, calib
lib = calib.open(sys.argv[1])
for number in itertools.count():
    key = f"{sys.argv[2]}/{number}"
    lib.add(number, path=key)
    print(key, flush=True)
"""


@pytest.mark.slow
def test_a_kill_loses_no_add_that_returned(lib):
    before = set(lib.files().path)
    processes = [
        subprocess.Popen([sys.executable, "-c", UPLOADER, lib.store, name], stdout=subprocess.PIPE)
        for name in "abc"
    ]
    returned = set()
    for number, process in enumerate(processes):
        with process:
            returned.update(process.stdout.readline().strip() for _ in range(5))
            time.sleep(0.0007 * number)
            process.kill()
            returned.update(line.strip() for line in process.stdout if line.endswith(b"\n"))
    after = calib.open(lib.store).files()
    assert len(returned) >= 15 and before | set(map(bytes.decode, returned)) <= set(after.path)
    assert set(after.status) == {"ok"}
    assert {"a/0", "b/0", "c/0"} <= set(lib.lookup(0, th=0).path)


def test_labelling_goes_on_among_uploads(lib, monkeypatch):
    service, asked, searches = calib.open(lib.store), [], []
    make = snapshot.Collection
    monkeypatch.setattr(
        snapshot, "Collection", lambda *args, **more: searches.append(1) or make(*args, **more)
    )

    def oracle(a, b):
        asked.append((a, b))
        if len(asked) <= 30:
            service.add(hashes(len(asked) // 2)[0], path=f"new{len(asked) // 2}.{len(asked)}")
        return same(a, b)

    assert lib.label(oracle=oracle, budget=400).settled
    assert len(searches) == 2  # at the start, and once the questions ran out
    assert named_pairs(lib.labels()) == {tuple(sorted(pair)) for pair in asked}
    assert any(a.startswith("new") for a, _ in asked) and lib.tune().certified


def test_a_rule_is_exported_though_uploads_came_after_its_labelling(lib):
    lib.label(oracle=same)
    before = lib.tune()
    lib.add(hashes(0, 40) * 2, path=[f"new{n}.{side}" for side in "ab" for n in range(40)])
    with pytest.warns(calib.CalibWarning, match="leaves out 80 files"):
        config = calib.load_config(calib.open(lib.store).export())
    assert config.certified and config.th == before.th
    assert "40 matches have come since" in lib.status().summary
    assert lib.label(oracle=same).asked and lib.tune().certified


def test_a_page_keeps_its_question_until_a_file_of_it_goes(shown_lib):
    widget, service = shown_lib.label(), calib.open(shown_lib.store)
    state = widget.state()
    service.add(hashes(0)[0], path="new")
    assert widget.state() == state
    assert press(widget, "same")["labels"] == 1
    service.remove(gone := shown(widget)[0])
    assert shown(widget) and gone not in shown(widget)
    assert next(answer_truly(widget)) and len(service.labels()) == 2


@pytest.mark.parametrize("most_waited_for", [20_000, 0])
def test_a_rule_that_added_files_refute_is_refused(lib, monkeypatch, most_waited_for):
    monkeypatch.setattr("calib.calibration.status.serving._MOST_WAITED_FOR", most_waited_for)
    lib.label(oracle=same)
    lib.export()
    assert paths(lib.lookup(hashes(0)[0])) == []
    false = pd.DataFrame({"a": [f"a{n}" for n in range(60)], "b": [f"b{n}" for n in range(60)]})
    lib.add(hashes(0, 60) * 2, path=[*false.a, *false.b])
    assert paths(lib.lookup(hashes(0)[0])) == ["a0", "b0"]
    calib.open(lib.store).import_labels(false.assign(label="different"))
    if not most_waited_for:
        before = set(threading.enumerate())
        lib.lookup(hashes(0)[0])
        for thread in set(threading.enumerate()) - before:
            thread.join()
    with pytest.raises(calib.RefutedRule):
        lib.lookup(hashes(0)[0])
    lib.export(th=0)
    assert paths(lib.lookup(hashes(0)[0])) == ["a0", "b0"]


def test_labels_stay_with_the_hash_that_they_were_about():
    first, other = hashes(0, 2)
    lib = calib.from_hashes({"a": first, "b": near(first, 1)})
    lib.label(oracle=lambda a, b: True)
    items = lib._current.now().one("image").inventory
    lib.add(first, path="a")
    assert lib._current.now().one("image").inventory is items
    lib.add(other, path="a")
    assert lib.labels().empty and lib._current.now().one("image").inventory.digest != items.digest
    lib.import_labels(pd.DataFrame({"a": ["a"], "b": ["b"], "label": ["different"]}))
    lib.remove("a")
    lib.add(first, path="a")
    assert list(lib.labels().label) == ["same"]
    lib.add(other, path="a")
    calib.from_hashes({"a": other, "b": near(first, 1)})
    assert list(lib.labels().label) == ["different"]


@pytest.mark.parametrize("clip_is_first", [False, True])
@pytest.mark.parametrize("way", ["add", "table", "after an undated import"])
def test_the_order_of_adding_tells_the_newer(empty, way, clip_is_first):
    videos = [("film", hashes(0, 20)), ("clip", hashes(0, 20)[5:10])]
    (first, earlier), (second, later) = reversed(videos) if clip_is_first else videos
    if way == "table":
        calib.from_hashes({first: earlier, second: later}, add=True)
    elif way == "add":
        empty.add(earlier, path=first)
    else:
        calib.from_hashes({first: earlier, "other": hashes(1, 5)}, store=empty.store)
    assert (first in paths(empty.lookup(later, **NEWER))) != clip_is_first
    empty.add(later, path=second)
    if way == "add":
        empty.add(earlier, path=first)  # trying again keeps the order
    assert len(empty.pairs(**NEWER)) == (not clip_is_first)


def test_an_upload_is_newer_than_a_date_in_the_future():
    table = pd.DataFrame({"path": "film.mp4", "hash": hashes(0, 20), "date": "2200-01-01"})
    lib = calib.from_hashes(table)
    lib.add(hashes(0, 5), path="clip")
    assert len(lib.pairs(**NEWER)) == 1


@pytest.mark.parametrize(
    "spell",
    [
        list,
        lambda frames: [int(value, 16) for value in frames],
        lambda frames: tuple(map(bytes.fromhex, frames)),
        lambda frames: np.array([int(value, 16) for value in frames], np.uint64).view(np.int64),
    ],
)
def test_a_list_of_frame_hashes_is_a_video(spell):
    film, other = hashes(0, 20), hashes(1, 20)
    lib = calib.from_hashes({"film": spell(film), "still": spell(other[:1])})
    assert set(lib.files().kind) == {"video"}
    found = lib.lookup(spell(film[:10]), th=0, cutoff=0.5)
    assert found.values.tolist() == [["film", 1, 1, 0.5, False]]
    assert lib.lookup([spell(other), spell(film)], th=0)["query"].tolist() == [0, 1]
    config = calib.load_config(lib.export(th=0, cutoff=0.5))
    assert config.matches(spell(film[:10]), film) and not config.matches(spell(film), other)
    with pytest.raises(calib.RecipeMismatch, match="frame 2 is not a hash of 64 bits"):
        config.matches([film[0], "abcd"], film)
    with pytest.raises(calib.RecipeMismatch, match="Give the video itself"):
        calib.Config(video=calib.Rule("dense", 4, 0.5)).matches(spell(film), film)


def test_json_has_pictures_and_lists_of_frames(cli):
    film, [cover] = hashes(0, 20), hashes(1)
    document = {"film.mp4": film, "clip": film[3:9], "cover": cover, "broken.mp4": []}
    Path("hashes.json").write_text(json.dumps(document))
    assert cli("import", "hashes.json", "--json").json["imported"] == 3
    assert named_pairs(calib.open().pairs(th=4)) == {("clip", "film.mp4")}
    assert paths(calib.open().lookup([cover, film[0]], th=4)) == ["cover"]
    Path("hashes.json").write_text(json.dumps({"a": [film[0], "no hash"]}))
    assert "entry 1" in cli("import", "hashes.json", status=2).err


def test_import_add_keeps_the_files_and_their_labels(lib, work, cli):
    lib.label(oracle=same, budget=20)
    labels, (first, value) = lib.labels(), hash_rows()[0]
    hash_table(work / "more.csv", [("new", value), (first, ""), ("unhashed", "")])
    assert cli("import", "more.csv", "--add", "--json").json["imported"] == 1
    assert {"new", first} <= set(lib.lookup(value, th=0).path) and lib.labels().equals(labels)
    assert len(lib.files()) == len(hash_rows()) + 2
    hash_table(work / "long.csv", [("long", value * 4)])
    assert "nothing was added" in cli("import", "long.csv", "--add", status=2).err
    assert "not both" in cli("import", "more.csv", "--add", "--replace", status=2).err
    assert "2 files that had been added, such as new" in cli("import", "hashes.csv").err


def test_an_added_table_has_the_librarys_recipe():
    lib = calib.from_hashes({}, recipe="phash", add=True)
    calib.from_hashes({"a": calib.fingerprint(picture(0)).hash}, add=True)
    assert paths(lib.lookup(picture(0), th=0)) == ["a"] and lib.recipe == "phash"
    for table, recipe in (({"b": "f" * 16}, None), ({}, "dhash")):
        with pytest.raises(calib.RecipeMismatch, match="have phash hashes"):
            calib.from_hashes(table, recipe=recipe, add=True)


def test_a_rescan_keeps_the_added_files(media):
    lib = calib.scan(media, recipe="phash")
    lib.add(jpeg(picture(5)), path="bucket/5")
    picture(7).save(media / "7.png")
    lib.add(media / "7.png")
    lib.remove("0.png")
    assert counts(calib.scan(media)) == (1, 10, 0, 0)
    assert paths(lib.lookup(picture(5), th=4)) == ["5.png", "bucket/5"]
    (media / "7.png").unlink()
    (beside := media.with_name("beside")).mkdir()
    picture(8).save(beside / "8.png")
    assert calib.scan([media, beside]).last_scan.removed == 1
    assert paths(lib.lookup(picture(5), th=4)) == ["bucket/5", "media/5.png"]
    with pytest.warns(calib.CalibWarning, match="1 added file cannot be hashed again"):
        calib.scan([media, beside], recipe="dhash")
    assert paths(lib.files().query("status != 'ok'")) == ["bucket/5"]
    calib.scan([media, beside], recipe="phash")
    assert "bucket/5" in paths(lib.lookup(picture(5), th=4))


@pytest.mark.slow
@pytest.mark.filterwarnings("error::calib.CalibWarning")
def test_a_verified_rule_needs_neither_an_added_file_nor_the_cache(media):
    lib, rule = calib.scan(media), {"kind": "image", "cutoff": 0.5}
    lib.add(jpeg(scene(1)), path="first")
    crop = jpeg(scene(1).crop((30, 20, 290, 220)))
    assert paths(lib.lookup(crop, **rule)) == ["first"]
    lib.store.with_suffix(".cache").unlink()
    lib = calib.open(lib.store)
    assert paths(lib.lookup(crop, **rule)) == ["first"]
    lib.add(crop, path="second")
    assert ("first", "second") in named_pairs(lib.pairs(**rule))
    lib.remove("first")
    assert paths(lib.lookup(jpeg(scene(1)), **rule)) == ["second"]


def test_video_files_are_added_to_an_empty_library(clips, empty):
    rule = {"th": 10, "cutoff": 0.6, "direction": "newer"}
    empty.add((clips / "0.mp4").read_bytes(), path="film")
    made = empty.add(clips / "cut/0.mkv", path="cut")
    shutil.rmtree(clips)
    assert paths(empty.lookup(made, **rule)) == ["cut", "film"]
    assert named_pairs(calib.open().pairs(**rule)) == {("cut", "film")}
