"""How two pictures compare under a two-part rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from calib.core.arrays import Floats, Numbers
from calib.core.metrics.scale import Scale
from calib.core.metrics.settings import EVEN_CUTOFF, Direction, Setting
from calib.core.metrics.transforms import Options, parts_of
from calib.core.verifiers.pixels.comparison import compare
from calib.core.verifiers.pixels.reasons import similarity_text
from calib.core.verifiers.pixels.similarity import Weights, features_of, similarity_of
from calib.execution.executor import Executor
from calib.search.protocols import Fingerprints, Hashes, Metric, PairIndex


@dataclass(frozen=True)
class TwoPartMetric:
    """A `Metric`. Each of its values is a fingerprint for `proposer`, joined to a descriptor."""

    proposer: Metric
    weights: Weights

    measures: ClassVar[Mapping[str, float]] = {"similarity": 1, "distance": 0}
    parts: ClassVar[tuple[str, ...]] = ("th", "cutoff", "weights")
    sample: ClassVar[str] = "{recipe} {weights}"

    @property
    def bits(self) -> int:
        return self.proposer.bits

    @property
    def options(self) -> Options:
        return self.proposer.options

    @property
    def scale(self) -> Scale:
        return self.proposer.scale

    @property
    def customary(self) -> Setting:
        return Setting(self.scale.customary, EVEN_CUTOFF)

    @property
    def wording(self) -> tuple[str, str]:
        return (
            f"{self.proposer.wording[0][:-1]}, and their similarity is at least cutoff.",
            "Pictures score their similarity, or 0 beyond th.",
        )

    def distance(self, first: bytes | None, second: bytes | None) -> int | None:
        hashes = (value and bytes(parts_of(value)[0]) for value in (first, second))
        return self.proposer.distance(*hashes)

    def line(self, at: Setting) -> float:
        return at.cutoff or 0.0

    def matches(self, values: Hashes, dates: Sequence[int], at: Setting, way: Direction) -> bool:
        return bool(self.scores(values, dates, [at.th], way)[1][0, 0] >= self.line(at))

    def explain(self, values: Hashes, dates: Sequence[int], at: Setting, way: Direction) -> str:
        apart, features = self.distance(*values) or 0, np.empty((1, 0))
        if apart <= at.th:
            features = self._features(values, np.array([[0, 1]]), np.array([apart]))
        return self.words(apart, features[0], at.th)

    def words(self, distance: float, features: Floats, th: int) -> str:
        """Beyond `th`, the `features` play no part."""
        apart = self.scale.apart(int(distance))
        if distance > th:
            return f"{apart}, which is beyond th"
        similarity = float(similarity_of(features[None], self.weights)[0])
        return f"{apart}; {similarity_text(similarity, features, self.weights)}"

    def scores(
        self, values: Sequence[bytes], dates: Sequence[int], ths: Sequence[int], way: Direction
    ) -> tuple[Floats, Floats]:
        pairs = np.transpose(np.triu_indices(len(values), 1))
        apart = np.array([self.distance(values[i], values[j]) for i, j in pairs.tolist()])
        similarity = np.zeros(len(pairs))
        if (near := apart <= max(ths)).any():
            features = self._features(values, pairs[near], apart[near])
            similarity[near] = similarity_of(features, self.weights)
        score = similarity[:, None] * (apart[:, None] <= np.array(ths))
        return np.stack([score, score], axis=1), score

    def index(self, held: Fingerprints, direction: Direction, executor: Executor) -> PairIndex:
        from calib.search.image.verified import TwoPartIndex  # hashing a file needs no compiler

        assert held.proposals is not None
        return TwoPartIndex(self, list(held.values), held.proposals)

    def _features(self, values: Sequence[bytes], pairs: Numbers, distances: Numbers) -> Floats:
        descriptors = [bytes(parts_of(value)[1]) for value in values]
        return features_of(compare(descriptors, pairs, self.options), distances, self.scale)
