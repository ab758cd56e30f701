"""Chooses the next pair to ask about. A poor choice wastes labels; it cannot void a certificate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import gammaln

from calib.calibration.certify import ALTERNATIVES, Certificates, certify
from calib.calibration.sampling import FEW_PAIRS, Sample
from calib.calibration.targets import Target

# Labels that each band gets before any threshold is pursued.
_FIRST_LOOK = 3
# Labels spread evenly over the bands before labelling may end, so that the whole curve is drawn.
_CURVE_FLOOR = 100
# Targets that are read off the curve cannot be certain, so they end at this many labels.
_CURVE_LABELS = 200
# A first certificate is worth this many more labels...
_PATIENCE = 600
# ...and a better one this many for each 1% more duplicates that it would find.
_LABELS_PER_PERCENT = 25
_STEPS = np.geomspace(0.001, 1, 60)


@dataclass(frozen=True)
class Plan:
    """`row` is the pool row to ask about next, or None when there is none worth asking."""

    row: int | None
    certified: int | None = None  # the th that would be recommended now
    aim: int | None = None  # the th being pursued
    remaining: int = 0  # a guess at the labels still needed
    exploring: bool = False  # some band has not had its first look


def plan(sample: Sample, target: Target, *, keep_going: bool = False) -> Plan:
    """With `keep_going`, there is a next pair for as long as any is unanswered."""
    pool = sample.pool
    rows, reach = sample.frontier()
    answers, same = sample.tally()
    best = aim = None
    cost = 0
    if target.kind == "precision" and pool.tops.size:
        certificates = certify(sample, precision=target.value)
        best = certificates.best
        aim, cost = _choose_aim(sample, certificates, patient=keep_going)
    elif target.kind != "precision":
        cost = max(min(_CURVE_LABELS, int(pool.sizes.sum())) - int(answers.sum()), 0)

    owed = np.where(rows >= 0, np.maximum(_minimum_labels(pool.sizes, best) - answers, 0), 0)

    unanswered = sample.open()
    unseen = (rows >= 0) & (answers < _FIRST_LOOK)
    if unanswered.size:
        row = int(unanswered[np.argmin(pool.rank[unanswered])])
    elif unseen.any():
        row = int(rows[np.argmin(np.where(unseen, answers, np.inf))])
    elif aim is not None:
        row = int(rows[np.argmin(reach[: aim + 1])])
    elif owed.any():
        row = int(rows[np.argmin(np.where(owed > 0, answers, np.inf))])
    elif (cost or keep_going) and (rows >= 0).any():
        row = int(rows[np.argmax(np.where(rows >= 0, _curve_gain(pool.sizes, answers, same), -1))])
    else:
        row = -1
    beyond = owed[0 if aim is None else aim + 1 :].sum()
    return Plan(
        row if row >= 0 else None,
        None if best is None else int(pool.tops[best]),
        None if aim is None else int(pool.tops[aim]),
        int(max(cost, beyond) if aim is None else cost + beyond),
        bool(unseen.any()),
    )


def _minimum_labels(sizes: NDArray[np.int64], best: int | None) -> NDArray[np.int64]:
    """Enough in every band to draw the curve; all of them where that makes the answer exact."""
    if sizes.sum() <= FEW_PAIRS:
        return sizes
    wanted = np.minimum(sizes, min(_CURVE_FLOOR // sizes.size, 10))
    if best is not None and sizes[: best + 1].sum() <= FEW_PAIRS:
        wanted[: best + 1] = sizes[: best + 1]
    return wanted


def _choose_aim(
    sample: Sample, certificates: Certificates, *, patient: bool
) -> tuple[int | None, int]:
    """The band that promises the most new duplicates for its labels, and how many labels."""
    pool, best = sample.pool, certificates.best
    answers, same = sample.tally()
    false, left = answers - same, pool.sizes - answers
    # A band with few answers leans on its neighbours, as if false matches rose with distance.
    trend = isotonic_regression(false / np.maximum(answers, 1), weights=answers + 1e-9).x
    rate = (false + 2 * trend) / (answers + 2)
    expected_false = (false + left * rate).cumsum()
    doubt = np.sqrt((left * pool.sizes * rate * (1 - rate) / (answers + 3)).cumsum())
    duplicates = certificates.pairs - expected_false
    gain = duplicates - (0 if best is None else duplicates[best])
    patience = np.full(gain.size, np.inf if patient else _PATIENCE)
    if best is not None and not patient:
        patience = np.minimum(patience, _LABELS_PER_PERCENT * 100 * gain / duplicates[best])

    # Some optimism, in standard deviations, keeps one unlucky answer from ending a good pursuit.
    # Giving up with no certificate at all takes stronger evidence.
    for optimism in (0.5, 2) if best is None else (0.5,):
        hoped_false = np.maximum(expected_false - optimism * doubt, false.cumsum())
        worth = (hoped_false <= certificates.allowed) & ~certificates.certified & (gain > 0)
        if not worth.any():
            continue
        cost = _labels_to_certify(sample, certificates, hoped_false)
        worth &= np.isfinite(cost) & (cost <= patience)
        if worth.any():
            # The fixed charge stops a climb by small steps, whose labels the last cannot use.
            aim = int(np.argmax(np.where(worth, gain / (cost + FEW_PAIRS), -1)))
            return aim, int(cost[aim])
    return None, 0


def _labels_to_certify(
    sample: Sample, certificates: Certificates, false_matches: NDArray[np.float64]
) -> NDArray[np.float64]:
    """New answers until the evidence suffices, if false matches turn up at their average rate."""
    pool, pairs = sample.pool, certificates.pairs[:, None]
    tested, tested_false = certificates.tested[:, None], certificates.tested_false[:, None]
    allowed = certificates.allowed[:, None]
    untested = np.minimum(pairs, 20_000) - tested
    length = tested + np.ceil(_STEPS * untested)
    false = tested_false + (false_matches[:, None] - tested_false) * (
        (length - tested) / np.maximum(pairs - tested, 1)
    )

    def log_chance(total_false: NDArray[Any]) -> Any:
        false_left, true_left = total_false - false, pairs - total_false - (length - false)
        ways = gammaln(total_false + 1) + gammaln(pairs - total_false + 1)
        ways = ways - gammaln(np.maximum(false_left + 1, 0)) - gammaln(np.maximum(true_left + 1, 0))
        return np.maximum(ways, -1e12)

    guesses = np.floor(ALTERNATIVES[:, None, None] * allowed)
    evidence = np.exp(np.minimum(log_chance(guesses) - log_chance(allowed + 1.0), 50)).mean(axis=0)
    enough = (evidence * certificates.level[:, None] >= 1) | (length - false >= pairs - allowed)
    share = (length / pairs)[np.arange(pairs.size), enough.argmax(axis=1)]
    # Bands that were already drawn deeper than that have nothing to add.
    missing = np.maximum(share[:, None] * pool.sizes - sample.tally()[0], 0)
    cost = np.maximum(np.ceil(np.tril(missing).sum(axis=1)), 1)
    drawable = share <= np.minimum.accumulate(pool.horizons)
    return np.where(enough.any(axis=1) & drawable, cost, np.inf)


def _curve_gain(
    sizes: NDArray[np.int64], answers: NDArray[np.int64], same: NDArray[np.int64]
) -> NDArray[np.float64]:
    """How much one more answer in each band would steady the precision at its threshold."""
    rate = (same + 1) / (answers + 2)
    gain: NDArray[np.float64] = (
        (sizes / sizes.cumsum()) ** 2 * rate * (1 - rate) / (answers + 1) ** 2
    )
    return gain
