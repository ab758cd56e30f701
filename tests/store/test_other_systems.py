"""Windows and macOS, by stand-ins that behave as CPython and SQLite do there."""

import os
import select
import shutil
import sqlite3
from contextlib import closing, contextmanager
from multiprocessing.connection import Connection
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest

import calib
from calib.core.store_signature import sqlite_uri
from calib.execution import processes
from tests.making import counts, same


@pytest.fixture
def marked(monkeypatch):
    """By a file's name, the further fields that its status has."""
    fields, scandir = {}, os.scandir

    class Entry:
        def __init__(self, entry):
            self.entry = entry

        def __getattr__(self, name):
            return getattr(self.entry, name)

        def stat(self, **options):
            status = self.entry.stat(**options)
            real_fields = {
                name: getattr(status, name) for name in dir(status) if name.startswith("st_")
            }
            return SimpleNamespace(**real_fields | fields.get(self.name, {}))

    @contextmanager
    def listing(folder):
        with scandir(folder) as entries:
            yield map(Entry, entries)

    monkeypatch.setattr("calib.core.media.walk.os", SimpleNamespace(scandir=listing, path=os.path))
    return fields


def test_a_junction_is_a_link_and_onedrives_folders_are_not(media, marked):
    shutil.copytree(media / "small", media / "junction")
    marked |= {"junction": {"st_reparse_tag": 0xA0000003}, "small": {"st_reparse_tag": 0x9000701A}}
    paths = calib.scan(media).files().path
    assert len(paths) == 10 and not paths.str.startswith("junction").any()


def test_online_only_files_are_counted_and_not_read_unless_asked_for(media, marked, cli):
    marked["0.png"] = {"st_file_attributes": 0x400020}
    marked["1.png"] = {"st_flags": 0x40000060}
    marked["2.png"] = {"st_file_attributes": 0x80420}  # kept on this device
    (media / ".IMG_1.HEIC.icloud").write_bytes(b"bplist00")
    said = cli("scan", media, "--json")
    assert (said.json["hashed"], said.json["skipped"]) == (8, 2) and "Skipped" not in said.err
    assert "2 online-only files" in said.err and "1 file that only iCloud has" in said.err
    assert cli("scan", media, "--download", "--json").json["hashed"] == 2


def test_labels_outlast_freeing_up_space(media, marked):
    lib = calib.scan(media)
    lib.label(oracle=same)
    labels = lib.labels()
    marked |= {path.name: {"st_file_attributes": 0x400000} for path in media.rglob("*.*")}
    with pytest.warns(calib.CalibWarning, match="10 online-only files"):
        assert counts(calib.scan(media)) == (0, 0, 10, 0)
    again = calib.scan(media, download=True)
    assert counts(again) == (0, 10, 0, 0) and again.labels().equals(labels)


def crash_on_two(task, alive):
    return os._exit(1) if task == 2 else task


def test_a_dead_workers_pipe_may_raise_when_polled(monkeypatch):
    poll = Connection.poll

    def as_on_windows(pipe, timeout=0):
        (watch := select.poll()).register(pipe)
        if any(events & select.POLLHUP for _, events in watch.poll(0)):
            raise BrokenPipeError(109, "The pipe has been ended")
        return poll(pipe, timeout)

    monkeypatch.setattr(Connection, "poll", as_on_windows)
    results = dict(processes.run_isolated(crash_on_two, [1, 2, 3], workers=1, timeout=60))
    assert results[3] == 3 and "crashed" in results[2].reason


def test_a_database_on_a_share_has_an_address_that_sqlite_takes(work):
    assert sqlite_uri(PureWindowsPath(r"C:\a b\s.db")) == "file:///C:/a%20b/s.db"
    assert sqlite_uri(PureWindowsPath(r"\\nas\share\s.db")) == "file:////nas/share/s.db"
    (work / "s #1.db").touch()
    share = PureWindowsPath(f"/{work}/s #1.db")  # here, two slashes mean one
    with closing(sqlite3.connect(f"{sqlite_uri(share)}?mode=ro", uri=True)) as connection:
        assert connection.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,)


def test_a_backslash_in_a_baseline_is_a_letter_or_windows_own(media, cli):
    odd = (media / "0.png").rename(media / "a\\b.png")
    cli("matrix", odd, media / "small/0.jpg", "--save", baseline := media / "baseline.toml")
    assert cli("check", baseline, "--json").json["passed"]
    baseline.write_text(baseline.read_text().replace("small/", "small\\\\"))
    assert cli("check", baseline, "--json").json["passed"]
