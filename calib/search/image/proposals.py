"""The union of what a recipe's proposers name among a library's pictures."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.metrics.pictures import ImageMetric
from calib.core.metrics.proposers import proposed_by_others
from calib.core.metrics.settings import Setting
from calib.core.verifiers.pixels.similarity import features_of
from calib.errors import BadInput
from calib.search.between import cross
from calib.search.image.pixel_comparisons import PixelComparisons
from calib.search.matches import pair_codes
from calib.search.protocols import Fingerprints, PairIndex
from calib.search.strata import verified_radius
from calib.text.commands import command

# A rule may propose this many pairs, or this many for each picture if that is more.
MAX_PROPOSED = 5_000_000
MAX_PROPOSED_EACH = 120


class Proposed(NamedTuple):
    """Pairs as (i, j) rows, with their hashes' distances and `features[pair, feature]`.

    `least_th` is the strictest `th` that proposes each: 0 if a further proposer names it.
    """

    pairs: Numbers
    distances: Numbers
    least_th: Numbers
    features: Floats

    def where(self, kept: Mask) -> "Proposed":
        return Proposed._make(column[kept] for column in self)


class Proposals:
    """The proposed pairs and their features, which all the verified rules of one recipe share.

    `hashes` is the index of the recipe's own hash, and `pixels` compares the pairs.
    """

    def __init__(
        self, metric: ImageMetric, held: Fingerprints, hashes: PairIndex, pixels: PixelComparisons
    ) -> None:
        self.hashes = hashes
        self._metric = metric
        self._held = held
        self.pixels = pixels
        self._widest: tuple[int, Proposed] | None = None

    @cached_property
    def affordable_radius(self) -> int | None:
        """The loosest `th` worth verifying. None if even the closest pairs are too many."""
        counts = self.hashes.counts.counts
        return verified_radius(counts, self._metric.scale, items=len(self._held.values))

    def within(self, th: int) -> Proposed:
        """Every pair i < j that is proposed at `th`, in order."""
        if self._widest is None or self._widest[0] < th:
            self._widest = th, self._propose(th)
        proposed = self._widest[1]
        return proposed.where(proposed.least_th <= th)

    def among(self, pairs: Numbers, distances: Numbers, th: float) -> Proposed:
        """Any pairs of items. Those that are not proposed at `th` have features of NaN."""
        least_th = self._least_th(pairs, distances)
        compared = self.pixels.of(pairs, wanted=least_th <= th)
        features = features_of(compared, distances, self._metric.scale)
        return Proposed(pairs, distances, least_th=least_th, features=features)

    def for_new(self, stored: bytes, descriptor: bytes, near: Numbers) -> Proposed:
        """The pairs of a picture from outside, as item −1, whose hash proposes the items `near`."""
        by_others = proposed_by_others(self._metric.options, [stored], self._values)[:, 1]
        items = np.union1d(near, by_others)
        apart = [self._metric.distance(stored, self._values[item]) for item in items.tolist()]
        distances = np.array(apart, np.int64)
        compared = self.pixels.with_new(descriptor, items)
        return Proposed(
            pairs=np.column_stack([np.full(items.size, -1), items]),
            distances=distances,
            least_th=np.where(np.isin(items, by_others), 0, distances),
            features=features_of(compared, distances, self._metric.scale),
        )

    def _propose(self, th: int) -> Proposed:
        rows = np.concatenate([self._by_others, *self._by_hash(th)])
        _, first_rows = np.unique(pair_codes(rows), return_index=True)
        pairs = np.sort(rows[first_rows, :2], axis=1)
        proposed = self.among(pairs, rows[first_rows, 2], th)
        self.pixels.report_unread(tried=np.unique(pairs).size)
        return proposed

    def _by_hash(self, th: int) -> Iterator[Numbers]:
        """Blocks of (i, j, distance) rows."""
        equal = self.hashes.equal
        between = (np.hstack(block).astype(np.int32) for block in self.hashes.matches(Setting(th)))
        total = 0
        for rows in chain([equal.within], between):
            total += equal.weights(rows).sum()
            self._require_few(total, f"th={th}")
            first, second, row = equal.expand(rows)
            yield np.column_stack([first, second, rows[row, 2]]).astype(np.int64)

    @cached_property
    def _by_others(self) -> Numbers:
        """The (i, j, distance) rows that the further proposers name, whatever `th` is."""
        options, values = self._metric.options, self._values
        pairs = proposed_by_others(options, values, values)
        pairs = pairs[pairs[:, 0] < pairs[:, 1]]
        if (sides := self._held.sides) is not None:
            pairs = pairs[cross(*sides[pairs.T])]
        self._require_few(len(pairs), " with ".join(options.proposers))
        distances = [self._metric.distance(values[i], values[j]) for i, j in pairs.tolist()]
        return np.column_stack([pairs, np.array(distances, np.int64)])

    def _least_th(self, pairs: Numbers, distances: Numbers) -> Numbers:
        return np.where(np.isin(pair_codes(pairs), pair_codes(self._by_others)), 0, distances)

    def _require_few(self, pairs: int, proposer: str) -> None:
        most = max(MAX_PROPOSED, MAX_PROPOSED_EACH * len(self._values))
        if pairs > most:
            raise BadInput(
                f"{proposer} proposes more than {most:,} pairs here, which is too many to compare "
                f"by their pixels. Run {command('label')} and {command('export')} for a rule that "
                "fits this library."
            )

    @cached_property
    def _values(self) -> list[bytes]:
        return list(self._held.values.values())
