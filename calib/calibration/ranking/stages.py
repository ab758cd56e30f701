"""One sample for comparing several recipes.

A pair has the same rank under every recipe. So the pairs ranked below some depth are a uniform
sample of the matches of every setting of every recipe at once, and one answer serves them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers
from calib.labelling.labels import Answers, pair_of, verdict_of
from calib.search.protocols import Pair
from calib.search.strata import FEW_PAIRS, Strata
from calib.stats.certify import allowed_false
from calib.stats.sampling import BottomK
from calib.stats.verdict import Verdict

# The first stage should hold about this many duplicates, at most.
_FIRST_STAGE = 25


class RecipeSample(NamedTuple):
    """A recipe's bottom-k sample. Its item i is the pooled sample's item `items[i]`."""

    bottom_k: BottomK
    items: Numbers


class PooledSample:
    """The pairs of every recipe's sample, in the order of their ranks.

    `stratum_of[recipe, row]` is a pair's stratum under that recipe, or -1 if the recipe lacks it.
    """

    def __init__(self, samples: Sequence[RecipeSample], contents: Sequence[bytes]) -> None:
        self._contents = contents
        self.strata = [sample.bottom_k.strata for sample in samples]
        ends = [np.sort(items[bottom_k.pairs[:, :2]], axis=1) for bottom_k, items in samples]
        codes = np.concatenate(ends) @ np.array([len(contents), 1])
        ranks = np.concatenate([sample.bottom_k.rank for sample in samples])
        self._codes, first, pair = np.unique(codes, return_index=True, return_inverse=True)
        self._order = np.argsort(ranks[first])
        self._rows = np.argsort(self._order)
        self.rank = ranks[first][self._order]
        self.stratum_of = np.full((len(samples), self.rank.size), -1, np.int32)
        owner = np.repeat(np.arange(len(samples)), list(map(len, ends)))
        strata = [sample.bottom_k.stratum for sample in samples]
        self.stratum_of[owner, self._rows[pair]] = np.concatenate(strata)

    @cached_property
    def depths(self) -> list[float]:
        """The depths of the stages. Each is √2 times the last, up to 1, which is every pair."""
        usual = [strata.pairs[strata.grid.usual] for strata in self.strata]
        most = max(len(self._contents), float(np.median(usual)), _FIRST_STAGE)
        steps = int(2 * np.log2(most / _FIRST_STAGE))
        return [2 ** (-step / 2) for step in range(steps, -1, -1)]

    def pair(self, row: int) -> Pair:
        a, b = divmod(int(self._codes[self._order[row]]), len(self._contents))
        return pair_of(self._contents[a], self._contents[b])

    def verdicts(self, answers: Answers, *, similar_is_same: bool) -> NDArray[np.int8]:
        """Return the verdict of each row. It is OPEN where there is no answer."""
        verdicts = np.full(self.rank.size, Verdict.OPEN, np.int8)
        for pair, answer in answers.items():
            if pair[0] in self.items and pair[1] in self.items:
                a, b = sorted(self.items[content] for content in pair)
                code = a * len(self._contents) + b
                place = self._codes.searchsorted(code)
                if place < self._codes.size and self._codes[place] == code:
                    verdict = verdict_of(answer, similar_is_same=similar_is_same)
                    verdicts[self._rows[place]] = verdict
        return verdicts

    @cached_property
    def items(self) -> dict[bytes, int]:
        """The number of each content."""
        return {content: item for item, content in enumerate(self._contents)}


class Tally(NamedTuple):
    """For each of a recipe's candidate settings: its matches, and what the sample says of them."""

    pairs: Numbers
    same: Numbers
    false: Numbers
    open: Numbers


@dataclass(frozen=True, eq=False)
class Stage:
    """The pairs ranked below `depth`. Answers about other pairs stay out."""

    pooled: PooledSample
    depth: float
    verdicts: NDArray[np.int8]
    precision: float

    @classmethod
    def at(
        cls, pooled: PooledSample, depth: float, verdicts: NDArray[np.int8], *, precision: float
    ) -> "Stage":
        """Make the stage at a depth, from the verdicts of all the pooled pairs."""
        within = verdicts[: pooled.rank.searchsorted(depth)].copy()
        return cls(pooled, depth, verdicts=within, precision=precision)

    @cached_property
    def duplicates(self) -> int:
        return int(np.count_nonzero(self.verdicts == Verdict.SAME))

    @cached_property
    def answered(self) -> Numbers:
        return np.flatnonzero(self.verdicts >= Verdict.SAME)

    @cached_property
    def tallies(self) -> list[Tally]:
        return list(
            map(self._tally, self.pooled.strata, self.pooled.stratum_of[:, : self.verdicts.size])
        )

    @cached_property
    def wanted(self) -> list[Numbers]:
        """Each recipe's candidates that lack answers and could still reach the target.

        One is given up when it has clearly more false matches than it could afford even if it
        found every duplicate that any recipe has. One with few pairs, only when it is ruled out.
        """
        afford = self.duplicates * (1 - self.precision) / self.precision
        limit = afford + 2 + 2 * np.sqrt((1 - self.depth) * afford)

        def hopeful(tally: Tally) -> NDArray[np.bool_]:
            allowed = allowed_false(tally.pairs, self.precision)
            return tally.false <= np.where(tally.pairs <= FEW_PAIRS, allowed, limit)

        return [np.flatnonzero((tally.open > 0) & hopeful(tally)) for tally in self.tallies]

    @property
    def complete(self) -> bool:
        return not any(candidates.size for candidates in self.wanted)

    def question(self) -> int:
        """Choose the row to ask about.

        It comes from the strictest setting that needs an answer, so that duplicates turn up first.
        """
        _, recipe, candidate = min(
            (self.tallies[recipe].pairs[candidates[0]], recipe, candidates[0])
            for recipe, candidates in enumerate(self.wanted)
            if candidates.size
        )
        rows = np.flatnonzero(self.verdicts == Verdict.OPEN)
        return int(rows[self.matches(recipe, rows, candidate).argmax()])

    def matches(
        self, recipe: int, rows: Numbers, only: int | slice = slice(None)
    ) -> NDArray[np.bool_]:
        """Say which rows a recipe matches, as `[candidate, row]` or for `only` one candidate."""
        covers = np.pad(self.pooled.strata[recipe].covers, ((0, 0), (0, 1)))  # for stratum -1
        return covers[only, self.pooled.stratum_of[recipe, rows]]

    def _tally(self, strata: Strata, stratum_of: NDArray[np.int32]) -> Tally:
        kinds = len(Verdict)
        inside = stratum_of >= 0
        counts = np.bincount(
            kinds * stratum_of[inside] + self.verdicts[inside], minlength=kinds * strata.sizes.size
        )
        by_verdict = (strata.covers @ counts.reshape(-1, kinds)).T
        return Tally(
            pairs=strata.covers @ strata.sizes,
            same=by_verdict[Verdict.SAME],
            false=by_verdict[Verdict.DIFFERENT] + by_verdict[Verdict.UNSURE],
            open=by_verdict[Verdict.OPEN],
        )
