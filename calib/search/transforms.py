"""The options that follow a recipe's name, as in `phash+mirror+turns`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from PIL.Image import Transpose

from calib.errors import BadInput

_TURNS = (Transpose.ROTATE_90, Transpose.ROTATE_180, Transpose.ROTATE_270)
_MIRRORED_TURNS = (Transpose.FLIP_TOP_BOTTOM, Transpose.TRANSPOSE, Transpose.TRANSVERSE)


class Options(NamedTuple):
    """A file is fingerprinted in several views: each of its `framings`, in each of its `poses`.

    The upright views come first. Two files are as close as an upright view of one comes to any
    view of the other.
    """

    mirror: bool = False
    turns: bool = False
    borders: bool = False
    verify: bool = False
    audio: bool = False

    def __str__(self) -> str:
        return "".join(f"+{name}" for name, on in self._asdict().items() if on)

    @property
    def poses(self) -> list[Transpose | None]:
        mirrored = [Transpose.FLIP_LEFT_RIGHT, *_MIRRORED_TURNS * self.turns] * self.mirror
        return [None, *_TURNS * self.turns, *mirrored]

    @property
    def framings(self) -> int:
        """Whole, and then without its border."""
        return 1 + self.borders

    @property
    def views(self) -> int:
        return len(self.poses) * self.framings

    @property
    def transform_pairs(self) -> list[tuple[int, int]]:
        views = range(self.views)
        return [(a, b) for a in views for b in views if min(a, b) < self.framings]


PLAIN = Options()


def split_options(name: str) -> tuple[str, Options]:
    """The recipe's own name, and its options. Any other `+` stays in the name."""
    rest, given = name.strip(), set()
    while parts := re.fullmatch(rf"(?is)(.*?)\s*\+\s*({'|'.join(Options._fields)})", rest):
        rest = parts[1]
        given.add(parts[2].lower())
    return rest, Options(**dict.fromkeys(given, True))


def refuse_unknown(name: str, known: Sequence[str]) -> None:
    """For a `name` whose options are already taken off."""
    if "+" in name:
        raise BadInput(
            f"There is no option {'+' + name.rpartition('+')[2]!r}. Choose from "
            f"{', '.join('+' + option for option in known)}."
        )
