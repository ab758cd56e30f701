"""Drives every view in real Chromium, in JupyterLab and as a page of its own."""

import io
import re
import socket
import sqlite3
import sys
import urllib.error
import urllib.request
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect

import calib
from tests.browsing import (
    CHROMIUM,
    address_of,
    await_kernel,
    awaited,
    browser_page,
    jupyter,
    lab_command,
    labeller,
    on_screen,
    press,
    run_all,
    running,
    served,
)
from tests.making import RATE, film, picture, same, tune, video

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or CHROMIUM set"),
]
HOSTILE = "<img src=x onerror=alert(1)>.jpg"


@pytest.fixture
def hostile(media):
    """Every pair within reach has a file of that name."""
    for n in range(4):
        (media / str(n)).mkdir()
        (media / f"small/{n}.jpg").rename(media / str(n) / HOSTILE)
    return media


def shows_name_as_text(place):
    expect(place).to_contain_text(HOSTILE)
    assert not place.locator("[onerror]").count()


def brightness(place):
    return np.asarray(Image.open(io.BytesIO(place.screenshot())).convert("L")).mean()


def click(place, name):
    place.get_by_role("button", name=name).first.click()


def seconds_shown(widget):
    """Read at one instant."""
    widget.locator("[data-time]").nth(1).wait_for()
    times = widget.locator(".calib-screen").evaluate_all("all => all.map(s => s.dataset.time)")
    return [float(time.partition(":")[2]) for time in times]


def test_in_lab_labelling_survives_a_kernel_restart_and_the_other_views_work(media, clips):
    for n in range(4):
        picture(0).resize((90 + n, 70)).save(media / f"{n}{HOSTILE}")
    for name in ("1.mp4", "cut/1.mkv"):
        (clips / name).rename(media / Path(name).name)
    cells = "jupyterapp.shell.currentWidget.model.toJSON().cells.map(c => [c.cell_type, c.source])"

    with jupyter(media, height=1500) as page:
        await_kernel(page, "1-scan.ipynb")
        run_all(page, "1-scan.ipynb")
        page.get_by_text("14 pictures make 91 pairs").wait_for()
        run_all(page, "2-label.ipynb")
        widget = labeller(page)
        widget.get_by_text("Click here").click()
        press(page, widget, "o")
        before = page.evaluate(cells)
        pairs = [on_screen(widget), *(press(page, widget, key) for key in "smudD")]
        assert len(set(pairs[:5])) == 5
        labels = ["same", "similar", "unsure", "different", "different"]
        assert calib.open().labels().label.tolist() == labels
        assert press(page, widget, "z") == pairs[4]
        for key in "efxb":
            page.keyboard.press(key)
        assert page.evaluate(cells) == before
        page.keyboard.press("Escape")
        assert page.evaluate("document.activeElement.classList.contains('jp-Cell')")

        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        click(widget, "Different")
        expect(widget.get_by_role("alert")).to_contain_text("run the cell")
        lab_command(page, "notebook:clear-all-cell-outputs")
        widget.wait_for(state="detached")
        run_all(page, "2-label.ipynb")
        labeller(page).get_by_text("Click here").click()
        assert press(page, widget, "o") == pairs[4]
        assert [press(page, widget, "Backspace") for _ in range(4)] == pairs[3::-1]
        assert not len(calib.open().labels())

        light = brightness(widget.locator(".calib-answers"))
        lab_command(page, "apputils:change-theme", {"theme": "JupyterLab Dark"})
        page.wait_for_selector('[data-jp-theme-light="false"]', state="attached")
        page.wait_for_selector("#jupyterlab-splash", state="detached")
        assert brightness(widget.locator(".calib-answers")) < 80 < 200 < light

        run_all(page, "4-video.ipynb")
        widget = labeller(page)
        widget.locator(".calib-screen").first.click()
        first, second = seconds_shown(widget)
        assert abs(first - second) == pytest.approx(45 / RATE, abs=0.16)
        press(page, widget, "s")
        assert calib.open().tune(kind="video").exact

        run_all(page, "more/review.ipynb")
        click(page.locator(".calib-review"), "Keep all")
        expect(page.locator(".calib-tally")).to_contain_text("1 of 4 reviewed")
        cells = page.locator(".jp-Cell:visible").count()
        for key, reviewed in (("ArrowDown", 1), ("e", 2), ("z", 1), ("z", 0)):
            page.keyboard.press(key)
            expect(page.locator(".calib-tally")).to_contain_text(f"{reviewed} of 4 reviewed")
        assert page.locator(".jp-Cell:visible").count() == cells
        click(page.locator(".calib-review"), "Compare closely")
        expect(page.locator("dialog .calib-screen img")).to_have_count(2)
        page.keyboard.press("f")
        expect(page.locator("dialog .calib-comparison")).to_have_attribute("data-mode", "first")
        page.keyboard.press("Escape")
        expect(page.locator(".calib-review dialog")).to_have_count(0)


def test_labelling_pictures_on_its_own_page(hostile):
    lib = calib.scan(hostile)
    with served("label", "--budget", 3, color_scheme="dark") as page:
        widget = labeller(page)
        shows_name_as_text(widget)
        assert re.search(r"160 × 120 · [\d.]+ kB", widget.inner_text())
        assert (
            "bits" not in widget.inner_html() and brightness(widget.locator(".calib-answers")) < 80
        )

        stage = widget.locator(".calib-screens")
        screens = widget.locator(".calib-screen")
        widths = "all => all.map(image => Math.round(image.getBoundingClientRect().width))"
        plain = stage.locator("img").evaluate_all(widths)
        page.keyboard.press("e")  # without a click first
        assert stage.locator("img").evaluate_all(widths) == [pytest.approx(2 * plain[0], abs=2)] * 2
        page.keyboard.press("-")
        for visible in ([True, False], [False, True], [True, False]):
            page.keyboard.press("f")
            assert [screen.is_visible() for screen in screens.all()] == visible
        flicked = brightness(stage)
        click(widget, "Difference")
        assert brightness(stage) < flicked / 4

        first = on_screen(widget)
        second = press(page, widget, "s")
        last = widget.get_by_text("Last pair: same")
        expect(last).to_have_attribute("title", re.compile(r"\d+ bits apart"))
        expect(widget.locator(".calib-comparison")).to_have_attribute("data-mode", "both")

        with closing(sqlite3.connect(lib.store, isolation_level=None)) as store:
            store.execute(
                "CREATE TRIGGER t BEFORE INSERT ON labels BEGIN SELECT RAISE(ABORT, 'no room'); END"
            )
            assert press(page, widget, "d") == second
            expect(widget.get_by_role("alert")).to_contain_text("no room")
            store.execute("DROP TRIGGER t")
        click(widget, "Different")
        expect(widget).to_contain_text("2 labels")
        expect(widget.locator(".calib-problem")).to_be_hidden()

        page.reload()
        widget = labeller(page)
        expect(widget).to_contain_text("2 labels")
        assert [press(page, widget, "z") for _ in range(2)] == [second, first]
        for _ in range(3):
            press(page, widget, "s")
        expect(widget).to_contain_text("as many questions as you asked for")
        assert press(page, widget, "k")
        assert lib.labels().label.tolist() == ["same"] * 3


def test_zooming_fetches_the_detail(work):
    for name in ("a.jpg", "b.png"):
        picture(0).resize((2400, 1800)).save(name)
    calib.scan(work)
    with served("label") as page:
        images = labeller(page).locator(".calib-screen img")
        expect(images.first).to_have_js_property("naturalWidth", 1000)
        page.keyboard.type("ee")
        for image in images.all():
            expect(image).to_have_js_property("naturalWidth", 2400)


def test_videos_that_the_browser_cannot_decode_play_in_step(work):
    video("whole.avi", film(0), codec="mpeg4")
    video(f"{HOSTILE}.avi", film(0)[40:], codec="mpeg4")
    lib = calib.scan(work)
    with served("label") as page:
        assert not page.evaluate(
            """document.createElement("video").canPlayType("video/x-msvideo")"""
        )
        widget = labeller(page)
        shows_name_as_text(widget)
        for _ in range(12):
            now = seconds_shown(widget)
            screen = widget.locator(".calib-screen").first
            expect(screen).not_to_have_attribute("data-time", f"0:{now[0]:04.1f}")
            assert abs(now[0] - now[1]) == pytest.approx(40 / RATE, abs=0.16)
        page.keyboard.press("Space")
        widget.get_by_role("slider").fill("135")
        expect(widget.locator('[data-time="0:09.0"]')).to_have_count(1)
        stage = widget.locator(".calib-screens")
        page.keyboard.press("f")
        flicked = brightness(stage)
        page.keyboard.press("x")
        assert brightness(stage) < flicked / 4

        expect(widget.locator(".calib-still img")).to_have_count(10)
        assert "✓" not in widget.inner_text()
        page.keyboard.press("h")
        assert widget.inner_text().count("✓ matches") == 10
        press(page, widget, "s")
        expect(widget).to_contain_text("is certified")
    assert lib.tune().exact


def test_the_explorer_follows_its_slider_and_exports(hostile):
    lib = calib.scan(hostile)
    lib.label(oracle=lambda a, b: a[0] == b[0] != "3", hash_only=True)
    curve = lib.tune(precision=0.7).curve
    with served("explore", "--precision", 0.7) as page:
        widget = page.locator(".calib-explorer")
        edges = []
        for th in (16, 0, 7):
            page.get_by_role("slider", name="th").fill(str(th))
            expect(widget.locator(".calib-lists")).to_have_attribute("data-setting", f"th={th}")
            precision, files, _, *counts = widget.locator(".calib-figure").all_inner_texts()
            row = curve.loc[th]
            assert float(precision) == pytest.approx(row.precision, abs=0.001)
            assert float(files) == pytest.approx(row.file_precision, abs=0.001)
            assert list(map(int, counts)) == [row.pairs, row.files_flagged, row.largest_group]
            boxes = [marker.bounding_box() for marker in widget.locator(".calib-marker").all()]
            edges.append([box["x"] + box["width"] for box in boxes])
        for far, near, between in zip(*edges, strict=True):
            assert (between - near) / (far - near) == pytest.approx(7 / 16, abs=0.02)

        shows_name_as_text(widget.locator(".calib-inside"))
        expect(widget.locator(".calib-false")).to_contain_text("labelled different")
        widget.locator(".calib-false .calib-card").click()
        shows_name_as_text(page.get_by_role("dialog"))
        page.keyboard.press("Escape")
        for certified in (False, True):
            click(widget, "Export config")
            expect(widget).to_contain_text("Wrote")
            config = calib.load_config(lib.config_path)
            wanted = lib.tune(precision=0.7).th if certified else 7
            assert (config.th, config.certified) == (wanted, certified)
            if not certified:
                click(widget, "Back to recommended")


def test_the_explorer_exports_a_verified_rule_whole(media):
    lib = calib.scan(media)
    lib.label(oracle=same)
    tuning = lib.tune()
    with served("explore") as page:
        widget = page.locator(".calib-explorer")
        expect(widget).to_have_attribute("data-setting", f"th={tuning.th}, cutoff={tuning.cutoff}")
        expect(widget.locator(".calib-terms:visible").first).to_contain_text(
            "no threshold by itself"
        )
        curves = widget.locator(".calib-chart").last
        at_first = curves.locator("img").get_attribute("src")
        page.get_by_role("slider", name="cutoff").fill("0")
        expect(widget).to_have_attribute("data-setting", f"th={tuning.th}, cutoff=0.1")
        expect(curves).to_have_attribute("aria-busy", "false")
        assert curves.locator("img").get_attribute("src") != at_first or tuning.cutoff == 0.1
        click(widget, "Export config")
        expect(widget).to_contain_text("Wrote")
    rule = calib.load_config(lib.config_path).image
    assert (rule.th, rule.cutoff, rule.weights) == (tuning.th, 0.1, tuning.weights)
    assert not rule.certified


def test_the_explorer_has_a_cutoff_for_videos(clips):
    lib = calib.scan(clips, video_recipe="dense")  # it matches the episode, by its intro
    lib.label(oracle=same)
    with served("explore") as page:
        page.get_by_role("slider", name="th").fill("5")
        for step, cutoff, mistakes in ((0, 0.2, 1), (6, 0.8, 0)):
            page.get_by_role("slider", name="cutoff").fill(str(step))
            name = f"th=10, cutoff={cutoff}"
            expect(page.locator(".calib-lists")).to_have_attribute("data-setting", name)
            pairs = len(lib.pairs(th=10, cutoff=cutoff))
            assert page.locator(".calib-figure").nth(3).inner_text() == str(pairs)
            expect(page.locator(".calib-false .calib-card img")).to_have_count(2 * mistakes)
        click(page, "Export config")
        page.get_by_text("Wrote").wait_for()
    assert str(calib.load_config(lib.config_path).video) == f"dense {name}, direction=larger"


def test_the_report_shows_names_as_text(hostile):
    (hostile / HOSTILE).touch()
    report = calib.scan(hostile).report()
    with browser_page() as page:
        page.goto(report.as_uri())
        for part in ("figure", ".matrix", "table.words"):
            shows_name_as_text(page.locator(part).first)
        assert page.locator("img").evaluate_all("all => all.every(image => image.naturalWidth)")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the list of sockets in /proc")
def test_the_page_is_on_loopback_needs_its_token_and_hands_that_to_the_browser(lib, work):
    opener = work / "browser"
    opener.write_text(f'#!/bin/sh\necho "$1" > "{work}/opened"\n')
    opener.chmod(0o755)
    (work / "opened").touch()

    with running(["label", "--recheck"], {"BROWSER": str(opener)}) as started:
        address = urlsplit(address_of(*started))
        listening = re.findall(
            rf"(\w+):{address.port:04X} \w+:0000 0A", Path("/proc/net/tcp").read_text()
        )
        assert [socket.inet_ntoa(bytes.fromhex(host)[::-1]) for host in listening] == ["127.0.0.1"]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for path in (
            "",
            "?token=wrong",
            "socket",
            "views.js",
            f"data/hashes.sqlite?{address.query}",
        ):
            with pytest.raises(urllib.error.HTTPError, match=r"40[34]"):
                direct.open(f"http://{address.netloc}/{path}")
        upgrade = {"Upgrade": "websocket", "Origin": "http://127.0.0.1:1"}
        with closing(HTTPConnection(address.netloc)) as other_site:
            other_site.request(
                "GET", f"/socket?{address.query}", None, upgrade | {"Connection": "upgrade"}
            )
            assert other_site.getresponse().status == 403

        opened = awaited(*started, lambda: (work / "opened").read_text().split()[0])
        assert "token" not in opened
        with browser_page() as page:
            page.goto(opened)
            expect(labeller(page)).to_contain_text("No answers left to check")
    assert [path.name for path in lib.store.parent.iterdir()] == ["hashes.sqlite"]


def test_labelling_videos_tells_what_their_sound_has_in_common(work):
    (work / "clips").mkdir()
    video(work / "clips/a.mp4", film(0)[:60], sound=tune(0, 5))
    video(work / "clips/b.mp4", map(ImageOps.mirror, film(0)[:60]), sound=tune(0, 5))
    calib.scan(work / "clips", video_recipe="dense+audio")
    with served("label") as page:
        expect(labeller(page)).to_contain_text("Soundtracks: the same for 5 seconds.")
        expect(labeller(page)).to_contain_text("0:05.0 of the first lines up with 0:00.0–0:05.0 of")
