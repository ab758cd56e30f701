"""Makes small libraries use the cache, and runs a command that dies in the middle of a write."""

import os
import sqlite3
import sys
from itertools import count

from calib.app.cli import main

# With these, whatever can be kept is.
KEEP_ALL = {
    "calib.store.integrity_stamp.SMALLEST_STAMPED": 0,
    "calib.search.image.index.FEWEST_KEPT": 0,
    "calib.collection.collection.FEWEST_FRAMED": 0,
}


def die_at(commit):
    """Just before that commit of the store, or write to the cache."""
    connect, commits = sqlite3.connect, count(1)

    def step(statement):
        if statement.startswith(("COMMIT", "REPLACE INTO blobs")) and next(commits) == commit:
            os._exit(9)

    def traced(*arguments, **options):
        (connection := connect(*arguments, **options)).set_trace_callback(step)
        return connection

    sqlite3.connect = traced


if __name__ == "__main__":
    from importlib import import_module

    for name, value in (KEEP_ALL | {"calib.store.cache._LARGE_BLOB": 0}).items():
        module, _, attribute = name.rpartition(".")
        setattr(import_module(module), attribute, value)
    die_at(int(sys.argv.pop(1)))
    main()
