"""Turns a picture into another shot of its scene, in which one part has moved."""

import math
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from calib.core.media.synthetic.edits import crop

# The part is an ellipse with this radius, and it moves this far. Both are shares of each side.
_RADIUS = 0.24
_DISTANCE = 0.14
# Its rim fades into the rest over this share of the radius.
_RIM = 0.3
# Of so many random movements, the one that changes most is taken.
_TRIES = 16
# It must change the part by this many grey levels on average, or a careful person could miss it.
_VISIBLE = 32
# Blurred to so many pixels a side, grass and gravel look alike wherever they move.
_BLURRED_SIDE = 24


class Movement(NamedTuple):
    """A part is centred at `x` and `y` after it has moved by `dx` and `dy`, in shares of a side."""

    x: float
    y: float
    dx: float
    dy: float

    def applied_to(self, image: Image.Image) -> Image.Image:
        """The other shot. It is also framed a little differently, as by a hand."""
        mask = Image.fromarray((255 * self._opacity(image.size)).astype(np.uint8))
        return crop(Image.composite(self._shifted(image), image, mask), strength=0.2)

    def change_in(self, grey: Image.Image) -> float:
        """By how many grey levels the part changes, on average."""
        difference = ImageChops.difference(self._shifted(grey), grey)
        return float(np.average(np.asarray(difference), weights=self._opacity(grey.size)))

    def _shifted(self, image: Image.Image) -> Image.Image:
        return ImageChops.offset(image, round(self.dx * image.width), round(self.dy * image.height))

    def _opacity(self, size: tuple[int, int]) -> NDArray[np.float32]:
        """The opacity of the moved part, at each pixel."""
        columns, rows = (np.linspace(0, 1, side, dtype=np.float32) for side in size)
        from_centre = np.hypot(columns - self.x, rows[:, None] - self.y) / _RADIUS
        return np.asarray(((1 - from_centre) / _RIM).clip(0, 1))


def visible_movement(grey: Image.Image, rng: Random) -> Movement | None:
    """A movement that shows in a thumbnail of the picture. None if the picture is too plain."""
    blurred = grey.resize((_BLURRED_SIDE, _BLURRED_SIDE), Image.Resampling.BOX)
    movements = [_random_movement(rng) for _ in range(_TRIES)]
    best = max(movements, key=lambda movement: movement.change_in(blurred))
    return best if best.change_in(blurred) >= _VISIBLE else None


def _random_movement(rng: Random) -> Movement:
    """Draws a movement whose part lies wholly inside the picture, before and after."""
    angle = rng.uniform(0, math.tau)
    dx, dy = _DISTANCE * math.cos(angle), _DISTANCE * math.sin(angle)
    x, y = (rng.uniform(_RADIUS + max(d, 0), 1 - _RADIUS + min(d, 0)) for d in (dx, dy))
    return Movement(x, y, dx=dx, dy=dy)
