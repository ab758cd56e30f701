"""The sample library's originals: parts of free photographs, and pictures and films made here."""

from collections.abc import Iterator
from itertools import product
from random import Random

from PIL import Image, ImageDraw, ImageOps

from calib.core.media.synthetic import footage
from calib.core.media.synthetic.edits import EDITS

WIDTH, HEIGHT = 320, 240
RATE = 12

# They ship inside scikit-image, whose documentation gives each as CC0, in the public domain, or
# free of known copyright restrictions. Each is cut into so many columns and rows.
_PHOTOGRAPHS = {
    "astronaut": (3, 3),
    "brick": (2, 2),
    "camera": (2, 3),
    "cat": (3, 2),
    "coffee": (3, 3),
    "coins": (2, 2),
    "grass": (2, 2),
    "gravel": (2, 2),
    "hubble_deep_field": (3, 3),
    "immunohistochemistry": (2, 3),
    "retina": (2, 3),
    "rocket": (2, 2),
    "text": (2, 1),
}
# The films pan over the quarters of these.
_FILMED = (
    *("astronaut", "brick", "camera", "cat", "coffee"),
    *("gravel", "hubble_deep_field", "retina", "rocket"),
)
_EDITS = ("trim", "reorder", "letterbox", "resize", "crop", "watermark", "brighten", "tilt")

Clip = list[Image.Image]


def photographs() -> Iterator[tuple[str, Image.Image]]:
    """Parts of the photographs, of which no two share any pixels."""
    for name, (columns, rows) in _PHOTOGRAPHS.items():
        for number, part in enumerate(_parts(name, columns, rows), start=1):
            yield f"{name}-{number}", part


def _parts(name: str, columns: int, rows: int) -> Iterator[Image.Image]:
    from skimage import data

    whole = Image.fromarray(getattr(data, name)()).convert("RGB")
    width, height = whole.width // columns, whole.height // rows
    for row, column in product(range(rows), range(columns)):
        left, top = column * width, row * height
        yield ImageOps.fit(whole.crop((left, top, left + width, top + height)), (WIDTH, HEIGHT))


def landscape(rng: Random) -> Image.Image:
    """A sky with a sun, behind three ridges."""
    sky = Image.linear_gradient("L").resize((WIDTH, HEIGHT))
    image = ImageOps.colorize(sky, _colour(rng, 60, 200), _colour(rng, 170, 255))
    draw = ImageDraw.Draw(image)
    draw.circle((rng.uniform(0, WIDTH), rng.uniform(10, 90)), rng.uniform(12, 40), "#fff4d0")
    for depth in range(3):
        ridge = [(x, rng.uniform(40, 170) + 35 * depth) for x in range(0, WIDTH + 1, 40)]
        draw.polygon([(0, HEIGHT), *ridge, (WIDTH, HEIGHT)], _colour(rng, 20, 190))
    return image


def collage(rng: Random) -> Image.Image:
    """Coloured shapes on a plain ground."""
    image = Image.new("RGB", (WIDTH, HEIGHT), _colour(rng, 0, 255))
    for _ in range(14):
        _add_shape(image, rng, rng.uniform(20, 70))
    return image


def look_alike(image: Image.Image, rng: Random) -> Image.Image:
    """Another picture on the same ground, as from one template."""
    changed = image.copy()
    for _ in range(3):
        _add_shape(changed, rng, rng.uniform(24, 38))
    return changed


def _add_shape(image: Image.Image, rng: Random, radius: float) -> None:
    circle = (rng.uniform(0, WIDTH), rng.uniform(0, HEIGHT), radius)
    sides = rng.choice((3, 4, 6, 40))
    turn = rng.uniform(0, 360)
    ImageDraw.Draw(image).regular_polygon(
        circle, sides, rotation=turn, fill=_colour(rng, 0, 255), outline="white"
    )


def _colour(rng: Random, low: int, high: int) -> tuple[int, int, int]:
    return rng.randint(low, high), rng.randint(low, high), rng.randint(low, high)


def clips(rng: Random) -> Iterator[tuple[str, str, Clip]]:
    """Each clip's name, its group and its frames."""
    shuffled = [quarter for name in _FILMED for quarter in _parts(name, 2, 2)]
    rng.shuffle(shuffled)

    def shot(seconds: float) -> Clip:
        return list(footage.pan(shuffled.pop(), rng, seconds=seconds, rate=RATE))

    films = {f"film-{n}": shot(4) + shot(4) for n in range(1, 9)}
    # Different videos that look alike: episodes with one opening, and takes from one camera.
    opening = shot(3)
    room = landscape(rng)
    films |= {f"episode-{n}": opening + shot(3 + n) for n in range(1, 5)}
    films |= {
        f"take-{n}": list(footage.fixed_camera(room, rng, seconds=6, rate=RATE))
        for n in range(1, 5)
    }
    for number, (name, clip) in enumerate(films.items()):
        yield name, name, clip
        for edit in rng.sample(_EDITS, 5 if number == 0 else rng.choice((0, 1, 1, 2))):
            yield f"{name}-{edit}", name, _edited(clip, edit, rng.random())


def _edited(clip: Clip, edit: str, strength: float) -> Clip:
    cut = round(len(clip) * (0.1 + 0.3 * strength))
    if edit == "trim":
        return clip[cut:]
    if edit == "reorder":
        return clip[cut:] + clip[:cut]
    if edit == "letterbox":
        return [ImageOps.expand(image, (0, 18)) for image in clip]
    return [EDITS[edit](image, strength) for image in clip]
