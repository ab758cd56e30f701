"""The runs that test_survival kills. Each line that they print acknowledges finished work."""

import signal
import sys
import time
from functools import partial

import calib
from calib.store import updates
from tests.making import answer_truly


def scan(folder):
    assert updates.COMMIT_SECONDS  # else the next line would change nothing
    updates.COMMIT_SECONDS = 0  # so that many kills land inside a write
    print("ready", flush=True)
    calib.scan(folder, progress=False)
    print("done", flush=True)


def label(store, pause=0):
    widget = calib.open(store).label(keep_going=True)
    print("ready", flush=True)
    for row in answer_truly(widget):
        print(row, flush=True)
        time.sleep(pause)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit none
    # Without a pause it can win every question, and another session never gets to answer.
    runs = {"scan": scan, "label": label, "label slowly": partial(label, pause=0.1)}
    runs[sys.argv[1]](sys.argv[2])
