"""How many pairs of pictures lie at each distance, and how far out they are sampled."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.calibration.strata import choose_radius
from calib.pairs import counting
from calib.pairs.grid import customary_th
from calib.pairs.near import Hashes, NearPairs

# A large library's radius holds about this many pairs, or this many for each picture if more.
_MOST_PAIRS, _MOST_EACH = 10_000_000, 10


class Census(NamedTuple):
    """The `counts` beyond `exact_within` bits are estimates."""

    counts: NDArray[np.int64]
    exact_within: int
    near: NearPairs


def take_census(hashes: Hashes, *, most: int | None = None) -> Census:
    """The radius is at `most` so many bits."""
    items, bits, most = len(hashes), hashes.bits, most or hashes.bits
    if items <= counting.EXACT_UP_TO:
        counts = counting.count_distances(hashes.words, bits=bits, crew=hashes.crew)
        radius = min(choose_radius(counts, items=items), most)
        return Census(counts, bits, NearPairs(hashes, radius=radius))
    # Twins are left out: one crowd of them says nothing about the rest.
    expected = counting.sample_distances(hashes.distinct, bits=bits)
    affordable = np.count_nonzero(expected.cumsum() <= max(_MOST_PAIRS, _MOST_EACH * items)) - 1
    radius = min(
        choose_radius(expected, items=items), max(int(affordable), customary_th(bits)), most
    )
    near = NearPairs(hashes, radius=radius)
    return Census(counting.count_near(near), radius, near)
