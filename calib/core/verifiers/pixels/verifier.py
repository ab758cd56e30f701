"""The verifier of pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from calib.core.arrays import Floats, Numbers
from calib.core.metrics.pictures import ImageMetric
from calib.core.metrics.settings import EVEN_CUTOFF
from calib.core.verifiers.pixels.comparison import compare
from calib.core.verifiers.pixels.phrases import relation_text
from calib.core.verifiers.pixels.reasons import similarity_text
from calib.core.verifiers.pixels.relations import Relation, relation_of
from calib.core.verifiers.pixels.similarity import Weights, features_of, similarity_of
from calib.core.verifiers.protocol import Fingerprinted, Scores, descriptor_of


@dataclass(frozen=True)
class PixelVerifier:
    """A `Verifier` that weighs how well two aligned pictures agree, and what their files say."""

    metric: ImageMetric
    weights: Weights
    patches: bool = False  # whether they propose its pairs too

    parts: ClassVar[tuple[str, ...]] = ("cutoff", "weights")
    measures: ClassVar[Mapping[str, float]] = {"similarity": 1, "distance": 0}
    customary_cutoff: ClassVar[float] = EVEN_CUTOFF
    score_meaning: ClassVar[str] = "Pictures score their similarity, or 0 if they are not proposed."

    @property
    def definition(self) -> str:
        proposed = self.metric.condition
        if self.patches:
            proposed += " or two of their patches agree"
        if further := self.metric.options.proposers:
            proposed += f" or {' or '.join(further)} proposes them"
        return f"Pictures match when {proposed}, and their similarity is at least cutoff."

    @property
    def key(self) -> str:
        return f"{self.weights.digest} patches" if self.patches else self.weights.digest

    def scores(self, files: Sequence[Fingerprinted], pairs: Numbers, ths: Sequence[int]) -> Scores:
        similarity = similarity_of(self._features(files, pairs), self.weights)
        at_each_th = np.repeat(similarity[:, None], len(ths), axis=1)
        return Scores(np.stack([at_each_th, at_each_th], axis=1), at_each_th)

    def explain(self, first: Fingerprinted, second: Fingerprinted, th: int) -> str:
        [features] = self._features([first, second], np.array([[0, 1]]))
        relation = relation_of(descriptor_of(first), descriptor_of(second), self.metric.options)
        return self.words(self.metric.distance(first.hash, second.hash) or 0, features, relation)

    def words(self, distance: int, features: Floats, relation: Relation | None) -> str:
        """What `explain` says of a pair with that distance, those features and that relation."""
        [similarity] = similarity_of(features[None], self.weights)
        reasons = similarity_text(float(similarity), features, self.weights)
        layout = relation_text(relation) if relation else ""
        if layout and similarity < EVEN_CUTOFF:  # two shots of one scene can be aligned too
            layout = f"they line up as if {layout}"
        return "; ".join(filter(None, [layout, self.metric.scale.apart(distance), reasons]))

    def _features(self, files: Sequence[Fingerprinted], pairs: Numbers) -> Floats:
        distances = [self.metric.distance(files[i].hash, files[j].hash) for i, j in pairs.tolist()]
        compared = compare(list(map(descriptor_of, files)), pairs, self.metric.options)
        return features_of(compared, np.array(distances), self.metric.scale)
