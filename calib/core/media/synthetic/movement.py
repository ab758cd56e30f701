"""Turns a picture into another shot of its scene, in which one part has moved."""

import math
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from calib.core.media.synthetic.edits import crop

# The rim of the part fades into the rest over this share of its radius.
_RIM = 0.3


class Extent(NamedTuple):
    """The part is an ellipse with this `radius`, which moves that `distance`, in shares of a side.

    Blurred to `blurred_side` pixels a side, it must change by `visible` grey levels on average, or
    a careful person could miss it. Unblurred, grass and gravel would seem to change anywhere.
    Of so many random `tries`, the one that changes most is taken.
    """

    radius: float
    distance: float
    blurred_side: int
    visible: float
    tries: int


# The first shows in a thumbnail, and the others need a close-up.
LARGE = Extent(radius=0.24, distance=0.14, blurred_side=24, visible=32, tries=16)
SMALL = Extent(radius=0.12, distance=0.07, blurred_side=48, visible=44, tries=24)
FEW_WORDS = Extent(radius=0.11, distance=0.09, blurred_side=96, visible=16, tries=24)


class Movement(NamedTuple):
    """A part is centred at `x` and `y` after it has moved by `dx` and `dy`, in shares of a side."""

    x: float
    y: float
    dx: float
    dy: float
    radius: float = LARGE.radius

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
        from_centre = np.hypot(columns - self.x, rows[:, None] - self.y) / self.radius
        return np.asarray(((1 - from_centre) / _RIM).clip(0, 1))


def visible_movement(grey: Image.Image, extent: Extent, rng: Random) -> Movement | None:
    """A movement of that extent which shows in the picture. None if the picture is too plain."""
    blurred = grey.resize((extent.blurred_side,) * 2, Image.Resampling.BOX)
    movements = [_random_movement(extent, rng) for _ in range(extent.tries)]
    best = max(movements, key=lambda movement: movement.change_in(blurred))
    return best if best.change_in(blurred) >= extent.visible else None


def _random_movement(extent: Extent, rng: Random) -> Movement:
    """Draws a movement whose part lies wholly inside the picture, before and after."""
    angle = rng.uniform(0, math.tau)
    dx, dy = extent.distance * math.cos(angle), extent.distance * math.sin(angle)
    radius = extent.radius
    x, y = (rng.uniform(radius + max(d, 0), 1 - radius + min(d, 0)) for d in (dx, dy))
    return Movement(x, y, dx=dx, dy=dy, radius=radius)
