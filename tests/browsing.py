"""Starts calib's pages and JupyterLab as a user would, and opens them in real Chromium."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
PATIENCE_MS = 90_000

ON_SHEET = """[...document.querySelectorAll(".calib-cell")].map(
    (cell) => [...cell.querySelectorAll(".calib-half")].map((half) => half.dataset.name))"""

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def browser_page(*, width=1300, height=1000, **options):
    """Fails if the page raises a dialog, or asks for anything from another host."""
    strays = []

    def refuse(route):
        strays.append(route.request.url)
        route.abort()

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        page.set_default_timeout(PATIENCE_MS)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), refuse)
        page.on("dialog", lambda dialog: (strays.append(dialog.message), dialog.dismiss()))
        yield page
    assert not strays


@contextmanager
def running(arguments, environment=()):
    """Yields the command's process, and the folder that has its log and Jupyter's files."""
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w") as log:
        settings = {"expose_app_in_browser": True, "news_url": None}
        Path(scratch, "jupyter_server_config.json").write_text(json.dumps({"LabApp": settings}))
        folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        variables = os.environ | dict.fromkeys(folders, scratch) | dict(environment)
        command = [sys.executable, "-P", "-m", "calib", *map(str, arguments), "--port=0"]
        server = subprocess.Popen(command, env=variables, stderr=log)
        try:
            yield server, Path(scratch)
        finally:
            server.terminate()
            server.wait(60)


def awaited(server, scratch, find):
    """Tries `find` until it gives something, while the server is alive."""
    for _ in range(900):
        assert server.poll() is None, (scratch / "log").read_text()
        with suppress(StopIteration, ValueError, IndexError):
            return find()
        time.sleep(0.1)
    raise TimeoutError((scratch / "log").read_text())


def address_of(server, scratch):
    log = scratch / "log"
    return awaited(server, scratch, lambda: re.findall(r"Open (http\S+)", log.read_text())[0])


@contextmanager
def served(*arguments, **options):
    """Runs a command that serves one view, and yields the page."""
    with running([*arguments, "--no-browser"]) as started, browser_page(**options) as page:
        page.address = address_of(*started)
        page.goto(page.address)
        yield page


@contextmanager
def jupyter(*arguments, **options):
    """Runs `calib lab`, and yields a page on its first notebook."""
    token = secrets.token_hex()
    with (
        running(["lab", *arguments, "--no-browser"], {"JUPYTER_TOKEN": token}) as (server, scratch),
        browser_page(**options) as page,
    ):
        details = awaited(
            server, scratch, lambda: json.loads(next(scratch.glob("jpserver-*.json")).read_text())
        )
        page.goto(f"http://127.0.0.1:{details['port']}/?token={token}")
        page.wait_for_selector(".jp-Notebook")
        page.wait_for_selector("#jupyterlab-splash", state="detached")
        yield page


def lab_command(page, name, arguments=None):
    page.evaluate(
        "([name, args]) => { jupyterapp.commands.execute(name, args) }", [name, arguments or {}]
    )


def await_kernel(page, notebook):
    page.wait_for_function(
        """name => {
            const panel = window.jupyterapp?.shell.currentWidget;
            return panel?.title.label === name
                && panel.sessionContext.session?.kernel?.status === "idle";
        }""",
        arg=notebook,
    )


def run_all(page, notebook):
    lab_command(page, "docmanager:open", {"path": f"notebooks/{notebook}"})
    await_kernel(page, Path(notebook).name)
    lab_command(page, "notebook:run-all-cells")


def labeller(page):
    """The labelling view, once it takes keys."""
    widget = page.locator(".calib-labeller:visible").first
    expect(widget).to_have_attribute("data-ready", re.compile("."))
    return widget


def press(page, widget, key):
    """Presses a key that changes the question, and returns the next pair."""
    turn = int(widget.get_attribute("data-ready"))
    page.keyboard.press(key)
    expect(widget).to_have_attribute("data-ready", str(turn + 1))
    return on_screen(widget)


def on_screen(widget):
    """The names of the pair that is shown."""
    return tuple(
        widget.locator(".calib-caption .calib-name").evaluate_all("n => n.map(e => e.title)")
    )


def mark_screen(page, widget, same):
    """Marks a sheet as `same` says, by keyboard. Gives the key that then answers the screen."""
    pairs = page.evaluate(ON_SHEET)
    for pair in pairs:
        if not same(*pair):
            page.keyboard.press("d")
        page.keyboard.press("ArrowRight")
    if pairs:
        return "Enter"
    return "s" if same(*on_screen(widget)) else "d"


def answer_screen(page, widget, same):
    press(page, widget, mark_screen(page, widget, same))
