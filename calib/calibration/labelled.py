"""The plain, unweighted sweep over a set of labelled pairs. It says nothing about the library."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from calib.calibration.estimates import Curve, Estimate
from calib.calibration.labels import Answer, Pair, Verdict, verdict_of
from calib.calibration.targets import Target

# None for a pair that matches at no threshold, such as one with a flat picture.
Distance = Callable[[bytes, bytes], int | None]


def count_labelled(
    answers: Mapping[Pair, Answer], distance: Distance, *, bits: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The pairs at each distance that were called the same, and different or similar."""
    tally = _tally(answers, distance, bits, similar_is_same=False)
    return tally[Verdict.SAME, :-1], tally[Verdict.DIFFERENT, :-1]


def sweep_labelled(
    answers: Mapping[Pair, Answer], distance: Distance, target: Target, *, bits: int
) -> Curve:
    within = _tally(answers, distance, bits, similar_is_same=target.similar_is_same).cumsum(axis=1)
    same, unsure = within[Verdict.SAME], within[Verdict.UNSURE]
    matched, found = within.sum(axis=0)[:-1], same[:-1]
    # "Unsure" always counts against: it is a false match inside, and a miss outside.
    duplicates = same[-1] + unsure[-1] - unsure[:-1]
    return Curve(matched, matched, _proportion(found, matched), _proportion(found, duplicates))


def _tally(
    answers: Mapping[Pair, Answer], distance: Distance, bits: int, *, similar_is_same: bool
) -> NDArray[np.int64]:
    """Pairs by verdict and distance. The last column holds those that never match."""
    tally = np.zeros((len(Verdict), bits + 2), np.int64)
    for pair, answer in answers.items():
        apart = distance(*pair)
        tally[
            verdict_of(answer, similar_is_same=similar_is_same), -1 if apart is None else apart
        ] += 1
    return tally


def _proportion(hits: NDArray[np.int64], trials: NDArray[np.int64]) -> Estimate:
    """With Clopper–Pearson intervals."""
    misses = trials - hits
    low = np.where(hits > 0, betaincinv(np.maximum(hits, 1), misses + 1, 0.025), 0)
    high = np.where(misses > 0, betaincinv(hits + 1, np.maximum(misses, 1), 0.975), 1)
    value = hits / np.maximum(trials, 1)
    return Estimate(*np.where(trials > 0, [value, low, high], np.nan))
