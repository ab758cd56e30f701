"""Chooses the next pair to ask about. A poor choice wastes labels; it cannot void a certificate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import gammaln

from calib.calibration.certify import ALTERNATIVES, Certificates, certify
from calib.calibration.sampling import Sample
from calib.calibration.strata import FEW_PAIRS, Strata
from calib.calibration.targets import Target

# Labels that each zone gets before any setting is pursued.
_FIRST_LOOK = 3
# Labels spread evenly over the zones before labelling may end, so that the whole curve is drawn.
_CURVE_FLOOR, _DEEPEST_FLOOR = 100, 30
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
    certified: int | None = None  # the setting that would be recommended now
    aim: int | None = None  # the setting being pursued
    remaining: int = 0  # a guess at the labels still needed
    exploring: bool = False  # some zone has not had its first look


def plan(sample: Sample, target: Target, *, keep_going: bool = False) -> Plan:
    """With `keep_going`, there is a next pair for as long as any is unanswered."""
    pool, strata = sample.pool, sample.pool.strata
    if not strata.sizes.size:
        return Plan(None)
    rows, reach = sample.frontier()

    def first_in(bands: NDArray[np.bool_]) -> Any:
        return rows[np.where(bands, reach, np.inf).argmin(axis=-1)]

    by_band = sample.tally()
    sizes, answers, same = (strata.zones @ tally for tally in (strata.sizes, *by_band))
    best = aim = None
    if target.kind == "precision":
        certificates = certify(sample, precision=target.value)
        best = certificates.best
        aim, cost = _choose_aim(sample, certificates, patient=keep_going)
    else:
        cost = max(min(_CURVE_LABELS, int(sizes.sum())) - int(answers.sum()), 0)

    upcoming, floor = first_in(strata.zones), _floor(strata, sizes, answers, same)
    owed = np.where(upcoming >= 0, np.maximum(floor - answers, 0), 0)
    due = upcoming
    if best is not None and strata.covers[best] @ strata.sizes <= FEW_PAIRS:  # make it exact
        matched = strata.zones & strata.covers[best]
        left = matched @ (strata.sizes - by_band[0])
        owed, due = np.maximum(owed, left), np.where(left > 0, first_in(matched), upcoming)

    def least_asked(rows: NDArray[np.int64], zones: NDArray[np.bool_]) -> int:
        # Ties go by a rank's low digits, so that nobody can tell the next distance from the last.
        return int(rows[np.argmin(np.where(zones, answers + pool.rank[rows] * 2**30 % 1, np.inf))])

    unanswered = sample.open()
    unseen = (upcoming >= 0) & (answers < _FIRST_LOOK)
    if unanswered.size:
        row = int(unanswered[np.argmin(pool.rank[unanswered])])
    elif unseen.any():
        row = least_asked(upcoming, unseen)
    elif aim is not None:
        row = int(first_in(strata.covers[aim]))
    elif owed.any():
        row = least_asked(due, owed > 0)
    elif (cost or keep_going) and (upcoming >= 0).any():
        gain = _count_gain(sizes, answers, same)
        if target.kind != "count":
            gain /= _matched_by(sizes, strata.tier) ** 2
        row = int(upcoming[np.argmax(np.where(upcoming >= 0, gain, -1))])
    else:
        row = -1
    remaining = max(cost, owed.sum())
    if aim is not None:
        remaining = cost + owed[~(strata.zones @ strata.covers[aim])].sum()
    return Plan(
        row if row >= 0 else None,
        None if best is None else int(strata.candidates[best]),
        None if aim is None else int(strata.candidates[aim]),
        int(remaining),
        bool(unseen.any()),
    )


def _floor(
    strata: Strata, sizes: NDArray[np.int64], answers: NDArray[np.int64], same: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The labels that each zone needs for the curve to be drawn; all, if there are few pairs."""
    if sizes.sum() <= FEW_PAIRS:
        return sizes
    floor = np.full(sizes.size, min(_CURVE_FLOOR // sizes.size, 10))
    if strata.grid.cutoffs and (duplicates := sizes @ (same / np.maximum(answers, 1))):
        # The recall map is blank while one answer stands for over a tenth of the duplicates.
        floor = np.clip(np.ceil(10 * sizes / duplicates), floor, _DEEPEST_FLOOR).astype(np.int64)
    return np.where(floor < sizes, floor, sizes)


def _choose_aim(
    sample: Sample, certificates: Certificates, *, patient: bool
) -> tuple[int | None, int]:
    """The candidate that promises the most new duplicates for its labels, and how many labels."""
    strata, best = sample.pool.strata, certificates.best
    asked, same = sample.tally()
    sizes, answers, false = map(strata.by_zone, (strata.sizes, asked, asked - same))
    left = sizes - answers
    rate = (false + 2 * _trend(strata, asked, same)) / (answers + 2)
    expected_false = (false + left * rate).sum(axis=1)
    doubt = np.sqrt((left * sizes * rate * (1 - rate) / (answers + 3)).sum(axis=1))
    duplicates = certificates.pairs - expected_false
    gain = duplicates - (0 if best is None else duplicates[best])
    patience = np.full(gain.size, np.inf if patient else _PATIENCE)
    if best is not None and not patient:
        patience = np.minimum(patience, _LABELS_PER_PERCENT * 100 * gain / duplicates[best])

    # Some optimism, in standard deviations, keeps one unlucky answer from ending a good pursuit.
    # Giving up with no certificate at all takes stronger evidence.
    for optimism in (0.5, 2) if best is None else (0.5,):
        hoped_false = np.maximum(expected_false - optimism * doubt, false.sum(axis=1))
        worth = (hoped_false <= certificates.allowed) & ~certificates.certified & (gain > 0)
        if not worth.any():
            continue
        cost = _labels_to_certify(sample, certificates, hoped_false, sizes, answers)
        worth &= np.isfinite(cost) & (cost <= patience)
        if worth.any():
            # The fixed charge stops a climb by small steps, whose labels the last cannot use.
            aim = int(np.argmax(np.where(worth, gain / (cost + FEW_PAIRS), -1)))
            return aim, int(cost[aim])
    return None, 0


def _trend(
    strata: Strata, asked: NDArray[np.int64], same: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Each zone's rate of false matches, leaning on its neighbours as if it rose with distance."""
    answers, false = strata.zones @ asked, strata.zones @ (asked - same)
    trend: NDArray[np.float64] = false / np.maximum(answers, 1)
    for tier in np.equal.outer(np.unique(strata.tier), strata.tier):
        trend[tier] = isotonic_regression(trend[tier], weights=answers[tier] + 1e-9).x
    return trend


def _labels_to_certify(
    sample: Sample,
    certificates: Certificates,
    false_matches: NDArray[np.float64],
    sizes: NDArray[np.float64],
    answers: NDArray[np.float64],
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
    # Zones that were already drawn deeper than that have nothing to add.
    cost = np.maximum(np.ceil(np.maximum(share[:, None] * sizes - answers, 0).sum(axis=1)), 1)
    drawable = share <= np.where(pool.strata.covers, pool.horizons, np.inf).min(axis=1)
    return np.where(enough.any(axis=1) & drawable, cost, np.inf)


def _count_gain(
    sizes: NDArray[np.int64], answers: NDArray[np.int64], same: NDArray[np.int64]
) -> NDArray[np.float64]:
    """How much one more answer in each zone would steady the number of duplicates."""
    rate = (same + 1) / (answers + 2)
    return np.asarray((sizes / (answers + 1)) ** 2 * rate * (1 - rate))


def _matched_by(sizes: NDArray[np.int64], tier: NDArray[np.int64]) -> NDArray[np.float64]:
    """The pairs that match where each zone first does, and so share in the precision there."""
    stricter = np.less.outer(tier, tier) | np.tril(np.equal.outer(tier, tier))
    return np.asarray(stricter @ sizes, np.float64)
