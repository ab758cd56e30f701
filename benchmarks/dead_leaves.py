"""Makes up any number of small pictures with the statistics of photographs, and crowds of them.

They follow the dead leaves model: shapes of every size cover each other, under 1/f noise. Each is
drawn from its own random numbers, so no two share a part. A file's name, up to any hyphen, is its
group.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from calib.core.media.synthetic import edits

WIDTH, HEIGHT = 320, 240
LEAVES = 500
CORNERS = 7
SMALLEST_RADIUS, LARGEST_RADIUS = 5, 160
FOLDER_SIZE = 1000
# One file in so many is a copy of the one before it.
COPY_EVERY = 50
COPY_EDITS = (
    edits.recompress,
    edits.resize,
    edits.watermark,
    edits.brighten,
    edits.crop_hard,
    edits.mirror,
    edits.turn,
    edits.frame,
)
FORM_FIELDS = ("Name", "Street", "Town", "Born", "Telephone", "Account", "Amount", "Reference")


def picture(*seed: int) -> Image.Image:
    rng = np.random.default_rng(seed)
    canvas = np.full((HEIGHT, WIDTH, 3), rng.integers(60, 200, 3), np.uint8)
    tint = rng.normal(0, 15, 3)
    colours = rng.uniform(25, 230, (LEAVES, 1)) + rng.normal(tint, 14, (LEAVES, 3))
    for outline, colour in zip(_outlines(rng), colours.tolist(), strict=True):
        cv2.fillPoly(canvas, [outline], colour)
    softened = cv2.GaussianBlur(canvas, (3, 3), 0.7)
    return Image.fromarray(cv2.add(softened, cv2.merge([_noise(rng)] * 3), dtype=cv2.CV_8U))


def _outlines(rng: np.random.Generator) -> NDArray[np.int32]:
    """Irregular polygons, since discs would look the same in every picture."""
    # Radii with a density of 1/r³ give a picture that looks alike at every scale.
    radii = rng.uniform(LARGEST_RADIUS**-2, SMALLEST_RADIUS**-2, LEAVES) ** -0.5
    # So few leaves would leave gaps, so the lowest ones are large.
    radii[:20] = np.linspace(LARGEST_RADIUS, 30, 20)
    angles = np.sort(rng.uniform(0, 2 * np.pi, (LEAVES, CORNERS)))
    reach = radii[:, None] * rng.uniform(0.6, 1.6, angles.shape)
    offsets = np.stack([reach * np.cos(angles), reach * np.sin(angles)], axis=2)
    centres = rng.uniform(0, (WIDTH, HEIGHT), (LEAVES, 1, 2))
    return (centres + offsets).astype(np.int32)


def _noise(rng: np.random.Generator) -> NDArray[np.int16]:
    """Noise with the same power in each octave, which is an amplitude of 1/f."""
    noise = np.zeros((2, 2), np.float32)
    for step in (64, 32, 16, 8, 4, 2):
        noise = cv2.resize(noise, (WIDTH // step, HEIGHT // step), interpolation=cv2.INTER_CUBIC)
        noise += 9 * rng.standard_normal(noise.shape, np.float32)
    return cv2.resize(noise, (WIDTH, HEIGHT)).astype(np.int16)


def write_library(media: Path, count: int) -> list[Path]:
    """Writes whichever of the first so many files are missing, and gives their folders.

    A smaller library is a part of a larger one. `count` is a multiple of `FOLDER_SIZE`.
    """
    folders = [media / f"{block:04}" for block in range(count // FOLDER_SIZE)]
    for number in range(count):
        is_copy = number % COPY_EVERY == COPY_EVERY - 1
        name = f"{number - 1:07}-copy.jpg" if is_copy else f"{number:07}.jpg"
        file = folders[number // FOLDER_SIZE] / name
        if not file.exists():
            _save(copy_of(number - 1) if is_copy else picture(number), file)
    return folders


def copy_of(number: int) -> Image.Image:
    rng = Random(number)
    return rng.choice(COPY_EDITS)(picture(number), rng.random())


def time_lapse(number: int) -> Image.Image:
    """A fixed camera's frame, with the light of its hour, passers-by and a sensor's noise."""
    rng = Random(number)
    frame = _backdrop(1).copy()
    draw = ImageDraw.Draw(frame)
    for _ in range(rng.randint(2, 5)):
        x, y = rng.randrange(WIDTH), rng.randrange(HEIGHT // 2, HEIGHT)
        draw.ellipse((x, y - 36, x + 14, y), tuple(rng.choices(range(256), k=3)))
    lit = ImageEnhance.Brightness(frame).enhance(0.85 + 0.25 * np.sin(number / 150))
    grain = np.random.default_rng(number).normal(0, 2, (HEIGHT, WIDTH, 1))
    return Image.fromarray(np.clip(np.asarray(lit) + grain, 0, 255).astype(np.uint8))


def meme(number: int) -> Image.Image:
    """The one meme, saved again at another size and quality."""
    rng = Random(number)
    captioned = ImageOps.expand(_backdrop(2), (0, 50, 0, 0), "white")
    ImageDraw.Draw(captioned).text((10, 12), "Me, sorting my photos at last", "black", font_size=22)
    return edits.recompress(ImageOps.scale(captioned, rng.uniform(0.6, 1.6)), rng.random())


def form(number: int) -> Image.Image:
    """The one form, filled in differently and scanned a little askew."""
    rng = Random(number)
    page = Image.new("RGB", (420, 594), "white")
    draw = ImageDraw.Draw(page)
    draw.text((30, 30), "Application for a refund", "black", font_size=26)
    for row, field in enumerate(FORM_FIELDS):
        top = 100 + 58 * row
        draw.text((30, top + 10), field, "black", font_size=15)
        draw.rectangle((130, top, 390, top + 38), outline="black")
        entry = "".join(rng.choices("abcdefghiklmnoprstuw 0123456789", k=rng.randint(6, 20)))
        draw.text((138, top + 9), entry, "#125", font_size=17)
    shift = rng.uniform(-5, 5), rng.uniform(-5, 5)
    angle = rng.uniform(-1, 1)
    return page.rotate(angle, Image.Resampling.BILINEAR, translate=shift, fillcolor="white")


# Each crowd's drawing, and its files' name. Only the memes are duplicates of each other.
CROWDS: dict[str, tuple[Callable[[int], Image.Image], str]] = {
    "time-lapse": (time_lapse, "frame{:06}.jpg"),
    "meme": (meme, "meme-{:06}.jpg"),
    "forms": (form, "form{:06}.jpg"),
}


def write_crowd(media: Path, crowd: str, count: int) -> Path:
    """Writes whichever files of a crowd are missing, and gives their folder."""
    draw, name = CROWDS[crowd]
    folder = media / f"{crowd}-{count}"
    for number in range(count):
        file = folder / name.format(number)
        if not file.exists():
            _save(draw(number), file)
    return folder


def group_of(path: str) -> str:
    return Path(path).stem.partition("-")[0]


@cache
def _backdrop(number: int) -> Image.Image:
    return picture(0, number)  # a seed that no file of the library has


def _save(image: Image.Image, file: Path) -> None:
    """Writes a whole file or none, since a later run trusts whatever is there."""
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished = file.with_suffix(".part")
    image.save(unfinished, "JPEG", quality=80)
    unfinished.replace(file)
