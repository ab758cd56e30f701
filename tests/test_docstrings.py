"""Every public call explains its options, and its example runs."""

import doctest
import inspect
import re
import shutil

import matplotlib.pyplot as plt
import pytest
from PIL import Image

import calib
from calib.app.demo import run_demo
from docs import api
from tests.making import hash_table

PUBLIC = {name: getattr(calib, name) for name in api.public_names()}
PUBLIC |= {
    f"{name}.{member}": vars(getattr(calib, name))[member]
    for name, members in api.MEMBERS.items()
    for member in members.split()
}
RESULTS = ["Histogram", "Progress", "Tuning", "Ranking", "Robustness", "Opinion", "Status"]


def test_the_reference_is_up_to_date_and_has_every_name():
    pages = {path: path.read_text("utf-8") for path in api.DOCS.glob("reference/*.md")}
    index = api.DOCS / "api.md"
    assert pages | {index: index.read_text("utf-8")} == api.render(), "run `python -m docs.api`"
    assert set(dir(calib)) - {"__all__"} <= set(PUBLIC)
    headings = re.findall(r"(?m)^##+ `(\w+)`", "\n".join(pages.values()))
    assert sorted(headings) == sorted(name.rpartition(".")[2] for name in PUBLIC)


def test_every_call_spells_out_its_options():
    for name, thing in PUBLIC.items():
        assert thing.__doc__, name
        if inspect.isfunction(thing):
            options = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
            assert all(p.kind is not p.VAR_KEYWORD for p in options), name
            explained = re.findall(r"^(\w+)\n    \S", inspect.getdoc(thing), re.MULTILINE)
            assert explained == [p.name for p in options], name
            if name.startswith("Proposer."):  # users write these, and do not call them
                assert f"def {thing.__name__}(" in calib.register_proposer.__doc__, name
            else:
                assert ">>>" in thing.__doc__ or name.endswith(("to_frame", "to_json")), name


def test_results_share_a_summary_and_a_table():
    for name in (*RESULTS, "Matrix", "Check", "ToolSettings"):
        assert {f"{name}.summary", f"{name}.to_frame"} <= set(PUBLIC)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::calib.CalibWarning")
@pytest.mark.usefixtures("sample")
def test_the_examples_run(work):
    lib = run_demo()
    sample = calib.sample_library()
    shutil.copy(sample.folder / "originals/cat-1.jpg", "cat.jpg")
    Image.open("cat.jpg").reduce(2).save("cat-copy.jpg")
    shutil.copy(sample.video, "clip.mp4")
    hash_table(work / "hashes.csv")
    (work / "photos").mkdir()
    for file in sample.folder.glob("originals/cat-[123].jpg"):
        shutil.copy(file, "photos")
    names = {"calib": calib, "lib": lib, "same": lib.truth(sample.truth)}
    names["config"] = calib.Config(image=calib.Rule("phash", th=10))
    runner = doctest.DocTestRunner()
    for name, thing in PUBLIC.items():
        runner.run(doctest.DocTestParser().get_doctest(thing.__doc__, names, name, None, None))
        plt.close("all")
    assert runner.failures == 0 and runner.tries > 50
