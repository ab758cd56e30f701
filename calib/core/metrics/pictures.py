"""How two pictures compare: by a distance, under any transforms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from typing import ClassVar

import numpy as np

from calib.core.arrays import Floats, Numbers
from calib.core.metrics.distances import Apart, Cosine, Distance, Hamming, Points, hamming
from calib.core.metrics.scale import Scale
from calib.core.metrics.settings import Direction, Setting
from calib.core.metrics.transforms import PLAIN, Options, transforms_of
from calib.execution.executor import Executor
from calib.search.protocols import Fingerprints, Hashes, PairIndex


@dataclass(frozen=True)
class ImageMetric:
    """A `Metric`. Two pictures are as far `apart` as their closest transforms."""

    apart: Distance
    options: Options = PLAIN

    measures: ClassVar[Mapping[str, float]] = {"distance": 0}
    parts: ClassVar[tuple[str, ...]] = ("th",)
    sample: ClassVar[str] = "{recipe}"

    @classmethod
    def of(cls, bits: int, options: Options = PLAIN) -> "ImageMetric":
        """Between hashes of so many `bits`; with none, between embeddings."""
        return cls(Hamming(Scale(bits)) if bits else Cosine(), options)

    @cached_property
    def bits(self) -> int:
        return self.apart.scale.most * isinstance(self.apart, Hamming)

    @property
    def is_own(self) -> bool:
        """Whether its distance is the user's code, which may change at any time."""
        return not isinstance(self.apart, Hamming | Cosine)

    @property
    def is_plain_hash(self) -> bool:
        return bool(self.bits) and self.options == PLAIN

    @property
    def scale(self) -> Scale:
        return self.apart.scale

    @property
    def customary(self) -> Setting:
        return Setting(self.scale.customary)

    @property
    def wording(self) -> tuple[str, str]:
        quantity, within = self.scale.quantity, "hashes differ in at most th bits"
        within = f"{quantity} is at most th / 1000" if quantity else within
        return (
            f"Pictures match when their {within}.",
            f"Pictures score 1 − {quantity or 'distance/bits'}.",
        )

    def distance(self, first: bytes | None, second: bytes | None) -> int | None:
        if first is None or second is None or self.is_plain_hash:
            return hamming(first, second)
        return int(self.table(self.points([first]), self.points([second]))[0, 0])

    def line(self, at: Setting) -> float:
        return 1 - at.th / self.scale.most

    def matches(self, values: Hashes, dates: Sequence[int], at: Setting, way: Direction) -> bool:
        return (apart := self.distance(*values)) is not None and apart <= at.th

    def explain(self, values: Hashes, dates: Sequence[int], at: Setting, way: Direction) -> str:
        return self.scale.apart(self.distance(*values) or 0)

    def scores(
        self, values: Sequence[bytes], dates: Sequence[int], ths: Sequence[int], way: Direction
    ) -> tuple[Floats, Floats]:
        apart = np.array([[self.distance(*pair)] * len(ths) for pair in combinations(values, 2)])
        score = 1 - apart / self.scale.most
        return np.stack([score, score], axis=1), score

    def index(self, held: Fingerprints, direction: Direction, executor: Executor) -> PairIndex:
        from calib.search.image.index import ImageIndex  # hashing a file needs no compiler

        return ImageIndex(self, held, executor)

    def points(self, values: Sequence[bytes]) -> Points:
        """`[item, transform]`"""
        parts = [part for value in values for part in transforms_of(value, self.options)]
        shape = -1, self.options.transforms, len(parts[0]) if parts else 8
        return self.apart.points(np.frombuffer(b"".join(parts), np.uint8).reshape(shape))

    def near(self, first: Points, second: Points, radius: int) -> tuple[Numbers, Numbers, Apart]:
        """The row, the column and the value of each cell of the `table` within `radius`."""
        rows, columns = np.arange(len(first)), np.arange(len(second))
        if isinstance(cosine := self.apart, Cosine):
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
