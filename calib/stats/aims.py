"""Chooses the setting to try for a certificate: the most new duplicates for the labels it takes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Mask, Numbers
from calib.search.strata import FEW_PAIRS, Strata
from calib.stats.certify import Certificates, Tests, link_test
from calib.stats.functions import isotonic_fit, log_gamma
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
# Taking on a better certificate is charged this many labels, where the settings are nested.
_NESTED_CHARGE = 10
# A setting holds a crowd if it has this many times the pairs that count.
_DENSE = 4

# The shares of a test's unanswered pairs at which its evidence is forecast.
_STEPS = np.geomspace(0.001, 1, 60)


class Aim(NamedTuple):
    """A candidate to try for a certificate.

    `cost` is a guess at the labels that it takes. With `by_link`, the next question should be about
    a link. It is `cheap` unless it gains so little that a person may prefer to stop.
    """

    candidate: int
    cost: int
    by_link: bool
    cheap: bool = True


@dataclass(frozen=True, eq=False)
class _Prospects:
    """What the answers so far promise for each candidate.

    `sizes` and `answers` are by `[candidate, allocation group]`.
    """

    sizes: Floats
    answers: Floats
    expected_false: Floats
    deviation: Floats  # the standard deviation of that
    counted: Numbers  # its matches, capped so that one large group does not decide
    duplicates: Floats  # what it is credited with finding

    @classmethod
    def of(cls, sample: Sample, matches: Tests) -> "_Prospects":
        strata = sample.bottom_k.strata
        asked, same = sample.tally()
        sizes, answers, false = map(strata.by_allocation, (strata.sizes, asked, asked - same))
        unanswered = sizes - answers
        rate = (false + 2 * _trend(strata, asked, same)) / (answers + 2)
        expected_false = (false + unanswered * rate).sum(axis=1)
        variance = (unanswered * sizes * rate * (1 - rate) / (answers + 3)).sum(axis=1)
        # A large group of copies has many pairs for its files, which would drown out all the rest.
        most_links = sample.most_links[strata.candidates]
        counted = np.maximum(np.minimum(matches.pairs, 2 * most_links), 1)
        # But a setting that ties a crowd more tightly leaves it in fewer groups, which is a gain.
        doublings = np.log2(np.maximum(matches.pairs / (_DENSE * counted), 1))
        tighter = counted * doublings / 2 * (1 - expected_false / np.maximum(matches.pairs, 1))
        return cls(
            sizes=sizes,
            answers=answers,
            expected_false=expected_false,
            deviation=np.sqrt(variance),
            counted=counted,
            duplicates=np.maximum(counted - expected_false, 1e-9) + tighter,
        )


class _Worth(NamedTuple):
    """What a certificate for each candidate is worth, beside the best that there is."""

    gain: Floats  # in duplicates
    value: Floats
    charge: int  # labels that are added to its cost
    patience: Floats  # the most labels to spend on it
    cheap_up_to: Floats

    @classmethod
    def of(cls, duplicates: Floats, best: int | None, *, patient: bool, nested: bool) -> "_Worth":
        unlimited = np.full(duplicates.size, np.inf)
        patience = unlimited if patient else np.full(duplicates.size, float(_PATIENCE))
        if best is None:
            # Any certificate is worth much more than none, so the square root favours a cheap one.
            value = np.sqrt(duplicates.clip(0))
            return cls(duplicates, value, charge=1, patience=patience, cheap_up_to=unlimited)
        gain = duplicates - duplicates[best]
        if not patient:
            patience = np.minimum(patience, _LABELS_PER_PERCENT * 100 * gain / duplicates[best])
        # A fixed charge stops a climb by small steps whose labels the last cannot use. Where the
        # settings are nested, each hands its level on, so there the steps are the cheapest way up.
        return cls(
            gain=gain,
            value=gain,
            charge=_NESTED_CHARGE if nested else FEW_PAIRS,
            patience=patience,
            cheap_up_to=_CHEAP_PER_PERCENT * 100 * gain / duplicates[best],
        )


def choose_aim(
    sample: Sample,
    certificates: Certificates,
    precision: float,
    *,
    patient: bool,
    rough: bool,
    among: Mask,
) -> tuple[Aim | None, list[int]]:
    """Chooses an aim from `among` the candidates, and lists those whose links it weighed.

    If `patient`, no cost is too high. If `rough`, it goes by the pairs alone, which saves grouping.
    """
    strata = sample.bottom_k.strata
    matches = certificates.matches
    prospects = _Prospects.of(sample, matches)
    worth = _Worth.of(
        prospects.duplicates, certificates.best, patient=patient, nested=strata.grid.is_nested
    )
    can_be_grouped = sample.most_links[strata.candidates] > 0
    eligible = among & can_be_grouped & ~certificates.certified & (worth.gain > 0)
    link_tests = dict(certificates.links)

    # Some optimism, in standard deviations, keeps one unlucky answer from ending a good pursuit.
    # Giving up with no certificate at all takes stronger evidence.
    for optimism in (0.5, 2) if certificates.best is None else (0.5,):
        hoped_false = prospects.expected_false - optimism * prospects.deviation
        hoped_false = np.maximum(hoped_false, matches.false)
        hopeful = eligible & (hoped_false <= matches.allowed)
        if not hopeful.any():
            continue
        pair_costs = _labels_for_pairs(
            sample, certificates, prospects, hoped_false=hoped_false, among=hopeful
        )
        hopeful &= np.isfinite(pair_costs) & (pair_costs <= worth.patience)
        scores_by_pairs = np.where(hopeful, worth.value / (pair_costs + worth.charge), 0)
        aim = None
        best_score = 0.0
        for candidate in np.argsort(-scores_by_pairs, kind="stable").tolist():
            if scores_by_pairs[candidate] <= best_score:  # links only add to the cost
                break
            for_pairs = pair_costs[candidate]
            if rough:
                return Aim(candidate, int(np.ceil(for_pairs)), by_link=False), list(link_tests)
            if candidate not in link_tests:
                link_tests[candidate] = link_test(sample, candidate, precision=precision)
            for_links = _labels_for_links(
                link_tests[candidate],
                pair_rate=min(hoped_false[candidate] / prospects.counted[candidate], 1),
                optimism=optimism,
                level=certificates.level[candidate],
            )
            link_share = link_tests[candidate].pairs[0] / matches.pairs[candidate]
            cost = for_pairs + max(for_links - link_share * for_pairs, 0)
            score = worth.value[candidate] / (cost + worth.charge)
            if cost <= worth.patience[candidate] and score > best_score:
                # Where few pairs are links, answers about pairs would not show that they are bad.
                by_link = for_links > 0 and (for_pairs == 0 or link_share < 0.5)
                cheap = cost <= worth.cheap_up_to[candidate]
                aim = Aim(candidate, int(np.ceil(cost)), by_link=bool(by_link), cheap=bool(cheap))
                best_score = score
        if aim:
            return aim, list(link_tests)
    return None, list(link_tests)


def _trend(strata: Strata, asked: Numbers, same: Numbers) -> Floats:
    """Each allocation group's rate of false matches, smoothed as if it rose with distance."""
    answers = strata.allocations @ asked
    false = strata.allocations @ (asked - same)
    trend: Floats = false / np.maximum(answers, 1)
    for tier in np.equal.outer(np.unique(strata.tier), strata.tier):
        trend[tier] = isotonic_fit(trend[tier], answers[tier] + 1e-9)
    return trend


def _labels_for_pairs(
    sample: Sample,
    certificates: Certificates,
    prospects: _Prospects,
    *,
    hoped_false: Floats,
    among: Mask,
) -> Floats:
    """The new answers that each candidate's test of its matches takes, if the hope holds.

    It is worked out only `among` some candidates.
    """
    bottom_k = sample.bottom_k
    matches = certificates.matches
    passed = matches.passed(certificates.level)
    share = np.full(passed.size, np.inf)
    if (pending := among & ~passed).any():
        share[pending] = _share_to_pass(
            matches.only(pending), hoped_false[pending], certificates.level[pending]
        )
    drawable = share <= np.where(bottom_k.strata.covers, bottom_k.rank_limits, np.inf).min(axis=1)
    needed = np.where(drawable, share, 0)[:, None] * prospects.sizes
    # Groups that were already drawn deeper than that have nothing to add.
    lacking = np.maximum(needed - prospects.answers, 0).sum(axis=1)
    cost = np.where(drawable, np.maximum(np.ceil(lacking), 1), np.inf)
    return np.where(passed, 0, cost)


def _labels_for_links(links: Tests, *, pair_rate: float, optimism: float, level: float) -> float:
    """The new answers that one candidate's test of its links takes."""
    if links.passed(level)[0]:
        return 0
    weight = links.tested + _TRUST_IN_PAIRS
    left = links.pairs - links.tested
    rate = (links.tested_false + _TRUST_IN_PAIRS * pair_rate) / weight
    deviation = np.sqrt(left * links.pairs * rate * (1 - rate) / (weight + 1))
    false = np.maximum(links.tested_false + left * rate - optimism * deviation, links.false)
    if false[0] > links.allowed[0]:
        return np.inf
    length = float((_share_to_pass(links, false, np.array([level])) * links.pairs)[0])
    return max(round(length) - int(links.tested[0]), 1) if length <= BOTTOM_K else np.inf


def _share_to_pass(tests: Tests, false_pairs: Floats, level: Floats) -> Floats:
    """How much of each set must be answered, if its false pairs turn up at their average rate."""
    # Each row is one set, and each column one length that its run of answers might reach.
    pairs = tests.pairs[:, None]
    allowed = tests.allowed[:, None]
    tested = tests.tested[:, None]
    tested_false = tests.tested_false[:, None]
    length = tested + np.ceil(_STEPS * (np.minimum(pairs, 20_000) - tested))
    false = tested_false + (false_pairs[:, None] - tested_false) * (
        (length - tested) / np.maximum(pairs - tested, 1)
    )

    def log_chance(total_false: NDArray[Any]) -> Floats:
        """The log chance of that run, less a term that is the same for any `total_false`."""
        total_true = pairs + tests.lost[:, None] - total_false
        false_left = total_false - false
        true_left = total_true - (length - false)
        ways = log_gamma(total_false + 1) + log_gamma(total_true + 1)
        ways = ways - log_gamma(false_left + 1) - log_gamma(true_left + 1)
        return np.asarray(np.maximum(ways, -1e12))

    guesses = np.floor(tests.alternatives[:, None, None] * allowed)
    evidence = np.exp(np.minimum(log_chance(guesses) - log_chance(allowed + 1.0), 50)).mean(axis=0)
    enough = (evidence * level[:, None] >= 1) | (length - false >= pairs - allowed)
    share = (length / pairs)[np.arange(pairs.size), enough.argmax(axis=1)]
    return np.where(enough.any(axis=1), share, np.inf)
