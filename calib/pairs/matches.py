"""Lists every matching pair of files."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from calib.errors import BadInput

MAX_LISTED_PAIRS = 10_000_000

Match = tuple[str, str, int, bool]


def list_matches(
    near: Iterable[NDArray[np.int32]],
    paths: Sequence[Sequence[str]],
    copies: Sequence[Sequence[str]],
) -> list[Match]:
    """Rows (a, b, distance, byte-identical), nearest first.

    `paths[i]` are the files of item i; `copies` are the sets of byte-identical files, each sorted.
    """
    files = np.array([len(names) for names in paths], np.int64)
    total = _allowed(sum(len(names) * (len(names) - 1) // 2 for names in copies))
    blocks = []
    for block in near:
        total = _allowed(total + int(files[block[:, 0]] @ files[block[:, 1]]))
        blocks.append(block)
    matches = [(a, b, 0, True) for names in copies for a, b in combinations(names, 2)]
    matches += [
        (min(pair), max(pair), distance, False)
        for block in blocks
        for i, j, distance in block.tolist()
        for pair in product(paths[i], paths[j])
    ]
    return sorted(matches, key=lambda match: (match[2], match[0], match[1]))


def _allowed(total: int) -> int:
    if total > MAX_LISTED_PAIRS:
        raise BadInput(
            f"More than {MAX_LISTED_PAIRS:,} pairs match, which is too many to list. "
            "`calib histogram` shows how many each threshold matches; choose a lower one."
        )
    return total
