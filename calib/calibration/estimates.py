"""Precision and recall for the whole library at each threshold, with 95% intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.calibration.labels import Verdict
from calib.calibration.sampling import Sample

# An estimate is withheld when more than this share of what it rests on has no answers behind it.
_MAX_UNKNOWN_SHARE = 0.1
# People are told "too few labels" in place of a rate whose interval is wider than this.
MAX_USEFUL_WIDTH = 0.5
_DRAWS = 2000

Rates = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Estimate:
    """A rate at each threshold. NaN is unknown."""

    value: Rates
    low: Rates
    high: Rates

    @property
    def useful(self) -> NDArray[np.bool_]:
        return np.isfinite(self.value) & (self.high - self.low <= MAX_USEFUL_WIDTH)

    def columns(self, name: str) -> dict[str, Rates]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


@dataclass(frozen=True, eq=False)
class Curve:
    """Index is `th`. `labels` counts the answers about the pairs that it matches."""

    pairs: NDArray[np.int64]
    labels: NDArray[np.int64]
    precision: Estimate
    recall: Estimate

    def columns(self) -> dict[str, Rates]:
        return self.precision.columns("precision") | self.recall.columns("recall")

    def at(self, th: int) -> dict[str, float]:
        rates = {name: float(column[th]) for name, column in self.columns().items()}
        return {"pairs": int(self.pairs[th])} | rates


class _Count(NamedTuple):
    """Duplicates among some pairs: an estimate, and draws that lean low and high."""

    value: float
    unknown: float
    low: Rates
    high: Rates


def estimate(
    sample: Sample,
    *,
    counts: NDArray[np.int64] | None = None,
    without: NDArray[np.bool_] | None = None,
    only: int | None = None,
) -> Curve:
    """The curve out to the pool's radius, or at the one threshold `only`.

    To leave some items out, mark them in `without` and give the histogram of the rest as `counts`.
    """
    pool = sample.pool
    counts = pool.counts if counts is None else counts
    rows = sample.drawn()
    depth = np.bincount(pool.band[rows], minlength=pool.tops.size)
    # Each drawn pair speaks for itself and for this many others of its band.
    band_weight = (pool.sizes - depth) / np.maximum(depth, 1)
    if without is not None:
        rows = rows[~without[pool.pairs[rows, :2]].any(axis=1)]
    tallies = np.zeros((len(Verdict), counts.size))
    np.add.at(tallies, (sample.verdicts[rows], pool.pairs[rows, 2]), 1)
    same, unsure, unanswered = tallies[[Verdict.SAME, Verdict.UNSURE, Verdict.OPEN]]
    answers = tallies[Verdict.SAME :].sum(axis=0)

    occupied = np.flatnonzero(counts)
    band = np.searchsorted(pool.tops, occupied)
    weight, unknown = np.zeros(counts.size), np.zeros(counts.size)
    weight[occupied] = band_weight[band]
    unknown[occupied] = np.where(
        depth[band] == 0, counts[occupied], unanswered[occupied] * (1 + band_weight[band])
    )
    unknown = np.minimum(unknown, counts - answers)

    rng = np.random.default_rng(0)  # the same labels always give the same figures

    def duplicates(part: slice, yes: Rates) -> _Count:
        return _count(counts[part], unknown[part], answers[part], yes[part], weight[part], rng)

    pairs = counts.cumsum()
    rates = np.full((2, 3, counts.size), np.nan)
    for th in range(counts.size) if only is None else [only]:
        if only is None and th and not counts[th]:
            rates[:, :, th] = rates[:, :, th - 1]
            continue
        # "Unsure" always counts against: it is a false match inside, and a miss outside.
        found = duplicates(slice(th + 1), same)
        missed = duplicates(slice(th + 1, None), same + unsure)
        if pairs[th]:
            rates[0, :, th] = _precision(found, int(pairs[th]))
        rates[1, :, th] = _recall(found, missed)
    return Curve(pairs, answers.cumsum().astype(np.int64), Estimate(*rates[0]), Estimate(*rates[1]))


def _count(
    counts: NDArray[np.int64],
    unknown: Rates,
    answers: Rates,
    yes: Rates,
    weight: Rates,
    rng: np.random.Generator,
) -> _Count:
    """A weighted Bayesian bootstrap, with one adverse answer added at the greatest weight.

    With equal weights it gives the exact hypergeometric interval.
    """
    known, blind = yes.sum(), unknown.sum()
    rest = max(round(counts.sum() - answers.sum() - blind), 0)
    if not rest or not weight @ answers:
        blind += rest
        return _Count(known, blind, np.full(_DRAWS, known), np.full(_DRAWS, known + blind))

    def resampled(tally: Rates) -> Rates:
        used = (tally * weight) > 0
        return rng.standard_gamma(tally[used], (_DRAWS, used.sum())) @ weight[used]

    favourable = resampled(yes)
    adverse = weight.max() * rng.standard_exponential(_DRAWS)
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
