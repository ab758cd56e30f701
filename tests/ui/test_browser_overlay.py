"""The comparison lays a repost over its photo, in real Chromium."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from skimage import data

import calib
from calib.core.media.synthetic.reposts import REPOSTS
from tests.browsing import CHROMIUM, served
from tests.ui.test_browser_review import card, review

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or CHROMIUM set"),
]
EDITS = "detail", "mirror", "turn", "screenshot"


def middle_of(stage):
    """The grey levels of the middle of the stage, where the common part is shown."""
    shot = Image.open(io.BytesIO(stage.screenshot())).convert("L")
    x, y, reach = shot.width // 2, shot.height // 2, shot.height // 5
    return np.asarray(shot.crop((x - reach, y - reach, x + reach, y + reach)).reduce(4), float)


def flicker(page, stage):
    """How much the middle changes as one picture gives way to the other, in grey levels."""
    views = []
    for _ in range(2):
        page.keyboard.press("f")
        views.append(middle_of(stage))
    return abs(views[0] - views[1]).mean()


def test_each_repost_is_outlined_and_laid_over_its_photo(work):
    photo = Image.fromarray(data.coffee())
    photo.save("photo.jpg", quality=90)
    for name in EDITS:
        REPOSTS[name](photo, 0.6).save(f"{name}.jpg", quality=80)
    lib = calib.scan(work)
    lib.export(kind="image", th=10, cutoff=0.5)
    lib.groups()  # so that the review opens with its files in their final order
    with served("review") as page:
        widget = review(page)
        expect(card(page, "screenshot.jpg")).to_contain_text("Not spare: inside a screenshot")
        assert widget.locator(".calib-member").count() == 1 + len(EDITS)
        for other in widget.locator(".calib-member:not([data-role=suggested])").all():
            other.locator(".calib-thumbnail").click()
            dialog = page.locator("dialog")
            stage = dialog.locator(".calib-screens")
            expect(stage.locator("img")).to_have_count(2)
            name = other.locator(".calib-name").get_attribute("title")
            is_whole = name in ("photo.jpg", "mirror.jpg", "turn.jpg")
            assert stage.locator(".calib-outline").count() == (0 if is_whole else 1), name
            aligned = flicker(page, stage)
            page.keyboard.press("h")
            assert aligned < 5 and flicker(page, stage) > 15, name
            page.keyboard.press("Escape")
            expect(dialog).to_have_count(0)
