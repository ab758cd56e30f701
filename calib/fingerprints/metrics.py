"""The distance between two fingerprints of pictures, for every recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.fingerprints import keypoints
from calib.fingerprints.hashes import hamming
from calib.fingerprints.options import PLAIN, Options
from calib.fingerprints.parts import parts_of, views_of
from calib.fingerprints.scales import COSINE, MISMATCH, Scale
from calib.fingerprints.vectors import VECTOR, cosine_distances

# `[item, view]` is a hash as 64-bit words, or an embedding.
Points = NDArray[Any]

# A rotated copy often lies beyond every threshold of an embedding.
_COSINE_GATE = 800


@dataclass(frozen=True)
class Metric:
    """Between hashes of so many `bits`; with none, between embeddings."""

    bits: int
    options: Options = PLAIN

    @property
    def is_plain_hash(self) -> bool:
        return bool(self.bits) and self.options == PLAIN

    @property
    def scale(self) -> Scale:
        return MISMATCH if self.options.verify else self.rough_scale

    @property
    def rough_scale(self) -> Scale:
        """Of the distance before any verification."""
        return Scale(self.bits) if self.bits else COSINE

    @property
    def gate(self) -> int:
        """Pairs that are roughly further apart than this are not verified."""
        return self.rough_scale.radii[1] if self.bits else _COSINE_GATE

    def distance(self, first: bytes | None, second: bytes | None) -> int | None:
        if first is None or second is None or self.is_plain_hash:
            return hamming(first, second)
        rough = int(self.table(self.points([first]), self.points([second]))[0, 0])
        if not self.options.verify:
            return rough
        return self.verified(first, second) if rough <= self.gate else MISMATCH.most

    def verified(self, first: bytes, second: bytes) -> int:
        if first == second:
            return 0
        sketches = (parts_of(value)[self.options.views :] for value in (first, second))
        return keypoints.mismatch(*sketches)

    def points(self, values: Sequence[bytes]) -> Points:
        views = [view for value in values for view in views_of(value, self.options)]
        length = len(views[0]) if views else 8
        rows = np.frombuffer(b"".join(views), np.uint8).reshape(-1, self.options.views, length)
        if not self.bits:
            return rows.view(VECTOR)
        return np.pad(rows, ((0, 0), (0, 0), (0, -length % 8))).view(np.uint64)

    def table(self, first: Points, second: Points) -> NDArray[np.int16]:
        """The rough distance from each of `first` to each of `second`."""
        between = _differing_bits if self.bits else cosine_distances
        least = between(first[:, 0], second[:, 0])
        for a, b in self.options.view_pairs[1:]:
            np.minimum(least, between(first[:, a], second[:, b]), out=least)
        return least


def _differing_bits(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.int16]:
    apart = np.zeros((len(first), len(second)), np.int16)
    for own, theirs in zip(first.T, second.T.copy(), strict=True):
        apart += np.bitwise_count(own[:, None] ^ theirs)
    return apart
