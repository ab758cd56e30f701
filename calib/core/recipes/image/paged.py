"""Gives a file of several pages one hash, which is near another's only if all their pages are."""

from collections.abc import Iterable

import numpy as np

from calib.core.metrics.transforms import PLAIN, joined, parts_of, transforms_of
from calib.core.recipes.recipe import Recipe


def combined(pages: Iterable[bytes | None], recipe: Recipe) -> bytes | None:
    """The exclusive or of the pages' hashes, so that their distances add up. None if all are flat.

    Each is first rotated by its page number, or equal pages would cancel and order would not count.
    """
    options = recipe.metric.options
    used = np.flatnonzero(recipe.used_bits)
    total = None
    first_page = b""
    for number, value in enumerate(pages):
        if value:
            first_page = first_page or value
            rows = [np.frombuffer(part, np.uint8) for part in transforms_of(value, options)]
            bits = np.unpackbits(rows, axis=1)
            bits[:, used] = np.roll(bits[:, used], number, axis=1)
            total = bits if total is None else total ^ bits
    if total is None:
        return None
    parts: list[bytes] = [row.tobytes() for row in np.packbits(total, axis=1)]
    if options == PLAIN:
        return parts[0]
    # Further proposers go by the first page that shows anything, as the verifier does.
    return joined([*parts, *map(bytes, parts_of(first_page)[options.transforms :])])
