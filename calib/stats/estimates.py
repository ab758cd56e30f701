"""Precision and recall for the whole library at each setting, with 95% intervals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.deferred import special
from calib.search.grid import Grid
from calib.search.strata import Strata
from calib.stats.far_sample import FarSample
from calib.stats.functions import isotonic_fit
from calib.stats.sampling import Sample
from calib.stats.verdict import Verdict

# An estimate is withheld when more than this share of what it rests on has no answers behind it.
_MAX_UNKNOWN_SHARE = 0.1
# People are told "too few labels" in place of a rate whose interval is wider than this.
MAX_USEFUL_WIDTH = 0.5
_DRAWS = 2000
# In an estimate of the missed duplicates, a verifier's similarity counts as so many answers.
_VERIFIER_ANSWERS = 8

# A forecast is for libraries of these multiples of the size.
GROWTHS = (10, 100)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A rate at each setting, with the ends of its 95% interval. NaN is unknown."""

    value: Floats
    low: Floats
    high: Floats

    @property
    def useful(self) -> Mask:
        """The settings whose rate is known closely enough to show."""
        return np.isfinite(self.value) & (self.high - self.low <= MAX_USEFUL_WIDTH)

    def unknown_at(self, settings: Mask) -> Estimate:
        return Estimate(*np.where(settings, np.nan, [self.value, self.low, self.high]))

    def capped(self, at_most: Floats) -> Estimate:
        return Estimate(*np.minimum([self.value, self.low, self.high], at_most))

    def columns(self, name: str) -> dict[str, Floats]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


class LabelledSame(NamedTuple):
    """Every pair that is labelled same, drawn or not, and within the radius or beyond it.

    `items` has (i, j) rows, with -1 for a pair that lacks a hash. `matched` is `[setting, pair]`.
    """

    items: Numbers
    matched: Mask

    @classmethod
    def none(cls, strata: Strata) -> LabelledSame:
        return cls(np.empty((0, 2), np.int64), np.empty((strata.pairs.size, 0), np.bool_))

    def without(self, left_out: Mask) -> LabelledSame:
        """Drops the pairs that have an item which is `left_out`."""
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
    """The precision and the recall of each setting of a grid.

    `labels` counts the answers about the `pairs` that a setting matches, and `known_misses` the
    pairs labelled same that it does not match. The recall also counts the duplicates among so many
    `far_pairs` that no setting matches, of which `far_labels` are answered.
    """

    grid: Grid
    pairs: Numbers
    labels: Numbers
    precision: Estimate
    recall: Estimate
    known_misses: Numbers
    far_pairs: int = 0
    far_labels: int = 0

    def columns(self) -> dict[str, Floats]:
        return self.precision.columns("precision") | self.recall.columns("recall")

    @property
    def duplicates(self) -> Floats:
        """The true pairs that each setting is estimated to find."""
        return self.precision.value * self.pairs

    @property
    def loosest(self) -> int:
        """The setting that matches every pair that any does."""
        return len(self.grid.ths) - 1

    @property
    def by_definition(self) -> Mask:
        """The settings that could miss nothing, since they match every pair that was searched."""
        matches_all = (self.pairs == self.pairs[self.loosest]) & (self.far_pairs == 0)
        return np.asarray(matches_all & (self.known_misses == 0))

    @property
    def all_labelled(self) -> bool:
        """Whether every pair that any setting matches is answered, and every far pair."""
        loosest = self.loosest
        return bool(self.labels[loosest] + self.far_labels == self.pairs[loosest] + self.far_pairs)

    def reported(self) -> Curve:
        """The curve as people see it: a recall that holds by definition is unknown."""
        return replace(self, recall=self.recall.unknown_at(self.by_definition))

    @property
    def at_radius(self) -> Mask:
        """The settings that match every pair searched, if it takes the last step to do so.

        Duplicates are still turning up there, so more are likely to lie beyond.
        """
        ths = self.grid.ths
        everything = self.pairs == self.pairs[self.loosest]
        scale = self.grid.scale
        last_but_one = ths[max(len(ths) - 2, 0)] if scale.quantity else ths[-1] - scale.step
        inner = np.array([setting.th <= last_but_one for setting in self.grid.settings])
        return np.asarray(everything & ~(everything & inner).any())

    def at(self, setting: int) -> dict[str, float]:
        """One setting's pairs and rates, by name."""
        rates = {name: float(column[setting]) for name, column in self.columns().items()}
        return {"pairs": int(self.pairs[setting])} | rates


class _Count(NamedTuple):
    """The duplicates among some pairs: an estimate, and draws that lean low and high.

    No answer speaks for `unknown` of the pairs.
    """

    value: float
    unknown: float
    low: Floats
    high: Floats

    def with_unlikely(self, other: _Count) -> _Count:
        """Adds pairs that a verifier rejects. Those that no answer speaks for count as false.

        The upper bound still allows them all to be duplicates.
        """
        return _Count(
            value=self.value + other.value,
            unknown=self.unknown,
            low=self.low + other.low,
            high=self.high + other.high,
        )


class _Cells(NamedTuple):
    """What is known of each cell that holds pairs."""

    numbers: Numbers
    counts: Numbers
    unknown: Floats  # the pairs that its drawn but unanswered ones stand for
    answers: Floats
    same: Floats
    unsure: Floats
    weight: Floats  # the undrawn pairs that one answer stands for
    allocation: Numbers

    @classmethod
    def of(
        cls, sample: Sample, counts: Numbers | None = None, without: Mask | None = None
    ) -> _Cells:
        bottom_k = sample.bottom_k
        strata = bottom_k.strata
        counts = strata.counts if counts is None else counts
        rows, stratum_weight = sample.weighted()
        if without is not None:
            rows = rows[~without[bottom_k.pairs[rows, :2]].any(axis=1)]
        cells = np.flatnonzero(counts)
        tallies = np.zeros((len(Verdict), counts.size))
        np.add.at(tallies, (sample.verdicts[rows], bottom_k.pairs[rows, 2]), 1)
        tallies = tallies[:, cells]
        counts = counts[cells]
        same, unsure, unanswered = tallies[[Verdict.SAME, Verdict.UNSURE, Verdict.OPEN]]
        answers = tallies[Verdict.SAME :].sum(axis=0)
        stratum = strata.stratum[cells]
        weight = np.minimum(stratum_weight[stratum], counts.sum())
        # Whole pairs, or with the rest that is drawn they could come to more than there are.
        unknown = np.minimum((unanswered * (1 + weight)).round(), counts - answers)
        return cls(
            numbers=cells,
            counts=counts,
            unknown=unknown,
            answers=answers,
            same=same,
            unsure=unsure,
            weight=weight,
            allocation=strata.allocation[stratum],
        )

    def where(self, kept: Mask) -> _Cells:
        return _Cells._make(column[kept] for column in self)


class _Missable(NamedTuple):
    """The `cells` whose duplicates a setting can miss, with `matches[setting, cell]`.

    `known_groups` has the allocation group of each known duplicate, and `groups` that of each cell
    for the same purpose. A verifier may give the `chances` that each cell's pairs are duplicates.
    """

    cells: _Cells
    matches: Mask
    groups: Numbers
    known_groups: Numbers
    chances: Floats | None = None

    @classmethod
    def of(cls, strata: Strata, cells: _Cells, searched: Mask, known_groups: Numbers) -> _Missable:
        """The cells that were `searched`, and any band of the others that has had a duplicate."""
        cells = cells.where(_counted(cells, searched))
        # A known miss beyond the search does not tell its band, so the bands account for them
        # together.
        groups = np.where(searched[cells.numbers], cells.allocation, strata.tier.size)
        chances = strata.similarities[cells.numbers] if strata.grid.by_pixels else None
        return cls(cells, strata.matches[:, cells.numbers], groups, known_groups, chances)

    @classmethod
    def with_far(
        cls, plain: Sample, cells: _Cells, far: FarSample, known: LabelledSame, without: Mask | None
    ) -> _Missable:
        """The `cells` of a plain sample, and the far pairs from where those take over."""
        strata, far_strata = plain.bottom_k.strata, far.sample.bottom_k.strata
        by_plain, by_far = far.counting(plain)
        near_cells = cells.where(by_plain[cells.numbers])
        counts = None if without is None else far.counts_without(without)
        far_cells = _Cells.of(far.sample, counts, without)
        far_cells = far_cells.where(by_far[far_cells.numbers])
        first_group = strata.tier.size + 1  # the one before it has the known misses beyond all
        far_cells = far_cells._replace(allocation=first_group + far_cells.allocation)
        joined = _Cells._make(map(np.append, near_cells, far_cells))
        matches = [strata.matches[:, near_cells.numbers], far_strata.matches[:, far_cells.numbers]]

        known_groups = known.allocations(strata)
        known_cells = far.cells_of(known.items)
        is_far = np.append(by_far, False)[known_cells]
        known_groups[is_far] = first_group + far_strata.stratum[known_cells[is_far]]
        return cls(joined, np.hstack(matches), joined.allocation, known_groups)

    def missed_by(self, setting: int, known_matched: Mask, rng: np.random.Generator) -> _Count:
        """The duplicates that a setting misses. It matches the known ones that are marked."""
        outside = ~self.matches[setting]
        missed = _count(self.cells.where(outside), rng, with_unsure=True)
        if self.chances is not None:
            missed = missed._replace(
                value=_steadied(self.cells.where(outside), self.chances[outside])
            )
        known_misses = self.known_groups[~known_matched]
        if not known_misses.size:
            return missed
        grouped = self.cells._replace(allocation=self.groups)
        return _with_known_misses(missed, grouped.where(outside), known_misses)


def _steadied(cells: _Cells, chances: Floats) -> float:
    """Estimates the duplicates in some cells, from their answers and a verifier's `chances`.

    Below a cutoff there are few answers, so each alone would move the recall by several points.
    """
    duplicates = cells.same + cells.unsure
    unseen = cells.counts - cells.answers - cells.unknown

    def by_group(tally: Floats) -> Floats:
        return np.bincount(cells.allocation, tally).astype(np.float64)

    answers = by_group(cells.answers)
    total_weight = by_group(cells.weight * cells.answers)
    rate = by_group(cells.weight * duplicates) / np.where(total_weight > 0, total_weight, np.inf)
    # A band that the verifier rejects is counted only once an answer has shown it wrong there.
    is_rejected = by_group(chances) == 0
    trust = np.where(is_rejected, 1, answers / (answers + _VERIFIER_ANSWERS))
    expected = trust * rate * by_group(unseen) + (1 - trust) * by_group(unseen * chances)
    return float(duplicates.sum() + expected[answers > 0].sum())


def _counted(cells: _Cells, searched: Mask) -> Mask:
    """Which of the cells were `searched`, or are in a band in which the sample met a duplicate."""
    has_duplicate = np.isin(cells.allocation, cells.allocation[cells.same > 0])
    return np.asarray(searched[cells.numbers] | has_duplicate)


def estimate_duplicates(sample: Sample) -> tuple[float, float, float]:
    """How many of all the pairs are duplicates, with a 95% interval. "Unsure" counts as one."""
    cells = _Cells.of(sample)
    found = _count(cells, np.random.default_rng(0), with_unsure=True)
    value, low, high = _with_interval(found.value, found.low, found.high)
    is_supported = (
        found.unknown <= _MAX_UNKNOWN_SHARE * value
        and high - low <= MAX_USEFUL_WIDTH * cells.counts.sum()
    )
    return float(value) if is_supported else np.nan, low, high


def estimate_share(size: int, *, answers: int, same: int) -> tuple[float, float, float]:
    """The share of `size` pairs that are duplicates, from a uniform sample, with a 95% interval."""
    one_cell = _Cells(
        numbers=np.array([0]),
        counts=np.array([size]),
        unknown=np.zeros(1),
        answers=np.array([answers], float),
        same=np.array([same], float),
        unsure=np.zeros(1),
        weight=np.ones(1),
        allocation=np.array([0]),
    )
    found = _count(one_cell, np.random.default_rng(0))
    return _precision(found, size)


def estimate(
    sample: Sample,
    *,
    counts: Numbers | None = None,
    without: Mask | None = None,
    only: int | None = None,
    known: LabelledSame | None = None,
    far: FarSample | None = None,
) -> Curve:
    """The rates at every setting, or at the one setting `only`.

    The `known` duplicates that a setting misses count against its recall, and so do the duplicates
    among the `far` pairs of a plain `th`.
    To leave some items out, mark them in `without` and give the others' pairs by cell as `counts`.
    """
    strata = sample.bottom_k.strata
    known = known or LabelledSame.none(strata)
    if without is not None:
        known = known.without(without)
    cells = _Cells.of(sample, counts, without)
    if far is None:
        missable = _Missable.of(strata, cells, strata.searched, known.allocations(strata))
    else:
        missable = _Missable.with_far(sample, cells, far, known=known, without=without)
    curve = _curve(
        strata, cells, missable, searched=strata.searched, known_matched=known.matched, only=only
    )
    if far is not None:
        beyond = missable.cells.where(~missable.matches[curve.loosest])
        curve = replace(
            curve, far_pairs=int(beyond.counts.sum()), far_labels=int(beyond.answers.sum())
        )
    if counts is not None:
        return curve
    # False labels outside the sample still bound the precision.
    at_most = 1 - sample.count_false_matches() / np.maximum(curve.pairs, 1)
    return replace(curve, precision=curve.precision.capped(at_most))


def estimate_hash_alone(sample: Sample, known: LabelledSame, matched: Mask) -> Curve:
    """The rates of each plain `th`, from the sample of a verified rule.

    `matched[th, pair]` says which of the `known` duplicates the hash alone matches. Recall is among
    the same duplicates as the verified rule's, so that the two can be compared.
    """
    strata = sample.bottom_k.strata
    assert strata.plain is not None, "this is not the sample of a verified rule"
    cells = _Cells.of(sample)
    missable = _Missable.of(strata.plain, cells, strata.searched, known.allocations(strata))
    curve = _curve(strata.plain, cells, missable, searched=strata.searched, known_matched=matched)
    return replace(curve, precision=_with_rising_false_matches(curve.precision, curve.pairs))


def _with_rising_false_matches(precision: Estimate, pairs: Numbers) -> Estimate:
    """Smooths the estimates of nested settings, so that a looser one has as many false pairs."""
    known = np.isfinite(precision.value)
    width = (precision.high - precision.low)[known] * pairs[known]
    false = (1 - precision.value[known]) * pairs[known]
    value = precision.value.copy()
    if known.any():
        value[known] = 1 - isotonic_fit(false, 1 / (1 + width) ** 2) / pairs[known]
    return replace(precision, value=value.clip(precision.low, precision.high))


def _curve(
    strata: Strata,
    cells: _Cells,
    missable: _Missable,
    *,
    searched: Mask,
    known_matched: Mask,
    only: int | None = None,
) -> Curve:
    """The rates of those strata's settings. Of the `cells`, a verifier rejects the unsearched."""
    matches = strata.matches[:, cells.numbers]
    counted = _counted(cells, searched)
    rng = np.random.default_rng(0)  # the same labels always give the same figures
    pairs = matches @ cells.counts
    precision, recall = np.full((2, 3, pairs.size), np.nan)
    first_to_match: dict[bytes, int] = {}
    for setting in range(pairs.size) if only is None else [only]:
        inside = matches[setting]
        alike = first_to_match.setdefault(inside.tobytes(), setting)
        if alike != setting:
            precision[:, setting] = precision[:, alike]
            recall[:, setting] = recall[:, alike]
            continue
        # "Unsure" always counts against: it is a false match inside, and a miss outside.
        found = _count(cells.where(inside & counted), rng)
        missed = missable.missed_by(setting, known_matched[setting], rng)
        recall[:, setting] = _recall(found, missed)
        rejected = inside & ~counted
        if rejected.any():
            found = found.with_unlikely(_count(cells.where(rejected), rng))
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


def _with_known_misses(missed: _Count, cells: _Cells, known: Numbers) -> _Count:
    """Adds the known misses that the sample of those cells does not account for.

    `known` has the allocation group of each. They were not drawn at random, so each stands only
    for itself.
    """
    size = max(known.max(), cells.allocation.max(initial=0)) + 1

    def by_group(tally: Floats | Numbers) -> Floats:
        return np.bincount(cells.allocation, tally, size).astype(np.float64)

    duplicates = cells.same + cells.unsure
    total_weight = by_group(cells.weight * cells.answers)
    rate = by_group(cells.weight * duplicates) / np.where(total_weight > 0, total_weight, np.inf)
    expected = by_group(duplicates) + rate * by_group(cells.counts - cells.answers - cells.unknown)
    more = np.maximum(np.bincount(known, minlength=size) - expected, 0).sum()
    return missed._replace(
        value=missed.value + more,
        low=np.maximum(missed.low + more, known.size),
        high=np.maximum(missed.high + more, known.size),
    )


def _count(cells: _Cells, rng: np.random.Generator, *, with_unsure: bool = False) -> _Count:
    """Estimates the duplicates in some cells. If `with_unsure`, "unsure" counts as one.

    It is a weighted Bayesian bootstrap, with one adverse answer of the top weight. With equal
    weights it gives the exact hypergeometric interval.
    """
    duplicates = cells.same + cells.unsure if with_unsure else cells.same
    seen = duplicates.sum()
    # Each allocation group's answers speak for exactly its unseen pairs among these cells.
    unseen = np.bincount(cells.allocation, cells.counts - cells.answers - cells.unknown)
    total_weight = np.bincount(cells.allocation, cells.weight * cells.answers)
    unknown = cells.unknown.sum() + unseen[total_weight == 0].sum()
    spoken_for = round(unseen[total_weight > 0].sum())
    if not spoken_for:
        return _Count(
            seen, unknown, low=np.full(_DRAWS, seen), high=np.full(_DRAWS, seen + unknown)
        )
    scaling = unseen / np.where(total_weight > 0, total_weight, np.inf)
    weight = cells.weight * scaling[cells.allocation]

    def resampled(tally: Floats) -> Floats:
        weights, alike = np.unique(weight[tally > 0], return_inverse=True)
        shapes = np.bincount(alike, tally[tally > 0])
        return rng.standard_gamma(shapes, (_DRAWS, shapes.size)) @ weights

    favourable = resampled(duplicates)
    top_weight = np.minimum(weight, unseen[cells.allocation]).max()
    adverse = top_weight * rng.standard_exponential(_DRAWS)
    total = favourable + resampled(cells.answers - duplicates) + adverse
    low_rate = favourable / total
    high_rate = np.minimum((favourable + adverse) / total, 1)
    return _Count(
        value=seen + spoken_for * (weight @ duplicates) / (weight @ cells.answers),
        unknown=unknown,
        low=seen + rng.binomial(spoken_for, low_rate),
        high=seen + unknown + rng.binomial(spoken_for, high_rate),
    )


def _precision(found: _Count, pairs: int) -> tuple[float, float, float]:
    value = found.value / pairs if found.unknown <= _MAX_UNKNOWN_SHARE * pairs else np.nan
    return _with_interval(value, found.low / pairs, found.high / pairs)


def _recall(found: _Count, missed: _Count) -> tuple[float, float, float]:
    total = found.value + missed.value
    if not (found.high + missed.high).any():  # no duplicates, so nothing to recall
        return np.nan, np.nan, np.nan
    is_supported = total and found.unknown + missed.unknown <= _MAX_UNKNOWN_SHARE * total
    lows = 1 - missed.high / np.maximum(found.low + missed.high, 1e-9)
    highs = found.high / np.maximum(found.high + missed.low, 1e-9)
    if not found.high.any():
        lows = highs
    elif not missed.high.any():
        highs = lows
    return _with_interval(found.value / total if is_supported else np.nan, lows, highs)


def _with_interval(value: float, lows: Floats, highs: Floats) -> tuple[float, float, float]:
    """The value, and the ends of a 95% interval that holds it."""
    low = np.quantile(lows, 0.025)
    high = np.quantile(highs, 0.975)
    return value, float(np.fmin(low, value)), float(np.fmax(high, value))


def forecast(rates: Curve, *, growth: float) -> Estimate:
    """The precision at `growth` times the size, if false pairs grow as N² and true ones as N."""
    precision = rates.precision
    pairs = rates.pairs

    def grown(rate: Floats, false: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return rate * pairs / (rate * pairs + growth * false)

    # Even an exact count of today's false pairs is one Poisson draw: none so far is not none ever.
    fewest = (1 - precision.high) * pairs
    most = (1 - precision.low) * pairs
    fewest = np.where(fewest > 1e-9, special.gammaincinv(np.maximum(fewest, 1e-9), 0.025), 0)
    return Estimate(
        grown(precision.value, (1 - precision.value) * pairs),
        grown(precision.low, special.gammaincinv(most + 1, 0.975)),
        np.where(precision.high == 0, 0, grown(precision.high, fewest)),
    )
