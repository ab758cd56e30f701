"""Which of two copies is the better one to keep, and why."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.media.facts import Facts
from calib.storage.catalog import File

# Encoders pad and drop a few frames, so videos this close in length count as equally long.
_SAME_SECONDS = 1.0


class Merit(NamedTuple):
    """The lower one is better."""

    partial: bool
    shortness: float
    coarseness: int
    smallness: int
    link: bool
    mtime_ns: int
    path_length: int
    path: str

    @classmethod
    def of(cls, file: File, facts: Facts, *, seconds: float, link: bool) -> "Merit":
        quality = file.status == "partial", -seconds, -facts.pixels, -(facts.size or 0)
        return cls(*quality, link, file.mtime_ns, len(file.path), file.path)

    def reason_over(self, other: "Merit") -> str:
        deciding = next(
            name for name, a, b in zip(self._fields, self, other, strict=True) if a != b
        )
        return _REASONS[deciding]


_REASONS = {
    "partial": "not cut off",
    "shortness": "longest",
    "coarseness": "most pixels",
    "smallness": "largest file at the top resolution",
    "link": "not a link",
    "mtime_ns": "oldest",
    "path_length": "shortest path",
    "path": "first by name",
}


def levelled(seconds: Sequence[float], pairs: NDArray[np.int32]) -> list[float]:
    """Each length, raised to that of any match that is about as long."""
    own = np.array(seconds, float)
    level, close = own.copy(), pairs[abs(own[pairs[:, 0]] - own[pairs[:, 1]]) <= _SAME_SECONDS]
    np.maximum.at(level, close.ravel(), own[close[:, ::-1]].ravel())
    return list(level.tolist())
