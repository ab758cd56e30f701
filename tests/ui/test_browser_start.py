"""`calib start` and its contact sheets, in real browsers."""

import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect

import calib
from tests.browsing import (
    CHROMIUM,
    ON_SHEET,
    address_of,
    answer_screen,
    browser_page,
    labeller,
    mark_screen,
    press,
    running,
    served,
)
from tests.firefox import ENTER, FIREFOX, RIGHT, firefox_tab
from tests.making import JARGON, same, scene

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or CHROMIUM set"),
]


def at_step(page, step):
    expect(page.locator(".calib-guide")).to_have_attribute("data-step", step)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def count_different(pairs):
    """The pairs of a sheet that differ, but for its decoys. The fit asks about a few."""
    real = [pair for pair in pairs if not any(name.startswith("A check") for name in pair)]
    return sum(not same(*pair) for pair in real)


def test_from_a_folder_to_a_config_and_the_review_by_keyboard(album):
    with running(["start", album, "--no-browser"]) as (server, scratch), browser_page() as page:
        address = address_of(server, scratch)
        page.goto(address)
        widget = labeller(page)
        screens = 0
        while "calib-ended" not in widget.get_attribute("class"):
            answer_screen(page, widget, same)
            screens += 1
        assert screens <= 25
        page.set_viewport_size({"width": 400, "height": 800})
        page.keyboard.press("Enter")
        at_step(page, "result")
        step = page.locator(".calib-step")
        expect(step.locator("h3")).to_contain_text("110 of the 220 pictures look like copies")
        assert not JARGON.search(step.inner_text())
        page.get_by_text("The exact claim").click()
        assert step.inner_text().count(calib.open().tune().headline) == 1
        for title in ("The hash alone", "The verified rule"):
            section = page.locator("section", has=page.get_by_role("heading", name=title))
            expect(section.locator(".calib-chart img")).to_have_count(2)
        page.goto(address.replace("/?", "/?again&"))  # a new visit begins where the work stands
        at_step(page, "result")
        page.keyboard.press("]")
        page.wait_for_selector(".calib-card img")
        at_step(page, "explore")
        page.keyboard.press("Enter")
        at_step(page, "export")
        page.reload()
        at_step(page, "export")
        page.keyboard.press("Enter")
        page.get_by_text("The config is written").wait_for()
        plain_th = calib.open().tune().best_plain.th
        expect(step.locator("[data-role=plain]")).to_contain_text(f"With th={plain_th}, two match")
        page.keyboard.press("Enter")
        page.wait_for_selector(".calib-member img")
        at_step(page, "review")
        page.keyboard.press("e")
        expect(page.locator(".calib-tally")).to_contain_text("1 of 110 reviewed")
        said = (scratch / "log").read_text().splitlines()
        assert all(
            re.match("album is a new library|Fingerprinting|Open http|$", line) for line in said
        ), said
    config = calib.load_config("reports/album/config.toml")
    assert config.certified and calib.open().start().state()["step"] == "review"


def test_unrelated_photos_end_at_once_and_exact_copies_go_straight_to_the_review(tmp_path):
    (folder := tmp_path / "ten").mkdir()
    for n in range(10):
        scene(n).save(folder / f"{n}.jpg")
    with served("start", folder) as page:
        at_step(page, "result")
        stage = page.locator(".calib-stage")
        expect(stage).to_contain_text("No duplicates were found among the 10 pictures.")
        expect(stage).to_contain_text("That is all.")
        expect(stage.get_by_role("button")).to_have_count(0)
        expect(page.locator(".calib-steps button:enabled")).to_have_text(["2 Result"])

        for n in range(4):
            shutil.copy(folder / f"{n}.jpg", folder / f"{n} copy.jpg")
        lib = calib.scan(folder)
        page.goto(page.address.replace("/?", "/?again&"))
        at_step(page, "review")
        expect(stage.locator(".calib-group")).to_have_count(4)
        assert "threshold" not in stage.inner_text()
        stage.get_by_role("button", name="Accept all byte-identical groups").click()
        expect(stage).to_contain_text("4 marked to remove")
    assert len(lib.choices()) == 4 and lib.labels().empty


def test_one_button_leads_through_the_answers_for_a_plain_threshold_and_exports_it(album_lib):
    album_lib.label(oracle=same)
    with served("start") as page:
        at_step(page, "result")
        page.keyboard.press("Enter")
        page.locator("[data-role=plain] button").click()
        at_step(page, "label")
        page.reload()
        expect(page.locator(".calib-about")).to_contain_text("Checking the plain threshold")
        widget = labeller(page)
        while "calib-ended" not in widget.get_attribute("class"):
            answer_screen(page, widget, same)
        page.keyboard.press("Enter")
        expect(page.locator("[data-role=plain]")).to_contain_text("the rule in the config")
        rule = calib.load_config(album_lib.config_path).image
        assert rule.certified and rule.cutoff is None
        page.locator("[data-role=recommended] button").click()
        expect(page.locator("[data-role=recommended]")).to_contain_text("the rule in the config")
    assert calib.load_config(album_lib.config_path).image.weights


@pytest.mark.skipif(sys.platform != "linux", reason="reads the list of processes in /proc")
def test_ten_reloads_leave_one_process_and_an_old_tab_says_what_happened(media):
    calib.scan(media)
    with browser_page() as page:
        with running(["start", "--no-browser"]) as (server, scratch):
            address = address_of(server, scratch)
            page.goto(address)
            for _ in range(10):
                page.reload()
                labeller(page)
            threads = Path(f"/proc/{server.pid}/task").iterdir()
            assert not "".join((thread / "children").read_text() for thread in threads)
            page.goto(re.sub(r"token=\w+", "token=old", address))
            expect(page.locator("p")).to_contain_text("from an earlier run")
            page.goto(address)
            page.get_by_role("button", name="3 Explore").click()
            expect(page.locator(".calib-charts")).to_contain_text("once there are enough labels")
        expect(page.locator("#note")).to_contain_text("calib has stopped")


def test_a_sheet_by_mouse_is_confirmed_only_when_all_of_it_was_seen(album):
    lib = calib.scan(album)
    with served("label", width=400, height=700) as page:
        widget = labeller(page)
        page.keyboard.press("Enter")
        expect(widget.locator(".calib-cell").first).not_to_be_in_viewport()
        assert widget.get_attribute("data-ready") == "0"
        page.set_viewport_size({"width": 1300, "height": 1000})
        cells = widget.locator(".calib-cell")
        pairs = page.evaluate(ON_SHEET)
        for place, pair in enumerate(pairs):
            if not same(*pair):
                cells.nth(place).click()
        chosen = cells.nth(next(n for n, pair in enumerate(pairs) if same(*pair)))
        chosen.hover()
        chosen.get_by_role("button", name="Compare").click()
        expect(page.locator("dialog .calib-screen img")).to_have_count(2)
        page.keyboard.press("m")
        expect(chosen).to_contain_text("Similar shot")
        different = count_different(pairs)
        widget.get_by_role("button", name=f"{5 + different} marked").click()
        expect(widget).to_contain_text(f"{7 - different} of 8 same · 4 altered pairs found")
        labeller(page)
        page.keyboard.press("Enter")
        missed = page.locator("dialog")
        expect(missed).to_contain_text("You left 4 altered pairs unmarked")
        expect(missed.locator(".calib-part img")).to_have_count(8)
        press(page, widget, "Enter")
        expect(widget).to_contain_text("So it comes again by itself")
        expect(widget.locator(".calib-screen img")).to_have_count(2)
    assert Counter(lib.labels().label) == Counter(
        same=7 - different, different=different, similar=1
    )


def test_a_sheet_fits_a_laptop_and_its_marks_outlast_a_reload_a_change_of_step_and_undo(album_lib):
    def marks():
        labeller(page)
        return page.locator(".calib-cell").evaluate_all("all => all.map(c => c.dataset.mark)")

    def fits():
        return page.evaluate("document.documentElement.scrollHeight <= innerHeight")

    with served("start", width=1366, height=657) as page:
        mark_screen(page, labeller(page), same)
        page.keyboard.press("u")
        pairs, given = page.evaluate(ON_SHEET), marks()
        assert {"", "different", "unsure"} == set(given) and fits()
        page.keyboard.press("]")
        at_step(page, "result")
        page.keyboard.press("[")
        assert marks() == given
        page.reload()
        assert marks() == given
        press(page, labeller(page), "Enter")
        assert not any(marks()) and fits()
        press(page, labeller(page), "z")
        assert (page.evaluate(ON_SHEET), marks()) == (pairs, given)
    with served("label", "--hash-only", width=1366, height=657) as page:
        assert len(marks()) == 16 and fits()


def test_zoom_reaches_the_full_size_of_a_tall_capture(work):
    for name in ("a.jpg", "b.png"):
        scene(0).resize((400, 12000)).save(name)
    calib.scan(work)
    with served("label") as page:
        image = labeller(page).locator(".calib-screen img").first
        page.keyboard.type("+" * 8)
        expect(image).to_have_js_property("naturalHeight", 12000)
        assert 12000 <= image.evaluate("image => image.getBoundingClientRect().height") < 24000


@pytest.mark.skipif(not FIREFOX, reason="needs firefox on PATH")
def test_labelling_in_firefox(album):
    lib = calib.scan(album)
    with running(["start", "--no-browser"]) as started, firefox_tab() as tab:

        def turn(number):
            tab.wait_for(f"document.querySelector('[data-ready=\"{number}\"]')")

        tab.goto(address_of(*started))
        different = 0
        for number in range(3):
            turn(number)
            pairs = tab.evaluate(ON_SHEET)
            different += count_different(pairs)
            marks = (RIGHT if same(*pair) else f"d{RIGHT}" for pair in pairs)
            tab.press("".join(marks) + ENTER)
        for number, key in enumerate("omsz", 3):
            turn(number)
            tab.press(key)
        turn(7)
    expected = Counter(same=24 - different, different=different, similar=1)
    assert Counter(lib.labels().label) == expected
    assert lib.label().state()["labels"] == 25
