"""Gives a file of several pages one hash, which is near another's only if all their pages are."""

from collections.abc import Iterable

import numpy as np

from calib.core.metrics.transforms import PLAIN, joined, transforms_of
from calib.core.recipes.recipe import Recipe


def combined(pages: Iterable[bytes | None], recipe: Recipe) -> bytes | None:
    """The exclusive or of the pages' hashes, so that their distances add up. None if all are flat.

    Each is first rotated by its page number, or equal pages would cancel and order would not count.
    """
    options, used = recipe.metric.options, np.flatnonzero(recipe.used_bits)
    total = None
    for number, value in enumerate(pages):
        if value:
            bits = np.unpackbits(
                [np.frombuffer(v, np.uint8) for v in transforms_of(value, options)], 1
            )
            bits[:, used] = np.roll(bits[:, used], number, axis=1)
            total = bits if total is None else total ^ bits
    if total is None:
        return None
    parts = [own.tobytes() for own in np.packbits(total, axis=1)]
    return parts[0] if options == PLAIN else joined(parts)
