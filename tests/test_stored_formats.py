"""What a released calib stored must keep opening. The dumps in stores/ are never regenerated."""

import sqlite3
from contextlib import closing
from pathlib import Path

import calib


def test_format_1_opens_with_its_labels_and_its_sample():
    with closing(sqlite3.connect("old.sqlite")) as connection:
        connection.executescript((Path(__file__).parent / "stores/format-1.sql").read_text())
    lib = calib.open("old.sqlite")
    assert len(lib.files()) == 14
    assert lib.labels().label.value_counts().to_dict() == {"same": 5, "similar": 12}
    tuning = lib.tune()
    assert (tuning.th, tuning.exact, tuning.labels) == (2, True, 17)
