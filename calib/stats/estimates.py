"""Precision and recall for the whole library at each setting, with 95% intervals."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv

from calib.core.arrays import Numbers
from calib.search.grid import Grid
from calib.search.strata import Strata
from calib.stats.sampling import Sample
from calib.stats.verdict import Verdict

# An estimate is withheld when more than this share of what it rests on has no answers behind it.
_MAX_UNKNOWN_SHARE = 0.1
# People are told "too few labels" in place of a rate whose interval is wider than this.
MAX_USEFUL_WIDTH = 0.5
_DRAWS = 2000

Rates = NDArray[np.float64]
GROWTHS = (10, 100)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A rate at each setting. NaN is unknown."""

    value: Rates
    low: Rates
    high: Rates

    @property
    def useful(self) -> NDArray[np.bool_]:
        return np.isfinite(self.value) & (self.high - self.low <= MAX_USEFUL_WIDTH)

    def unknown_at(self, settings: NDArray[np.bool_]) -> "Estimate":
        return Estimate(*np.where(settings, np.nan, [self.value, self.low, self.high]))

    def capped(self, at_most: Rates) -> "Estimate":
        return Estimate(*np.minimum([self.value, self.low, self.high], at_most))

    def columns(self, name: str) -> dict[str, Rates]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


class LabelledSame(NamedTuple):
    """Every pair that is labelled same, drawn or not, and within the radius or beyond it.

    `items` has (i, j) rows, with -1 for a pair that lacks a hash. `matched` is `[setting, pair]`.
    """

    items: Numbers
    matched: NDArray[np.bool_]

    @classmethod
    def none(cls, strata: Strata) -> "LabelledSame":
        return cls(np.empty((0, 2), np.int64), np.empty((strata.pairs.size, 0), np.bool_))

    def without(self, left_out: NDArray[np.bool_]) -> "LabelledSame":
        kept = ~np.append(left_out, False)[self.items].any(axis=1)
        return LabelledSame(self.items[kept], self.matched[:, kept])

    def allocations(self, strata: Strata) -> Numbers:
        """The allocation group of each pair. One beyond the search gets the next free number."""
        cells = np.flatnonzero(strata.counts * strata.searched)
        groups = strata.allocation[strata.stratum[cells]]
        by_matches = dict(
            zip(map(np.ndarray.tobytes, strata.matches.T[cells]), groups, strict=True)
        )
        found = [by_matches.get(column.tobytes(), strata.tier.size) for column in self.matched.T]
        return np.array(found, np.int64)


@dataclass(frozen=True, eq=False)
class Curve:
    """Index is the setting. `labels` counts the answers about the pairs that it matches.

    `known_misses` counts the pairs labelled same that it does not match.
    """

    grid: Grid
    pairs: Numbers
    labels: Numbers
    precision: Estimate
    recall: Estimate
    known_misses: Numbers

    def columns(self) -> dict[str, Rates]:
        return self.precision.columns("precision") | self.recall.columns("recall")

    @property
    def duplicates(self) -> Rates:
        """The true pairs that each setting is estimated to find."""
        return self.precision.value * self.pairs

    @property
    def loosest(self) -> int:
        """The setting that matches every pair that any does."""
        return len(self.grid.ths) - 1

    @property
    def by_definition(self) -> NDArray[np.bool_]:
        """The settings that could miss nothing, since they match every pair that was searched."""
        return np.asarray((self.pairs == self.pairs[self.loosest]) & (self.known_misses == 0))

    def reported(self) -> "Curve":
        """The curve as people see it: a recall that holds by definition is unknown."""
        return replace(self, recall=self.recall.unknown_at(self.by_definition))

    @property
    def at_radius(self) -> NDArray[np.bool_]:
        """The settings that match every pair searched, if it takes the last step to do so.

        Duplicates are still turning up there, so more are likely to lie beyond.
        """
        ths, everything = self.grid.ths, self.pairs == self.pairs[self.loosest]
        edge = ths[-2:][0] if self.grid.scale.quantity else ths[-1] - self.grid.scale.step
        inner = np.array([setting.th <= edge for setting in self.grid.settings])
        return np.asarray(everything & ~(everything & inner).any())

    def at(self, setting: int) -> dict[str, float]:
        rates = {name: float(column[setting]) for name, column in self.columns().items()}
        return {"pairs": int(self.pairs[setting])} | rates


class _Count(NamedTuple):
    """Duplicates among some pairs: an estimate, and draws that lean low and high."""

    value: float
    unknown: float
    low: Rates
    high: Rates

    def with_unlikely(self, other: "_Count") -> "_Count":
        """With pairs that a verifier rejects. Where no answer speaks for them, they count as false.

        The upper bound still allows them all to be duplicates.
        """
        return _Count(
            self.value + other.value, self.unknown, self.low + other.low, self.high + other.high
        )


class _Cells(NamedTuple):
    """What is known of each cell that holds pairs."""

    numbers: Numbers
    counts: Numbers
    unknown: Rates
    answers: Rates
    same: Rates
    unsure: Rates
    weight: Rates
    allocation: Numbers

    @classmethod
    def of(
        cls, sample: Sample, counts: Numbers | None, without: NDArray[np.bool_] | None
    ) -> "_Cells":
        bottom_k, strata = sample.bottom_k, sample.bottom_k.strata
        counts = strata.counts if counts is None else counts
        rows, stratum_weight = sample.weighted()
        if without is not None:
            rows = rows[~without[bottom_k.pairs[rows, :2]].any(axis=1)]
        cells = np.flatnonzero(counts)
        tallies = np.zeros((len(Verdict), counts.size))
        np.add.at(tallies, (sample.verdicts[rows], bottom_k.pairs[rows, 2]), 1)
        tallies, counts = tallies[:, cells], counts[cells]
        same, unsure, unanswered = tallies[[Verdict.SAME, Verdict.UNSURE, Verdict.OPEN]]
        answers = tallies[Verdict.SAME :].sum(axis=0)
        allocation = strata.allocation[stratum := strata.stratum[cells]]
        weight = np.minimum(stratum_weight[stratum], counts.sum())
        # Whole pairs, or with the rest that is drawn they could come to more than there are.
        unknown = np.minimum((unanswered * (1 + weight)).round(), counts - answers)
        return cls(cells, counts, unknown, answers, same, unsure, weight, allocation)


def estimate_duplicates(sample: Sample) -> tuple[float, float, float]:
    """How many of all the pairs are duplicates, with a 95% interval. "Unsure" counts as one."""
    cells = _Cells.of(sample, None, None)
    found = _count(cells, cells.counts > 0, cells.same + cells.unsure, np.random.default_rng(0))
    value, low, high = _with_interval(found.value, found.low, found.high)
    carried = (
        found.unknown <= _MAX_UNKNOWN_SHARE * value
        and high - low <= MAX_USEFUL_WIDTH * cells.counts.sum()
    )
    return float(value) if carried else np.nan, low, high


def estimate_share(size: int, *, answers: int, same: int) -> tuple[float, float, float]:
    """The share of `size` pairs that are duplicates, from a uniform sample, with a 95% interval."""
    zero, (asked, yes, weight) = np.zeros(1, np.int64), np.array([[answers], [same], [1]], float)
    cell = _Cells(zero, zero + size, 0 * yes, asked, yes, 0 * yes, weight, zero)
    found = _count(cell, zero == 0, yes, np.random.default_rng(0))
    return _precision(found, size)


def estimate(
    sample: Sample,
    *,
    counts: Numbers | None = None,
    without: NDArray[np.bool_] | None = None,
    only: int | None = None,
    known: LabelledSame | None = None,
) -> Curve:
    """The rates at every setting, or at the one setting `only`.

    The `known` duplicates that a setting misses count against its recall.
    To leave some items out, mark them in `without` and give the others' pairs by cell as `counts`.
    """
    strata = sample.bottom_k.strata
    known = known or LabelledSame.none(strata)
    if without is not None:
        known = known.without(without)
    cells = _Cells.of(sample, counts, without)
    curve = _curve(strata, cells, strata.searched, known.matched, known.allocations(strata), only)
    if counts is not None:
        return curve
    # False labels outside the sample still bound the precision.
    at_most = 1 - sample.count_false_matches() / np.maximum(curve.pairs, 1)
    return replace(curve, precision=curve.precision.capped(at_most))


def estimate_hash_alone(sample: Sample, known: LabelledSame, matched: NDArray[np.bool_]) -> Curve:
    """The rates of each plain `th`, from the sample of a verified rule.

    `matched[th, pair]` says which of the `known` duplicates the hash alone matches. Recall is among
    the same duplicates as the verified rule's, so that the two can be compared.
    """
    strata = sample.bottom_k.strata
    assert strata.plain is not None, "this is not the sample of a verified rule"
    cells = _Cells.of(sample, None, None)
    return _curve(strata.plain, cells, strata.searched, matched, known.allocations(strata), None)


def _curve(
    strata: Strata,
    cells: _Cells,
    searched: NDArray[np.bool_],
    known_matched: NDArray[np.bool_],
    known_groups: Numbers,
    only: int | None,
) -> Curve:
    """The rates of those strata's settings. Recall is among the cells that were `searched`."""
    matches, searched = strata.matches[:, cells.numbers], searched[cells.numbers]
    rng = np.random.default_rng(0)  # the same labels always give the same figures
    pairs = matches @ cells.counts
    precision, recall = np.full((2, 3, pairs.size), np.nan)
    first_to_match: dict[bytes, int] = {}
    for setting in range(pairs.size) if only is None else [only]:
        inside = matches[setting]
        if (alike := first_to_match.setdefault(inside.tobytes(), setting)) != setting:
            precision[:, setting] = precision[:, alike]
            recall[:, setting] = recall[:, alike]
            continue
        # "Unsure" always counts against: it is a false match inside, and a miss outside.
        found = _count(cells, inside & searched, cells.same, rng)
        missed = _count(cells, ~inside & searched, cells.same + cells.unsure, rng)
        if (misses := known_groups[~known_matched[setting]]).size:
            missed = _at_least(missed, cells, ~inside & searched, misses)
        recall[:, setting] = _recall(found, missed)
        if (rejected := inside & ~searched).any():
            found = found.with_unlikely(_count(cells, rejected, cells.same, rng))
        if pairs[setting]:
            precision[:, setting] = _precision(found, int(pairs[setting]))
    return Curve(
        grid=strata.grid,
        pairs=pairs,
        labels=(matches @ cells.answers).astype(np.int64),
        precision=Estimate(*precision),
        recall=Estimate(*recall),
        known_misses=(~known_matched).sum(axis=1),
    )


def _at_least(missed: _Count, cells: _Cells, part: NDArray[np.bool_], known: Numbers) -> _Count:
    """Adds the known misses that the sample of the cells in `part` does not account for.

    `known` has the allocation group of each. They were not drawn at random, so each stands only
    for itself.
    """
    size = max(known.max(), cells.allocation.max(initial=0)) + 1

    def by_group(tally: Rates | Numbers) -> Rates:
        return np.bincount(cells.allocation[part], tally[part], size).astype(np.float64)

    yes = cells.same + cells.unsure
    voice = by_group(cells.weight * cells.answers)
    rate = by_group(cells.weight * yes) / np.where(voice > 0, voice, np.inf)
    expected = by_group(yes) + rate * by_group(cells.counts - cells.answers - cells.unknown)
    more = np.maximum(np.bincount(known, minlength=size) - expected, 0).sum()
    low, high = (np.maximum(draws + more, known.size) for draws in (missed.low, missed.high))
    return _Count(missed.value + more, missed.unknown, low, high)


def _count(cells: _Cells, part: NDArray[np.bool_], yes: Rates, rng: np.random.Generator) -> _Count:
    """A weighted Bayesian bootstrap over some cells, with one adverse answer of the top weight.

    With equal weights it gives the exact hypergeometric interval.
    """
    _, counts, unknown, answers, _, _, weight, allocation = _Cells._make(c[part] for c in cells)
    yes = yes[part]
    # Each allocation group's answers speak for exactly its unseen pairs among these cells.
    unseen = np.bincount(allocation, counts - answers - unknown)
    voice = np.bincount(allocation, weight * answers)
    known, blind = yes.sum(), unknown.sum() + unseen[voice == 0].sum()
    if not (rest := round(unseen[voice > 0].sum())):
        return _Count(known, blind, np.full(_DRAWS, known), np.full(_DRAWS, known + blind))
    weight = weight * (unseen / np.where(voice > 0, voice, np.inf))[allocation]

    def resampled(tally: Rates) -> Rates:
        weights, alike = np.unique(weight[tally > 0], return_inverse=True)
        shapes = np.bincount(alike, tally[tally > 0])
        return rng.standard_gamma(shapes, (_DRAWS, shapes.size)) @ weights

    favourable = resampled(yes)
    adverse = np.minimum(weight, unseen[allocation]).max() * rng.standard_exponential(_DRAWS)
    total = favourable + resampled(answers - yes) + adverse
    return _Count(
        known + rest * (weight @ yes) / (weight @ answers),
        blind,
        known + rng.binomial(rest, favourable / total),
        known + blind + rng.binomial(rest, np.minimum((favourable + adverse) / total, 1)),
    )


def _precision(found: _Count, pairs: int) -> tuple[float, float, float]:
    value = found.value / pairs if found.unknown <= _MAX_UNKNOWN_SHARE * pairs else np.nan
    return _with_interval(value, found.low / pairs, found.high / pairs)


def _recall(found: _Count, missed: _Count) -> tuple[float, float, float]:
    total = found.value + missed.value
    if not (found.high + missed.high).any():  # no duplicates, so nothing to recall
        return np.nan, np.nan, np.nan
    carried = total and found.unknown + missed.unknown <= _MAX_UNKNOWN_SHARE * total
    lows = 1 - missed.high / np.maximum(found.low + missed.high, 1e-9)
    highs = found.high / np.maximum(found.high + missed.low, 1e-9)
    if not found.high.any():
        lows = highs
    elif not missed.high.any():
        highs = lows
    return _with_interval(found.value / total if carried else np.nan, lows, highs)


def _with_interval(value: float, lows: Rates, highs: Rates) -> tuple[float, float, float]:
    low, high = np.quantile(lows, 0.025), np.quantile(highs, 0.975)
    return value, float(np.fmin(low, value)), float(np.fmax(high, value))


def forecast(rates: Curve, *, growth: float) -> Estimate:
    """At `growth` times the size, if false pairs grow with N² and true ones with N."""
    precision, pairs = rates.precision, rates.pairs

    def grown(rate: Rates, false: Rates) -> Rates:
        with np.errstate(invalid="ignore"):
            return rate * pairs / (rate * pairs + growth * false)

    # Even an exact count of today's false pairs is one Poisson draw: none so far is not none ever.
    fewest, most = (1 - precision.high) * pairs, (1 - precision.low) * pairs
    fewest = np.where(fewest > 1e-9, gammaincinv(np.maximum(fewest, 1e-9), 0.025), 0)
    return Estimate(
        grown(precision.value, (1 - precision.value) * pairs),
        grown(precision.low, gammaincinv(most + 1, 0.975)),
        np.where(precision.high == 0, 0, grown(precision.high, fewest)),
    )
