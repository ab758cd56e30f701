"""The distance between two single fingerprints: of hashes, of embeddings, or a user's own."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calib.core.metrics.scale import COSINE, Scale

# One fingerprint in each row, in the form that its distance reads.
Points = NDArray[Any]
Apart = NDArray[np.int16]

VECTOR = np.dtype("<i4")
MAX_DIMENSIONS = 4096
# An embedding has this length. Sums of products then stay below 2**53, where floats are exact.
_LENGTH = 2**24
# Rounding must not put a vector at a distance from itself.
_SLACK = 5e-7
# Twice the most that single precision can move a cosine, whatever the order of its sum.
_ROUNDING = 2 * MAX_DIMENSIONS * 2**-24


class Distance(Protocol):
    """Measures how far apart single fingerprints lie, in the whole numbers of its `scale`."""

    @property
    def scale(self) -> Scale: ...

    def points(self, rows: NDArray[np.uint8]) -> Points:
        """Read fingerprints from their stored bytes, which run along the last axis."""

    def table(self, first: Points, second: Points) -> Apart:
        """Return the distance from each of `first` to each of `second`."""


@dataclass(frozen=True)
class Hamming:
    """The `Distance` of hashes: the number of bits in which they differ."""

    scale: Scale

    def points(self, rows: NDArray[np.uint8]) -> Points:
        return np.pad(rows, ((0, 0), (0, 0), (0, -rows.shape[2] % 8))).view(np.uint64)

    def table(self, first: Points, second: Points) -> Apart:
        apart = np.zeros((len(first), len(second)), np.int16)
        for of_first, of_second in zip(first.T, second.T.copy(), strict=True):
            apart += np.bitwise_count(of_first[:, None] ^ of_second)
        return apart


@dataclass(frozen=True)
class Cosine:
    """The `Distance` of embeddings: the cosine distance in thousandths, rounded up."""

    scale: Scale = COSINE

    def points(self, rows: NDArray[np.uint8]) -> Points:
        return rows.view(VECTOR)

    def table(self, first: Points, second: Points) -> Apart:
        apart = first.astype(np.float64) @ second.astype(np.float64).T
        apart *= -COSINE.most / _LENGTH**2
        apart += COSINE.most * (1 - _SLACK)
        return np.asarray(np.ceil(apart, out=apart).astype(np.int16).clip(0, COSINE.most))

    def may_be_near(self, first: Points, second: Points, radius: int) -> NDArray[np.bool_]:
        """Flag the cells of the table that may lie within the radius, and miss none.

        It works in single precision, which is twice as fast.
        """
        products = first.astype(np.float32) @ second.astype(np.float32).T
        return np.asarray(products >= _LENGTH**2 * (1 - radius / COSINE.most - _ROUNDING))


def packed(values: ArrayLike) -> bytes:
    """Store an embedding as whole numbers, so that a pair has one distance however summed."""
    vector = np.asarray(values, np.float64)
    peak = abs(vector).max(initial=0)
    if not 0 < peak < np.inf:
        raise ValueError("its embedding is all zeros, or not all numbers")
    vector = vector / peak
    return bytes((vector * (_LENGTH / np.linalg.norm(vector))).round().astype(VECTOR).tobytes())


def hamming(first: bytes | None, second: bytes | None) -> int | None:
    """Count the bits in which two hashes differ. It is None if either is missing."""
    if first is None or second is None:
        return None
    return (int.from_bytes(first) ^ int.from_bytes(second)).bit_count()
