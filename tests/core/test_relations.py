"""How one picture lies on another, given their true alignment."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from skimage import data

import calib
from calib.core.media.synthetic.reposts import REPOSTS
from calib.core.verifiers.pixels.outlines import area, common_outline
from calib.core.verifiers.pixels.phrases import relation_text
from calib.core.verifiers.pixels.relations import CopyKind, relate

PHOTO = Image.fromarray(data.coffee())  # 600 × 400
MIRROR = np.array([[-1.0, 0, 1], [0, 1, 0], [0, 0, 1]])
CLOCKWISE = np.array([[0.0, -1, 1], [1, 0, 0], [0, 0, 1]])


def into(size, box):
    """The alignment of a picture that fills `box` of one with that `size`."""
    left, top, right, bottom = np.divide(box, 2 * size)
    return np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]])


def related(first, second, alignment):
    greys = [np.asarray(picture.convert("L").resize((96, 96))) for picture in (first, second)]
    return relate(alignment, [first.size, second.size], greys)


def cropped(box):
    return PHOTO.crop(box), np.linalg.inv(into(PHOTO.size, box))


def framed(size, box, *, text=""):
    page = Image.new("RGB", size, "white")
    page.paste(PHOTO.resize((box[2] - box[0], box[3] - box[1])), box[:2])
    ImageDraw.Draw(page).text((10, 4), text, "black", font_size=28)
    return page, into(size, box)


def tilted(degrees):
    turn = np.radians(degrees)
    in_pixels = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    alignment = np.eye(3)
    alignment[:2, :2] = in_pixels * PHOTO.size / np.reshape(PHOTO.size, (2, 1))
    alignment[:2, 2] = 0.5 - alignment[:2, :2] @ [0.5, 0.5]
    box = 100, 80, 500, 320
    return PHOTO.rotate(-degrees).crop(box), cropped(box)[1] @ alignment


CROP, ONTO_CROP = cropped((60, 40, 460, 340))
COPIES = {
    "": (PHOTO.reduce(2), np.eye(3)),
    "B is a crop of A": (CROP, ONTO_CROP),
    "B is A, mirrored": (ImageOps.mirror(PHOTO), MIRROR),
    "B is a crop of A, mirrored": (ImageOps.mirror(CROP), MIRROR @ ONTO_CROP),
    "B is A, turned on its side": (PHOTO.rotate(-90, expand=True), CLOCKWISE),
    "B is A, upside down": (PHOTO.rotate(180), CLOCKWISE @ CLOCKWISE),
    "B is a crop of A, tilted by 7°": tilted(7),
    "B is A, squeezed": (PHOTO.resize((400, 400)), np.eye(3)),
    "B is A, framed or captioned": framed((600, 470), (0, 70, 600, 470), text="Monday again"),
    "B is A, inside a screenshot": framed((390, 844), (0, 200, 390, 460), text="Photo feed\n9:41"),
}


@pytest.mark.parametrize("words", COPIES)
def test_an_edit_is_named_whichever_picture_comes_first(words):
    copy, alignment = COPIES[words]
    forward = related(PHOTO, copy, alignment)
    backward = related(copy, PHOTO, np.linalg.inv(alignment))
    assert relation_text(forward, ("A", "B")) == words
    assert backward.kinds == forward.kinds
    assert backward.surroundings == forward.surroundings[::-1]
    assert bool(forward.kinds) == bool(words)


def test_a_crop_is_outlined_in_its_original():
    relation = related(PHOTO, CROP, ONTO_CROP)
    corners = relation.outlines[0] * PHOTO.size
    assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx([60, 40, 460, 340])
    assert relation.shares == pytest.approx((0.5, 1))
    assert relation.part == 1
    assert [kind.plural for kind in relation.kinds] == ["crops"]


def test_turns_count_clockwise():
    assert related(PHOTO, PHOTO.rotate(-90, expand=True), CLOCKWISE).quarter_turns == 1
    assert related(PHOTO, *tilted(-5)).tilt == pytest.approx(-5)


def test_a_screens_shape_alone_makes_no_screenshot():
    bars = framed((360, 640), (0, 200, 360, 440))
    assert related(PHOTO, *bars).kinds == (CopyKind.FRAMED,)
    wide, onto_wide = cropped((0, 0, 592, 333))
    assert related(wide, CROP, ONTO_CROP @ np.linalg.inv(onto_wide)).kinds == (CopyKind.CROPPED,)


def test_two_edited_copies_are_told_against_each_other():
    def words(first, second):
        (one, onto_one), (other, onto_other) = first, second
        return relation_text(related(one, other, onto_other @ np.linalg.inv(onto_one)), ("A", "B"))

    screenshot = COPIES["B is A, inside a screenshot"]
    bars = framed((800, 400), (100, 0, 700, 400))
    assert words((CROP, ONTO_CROP), cropped((200, 100, 600, 400))) == (
        "each is a crop of one larger picture"
    )
    assert words(bars, screenshot) == (
        "they show one picture, framed or captioned and inside a screenshot"
    )


def test_perspective_and_the_sign_of_the_matrix_are_allowed_for():
    # The right half of the first lies beyond the second's horizon.
    steep = np.array([[1.0, 0, 0], [0, 1, 0], [-2, 0, 1]])
    for alignment in (steep, -steep):
        assert area(common_outline(alignment)) == pytest.approx(2 / 9)


def test_pictures_that_do_not_overlap_have_no_relation():
    assert related(PHOTO, PHOTO, np.array([[1.0, 0, 2], [0, 1, 0], [0, 0, 1]])) is None


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ("detail", "the second is a crop of the first"),
        ("mirror", "the second is the first, mirrored"),
        ("screenshot", "the second is the first, inside a screenshot"),
    ],
)
def test_explain_says_how_a_match_lies_on_its_original(work, edit, words):
    PHOTO.save("a.jpg")
    REPOSTS[edit](PHOTO, 0.6).save("b.jpg")
    lib = calib.scan(work)
    explained = lib.explain("a.jpg", "b.jpg", kind="image", cutoff=0.5)
    assert explained.startswith("They match") and f": {words}; " in explained
