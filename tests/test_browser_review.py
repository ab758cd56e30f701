"""The review in real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect

import calib
from tests.browsing import CHROMIUM, address_of, browser_page, running, served
from tests.making import picture, same, snapshot
from tests.test_browser import HOSTILE, shows_name_as_text

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or CHROMIUM set"),
]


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
    lib, before = calib.scan(media), snapshot(media)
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
