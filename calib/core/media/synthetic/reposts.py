"""The edits with which people pass a picture on. `strength` runs from 0 to 1, as in `edits.py`."""

from collections.abc import Callable
from random import Random

from PIL import Image, ImageDraw, ImageOps

from calib.core.media.synthetic.edits import mirror, turn

_WORDS = ("look", "what", "we", "found", "on", "the", "way", "home", "last", "week", "at", "dawn")
# A phone's screen is so many times as tall as it is wide.
_SCREEN_SHAPE = 19.5 / 9
_UPRIGHT_WIDTH = 540


def detail(image: Image.Image, strength: float) -> Image.Image:
    """Keeps from 85% of each side down to 60%, at any place."""
    rng = Random(strength)
    width, height = (max(round(side * (0.85 - 0.25 * strength)), 1) for side in image.size)
    left, top = rng.randint(0, image.width - width), rng.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def caption(image: Image.Image, strength: float) -> Image.Image:
    """Adds a white band above the picture, with two lines of text."""
    rng = Random(strength)
    line = max(image.width // 14, 1)
    captioned = ImageOps.expand(image.convert("RGB"), (0, 3 * line, 0, 0), "white")
    text = f"{_sentence(rng, 5)}\n{_sentence(rng, 4)}"
    ImageDraw.Draw(captioned).text((line / 2, line / 4), text, "black", font_size=0.9 * line)
    return captioned


def screenshot(image: Image.Image, strength: float) -> Image.Image:
    """Shows the picture as a post on a phone's screen, with comments below it."""
    rng = Random(strength)
    width = image.width
    height = round(width * _SCREEN_SHAPE)
    line = max(width // 16, 1)
    screen = Image.new("RGB", (width, height), "white")
    shown = ImageOps.contain(image, (width, width))
    top = round(line * (5 + 4 * strength))
    screen.paste(shown, ((width - shown.width) // 2, top))
    draw = ImageDraw.Draw(screen)
    clock = f"{rng.randint(1, 12)}:{rng.randint(10, 59)}"
    draw.text((line, line / 2), clock, "black", font_size=0.7 * line)
    draw.circle((1.7 * line, top - 1.3 * line), 0.7 * line, "steelblue")
    draw.text((3 * line, top - 1.8 * line), _sentence(rng, 2), "black", font_size=0.8 * line)
    for y in range(top + shown.height + line, height - 3 * line, 2 * line):
        draw.text((line, y), _sentence(rng, rng.randint(3, 7)), "#444", font_size=0.7 * line)
    return screen


def on_blurred_fill(frame: Image.Image) -> Image.Image:
    """Shows a video's frame upright, on a blurred enlargement of itself and under a caption."""
    width = min(2 * (max(frame.size) // 2), _UPRIGHT_WIDTH)
    size = width, 2 * round(width * 8 / 9)
    upright = ImageOps.fit(frame, (9, 16), Image.Resampling.BOX).resize(size)
    shown = ImageOps.contain(frame, (width, size[1] * 3 // 4))
    upright.paste(shown, ((width - shown.width) // 2, (size[1] - shown.height) // 2))
    line = max(width // 12, 1)
    ImageDraw.Draw(upright).text((line, line), "wait for the end", "yellow", font_size=line)
    return upright


def _sentence(rng: Random, length: int) -> str:
    return " ".join(rng.choices(_WORDS, k=length))


# A whole-picture hash misses these.
REPOSTS: dict[str, Callable[[Image.Image, float], Image.Image]] = {
    edit.__name__: edit for edit in (detail, mirror, turn, caption, screenshot)
}
