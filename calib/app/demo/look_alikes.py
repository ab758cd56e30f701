"""The sample library's bursts and pages: different pictures that a hash takes for copies."""

from collections.abc import Iterator
from random import Random

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageOps

from calib.app.demo.originals import HEIGHT, WIDTH, landscape
from calib.core.media.synthetic import footage

_GOODS = ("Bread", "Milk", "Apples", "Coffee", "Rice", "Soap", "Tea", "Eggs", "Butter", "Pasta")
_SHAKE_PIXELS = 20


def burst(
    rng: Random, minute: int, scene: Image.Image | None = None
) -> Iterator[tuple[Image.Image, Image.Exif]]:
    """Shots of one scene a second apart, in which a kite drifts and the hand shakes.

    Without a `scene`, one is drawn.
    """
    if scene is None:
        haze = ImageOps.fit(footage.clouds(rng), (WIDTH, HEIGHT))
        scene = ImageOps.autocontrast(Image.blend(landscape(rng), haze.convert("RGB"), 0.4))
    colour = rng.choice(("red", "navy", "black", "white"))
    noise = np.random.default_rng(rng.getrandbits(32))
    x, y = rng.uniform(40, WIDTH - 140), rng.uniform(30, HEIGHT / 2)
    for second in range(rng.randint(3, 4)):
        shot = scene.copy()
        kite = x + 26 * second, y + rng.uniform(-12, 12), 11
        ImageDraw.Draw(shot).regular_polygon(kite, 4, rotation=rng.uniform(0, 90), fill=colour)
        left, top = rng.randint(0, _SHAKE_PIXELS), rng.randint(0, _SHAKE_PIXELS)
        shot = shot.resize(
            shot.size, box=(left, top, left + WIDTH - _SHAKE_PIXELS, top + HEIGHT - _SHAKE_PIXELS)
        )
        grainy = np.asarray(shot) + noise.normal(0, 2, (HEIGHT, WIDTH, 1))
        exif = Image.Exif()
        taken = f"2024:06:01 12:{minute:02}:{second:02}"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
        yield Image.fromarray(grainy.clip(0, 255).astype(np.uint8)), exif


def receipt(rng: Random, shop: int) -> Image.Image:
    """A scanned receipt. Those of one shop differ only in their words and figures."""
    page = Image.new("L", (HEIGHT, WIDTH), "white")
    draw = ImageDraw.Draw(page)
    margin = 14 + 9 * shop
    top = 70 + 22 * (shop % 3)
    draw.rectangle((margin, 14, 130 + 20 * shop, top - 22), "#333")
    draw.text((margin + 8, 20), f"SHOP {shop + 1}", "white", font_size=20)
    for line, name in enumerate(rng.sample(_GOODS, 7)):
        draw.text((margin, top + 20 * line), name, "black", font_size=14)
        price = f"{rng.uniform(1, 30):.2f}"
        draw.text((HEIGHT - 20, top + 20 * line), price, "black", anchor="ra", font_size=14)
    draw.rectangle((100 - 18 * shop, top + 152, HEIGHT - 20, top + 180), "#999")
    return page
