import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageDraw

import calib
from calib.core.recipes.image.recipes import RECIPES
from tests.making import picture

pillow_heif.register_heif_opener()  # so that Pillow writes HEIC


def noise(state):
    values = []
    for _ in range(32 * 32 * 3):
        state = (1664525 * state + 1013904223) % 2**32
        values.append(state >> 24)
    return np.array(values).reshape(32, 32, 3)


Y, X = np.mgrid[:32, :32]
PATTERN = np.dstack([X * X + 3 * Y, 5 * X + Y * Y, X * Y]) % 256


def of(image, name="picture.png", recipe="phash", **options):
    image.save(name, **options)
    return calib.fingerprint(name, recipe=recipe)


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        (noise(1), "5ae69c91344d4cde"),
        (noise(42), "56d927e809a2bd71"),
        (PATTERN, "7e5638205cb5dd23"),
        (np.dstack([PATTERN, 255 * (X + 2 * Y >= 40)]), "3e409da75eb1c923"),
    ],
)
def test_phash_vectors(pixels, expected):
    assert of(Image.fromarray(pixels.astype(np.uint8))).hex == expected


@pytest.mark.parametrize(
    ("recipe", "size"), [("dhash", 8), ("dhash-12", 12), ("dhash-16", 16), ("plain:dhash", 8)]
)
def test_dhash_equals_the_hand_written_loop(recipe, size):
    small, value = picture(1).convert("L").resize((size + 1, size)), 0
    for y in range(size):
        for x in range(size):
            value |= (small.getpixel((x, y)) > small.getpixel((x + 1, y))) << (y * size + x)
    assert of(picture(1), recipe=recipe).hex == f"{value:0{size * size // 4}x}"


def test_ahash_marks_the_bright_pixels():
    pixels = np.zeros((8, 8), np.uint8)
    pixels[0, :4] = pixels[7, 7] = 200
    assert of(Image.fromarray(pixels), recipe="ahash").hex == "800000000000000f"


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize(
    ("tag", "stored"),
    {
        2: "FLIP_LEFT_RIGHT",
        3: "ROTATE_180",
        4: "FLIP_TOP_BOTTOM",
        5: "TRANSPOSE",
        6: "ROTATE_90",
        7: "TRANSVERSE",
        8: "ROTATE_270",
    }.items(),
)
def test_orientation_is_applied_once(suffix, tag, stored):
    exif = Image.Exif()
    exif[274] = tag
    turned = of(picture(2).transpose(Image.Transpose[stored]), f"turned.{suffix}", exif=exif)
    assert turned.distance(of(picture(2))) <= 4


def test_plain_dhash_takes_pixels_as_stored_and_keeps_flat_pictures():
    exif = Image.Exif()
    exif[274] = 6
    tagged = of(picture(2), "tagged.png", "plain:dhash", exif=exif)
    assert tagged.hex == of(picture(2), recipe="plain:dhash").hex
    assert of(Image.new("L", (50, 50)), recipe="plain:dhash").hex == "0" * 16


@pytest.mark.parametrize(("ink", "ground"), [("black", "white"), ("white", "black")])
def test_transparency_is_flattened_on_a_ground_that_shows_it(ink, ground):
    def logo(mode, backdrop):
        image = Image.new(mode, (90, 90), backdrop)
        ImageDraw.Draw(image).polygon([(5, 20), (70, 5), (50, 85)], ink)
        return image

    assert of(logo("RGBA", (200, 30, 30, 0))).hex == of(logo("RGB", ground), "opaque.png").hex


@pytest.mark.parametrize(
    ("name", "convert"),
    [
        ("deep.png", lambda grey: Image.fromarray(np.asarray(grey).astype(np.uint16) * 4)),
        ("float.tif", lambda grey: Image.fromarray(np.asarray(grey, np.float32) / 255)),
        ("cmyk.jpg", lambda grey: grey.convert("CMYK")),
        ("large.jpg", lambda grey: grey.resize((3000, 2250))),
        ("phone.heic", lambda grey: grey.convert("RGB")),
        ("web.avif", lambda grey: grey.convert("RGB")),
        ("palette.gif", lambda grey: grey.convert("P")),
    ],
)
def test_other_encodings_of_a_picture_match_it(name, convert):
    grey = picture(3).convert("L")
    assert of(convert(grey), name).distance(of(grey)) <= 4


@pytest.mark.parametrize("recipe", [name for name in RECIPES if not RECIPES[name].as_stored])
def test_flat_pictures_match_only_their_exact_copies(recipe):
    black = of(Image.new("L", (50, 50)), recipe=recipe)
    assert black.hash is None
    assert black.distance(black) == 0
    assert black.distance(of(Image.new("L", (60, 60)), recipe=recipe)) is None


def test_two_recipes_never_meet():
    with pytest.raises(calib.RecipeMismatch, match="one recipe"):
        of(picture(0)).distance(of(picture(0), recipe="dhash"))
