"""Every notebook runs to its end in a real kernel, on whatever the library holds."""

import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

import calib
from tests import ROOT
from tests.making import film, same, video

pytestmark = pytest.mark.slow

NOTEBOOKS = sorted((ROOT / "notebooks").rglob("*.ipynb"))
WIDGET = "jupyter.widget-view"
PLOT = "image/png"
THUMBNAIL = "data:image/jpeg"
PLACEHOLDERS = r"\bNone\b|NA(>|&gt;)|\bnan\b"
COMMANDS = r"(<code>|`)calib |[ >`]--[a-z]"
ON_THE_SAMPLE = {
    "1-scan": [PLOT, "pictures make", "lib.label()", "lib.label(kind=&#34;video&#34;)"],
    "2-label": ["<Labeller"],
    "3-tune": [PLOT, "certified, to", "<Explorer", THUMBNAIL],
    "4-video": [PLOT, "so this is exact", "a_in_b", "keeps its rule for pictures", THUMBNAIL],
    "5-matrix": ["<Picker", PLOT, "Passed: none", "Failed: ", "head-trimmed.mp4"],
    "review": ["<Review"],
    "mistakes": [PLOT, "repeated shots", "times_differ", "Against a copy", "misses outright"],
    "recipes": ["<Labeller", PLOT, "finds the most", "not certified"],
    "leakage": [PLOT, "files of copies have a match in originals", THUMBNAIL, "leakage.toml"],
}
OF_LABELLED_PAIRS = "these pairs, not the library"
# It follows each notebook's own cells.
VIEWS_ARE_CURRENT = """
import gc
from calib.ui.widget import Widget
for view in [view for view in gc.get_objects() if issubclass(type(view), Widget) and view.comm]:
    assert not (hasattr(view, "is_stale") and view.is_stale()), view
    view.close()
"""


def run_cells(cells):
    """Each cell's outputs. The kernel runs where JupyterLab would run it."""
    Path("notebooks").mkdir(exist_ok=True)
    Path("data").mkdir(exist_ok=True)
    notebook = new_notebook(cells=[new_code_cell(source) for source in cells])
    NotebookClient(notebook, timeout=300).execute(cwd="notebooks")
    return [cell.outputs for cell in notebook.cells]


def shown(outputs):
    """What a reader sees of them, with the kind of each. None may be an error or a red stream."""
    for output in outputs:
        assert output.output_type != "error" and output.get("name") != "stderr", output
    texts = []
    for output in outputs:
        data = output.get("data") or {"text/plain": output.text}
        texts += [*data, data.get("text/html") or data["text/plain"]]
    return "\n".join(texts)


def run_notebooks(paths=NOTEBOOKS):
    """In one kernel, whose names are wiped between them. Gives each one's text."""
    cells = []
    for path in paths:
        code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
        assert not any(cell.outputs for cell in code), "commit it without outputs"
        sources = "%reset -f", *(cell.source for cell in code), VIEWS_ARE_CURRENT
        cells += [(path.stem, source) for source in sources]
    texts = dict.fromkeys((path.stem for path in paths), "")
    for (name, _), outputs in zip(cells, run_cells(source for _, source in cells), strict=True):
        texts[name] += shown(outputs)
    for name, text in texts.items():
        words = re.sub(r'src="[^"]*"|--[\w-]+:', "", text)
        assert not re.search(PLACEHOLDERS, words) and not re.search(COMMANDS, words), name
        assert WIDGET in text
    return texts


@pytest.fixture
def lab_on(work, monkeypatch):
    """What `calib lab FOLDER` tells a kernel."""
    monkeypatch.setenv("CALIB_HOME", str(work))
    return lambda folder: monkeypatch.setenv("CALIB_FOLDER", str(folder))


@pytest.mark.usefixtures("sample", "lab_on")
@pytest.mark.parametrize(
    "names", ["1-scan 2-label 3-tune 4-video 5-matrix review mistakes", "recipes leakage"]
)
def test_on_the_sample(names):
    chosen = [path for name in names.split() for path in NOTEBOOKS if path.stem == name]
    for name, text in run_notebooks(chosen).items():
        assert [part for part in ON_THE_SAMPLE[name] if part not in text] == [], name
        assert "Skipped" not in text and "calib-demo" in text, name
        assert OF_LABELLED_PAIRS not in text and text.count("<Labeller") <= 1, name


def test_the_labelled_pairs_are_swept_once_a_table_is_imported(media, lab_on):
    lab_on(media)
    table = pd.DataFrame({"a": ["0.png", "0.png"], "b": ["small/0.jpg", "1.png"]})
    calib.scan(media).import_labels(table.assign(label=["same", "different"]))
    [text] = run_notebooks([ROOT / "notebooks" / "3-tune.ipynb"]).values()
    assert OF_LABELLED_PAIRS in text


def test_on_photos_without_labels(media, lab_on):
    lab_on(media)
    (media / "broken.jpg").write_text("not a picture")
    texts = run_notebooks()
    assert "broken.jpg" in texts["1-scan"] and "has no videos" in texts["4-video"]
    assert all("Skipped. There are no labels yet" in texts[name] for name in ("3-tune", "mistakes"))
    assert "no files under train. Its folders include small" in texts["leakage"]
    assert texts["2-label"].count("<Labeller") == 1, "there is nothing to look at again"
    assert "<Explorer" in texts["3-tune"] and "Passed: none" in texts["5-matrix"]
    assert "small/0.jpg" in Path("reports/media/trial-baseline.toml").read_text()
    assert calib.open().labels().empty and not Path("data/calib-demo").exists()


def test_on_videos_without_labels(tmp_path, lab_on):
    folder = tmp_path / "家族"
    folder.mkdir()
    for name, frames in {
        "家族旅行": film(0)[:50],
        "cut": film(0)[12:50],
        "b": film(1)[:40],
    }.items():
        video(folder / f"{name}.mp4", frames)
    lab_on(folder)
    texts = run_notebooks()
    assert all("There are no labels yet" in texts[name] for name in ("3-tune", "4-video"))
    assert "家族旅行.mp4" in texts["5-matrix"] and "Skipped" not in texts["5-matrix"]
    assert "dense-16" in texts["recipes"] and "of 3 videos" in texts["recipes"]
    assert "has no pictures" in texts["mistakes"] and calib.open().labels().empty


def test_any_notebook_gets_plain_notes_calls_a_bar_and_the_workspace(media):
    lib = calib.scan(media)
    asked = lib.label(oracle=same).asked
    lib.export(th=3)
    opening, export, note, again, advice, bar, frame = run_cells(
        [
            'import calib\nlib = calib.open("data/media.sqlite")\nlib',
            'lib.tune().export("reports/media/config.toml");',
            *["lib.label(seed=1);"] * 2,
            "print(lib.tune().advice)",
            "import calib.text.progress as p\np.QUIET_SECONDS = 0\np.NotebookBar.show, show = "
            "lambda *given: (lines.append(given[1]), show(*given)), p.NotebookBar.show\n"
            f"lines = []\ncalib.scan({str(media)!r}, recipe='dhash')\nprint(lines)",
            "calib.lab_controls(lib)\nlib.files()",
        ]
    )
    assert str(lib.store) in shown(opening) and len(lib.labels()) == asked
    assert f"certified, to {lib.config_path}" in shown(export)
    assert "replaced phash th=3, not certified" in shown(export)
    assert "keeps its first seed" in shown(note) == shown(again) and ".py" not in shown(note)
    assert "`lib.export()` writes the config" in shown(advice)
    assert "Fingerprinting 0 of 10" in shown(bar) and "<progress" not in shown(bar)
    assert shown(frame).count(THUMBNAIL) == 10 and "None" not in shown(frame)


def test_a_mistake_is_still_an_error(media, lab_on):
    lab_on(media)
    cells = ["import calib\ncalib.lab_controls(lib := calib.lab_library())", "tuning = lib.tune()"]
    cells += ["tuning", "tunning", "lib.tune(precision=95)"]
    notebook = new_notebook(cells=list(map(new_code_cell, cells)))
    NotebookClient(notebook, allow_errors=True).execute()
    errors = [cell.outputs[-1].get("ename") for cell in notebook.cells]
    assert errors == [None, None, None, "NameError", "BadInput"]
