"""Chooses the setting to try for a certificate: the most new duplicates for the labels it takes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import isotonic_regression
from scipy.special import gammaln

from calib.core.arrays import Numbers
from calib.search.strata import FEW_PAIRS, Strata
from calib.stats.certify import Certificates, Tests, link_test
from calib.stats.estimates import Rates
from calib.stats.pair_ranks import BOTTOM_K
from calib.stats.sampling import Sample

# A first certificate is worth this many more labels...
_PATIENCE = 600
# ...and a better one this many for each 1% more duplicates that it would find.
_LABELS_PER_PERCENT = 25
# Links are expected to be as precise as pairs, with the weight of this many answers.
_TRUST_IN_PAIRS = 10
# A better certificate that costs more than this for each 1% is for those who want to go on.
_CHEAP_PER_PERCENT = 3
_NESTED_STEP = 10
# A setting holds a crowd if it has this many times the pairs that count.
_DENSE = 4

_STEPS = np.geomspace(0.001, 1, 60)


class Aim(NamedTuple):
    """`cost` is a guess at the labels that it takes. With `by_link`, the next should be a link."""

    candidate: int
    cost: int
    by_link: bool
    cheap: bool = True


def choose_aim(
    sample: Sample,
    certificates: Certificates,
    precision: float,
    *,
    patient: bool,
    rough: bool,
    among: NDArray[np.bool_],
) -> tuple[Aim | None, list[int]]:
    """From `among` the candidates. Also gives those whose links it weighed: none, if `rough`."""
    strata, matches, best = sample.bottom_k.strata, certificates.matches, certificates.best
    asked, same = sample.tally()
    sizes, answers, false = map(strata.by_allocation, (strata.sizes, asked, asked - same))
    left = sizes - answers
    rate = (false + 2 * _trend(strata, asked, same)) / (answers + 2)
    expected_false = (false + left * rate).sum(axis=1)
    doubt = np.sqrt((left * sizes * rate * (1 - rate) / (answers + 3)).sum(axis=1))
    # A large group of copies has many pairs for its files, which would drown out all the rest.
    most_links = sample.most_links[strata.candidates]
    counted = np.maximum(np.minimum(matches.pairs, 2 * most_links), 1)
    # But a setting that ties a crowd more tightly leaves it in fewer groups, and that is a gain.
    doublings = np.log2(np.maximum(matches.pairs / (_DENSE * counted), 1))
    tighter = counted * doublings / 2 * (1 - expected_false / np.maximum(matches.pairs, 1))
    duplicates = np.maximum(counted - expected_false, 1e-9) + tighter
    gain = duplicates - (0 if best is None else duplicates[best])
    patience = np.full(gain.size, np.inf if patient else _PATIENCE)
    if best is not None and not patient:
        patience = np.minimum(patience, _LABELS_PER_PERCENT * 100 * gain / duplicates[best])
    links = dict(certificates.links)
    # Any certificate is worth much more than none. After that, a fixed charge stops a climb by
    # small steps whose labels the last cannot use. Where settings are nested,
    # each hands its level on, so there the steps are the cheapest way up.
    step = _NESTED_STEP if strata.grid.is_nested else FEW_PAIRS
    value, charge = (np.sqrt(gain.clip(0)), 1) if best is None else (gain, step)

    # Some optimism, in standard deviations, keeps one unlucky answer from ending a good pursuit.
    # Giving up with no certificate at all takes stronger evidence.
    for optimism in (0.5, 2) if best is None else (0.5,):
        hoped_false = np.maximum(expected_false - optimism * doubt, matches.false)
        worth = (hoped_false <= matches.allowed) & ~certificates.certified & (gain > 0)
        worth &= among & (most_links > 0)
        if not worth.any():
            continue
        costs = _labels_for_pairs(sample, certificates, hoped_false, sizes, answers)
        worth &= np.isfinite(costs) & (costs <= patience)
        scores = np.where(worth, value / (costs + charge), 0)
        aim, top = None, 0.0
        for k in np.argsort(-scores, kind="stable").tolist():
            if scores[k] <= top:  # links only add to the cost
                break
            if rough:
                return Aim(k, int(np.ceil(costs[k])), False), list(links)
            if k not in links:
                links[k] = link_test(sample, k, precision=precision)
            share = links[k].pairs[0] / matches.pairs[k]
            hoped_rate = min(hoped_false[k] / counted[k], 1)
            for_links = _labels_for_links(links[k], hoped_rate, optimism, certificates.level[k])
            cost = costs[k] + max(for_links - share * costs[k], 0)
            if cost <= patience[k] and (score := value[k] / (cost + charge)) > top:
                # Where few pairs are links, answers about pairs would not show that they are bad.
                by_link = for_links > 0 and (costs[k] == 0 or share < 0.5)
                cheap = (
                    best is None or cost <= _CHEAP_PER_PERCENT * 100 * gain[k] / duplicates[best]
                )
                aim, top = Aim(k, int(np.ceil(cost)), bool(by_link), bool(cheap)), score
        if aim:
            return aim, list(links)
    return None, list(links)


def _trend(strata: Strata, asked: Numbers, same: Numbers) -> Rates:
    """Each allocation group's rate of false matches, smoothed as if it rose with distance."""
    answers, false = strata.allocations @ asked, strata.allocations @ (asked - same)
    trend: Rates = false / np.maximum(answers, 1)
    for tier in np.equal.outer(np.unique(strata.tier), strata.tier):
        trend[tier] = isotonic_regression(trend[tier], weights=answers[tier] + 1e-9).x
    return trend


def _labels_for_pairs(
    sample: Sample, certificates: Certificates, false: Rates, sizes: Rates, answers: Rates
) -> Rates:
    """The new answers that each candidate's test of its matches takes, if `false` of them are."""
    bottom_k, matches = sample.bottom_k, certificates.matches
    share = _share_to_pass(matches, false, certificates.level)
    drawable = share <= np.where(bottom_k.strata.covers, bottom_k.rank_limits, np.inf).min(axis=1)
    # Those that were already drawn deeper than that have nothing to add.
    lacking = np.maximum(np.where(drawable, share, 0)[:, None] * sizes - answers, 0).sum(axis=1)
    cost = np.where(drawable, np.maximum(np.ceil(lacking), 1), np.inf)
    return np.where(matches.passed(certificates.level), 0, cost)


def _labels_for_links(links: Tests, pair_rate: float, optimism: float, level: float) -> float:
    """The new answers that one candidate's test of its links takes."""
    if links.passed(level)[0]:
        return 0
    weight, left = links.tested + _TRUST_IN_PAIRS, links.pairs - links.tested
    rate = (links.tested_false + _TRUST_IN_PAIRS * pair_rate) / weight
    doubt = np.sqrt(left * links.pairs * rate * (1 - rate) / (weight + 1))
    false = np.maximum(links.tested_false + left * rate - optimism * doubt, links.false)
    if false[0] > links.allowed[0]:
        return np.inf
    length = float((_share_to_pass(links, false, np.array([level])) * links.pairs)[0])
    return max(round(length) - int(links.tested[0]), 1) if length <= BOTTOM_K else np.inf


def _share_to_pass(tests: Tests, false_pairs: Rates, level: Rates) -> Rates:
    """How much of each set must be answered, if its false pairs turn up at their average rate."""
    pairs, allowed = tests.pairs[:, None], tests.allowed[:, None]
    tested, tested_false = tests.tested[:, None], tests.tested_false[:, None]
    length = tested + np.ceil(_STEPS * (np.minimum(pairs, 20_000) - tested))
    false = tested_false + (false_pairs[:, None] - tested_false) * (
        (length - tested) / np.maximum(pairs - tested, 1)
    )

    def log_chance(total_false: NDArray[Any]) -> Any:
        total_true = pairs + tests.lost[:, None] - total_false
        false_left, true_left = total_false - false, total_true - (length - false)
        ways = gammaln(total_false + 1) + gammaln(total_true + 1)
        ways = ways - gammaln(np.maximum(false_left + 1, 0)) - gammaln(np.maximum(true_left + 1, 0))
        return np.maximum(ways, -1e12)

    guesses = np.floor(tests.alternatives[:, None, None] * allowed)
    evidence = np.exp(np.minimum(log_chance(guesses) - log_chance(allowed + 1.0), 50)).mean(axis=0)
    enough = (evidence * level[:, None] >= 1) | (length - false >= pairs - allowed)
    share = (length / pairs)[np.arange(pairs.size), enough.argmax(axis=1)]
    return np.where(enough.any(axis=1), share, np.inf)
