"""The one shape that every rule has: proposers, an optional verifier, and a cutoff."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from calib.core.arrays import Mask, Numbers
from calib.core.metrics.pictures import ImageMetric
from calib.core.metrics.proposers import proposed_by_others
from calib.core.metrics.protocol import Metric
from calib.core.metrics.settings import Direction, Setting
from calib.core.metrics.videos import VideoMetric
from calib.core.patches.agreement import proposes
from calib.core.verifiers.frames.verifier import FrameVerifier
from calib.core.verifiers.pixels.descriptors import Described
from calib.core.verifiers.pixels.similarity import Weights
from calib.core.verifiers.pixels.verifier import PixelVerifier
from calib.core.verifiers.protocol import Fingerprinted, Scores, Verifier, descriptor_of, hashes_of


@dataclass(frozen=True)
class Matcher:
    """A rule without its `th` and `cutoff`, which a `Setting` supplies.

    The proposers are the recipe's `metric`, the `patches` if it has them, and any further ones
    that its options name. A pair that none of them names has a similarity of 0. Without a
    `verifier`, `th` alone decides.
    """

    metric: Metric
    verifier: Verifier | None = None
    patches: bool = False

    @classmethod
    def of(
        cls,
        metric: Metric,
        direction: Direction = Direction.LARGER,
        weights: Weights | None = None,
        *,
        patches: bool = False,
    ) -> "Matcher":
        """Videos always have a verifier, and pictures have one if they have `weights`."""
        if isinstance(metric, VideoMetric):
            return cls(metric, FrameVerifier(metric, direction))
        if weights is None:
            return cls(metric)
        return cls(metric, PixelVerifier(cast(ImageMetric, metric), weights, patches), patches)

    @property
    def parts(self) -> tuple[str, ...]:
        """The fields of a `Rule` that it goes by."""
        return ("th", *self.verifier.parts) if self.verifier else ("th",)

    @property
    def measures(self) -> Mapping[str, float]:
        """The figures that come with a match, each with its value for identical files."""
        return self.verifier.measures if self.verifier else {"distance": 0}

    @property
    def customary(self) -> Setting:
        """What people use without calibrating."""
        cutoff = self.verifier.customary_cutoff if self.verifier else None
        return Setting(self.metric.scale.customary, cutoff)

    @property
    def definition(self) -> str:
        """A sentence that says when two files match."""
        if self.verifier:
            return self.verifier.definition
        return f"Pictures match when {cast(ImageMetric, self.metric).condition}."

    @property
    def score_meaning(self) -> str:
        """A sentence that says what `scores` gives."""
        if self.verifier:
            return self.verifier.score_meaning
        return f"Pictures score 1 − {self.metric.scale.quantity or 'distance/bits'}."

    def line(self, at: Setting) -> float:
        """The lowest score that matches."""
        if self.verifier:
            return at.cutoff or 0.0
        return 1 - at.th / self.metric.scale.most

    def matches(self, first: Fingerprinted, second: Fingerprinted, at: Setting) -> bool:
        """Whether two files match, of which neither is flat."""
        if self.verifier is None:  # production code asks once for each pair, so no arrays are made
            distance = self.metric.distance(first.hash, second.hash)
            return distance is not None and distance <= at.th
        return bool(self.scores([first, second], [at.th]).deciding[0, 0] >= self.line(at))

    def explain(self, first: Fingerprinted, second: Fingerprinted, at: Setting) -> str:
        """A clause that says what the verdict of `matches` comes from."""
        if self.verifier and self._proposed([first, second], np.array([[0, 1]]), [at.th]).any():
            return self.verifier.explain(first, second, at.th)
        apart = self.metric.scale.apart(self.metric.distance(first.hash, second.hash) or 0)
        return beyond_th(apart, patches=self.patches) if self.verifier else apart

    def scores(self, files: Sequence[Fingerprinted], ths: Sequence[int]) -> Scores:
        """The score of every pair i < j of files that are not flat, at each of the rising `ths`."""
        pairs = np.transpose(np.triu_indices(len(files), 1))
        scores = Scores(np.zeros((len(pairs), 2, len(ths))), np.zeros((len(pairs), len(ths))))
        if self.verifier is None:
            distances = [self.metric.distance(files[i].hash, files[j].hash) for i, j in pairs]
            scores.deciding[:] = 1 - np.array(distances)[:, None] / self.metric.scale.most
            scores.by_side[:] = scores.deciding[:, None]
            return scores
        proposed = self._proposed(files, pairs, ths)
        if (rows := np.flatnonzero(proposed.any(axis=1))).size:
            verified = self.verifier.scores(files, pairs[rows], ths)
            scores.by_side[rows] = verified.by_side * proposed[rows, None]
            scores.deciding[rows] = verified.deciding * proposed[rows]
        return scores

    def _proposed(self, files: Sequence[Fingerprinted], pairs: Numbers, ths: Sequence[int]) -> Mask:
        """`[pair, th]`: whether any proposer names the pair."""
        hashes = hashes_of(files)
        proposed = self.metric.proposes(hashes, pairs, ths)
        if self.patches:
            patches = [Described.of(descriptor_of(file)).patches for file in files]
            for row in np.flatnonzero(~proposed.all(axis=1)):
                proposed[row] |= proposes(*(patches[item] for item in pairs[row]))
        if not self.metric.options.proposers:
            return proposed
        by_others = np.zeros((len(files), len(files)), np.bool_)
        by_others[*proposed_by_others(self.metric.options, hashes, hashes).T] = True
        return np.asarray(proposed | by_others[*pairs.T, None])


def beyond_th(apart: str, *, patches: bool) -> str:
    """The clause for a pair that nothing proposes, given its distance in words."""
    clause = f"{apart}, which is beyond th"
    return f"{clause}, and no parts of them match" if patches else clause
