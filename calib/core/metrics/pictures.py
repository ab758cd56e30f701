"""How two pictures compare: by a distance, under any transforms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from calib.core.arrays import Mask, Numbers
from calib.core.metrics.distances import Apart, Cosine, Distance, Hamming, Points, hamming
from calib.core.metrics.scale import Scale
from calib.core.metrics.transforms import PLAIN, Options, transforms_of


@dataclass(frozen=True)
class ImageMetric:
    """The `Metric` of pictures. Two are as far `apart` as their closest transforms."""

    apart: Distance
    options: Options = PLAIN

    @classmethod
    def of(cls, bits: int, options: Options = PLAIN) -> "ImageMetric":
        """Make the metric of hashes of so many `bits`, or with none, that of embeddings."""
        return cls(Hamming(Scale(bits)) if bits else Cosine(), options)

    @cached_property
    def bits(self) -> int:
        return self.apart.scale.most if isinstance(self.apart, Hamming) else 0

    @property
    def is_users_code(self) -> bool:
        """Whether its distance is the user's code, which may change at any time."""
        return not isinstance(self.apart, Hamming | Cosine)

    @property
    def is_plain_hash(self) -> bool:
        """Whether a picture has one hash, so that an index of hashes can search for it."""
        return bool(self.bits) and self.options.transforms == 1

    @property
    def scale(self) -> Scale:
        return self.apart.scale

    @property
    def condition(self) -> str:
        """A clause that says when two pictures lie within `th`."""
        if quantity := self.scale.quantity:
            return f"their {quantity} is at most th / 1000"
        return "their hashes differ in at most th bits"

    def distance(self, first: bytes | None, second: bytes | None) -> int | None:
        if first is None or second is None or (self.bits and self.options == PLAIN):
            return hamming(first, second)
        return int(self.table(self.points([first]), self.points([second]))[0, 0])

    def proposes(self, hashes: Sequence[bytes], pairs: Numbers, ths: Sequence[int]) -> Mask:
        distances = [self.distance(hashes[i], hashes[j]) for i, j in pairs.tolist()]
        return np.asarray(np.array(distances)[:, None] <= np.array(ths))

    def plain_hash(self, stored: bytes) -> bytes:
        """The hash of the whole picture, upright."""
        return bytes(transforms_of(stored, self.options)[0])

    def points(self, values: Sequence[bytes]) -> Points:
        """Read stored fingerprints as `[item, transform]`, in the form that the distance takes."""
        parts = [part for value in values for part in transforms_of(value, self.options)]
        shape = -1, self.options.transforms, len(parts[0]) if parts else 8
        return self.apart.points(np.frombuffer(b"".join(parts), np.uint8).reshape(shape))

    def near(self, first: Points, second: Points, radius: int) -> tuple[Numbers, Numbers, Apart]:
        """The row, the column and the value of each cell of the `table` within `radius`."""
        rows, columns = np.arange(len(first)), np.arange(len(second))
        cosine = self.apart
        if isinstance(cosine, Cosine):
            pairs = self.options.transform_pairs
            tables = (cosine.may_be_near(first[:, a], second[:, b], radius) for a, b in pairs)
            close = reduce(np.logical_or, tables)
            rows, columns = rows[close.any(axis=1)], columns[close.any(axis=0)]
        apart = self.table(first[rows], second[columns])
        i, j = np.nonzero(apart <= radius)
        return rows[i], columns[j], apart[i, j]

    def table(self, first: Points, second: Points) -> Apart:
        """The distance from each of `first` to each of `second`."""
        least = self.apart.table(first[:, 0], second[:, 0])
        for a, b in self.options.transform_pairs[1:]:
            np.minimum(least, self.apart.table(first[:, a], second[:, b]), out=least)
        return least
