"""Rates with their intervals, and the words for them."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Mask
from calib.core.deferred import special
from calib.stats.estimates import Curve, Estimate
from calib.text.wording import share_text

TOO_FEW = "too few labels"
UNMEASURED = "unmeasured"
MATCHES_ALL = "matches every pair that was searched"
# Shares are given only if the weighted labels are worth this many equal ones.
_FEWEST_FOR_SHARES = 8


class RateWords(NamedTuple):
    """A rate in words: its `value`, and a `note` with its interval or the word "exact"."""

    value: str
    note: str = ""

    def __str__(self) -> str:
        return f"{self.value} ({self.note})" if self.note else self.value


def rate_words(
    rate: Estimate, setting: int, *, counted: bool = False, vague: str = TOO_FEW
) -> RateWords:
    """Word a setting's rate, as in "0.98 (0.95–1.00)", with its bounds rounded outward.

    Where the interval is too wide to be useful, `vague` stands for the value. A rate that was
    `counted`, and not estimated, is always shown.
    """
    value, low, high = rate.value[setting], rate.low[setting], rate.high[setting]
    if math.isnan(low):
        return RateWords("–")
    if low == high and not math.isnan(value):
        return RateWords(f"{value:.3f}", "exact")
    bounds = f"{share_text(low)}–{math.ceil(100 * high - 1e-9) / 100:.2f}"
    return RateWords(rounded(value) if counted or rate.useful[setting] else vague, bounds)


def rounded(value: float) -> str:
    """Word a rate, as in "0.94". A third digit keeps "nearly all" from reading as "all"."""
    digits = 3 if 0 < min(value, 1 - value) < 0.005 else 2
    return f"{value:.{digits}f}"


def reaches(rates: Floats, floor: float) -> Mask:
    """Which rates are at least `floor`, but for the error of their arithmetic."""
    return rates >= floor - 1e-9


def rate_text(rate: Estimate, setting: int, *, counted: bool = False, vague: str = TOO_FEW) -> str:
    """The same as one text."""
    return str(rate_words(rate, setting, counted=counted, vague=vague))


def caveat(rates: Curve, setting: int, *, counted: bool) -> str | None:
    """Say why a setting's rate is unknown or not to be relied on, if it is.

    `counted` rates are those of the labelled pairs alone, which have no radius.
    """
    if not rates.pairs[setting]:
        return "no pairs match"
    if not counted and rates.by_definition[setting]:
        vague = "" if rates.precision.useful[setting] else f"{TOO_FEW} for precision; "
        return f"{vague}recall is {UNMEASURED}, since this setting {MATCHES_ALL}"
    if math.isnan(rates.recall.high[setting]):
        return "there are no duplicates to recall"
    useful = {"precision": rates.precision.useful[setting], "recall": rates.recall.useful[setting]}
    vague = " and ".join(name for name in useful if not useful[name])
    return f"{TOO_FEW} for {vague}" if vague else None


def both_rates(rates: Curve, setting: int, *, counted: bool = False) -> tuple[RateWords, RateWords]:
    """Word a setting's precision and its recall."""
    precision, recall = (
        rate_words(rate, setting, counted=counted) for rate in (rates.precision, rates.recall)
    )
    if not counted and rates.pairs[setting] and rates.by_definition[setting]:
        recall = RateWords(UNMEASURED)
    return precision, recall


def supports_shares(weights: Floats) -> bool:
    """Whether labels with these weights are enough to split up, by Kish's effective sample size."""
    if not weights.size:
        return False
    return bool(weights.sum() ** 2 / (weights @ weights) + 1e-9 >= _FEWEST_FOR_SHARES)


def in_ten(share: float) -> str:
    """Word a rough share, as in "3 in 10"."""
    if math.isnan(share):
        return "?"
    return f"{round(10 * share)} in 10" if share >= 0.05 else "under 1 in 10"


def proportion(hits: NDArray[np.int64], trials: NDArray[np.int64]) -> Estimate:
    """Estimate each share of hits, with its 95% Clopper–Pearson interval."""
    return Estimate(*np.array(list(map(_proportion, hits.tolist(), trials.tolist()))).T)


@cache
def _proportion(hits: int, trials: int) -> tuple[float, ...]:
    if not trials:
        return math.nan, math.nan, math.nan
    misses = trials - hits
    low = special.betaincinv(hits, misses + 1, 0.025) if hits else 0.0
    high = special.betaincinv(hits + 1, misses, 0.975) if misses else 1.0
    return hits / trials, float(low), float(high)
