"""The arithmetic of a certificate over time. docs/method.md has the argument.

A certificate bounds the number of false pairs among those of one date. No removal can raise that
number, so only the pairs that came since can break it. A top-up samples those to the same depth,
and tests the old and the new pairs as one set. If that falls short, it bounds the new ones alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Mask
from calib.search.protocols import Pair
from calib.stats.certify import allowed_false, false_pairs_bound

# A top-up is content with a bound this far under the target, which leaves half the usual margin.
_TOLERANCE = 0.01
# A top-up keeps the sample as long as it was, up to this length, even if fewer answers would pass.
# One false answer would otherwise sink the next top-up.
_KEPT_LENGTH = 100
# It goes on at most this far past twice that length.
_FURTHER = 200
# It gives up at twice the share of false answers that the target allows, and this many more.
_HOPELESS = 8


@dataclass(frozen=True)
class RankedPairs:
    """Of a set of `size` pairs, those that rank below `depth`, in the order of their `ranks`."""

    size: int
    pairs: Sequence[Pair]
    ranks: Sequence[float]
    depth: float

    def first(self, count: int) -> "RankedPairs":
        """The same set, as far as its first so many pairs."""
        if count >= len(self.pairs):
            return self
        depth = self.ranks[count]
        return replace(self, pairs=self.pairs[:count], ranks=self.ranks[:count], depth=depth)


class Addition(NamedTuple):
    """What a top-up adds to a set that had at most `false_before` false pairs.

    It asks about the `fewest` lowest-ranked of the whole set, whatever the answers are.
    """

    new: RankedPairs
    false_before: int
    fewest: int


def pooled(
    old: RankedPairs, new: RankedPairs, *, false_before: int
) -> tuple[RankedPairs, Addition]:
    """Two sets as one, as deep as both are known, and what the `new` one adds."""
    depth = min(old.depth, new.depth)
    # A file that left and came back brings pairs that must not count as evidence twice.
    ranks = dict(zip(new.pairs, new.ranks, strict=True))
    ranks |= zip(old.pairs, old.ranks, strict=True)
    pairs = sorted((pair for pair in ranks if ranks[pair] < depth), key=ranks.__getitem__)
    whole = RankedPairs(old.size + new.size, pairs, [ranks[pair] for pair in pairs], depth)
    longest = 2 * len(old.pairs) + _FURTHER
    fewest = min(len(old.pairs), _KEPT_LENGTH)
    return whole.first(longest), Addition(new.first(longest), false_before, fewest)


class Run(NamedTuple):
    """The answers about the first of some `ranked` pairs, up to the first that lacks one.

    `is_false` marks those that are not "same". The rest is as for `false_pairs_bound`.
    """

    ranked: RankedPairs
    is_false: Mask
    by_pixels: bool
    slip_rate: float

    @property
    def answered(self) -> RankedPairs:
        return self.ranked.first(self.is_false.size)

    @property
    def false(self) -> int:
        return int(self.is_false.sum())

    @property
    def not_same(self) -> int:
        """The pairs of the whole set that these answers do not show to be true."""
        return self.ranked.size - (self.is_false.size - self.false)

    def most_false(self, precision: float) -> int:
        """The most false pairs in the set, with 95% confidence. It claims `precision` at most."""
        bound = false_pairs_bound(
            self.is_false,
            pairs=self.ranked.size,
            precision=precision,
            by_pixels=self.by_pixels,
            slip_rate=self.slip_rate,
        )
        return min(bound, self.not_same)

    def is_worth_extending(self, precision: float) -> bool:
        """Whether a pair is left to ask about, and the answers so far leave any hope."""
        answered = self.is_false.size
        expected_false = (1 - precision) * answered
        return answered < len(self.ranked.pairs) and self.false < 2 * expected_false + _HOPELESS

    @property
    def next_pair(self) -> Pair:
        return self.ranked.pairs[self.is_false.size]


class TopUpTest(NamedTuple):
    """The answers about the `whole` of a topped-up set, and about its `new` pairs alone."""

    whole: Run
    new: Run
    addition: Addition
    precision: float

    @property
    def most_false(self) -> int:
        """The most false pairs in the whole set, with 95% confidence."""
        as_one_set = self.whole.most_false(self.precision)
        if as_one_set <= self._tolerated:
            return as_one_set
        return min(as_one_set, self.addition.false_before + self.new.most_false(self.precision))

    def next_pairs(self) -> Iterator[Pair]:
        """The pair that would best serve it next, and then another in case that one is gone."""
        whole, precision = self.whole, self.precision
        if whole.is_worth_extending(precision):
            is_short = whole.is_false.size < self.addition.fewest
            if is_short or whole.most_false(precision) > _allowed(whole.ranked.size, precision):
                yield whole.next_pair
        if self.new.is_worth_extending(precision) and self.most_false > self._tolerated:
            yield self.new.next_pair

    @property
    def _tolerated(self) -> int:
        """The false pairs that a top-up is content with. The new ones need not beat the target."""
        in_all = _allowed(self.whole.ranked.size, self.precision - _TOLERANCE)
        return max(
            in_all, self.addition.false_before + _allowed(self.new.ranked.size, self.precision)
        )


def _allowed(pairs: int, precision: float) -> int:
    return int(allowed_false(np.array(pairs), precision))


class Count(NamedTuple):
    """A number of `pairs`, of which so many are labelled `same`."""

    pairs: int = 0
    same: int = 0

    @property
    def doubtful(self) -> int:
        return self.pairs - self.same


class Turnover(NamedTuple):
    """What has become of the `issued` pairs of a certificate, of which `most_false` are false.

    Today's pairs are the `kept` ones, the `new` ones, which have a new file, and the `regrouped`
    ones. Those are links between old files, which a certificate covers only as matches.
    """

    issued: int
    most_false: int
    kept: Count
    new: Count
    regrouped: Count = Count()

    @property
    def now(self) -> int:
        return self.kept.pairs + self.new.pairs + self.regrouped.pairs

    @property
    def gone(self) -> int:
        return max(self.issued - self.kept.pairs, 0)

    @property
    def ever(self) -> int:
        """The pairs that it was issued for, gone or not, and the new ones."""
        return self.issued + self.new.pairs

    @property
    def overall(self) -> float:
        """The least precision among `ever`, even if every new pair without a label is false."""
        return 1 - (self.most_false + self.new.doubtful) / max(self.ever, 1)

    @property
    def today(self) -> float | None:
        """The least precision among today's pairs, if only true ones left. None without any."""
        false = min(self.most_false, self.kept.doubtful)
        false += self.new.doubtful + self.regrouped.doubtful
        return 1 - false / self.now if self.now else None
