"""Tests "this setting misses the precision target" for every setting at once.

The chance of ever certifying one that misses it is at most ALPHA, whichever pairs were asked
for and however often the result is read. docs/method.md has the argument.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calib.calibration.labels import Verdict
from calib.calibration.sampling import Sample

ALPHA = 0.05
CONFIDENCE = 1 - ALPHA

# The evidence is averaged over these guesses at the false matches, as shares of those allowed.
ALTERNATIVES = np.array([0, 0.2, 0.4, 0.6, 0.8])


@dataclass(frozen=True, eq=False)
class Certificates:
    """One entry for each of the candidate settings."""

    pairs: NDArray[np.int64]  # matched
    allowed: NDArray[np.int64]  # false matches that the target permits
    tested: NDArray[np.int64]  # length of the answered run of lowest-ranked matches
    tested_false: NDArray[np.int64]
    level: NDArray[np.float64]  # the part of ALPHA that this test has
    certified: NDArray[np.bool_]
    refuted: NDArray[np.bool_]  # more false matches have been seen than are allowed
    best: int | None  # the certified candidate to recommend


def allowed_false(pairs: NDArray[np.int64], precision: float) -> NDArray[np.int64]:
    """The false matches that the target permits among so many."""
    return np.floor((1 - precision) * pairs + 1e-9).astype(np.int64)


def certify(sample: Sample, *, precision: float) -> Certificates:
    pool, covers = sample.pool, sample.pool.strata.covers
    pairs = covers @ pool.strata.sizes
    allowed = allowed_false(pairs, precision)
    answers, same = sample.tally()
    false = covers @ (answers - same)
    proven, refuted = covers @ same >= pairs - allowed, false > allowed

    rows = sample.answered()
    rows = rows[np.argsort(pool.rank[rows])]
    in_run = pool.runs(covers, rows, sample.frontier()[1])
    is_false = sample.verdicts[rows] != Verdict.SAME.value
    evidence = np.zeros(pairs.size)
    live = ~(refuted | proven)
    evidence[live] = _peak_evidence(in_run[live], is_false, pairs[live], allowed[live])

    # The fallback procedure: a test that succeeds hands its part of ALPHA to the next one up.
    level = ALPHA * _shares(pairs)
    certified = proven.copy()
    for k in range(pairs.size):
        if k and certified[k - 1]:
            level[k] += level[k - 1]
        certified[k] |= evidence[k] * level[k] >= 1
    tested, tested_false = in_run.sum(axis=1), (in_run & is_false).sum(axis=1)
    best, at_most = None, pairs - false
    for k in np.flatnonzero(certified).tolist():
        # A setting with more matches is better only if it was seen to find other duplicates.
        if best is None or (at_most[k] > at_most[best] and same[covers[k] & ~covers[best]].any()):
            best = k
    return Certificates(pairs, allowed, tested, tested_false, level, certified, refuted, best)


def _shares(pairs: NDArray[np.int64]) -> NDArray[np.float64]:
    """How ALPHA is first divided: most goes where the histogram is flat, as between its humps."""
    added = np.diff(pairs, prepend=0)
    weights = np.clip((pairs - added) / np.maximum(added, 1), 0.25, 4)
    shares: NDArray[np.float64] = weights / weights.sum()
    return shares


def _peak_evidence(
    in_run: NDArray[np.bool_],
    is_false: NDArray[np.bool_],
    pairs: NDArray[np.int64],
    allowed: NDArray[np.int64],
) -> NDArray[np.float64]:
    """The highest likelihood ratio along each run, against one false match too many."""
    false, true = in_run & is_false, in_run & ~is_false
    false_before, true_before = false.cumsum(axis=1) - false, true.cumsum(axis=1) - true
    null = (allowed + 1)[:, None]
    guess = np.floor(ALTERNATIVES[:, None, None] * allowed[:, None])
    # Drawn without replacement, an answer's chance is in proportion to how many like it are left.
    left_if_null = np.where(is_false, null - false_before, pairs[:, None] - null - true_before)
    surplus = np.where(is_false, guess - null, null - guess)
    ratio = np.where(in_run, np.maximum(1 + surplus / np.maximum(left_if_null, 1), 0), 1)
    with np.errstate(divide="ignore"):
        log_ratio = np.log(ratio).cumsum(axis=2)
    peak: NDArray[np.float64] = (
        np.exp(np.minimum(log_ratio, 50)).mean(axis=0).max(axis=1, initial=1)
    )
    return peak
