"""Runs the pages of docs/tools as they are written, where their tool is installed."""

import re
import shlex
from pathlib import Path

import pytest

from tests import ROOT
from tests.io.test_importers import stash_database, write_json
from tests.making import picture

PAGES = ROOT / "docs" / "tools"
NEEDS = {"imagededup": "imagededup", "vpdq": "threatexchange"}


@pytest.mark.parametrize("page", sorted(PAGES.glob("*.md")), ids=lambda page: page.stem)
def test_a_page_ends_in_its_tools_settings(page, work, made_clips, cli):
    if page.stem in NEEDS:
        pytest.importorskip(NEEDS[page.stem], reason="it is too heavy to install for the tests")
    (work / "photos").mkdir()
    (work / "videos").mkdir()
    for name, seed, shrink in (("a", 0, 1), ("b", 0, 2), ("c", 1, 1)):
        picture(seed).reduce(shrink).save(work / f"photos/{name}.jpg")
    for source, name in (("0.mp4", "0.mp4"), ("0.mp4", "copy.mp4"), ("1.mp4", "1.mp4")):
        (work / "videos" / name).write_bytes((made_clips / source).read_bytes())
    stash_database(work / "stash-go.sqlite").close()
    write_json(
        work / "cache_similar_images_16_Gradient_Lanczos3_100.json",
        [{"path": str(work / f"photos/{name}.jpg"), "hash": [7] * 32} for name in "ab"],
    )
    (work / "immich.csv").write_text(
        'originalPath,embedding\n/data/a.jpg,"[1,0]"\n/data/b.jpg,"[1,0.1]"\n/data/c.jpg,"[0,1]"\n'
    )
    last_command = []
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(code, {})
            continue
        for _, *arguments in map(shlex.split, code.splitlines()):
            if arguments[0] == "label":
                paths = [file["path"] for file in cli("files", "--json").json]
                groups = "".join(f"{p},{Path(p).stem in ('c', '1')}\n" for p in paths)
                (work / "truth.csv").write_text(f"path,group\n{groups}")
                arguments += ["--truth", "truth.csv"]
            said = cli(*arguments).out
            last_command = arguments
    assert f"\nFor {page.stem}:" in said
    exported = cli(*last_command, "--json").json
    assert exported["certified"] and exported["settings"]
