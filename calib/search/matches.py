"""Lists every matching pair of files."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers
from calib.errors import BadInput
from calib.search.equal_hashes import EqualHashes
from calib.text.commands import command

MAX_LISTED_PAIRS = 10_000_000
# Someone who looks one file up will often look up more.
EXPECTED_LOOKUPS = 1000

# Rows (s, t), and for each its measures: the one that decides, then any of s and of t in turn.
Block = tuple[NDArray[np.int32], NDArray[Any]]


class Neighbours(NamedTuple):
    """What one file matches. The measures are as in a `Block`, with that file first."""

    items: Numbers
    measures: NDArray[Any]


def pair_codes(pairs: NDArray[np.integer]) -> Numbers:
    """One number for each (i, j) row, the same either way round."""
    first, second = pairs[:, 0].astype(np.int64), pairs[:, 1].astype(np.int64)
    return np.asarray(np.minimum(first, second) << 32 | np.maximum(first, second))


def list_matches(
    near: Iterable[Block], files: EqualHashes, *, identical: Sequence[float]
) -> tuple[Numbers, Numbers, NDArray[Any]]:
    """List the matching files a < b and their measures, the most alike first.

    `near` is about different sets of `files`. Two files of one set measure `identical`.
    """
    within = files.within[:, :2]
    blocks = [(within, np.tile(identical, (len(within), 1)))]
    total = files.weights(within).sum()
    _require_listable(total)
    for pairs, measures in near:
        total += files.weights(pairs).sum()
        _require_listable(total)
        blocks.append((pairs, measures))
    pairs, measures = map(np.concatenate, zip(*blocks, strict=True))
    a, b, row = files.expand(pairs)
    measures = measures[row]
    measures[a > b, 1:] = measures[a > b, :0:-1]
    a, b = np.minimum(a, b), np.maximum(a, b)
    order = np.lexsort((b, a, abs(measures[:, 0] - identical[0])))
    return a[order], b[order], measures[order]


def _require_listable(total: int) -> None:
    if total > MAX_LISTED_PAIRS:
        raise BadInput(
            f"More than {MAX_LISTED_PAIRS:,} pairs match, which is too many to list. "
            f"{command('groups')} lists each file once; or choose a stricter threshold."
        )
