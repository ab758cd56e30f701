"""The store under kills, a full disk, damage and company."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from random import Random

import pytest

import calib
from tests import ROOT
from tests.making import (
    answer_truly,
    counts,
    hash_rows,
    hash_table,
    picture,
    press,
    same,
    shown,
    with_files,
)

pytestmark = pytest.mark.slow

KILLS, FILES = 12, 60


@contextmanager
def running(*arguments):
    with subprocess.Popen(
        [sys.executable, "-m", "tests.interrupted", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def interrupt(process, moment):
    """Every fourth time by Ctrl-C, which a terminal sends to the workers too; else by kill -9."""
    if moment % 4 == 3:
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    # The workers share this pipe, so it closes only when none of them is left.
    return process.communicate(timeout=60)[0]


def query(store, sql):
    with closing(sqlite3.connect(store, timeout=60)) as connection, connection:
        return connection.execute(sql).fetchall()


def labels_of(lib):
    return {",".join(row) for row in lib.labels()[["a", "b", "label"]].values}


@pytest.fixture
def large(work):
    rows = [row for seed in range(4) for row in hash_rows(seed=seed)]
    return calib.from_hashes(hash_table(work / "large.csv", with_files(work, rows)))


def test_a_scan_that_is_killed_leaves_the_store_whole_and_resumes(media, work):
    lib = calib.scan(media)
    lib.label(oracle=same)
    labels, start = labels_of(lib), lib.store.read_bytes()
    (media / "small").rename(media / "moved")
    labels = {row.replace("small/", "moved/") for row in labels}
    for n in range(FILES):
        picture(100 + n).resize((640, 480)).save(media / f"new-{n}.png", compress_level=1)
    expected = calib.scan(media, store=work / "expected.sqlite").files()

    rng, left = Random(0), []
    for moment in range(KILLS):
        lib.store.write_bytes(start)
        # A moment is a number of finished files, and then a few milliseconds.
        finished = 0 if moment < 4 else 10 + rng.randrange(1, FILES - 10)
        with running("scan", media) as process:
            while query(lib.store, "SELECT count(*) FROM fingerprints")[0][0] < finished:
                assert process.poll() is None
                time.sleep(0.002)
            time.sleep(rng.uniform(0, 0.01))
            interrupt(process, moment)
        kept = (calib.open(lib.store).files().status == "ok").sum()
        assert query(lib.store, "PRAGMA integrity_check") == [("ok",)]
        resumed = calib.scan(media, progress=False)
        left.append(resumed.last_scan.hashed)
        assert left[-1] <= FILES + 10 - max(kept, finished)
        assert resumed.files().equals(expected) and labels_of(resumed) == labels
    assert sum(0 < count < FILES for count in left) >= KILLS // 4


def test_labelling_that_is_killed_keeps_every_acknowledged_label(large):
    rng, acknowledged = Random(0), set()
    for moment in range(KILLS):
        with running("label", large.store) as process:
            acknowledged |= {process.stdout.readline().strip() for _ in range(rng.randrange(1, 9))}
            time.sleep(rng.uniform(0, 0.02))
            assert process.poll() is None
            process.send_signal(signal.SIGINT if moment % 4 == 3 else signal.SIGKILL)
            with suppress(subprocess.TimeoutExpired):  # Python drops a Ctrl-C inside a finaliser
                process.wait(2)
            process.kill()
            acknowledged |= {line.strip() for line in process.stdout if line.endswith("\n")}
        lib = calib.open(large.store)
        assert acknowledged <= labels_of(lib)
        assert lib.tune().labels == len(labels_of(lib)) <= len(acknowledged) + moment + 1
        assert query(lib.store, "PRAGMA integrity_check") == [("ok",)]


def test_a_first_scan_that_was_killed_while_it_made_the_store(media, work):
    (work / "data").mkdir()
    making = (
        "import os, sqlite3; c = sqlite3.connect('data/media.sqlite'); c.executescript('"
        "PRAGMA cache_size = 1; BEGIN; CREATE TABLE t AS SELECT zeroblob(999999)'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", making], check=True)
    assert (work / "data/media.sqlite").stat().st_size
    assert counts(calib.scan(media)) == (10, 0, 0, 0)


def test_a_first_import_that_fails_or_is_killed_leaves_no_second_library(lib, work, cli):
    table = hash_table(work / "more.csv")
    with no_file_beyond(20_000), pytest.raises(calib.StoreError, match="full"):
        calib.from_hashes(table)
    assert [path.name for path in lib.store.parent.iterdir()] == ["hashes.sqlite"]
    (work / "data/more.sqlite").touch()  # what a kill leaves, once SQLite has rolled it back
    assert len(cli("files", "--json").json) == len(lib.files())
    assert cli("files", "--library", "other", status=2).err.endswith("choose from: hashes.\n")
    cli("import", table)
    assert "several libraries" in cli("files", status=2).err


@contextmanager
def no_file_beyond(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_refuses_the_answer_and_loses_none(large):
    widget, answered = large.label(keep_going=True), 1
    press(widget, "same")  # the first also stores the sample's frame
    with no_file_beyond(large.store.stat().st_size), pytest.raises(calib.StoreError, match="full"):
        while True:
            asked = shown(widget)
            press(widget, "same")
            answered += 1
    assert len(calib.open().labels()) == answered > 1 and shown(widget) == asked
    press(widget, "same")
    assert calib.open().tune().labels == answered + 1


def test_a_scan_that_fills_the_disk_resumes(media):
    lib = calib.scan(media)
    lib.label(oracle=same)
    labels = labels_of(lib)
    for n in range(100):
        picture(100 + n).save(media / f"new-{n}.jpg")
    with no_file_beyond(lib.store.stat().st_size), pytest.raises(calib.StoreError, match="full"):
        calib.scan(media)
    assert set(calib.scan(media).files().status) == {"ok"} and labels_of(lib) == labels


def test_a_notebook_and_commands_use_one_store_at_once(large, command):
    widget, mine = large.label(keep_going=True), set()
    with running("label slowly", large.store) as other:
        importing = subprocess.Popen([*command, "import", "large.csv"])
        for row in answer_truly(widget):
            mine.add(row)
            if importing.poll() is not None:
                break
        assert importing.wait() == 0
        # It may have lost every question so far. Now that it is alone, it must answer one.
        theirs = {other.stdout.readline().strip()}
        assert other.poll() in (None, 0)
        other.kill()
        theirs |= {line.strip() for line in other.stdout if line.endswith("\n")}
    assert mine and mine | theirs <= labels_of(large)
    assert large.tune().labels == len(labels_of(large))


def overwritten(table):
    def damage(store):
        [(page,)] = query(store, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")
        [(size,)] = query(store, "PRAGMA page_size")
        with store.open("r+b") as file:
            file.seek((page - 1) * size)
            file.write(bytes(size))

    return damage


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda store: query(store, "PRAGMA user_version = 99"), "Upgrade calib"),
        (lambda store: query(store, "PRAGMA application_id = 0"), "not a calib"),
        (lambda store: store.write_text("not a database " * 99), "damaged"),
        (lambda store: os.truncate(store, store.stat().st_size // 2), "damaged"),
        (
            lambda s: s.write_bytes(s.read_bytes().replace(b"E TABLE seen", b"E \xffABLE seen")),
            "damaged",
        ),
        (overwritten("labels"), "damaged"),
        (overwritten("choices"), "damaged"),
        (lambda store: query(store, "DROP TABLE labels"), "damaged"),
        (lambda store: query(store, "DELETE FROM library"), "damaged"),
        (lambda store: query(store, "UPDATE labels SET label = 'sxme'"), "damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_untouched(media, cli, harm, message):
    lib = calib.scan(media)
    lib.label(oracle=same)
    harm(lib.store)
    before = lib.store.read_bytes(), lib.store.stat().st_mtime_ns
    shutil.copy(media / "0.png", media / "new.png")
    for arguments in (["files"], ["scan", media], ["scan", media, "--library", "media"]):
        assert message in cli(*arguments, status=2).err
    assert (lib.store.read_bytes(), lib.store.stat().st_mtime_ns) == before


def test_a_damaged_library_under_another_name_is_not_passed_over(media, work, cli):
    store = calib.scan(media, store="data/mine.sqlite").store
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.execute("UPDATE files SET kind = 'garbled'")
    assert "mine.sqlite is damaged" in cli("scan", media, status=2).err
    assert list(store.parent.glob("*.sqlite")) == [store]
    store.write_bytes(b"nothing of it is left" * 100)
    assert "mine.sqlite is damaged" in cli("scan", media).err
