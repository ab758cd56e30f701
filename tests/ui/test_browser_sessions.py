"""The pages in real Chromium, while the library and its labels change under them."""

import pytest
from playwright.sync_api import expect

import calib
from tests.browsing import CHROMIUM, labeller, on_screen, press, served
from tests.making import picture, same

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or CHROMIUM set"),
]


def label_to_the_end(page):
    while pair := on_screen(widget := labeller(page)):
        press(page, widget, "s" if same(*pair) else "d")
    return widget


def add_look_alikes(media):
    for n in range(3):
        picture(4).resize((100 + n, 70)).save(media / f"other-{n}.jpg")
    return calib.scan(media)


def test_a_rescan_under_the_labelling_page_takes_its_certificate_away(media):
    calib.scan(media)
    with served("label") as page:
        widget = label_to_the_end(page)
        expect(widget.get_by_text("right often enough")).to_be_visible()
        expect(widget.get_by_text("is certified")).to_be_hidden()
        widget.get_by_text("What exactly the answers show").click()
        expect(widget.get_by_text("is certified")).to_be_visible()
        (media / "small").rename(media / "moved")
        lib = add_look_alikes(media)
        expect(widget).to_contain_text("changed elsewhere")
        expect(widget.locator(".calib-screen img")).to_have_count(2)
        expect(widget).not_to_contain_text("is certified")
        expect(label_to_the_end(page)).to_contain_text("No cutoff")
    assert lib.tune().th is None


def test_a_rescan_under_the_explorer_and_the_review(media):
    lib = calib.scan(media)
    lib.label(oracle=same)
    lib.export()
    with served("explore") as page:
        verdict = page.locator(".calib-verdict").first
        expect(verdict).to_contain_text("Every match was checked")
        add_look_alikes(media)
        expect(verdict).to_be_hidden()
        page.get_by_role("button", name="Refresh").click()
        expect(verdict).to_contain_text("need some answers too", use_inner_text=True)
    with served("review") as page:
        widget = page.locator(".calib-review")
        expect(widget).to_contain_text("is outdated")
        lib.label(oracle=same)
        page.get_by_role("button", name="Refresh").click()
        expect(widget.get_by_role("alert")).to_contain_text("is refuted")


def test_two_tabs_neither_override_nor_undo_each_other(media):
    lib = calib.scan(media)
    with served("label") as page:
        one = labeller(page)
        tab = page.context.browser.new_page()
        # It never looks at the store by itself, as a tab in the background does not.
        tab.add_init_script("Object.defineProperty(document, 'hidden', { value: true })")
        tab.goto(page.address)
        other = labeller(tab)
        assert on_screen(other) == on_screen(one)
        following = press(page, one, "s")
        assert press(tab, other, "d") == following
        expect(other).to_contain_text("answered “same” elsewhere")
        expect(other.get_by_role("button", name="Undo")).to_be_disabled()
        tab.keyboard.press("z")
        press(tab, other, "m")
        expect(one).to_contain_text("2 labels")
        assert lib.labels().label.tolist() == ["same", "similar"]
        expect(one.get_by_role("button", name="Undo")).to_contain_text("same")
        press(page, labeller(page), "z")
        expect(one).to_contain_text("Withdrew “same”")
    assert lib.labels().label.tolist() == ["similar"]


def test_a_missing_file_takes_no_answer_until_it_is_back_or_left_out(media, work):
    lib = calib.scan(media)
    with served("label") as page:
        name = on_screen(labeller(page))[0]
        for way_on in ("put back", "leave out"):
            (media / name).rename(work / "away")
            page.reload()
            widget = labeller(page)
            notice = widget.locator(".calib-row.calib-notice")
            expect(notice).to_contain_text(f"{name} cannot be shown: ")
            expect(
                widget.locator(".calib-answers button:enabled:not([data-action=switch])")
            ).to_have_count(0)
            page.keyboard.type("sdmu")
            if way_on == "put back":
                (work / "away").rename(media / name)
                expect(widget.locator(".calib-screen img")).to_have_count(2)
                expect(widget.get_by_role("button", name="Different")).to_be_enabled()
        assert name not in press(page, widget, "l") and not len(lib.labels())
        expect(widget).to_contain_text("Left out 1 file")
        expect(label_to_the_end(page)).to_contain_text("is certified")
    assert "leaves out 1 that cannot" in lib.tune().summary


def test_a_double_tap_or_click_answers_one_pair(media):
    lib = calib.scan(media)
    # Timed in the page, so that a busy machine cannot stretch the gap.
    twice = """([root, key, gap]) => new Promise((done) => {
        const tap = () => root.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        tap();
        setTimeout(() => done(tap()), gap);
    })"""
    with served("label") as page:
        widget = labeller(page)
        for turn, (key, gap) in enumerate([("s", 0), ("d", 100), ("m", 200), ("z", 100)], 1):
            page.evaluate(twice, [widget.element_handle(), key, gap])
            expect(widget).to_have_attribute("data-ready", str(turn))
        unsure = widget.get_by_role("button", name="Unsure")
        unsure.hover()
        for count in (1, 2):  # a slow double click, whose second half finds the next pair ready
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            expect(widget).to_have_attribute("data-ready", "5")
        press(page, widget, "s")
    assert lib.labels().label.tolist() == ["same", "different", "unsure", "same"]


def test_a_page_reads_a_relative_path_from_where_the_command_ran(media, work):
    (work / "my.py").write_text("import imagehash\nf = lambda image: imagehash.dhash(image)\n")
    (work / "anywidget.py").write_text("raise SystemExit")  # the folder's own code is not imported
    calib.scan(media)
    with served("recipes", "--recipe", "my.py:f", "--label") as page:
        assert len(on_screen(labeller(page))) == 2
