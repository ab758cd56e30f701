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
from calib.core.verifiers.pixels.comparison import compare_facts, repeated_shots
from calib.core.verifiers.pixels.similarity import features_of
from calib.errors import BadInput
from calib.search.between import cross
from calib.search.image.crowding import MOST_PARTNERS, closest_pairs, crowded_by_hash
from calib.search.image.index import ImageIndex
from calib.search.image.patch_proposer import PatchProposer
from calib.search.image.pixel_comparisons import PixelComparisons
from calib.search.matches import pair_codes
from calib.search.protocols import Fingerprints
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

    `hashes` is the index of the recipe's own hash, `patches` the second proposer if the recipe has
    it, and `pixels` compares the pairs. The pairs of two `crowded` pictures are kept apart.
    """

    def __init__(
        self,
        metric: ImageMetric,
        held: Fingerprints,
        *,
        hashes: ImageIndex,
        patches: PatchProposer | None,
        pixels: PixelComparisons,
    ) -> None:
        self.hashes = hashes
        self._metric = metric
        self._held = held
        self._patches = patches
        self.pixels = pixels
        self._widest: tuple[int, Proposed] | None = None

    @cached_property
    def crowded(self) -> Mask:
        """The items that are proposed with too many others to compare them with each."""
        by_hash = self._crowded_by_hash
        crowded = self._patches.crowded(by_hash) if self._patches else by_hash
        # A few pictures that are part of many others make no more pairs than there are files.
        return crowded if crowded.sum() > MOST_PARTNERS // 2 else np.zeros_like(crowded)

    @cached_property
    def counts(self) -> Numbers:
        """The pairs at each distance, among the pictures that their hashes do not crowd."""
        return self.hashes.without(self._crowded_by_hash).counts.counts

    @cached_property
    def affordable_radius(self) -> int:
        """The loosest `th` worth verifying."""
        return verified_radius(self.counts, self._metric.scale, items=len(self._held.values))

    def left_out(self, th: int) -> Mask:
        """The items that lack some of their pairs at `th`, being crowded or unreadable."""
        proposed = self.within(th)
        lacking = self.crowded | (self._patches.unread if self._patches else False)
        lacking[proposed.pairs[np.isnan(proposed.features).any(axis=1)]] = True
        return lacking

    def within(self, th: int) -> Proposed:
        """Every pair i < j that is proposed at `th`, in order, but those within a crowd."""
        if self._widest is None or self._widest[0] < th:
            self._widest = th, self._propose(th)
        proposed = self._widest[1]
        return proposed.where(proposed.least_th <= th)

    def in_crowds(self, th: int) -> Proposed:
        """The pairs of crowded pictures with their closest few, as far as `th` proposes them."""
        pairs = self._closest_in_crowds
        proposed = self.among(pairs, self.distances(pairs), th)
        return proposed.where(proposed.least_th <= th)

    def with_crowded(self, item: int, others: Numbers, th: int) -> Proposed:
        """The pairs of some crowded `others` with one item, less any that look like two shots."""
        items, heads = self.pixels.heads(np.append(item, others))
        rows = np.column_stack([np.arange(items.size), np.zeros_like(items)])[1:]
        is_copy = (items[rows[:, 1]] == item) & ~repeated_shots(compare_facts(heads, rows))
        pairs = self._between_sides(items[rows[is_copy]])
        return self.among(pairs, self.distances(pairs), th)

    def are_in_crowd(self, pairs: Numbers) -> Mask:
        return np.asarray(self.crowded[pairs].all(axis=1))

    def distances(self, pairs: Numbers) -> Numbers:
        """The distance of each (i, j) row's hashes."""
        values = self._values
        apart = [self._metric.distance(values[i], values[j]) for i, j in pairs.tolist()]
        return np.array(apart, np.int64)

    def among(self, pairs: Numbers, distances: Numbers, th: float) -> Proposed:
        """Any pairs of items. Those that are not proposed at `th` have features of NaN."""
        least_th = self._least_th(pairs, distances)
        compared = self.pixels.of(pairs, wanted=least_th <= th)
        features = features_of(compared, distances, self._metric.scale)
        return Proposed(pairs, distances, least_th=least_th, features=features)

    def for_new(self, stored: bytes, descriptor: bytes, near: Numbers) -> Proposed:
        """The pairs of a picture from outside, as item −1, whose hash proposes the items `near`."""
        by_others = proposed_by_others(self._metric.options, [stored], self._values)[:, 1]
        if self._patches:
            by_others = np.union1d(by_others, self._patches.with_new(descriptor))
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
        has_free_item = np.bincount(equal.of, ~self.crowded) > 0
        total = 0
        for rows in chain([equal.within], between):
            rows = rows[has_free_item[rows[:, :2]].any(axis=1)]
            total += equal.weights(rows).sum()
            self._require_few(total, f"th={th}")
            first, second, row = equal.expand(rows)
            expanded = np.column_stack([first, second, rows[row, 2]]).astype(np.int64)
            yield expanded[~self.are_in_crowd(expanded[:, :2])]

    @cached_property
    def _crowded_by_hash(self) -> Mask:
        if len(self._values) <= MOST_PARTNERS:
            return np.zeros(len(self._values), np.bool_)
        near = self.hashes.matches(Setting(self._metric.scale.customary))
        return crowded_by_hash(near, self.hashes.equal)

    @cached_property
    def _closest_in_crowds(self) -> Numbers:
        items, heads = self.pixels.heads(np.flatnonzero(self.crowded))
        sides = None if self._held.sides is None else self._held.sides[items]
        return items[closest_pairs(heads, sides)]

    @cached_property
    def _by_others(self) -> Numbers:
        """The (i, j, distance) rows that the further proposers name, whatever `th` is."""
        pairs = self._by_registered[~self.are_in_crowd(self._by_registered)]
        if self._patches:
            pairs = np.vstack([pairs, self._between_sides(self._patches.pairs(self.crowded))])
        names = [*self._metric.options.proposers, *(["patches"] if self._patches else [])]
        self._require_few(len(pairs), " with ".join(names))
        return np.column_stack([pairs, self.distances(pairs)])

    @cached_property
    def _by_registered(self) -> Numbers:
        """The (i, j) rows that the user's own proposers name."""
        pairs = proposed_by_others(self._metric.options, self._values, self._values)
        return self._between_sides(pairs[pairs[:, 0] < pairs[:, 1]])

    def _between_sides(self, pairs: Numbers) -> Numbers:
        sides = self._held.sides
        return pairs if sides is None else pairs[cross(*sides[pairs.T])]

    def _least_th(self, pairs: Numbers, distances: Numbers) -> Numbers:
        codes = pair_codes(pairs)
        is_named = np.isin(codes, self._named_codes)
        if self._patches and (in_crowd := self.are_in_crowd(pairs)).any():
            is_named[in_crowd] |= self._patches.proposes(pairs[in_crowd])
        return np.where(is_named, 0, distances)

    @cached_property
    def _named_codes(self) -> Numbers:
        return np.union1d(pair_codes(self._by_others), pair_codes(self._by_registered))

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
