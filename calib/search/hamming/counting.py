"""Kernels that compare hashes without an index. Threads can run them side by side.

Hashes arrive as `words[w, i]`, word w of item i, so that the inner loop reads straight through
memory and vectorises for any hash length.
"""

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Words
from calib.core.kernels import compiled_as, kernel, measure, ones

_TILE = 2048


def _tally_in_loops(counts: NDArray[np.int64], distances: NDArray[np.uint16]) -> None:
    for j in range(distances.size):
        counts[j & 3, distances[j]] += 1


@compiled_as(_tally_in_loops)
def _tally(counts: NDArray[np.int64], distances: NDArray[np.uint16]) -> None:
    """Count each distance in any of the four rows of `counts`."""
    counts[0] += np.bincount(distances, minlength=counts.shape[1])


@kernel(lambda words, rows: (rows[1] - rows[0]) * (10 + words.size / 100))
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
            _tally(counts, tile)
    total: NDArray[np.int64] = counts[0] + counts[1] + counts[2] + counts[3]
    return total


def near_one(
    words: Words, item: int, others: NDArray[np.int64], th: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return those of `others` within `th` of `item`, and a column of their distances."""
    apart = np.bitwise_count(words[:, others] ^ words[:, item, None]).sum(axis=0, dtype=np.int64)
    near = np.flatnonzero(apart <= th)
    return others[near], apart[near].reshape(-1, 1)


@kernel(lambda words, **_: 2 * words.size)
def count_shifted(words: Words, shift: int) -> NDArray[np.int64]:
    """Count by distance the pairs of each item and the one `shift` before it, in a circle."""
    counts = np.zeros(64 * words.shape[0] + 1, np.int64)
    for item in range(words.shape[1]):
        apart = 0
        for w in range(words.shape[0]):
            apart += ones(words[w, item] ^ words[w, item - shift])
        counts[apart] += 1
    return counts
