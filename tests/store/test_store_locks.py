"""Closing a store's file outside SQLite would drop every lock that the process holds on it."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import calib
from calib.core.store_signature import is_store
from calib.store.database import Database
from calib.store.workspace import Workspace
from tests.making import photo

SECOND_WRITER = """
import sqlite3, sys
sqlite3.connect(sys.argv[1], timeout=0).execute("BEGIN IMMEDIATE")
"""


def is_locked(store):
    tried = subprocess.run([sys.executable, "-c", SECOND_WRITER, store], capture_output=True)
    return b"database is locked" in tried.stderr


def test_looking_for_the_workspace_keeps_a_second_writer_out(lib, work, monkeypatch):
    (below := work / "below").mkdir()
    monkeypatch.chdir(below)
    with Database(lib.store).writing():
        assert is_locked(lib.store)
        assert Workspace.current().folder == work
        assert is_locked(lib.store)
    assert not is_locked(lib.store)


def test_a_store_among_the_photos_is_not_read_as_their_companion(work):
    (folder := work / "photos").mkdir()
    photo(0, (320, 240)).save(folder / "a.jpg")
    shutil.copy(folder / "a.jpg", folder / "b.jpg")
    lib = calib.scan(folder, store=folder / "a.sqlite")
    shutil.copy(lib.store, folder / "b.sqlite")
    with Database(lib.store).writing():
        assert len(lib.groups(th=10)) == 2
        assert is_locked(lib.store)


def test_a_store_is_told_from_other_files_which_stay_as_they_are(lib, work):
    (folder := work / "odd #1?").mkdir()
    whole = lib.store.read_bytes()
    (folder / "cut.sqlite").write_bytes(whole[: len(whole) // 2])
    (folder / "empty.sqlite").touch()
    (folder / "text.sqlite").write_text("no database" * 100)
    (folder / "folder.sqlite").mkdir()
    with closing(sqlite3.connect(folder / "other.sqlite")) as other:
        other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
    before = sorted(folder.iterdir())
    assert [path.name for path in before if is_store(path)] == ["cut.sqlite"]
    assert not is_store(folder / "missing.sqlite")
    assert sorted(folder.iterdir()) == before
