"""What each recipe finds at its best setting for a precision target, with 95% intervals.

The intervals of `duplicates` and `recall` include the doubt about which setting is the best.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from calib.calibration.ranking.stages import Stage, Tally
from calib.core.arrays import Numbers
from calib.core.metrics.settings import Setting
from calib.stats.estimates import Estimate, Rates
from calib.stats.verdict import Verdict

_DRAWS = 2000
# Recipes whose finds differ by less than this share are as good as each other.
MARGIN = 0.05


@dataclass(frozen=True, eq=False)
class Scores:
    """Index is the recipe. One whose setting is None has no rates.

    Recall is among the duplicates that any recipe finds at its setting, and those that are known.
    A recipe that `lacks` answers may have a better setting than it shows. The `rivals` of the
    leader, itself among them, may be the best. `clear` says that none is better than the leader by
    more than MARGIN.
    """

    settings: list[Setting | None]
    pairs: Rates
    precision: Estimate
    duplicates: Estimate
    recall: Estimate
    lacks: NDArray[np.bool_]
    rivals: NDArray[np.bool_]
    clear: bool
    labels: int
    missed: int  # the sample's duplicates that no recipe finds at its setting
    known_missed: int  # the same, of all the pairs that are labelled same
    exact: bool

    @property
    def by_definition(self) -> bool:
        """Whether one recipe alone finds anything, and no miss is known. It can miss nothing."""
        return sum(setting is not None for setting in self.settings) == 1 and not self.known_missed

    @property
    def order(self) -> list[int]:
        """Best first. Of equals, the more precise leads."""
        keys = np.nan_to_num([self.precision.value, self.duplicates.value])
        return list(np.lexsort(-keys).tolist())


def backing(stage: Stage) -> int:
    """The answers behind the best-supported setting that reaches the target."""
    bests = [(tally, _best(tally, _found(tally), stage.precision)) for tally in stage.tallies]
    return max((int(tally.same[best]) for tally, best in bests if best >= 0), default=0)


def score_recipes(stage: Stage, known: Sequence[NDArray[np.bool_]] | None = None) -> Scores:
    """`known[recipe][candidate, pair]` says which of all the pairs labelled same each matches.

    Those that a recipe misses count against its recall, drawn or not.
    """
    rng = np.random.default_rng(0)  # the same labels always give the same figures
    rows, recipes = stage.answered, len(stage.tallies)
    same = stage.verdicts[rows] == Verdict.SAME
    # How many undrawn pairs each answer stands for. Draw 0 is the estimate itself.
    others = rng.geometric(stage.depth, (_DRAWS, rows.size)).astype(float) - 1
    others[0] = 1 / stage.depth - 1
    found, chosen = np.zeros((recipes, _DRAWS)), np.full(recipes, -1)
    inside = np.zeros((recipes, _DRAWS, int(same.sum())), np.bool_)
    for recipe, tally in enumerate(stage.tallies):
        matches = stage.matches(recipe, rows)
        draws = _drawn(tally, others, matches, same, stage.depth, rng)
        draws[0] = _found(tally)
        best = _best(tally, draws, stage.precision)
        # A last row and column stand for having no setting.
        found[recipe] = np.pad(draws, ((0, 0), (0, 1)))[np.arange(_DRAWS), best]
        inside[recipe], chosen[recipe] = np.pad(matches[:, same], ((0, 1), (0, 0)))[best], best[0]

    # The leader's finds are nearly its matches, which are counted; the sample adds the others'.
    weights, leader = 1 + others[:, same], found.argmax(axis=0)
    led = (weights * inside[leader, np.arange(_DRAWS)]).sum(axis=1)
    pooled = (weights * inside.any(axis=0)).sum(axis=1)
    pooled += _unseen(stage.depth, rng)[0] * (np.count_nonzero(found, axis=0) > 1)
    recall = found / np.maximum(found.max(axis=0), 1) * np.where(pooled > 0, led, 1)
    recall /= np.maximum(pooled, 1)
    missed = known_missed = int(np.count_nonzero(~inside[:, 0].any(axis=0)))
    if known is not None:
        padded = (np.pad(matched, ((0, 1), (0, 0))) for matched in known)
        misses = ~np.array([matched[k] for matched, k in zip(padded, chosen, strict=True)])
        recall = _with_misses(recall, found, misses)
        known_missed = int(misses.all(axis=0).sum())

    has, lacks = chosen >= 0, np.array([candidates.size > 0 for candidates in stage.wanted])
    picked = [np.pad(t, ((0, 0), (0, 1)))[:, k] for t, k in zip(stage.tallies, chosen, strict=True)]
    most = np.array([tally.pairs.max(initial=0) for tally in stage.tallies])
    precision = np.where(has, np.array([_precision(*counts) for counts in picked]).T, np.nan)
    top, rates = found[leader[0]], _estimate(recall, has, np.zeros(recipes))
    if lacks.any():  # what any recipe lacks, the recall of each depends on
        rates = replace(rates, low=np.zeros(recipes), high=np.ones(recipes))
    elif not found.any():  # there is nothing to recall
        rates = Estimate(*np.full((3, recipes), np.nan))
    return Scores(
        [
            strata.grid.settings[strata.candidates[k]] if k >= 0 else None
            for strata, k in zip(stage.pooled.strata, chosen, strict=True)
        ],
        np.where(has, [counts[0] for counts in picked], np.nan),
        Estimate(*precision),
        _estimate(found, has, np.where(lacks, most, 0)),
        rates,
        lacks,
        lacks | (((found >= top) & (found > 0)).mean(axis=1) > 0.025),
        bool(not lacks.any() and np.mean(top >= (1 - MARGIN) * found.max(axis=0)) >= 0.95),
        rows.size,
        missed,
        known_missed,
        stage.depth == 1 and not lacks.any(),
    )


def _with_misses(recall: Rates, found: Rates, misses: NDArray[np.bool_]) -> Rates:
    """`[recipe, draw]`, given the known duplicates that each misses as `misses[recipe, pair]`."""
    pooled = found / np.where(recall > 0, recall, 1)
    total = np.maximum(pooled + misses.all(axis=0).sum(), found + misses.sum(axis=1)[:, None])
    return np.asarray(found / np.maximum(total, 1))


def _found(tally: Tally) -> Rates:
    """Each candidate's duplicates. A drawn pair with no answer counts as false."""
    drawn = np.maximum(tally.same + tally.false + tally.open, 1)
    return np.asarray(tally.pairs * tally.same / drawn)


def _drawn(
    tally: Tally,
    others: Rates,
    matches: NDArray[np.bool_],
    same: NDArray[np.bool_],
    depth: float,
    rng: np.random.Generator,
) -> Rates:
    """`[draw, candidate]`: `_found`, by a Bayesian bootstrap."""
    true, false = (side[:, None] for side in _unseen(depth, rng))
    true = true + others @ (matches & same).T
    false = false + others @ (matches & ~same).T + tally.open * (1 / depth - 1)
    rest = tally.pairs - tally.same - tally.false - tally.open
    draws: Rates = tally.same + rest * true / np.maximum(true + false, 1)
    return draws


def _unseen(depth: float, rng: np.random.Generator) -> tuple[Rates, Rates]:
    """One more answer, on either side by turns, so that a unanimous sample leaves doubt."""
    weight, side = rng.geometric(depth, _DRAWS) - 1.0, rng.integers(2, size=_DRAWS)
    weight[0] = 0
    return weight * side, weight * (1 - side)


def _best(tally: Tally, found: Rates, precision: float) -> Numbers:
    """The candidate that finds most and reaches the target; -1 if there is none."""
    score = np.where(found >= precision * tally.pairs - 1e-9, found, 0)
    best: Numbers = np.concatenate([np.zeros((*score.shape[:-1], 1)), score], -1).argmax(-1) - 1
    return best


def _precision(pairs: int, same: int, false: int, unanswered: int) -> tuple[float, float, float]:
    """With the exact hypergeometric interval."""
    from scipy.stats import betabinom  # it would slow the start of every command

    if not pairs:
        return 0, 0, 0
    rest, hoped = pairs - same - false - unanswered, same + unanswered
    low = same + betabinom.ppf(0.025, rest, same, false + unanswered + 1)
    high = hoped + (betabinom.ppf(0.975, rest, hoped + 1, false) if false else rest)
    return same / (same + false + unanswered), low / pairs, high / pairs


def _estimate(draws: Rates, has: NDArray[np.bool_], at_most: Rates) -> Estimate:
    low, high = np.quantile(draws, [0.025, 0.975], axis=1)
    value = draws[:, 0]
    bounds = np.minimum(low, value), np.maximum.reduce([high, value, at_most])
    return Estimate(np.where(has, value, np.nan), *bounds)
