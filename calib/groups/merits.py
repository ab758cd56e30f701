"""Which of two copies is the better one to keep, and why."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.media.facts import Facts
from calib.storage.catalog import File

# Encoders pad and drop a few frames, and a border adds pixels but no detail.
_SAME_SECONDS, _SAME_PIXELS = 0.5, 1.25


class Level(NamedTuple):
    """A file's length and pixels, each raised to those of any match that has about as much."""

    seconds: float
    pixels: float


class Merit(NamedTuple):
    """The lower one is better."""

    shortness: float
    partial: bool
    coarseness: float
    smallness: int
    link: bool
    mtime_ns: int
    path_length: int
    path: str

    @classmethod
    def of(cls, file: File, facts: Facts, level: Level, *, link: bool) -> "Merit":
        quality = -level.seconds, file.status == "partial", -level.pixels, -(facts.size or 0)
        return cls(*quality, link, file.mtime_ns, len(file.path), file.path)

    def reason_over(self, other: "Merit") -> str:
        deciding = next(
            name for name, a, b in zip(self._fields, self, other, strict=True) if a != b
        )
        return _REASONS[deciding]


_REASONS = {
    "shortness": "longest",
    "partial": "not cut off",
    "coarseness": "most pixels",
    "smallness": "top resolution, largest file",
    "link": "not a link",
    "mtime_ns": "oldest",
    "path_length": "shortest path",
    "path": "first by name",
}


def levelled(facts: Sequence[Facts], pairs: NDArray[np.int32]) -> list[Level]:
    seconds, pixels = np.array([(f.seconds or 0, f.pixels) for f in facts], float).reshape(-1, 2).T

    def raised(own: NDArray[np.float64], most: NDArray[np.float64]) -> list[float]:
        level = own.copy()
        for item, other in (pairs.T, pairs.T[::-1]):
            close = own[other] <= most[item]
            np.maximum.at(level, item[close], own[other[close]])
        return list(level.tolist())

    return list(
        map(Level, raised(seconds, seconds + _SAME_SECONDS), raised(pixels, pixels * _SAME_PIXELS))
    )
