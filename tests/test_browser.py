"""Drives `calib lab` and `calib label` in real Chromium."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import expect, sync_playwright

import calib
from tests.making import picture

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or CHROMIUM set")
PATIENCE_MS = 120_000


@contextmanager
def jupyter(scratch, *arguments):
    """Runs a calib command that starts JupyterLab, and yields a page on its first notebook."""
    scratch.mkdir()
    (scratch / "jupyter_server_config.json").write_text(
        json.dumps({"LabApp": {"expose_app_in_browser": True, "news_url": None}})
    )
    token = secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | dict.fromkeys(folders, str(scratch)) | {"JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "calib", *map(str, arguments), "--port=0", "--no-browser"]
    server = subprocess.Popen(command, env=environment)
    try:
        with sync_playwright() as playwright:
            flags = ["--disable-background-networking", "--disable-component-update"]
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
            page = browser.new_page(viewport={"width": 1300, "height": 1500})
            page.set_default_timeout(PATIENCE_MS)
            page.goto(f"http://127.0.0.1:{port_of(server, scratch)}/?token={token}")
            page.wait_for_selector(".jp-Notebook")
            page.wait_for_selector("#jupyterlab-splash", state="detached")
            yield page
    finally:
        server.terminate()
        server.wait(60)


def port_of(server, scratch):
    for _ in range(600):
        assert server.poll() is None, "JupyterLab exited"
        with suppress(StopIteration, ValueError):
            return json.loads(next(scratch.glob("jpserver-*.json")).read_text())["port"]
        time.sleep(0.2)
    raise TimeoutError("JupyterLab did not start")


def run_all(page, name):
    page.wait_for_function(
        """name => {
            const panel = window.jupyterapp?.shell.currentWidget;
            return panel?.title.label === name
                && panel.sessionContext.session?.kernel?.status === "idle";
        }""",
        arg=name,
    )
    page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")


def labeller(page):
    run_all(page, "2-label.ipynb")
    widget = page.locator(".calib-labeller").first
    widget.locator("img").first.click()
    return widget


def press(page, widget, key):
    turn = int(widget.get_attribute("data-ready"))
    page.keyboard.press(key)
    expect(widget).to_have_attribute("data-ready", str(turn + 1), timeout=PATIENCE_MS)
    return widget.get_attribute("data-pair")


def test_labelling_by_keyboard_survives_a_restart(media, tmp_path):
    for n in range(4):
        picture(0).resize((90 + n, 70)).save(media / f"<img src=x onerror=alert({n})>.png")
    cells = "jupyterapp.shell.currentWidget.model.toJSON().cells.map(c => [c.cell_type, c.source])"

    with jupyter(tmp_path / "first", "lab", media) as page:
        run_all(page, "1-scan.ipynb")
        page.get_by_text("14 pictures make 91 pairs").wait_for()
        page.get_by_role("link", name="2. Label").click()
        widget = labeller(page)
        before = page.evaluate(cells)
        pairs, texts = [], widget.inner_text()
        for key in ("s", "d", "D", "m", "u"):
            pairs.append(press(page, widget, key))
            texts += widget.inner_text()
        assert len(set(pairs)) == 5
        labels = ["same", "different", "different", "similar", "unsure"]
        assert calib.open().labels().label.tolist() == labels
        assert press(page, widget, "z") == pairs[3]
        assert page.evaluate(cells) == before
        assert widget.locator("img").count() == 2
        assert "<img src=x" in texts
        page.keyboard.press("Escape")
        assert page.evaluate("document.activeElement.classList.contains('jp-Cell')")

    with jupyter(tmp_path / "second", "label", "--precision", 0.9, "--budget", 1) as page:
        widget = labeller(page)
        assert widget.get_attribute("data-pair") == pairs[3]
        widget.get_by_role("button", name="Same picture").click()
        widget.get_by_text("this sitting's budget").wait_for()
        assert calib.open().labels().label.tolist() == [*labels[:4], "same"]


def test_videos_show_as_two_filmstrips_in_step(clips, tmp_path):
    calib.scan(clips)
    with jupyter(tmp_path / "server", "label") as page:
        widget = labeller(page)
        seen = {}
        for _ in range(4):
            strips = widget.locator(".calib-film").all()
            names = [strip.locator("figcaption").inner_text().split()[0] for strip in strips]
            seen[min(names)] = {
                name: strip.locator(".calib-still").all_inner_texts()
                for name, strip in zip(names, strips, strict=True)
            }
            assert widget.locator("img").evaluate_all("all => all.every(i => i.naturalWidth)")
            press(page, widget, "d" if "episode.mp4" in names else "s")

    for whole, cut in zip(seen["1.mp4"]["1.mp4"], seen["1.mp4"]["cut/1.mkv"], strict=True):
        assert "matches" in whole and "matches" in cut
        assert float(whole[2:6]) - float(cut[2:6]) == pytest.approx(45 / 12, abs=0.5)
    opening, _, *rest = seen["3.mp4"]["episode.mp4"]
    assert "matches" in opening and all("no match" in text for text in rest)
    assert calib.open().tune().exact
