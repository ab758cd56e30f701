"""The notebooks in real JupyterLab: their keys, their controls, and a change of folder."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

import calib
from tests.browsing import CHROMIUM, await_kernel, jupyter, lab_command, labeller, press, run_all
from tests.making import picture, same

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or CHROMIUM set"),
]
NOTEBOOK = "jupyterapp.shell.currentWidget"
CELLS = f"{NOTEBOOK}.content.widgets.map(c => [c.model.type, c.model.id, c.headingCollapsed])"
SLOW_KERNEL = """
import time
get_ipython().events.register("pre_run_cell", lambda _cell: time.sleep(1))
"""
# The scripts of the first two widgets load too late for anywidget, as in a busy browser.
SLOW_SCRIPTS = """
const addressOf = URL.createObjectURL;
window.scriptsLoaded = 0;
URL.createObjectURL = (blob) => {
    if (blob.type !== "text/javascript" || window.scriptsLoaded++ >= 2) return addressOf(blob);
    const delay = "await new Promise((resolve) => setTimeout(resolve, 2500));";
    return addressOf(new Blob([delay, blob], { type: blob.type }));
};
"""


def switch_away_and_back(page, name):
    for tab in ("1-scan.ipynb", name):
        page.locator(".lm-TabBar-tab", has_text=tab).click()
        page.wait_for_function(f"name => {NOTEBOOK}.title.label === name", arg=tab)


def test_a_views_keys_never_reach_jupyterlab(media):
    for n in range(5):
        picture(0).resize((90 + n, 70)).save(media / f"more-{n}.png")
    with jupyter(media, height=1600) as page:
        await_kernel(page, "1-scan.ipynb")
        run_all(page, "2-label.ipynb")
        widget = labeller(page)
        lib = calib.open()
        holding = widget.get_by_text("The keys work here")
        widget.get_by_text("Click here").click()
        cells = page.evaluate(CELLS)
        press(page, widget, "o")
        press(page, widget, "s")

        switch_away_and_back(page, "2-label.ipynb")
        expect(holding).to_be_visible()
        for key in "ddm":
            press(page, widget, key)
        assert sorted(lib.labels().label) == ["different", "different", "same", "similar"]

        for _ in range(3):
            page.keyboard.press("Tab")
            assert widget.locator("button:focus").count() == 1
            page.keyboard.press("a")
        press(page, widget, "z")
        assert page.evaluate(CELLS) == cells and len(lib.labels()) == 3

        # The cell's own margin, and saving, leave the keys with the view.
        page.locator(".jp-Cell.jp-mod-active:visible .jp-InputPrompt").click()
        page.keyboard.press("Control+s")
        page.get_by_text("Saving completed").wait_for()
        press(page, widget, "s")

        page.keyboard.press("Escape")
        expect(widget.get_by_text("Click here")).to_be_visible()
        page.keyboard.press("b")
        page.wait_for_function(f"{CELLS}.length === {len(cells) + 1}")
        assert len(lib.labels()) == 4

        run_all(page, "3-tune.ipynb")
        explorer = page.locator(".calib-explorer")
        explorer.get_by_role("slider", name="th").click()
        explorer.get_by_role("slider", name="th").fill("6")
        cells = page.evaluate(CELLS)
        for key, th in (("ArrowLeft", 5), ("ArrowLeft", 4), ("ArrowRight", 5), ("ArrowUp", 6)):
            page.keyboard.press(key)
            expect(explorer).to_have_attribute("data-setting", f"th={th}")
        switch_away_and_back(page, "3-tune.ipynb")
        page.keyboard.press("ArrowLeft")
        expect(explorer).to_have_attribute("data-setting", "th=5")
        explorer.get_by_text("Files flagged").click()
        page.keyboard.press("ArrowLeft")
        expect(explorer).to_have_attribute("data-setting", "th=4")
        assert page.evaluate(CELLS) == cells

        active = page.evaluate(f"{NOTEBOOK}.content.activeCellIndex")
        page.keyboard.press("Shift+Enter")
        page.wait_for_function(f"{NOTEBOOK}.content.activeCellIndex === {active + 1}")


def test_run_all_leaves_the_views_alive_and_current_after_a_slow_start(media, work, monkeypatch):
    calib.scan(media).label(oracle=same)
    (work / "slow.py").write_text(SLOW_KERNEL)
    monkeypatch.setenv("PYTHONSTARTUP", str(work / "slow.py"))
    with jupyter(media, height=2400) as page:
        page.evaluate(f"() => {{ {SLOW_SCRIPTS} }}")
        run_all(page, "3-tune.ipynb")
        page.get_by_text("report.html").wait_for(state="attached")
        await_kernel(page, "3-tune.ipynb")

        controls = page.locator(".calib-controls")
        controls.get_by_label("Value of the target").fill("0.8")
        controls.get_by_label("Value of the target").press("Enter")
        expect(controls).to_contain_text("precision=0.8")
        explorer = page.locator(".calib-explorer")
        explorer.get_by_role("slider", name="th").fill("0")
        expect(explorer.locator(".calib-lists")).to_have_attribute(
            "data-setting", re.compile("th=0")
        )
        page.wait_for_timeout(2500)  # a view asks every two seconds whether it is out of date
        expect(explorer.get_by_text("out of date")).to_be_hidden(timeout=1)
        assert page.locator(".calib-problem").all_text_contents() == ["", ""]
        assert page.evaluate("scriptsLoaded") >= 4, "two widgets, and two in place of the deaf"


def test_the_controls_and_the_picker_and_then_another_folder_of_the_same_name(
    media, tmp_path, command
):
    first = shutil.copytree(media, tmp_path / "a" / "Pictures")
    second = shutil.copytree(media / "small", tmp_path / "b" / "Pictures")
    with jupyter(first, height=2400) as page:
        run_all(page, "1-scan.ipynb")
        controls = page.locator(".calib-controls:visible")
        expect(controls).to_contain_text(str(first))
        value = controls.get_by_label("Value of the target")
        for typed, said in (("95", "Write 95% as 0.95"), ("0.8", "precision=0.8")):
            value.fill(typed)
            value.press("Enter")
            expect(controls).to_contain_text(said)
        controls.get_by_label("Recipe").select_option("dhash-16")
        controls.get_by_role("button", name="Hash with it").click()
        expect(controls).to_contain_text("to compare with dhash-16")

        run_all(page, "5-matrix.ipynb")
        expect(controls).to_contain_text("precision=0.8")
        page.get_by_text("got worse (ahash th=2)").wait_for()
        picker = page.locator(".calib-picker").first
        picker.get_by_role("button", name="Clear").click()
        for words, count in (("small 2", 1), ("2.PNG", 2)):
            picker.get_by_label("Search").fill(words)
            expect(picker.locator(".calib-offered .calib-pick img")).to_have_count(1)
            expect(picker.locator(".calib-offered")).to_contain_text("jpg" if count == 1 else "png")
            picker.locator(".calib-offered .calib-pick").click()
            expect(picker.locator(".calib-chosen .calib-pick")).to_have_count(count)
        lab_command(page, "notebook:run-all-cells")
        page.get_by_text("Passed: none of 2 cells got worse (dhash-16").wait_for()
        expect(picker.locator(".calib-chosen .calib-pick")).to_have_count(2)
        page.evaluate(f"{NOTEBOOK}.context.save()")
    assert "small/2.jpg" in Path("reports/Pictures/trial-baseline.toml").read_text()
    assert "Passed: none" in Path("notebooks/5-matrix.ipynb").read_text()

    refused = subprocess.run([*command, "lab", second], capture_output=True, text=True, timeout=90)
    assert refused.returncode == 2 and "--library OTHER" in refused.stderr
    with jupyter(second, "--library", "other", height=2400) as page:
        assert "Passed: none" not in Path("notebooks/5-matrix.ipynb").read_text()
        await_kernel(page, "1-scan.ipynb")
        run_all(page, "1-scan.ipynb")
        page.get_by_text("4 pictures make 6 pairs.").wait_for()
        expect(page.locator(".calib-controls:visible")).to_contain_text(f"other · {second}")
        expect(page.get_by_text("Library: other").first).to_be_visible()
