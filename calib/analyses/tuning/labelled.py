"""The plain, unweighted sweep over a set of labelled pairs. It says nothing about the library."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from calib.labelling.labels import Answer, Verdict, verdict_of
from calib.search.grid import Entries, Grid
from calib.stats.estimates import Curve, Estimate
from calib.stats.targets import Target


def count_labelled(
    answers: Iterable[Answer], bins: NDArray[np.int64], *, size: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The pairs in each of `size` bins that were called the same, and different or similar."""
    tally = _tally(answers, bins[None], size, similar_is_same=False)[:, 0, :-1]
    return tally[Verdict.SAME], tally[Verdict.DIFFERENT]


def sweep_labelled(
    answers: Iterable[Answer], entries: Entries, grid: Grid, target: Target
) -> Curve:
    tally = _tally(answers, entries, len(grid.ths), similar_is_same=target.similar_is_same)
    within, every = tally.cumsum(axis=2)[:, :, :-1].reshape(len(tally), -1), tally[:, 0].sum(axis=1)
    matched, found = within.sum(axis=0), within[Verdict.SAME]
    # "Unsure" always counts against: it is a false match inside, and a miss outside.
    duplicates = every[Verdict.SAME] + every[Verdict.UNSURE] - within[Verdict.UNSURE]
    return Curve(grid, matched, matched, proportion(found, matched), proportion(found, duplicates))


def _tally(
    answers: Iterable[Answer], entries: Entries, steps: int, *, similar_is_same: bool
) -> NDArray[np.int64]:
    """Pairs by verdict, cutoff and entry. The last entry holds those that never match."""
    verdicts = np.array([verdict_of(a, similar_is_same=similar_is_same) for a in answers], int)
    tally = np.zeros((len(Verdict), len(entries), steps + 1), np.int64)
    np.add.at(tally, (verdicts, np.arange(len(entries))[:, None], entries), 1)
    return tally


def proportion(hits: NDArray[np.int64], trials: NDArray[np.int64]) -> Estimate:
    """With Clopper–Pearson intervals."""
    misses = trials - hits
    low = np.where(hits > 0, betaincinv(np.maximum(hits, 1), misses + 1, 0.025), 0)
    high = np.where(misses > 0, betaincinv(hits + 1, np.maximum(misses, 1), 0.975), 1)
    value = hits / np.maximum(trials, 1)
    return Estimate(*np.where(trials > 0, [value, low, high], np.nan))
