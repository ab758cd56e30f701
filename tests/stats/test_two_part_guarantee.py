"""Seeded simulations of what a two-part rule adds to the statistics."""

import numpy as np
import pytest
from calib.calibration.tuning.shortfall import with_alpha
from hypothesis import given
from hypothesis import strategies as st

import calib
from benchmarks.simulation import Known, simulate
from calib.calibration.tuning.false_matches import weighted_false_matches
from calib.core.metrics.scale import Scale
from calib.core.rules.target import Target
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS
from calib.search.grid import Grid
from calib.search.strata import Strata
from calib.stats.certify import ALPHA, certify
from tests.guarantee import holds
from tests.making import BANDS

GRID = Grid.of_verified_pictures(16, Scale(63))


def built(similarity, true):
    distances = np.random.default_rng(0).integers(0, 17, true.size)
    return Known._apart(*Strata.of_two_parts(GRID, similarity, distances), true)


@given(st.integers(0, 2**32), st.integers(0, 80))
def test_the_strata_match_what_each_setting_does(seed, pairs):
    rng = np.random.default_rng(seed)
    similarity, distances = rng.uniform(0.1, 1, pairs).round(1), rng.integers(0, 17, pairs)
    strata, cell = Strata.of_two_parts(GRID, similarity, distances)
    expected = [(similarity >= at.cutoff) & (distances <= at.th) for at in GRID.settings]
    assert np.array_equal(strata.matches[:, cell], expected)


@given(st.floats(0.3, 1))
def test_a_sample_spends_no_more_than_its_part(share):
    for known in (Known.built(BANDS), built(np.linspace(0.1, 1, 300), np.ones(300, bool))):
        level = certify(known.start(0.95, 0).task.sample, precision=0.95, alpha=share * ALPHA).level
        assert level.sum() == pytest.approx(share * ALPHA) and level.min() > 0


def test_the_two_samples_share_one_alpha_and_no_ranks(media):
    plain = calib.scan(media)._current.to_label("image")
    both = plain, plain.under(STARTING_WEIGHTS), plain.under(STARTING_WEIGHTS._replace(bias=1))
    assert sum(with_alpha(own, Target()).alpha for own in both[:2]) == pytest.approx(ALPHA)
    assert len({own.rank_seed(7) for own in both}) == len({own.sample for own in both}) == 3


@pytest.mark.slow
def test_cutoffs_that_just_miss_are_seldom_certified():
    # 16 in 300 are false in each of three bands, whatever their similarity says.
    known = built(np.repeat([0.995, 0.85, 0.65], 300), np.arange(900) % 300 >= 16)

    def is_wrong(seed):
        looks = simulate(known, 0.95, seed, budgets=[300]).looks
        return any(known.misses(look, 0.95) for look in looks)

    assert holds(is_wrong, runs=20)
    good = built(np.repeat([0.995, 0.85, 0.65], 300), np.arange(900) % 300 >= 2)
    assert all(simulate(good, 0.95, seed, budgets=[300]).looks for seed in range(2))


def test_the_share_of_false_matches_is_weighted_back_to_the_library():
    # Nine in ten false matches lie at 10 bits, though each distance gets as many labels.
    known, shares = Known.built({0: (0, 40), 4: (0, 60), 10: (0, 900)}), []
    for seed in range(40):
        known.answer(session := known.start(0.95, seed), 100)
        _, rows, weights = weighted_false_matches(sample := session.task.sample, 10)
        shares.append(np.average(sample.bottom_k.pairs[rows, 0] % 4 == 0, weights=weights))
        assert np.average(sample.bottom_k.pairs[rows, 2] == 10, weights=weights) == pytest.approx(
            0.9
        )
    # Every second pair stands for one folder.
    assert np.mean(shares) == pytest.approx(0.5, abs=0.06) and np.std(shares) < 0.2
