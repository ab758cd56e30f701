import os
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import calib
from calib.app.lab import install_notebooks
from calib.store.workspace import Workspace
from tests.making import same

pytestmark = pytest.mark.slow

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
EXPECTED = {
    "1-scan": ["image/png", "pictures make"],
    "2-label": ["jupyter.widget-view"],
    "3-tune": [
        "image/png",
        "certified = true",
        "jupyter.widget-view",
        "these pairs, not the library",
    ],
    "4-video": ["image/png", "jupyter.widget-view", "so this is exact", "a_in_b"],
    "5-matrix": ["image/png", "Passed: none", "Failed: "],
    "6-review": ["jupyter.widget-view", "kept", "calib label"],
    "7-recipes": ["jupyter.widget-view", "image/png", "finds the most"],
    "8-robustness": ["image/png", "not certified", "cutoff=0.6", "misses outright"],
    "9-mixed": ["image/png", "false matches", "times_differ", "Against a copy"],
}


def run(path):
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "commit it without outputs"
    NotebookClient(notebook, timeout=300).execute(cwd=os.curdir)
    return str([cell.get("outputs") for cell in notebook.cells])


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_each_runs_by_itself_on_the_sample(path, sample):
    outputs = run(path)
    assert all(text in outputs for text in EXPECTED[path.stem])


def test_tuning_a_users_folder_adds_no_labels(media, monkeypatch):
    asked = calib.scan(media).label(oracle=same).asked
    monkeypatch.setenv("CALIB_FOLDER", str(media))
    assert "known by construction" not in run(NOTEBOOKS[2])
    assert len(calib.open().labels()) == asked


def test_installing_keeps_edited_notebooks(work):
    folder = install_notebooks(Workspace(work))
    assert sorted(path.stem for path in folder.iterdir()) == sorted(EXPECTED)
    (folder / "1-scan.ipynb").write_text("mine")
    assert (install_notebooks(Workspace(work)) / "1-scan.ipynb").read_text() == "mine"
