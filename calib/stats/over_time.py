"""The arithmetic of a certificate over time. docs/method.md has the argument.

A certificate bounds the number of false pairs among those of one date. No removal can raise that
number, so only the pairs that came since can break it. A top-up samples those to the same depth,
and tests the old and the new pairs as one set.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Mask
from calib.search.protocols import Pair
from calib.stats.certify import allowed_false, passes_with

# A top-up tries the bounds that lie this far under the target.
_SHORTFALLS = np.linspace(0, 0.1, 101)
# A top-up keeps the sample as long as it was, up to this length, even if fewer answers would pass.
# One false answer would otherwise sink the next top-up.
_KEPT_LENGTH = 150
# It goes on at most this far past twice that length.
_FURTHER = 200
# It gives up at twice the share of false answers that the target allows, and this many more.
_HOPELESS = 3


@dataclass(frozen=True)
class RankedPairs:
    """Of a set of `size` pairs, all those that rank below `depth`, in the order of their `ranks`.

    A top-up asks about the first `fewest` of them, whatever the answers are.
    """

    size: int
    pairs: Sequence[Pair]
    ranks: Sequence[float]
    depth: float
    fewest: int = 0

    def first(self, count: int) -> "RankedPairs":
        """The same set, as far as its first so many pairs."""
        if count >= len(self.pairs):
            return self
        depth = self.ranks[count]
        return replace(self, pairs=self.pairs[:count], ranks=self.ranks[:count], depth=depth)

    def pooled(self, new: "RankedPairs") -> "RankedPairs":
        """This set and a `new` one as one set, as deep as both are known."""
        depth = min(self.depth, new.depth)
        # A file that left and came back brings pairs that must not count as evidence twice.
        ranks = dict(zip(new.pairs, new.ranks, strict=True))
        ranks |= zip(self.pairs, self.ranks, strict=True)
        pairs = sorted((pair for pair in ranks if ranks[pair] < depth), key=ranks.__getitem__)
        pooled = RankedPairs(
            size=self.size + new.size,
            pairs=pairs,
            ranks=[ranks[pair] for pair in pairs],
            depth=depth,
            fewest=min(len(self.pairs), _KEPT_LENGTH),
        )
        return pooled.first(2 * len(self.pairs) + _FURTHER)


class Run(NamedTuple):
    """The answers about the first of some `ranked` pairs, up to the first that lacks one.

    `is_false` marks those that are not "same". The rest is as for `passes_with`.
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
        """The most false pairs in the set, with 95% confidence. It claims no more than `precision`.

        The bounds are tested in a fixed sequence, the loosest first.
        """
        size = self.ranked.size
        allowed = np.unique(allowed_false(np.array(size), (precision - _SHORTFALLS).clip(0)))[::-1]
        passed = passes_with(
            allowed, self.is_false, pairs=size, by_pixels=self.by_pixels, slip_rate=self.slip_rate
        )
        shown = allowed[np.logical_and.accumulate(passed)]
        return int(min(shown.min(initial=size), self.not_same))

    def needs_more(self, precision: float) -> bool:
        """Whether a top-up should ask about the next of the ranked pairs."""
        answered, ranked = self.is_false.size, self.ranked
        expected_false = (1 - precision) * max(answered, ranked.fewest)
        if answered == len(ranked.pairs) or self.false >= 2 * expected_false + _HOPELESS:
            return False
        if answered < ranked.fewest:
            return True
        return bool(self.most_false(precision) > allowed_false(np.array(ranked.size), precision))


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
