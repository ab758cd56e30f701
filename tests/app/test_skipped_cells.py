"""A skipped cell leaves nothing of its last run for the next cells to use."""

import shutil

import nbformat
import pytest

import calib
from tests.app.test_notebooks import NOTEBOOKS, run_cells, shown
from tests.making import same

pytestmark = pytest.mark.slow


def test_the_leakage_notebook_exports_no_rule_for_folders_that_are_no_longer_chosen(
    media, work, monkeypatch
):
    shutil.move(media / "small", media / "test")
    (media / "train").mkdir()
    for file in list(media.glob("*.png")):
        shutil.move(file, media / "train")
    calib.scan(media).between("train", "test").label(oracle=same)
    monkeypatch.setenv("CALIB_HOME", str(work))
    monkeypatch.setenv("CALIB_FOLDER", str(media))
    [path] = [path for path in NOTEBOOKS if path.stem == "leakage"]
    first = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    second = [source.replace('"test"', '"validation"') for source in first]
    texts = list(map(shown, run_cells([*first, *second])))
    assert "leakage.toml" in "".join(texts[: len(first)])
    again = texts[len(first) + 1 :]
    assert all("Skipped" in text for text in again) and "Wrote" not in "".join(again)
    assert sum("stays as it was" in text for text in again) == 1


def test_a_skipped_cell_forgets_only_what_it_failed_to_set(media):
    calib.scan(media)
    skipped = "before = 2\ntuning = lib.tune()\nafter = [n for n in range(3)]"
    names = "print([globals().get(name) for name in ('before', 'tuning', 'after', 'n')])"
    *_, left = run_cells(
        [
            "import calib\ncalib.lab_controls(lib := calib.open())",
            "before = tuning = after = n = 1",
            skipped,
            names,
        ]
    )
    assert "[2, None, None, 1]" in shown(left)
