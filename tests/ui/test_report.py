import re
import shutil
from pathlib import Path

import pytest

import calib
from tests.making import picture, same


def test_it_stands_alone_and_reads_top_down(media, work):
    lib = calib.scan(media, store=work / "<b>.sqlite")
    assert "no labels yet" in lib.report().read_text()
    lib.label(oracle=same)
    page = lib.report().read_text()
    assert "&lt;b&gt;</h1>" in page and page.index(lib.tune().notes[0]) < page.index("<h2>How")
    assert re.findall("<h2>(.*)</h2>", page) == [
        "The words in this report",
        *("How sure it is", "The hash alone", "The verified rule", "Examples at the line"),
        *("Similarity matrix", "Skipped files", "Recipe"),
    ]
    assert set(re.findall(r'(?:src|href)="(.{11})', page)) == {"data:image/"}
    plain_part = page[page.index("<h2>The hash alone") : page.index("<h2>The verified rule")]
    assert lib.tune().hash_alone.headline in plain_part
    assert page.count("<h3>The hash alone") == plain_part.count("<h3>The hash alone") == 1

    lib.label(oracle=same, hash_only=True)
    headings = re.findall("<h2>(.*)</h2>", lib.report().read_text())
    assert headings[2:4] == ["Histogram", "Precision and recall"]


@pytest.mark.filterwarnings("error::UserWarning")
def test_names_in_any_script_show_as_they_are(work):
    for name in ("写真.png", "10.00\u202fAM.jpg"):
        picture(0).save(name)
    page = calib.scan(work).report().read_text()
    assert "<li>写真.png" in page and "<li>10.00\u202fAM.jpg" in page


@pytest.mark.slow
def test_the_shared_report_has_no_thumbnail_and_no_name(media, clips, tmp_path, cli):
    folder = tmp_path / "secret-holiday"
    folder.mkdir()
    for path in [*media.rglob("*.*"), *clips.rglob("*.*")]:
        shutil.copy(path, folder / f"secret-{path.name}")
    (folder / "secret-broken.jpg").write_text("?")
    picture(0).save(folder / "secret-0.jpeg", comment="secret")
    lib = calib.scan(folder)
    for kind in lib.kinds:
        lib.label(oracle=same, kind=kind)
    full = lib.report().read_text()
    shared = Path(cli("report", "--share", "--json").json["report"]).read_text()
    assert "secret-0.png" in full and "secret-broken" in full and "image/jpeg" in full
    assert "secret" not in shared and "image/jpeg" not in shared and str(tmp_path) not in shared
    assert "1 skipped" in shared and lib.tune().headline in shared
    assert lib.report_path.read_text() == full

    # Names could also be drawn into a plot.
    for path in folder.iterdir():
        path.rename(path.with_name(path.name.replace("secret", "hidden")))
    assert calib.scan(folder).report(share=True).read_text() == shared
