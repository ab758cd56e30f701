"""The sample library's files."""

from pathlib import Path

import pandas as pd
import pytest

import calib
from calib.collection.ingest import SAMPLE_MARKER
from calib.core.media.synthetic.reposts import REPOSTS

pytestmark = pytest.mark.slow  # it encodes videos


def test_its_pictures_are_mostly_photographs_with_every_kind_of_repost(sample):
    paths = pd.read_csv(sample / "truth.csv").path
    pictures = paths[paths.str.endswith(".jpg")]
    assert pictures.str.contains("collage|landscape|receipt").mean() < 0.4
    for edit in REPOSTS:
        assert pictures.str.fullmatch(rf"reposts/.*-{edit}\.jpg").sum() >= 5


def test_an_older_sample_loses_its_files_but_not_the_users(sample):
    (sample / SAMPLE_MARKER).write_text("1")
    (sample / "truth.csv").write_text("path,group\noriginals/old.jpg,old\n../outside.jpg,old\n")
    files = [
        sample / name for name in ("originals/old.jpg", "originals/mine.jpg", "../outside.jpg")
    ]
    for file in files:
        file.touch()
    calib.sample_library()
    assert list(map(Path.exists, files)) == [False, True, True]
