"""The runs that test_survival kills. Each line that they print acknowledges finished work."""

import signal
import sys

import calib
from calib.storage import batches
from tests.making import press, same, shown


def scan(folder):
    assert batches.COMMIT_SECONDS  # else the next line would change nothing
    batches.COMMIT_SECONDS = 0  # so that many kills land inside a write
    print("ready", flush=True)
    calib.scan(folder, progress=False)
    print("done", flush=True)


def label(store):
    widget = calib.open(store).label(keep_going=True)
    print("ready", flush=True)
    while pair := shown(widget):
        answer = "same" if same(*pair) else "different"
        press(widget, answer)
        print(",".join([*sorted(pair), answer]), flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs inherit none
    {"scan": scan, "label": label}[sys.argv[1]](sys.argv[2])
