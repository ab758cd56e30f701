"""No view and no failed export lets an earlier result pass for the present one."""

import pytest
from playwright.sync_api import expect

import calib
from tests.browsing import CHROMIUM, served
from tests.making import picture, same


def end_the_certificate(media):
    """Adds a copy so close that every setting matches it."""
    picture(4).save(media / "small/4.webp", lossless=True)
    calib.scan(media)


def test_the_guide_does_not_call_an_outdated_rule_certified(media):
    lib = calib.scan(media)
    lib.label(oracle=same)
    guide = lib.start()
    assert guide.take("image", "recommended")["held"]["exact"].endswith(", certified.")
    end_the_certificate(media)
    held = guide.config("image")["held"]
    assert held["exact"].endswith(", outdated.") and "1 match has come since" in held["reason"]
    assert "certified" not in held["text"]


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or CHROMIUM set")
@pytest.mark.parametrize(
    ("step", "before", "after"),
    [
        ("2 Result", "Every match was checked", "need some answers too"),
        ("4 Export", "the rule in the config", "is outdated"),
    ],
)
def test_an_open_step_of_the_guide_follows_a_rescan(media, step, before, after):
    lib = calib.scan(media)
    lib.label(oracle=same)
    lib.export()
    with served("start") as page:
        page.get_by_role("button", name=step).click()
        stage = page.locator(".calib-stage")
        expect(stage).to_contain_text(before)
        end_the_certificate(media)
        expect(stage).to_contain_text(after, timeout=30_000)
        expect(stage).not_to_contain_text(before)
        expect(stage).not_to_contain_text("very likely")


def test_an_export_that_writes_nothing_says_that_the_older_config_stays(lib, cli):
    assert "stays" not in cli("export", status=2).err
    lib.export(th=4)
    stays = f"{lib.config_path} stays as it was, with imported-64 th=4"
    assert stays in " ".join(cli("export", status=2).err.split())
    lib.label(oracle=lambda a, b: False)
    with pytest.raises(calib.NoThreshold) as refusal:
        lib.tune().export(lib.config_path)
    assert stays in str(refusal.value) and calib.load_config(lib.config_path).th == 4
