"""The runs that test_survival kills. Each line that they print acknowledges finished work."""

import signal
import sys

import calib
from calib.store import updates
from tests.making import answer_truly


def scan(folder):
    assert updates.COMMIT_SECONDS  # else the next line would change nothing
    updates.COMMIT_SECONDS = 0  # so that many kills land inside a write
    print("ready", flush=True)
    calib.scan(folder, progress=False)
    print("done", flush=True)


def label(store):
    widget = calib.open(store).label(keep_going=True)
    print("ready", flush=True)
    for row in answer_truly(widget):
        print(row, flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit none
    {"scan": scan, "label": label}[sys.argv[1]](sys.argv[2])
