"""How two pictures compare: by a distance, under any transforms, and perhaps by their pixels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import ClassVar

import numpy as np

from calib.execution.executor import Executor
from calib.search.grid import Direction, Floats, Setting
from calib.search.image import keypoints
from calib.search.image.distances import Apart, Cosine, Distance, Hamming, Points, hamming
from calib.search.protocols import Fingerprints, Hashes, PairIndex
from calib.search.scale import MISMATCH, Scale
from calib.search.transforms import PLAIN, Options, parts_of, transforms_of

# A rotated copy often lies beyond every threshold of an embedding.
_COSINE_SHORTLIST = 800


@dataclass(frozen=True)
class ImageMetric:
    """A `Metric`. With `+verify`, the `first_stage` distance only shortlists pairs."""

    first_stage: Distance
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
        return self.first_stage.scale.most * isinstance(self.first_stage, Hamming)

    @property
    def is_plain_hash(self) -> bool:
        return bool(self.bits) and self.options == PLAIN

    @property
    def scale(self) -> Scale:
        return MISMATCH if self.options.verify else self.first_stage.scale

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

    @property
    def shortlist_radius(self) -> int:
        """Pairs that the first stage puts further apart than this are not verified."""
        return self.first_stage.scale.radii[1] if self.bits else _COSINE_SHORTLIST

    def distance(self, first: bytes | None, second: bytes | None) -> int | None:
        if first is None or second is None or self.is_plain_hash:
            return hamming(first, second)
        apart = int(self.table(self.points([first]), self.points([second]))[0, 0])
        if not self.options.verify:
            return apart
        return self.verified(first, second) if apart <= self.shortlist_radius else MISMATCH.most

    def line(self, at: Setting) -> float:
        return 1 - at.th / self.scale.most

    def matches(self, values: Hashes, dates: Sequence[int], at: Setting, way: Direction) -> bool:
        return (apart := self.distance(*values)) is not None and apart <= at.th

    def scores(
        self, values: Sequence[bytes], dates: Sequence[int], ths: Sequence[int], way: Direction
    ) -> tuple[Floats, Floats]:
        apart = np.array([[self.distance(*pair)] * len(ths) for pair in combinations(values, 2)])
        score = 1 - apart / self.scale.most
        return np.stack([score, score], axis=1), score

    def index(self, held: Fingerprints, direction: Direction, executor: Executor) -> PairIndex:
        from calib.search.image.index import ImageIndex  # hashing a file needs no compiler

        return ImageIndex(self, held, executor)

    def verified(self, first: bytes, second: bytes) -> int:
        if first == second:
            return 0
        described = (parts_of(value)[self.options.transforms :] for value in (first, second))
        return keypoints.mismatch(*described)

    def points(self, values: Sequence[bytes]) -> Points:
        """`[item, transform]`"""
        parts = [part for value in values for part in transforms_of(value, self.options)]
        shape = -1, self.options.transforms, len(parts[0]) if parts else 8
        return self.first_stage.points(np.frombuffer(b"".join(parts), np.uint8).reshape(shape))

    def table(self, first: Points, second: Points) -> Apart:
        """The first-stage distance from each of `first` to each of `second`."""
        least = self.first_stage.table(first[:, 0], second[:, 0])
        for a, b in self.options.transform_pairs[1:]:
            np.minimum(least, self.first_stage.table(first[:, a], second[:, b]), out=least)
        return least
