"""The values that a user can set in a rule: `th`, `cutoff` and, for videos, a direction."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Numbers
from calib.errors import BadInput

# The shares of frames that a sweep of videos tries.
VIDEO_CUTOFFS = tuple(tenths / 10 for tenths in range(2, 11))
# The share of frames that people usually ask of two videos.
CUSTOMARY_CUTOFF = 0.6
# At this similarity, two pictures are as likely to be copies as not.
EVEN_CUTOFF = 0.5


class Direction(StrEnum):
    """Says which of two videos' shares of found frames is their similarity."""

    LARGER = "larger"  # a clip matches the film that it was cut from
    SMALLER = "smaller"  # each must be found in the other
    NEWER = "newer"  # the newer file must be found in the older

    @classmethod
    def named(cls, name: str | None) -> "Direction":
        try:
            return cls((name or cls.LARGER).strip().lower())
        except ValueError:
            choices = ", ".join(cls)
            raise BadInput(f"There is no direction {name!r}. Choose one of {choices}.") from None

    def similarity(self, shares: Floats, mtimes: Numbers) -> Floats:
        """Choose each pair's similarity from `shares[pair, side, t]`, at each threshold t.

        A share is that of one side found in the other. `mtimes[pair, side]` date the files, and two
        of one age take the larger share.
        """
        if self is Direction.NEWER:
            shares = np.where((mtimes >= mtimes[:, ::-1])[:, :, None], shares, 0)
        chosen: Floats = shares.min(1) if self is Direction.SMALLER else shares.max(1)
        return chosen


class Setting(NamedTuple):
    """A `th`, with a `cutoff` if the rule has a verifier."""

    th: int
    cutoff: float | None = None

    def __str__(self) -> str:
        if self.cutoff is None:
            return f"th={self.th}"
        return f"th={self.th}, cutoff={self.cutoff:g}"
