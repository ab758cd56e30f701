"""Whatever is kept between commands, every result equals a computation from nothing."""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import calib
from calib.collection import ingest
from calib.collection.keep_priority import KeepPriority, Level
from calib.core.arrays import stable_order
from calib.core.metrics.distances import packed
from calib.core.metrics.pictures import ImageMetric
from calib.execution.executor import Local
from calib.search import distance_counts
from calib.search.cache import NO_CACHE, CacheEntry
from calib.search.cached_index import CachedIndex
from calib.search.clustering import couples_and_rest, hash_followers, leader_clustering
from calib.search.distance_counts import count_by_distance
from calib.search.equal_hashes import first_alike
from calib.search.hamming.index import HammingIndex
from calib.search.image.brute_force import BruteForceIndex
from calib.search.video import matching
from calib.store import schema, stored_files
from calib.store.cache import Cache
from calib.store.catalog import read_catalog
from calib.store.database import Database
from tests import ROOT
from tests.caching import KEEP_ALL
from tests.making import film, hash_rows, hash_table, picture, same, video

pytestmark = pytest.mark.filterwarnings("ignore::calib.CalibWarning")

STORE = Path("data/own.sqlite")


@contextmanager
def keeping_all():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in KEEP_ALL.items():
            patch.setattr(name, value)
        yield


@pytest.fixture
def calls(monkeypatch):
    """How often each costly step has run."""
    counted = Counter()

    def watch(owner, name):
        real = getattr(owner, name)

        def counting(*arguments, **options):
            counted[name if options.get("new") is None else f"{name} new"] += 1
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, counting)

    for index in (HammingIndex, BruteForceIndex):
        for name in ("count", "count_with", "between_sets", "near_sets"):
            watch(index, name)
    watch(matching, "matching")
    watch(stored_files, "_query_files")
    watch(schema, "damage")
    return counted


class InProcess(Local):
    def read(self, job, paths, *, timeout):
        return ((path, job(path, lambda: None)) for path in paths)


class Table:
    """A library whose `rows` are imported."""

    def __init__(self, sort, rng):
        self.sort = sort
        self.rng = rng
        self.command = ["import", "own.csv"]
        self.spare = self.made(np.random.default_rng(rng.randrange(99)))
        rng.shuffle(self.spare)
        self.rows = dict(self.spare[len(self.spare) // 3 :])
        options = {"embeddings": ["--from", "embeddings"], "frames": ["--kind", "video"]}
        self.command += options.get(sort, [])

    def made(self, rng):
        rows = []
        for group in range(30 if self.sort == "frames" else 100):
            shape = {"embeddings": 24, "frames": (6, 64), "long": 144}.get(self.sort, 64)
            centre = rng.normal(size=shape)
            for copy in range(rng.integers(1, 5)):
                noisy = centre + rng.choice([0, 0.1, 0.3, 0.5]) * rng.normal(size=shape)
                side = rng.choice(["a", "b"])
                stem = group + 900 if rng.random() < 0.03 else group
                cells = [np.packbits(frame > 0).tobytes().hex() for frame in np.atleast_2d(noisy)]
                if self.sort == "embeddings":
                    cells = [" ".join(map(str, noisy))]
                rows.append((f"{side}/{side}{copy}/{stem}.mp4", cells))
        return rows

    def change(self):
        for _ in range(self.rng.choice([1, 3, 12])):
            path, cells = self.rng.choice(self.spare)
            if (luck := self.rng.random()) < 0.15:
                self.rows.pop(path, None)
            else:
                self.rows[path] = self.rng.choice(self.spare)[1] if luck < 0.25 else cells
        lines = (f"{path},{cell}\n" for path, cells in self.rows.items() for cell in cells)
        column = "embedding" if self.sort == "embeddings" else "hash"
        Path("own.csv").write_text(f"path,{column}\n" + "".join(lines))

    def take_in(self):
        source = "embeddings" if self.sort == "embeddings" else None
        calib.from_hashes("own.csv", source=source, kind="video" if self.sort == "frames" else None)


class Folder:
    """A library of pictures or videos that is scanned."""

    def __init__(self, sort, rng):
        self.sort = sort
        self.rng = rng
        self.is_video = sort.startswith("dense")
        self.command = ["scan", "own", "--video-recipe" if self.is_video else "--recipe", sort]
        self.films = [
            [frame.reduce(3) for frame in film(n)] for n in range(5 if self.is_video else 0)
        ]
        for _ in range(16 if self.is_video else 80):
            self.add()

    def add(self):
        rng = self.rng
        group = rng.randrange(len(self.films) or 30)
        folder = Path("own", rng.choice("ab"), str(rng.randrange(9)))
        folder.mkdir(parents=True, exist_ok=True)
        if self.is_video:
            frames = self.films[group][rng.randrange(40) :: rng.choice([1, 2])]
            video(folder / f"{group}.mp4", frames)
        else:
            image = picture(group).rotate(rng.randrange(4)).reduce(rng.randint(1, 3))
            image.save(folder / f"{group}.png")

    def change(self):
        for _ in range(self.rng.choice([1, 2])):
            file = self.rng.choice(sorted(Path("own").rglob("*.*")))
            other = Path("own", self.rng.choice("ab"), "moved")
            other.mkdir(exist_ok=True)
            action = self.rng.choice([None, None, None, os.replace, shutil.copy, os.remove])
            if action is None:
                self.add()
            elif file.parent == other:
                continue
            elif action is os.remove:
                file.unlink()
            else:
                action(file, other / file.name)

    def take_in(self):
        recipe = {"video_recipe" if self.is_video else "recipe": self.sort}
        ingest.scan_folders(["own"], None, InProcess(), progress=False, **recipe)


def results(store, th, between):
    found = []
    lib = calib.open(store)
    lib = lib.between("a", "b") if between else lib
    for ask in (
        lambda: lib.files().to_csv(),
        lambda: lib.summary,
        lambda: lib.pairs(th=th).to_csv(),
        lambda: lib.histogram().to_frame().to_csv(),
        lambda: lib.tune(hash_only=True).curve.to_csv(),
        lambda: lib.components(th=th).to_csv(),
        lambda: [(kind.labels, kind.result) for kind in lib.status(hash_only=True).kinds],
    ):
        try:
            found.append(ask())
        except calib.CalibError as error:
            found.append(type(error))
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "library", "sort"),
    [
        (0, Table, "hashes"),
        (1, Table, "long"),
        (2, Table, "embeddings"),
        (3, Table, "frames"),
        (4, Folder, "phash"),
        (5, Folder, "dhash+mirror"),
        (6, Folder, "dense+mirror"),
    ],
)
def test_any_series_of_events_gives_the_results_of_a_fresh_start(
    seed, library, sort, calls, monkeypatch
):
    rng = Random(seed)
    cache = STORE.with_suffix(".cache")
    if seed < 2:  # as in a large library, whose far pairs are only estimated
        monkeypatch.setattr(distance_counts, "QUICKLY_COUNTED", 0)
    changing = library(sort, rng)
    Path("fresh").mkdir()

    def rescan():
        changing.change()
        changing.take_in()

    def label():
        with suppress(calib.StoreError):  # after a scan that was killed
            calib.open(STORE).label(oracle=same, budget=rng.choice([5, 60]), hash_only=True)

    def kill():
        changing.change()
        command = rng.choice([changing.command, ["histogram"]])
        variables = os.environ | {"PYTHONPATH": str(ROOT)}
        arguments = [sys.executable, "-m", "tests.caching", str(rng.randint(4, 11)), *command]
        assert subprocess.run(arguments, env=variables, capture_output=True).returncode in (0, 2, 9)

    def delete():
        cache.unlink()

    def damage():
        data = bytearray(cache.read_bytes())
        for _ in range(30):
            data[rng.randrange(len(data))] ^= 1
        cache.write_bytes(data)

    def old_cache():
        shutil.copy("earlier.cache", cache)

    def old_store():
        shutil.copy("earlier.sqlite", STORE)

    with keeping_all():
        rescan()
        label()
    shutil.copy(STORE, "earlier.sqlite")
    shutil.copy(cache, "earlier.cache")
    events = [rescan] * 6 + [label, label, kill, delete, damage, old_cache, old_store]
    for event in rng.sample(events, len(events)):
        asked = rng.choice([2, 8, 13]) * (10 if sort == "embeddings" else 1), rng.random() < 0.25
        with keeping_all():
            event()
            found = results(STORE, *asked)
        Path("fresh/own.cache").unlink(missing_ok=True)
        assert found == results(shutil.copy(STORE, "fresh"), *asked), event.__name__
    assert calls["near_sets"] + calls["matching new"] >= 2


def test_later_commands_neither_check_nor_read_nor_compare_again(work, cli, calls):
    rows = hash_rows()
    with keeping_all():
        cli("import", hash_table(work / "own.csv", rows[:-8]))
        calib.open().label(oracle=same)
        calls.clear()
        for command in ("tune", "export", "status", "histogram", "pairs", "report"):
            cli(command)
        assert not calls

        cli("import", hash_table(work / "own.csv", rows))
        cli("tune")
        assert calls == {"count_with": 1, "near_sets": 1}


def test_a_change_that_calib_did_not_make_is_noticed_and_so_is_damage(work, calls, monkeypatch):
    with keeping_all():
        store = calib.from_hashes(hash_table(work / "own.csv")).store
        assert list(read_catalog(Database(store)).files) and calls["_query_files"] == 0

        calls.clear()
        monkeypatch.setattr("calib.store.integrity_stamp._TRUSTED_SECONDS", 0)
        calib.open(store)
        assert calls["damage"] == 1
        monkeypatch.undo()

        with closing(sqlite3.connect(store)) as connection, connection:
            connection.execute("UPDATE fingerprints SET hash = zeroblob(8)")
        assert set(calib.open(store).files().hash) == {"0" * 16}
        with closing(sqlite3.connect(store)) as connection, connection:
            connection.execute("UPDATE files SET kind = 'other'")
        with pytest.raises(calib.StoreError, match="garbled"):
            calib.open(store)


def test_the_counts_of_near_pairs_are_remembered_until_a_hash_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("calib.search.distance_counts.QUICKLY_COUNTED", 0)
    entry = CacheEntry(Cache(tmp_path / "x.sqlite"), "hashes")
    words = np.random.default_rng(0).integers(2**16, size=(1, 300), dtype=np.uint64)

    def counted(cache):
        index = CachedIndex(HammingIndex(words, bits=16), cache)
        with patch.object(index, "between_sets", wraps=index.between_sets) as reads:
            return count_by_distance(index).counts.tolist(), reads.call_count

    before, _ = counted(NO_CACHE)
    assert [counted(entry), counted(entry)] == [(before, 1), (before, 0)]
    words[0, 0] = words[0, 1]
    assert counted(entry) == counted(NO_CACHE) != (before, 1)


def test_arrays_of_any_layout_come_back(tmp_path):
    table = np.arange(12).reshape(3, 4)
    given = [table.T, table[:, ::2], table[:0], np.array("é"), np.array(7), np.ones(2, "u1,<f8")]
    Cache(tmp_path / "x.sqlite").put_arrays("a", given)
    for array, found in zip(given, Cache(tmp_path / "x.sqlite").arrays("a"), strict=True):
        np.testing.assert_array_equal(found, array, strict=True)


def test_a_large_entry_is_there_at_once_and_outlives_its_process(tmp_path):
    put = f"Cache(Path({str(store := tmp_path / 'x.sqlite')!r})).put_arrays('a', [np.arange(4e6)])"
    imports = "import numpy as np; from pathlib import Path; from calib.store.cache import Cache"
    subprocess.run([sys.executable, "-c", f"{imports}; {put}"], check=True)
    (values,) = (cache := Cache(store)).arrays("a")
    cache.put_arrays("a", [values[::-1]])
    values[:] = 0
    assert np.array_equal(cache.arrays("a")[0], np.arange(4e6)[::-1])


def test_status_says_that_there_are_no_labels_without_comparing_all(work, cli, monkeypatch):
    calib.from_hashes(hash_table(work / "own.csv", hash_rows({2: (2500, 0)})))
    sizes = []
    real_init = HammingIndex.__init__

    def noting_size(index, words, **options):
        sizes.append(words.size)
        real_init(index, words, **options)

    monkeypatch.setattr(HammingIndex, "__init__", noting_size)
    assert "calib label" in cli("status").out and max(sizes) < 1000


@given(st.lists(st.integers(0, 2**64 - 1) | st.integers(0, 20)))
def test_sorting_is_a_stable_argsort(values):
    keys = np.array(values, np.uint64)
    assert stable_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2**32, 2**63, 2**64 - 1])] * 3), max_size=80))
def test_first_alike_finds_the_first_equal_hash(values):
    words = np.array(values, np.uint64).reshape(-1, 3).T.copy()
    assert first_alike(words).tolist() == list(map(values.index, values))


@given(st.lists(st.integers(0, 11), min_size=12, max_size=20))
def test_couples_are_the_groups_of_two(groups):
    couples, rest = couples_and_rest(np.array(groups, np.int32))
    members = [[n for n, number in enumerate(groups) if number == group] for group in set(groups)]
    assert couples.tolist() == sorted(items for items in members if len(items) == 2)
    assert rest.tolist() == sorted(n for items in members if len(items) > 2 for n in items)


@given(st.lists(st.integers(0, 255), min_size=2, max_size=30), st.integers(0, 4))
def test_the_compiled_leaders_are_the_general_ones(values, th):
    words, component = np.array([values], np.uint64), np.arange(len(values), dtype=np.int32) // 12
    index, ranked = HammingIndex(words, bits=64), np.arange(len(values))
    ties = leader_clustering(
        ranked.tolist(), component, lambda i, o: index.near_item(i, o, th), identical=0, apart=()
    )
    pairs, measures = hash_followers(words, ranked, component, th)
    assert pairs.tolist() == [[item, leader] for item, (leader, _) in ties.items()]
    assert measures == [distance for _, distance in ties.values()]


def test_files_are_ranked_as_their_priorities_sort(tmp_path):
    rng = Random(0)
    for n in range(60):
        (folder := tmp_path / "own" / ("x" * rng.randint(1, 3))).mkdir(parents=True, exist_ok=True)
        picture(n % 9).resize((rng.choice([80, 88, 96, 160]), 60)).save(file := folder / f"{n}.bmp")
        os.utime(file, (0, rng.randrange(3)))
    collection = calib.scan(tmp_path / "own")._current.now().one("image")
    contents, order = collection.catalog.contents, collection.keep_order
    items, levels = order.ranked(np.arange(len(contents)), np.arange(len(contents)) % 3)
    best = (order.copies(contents[item])[0] for item in items)
    priorities = [
        KeepPriority.of(*copy, Level(*level))
        for copy, level in zip(best, levels.tolist(), strict=True)
    ]
    assert priorities == sorted(priorities) and collection.catalog.copies


@pytest.mark.parametrize("dimensions", [2, 512, 4096])
def test_single_precision_loses_no_pair_at_the_edge_of_the_radius(dimensions):
    rng, metric = np.random.default_rng(0), ImageMetric.of(0)
    centre, *others = np.linalg.qr(rng.normal(size=(dimensions, 2)))[0].T
    angles = np.arccos(1 - 0.1 + rng.normal(0, 1e-6, 300))[:, None]
    vectors = [centre, *(np.cos(angles) * centre + np.sin(angles) * others[0])]
    points = metric.points(list(map(packed, vectors)))
    table = metric.table(points[:1], points)
    assert {100, 101} <= set(table[0])
    assert metric.near(points[:1], points, 100)[1].tolist() == np.flatnonzero(table <= 100).tolist()


def test_an_entry_that_another_command_replaces_meanwhile_costs_no_other(work):
    reader, writer = Cache(work / "x.sqlite"), Cache(work / "x.sqlite")
    for name in ("slow to work out", "busy"):
        writer.put_arrays(name, [np.arange(3)])
    with ThreadPoolExecutor(1) as beside:
        writing = beside.submit(
            lambda: [writer.put_arrays("busy", [np.arange(3)]) for _ in range(1000)]
        )
        while not writing.done():
            reader.arrays("busy")
        writing.result()
    assert Cache(work / "x.sqlite").arrays("slow to work out")[0].tolist() == [0, 1, 2]


def test_a_thread_that_outlasts_the_program_costs_the_cache_nothing(tmp_path):
    store = tmp_path / "photos.sqlite"
    program = f"""
import atexit, pathlib
atexit.register(lambda: cache.blob(b"key"))  # it runs after the connection is closed
from calib.store.cache import Cache
cache = Cache(pathlib.Path({str(store)!r}))
cache.put_blob(b"key", b"slow to work out")
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert Cache(store).blob(b"key") == b"slow to work out"
