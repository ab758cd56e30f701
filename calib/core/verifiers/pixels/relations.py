"""How one picture lies on another: which is a part of which, and how it was turned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.core.metrics.transforms import Options
from calib.core.verifiers.pixels.comparison import alignment
from calib.core.verifiers.pixels.descriptors import Described
from calib.core.verifiers.pixels.outlines import area, common_outline, linear_part, mapped
from calib.core.verifiers.pixels.surroundings import Surroundings, surroundings_of

Size = tuple[int, int]

# Smaller changes than these are within the error of an alignment, or go unnoticed.
_LEAST_TILT_DEGREES = 1.5
_LEAST_SQUEEZE = 1.06
_LEAST_SHARE = 1e-3


class CopyKind(StrEnum):
    """A way in which a copy differs from a whole, upright one."""

    CROPPED = "cropped"
    MIRRORED = "mirrored"
    TURNED = "turned"
    TILTED = "tilted"
    SQUEEZED = "squeezed"
    FRAMED = "framed or captioned"
    IN_SCREENSHOT = "inside a screenshot"

    @property
    def plural(self) -> str:
        """What to call several such copies, such as "crops"."""
        return _PLURALS.get(self, f"{self} copies")


_PLURALS = {CopyKind.CROPPED: "crops", CopyKind.IN_SCREENSHOT: "pictures inside screenshots"}


@dataclass(frozen=True, eq=False)  # generated equality fails on arrays
class Relation:
    """How the second of two pictures lies on the first.

    `alignment` takes a place (x, y, 1) of the first to the same place of the second, each running
    from 0 to 1 both ways. `outlines` are those of the common part in each, and `surroundings` say
    what each has beyond it.

    The second shows that part `mirrored` from left to right or not, and then turned clockwise by
    some `quarter_turns` and a `tilt` in degrees, from -45 to 45. `squeeze` is how many times more
    it was scaled one way than the other, and so at least 1.
    """

    alignment: Floats
    outlines: tuple[Floats, Floats]
    surroundings: tuple[Surroundings, Surroundings]
    mirrored: bool
    quarter_turns: int
    tilt: float
    squeeze: float

    @property
    def shares(self) -> tuple[float, float]:
        """The share of each picture that the common part fills."""
        return area(self.outlines[0]), area(self.outlines[1])

    @property
    def part(self) -> int | None:
        """Which picture is a part of the other, 0 or 1. None if neither or each has more."""
        first, second = (around is Surroundings.NOTHING for around in self.surroundings)
        return None if first == second else int(second)

    @property
    def kinds(self) -> tuple[CopyKind, ...]:
        """The ways in which either differs from the other. A whole, upright copy has none."""
        # A mirror image that is upside down was just mirrored the other way.
        turned = self.quarter_turns % 2 if self.mirrored else self.quarter_turns
        found = {
            CopyKind.CROPPED: Surroundings.SCENE in self.surroundings,
            CopyKind.MIRRORED: self.mirrored,
            CopyKind.TURNED: turned,
            CopyKind.TILTED: abs(self.tilt) >= _LEAST_TILT_DEGREES,
            CopyKind.SQUEEZED: self.squeeze >= _LEAST_SQUEEZE,
            CopyKind.FRAMED: Surroundings.FRAME in self.surroundings,
            CopyKind.IN_SCREENSHOT: Surroundings.SCREEN in self.surroundings,
        }
        return tuple(kind for kind in found if found[kind])


def relation_of(first: bytes, second: bytes, options: Options) -> Relation | None:
    """Align two pictures by their descriptors, as the verifier does under a recipe's `options`.

    It is None if they have no part in common. Any two pictures may be aligned somehow, so only
    their similarity says whether one is a copy of the other.
    """
    if (matrix := alignment(first, second, options)) is None:
        return None
    both = Described.of(first), Described.of(second)
    sizes = [tuple(picture.head["size"].tolist()) for picture in both]
    return relate(matrix, sizes, [picture.grey for picture in both])


def relate(matrix: Floats, sizes: Sequence[Size], greys: Sequence[NDArray[Any]]) -> Relation | None:
    """Work out the relation of two aligned pictures, or None if they do not overlap.

    `matrix` is their alignment, and `sizes` are their upright widths and heights. `greys` are small
    copies of them, of any shape.
    """
    in_first = common_outline(matrix)
    if area(in_first) < _LEAST_SHARE:
        return None
    outlines = in_first, mapped(matrix, in_first).clip(0, 1)
    first, second = map(surroundings_of, greys, sizes, outlines)
    steps = linear_part(matrix, in_first.mean(axis=0))
    in_pixels = np.diag(sizes[1]) @ steps / sizes[0]
    mirrored = bool(np.linalg.det(in_pixels) < 0)
    (a, b), (c, d) = in_pixels * [-1 if mirrored else 1, 1]
    degrees = math.degrees(math.atan2(c - b, a + d))
    quarter_turns = round(degrees / 90)
    most, least = np.linalg.svd(in_pixels, compute_uv=False)
    return Relation(
        alignment=matrix,
        outlines=outlines,
        surroundings=(first, second),
        mirrored=mirrored,
        quarter_turns=quarter_turns % 4,
        tilt=degrees - 90 * quarter_turns,
        squeeze=float(most / least),
    )
