"""The similarity of two pictures: their aligned pixels, and what their files say."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageFilter, ImageOps
from scipy.optimize import minimize

import calib
from calib.core.metrics.scale import Scale
from calib.core.metrics.transforms import PLAIN
from calib.core.recipes.files import describe_file
from calib.core.recipes.registry import recipe_named
from calib.core.verifiers.pixels.comparison import alignment, compare
from calib.core.verifiers.pixels.reasons import similarity_text
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS, features_of, similarity_of
from calib.stats.fitting import Belief, fit_weights
from tests.making import captioned, in_screenshot, photo, picture, scene

PAIR = np.array([[0, 1]])


def descriptor(image, work, kind="PNG", **options):
    image.save(encoded := io.BytesIO(), kind, **options)
    (path := work / "picture").write_bytes(encoded.getvalue())
    return describe_file(path)[1]


@pytest.fixture
def compared(work):
    def run(a, b, recipe="phash"):
        both = [descriptor(image, work) for image in (a, b)]
        one, other = (
            compare(both, p, recipe_named(recipe).metric.options) for p in (PAIR, 1 - PAIR)
        )
        assert one == other
        return one[0]

    return run


def taken(second, fraction=None):
    exif = Image.Exif()
    shot = exif.get_ifd(ExifTags.IFD.Exif)
    shot[ExifTags.Base.DateTimeOriginal] = second
    if fraction:
        shot[ExifTags.Base.SubsecTimeOriginal] = fraction
    return {"kind": "JPEG", "exif": exif}


@pytest.mark.parametrize("seed", range(3))
def test_light_edits_align_and_other_pictures_do_not(compared, seed):
    whole = scene(seed)
    tilted = whole.rotate(3, Image.BICUBIC).crop((12, 10, 308, 230))
    for copy in (whole.crop((14, 4, 312, 228)), tilted, whole.reduce(2)):
        assert compared(whole, copy)["pixels"] < 0.01
    assert compared(whole, scene(seed + 10))["pixels"] > 0.5


def test_a_small_change_shows_in_the_worst_part_and_a_new_colour_in_the_colour(compared):
    changed = scene(0)
    changed.paste(scene(1).crop((0, 0, 30, 30)), (125, 92))
    result, shrunk = compared(scene(0), changed), compared(scene(0), scene(0).reduce(2))
    assert result["pixels"] < 0.03 and result["worst_part"] > 0.3 > 0.05 > shrunk["worst_part"]
    assert compared(scene(0), scene(0).convert("L"))["colour"] > 10 > shrunk["colour"]


@pytest.mark.parametrize("turn", list(Image.Transpose))
def test_a_recipes_transforms_align_pictures_too_small_for_patches(compared, turn):
    icon = scene(0).resize((32, 24), Image.LANCZOS)
    copy = ImageOps.expand(icon.transpose(turn), 4, "white")
    assert compared(icon, copy, "phash+mirror+turns+borders")["pixels"] < 0.05
    assert compared(icon, copy)["pixels"] > 0.3


@pytest.mark.parametrize("seed", [0, 2, 10])
def test_patches_align_heavy_crops_mirrors_and_any_rotation(compared, seed):
    whole = scene(seed)
    crop, turned = whole.crop((100, 20, 292, 164)), whole.rotate(37, Image.BICUBIC, expand=True)
    for copy in (crop, turned, ImageOps.mirror(crop), ImageOps.expand(crop, 40, "white")):
        assert compared(whole, copy)["pixels"] < 0.03


def test_the_alignment_takes_each_place_to_the_same_place_either_way_round(work):
    whole = scene(0)
    crop = ImageOps.mirror(whole.crop((80, 24, 288, 192)))
    first, second = (descriptor(image, work) for image in (crop, whole))
    x, y, depth = alignment(first, second, PLAIN) @ [[0, 1], [0, 1], [1, 1]]
    assert [*(x / depth), *(y / depth)] == pytest.approx([0.9, 0.25, 0.1, 0.8], abs=0.01)
    there_and_back = alignment(second, first, PLAIN) @ alignment(first, second, PLAIN)
    assert there_and_back / there_and_back[2, 2] == pytest.approx(np.eye(3))
    assert alignment(first, descriptor(scene(1), work), PLAIN) is None


def saved(image, quality):
    image.save(encoded := io.BytesIO(), "JPEG", quality=quality)
    return encoded.getvalue()


STARTING = calib.Config(calib.Rule("phash+patches", 16, 0.5, weights=STARTING_WEIGHTS))
EDITS = {
    "captioned": lambda image: captioned(image, "when the train is late"),
    "in a screenshot": in_screenshot,
    "cropped, in a screenshot": lambda image: in_screenshot(image.crop((30, 20, 290, 220))),
    "squeezed": lambda image: image.resize((200, 240)),
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(2.5)),
    "grey and cropped": lambda image: image.convert("L").crop((60, 0, 320, 200)),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("seed", range(3))
def test_the_starting_weights_match_a_copy_and_not_another_photo_edited_alike(edit, seed):
    copy, other = (saved(EDITS[edit](photo(n)), 70) for n in (seed, seed + 10))
    assert STARTING.matches(saved(photo(seed), 90), copy) and not STARTING.matches(copy, other)


@pytest.mark.parametrize("seed", range(3))
def test_the_starting_weights_tell_two_jokes_on_one_picture_apart(seed):
    one, other = (captioned(photo(seed), text) for text in ("me on a monday", "why not both"))
    assert not STARTING.matches(saved(one, 90), saved(other.resize((280, 210)), 70))


@pytest.mark.parametrize("size", [(160, 120), (4, 4), (3000, 3), (2, 900)])
@pytest.mark.parametrize("mode", ["RGB", "L", "P", "RGBA"])
def test_any_shape_and_mode_is_compared(compared, size, mode):
    image = picture(0).resize(size)
    assert (
        compared(
            image.convert(mode, palette=Image.Palette.ADAPTIVE), image.point(lambda v: 20 + v * 0.8)
        )["pixels"]
        < 0.03
    )


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [
        (taken("2024:06:01 12:00:01"), taken("2024:06:01 12:00:10"), True),
        (taken("2024:06:01 12:00:01", "12"), taken("2024:06:01 12:00:01", "47"), True),
        (taken("2024:06:01 12:00:01", "12"), taken("2024:06:01 12:00:01", "120"), False),
        (taken("2024:06:01 12:00:01", "12"), taken("2024-06-01T12:00:01"), False),
        (taken("2024:06:01 12:00:01"), taken("0000:00:00 00:00:00"), False),
        (taken("2024:06:01 12:00:01"), {"kind": "JPEG", "exif": b"Exif\0\0junk"}, False),
        (taken("2024:06:01 12:00:01"), {}, False),
    ],
)
def test_capture_times_differ_only_if_both_files_give_one(work, first, second, differ):
    both = [descriptor(picture(0), work, **options) for options in (first, second)]
    assert compare(both, PAIR, recipe_named("phash").metric.options)["times_differ"] == differ


def test_the_words_name_what_decided(work):
    other = scene(0)
    other.paste(scene(1).crop((0, 0, 60, 60)), (125, 92))
    shots = [(scene(0), "2024:06:01 12:00:01"), (other, "2024:06:01 12:00:02")]
    both = [descriptor(image, work, **taken(time)) for image, time in shots]
    features = features_of(
        compare(both, PAIR, recipe_named("phash").metric.options), np.zeros(1), Scale(63)
    )
    text = similarity_text(
        similarity_of(features, STARTING_WEIGHTS)[0], features[0], STARTING_WEIGHTS
    )
    assert text.startswith("similarity 0.0") and "Against a copy" in text
    assert "taken at different times" in text and "same dimensions and encoding" in text


@given(st.integers(0, 2**32), st.integers(0, 60))
def test_the_fit_is_the_likeliest_under_a_normal_prior(seed, labels):
    rng = np.random.default_rng(seed)
    features, same = rng.normal(size=(labels, 4)), rng.random(labels) < 0.5
    start, spread = rng.normal(0, 3, 4), rng.uniform(1, 4, 4)

    def cost(weights):
        errors = np.logaddexp(0, np.where(same, -1, 1) * (features @ weights)).sum()
        return errors + (((weights - start) / spread) ** 2).sum() / 2

    assert fit_weights(features, same, start, spread) == pytest.approx(
        minimize(cost, start).x, abs=0.05
    )


def test_the_most_telling_pair_is_near_the_line_and_unlike_those_labelled():
    features, labelled = np.array([[1, 0], [0, 1], [30, 0]], float), np.tile([1.0, 0], (5000, 1))
    belief = Belief.prior(np.array([0.5, 0.5]), np.ones(2)).fitted(labelled, np.arange(5000) < 3100)
    assert list(belief.most_telling(features, unasked=np.ones(3, bool))) == [1]
