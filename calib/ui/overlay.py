"""What a comparison needs to lay one picture over another. `browser/overlay.js` draws it."""

import math
from typing import Any

import numpy as np

from calib.core.verifiers.pixels.outlines import WHOLE, mapped
from calib.core.verifiers.pixels.relations import Relation
from calib.core.verifiers.pixels.surroundings import Surroundings

# No alignment is surer than this share of a side, so pictures that it moves less stay in place.
_IN_PLACE = 0.005


def overlay_of(relation: Relation | None) -> dict[str, Any] | None:
    """Give the overlay of two pictures, or None if they need none since they lie frame to frame.

    The `base` is the side that stays as it is, and `warp` takes the other onto it, which enlarges
    that `magnified` times. `outlined` says which sides have more than the common part.
    """
    if relation is None or _lies_in_place(relation):
        return None
    outlined = [around is not Surroundings.NOTHING for around in relation.surroundings]
    base = base_of(relation)
    warp = relation.alignment if base else np.linalg.inv(relation.alignment)
    # A browser hides what has a negative last coordinate.
    middle = relation.outlines[1 - base].mean(axis=0)
    warp = warp / (warp[2] @ [*middle, 1])
    return {
        "base": base,
        "warp": warp.round(6).tolist(),
        "magnified": math.sqrt(relation.shares[base] / relation.shares[1 - base]),
        "outlines": [outline.round(4).tolist() for outline in relation.outlines],
        "outlined": outlined,
    }


def base_of(relation: Relation) -> int:
    """The picture that stays as it is, 0 or 1.

    It is the inner one, so that a photo is shown large and straight, whatever is around it.
    """
    one_has_more = any(around is not Surroundings.NOTHING for around in relation.surroundings)
    return int(one_has_more and relation.shares[1] > relation.shares[0])


def _lies_in_place(relation: Relation) -> bool:
    return bool(abs(mapped(relation.alignment, WHOLE) - WHOLE).max() < _IN_PLACE)
