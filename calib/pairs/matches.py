"""Lists every matching pair of files."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.errors import BadInput

MAX_LISTED_PAIRS = 10_000_000

# Rows (i, j), and for each its measures: the one that decides, then any of i and of j in turn.
Block = tuple[NDArray[np.int32], NDArray[Any]]


def list_matches(
    near: Iterable[Block],
    paths: Sequence[Sequence[str]],
    copies: Sequence[Sequence[str]],
    *,
    identical: Sequence[float],
) -> list[tuple[Any, ...]]:
    """Rows (a, b, *measures, byte-identical), the most alike first.

    `paths[i]` are the files of item i. `copies` are the sets of byte-identical files, each sorted,
    whose measures are `identical`.
    """
    files = np.array([len(names) for names in paths], np.int64)
    total = listable(sum(len(names) * (len(names) - 1) // 2 for names in copies))
    blocks = []
    for pairs, measures in near:
        total = listable(total + int(files[pairs[:, 0]] @ files[pairs[:, 1]]))
        blocks.append((pairs, measures))
    matches: list[tuple[Any, ...]] = [
        (a, b, *identical, True) for names in copies for a, b in combinations(names, 2)
    ]
    matches += [
        (a, b, deciding, *each, False) if a < b else (b, a, deciding, *each[::-1], False)
        for pairs, measures in blocks
        for (i, j), (deciding, *each) in zip(pairs.tolist(), measures.tolist(), strict=True)
        for a, b in product(paths[i], paths[j])
    ]
    return sorted(matches, key=lambda match: (abs(match[2] - identical[0]), match[0], match[1]))


def listable(total: int) -> int:
    if total > MAX_LISTED_PAIRS:
        raise BadInput(
            f"More than {MAX_LISTED_PAIRS:,} pairs match, which is too many to list. "
            "`calib histogram` shows how many each threshold matches; choose a stricter one."
        )
    return total
