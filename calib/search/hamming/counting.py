"""Compiled loops that compare hashes without an index. Threads can run them side by side.

Hashes arrive as `words[w, i]`, word w of item i, so that the inner loop reads straight through
memory and vectorises for any hash length.
"""

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Words
from calib.core.compiling import compiled, measure, ones

_TILE = 512


@compiled
def count_rows(words: Words, rows: tuple[int, int]) -> NDArray[np.int64]:
    """Count the pairs (i, j) at each distance, for i in the range of `rows` and i < j."""
    size = words.shape[1]
    # Four tallies, so that runs of one distance do not wait on a single counter.
    counts = np.zeros((4, 64 * words.shape[0] + 1), np.int64)
    buffer = np.empty(_TILE, np.uint16)
    for row in range(rows[0], rows[1]):
        for first in range(row + 1, size, _TILE):
            tile = buffer[: min(_TILE, size - first)]
            measure(words[:, row], words, first, tile)
            for j in range(tile.size):
                counts[j & 3, tile[j]] += 1
    total: NDArray[np.int64] = counts[0] + counts[1] + counts[2] + counts[3]
    return total


@compiled
def near_one(
    words: Words, item: int, others: NDArray[np.int64], th: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return those of `others` within `th` of `item`, and a column of their distances."""
    apart = np.zeros(others.size, np.int64)
    for w in range(words.shape[0]):
        for k in range(others.size):
            apart[k] += ones(words[w, item] ^ words[w, others[k]])
    near = np.flatnonzero(apart <= th)
    return others[near], apart[near].reshape(-1, 1)


@compiled
def count_shifted(words: Words, shift: int) -> NDArray[np.int64]:
    """Count by distance the pairs of each item and the one `shift` before it, in a circle."""
    counts = np.zeros(64 * words.shape[0] + 1, np.int64)
    for item in range(words.shape[1]):
        apart = 0
        for w in range(words.shape[0]):
            apart += ones(words[w, item] ^ words[w, item - shift])
        counts[apart] += 1
    return counts
