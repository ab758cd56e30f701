"""Seeded simulations of what a verified rule adds to the statistics."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.simulation import Known, coverage, simulate
from calib.calibration.tuning.false_matches import weighted_false_matches
from calib.core.metrics.scale import Scale
from calib.search.grid import Grid
from calib.search.strata import Strata
from calib.stats.certify import ALPHA, certify, first_aim, shares_of_alpha
from calib.stats.estimates import LabelledSame, estimate, estimate_hash_alone
from tests.guarantee import holds
from tests.making import BANDS

pytestmark = pytest.mark.slow

GRID = Grid.of_verified_pictures(16, Scale(63))
PLAIN = Grid.of_pictures(16, Scale(63))


def strata_of(similarity, distances, least_th=None):
    least_th = distances if least_th is None else least_th
    return Strata.of_verified_pictures(
        GRID, PLAIN, similarity, least_th=least_th, distances=distances
    )


def built(similarity, true, distances=None):
    if distances is None:
        distances = np.random.default_rng(0).integers(0, 17, true.size)
    return Known._apart(*strata_of(similarity, distances), true)


@given(st.integers(0, 2**32), st.integers(0, 80))
def test_the_strata_match_what_each_setting_does(seed, pairs):
    rng = np.random.default_rng(seed)
    similarity, distances = rng.uniform(0, 1, pairs).round(1), rng.integers(0, 30, pairs)
    least_th = np.where((distances > 16) | (rng.random(pairs) < 0.2), 0, distances)
    strata, cell = strata_of(similarity, distances, least_th)
    expected = [(similarity >= at.cutoff) & (least_th <= at.th) for at in GRID.settings]
    assert np.array_equal(strata.matches[:, cell], expected)
    assert np.array_equal(strata.plain.matches[:, cell], [distances <= th for th in PLAIN.ths])


def test_a_sample_has_the_whole_alpha():
    for known in (Known.built(BANDS), built(np.linspace(0, 1, 300), np.ones(300, bool))):
        level = certify(known.start(0.95, 0).task.sample, precision=0.95).level
        assert level.sum() == pytest.approx(ALPHA) and level.min() > 0


def test_cutoffs_are_tested_in_a_fixed_sequence_with_a_share_to_fall_back_on():
    known = built(np.repeat([0.995, 0.97, 0.85, 0.75], [200, 500, 200, 100]), np.ones(1000, bool))
    assert first_aim(known.strata) == 1
    assert shares_of_alpha(known.strata) == pytest.approx([0.1, 0.9, 0, 0], abs=1e-4)
    known.answer(session := known.start(0.95, 0), 200)
    tested = certify(session.task.sample, precision=0.95)
    assert tested.certified[1:].all() and (tested.level[1:] >= 0.9 * ALPHA - 1e-6).all()


def test_a_bad_first_aim_leaves_a_stricter_cutoff_to_certify():
    similarity = np.repeat([0.995, 0.97], [400, 600])
    known = built(similarity, (similarity > 0.99) | (np.arange(1000) % 4 > 0))
    for seed in range(3):
        known.answer(session := known.start(0.95, seed), 300)
        assert known.pairs[session.task.standing.certified] == 400


def test_the_plain_hash_is_estimated_from_the_same_labels_even_where_the_verifier_is_wrong():
    # The verifier rejects 3,000 pairs, and a third of the closest of them are duplicates.
    rng = np.random.default_rng(0)
    similarity = np.repeat([0.995, 0.85, 0.01], [700, 100, 3000])
    distances = np.concatenate([rng.integers(0, 13, 800), rng.triangular(0, 17, 17, 3000)])
    distances = distances.astype(int)
    true = (similarity > 0.5) | ((distances <= 6) & (rng.random(3800) < 1 / 3))
    known = built(similarity, true, distances)
    truth = np.array([true[distances <= th].mean() for th in PLAIN.ths])
    recall = np.array([np.mean(distances[true] <= th) for th in PLAIN.ths])
    curves, verified = [], []
    for seed in range(40):
        known.answer(session := known.start(0.95, seed), 250)
        verified.append(estimate(session.task.sample).recall)
        none = LabelledSame.none(known.strata)
        curves.append(estimate_hash_alone(session.task.sample, none, np.empty((17, 0), bool)))
    assert coverage([curve.precision for curve in curves], truth).min() >= 0.9
    assert coverage([curve.recall for curve in curves], recall).min() >= 0.9
    assert np.mean([curve.precision.value[6] for curve in curves]) == pytest.approx(
        truth[6], abs=0.03
    )
    assert coverage(verified, known.found / true.sum()).min() >= 0.9
    loosest = known.strata.candidates[-1]
    assert np.mean([recall.value[loosest] for recall in verified]) == pytest.approx(
        800 / true.sum(), abs=0.03
    )
    for curve in curves:
        false = ((1 - curve.precision.value) * curve.pairs)[np.isfinite(curve.precision.value)]
        assert (np.diff(false) >= -1).all()


def test_cutoffs_that_just_miss_are_seldom_certified():
    # 16 in 300 are false in each of three bands, whatever their similarity says.
    known = built(np.repeat([0.995, 0.85, 0.65], 300), np.arange(900) % 300 >= 16)

    def is_wrong(seed):
        looks = simulate(known, 0.95, seed, budgets=[300], only_looks=True).looks
        return any(known.misses(look, 0.95) for look in looks)

    assert holds(is_wrong, runs=60)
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
