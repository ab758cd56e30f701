"""calib's own functions give what SciPy's do."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special

from calib.stats.functions import isotonic_fit, log_gamma, logistic


def test_the_logistic_function_holds_in_both_tails():
    log_odds = np.linspace(-700, 700, 2801)
    assert_allclose(logistic(log_odds), special.expit(log_odds), rtol=1e-12)


def test_log_gamma_holds_for_any_number_of_pairs():
    x = np.concatenate([np.arange(200), np.geomspace(1e-9, 1e13, 500)])
    assert_allclose(log_gamma(x), special.gammaln(x), rtol=1e-12, atol=1e-11)
    assert log_gamma(np.array([-3, 0])).tolist() == [np.inf, np.inf]


@given(st.lists(st.tuples(st.floats(0, 1000), st.floats(1e-9, 1000)), min_size=1))
def test_the_isotonic_fit_is_the_least_squares_one(points):
    values, weights = np.transpose(points)
    expected = optimize.isotonic_regression(values, weights=weights).x
    assert_allclose(isotonic_fit(values, weights), expected, rtol=1e-9, atol=1e-9)
