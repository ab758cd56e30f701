"""What each recipe finds at its best setting for a precision target, with 95% intervals.

The intervals of `duplicates` and `recall` include the doubt about which setting is the best.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.calibration.ranking.stages import Stage, Tally
from calib.core.arrays import Floats, Numbers
from calib.core.metrics.settings import Setting
from calib.stats.estimates import Estimate
from calib.stats.verdict import Verdict

_DRAWS = 2000
# Recipes whose finds differ by less than this share are as good as each other.
MARGIN = 0.05


@dataclass(frozen=True, eq=False)
class Scores:
    """The figures of each recipe, by its number. One whose setting is None has no rates.

    Recall is among the duplicates that any recipe finds at its setting, and those that are known. A
    recipe that `lacks` answers may have a better setting than it shows. The `rivals` of the leader,
    itself among them, may be the best. `clear` says that none is better than the leader by more
    than MARGIN.
    """

    settings: list[Setting | None]
    pairs: Floats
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
        """The recipes from the best to the worst. Of equals, the more precise leads."""
        keys = np.nan_to_num([self.precision.value, self.duplicates.value])
        return list(np.lexsort(-keys).tolist())


class _Finds(NamedTuple):
    """What each recipe finds at its best setting, in each draw of a bootstrap.

    Draw 0 is the estimate itself.
    """

    duplicates: Floats  # [recipe, draw]
    sampled: NDArray[np.bool_]  # [recipe, draw, pair]: which of the sample's duplicates it matches
    candidate: Numbers  # [recipe]: its best candidate in draw 0, or -1
    weights: Floats  # [draw, pair]: how many pairs each of the sample's duplicates stands for


def supporting_answers(stage: Stage) -> int:
    """Count the answers behind the best-supported setting that reaches the target."""
    bests = [(tally, _best(tally, _found(tally), stage.precision)) for tally in stage.tallies]
    return max((int(tally.same[best]) for tally, best in bests if best >= 0), default=0)


def score_recipes(stage: Stage, known: Sequence[NDArray[np.bool_]] | None = None) -> Scores:
    """Estimate what each recipe finds at its best setting.

    `known[recipe][candidate, pair]` says which of all the pairs labelled same each one matches.
    Those that a recipe misses count against its recall, drawn or not.
    """
    rng = np.random.default_rng(0)  # the same labels always give the same figures
    recipes = len(stage.tallies)
    finds = _bootstrap(stage, rng)
    found = finds.duplicates
    recall = _recall(finds, stage.depth, rng)
    missed = int(np.count_nonzero(~finds.sampled[:, 0].any(axis=0)))
    known_missed = missed
    if known is not None:
        chosen = zip(known, finds.candidate, strict=True)
        misses = ~np.array([_or_nothing(matched)[candidate] for matched, candidate in chosen])
        recall = _with_misses(recall, found, misses)
        known_missed = int(misses.all(axis=0).sum())

    has_setting = finds.candidate >= 0
    lacks = np.array([candidates.size > 0 for candidates in stage.wanted])
    recalls = _estimate(recall, has_setting, np.zeros(recipes))
    if lacks.any():  # what any recipe lacks, the recall of each depends on
        recalls = replace(recalls, low=np.zeros(recipes), high=np.ones(recipes))
    elif not found.any():  # there is nothing to recall
        recalls = Estimate(*np.full((3, recipes), np.nan))
    tallies = [
        Tally(*_or_nothing(np.transpose(tally))[candidate])
        for tally, candidate in zip(stage.tallies, finds.candidate, strict=True)
    ]
    precision = np.array([_precision(tally) for tally in tallies]).T
    most_pairs = np.array([tally.pairs.max(initial=0) for tally in stage.tallies])
    by_leader = found[found[:, 0].argmax()]
    may_lead = ((found >= by_leader) & (found > 0)).mean(axis=1) > 0.025
    leader_is_near_best = np.mean(by_leader >= (1 - MARGIN) * found.max(axis=0)) >= 0.95
    return Scores(
        settings=[
            strata.grid.settings[strata.candidates[candidate]] if candidate >= 0 else None
            for strata, candidate in zip(stage.pooled.strata, finds.candidate, strict=True)
        ],
        pairs=np.where(has_setting, [tally.pairs for tally in tallies], np.nan),
        precision=Estimate(*np.where(has_setting, precision, np.nan)),
        duplicates=_estimate(found, has_setting, np.where(lacks, most_pairs, 0)),
        recall=recalls,
        lacks=lacks,
        rivals=lacks | may_lead,
        clear=bool(leader_is_near_best and not lacks.any()),
        labels=stage.answered.size,
        missed=missed,
        known_missed=known_missed,
        exact=stage.depth == 1 and not lacks.any(),
    )


def _bootstrap(stage: Stage, rng: np.random.Generator) -> _Finds:
    """Draw the pairs that were not sampled many times over, and find each recipe's best setting."""
    rows = stage.answered
    recipes = len(stage.tallies)
    same = stage.verdicts[rows] == Verdict.SAME
    # How many undrawn pairs each answer stands for.
    others = rng.geometric(stage.depth, (_DRAWS, rows.size)).astype(float) - 1
    others[0] = 1 / stage.depth - 1
    finds = _Finds(
        duplicates=np.zeros((recipes, _DRAWS)),
        sampled=np.zeros((recipes, _DRAWS, int(same.sum())), np.bool_),
        candidate=np.full(recipes, -1),
        weights=1 + others[:, same],
    )
    for recipe, tally in enumerate(stage.tallies):
        matches = stage.matches(recipe, rows)
        draws = _drawn(tally, others, matches=matches, same=same, depth=stage.depth, rng=rng)
        draws[0] = _found(tally)
        best = _best(tally, draws, stage.precision)
        finds.duplicates[recipe] = _or_nothing(draws.T)[best, np.arange(_DRAWS)]
        finds.sampled[recipe] = _or_nothing(matches[:, same])[best]
        finds.candidate[recipe] = best[0]
    return finds


def _recall(finds: _Finds, depth: float, rng: np.random.Generator) -> Floats:
    """Return each recipe's share of what any of them finds, as `[recipe, draw]`."""
    # The leader's finds are nearly its matches, which are counted; the sample adds the others'.
    found = finds.duplicates
    leader = found.argmax(axis=0)
    by_leader = (finds.weights * finds.sampled[leader, np.arange(_DRAWS)]).sum(axis=1)
    by_any = (finds.weights * finds.sampled.any(axis=0)).sum(axis=1)
    by_any += _unseen(depth, rng)[0] * (np.count_nonzero(found, axis=0) > 1)
    recall = found / np.maximum(found.max(axis=0), 1) * np.where(by_any > 0, by_leader, 1)
    return np.asarray(recall / np.maximum(by_any, 1))


def _or_nothing(by_candidate: NDArray[Any]) -> NDArray[Any]:
    """Add a last row of zeros, so that the candidate -1 stands for having no setting."""
    return np.pad(by_candidate, ((0, 1), (0, 0)))


def _with_misses(recall: Floats, found: Floats, misses: NDArray[np.bool_]) -> Floats:
    """Lower `recall[recipe, draw]` by the known duplicates in `misses[recipe, pair]`."""
    pooled = found / np.where(recall > 0, recall, 1)
    total = np.maximum(pooled + misses.all(axis=0).sum(), found + misses.sum(axis=1)[:, None])
    return np.asarray(found / np.maximum(total, 1))


def _found(tally: Tally) -> Floats:
    """Estimate each candidate's duplicates. A drawn pair with no answer counts as false."""
    drawn = np.maximum(tally.same + tally.false + tally.open, 1)
    return np.asarray(tally.pairs * tally.same / drawn)


def _drawn(
    tally: Tally,
    others: Floats,
    *,
    matches: NDArray[np.bool_],
    same: NDArray[np.bool_],
    depth: float,
    rng: np.random.Generator,
) -> Floats:
    """Draw what `_found` estimates by a Bayesian bootstrap, as `[draw, candidate]`."""
    true, false = (side[:, None] for side in _unseen(depth, rng))
    true = true + others @ (matches & same).T
    false = false + others @ (matches & ~same).T + tally.open * (1 / depth - 1)
    rest = tally.pairs - tally.same - tally.false - tally.open
    draws: Floats = tally.same + rest * true / np.maximum(true + false, 1)
    return draws


def _unseen(depth: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Weigh one more answer, true or false at random, so that a unanimous sample leaves doubt."""
    weight = rng.geometric(depth, _DRAWS) - 1.0
    side = rng.integers(2, size=_DRAWS)
    weight[0] = 0
    return weight * side, weight * (1 - side)


def _best(tally: Tally, found: Floats, precision: float) -> Numbers:
    """Return the candidate that finds most and reaches the target, or -1 if there is none."""
    score = np.where(found >= precision * tally.pairs - 1e-9, found, 0)
    best: Numbers = np.concatenate([np.zeros((*score.shape[:-1], 1)), score], -1).argmax(-1) - 1
    return best


def _precision(tally: Tally) -> tuple[float, float, float]:
    """Return one candidate's precision, with its exact hypergeometric interval."""
    from scipy.stats import betabinom  # it would slow the start of every command

    pairs, same, false, unanswered = map(int, tally)
    if not pairs:
        return 0, 0, 0
    rest = pairs - same - false - unanswered
    hoped = same + unanswered
    low = same + betabinom.ppf(0.025, rest, same, false + unanswered + 1)
    high = hoped + (betabinom.ppf(0.975, rest, hoped + 1, false) if false else rest)
    return same / (same + false + unanswered), low / pairs, high / pairs


def _estimate(draws: Floats, has_setting: NDArray[np.bool_], at_most: Floats) -> Estimate:
    """Turn `draws[recipe, draw]` into intervals, whose upper ends reach `at_most` or more."""
    low, high = np.quantile(draws, [0.025, 0.975], axis=1)
    value = draws[:, 0]
    bounds = np.minimum(low, value), np.maximum.reduce([high, value, at_most])
    return Estimate(np.where(has_setting, value, np.nan), *bounds)
