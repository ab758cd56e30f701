"""Counts the pairs at each distance: all of them, or a sample."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from calib.execution.executor import LOCAL, Executor
from calib.search import kernels
from calib.search.kernels import Words

# Up to this many hashes, every pair is counted.
EXACT_UP_TO = 200_000

_TASK_PAIRS = 100_000_000
_SAMPLED_PARTNERS = 64

Counts = NDArray[np.int64]


def count_distances(words: Words, *, bits: int, executor: Executor = LOCAL) -> Counts:
    """`counts[d]` pairs lie exactly d bits apart."""
    size, edges = words.shape[1], [0]
    while (start := edges[-1]) < size:
        edges.append(min(size, start + max(1, _TASK_PAIRS // (size - start))))
    counts = np.zeros(bits + 1, np.int64)
    for block in executor.map(_count_rows, executor.share(words), list(pairwise(edges))):
        counts += block[: bits + 1]
    return counts


def sample_distances(words: Words, *, bits: int) -> NDArray[np.float64]:
    """An unbiased estimate of those counts, from a few random partners for every hash."""
    rng, size = np.random.default_rng(0), words.shape[1]
    shuffled, counts = words.take(rng.permutation(size), axis=1), np.zeros(bits + 1)
    for shift in rng.integers(1, size, _SAMPLED_PARTNERS) if size > 1 else ():
        apart = np.bitwise_count(shuffled ^ np.roll(shuffled, shift, axis=1))
        counts += np.bincount(apart.sum(axis=0, dtype=np.intp), minlength=bits + 1)
    return np.asarray(counts * (size - 1) / (2 * _SAMPLED_PARTNERS))


def _count_rows(words: Words, rows: tuple[int, int]) -> Counts:
    return kernels.count_rows(words, *rows)
