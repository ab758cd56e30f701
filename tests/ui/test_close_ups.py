"""A close-up shows where two pictures differ, and shows no difference between two copies."""

from random import Random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from benchmarks.screens import chat
from calib.app.demo.look_alikes import receipt
from calib.core.media.synthetic.edits import crop_hard, recompress
from calib.ui.close_ups import aligned, largest_difference, magnified, relation_between
from tests.making import photo

COPIES = {
    "shrunk": lambda picture: recompress(picture.reduce(2), 0.5),
    "cropped": lambda picture: crop_hard(picture, 0.7),
    "mirrored": ImageOps.mirror,
    "turned": lambda picture: picture.transpose(Image.Transpose.ROTATE_90),
    "in a screenshot": lambda picture: chat(picture, Random(0)),
}


def close_ups(first, second):
    pair = aligned([first, second], relation_between(first, second))
    box = largest_difference(pair).box
    parts = [magnified(picture.convert("L"), box, 24) for picture in pair.pictures]
    return box, abs(np.subtract(*parts, dtype=float))


@pytest.mark.parametrize("edit", COPIES)
def test_two_copies_look_the_same_and_a_small_change_in_one_does_not(edit):
    original = photo(3).convert("RGB")
    assert close_ups(original, COPIES[edit](original))[1].max() < 50

    changed = original.copy()
    ImageDraw.Draw(changed).circle((0.4 * changed.width, 0.6 * changed.height), 6, "black", "white")
    assert close_ups(original, COPIES[edit](changed))[1].max() > 70


def test_one_changed_price_is_found_on_a_page_that_was_scanned_a_little_askew():
    page = receipt(Random(0), 0).convert("RGB")
    other = page.copy()
    x, y = other.width - 30, 117
    ImageDraw.Draw(other).rectangle((x - 30, y - 8, x + 12, y + 8), "white")
    ImageDraw.Draw(other).text((x + 10, y), "71.11", "black", anchor="rm", font_size=14)
    other = other.rotate(1, Image.Resampling.BICUBIC, fillcolor="white")
    left, top, right, bottom = close_ups(page, other)[0]
    assert left < x / page.width < right and top < y / page.height < bottom


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (1000, 40), (50, 50)])
def test_any_shape_has_a_close_up(size):
    odd = photo(0).convert("RGB").resize(size)
    for pair in ((odd, odd), (odd, photo(1)), (photo(1), odd), (odd, Image.new("RGB", size))):
        box, _ = close_ups(*pair)
        assert box[0] < box[2] and box[1] < box[3]
