"""The distance between two fingerprints of pictures, for every recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.recipes.image.hashes import hamming
from calib.search.image import keypoints
from calib.search.image.vectors import VECTOR, cosine_distances
from calib.search.parts import parts_of, transforms_of
from calib.search.scale import COSINE, MISMATCH, Scale
from calib.search.transforms import PLAIN, Options

# `[item, view]` is a hash as 64-bit words, or an embedding.
Points = NDArray[Any]

# A rotated copy often lies beyond every threshold of an embedding.
_COSINE_SHORTLIST = 800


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
        return MISMATCH if self.options.verify else self.first_stage_scale

    @property
    def first_stage_scale(self) -> Scale:
        """Of the distance before any verification."""
        return Scale(self.bits) if self.bits else COSINE

    @property
    def shortlist_radius(self) -> int:
        """Pairs that are roughly further apart than this are not verified."""
        return self.first_stage_scale.radii[1] if self.bits else _COSINE_SHORTLIST

    def distance(self, first: bytes | None, second: bytes | None) -> int | None:
        if first is None or second is None or self.is_plain_hash:
            return hamming(first, second)
        first_stage = int(self.table(self.points([first]), self.points([second]))[0, 0])
        if not self.options.verify:
            return first_stage
        return (
            self.verified(first, second) if first_stage <= self.shortlist_radius else MISMATCH.most
        )

    def verified(self, first: bytes, second: bytes) -> int:
        if first == second:
            return 0
        descriptors = (parts_of(value)[self.options.views :] for value in (first, second))
        return keypoints.mismatch(*descriptors)

    def points(self, values: Sequence[bytes]) -> Points:
        views = [view for value in values for view in transforms_of(value, self.options)]
        length = len(views[0]) if views else 8
        rows = np.frombuffer(b"".join(views), np.uint8).reshape(-1, self.options.views, length)
        if not self.bits:
            return rows.view(VECTOR)
        return np.pad(rows, ((0, 0), (0, 0), (0, -length % 8))).view(np.uint64)

    def table(self, first: Points, second: Points) -> NDArray[np.int16]:
        """The rough distance from each of `first` to each of `second`."""
        between = _differing_bits if self.bits else cosine_distances
        least = between(first[:, 0], second[:, 0])
        for a, b in self.options.transform_pairs[1:]:
            np.minimum(least, between(first[:, a], second[:, b]), out=least)
        return least


def _differing_bits(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.int16]:
    apart = np.zeros((len(first), len(second)), np.int16)
    for own, theirs in zip(first.T, second.T.copy(), strict=True):
        apart += np.bitwise_count(own[:, None] ^ theirs)
    return apart
