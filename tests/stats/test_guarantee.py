"""A small, seeded version of benchmarks/guarantee.py, and the exact facts that it rests on."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, chisquare, hypergeom

from benchmarks.grid_guarantee import knife_edge, mixed
from benchmarks.memory_store import MemoryStore
from benchmarks.simulation import Known, coverage, simulate
from calib.core.metrics.scale import Scale
from calib.core.rules.target import Target
from calib.labelling.labels import Label
from calib.search.grid import Grid
from calib.search.strata import Strata
from calib.stats import certify as certify_module
from calib.stats.certify import _ALTERNATIVES, _CLEAN_ALTERNATIVES, _peak_evidence
from calib.stats.estimates import estimate, forecast
from calib.stats.pair_ranks import RANK_STEPS, item_keys, ranks
from calib.stats.planner import plan
from calib.stats.sampling import BottomK, Sample
from calib.stats.verdict import Verdict
from tests.guarantee import holds, most_wrong

SLOPE = {
    0: (150, 0),
    2: (100, 0),
    4: (100, 1),
    6: (90, 3),
    8: (60, 30),
    10: (30, 200),
    12: (9, 900),
}
BUMPY = {0: (2, 8), 2: (5, 15), 4: (40, 20), 6: (70, 50), 8: (90, 160), 10: (60, 400)}
KNIFE_EDGE = {0: (94, 6), 2: (95, 5), 4: (95, 5)}


def test_ranks_never_change():
    keys = item_keys([b"a", b"b"], seed=0)
    assert (
        ranks(keys[:1], keys[1:]).tolist()
        == ranks(keys[1:], keys[:1]).tolist()
        == [0.8163539230222023]
    )


def test_every_pair_of_a_clique_is_as_likely_to_be_drawn_first():
    first, second = np.array(list(combinations(range(8), 2))).T
    contents = [bytes([n]) for n in range(8)]
    winners = []
    for seed in range(2000):
        keys = item_keys(contents, seed=seed)
        winners.append(ranks(keys[first], keys[second]).argmin())
    assert chisquare(np.bincount(winners, minlength=28)).pvalue > 0.001


@given(st.integers(0, 1000), st.integers(1, 7))
def test_the_bottom_k_is_the_lowest_ranked_pairs_however_they_arrive(seed, blocks):
    known = Known.built(BUMPY)
    keys = item_keys(known.contents, seed=seed)
    shuffled = np.array_split(np.random.default_rng(seed).permutation(known.near), blocks)
    bottom_k = BottomK.gather(shuffled, keys, known.strata, size=30)
    rank = ranks(keys[known.near[:, 0]], keys[known.near[:, 1]])
    for band, distance in enumerate(BUMPY):
        kept = bottom_k.rank[bottom_k.stratum == band]
        assert kept.tolist() == sorted(rank[known.near[:, 2] == distance])[: kept.size]
        assert kept.size < 70


@given(st.integers(0, 1000), st.lists(st.sampled_from([*Label, None]), max_size=40))
def test_a_session_resumes_with_its_sample_and_asks_again_only_once(seed, answers):
    known = Known.built(BUMPY)
    store = MemoryStore()
    first_asked = []

    def resume():
        return known.start(0.95, seed, store=store)

    session = resume()
    for answer in answers:
        if answer is None:
            before = session
            session = resume()
            assert session.question == before.question
            assert (session.task.sample.verdicts == before.task.sample.verdicts).all()
        elif session.question:
            earlier = session.answer_to(session.question)
            assert earlier is None or earlier.may_be_doubted
            if earlier is None:
                first_asked.append(session.question)
            session.answer(answer)
    assert len(set(first_asked)) == len(first_asked) == session.progress.labels
    # Each band is drawn from its start, with no gap.
    drawn = session.task.sample.drawn()
    bottom_k = session.task.sample.bottom_k
    assert all(row == bottom_k.starts[bottom_k.stratum[row]] or row - 1 in drawn for row in drawn)


@given(st.lists(st.binary(max_size=4), min_size=2, max_size=9, unique=True), st.integers(0, 2**63))
def test_a_rank_depends_only_on_the_seed_and_the_two_contents(contents, seed):
    keys = item_keys(contents, seed=seed)
    alone = item_keys(contents[1::-1], seed=seed)
    rank = ranks(keys[:1], keys[1:2])[0]
    assert rank == ranks(alone[:1], alone[1:])[0] and 0 <= rank < 1
    assert int(rank * RANK_STEPS) / RANK_STEPS == rank


@pytest.mark.parametrize("false", [4, 5, 7])
@pytest.mark.parametrize("alternatives", [_ALTERNATIVES, _CLEAN_ALTERNATIVES])
def test_evidence_obeys_villes_inequality_over_every_order(false, alternatives):
    pairs = 16
    allowed = 3
    peaks = []
    for places in combinations(range(pairs), false):
        is_false = np.isin(np.arange(pairs), places)
        run = np.ones((1, pairs), bool)
        peaks.append(
            _peak_evidence(
                run,
                is_false,
                np.array([pairs]),
                allowed=np.array([allowed]),
                alternatives=alternatives,
            )[0]
        )
    peaks = np.array(peaks)
    assert peaks.max() > 5
    assert all(np.mean(peaks >= level) <= 1 / level + 1e-12 for level in np.unique(peaks))


@pytest.mark.parametrize("runs", [10, 20, 30, 60])
def test_a_simulation_catches_15_percent_of_wrong_certificates_four_times_in_five(runs):
    assert binom.sf(most_wrong(runs), runs, 0.15) >= 0.8
    assert holds(lambda seed: seed < most_wrong(runs), runs=runs)
    assert not holds(lambda seed: seed <= most_wrong(runs), runs=runs)


def holds_when_looking(known, *, budget):
    def is_wrong(seed):
        run = simulate(known, 0.95, seed, budgets=[budget], keep_going=True, only_looks=True)
        return any(known.misses(setting, 0.95) for setting in run.looks)

    return holds(is_wrong, runs=60)


@pytest.mark.slow
def test_looking_every_ten_labels_keeps_the_guarantee():
    assert holds_when_looking(Known.built(KNIFE_EDGE), budget=250)


@pytest.mark.slow
def test_that_simulation_catches_a_lax_test(monkeypatch):
    shares = certify_module.shares_of_alpha
    monkeypatch.setattr(certify_module, "shares_of_alpha", lambda strata: 18 * shares(strata))
    assert not holds_when_looking(Known.built(KNIFE_EDGE), budget=250)


@pytest.mark.slow
@pytest.mark.parametrize("bands", [SLOPE, BUMPY])
def test_intervals_hold_the_truth_and_certificates_find_most(bands):
    known = Known.built(bands)
    runs = [simulate(known, 0.9, seed, budgets=[200]) for seed in range(60)]
    for name in ("precision", "recall"):
        held = coverage([getattr(run.curves[200], name) for run in runs], getattr(known, name))
        assert held.mean() >= 0.93 and held.min() >= 0.88
    assert sum(known.misses(run.chosen[200], 0.9) for run in runs) <= 3
    if bands is SLOPE:
        assert np.mean([known.share_of_best(run.chosen[200], 0.9) for run in runs]) >= 0.85
        widths = [run.curves[200].precision.high - run.curves[200].precision.low for run in runs]
        assert np.median(widths, axis=0)[6] <= 0.1


@pytest.mark.slow
def test_the_guarantee_holds_on_a_grid_where_every_setting_just_misses(monkeypatch):
    assert (knife_edge().precision < 0.95).all()
    assert holds_when_looking(knife_edge(), budget=150)
    # The same simulation catches a test that gives each setting the whole of a lax level.
    monkeypatch.setattr(
        certify_module, "shares_of_alpha", lambda strata: np.full(strata.candidates.size, 10.0)
    )
    assert not holds_when_looking(knife_edge(), budget=150)


@pytest.mark.slow
def test_on_the_grid_intervals_hold_the_truth_and_certificates_find_most():
    known = mixed(30)
    runs = [simulate(known, 0.9, seed, budgets=[300]) for seed in range(12)]
    for name in ("precision", "recall"):
        held = coverage([getattr(run.curves[300], name) for run in runs], getattr(known, name))
        assert held.mean() >= 0.93
    assert np.mean([known.share_of_best(run.chosen[300], 0.9) for run in runs]) >= 0.85
    assert all(run.curves[300].recall.useful[run.chosen[300]] for run in runs)


def test_no_answer_is_doubted_where_the_verifier_rejects_every_pair():
    distances = np.arange(12)
    strata, cells = Strata.of_verified_pictures(
        Grid.of_verified_pictures(16, Scale(63)),
        Grid.of_pictures(16, Scale(63)),
        np.zeros(distances.size),
        least_th=distances,
        distances=distances,
    )
    known = Known._apart(strata, cells, np.zeros(distances.size, bool))
    sample = known.start(0.95, 0).task.sample
    sample.verdicts[0] = Verdict.DIFFERENT
    sample.unconfirmed.add(sample.bottom_k.items(0))
    step = plan(sample, Target())
    assert (step.doubted, step.aim, step.certified) == (0, None, None)


def sample_of(bands, verdicts):
    known = Known.built(bands)
    keys = item_keys(known.contents, seed=0)
    sample = Sample(BottomK.gather([known.near], keys, known.strata))
    for start, answers in zip(sample.bottom_k.starts, verdicts, strict=False):
        sample.verdicts[start : start + len(answers)] = answers
    return sample


def test_one_band_gives_the_exact_hypergeometric_interval():
    rate = estimate(sample_of({0: (1000, 0)}, [[Verdict.SAME] * 45 + [Verdict.DIFFERENT] * 5]))
    true = np.arange(1001)
    plausible = true[
        (hypergeom.sf(44, 1000, true, 50) > 0.025) & (hypergeom.cdf(45, 1000, true, 50) > 0.025)
    ]
    assert rate.precision.value[0] == pytest.approx(0.9)
    assert rate.precision.low[0] == pytest.approx(plausible.min() / 1000, abs=0.012)
    assert rate.precision.high[0] == pytest.approx(plausible.max() / 1000, abs=0.012)


def test_labels_are_weighted_back_and_unsure_counts_against():
    near = [Verdict.SAME] * 10
    far = [Verdict.SAME, Verdict.UNSURE] + [Verdict.DIFFERENT] * 8
    rates = estimate(sample_of({0: (100, 0), 2: (0, 900)}, [near, far]))
    assert rates.precision.value[2] == pytest.approx((100 + 90) / 1000)
    assert rates.recall.value[0] == pytest.approx(100 / (100 + 90 + 90))


def test_a_band_without_labels_is_unknown_not_zero():
    rates = estimate(sample_of({0: (100, 0), 2: (0, 900)}, [[Verdict.SAME] * 10]))
    assert np.isnan(rates.precision.value[2]) and np.isnan(rates.recall.value[0])
    assert rates.precision.low[2] < 0.1 and rates.precision.high[2] == 1


@pytest.mark.parametrize("other", [Verdict.OPEN, Verdict.DIFFERENT, Verdict.UNSURE])
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 2)), min_size=3, max_size=3))
def test_every_interval_holds_its_estimate_and_stays_between_0_and_1(other, tallies):
    verdicts = [[Verdict.SAME] * same + [other] * others for same, others in tallies]
    rates = estimate(sample_of({0: (101, 0), 2: (97, 6), 4: (40, 171)}, verdicts))
    for rate in (rates.precision, rates.recall):
        ends = np.array([0 * rate.low, rate.low, np.fmax(rate.value, rate.low), rate.high])
        assert not (np.diff(ends, axis=0, append=1) < 0).any()


def test_the_forecast_grows_false_pairs_faster_and_doubts_a_clean_count():
    counted = [[Verdict.SAME] * 50, [Verdict.SAME] * 40 + [Verdict.DIFFERENT] * 10]
    grown = forecast(estimate(sample_of({0: (50, 0), 2: (40, 10)}, counted)), growth=10)
    assert grown.value[2] == pytest.approx(90 * 10 / (90 * 10 + 10 * 100))
    assert grown.value[0] == 1 and grown.low[0] < 0.6


def test_a_kept_plan_is_the_one_that_would_be_worked_out_afresh():
    known = Known.built(SLOPE)
    session = known.start(0.95, 0)
    sample = session.task.sample
    rng = np.random.default_rng(0)
    for _ in range(150):
        session.upcoming()  # it plans for either answer, as if that were beyond doubt
        is_same = known.same(session.question) != (rng.random() < 0.1)
        session.answer(Label.SAME if is_same else Label.DIFFERENT)
        kept = plan(sample, Target())
        sample.bottom_k.plans.clear()
        assert kept == plan(sample, Target())
    assert sample.overturned
