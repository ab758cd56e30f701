"""Which of a pair's two shares is its similarity."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from calib.errors import BadInput


class Direction(StrEnum):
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

    def similarity(
        self, shares: NDArray[np.float64], mtimes: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """`shares[pair, side, t]` is the share of that side found in the other, at threshold t.

        `mtimes[pair, side]` date the files. Two of one age take the larger share.
        """
        if self is Direction.NEWER:
            shares = np.where((mtimes >= mtimes[:, ::-1])[:, :, None], shares, 0)
        chosen: NDArray[np.float64] = shares.min(1) if self is Direction.SMALLER else shares.max(1)
        return chosen
