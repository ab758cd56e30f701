"""The review in real Chromium."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import calib
from tests.browsing import CHROMIUM, address_of, browser_page, running, served
from tests.making import photo, picture, same, snapshot
from tests.ui.test_browser import HOSTILE, shows_name_as_text

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or CHROMIUM set"),
]
UNSEEN = ".calib-thumbnail:not([data-seen]), .calib-thumbnail:empty"


def review(page):
    """Once every group is compared, and the keys work."""
    widget = page.locator(".calib-review")
    expect(widget.locator("[aria-current]")).to_have_attribute("data-role", "suggested")
    expect(widget).not_to_contain_text("omparing")
    expect(widget).to_be_focused()
    # Accept passes over a file whose thumbnail has not been on the screen.
    expect(widget.locator(".calib-thumbnail[data-seen]").nth(1)).to_be_attached()
    expect(widget.locator(".calib-thumbnail[data-seen]:empty")).to_have_count(0)
    return widget


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        page.wait_for_function("!document.querySelector('.calib-review[data-busy]')")


def cursor(page):
    return page.locator("[aria-current] .calib-name").get_attribute("title")


def card(page, name):
    return page.locator(".calib-member").filter(has=page.get_by_title(name, exact=True))


def marked(lib):
    return {path.removeprefix(f"{lib.root}/") for path in lib.choices().path}


def test_going_through_the_groups_by_keyboard_alone(tmp_path):
    media = tmp_path / "media"
    for n in range(13):
        (media / str(n)).mkdir(parents=True)
        picture(n).save(media / f"{n}/large.png")
        picture(n).reduce(2).save(media / str(n) / HOSTILE, "JPEG")
    picture(20).reduce(8).save(media / "one.jpg")
    shutil.copy(media / "one.jpg", media / "one more.jpg")
    lib = calib.scan(media)
    before = snapshot(media)
    paths = list(lib.groups(th=6).path)
    large, small = paths[::2], paths[1::2]
    with served("review", "--th", 6) as page:
        widget = review(page)
        shows_name_as_text(widget)
        expect(widget).to_contain_text("has no current certificate")
        expect(widget.locator(".calib-member").first).to_contain_text("Suggested: more detail")
        press(page, "a", "ArrowRight")
        assert cursor(page) == small[1]
        press(page, "k", "ArrowLeft", "r", "ArrowDown", "e", "ArrowRight", "r", "z")
        expect(widget).to_contain_text("3 of 14 reviewed · 2 marked to remove")

        press(page, "c")
        shows_name_as_text(page.get_by_role("dialog"))
        press(page, "Escape", "c", "d")
        expect(widget).to_contain_text("13 groups")
        assert list(lib.labels().label) == ["different"] and cursor(page) == large[4]

        press(page, "PageDown", "ArrowRight")
        assert cursor(page) == small[11]
        press(page, "ArrowLeft", "ArrowLeft")
        assert cursor(page) == small[10] and widget.get_attribute("data-page") == "1"
        press(page, "p")
        expect(widget).to_contain_text("Marked 0 spare files")
        press(page, "2")
        expect(widget.locator(".calib-group")).to_have_count(1)
        press(page, "b", "5")
        expect(widget.locator(".calib-group")).to_have_count(9)
        press(page, "1", "ArrowUp", "ArrowUp", "n")
        assert cursor(page) == large[4]

        page.reload()
        review(page)
        assert cursor(page) == large[4]
        expect(card(page, large[1])).to_have_attribute("data-choice", "remove")
    assert marked(lib) == {small[0], large[1], "one more.jpg"} and snapshot(media) == before


def test_bulk_acceptance_passes_over_what_was_never_on_the_screen(media):
    lib = calib.scan(media)
    lib.label(oracle=same)
    lib.export()
    with served("review", "--prefer", "../media/.", width=600, height=700) as page:
        expect(review(page)).not_to_contain_text("Spare:")
    with served("review", width=600, height=700) as page:
        widget = review(page)
        expect(widget).to_contain_text("is certified and current")
        expect(widget.locator("img")).to_have_count(8)
        press(page, "ArrowRight")
        expect(widget.locator("[aria-current] [data-seen]")).to_have_count(1)
        press(page, "p")
        expect(widget).to_contain_text("were not on the screen")
        assert cursor(page) in marked(lib) and len(marked(lib)) < 4


def test_with_the_server_stopped_nothing_looks_saved(media):
    lib = calib.scan(media)
    with running(["review", "--th", 6, "--no-browser"]) as started, browser_page() as page:
        page.goto(address_of(*started))
        widget = review(page)
        press(page, "a")
        started[0].terminate()
        started[0].wait(60)
        page.keyboard.press("a")
        expect(page.get_by_role("status")).to_contain_text("calib has stopped")
        expect(widget).to_have_count(0)
    assert len(marked(lib)) == 1


def test_a_second_tab_cannot_turn_keep_all_into_remove(media):
    lib = calib.scan(media)
    with served("review", "--th", 6) as page:
        one = review(page)
        tab = page.context.browser.new_page()
        # It never looks at the store by itself, as a tab in the background does not.
        tab.add_init_script("Object.defineProperty(document, 'hidden', { value: true })")
        lib.groups(th=6)
        tab.goto(page.address)
        other = review(tab)
        press(page, "e")
        press(tab, "a")
        expect(other.get_by_role("alert")).to_contain_text("changed elsewhere")
        expect(other.locator("[data-choice=keep]")).to_have_count(2)
        assert marked(lib) == set()
        press(tab, "ArrowDown", "a")
        expect(one.locator("[data-choice=remove]")).to_have_count(1)


def test_a_kept_file_that_vanishes_holds_its_copy_back(media, cli):
    calib.scan(media)
    with served("review", "--th", 6) as page:
        widget = review(page)
        card(page, "small/0.jpg").get_by_role("button", name="Remove").click()
        expect(widget).to_contain_text("1 marked to remove")
        assert cli("choices").out == f"{media / 'small/0.jpg'}\n"
        for name in ("0.png", "1.png"):
            (media / name).unlink()
        expect(card(page, "small/0.jpg")).to_contain_text("Held back, since its kept copy 0.png")
        expect(card(page, "small/1.jpg")).to_have_attribute("data-role", "suggested")
        card(page, "small/1.jpg").get_by_role("button", name="Remove").click()
        expect(widget.get_by_role("alert")).to_contain_text("gone or changed")
    result = cli("choices", "--print0")
    assert result.out == "" and "held back" in result.err


@pytest.mark.skipif(sys.platform != "linux", reason="the bin is in a folder of the test's own")
def test_review_bin_rescan_and_review_again(media, cli, work):
    edited = picture(0)
    edited.paste(photo(7, (12, 12)), (70, 50))
    edited.save(media / "edited.png")
    lib = calib.scan(media)
    lib.groups(th=6)  # or the cursor stays with the file that led before the comparison
    with served("review", "--th", 6) as page:
        widget = review(page)
        for name, button in (("0.png", "Accept"), ("1.png", "Accept"), ("2.png", "Keep all")):
            group = widget.locator(".calib-group").filter(has=card(page, name))
            group.scroll_into_view_if_needed()
            expect(group.locator(UNSEEN)).to_have_count(0)
            group.get_by_role("button", name=button).click()
            expect(group).to_have_class(re.compile("calib-reviewed"))
        expect(widget).to_contain_text("3 of 4 reviewed · 2 marked to remove")

    binned = cli("choices").out.splitlines()
    environment = os.environ | {"XDG_DATA_HOME": str(work), "HOME": str(work)}
    subprocess.run(
        [Path(sys.executable).with_name("send2trash"), *binned], env=environment, check=True
    )
    picture(2).reduce(3).save(media / "new.jpg")  # so the group whose files were all kept changes
    cli("scan", media)

    with served("review", "--th", 6) as page:
        widget = review(page)
        expect(widget).to_contain_text(
            "1 of 3 reviewed · 0 marked to remove · 1 more group cleaned up"
        )
        for name in ("0.png", "edited.png", "2.png", "small/2.jpg"):
            expect(card(page, name)).to_have_attribute("data-choice", "keep")
        for reviewed in (2, 3):
            group = widget.locator(".calib-group:has([aria-current])")
            expect(group.locator(UNSEEN)).to_have_count(0)
            press(page, "a")
            expect(widget).to_contain_text(f"{reviewed} of 3 reviewed")
    assert marked(lib) == {"new.jpg", "small/3.jpg"}


@pytest.mark.parametrize("pause_ms", [0, 120])
def test_a_second_d_does_not_label_the_next_group(media, pause_ms):
    lib = calib.scan(media)
    with served("review", "--th", 6) as page:
        widget = review(page)
        press(page, "ArrowRight")
        page.keyboard.press("d")
        page.wait_for_timeout(pause_ms)
        page.keyboard.press("d")
        expect(widget.get_by_role("alert")).to_contain_text("the second did nothing")
        assert len(lib.labels()) == 1
        press(page, "ArrowRight", "d")
        expect(widget).to_contain_text("2 groups")


def test_the_page_box_takes_its_own_digits(work):
    for n in range(12):
        picture(n).reduce(4).save(f"{n}.png")
        picture(n).reduce(8).save(f"{n}.jpg")
    calib.scan(work)
    with served("review", "--th", 12) as page:
        widget = review(page)
        widget.get_by_label("Page").select_text()
        page.keyboard.type("2")
        page.keyboard.press("Enter")
        expect(widget).to_have_attribute("data-page", "2")
        expect(widget.locator(".calib-tools [aria-pressed=true]")).to_contain_text("All")
        expect(widget).to_be_focused()


def test_accept_says_why_it_waits_for_the_pictures(media):
    lib = calib.scan(media)
    lib.groups(th=6)
    with running(["review", "--th", 6, "--no-browser"]) as started, browser_page() as page:
        page.add_init_script("Image.prototype.decode = () => new Promise(() => {})")
        page.goto(address_of(*started))
        expect(page.locator(".calib-review")).to_be_focused()
        expect(page.locator(".calib-review")).not_to_contain_text("omparing")
        press(page, "a")
        expect(page.locator(".calib-written")).to_contain_text("have not been on the screen")
    assert marked(lib) == set()
