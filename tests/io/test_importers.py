"""Hashes in other spellings and other tools' files.

perception's are made by perception. Czkawka's, Stash's and vPDQ's are built from their schemas;
benchmarks/peers.py runs the real imagededup and vPDQ.
"""

import base64
import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calib
from calib.io.hash_encodings import decode_hashes
from tests.making import hash_rows, hash_table, sides, snapshot

ROWS = hash_rows({0: (3, 0), 4: (20, 0), 12: (0, 20)})
SPELLINGS = {
    "hex": lambda n, bits: f"{n:0{bits // 4}X}",
    "bit(n)": lambda n, bits: f"{n:0{bits}b}",
    "bit literal": lambda n, bits: f"B'{n:0{bits}b}'",
    "bin()": lambda n, bits: bin(n),
    "bytea": lambda n, bits: rf"\x{n:0{bits // 4}x}",
    "bytea from COPY": lambda n, bits: rf"\\x{n:0{bits // 4}x}",
    "unsigned": lambda n, bits: str(n),
    "signed": lambda n, bits: str(n - (n >> (bits - 1) << bits)),
    "base64": lambda n, bits: base64.b64encode(n.to_bytes(bits // 8)).decode(),
    "urlsafe": lambda n, bits: base64.urlsafe_b64encode(n.to_bytes(bits // 8)).decode().rstrip("="),
}


def listed(library):
    return library.files()[["path", "hash"]].values.tolist()


def write_json(path, document):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document))
    return path


@given(st.sampled_from(sorted(SPELLINGS)), st.sampled_from([64, 144, 256]), st.integers(0, 10**6))
def test_every_spelling_gives_the_same_numbers(name, bits, seed):
    rng = np.random.default_rng(seed)
    numbers = [0, 1, *(int.from_bytes(rng.bytes(bits // 8)) for _ in range(12))]
    cells = [SPELLINGS[name](n, bits) for n in numbers]
    assert decode_hashes("t", cells, str, encoding=None, bits=None) == (numbers, bits)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["0xff", "0xffffffffffffffff"], {}, ["00000000000000ff", "f" * 16]),
        (["ff", "f" * 16], {"encoding": "HEX"}, ["00000000000000ff", "f" * 16]),
        (["p:" + "f" * 16], {}, ["f" * 16]),
        (["1234567890123456"], {}, ["1234567890123456"]),
        (["01" * 32, "0" * 64], {}, ["5" * 16, "0" * 16]),
        (["0" * 64, "f" * 64], {}, ["0" * 64, "f" * 64]),
        (["01" * 32], {"encoding": "hex"}, ["01" * 32]),
        (["01" * 8], {}, ["01" * 8]),
        (["01" * 8], {"encoding": "binary"}, ["5555"]),
        (["255", "1"], {"encoding": "integer"}, ["00000000000000ff", "0000000000000001"]),
        (["-1", "1"], {"recipe": "imported-32"}, ["ffffffff", "00000001"]),
        (["-1"], {"recipe": "plain:dhash"}, ["f" * 16]),
    ],
)
def test_spellings_that_need_a_hint_or_a_rule(work, cells, options, expected):
    table = hash_table(work / "t.csv", list(zip("ab", cells, strict=False)))
    assert calib.from_hashes(table, **options).files().hash.tolist() == expected


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["-1", "5"], "32 bits or 64"),
        (["18446744073709500000", "-9223372036854770000"], "rounded"),
        (["9223372036854775807", "-1.23457E+18"], "row 3.*into the number"),
        (["9223372036854775807", "9223372036854775806", "9" * 30], "row 4 needs 100 bits"),
        (["7946785942044036619-", "3647565843674338000-"], "row 2.*not a plain whole"),
        (["ff00-ff00-ff00-ff001", "aa00-ff00-ff00-ff001"], "row 2.*not hexadecimal"),
        (["f" * 16, "a" * 16, "g" * 16], "row 4.*not hexadecimal"),
        (["01" * 32, "10" * 32, "12" * 32], "row 4.*not a run of 0s and 1s"),
        (["01" * 32, "10" * 32, "1" * 62], "64 binary digits, but row 4 has 62"),
        (["//////////8=", "//////////8=", "#NAME?"], "row 4.*not base64"),
    ],
)
def test_doubtful_hashes_are_refused(work, cells, cause):
    with pytest.raises(calib.CalibError, match=cause):
        calib.from_hashes(hash_table(work / "t.csv", list(zip("abc", cells, strict=False))))


@pytest.mark.parametrize(
    "shape", [dict, list, lambda rows: [{"FilePath": p, "hash": h, "error": None} for p, h in rows]]
)
def test_json_gives_what_a_table_does(work, shape):
    library = calib.from_hashes(write_json(work / "h.json", shape(ROWS)), source="imagededup")
    assert library.recipe == "imagededup-64" and listed(library) == sorted(map(list, ROWS))


@pytest.mark.parametrize(
    ("source", "document", "cause"),
    [
        ("imagededup", {"a.jpg": [0.1, 0.2]}, "not one hash"),
        ("imagededup", {"a.jpg": "ff" * 32}, "have 64"),
        ("perception", [{"filepath": "a", "hash": {"r0": "AA=="}}], "not one hash"),
        ("perception", {"a.jpg": base64.b64encode(bytes(range(64))).decode()}, "Euclidean"),
        ("czkawka", {"a.jpg": "ff"}, "not a list"),
        ("czkawka", [{"path": "a", "hash": [256]}], "entry 1"),
        ("czkawka", [{"path": "a", "hashes": [[1], [2]]}], "invariance"),
        ("stash", {}, "Stash database"),
        ("vpdq", [], "not a folder"),
        ("table", {"\ud800.jpg": "f" * 16}, "cannot name a file"),
        ("table", 5, "no hashes"),
        ("dupeguru", {}, "no tool"),
    ],
)
def test_the_wrong_file_is_refused(work, source, document, cause):
    with pytest.raises(calib.CalibError, match=cause):
        calib.from_hashes(write_json(work / "h.json", document), source=source)
    assert not (work / "data").exists()


def test_paths_of_another_machine_are_found_under_the_root_and_keep_their_labels(media, work):
    names = ["0.png", "small/0.jpg"]
    table = hash_table(work / "t.csv", [(f"D:\\Photos\\{name}", "f" * 16) for name in names])
    calib.from_hashes(table).label(oracle=lambda a, b: True)
    library = calib.from_hashes(table, root=media)
    assert library.labels()[["a", "b"]].values.tolist() == [names]
    gallery = library.label().gallery
    assert gallery.thumbnail(gallery.number(names[1]))["src"]
    here = hash_table(work / "here.csv", [(media / name, "f" * 16) for name in names])
    assert calib.from_hashes(here, root=media).files().path[0] == str(media / "0.png")


def test_a_name_that_is_there_by_chance_moves_no_path(media, work):
    paths = [f"camera/{name}.png" for name in ("0", "x", "y")]
    table = hash_table(work / "t.csv", [(path, "f" * 16) for path in paths])
    with pytest.warns(calib.CalibWarning, match="not found under"):
        assert calib.from_hashes(table, root=media).files().path.tolist() == paths
    beside = hash_table(media / "b.csv", [("camera/0.png", "f" * 16)])
    assert calib.from_hashes(beside).files().path.tolist() == ["camera/0.png"]


@pytest.fixture
def frames(clips):
    """What a production script might list: a hash each second."""
    library = calib.scan(clips, video_recipe="buckets", bucket_sec=1, store=clips.parent / "s.db")
    recipe, rows = library._current.now().catalog.recipes["video"], []
    for file in library._current.now().catalog.files:
        reel = recipe.metric.frames(file.hash)[0]
        rows += [
            (file.path, k, time, value.tobytes().hex()) for k, (time, value) in enumerate(reel)
        ]
    return library, rows


@pytest.mark.parametrize("columns", ["path,time,hash", "path,frame,hash", "path,hash"])
def test_frames_match_as_scanned_ones_do_and_can_be_watched(frames, clips, work, columns):
    scanned, rows = frames
    places = [["path", "frame", "time", "hash"].index(name) for name in columns.split(",")]
    lines = [",".join(str(row[k]) for k in places) for row in rows[::-1]]
    (work / "t.csv").write_text("\n".join([columns, *lines]))
    library = calib.from_hashes("t.csv", root=clips)
    assert (library.kinds, library.video_recipe) == (["video"], "frames-64")
    ours, theirs = (each.pairs(th=12, cutoff=0.3) for each in (library, scanned))
    assert ours.loc[:, :"exact"].equals(theirs.loc[:, :"exact"])
    if "time" in columns:  # an import can only guess how long its last frame lasts
        assert ours.loc[:, "a_start":].to_numpy() == pytest.approx(
            theirs.loc[:, "a_start":].to_numpy(), abs=1
        )
    shown = sides(library.label())
    lengths = [side["plays"][1] - side["plays"][0] for side in shown]
    assert all("src" in side for side in shown) and 10 < max(lengths) < 13
    assert library.report().exists()
    with pytest.raises(calib.RecipeMismatch, match="another program"):
        calib.load_config(library.export(th=8)).matches(clips / "0.mp4", clips / "1.mp4")


def test_a_table_may_hold_pictures_beside_frames_and_a_date_is_no_frame_time(work):
    a, b = "0" * 15 + "a", "f" * 16
    (work / "t.csv").write_text(f"path,time,hash\na.jpg,noon,{a}\nb.mp4,noon,{b}\n")
    assert calib.from_hashes("t.csv").files().kind.tolist() == ["image", "image"]
    (work / "t.csv").write_text(f"path;time;hash\na.jpg;;{a}\nb.mp4;0,5;{a}\nb.mp4;1:02;{b}\n")
    assert calib.from_hashes("t.csv").files().kind.tolist() == ["image", "video"]
    (work / "t.csv").write_text(f"path,time,hash\nb.mp4,0,{a}\nb.mp4,soon,{b}\n")
    with pytest.raises(calib.BadInput, match="row 3: 'soon' is not a time"):
        calib.from_hashes("t.csv")


@pytest.mark.parametrize(("key", "name"), [("hash", "100"), ("hashes", "off_120")])
def test_czkawka(media, work, cli, key, name):
    values = {"0.png": [1] * 32, "small/0.jpg": [1] * 27 + [254] * 5, "1.png": [255] * 32}
    values |= {"../elsewhere/2.png": [1] * 32, "2.png": [1] * 27 + [254] * 4 + [255]}
    entries = [
        {"path": str((media / path).resolve()), "size": 1, "width": 1, "height": 1}
        | {"modified_date": 1, key: value if key == "hash" else [value], "difference": 0}
        for path, value in values.items()
    ]
    cache = write_json(work / f"cache_similar_images_16_VertGradient_Lanczos3_{name}.json", entries)
    result = cli("import", cache, "--from", "Czkawka", "--root", media, "--json")
    assert result.json["imported"] == 3 and "1 of the files" in result.err
    pairs = [list(pair.values())[:3] for pair in cli("pairs", "--th", 39, "--json").json]
    assert pairs == [["2.png", "small/0.jpg", 1], ["0.png", "2.png", 39]]
    assert all("src" in side for side in sides(calib.open().label()))
    assert calib.open().explore()
    exported = cli("export", "--th", 40, "--for", "czkawka", "--json").json
    assert exported["settings"] == {
        "max_difference": 40,
        "hash_size": 16,
        "hash_alg": "VertGradient",
        "image_filter": "Lanczos3",
        "similarity_preset": "VerySmall",
    }
    assert "stops at 40" in cli("export", "--th", 41, "--for", "czkawka", status=2).err
    assert calib.load_config(calib.open().config_path).th == 40
    calib.open().label(oracle=lambda a, b: True)
    assert calib.open().tune().radius == 40


def stash_database(path):
    connection = sqlite3.connect(path, isolation_level=None)
    connection.executescript(
        """PRAGMA journal_mode = WAL;
        CREATE TABLE folders (id integer primary key, path varchar(255), parent_folder_id integer);
        CREATE TABLE files (id integer primary key, basename text, parent_folder_id integer);
        CREATE TABLE files_fingerprints (file_id integer, type varchar(255), fingerprint blob);
        CREATE TABLE video_files (file_id integer primary key, duration float);
        INSERT INTO folders VALUES (1, '/data', NULL), (2, '/data/cut', 1);
        INSERT INTO files VALUES (1, '0.mp4', 1), (2, '0.mkv', 2), (3, '1.mp4', 1), (4, 'a.jpg', 1);
        INSERT INTO video_files VALUES (1, 12), (2, 10.75), (3, 12);
        INSERT INTO files_fingerprints VALUES (1, 'phash', -1), (2, 'phash', -16), (3, 'phash', 15),
            (4, 'phash', 7), (1, 'oshash', 'abc');"""
    )
    return connection


@pytest.mark.parametrize("running", [False, True])
def test_stash(clips, tmp_path, cli, running):
    (home := tmp_path / "stash #1?").mkdir()
    with closing(stash_database(home / "stash-go.sqlite")) as connection:
        if not running:
            connection.close()
        before = {
            path: state for path, state in snapshot(home).items() if path.suffix[-3:] != "shm"
        }
        result = cli("import", home / "stash-go.sqlite", "--from", "stash", "--root", clips)
        assert before.items() <= snapshot(home).items() and len(snapshot(home)) == 1 + 2 * running
    assert "--kind image" in result.err
    library = calib.open()
    assert listed(library) == [
        ["0.mp4", "f" * 16],
        ["1.mp4", "0" * 15 + "f"],
        ["cut/0.mkv", "f" * 15 + "0"],
    ]
    assert [side["plays"] for side in sides(library.label())] in (
        [[0, 12], [0, 10.75]],
        [[0, 10.75], [0, 12]],
    )
    settings = cli("export", "--th", 4, "--for", "stash", "--json").json["settings"]
    assert settings == {
        "address": "/sceneDuplicateChecker?distance=4&durationDiff=-1",
        "preset": "High",
        "distance": 4,
        "duration_diff": -1,
        "phash_distance.distance": 5,
    }
    images = calib.from_hashes(home / "stash-go.sqlite", source="stash", kind="image", store="i.db")
    assert listed(images) == [["/data/a.jpg", "0" * 15 + "7"]]


def vpdq_files(folder, form):
    """0 has one frame thrice, one of low quality and two others; the cut has it 31 bits away."""
    base = [int.from_bytes(np.random.default_rng(n).bytes(32)) for n in range(6)]
    videos = {
        "0.mp4": [(base[0], 90)] * 3 + [(base[1], 49), (base[2], 50), (base[3], 100)],
        "cut/0": [(base[0] ^ (2**31 - 1), 90), (base[1], 90), (base[4], 90), (base[5], 90)],
        "1.mp4": [(base[0], 0)],
    }
    for name, frames in videos.items():
        path = folder / f"{name}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        if form == "python":
            write_json(path, [f"{h:064x},{q},{float(k):.3}" for k, (h, q) in enumerate(frames)])
        else:
            path.write_text(
                "".join(f"{12 * k},{q},{h:064x},{k:.3f}\n" for k, (h, q) in enumerate(frames))
            )
    return folder


@pytest.mark.parametrize(
    ("form", "share", "settings"),
    [
        ("python", 1 / 3, {"distance_tolerance": 31, "query_match_pct_thresh": 30}),
        ("cpp", 3 / 5, {"distanceTolerance": 32, "qMatch": 30}),
    ],
)
def test_vpdq(clips, work, cli, form, share, settings):
    cli("import", vpdq_files(work / "hashes", form), "--from", "vpdq", "--root", clips)
    library = calib.open()
    assert library.files().set_index("path").status.to_dict() == {
        "0.mp4": "ok",
        "1.mp4": "skipped",
        "cut/0.mkv": "ok",
    }
    assert library.pairs(th=30, cutoff=0.1).empty
    assert library.pairs(th=31, cutoff=0.1)[["a_in_b", "b_in_a"]].values.tolist() == [
        [share, 1 / 4]
    ]
    assert all("src" in side for side in sides(library.label()))
    exported = cli("export", "--th", 31, "--cutoff", 0.3, "--for", "vpdq", "--json").json[
        "settings"
    ]
    assert settings.items() <= exported.items() and list(exported.values())[-1] == 0
    smaller = calib.load_config(library.export(th=31, cutoff=0.3, direction="smaller"))
    assert list(smaller.for_tool("vpdq").settings.values())[-2:] == [30, 30]


def test_vpdq_files_without_folders_find_only_a_video_that_is_beyond_doubt(clips, work):
    (work / "hashes").mkdir()
    (clips / "episode.mp4").rename(clips / "cut/episode.mp4")
    for name in ("episode", "0"):
        (work / f"hashes/{name}.txt").write_text(f"0,100,{'a' * 64},0.000")
    with pytest.warns(calib.CalibWarning, match="several videos"):
        library = calib.from_hashes("hashes", source="vpdq", root=clips)
    assert library.files().path.tolist() == ["0", "cut/episode.mp4"]


def test_vpdq_names_a_bad_line_and_keeps_its_two_forms_apart(work):
    folder = vpdq_files(work / "hashes", "cpp")
    vpdq_files(folder / "more", "python")
    with pytest.raises(calib.RecipeMismatch, match="count differently"):
        calib.from_hashes(folder, source="vpdq")
    (folder / "1.mp4.txt").write_text("\n0,100,abc,0.0\n")
    with pytest.raises(calib.BadInput, match=r"1\.mp4\.txt, line 2"):
        calib.from_hashes(folder, source="vpdq")
