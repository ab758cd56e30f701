"""The docs' links lead somewhere, and their worked examples run."""

import re
import shlex
from pathlib import Path

import pytest

import calib
from calib.core.recipes.image import custom, recipes
from calib.io import tools
from tests.making import hash_table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```({language})\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_modules_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    for module in re.findall(r"`(\w+/[\w/]+\.py)`", text):
        assert (ROOT / module).exists() or (ROOT / "calib" / module).exists(), module


@pytest.mark.slow
def test_the_tutorial_ends_in_a_certified_config(cli, sample):
    for language, code in blocks("tutorial.md", "python|sh"):
        if language == "python" or code.startswith("python"):
            exec(code if language == "python" else shlex.split(code)[2], {})
        else:
            for line in code.splitlines():
                cli(*shlex.split(line)[1:])
    config = calib.load_config("reports/calib-demo/config.toml")
    assert config.image.certified and config.video.certified


def test_the_developers_examples_add_a_hash_a_distance_and_an_importer(media, work, monkeypatch):
    monkeypatch.setattr(custom, "_registered", {})
    (work / "photos").symlink_to(media)
    names, made = {}, []
    for _, code in blocks("development.md", "python"):
        exec(code, names)
        made.append(names["lib"].recipe)
    assert made[:2] == ["own:bright_cells-64", "own:greys-mean_gap"]
    monkeypatch.setitem(tools.TOOLS, "twinfinder", names["TOOL"])
    foreign = recipes._FOREIGN.pattern.replace("imported", "imported|twinfinder")
    monkeypatch.setattr(recipes, "_FOREIGN", re.compile(foreign))
    lib = calib.from_hashes(hash_table(work / "theirs.csv"), source="twinfinder")
    assert calib.load_config(lib.export(th=6)).for_tool("twinfinder").settings == {"below": 7}
