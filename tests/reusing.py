"""Makes costly files and stores once in a run, and gives each test a copy."""

import fcntl
import os
import shutil
from pathlib import Path

import calib
from calib.collection.snapshot import Snapshot
from calib.store.catalog import read_catalog
from calib.store.database import Database


def made_once(tmp_path_factory, name, make):
    """A folder that `make` has filled. All the processes of a run share it, and must only read."""
    base = tmp_path_factory.getbasetemp()
    shelf = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "made-once"
    folder, finished = shelf / name, shelf / f"{name}.finished"
    shelf.mkdir(exist_ok=True)
    with (shelf / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)  # what a failed attempt left
            folder.mkdir()
            make(folder)
            finished.touch()
    return folder


def scanned_once(tmp_path_factory, name, media):
    """A store of those pictures without labels, whose cache has the compared pixels."""

    def scan(folder):
        lib = calib.scan(media, store=folder / f"{name}.sqlite")
        proposals = Snapshot(read_catalog(Database(lib.store))).one("image").proposals
        proposals.within(proposals.affordable_radius)

    return made_once(tmp_path_factory, f"{name}-store", scan) / f"{name}.sqlite"


def copy_store(store, target):
    """Copies a store and its cache."""
    target = Path(target)
    target.parent.mkdir(exist_ok=True)
    shutil.copy(store.with_suffix(".cache"), target.with_suffix(".cache"))
    return shutil.copy(store, target)


def library_of_copy(store, media):
    """The library that a scan of `media` would make, given a store of the same files elsewhere."""
    copy = copy_store(store, f"data/{media.name}.sqlite")
    lib = calib.scan(media, store=copy, replace=True)
    assert lib.last_scan.hashed == 0
    return lib
