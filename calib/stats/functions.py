"""Three functions that SciPy has too. `calib status` needs them, and SciPy is slow to load."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats

# Stirling's series is taken this much further up, where its first terms give twelve digits.
_SHIFT = 10
_STIRLING = (-1 / 1680, 1 / 1260, -1 / 360, 1 / 12)


def logistic(log_odds: Floats) -> Floats:
    """The chance that has these log odds."""
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def log_gamma(x: NDArray[Any]) -> Floats:
    """The logarithm of the gamma function. It is infinite from 0 down."""
    x = np.maximum(x, 0.0)
    rising_product = x.copy()
    for step in range(1, _SHIFT):
        rising_product *= x + step
    shifted = x + _SHIFT
    series = np.polyval(_STIRLING, shifted**-2) / shifted
    at_shifted = (shifted - 0.5) * np.log(shifted) - shifted + np.log(2 * np.pi) / 2 + series
    with np.errstate(divide="ignore"):
        return np.asarray(at_shifted - np.log(rising_product))


def isotonic_fit(values: Floats, weights: Floats) -> Floats:
    """The sequence that never falls and is closest to the values, by weighted least squares."""
    pools: list[tuple[float, float, int]] = []
    for mean, weight in zip(values.tolist(), weights.tolist(), strict=True):
        size = 1
        while pools and pools[-1][0] > mean:
            earlier_mean, earlier_weight, earlier_size = pools.pop()
            mean = (earlier_mean * earlier_weight + mean * weight) / (earlier_weight + weight)
            weight += earlier_weight
            size += earlier_size
        pools.append((mean, weight, size))
    return np.array([mean for mean, _, size in pools for _ in range(size)], float)
