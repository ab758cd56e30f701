"""What the notebooks rest on: their copies, the workspace, and tables."""

import json
import re
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

import calib
from calib.app.lab.notebooks import digest_of, install_notebooks
from calib.store.workspace import Workspace
from calib.text.commands import Audience, addressing
from tests import ROOT
from tests.making import same

RESULT = {"output_type": "stream", "name": "stdout", "text": "a result"}


def rewrite(path, change):
    notebook = json.loads(path.read_text())
    change(notebook)
    path.write_text(json.dumps(notebook))


def run(notebook):
    notebook["cells"][1].update(outputs=[RESULT], execution_count=1)
    notebook["cells"].append({"cell_type": "code", "source": [], "outputs": [], "metadata": {}})


def edit(notebook):
    notebook["cells"][0]["source"].append("my words")


def make_older(notebook):
    notebook["cells"][0]["source"].append("older words")
    notebook["metadata"]["calib"]["cells"] = digest_of(notebook)


def test_copies_follow_an_upgrade_keep_edits_and_lose_another_librarys_results(media, work, lib):
    scanned = calib.scan(media)
    workspace = Workspace(work)
    folder = install_notebooks(workspace, scanned)
    ran, edited, older, both, broken, *_ = sorted(folder.glob("*.ipynb"))
    for path, changes in {
        ran: [run],
        edited: [run, edit],
        older: [make_older, run],
        both: [make_older, run, edit],
    }.items():
        for change in changes:
            rewrite(path, change)
    broken.write_text("mine")
    mine = Path(shutil.copy(ran, folder / "mine.ipynb"))

    def having(words):
        return {path for path in folder.glob("*.ipynb") if words in path.read_text()}

    for _ in range(2):
        install_notebooks(workspace, scanned)
        assert having("a result") == {ran, edited, both, mine} and having("older words") == {both}
    install_notebooks(workspace, lib)
    assert having("a result") == {mine} and having("my words") == {edited, both}
    assert broken.read_text() == "mine"


def test_a_copy_from_before_the_stamp_is_known_by_its_digest(lib, work, monkeypatch):
    path = install_notebooks(Workspace(work), lib) / "1-scan.ipynb"
    new = path.read_text()
    old = {"cells": [{"cell_type": "markdown", "source": "old"}], "metadata": {}}
    known = work / "known.txt"
    monkeypatch.setattr("calib.app.lab.notebooks._UNSTAMPED", known)
    for digests, replaced in (("other", False), (f"other {digest_of(old)}", True)):
        known.write_text(digests)
        path.write_text(json.dumps(old))
        install_notebooks(Workspace(work), lib)
        assert (path.read_text() == new) == replaced


def test_a_retired_notebook_goes_unless_it_was_edited(lib, work):
    folder = install_notebooks(Workspace(work), lib)
    names = "0-start", "6-review", "9-mixed", "mine"
    ran, edited, broken, mine = (folder / f"{name}.ipynb" for name in names)
    for path in (ran, edited, mine):
        shutil.copy(folder / "more" / "review.ipynb", path)
        rewrite(path, run)
    rewrite(edited, edit)
    broken.write_text("no notebook")
    kept = {path: path.read_bytes() for path in (edited, broken, mine)}
    install_notebooks(Workspace(work), lib)
    assert not ran.exists() and {path: path.read_bytes() for path in kept} == kept


def test_the_wheel_has_every_notebook_and_their_links_lead_somewhere():
    paths = list((ROOT / "notebooks").rglob("*.ipynb"))
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert {ROOT / name for name in build["targets"]["wheel"]["force-include"]} == set(paths)
    for path in paths:
        links = re.findall(r"\]\((.+?\.ipynb)\)", path.read_text())
        assert all((path.parent / link).is_file() for link in links), path


def test_a_subfolder_finds_the_workspace(media, work, cli, monkeypatch):
    assert f"go to {work}/data/media.sqlite" in cli("scan", media).err
    labels = calib.open().label(oracle=same).labels
    below = work / "notebooks" / "drafts"
    below.mkdir(parents=True)
    monkeypatch.chdir(below)
    again = cli("scan", media, "--json")
    assert again.json["unchanged"] == 10 and "new library" not in again.err
    assert cli("export", "--json").json["config"] == str(work / "reports/media/config.toml")
    assert len(calib.open("data/media.sqlite").labels()) == labels > 0
    assert calib.scan(media, store="data/media.sqlite").last_scan.unchanged == 10
    assert calib.load_config("reports/media/config.toml").certified
    assert not any(below.iterdir())

    monkeypatch.setenv("CALIB_HOME", ".")
    assert f"no library in {below}/data" in cli("status", status=2).err
    calib.scan(media)
    monkeypatch.delenv("CALIB_HOME")
    assert calib.open().store == below / "data/media.sqlite"


def test_another_programs_database_makes_no_workspace(work, monkeypatch):
    (work / "data").mkdir()
    (work / "data/app.sqlite").write_bytes(b"SQLite format 3\0" + bytes(100))
    monkeypatch.chdir(work / "data")
    assert Workspace.current().folder == work / "data"


def test_a_table_has_whole_names_thumbnails_and_no_placeholders(media):
    long = f"$x$ <i>{'a long name ' * 8}.png"
    shutil.copy(media / "0.png", media / long)
    (media / "a-broken.jpg").write_text("no picture")
    lib = calib.scan(media)
    table = lib.show(lib.files(), rows=12)
    html = table._repr_html_()
    assert long.replace("<i>", "&lt;i&gt;") in html and long in repr(table) and "jax_ignore" in html
    assert html.count("<img") == 11 and "None" not in html + repr(table) and "media" in html
    groups = lib.show(lib.groups(th=10), rows=3)._repr_html_()
    assert "NA" not in re.sub('src="[^"]*"', "", groups) and "the first 3 of 9 rows" in groups
    assert "nothing to list" in repr(lib.show(lib.choices()))


def test_the_config_in_force_is_the_exported_one_or_else_the_customary(media):
    lib = calib.scan(media)
    with pytest.warns(calib.CalibWarning, match="customary phash th=10"):
        assert lib.config().th == 10
    lib.export(th=4)
    assert lib.config().th == 4
    calib.scan(media, recipe="dhash-16")
    with pytest.warns(calib.CalibWarning, match="customary dhash-16 th=40"):
        assert len(lib.pairs(config=lib.config())) == 4
    with pytest.raises(calib.NotApplicable, match="has no videos"):
        lib.config(kind="video")


def test_the_picker_suggests_copies_that_were_not_labelled_different(media):
    lib = calib.scan(media)
    assert sorted(file.stem for file in lib.pick().files[:6:2]) == sorted(
        file.stem for file in lib.pick().files[1:6:2]
    )
    lib.label(oracle=lambda a, b: a == "3.png" or b == "3.png")
    assert [file.stem for file in lib.pick().files[:2]] == ["3", "3"]
    assert len(lib.pick().files) == 4 and len(lib.pick(single=True).files) == 1


def test_the_picker_keeps_its_choice_while_the_files_are_there(media):
    lib = calib.scan(media)
    picker = lib.pick()
    suggested = picker.files
    picker.clear("", 0)
    assert lib.pick().files == suggested
    for card in picker.state("small")["offered"][:2]:
        picker.toggle("", 0, card["file"])
    gone, kept = picker.files
    assert calib.open().pick().files == [gone, kept] and len(lib.pick(single=True).files) == 1
    gone.unlink()
    assert calib.scan(media).pick().files == [kept]


def test_the_controls_of_one_library_agree_and_outlast_a_spoilt_file(media):
    lib = calib.scan(media)
    first = calib.lab_controls(lib)
    second = calib.lab_controls(calib.open(), kind="video")
    first.choose_target("recall", None)
    assert (second.target, second.precision, second.kind) == ({"recall": 0.9}, None, "video")
    first.choose_kind("video")
    assert first.kind == "image"  # it has no videos
    for spoilt in ("[", "[]", '{"target": {"precision": 7}}', '{"target": {"hash_only": true}}'):
        (lib.reports / ".controls.json").write_text(spoilt)
        assert (first.kind, first.target) == ("image", {"precision": 0.95})


def test_the_tradeoff_plot_has_the_recommended_point_even_without_a_recall(lib):
    lib.label(oracle=same, precision=0.8, budget=30)
    tuning = lib.tune(precision=0.8)
    assert tuning.certified and not tuning.rates.recall.useful[tuning.setting]
    ax = tuning.plot_tradeoff()
    row = tuning.curve.loc[tuning.setting]
    [ring] = [line for line in ax.lines if line.get_label().startswith("recommended")]
    [[recall, precision]] = ring.get_xydata()
    assert row.recall_low < recall < row.recall_high and np.isfinite(precision)
    assert "somewhere on the bar" in ring.get_label()
    assert ax.get_ylim()[0] < precision < ax.get_ylim()[1]


def test_a_tuning_explains_each_column_of_its_curve(media):
    lib = calib.scan(media)
    lib.label(oracle=same)
    for column in lib.tune().curve:
        name = re.sub(r"_(low|high)$", "", column.removesuffix("_without_group"))
        assert f"`{name}`" in calib.Tuning.__doc__


def test_in_a_notebook_only_the_labelling_view_estimates_the_work(lib):
    lib.label(oracle=same, budget=20)
    estimate = r"\d more (label|answer)"
    assert re.search(estimate, lib.tune().advice)
    with addressing(Audience(python=True)):
        page = lib.tune()._repr_html_()
    assert "more labels" in page.lower() and not re.search(estimate, page)


def test_an_export_says_what_it_replaced(lib, cli):
    assert "replaced" not in cli("export", "--th", 4).err + cli("export", "--th", 4).err
    assert "replaced imported-64 th=4, not certified" in cli("export", "--th", 6).err
    lib.label(oracle=same)
    explorer = lib.explore()
    said = explorer.export(explorer.state()["recommended"])
    assert f", certified, to {lib.config_path}" in said and "replaced imported-64 th=6" in said
