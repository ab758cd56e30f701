"""Embeddings, kept as whole numbers so that a pair has one distance however it is summed."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calib.search.scale import COSINE

VECTOR = np.dtype("<i4")
MAX_DIMENSIONS = 4096

# A vector has this length. Sums of products then stay below 2**53, where floats are exact.
_LENGTH = 2**24
# Rounding must not put a vector at a distance from itself.
_SLACK = 5e-7


def packed(values: ArrayLike) -> bytes:
    vector = np.asarray(values, np.float64)
    if not 0 < (peak := abs(vector).max(initial=0)) < np.inf:
        raise ValueError("its embedding is all zeros, or not all numbers")
    vector = vector / peak
    return bytes((vector * (_LENGTH / np.linalg.norm(vector))).round().astype(VECTOR).tobytes())


def cosine_distances(first: NDArray[np.int32], second: NDArray[np.int32]) -> NDArray[np.int16]:
    """From each row to each, in thousandths, rounded up."""
    apart = first.astype(np.float64) @ second.astype(np.float64).T
    apart *= -COSINE.most / _LENGTH**2
    apart += COSINE.most * (1 - _SLACK)
    return np.asarray(np.ceil(apart, out=apart).astype(np.int16).clip(0, COSINE.most))
