"""The bounds of top-ups, against known truth."""

import pytest

from benchmarks.changing_library import changing
from benchmarks.top_ups import topped_up
from calib.stats import certify

pytestmark = pytest.mark.slow


def share_wrong(runs, **rates):
    """The share of the runs in which the first top-up states a wrong bound."""
    return sum(any(topped_up(seed, top_ups=1, **rates)) for seed in range(runs)) / runs


@pytest.mark.parametrize(("first", "later"), [(0.051, 0.051), (0.045, 0.11), (0.01, 0.46)])
def test_a_top_up_is_seldom_wrong_on_a_knife_edge(first, later):
    assert share_wrong(300, first=first, later=later) <= 0.05


def test_that_simulation_catches_a_test_that_is_too_lenient(monkeypatch):
    monkeypatch.setattr(certify, "ALPHA", 0.3)
    assert share_wrong(100, first=0.045, later=0.11) > 0.05


def test_growth_is_cheap_and_no_bound_is_wrong_through_a_clean_up():
    _, *rounds = changing(0, first=0.01, later=0.01, rounds=2, matches=400)
    assert [step.labels for step in rounds[::2]] == [0, 0]
    assert all(0 < step.labels <= 25 for step in rounds[1::2])
    assert not any(step.wrong or step.recalibrated for step in rounds)
