"""Precision in a larger library of the same kind."""

import numpy as np
from scipy.special import gammaincinv

from calib.stats.estimates import Curve, Estimate, Rates

GROWTHS = (10, 100)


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
