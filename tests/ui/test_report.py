import io
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageStat

import calib
from tests.browsing import CHROMIUM, browser_page
from tests.making import picture, same


def test_it_stands_alone_and_reads_top_down(media, work):
    lib = calib.scan(media, store=work / "<b>.sqlite")
    assert "no labels yet" in lib.report().read_text()
    lib.label(oracle=same)
    page = lib.report().read_text()
    assert "&lt;b&gt;</h1>" in page and page.index(lib.tune().notes[0]) < page.index("<h2>How")
    order = lib.tune().lead.found, "<dt>th</dt>", '<details class="claim">', lib.tune().headline
    assert list(map(page.index, order)) == sorted(map(page.index, order))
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


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or CHROMIUM set")
def test_on_a_dark_phone_it_is_dark_and_each_chart_has_the_whole_width(media):
    lib = calib.scan(media)
    lib.label(oracle=same)
    with browser_page(width=400, height=800, color_scheme="dark") as page:
        page.goto(lib.report().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 400
        widths = page.locator(".plot").evaluate_all("plots => plots.map((plot) => plot.width)")
        assert len(widths) == 7 and min(widths) >= 360
        for part in (page, page.locator(".plot").first):
            shades = ImageStat.Stat(Image.open(io.BytesIO(part.screenshot())).convert("L"))
            assert shades.median[0] < 50 and shades.extrema[0][1] > 180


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
