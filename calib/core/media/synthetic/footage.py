"""Footage made in code."""

import math
from collections.abc import Callable, Iterator
from random import Random

from PIL import Image, ImageDraw

SIZE = WIDTH, HEIGHT = 192, 108


def pan(picture: Image.Image, rng: Random, *, seconds: float, rate: int) -> Iterator[Image.Image]:
    """A camera that sways over a picture."""
    width = picture.width * 0.6
    height = width * HEIGHT / WIDTH
    across, down = _sway(rng), _sway(rng)
    for frame in range(round(seconds * rate)):
        x = across(frame / rate) * (picture.width - width)
        y = down(frame / rate) * (picture.height - height)
        yield picture.resize(SIZE, Image.Resampling.BILINEAR, (x, y, x + width, y + height))


def fixed_camera(
    room: Image.Image, rng: Random, *, seconds: float, rate: int
) -> Iterator[Image.Image]:
    """Two discs that wander in front of a picture."""
    backdrop = room.resize(SIZE)
    discs = [(_sway(rng), _sway(rng), colour) for colour in ("white", "black")]
    for frame in range(round(seconds * rate)):
        image = backdrop.copy()
        for across, down, colour in discs:
            centre = across(frame / rate) * WIDTH, down(frame / rate) * HEIGHT
            ImageDraw.Draw(image).circle(centre, HEIGHT / 10, colour)
        yield image


def clouds(rng: Random) -> Image.Image:
    """A picture of nothing in particular."""
    coarse = Image.frombytes("RGB", (12, 9), rng.randbytes(12 * 9 * 3))
    return coarse.resize((320, 240), Image.Resampling.BICUBIC)


def _sway(rng: Random) -> Callable[[float], float]:
    """A place from 0 to 1 at each second."""
    speed = rng.uniform(0.3, 0.9)
    phase = rng.uniform(0, math.tau)
    return lambda second: (1 + math.sin(speed * second + phase)) / 2
