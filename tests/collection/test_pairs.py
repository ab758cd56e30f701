from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.stats import binom

from calib.calibration.histogram import find_valley
from calib.errors import BadInput
from calib.search import distance_counts
from calib.search.clustering import connect, find_components
from calib.search.distance_counts import NearPairs
from calib.search.equal_hashes import EqualHashes
from calib.search.grid import Grid
from calib.search.hamming import index as hamming_index
from calib.search.hamming.index import HammingIndex, count_distances, to_words
from calib.search.matches import list_matches


def distances(hashes):
    bits = np.unpackbits(np.array([list(value) for value in hashes], np.uint8), axis=1).astype(int)
    return bits @ (1 - bits.T) + (1 - bits) @ bits.T


@given(
    st.sampled_from([2, 8, 18, 32]).flatmap(
        lambda size: st.lists(st.binary(min_size=size, max_size=size), min_size=2, max_size=30)
    ),
    st.integers(0, 130),
)
def test_kernels_equal_brute_force(hashes, radius):
    bits, table = 8 * len(hashes[0]), distances(hashes)
    every = [[i, j, table[i, j]] for i, j in combinations(range(len(hashes)), 2)]
    counts = count_distances(to_words(hashes), bits=bits)
    assert counts.tolist() == np.bincount([d for *_, d in every], minlength=bits + 1).tolist()
    held = HammingIndex(to_words(hashes), bits=bits)
    rows = np.concatenate(list(NearPairs(held, radius=radius)))
    a, b, row = held.equal.expand(rows)
    found = np.column_stack([np.minimum(a, b), np.maximum(a, b), rows[row, 2]])
    assert sorted(found.tolist()) == [row for row in every if row[2] <= radius]
    assert np.bincount(row, minlength=len(rows)).tolist() == held.equal.weights(rows).tolist()


@pytest.mark.parametrize("remembered", [0, 10**9])
def test_many_tiles_and_blocks(monkeypatch, remembered):
    monkeypatch.setattr(hamming_index, "_TASK_PAIRS", 50_000)
    monkeypatch.setattr(distance_counts, "_REMEMBERED_ROWS", remembered)
    monkeypatch.setattr(distance_counts, "_REMEMBERED_EACH", 0)
    rng = np.random.default_rng(0)
    hashes = [rng.bytes(8) for _ in range(1300)]
    upper = distances(hashes)[np.triu_indices(1300, 1)]
    assert (count_distances(to_words(hashes), bits=64) == np.bincount(upper, minlength=65)).all()
    pairs = NearPairs(HammingIndex(to_words(hashes), bits=64), radius=22)
    assert [sum(map(len, pairs)) for _ in range(2)] == [(upper <= 22).sum()] * 2


SHORT = st.binary(min_size=2, max_size=2) | st.sampled_from([b"aa", b"ab", b"~~"])


@given(st.lists(st.tuples(SHORT, st.integers(1, 3)), min_size=2))
def test_chains_equal_connected_components(items):
    hashes, files = [value for value, _ in items], np.array([count for _, count in items])
    table = distances(hashes)
    held = HammingIndex(to_words(hashes), bits=16)
    pairs = NearPairs(held, radius=6)
    chains = find_components(
        pairs, held.equal, files, Grid.of_pictures(6, held.scale), np.arange(7)[None]
    )
    numbers = np.unique(connect(pairs, held.equal), return_inverse=True)[1]
    assert numbers.tolist() == connected_components(table <= 6)[1].tolist()
    for th in range(7):
        group = connected_components(table <= th)[1]
        sizes = [size for size in np.bincount(group, files) if size > 1]
        assert (chains.flagged[th], chains.largest[th]) == (sum(sizes), max(sizes, default=0))
        matches = np.bincount(group, np.triu(table <= th, 1).sum(axis=1))
        assert (th in chains.dominant) == (matches.max() > matches.sum() / 4)
        if th in chains.dominant:
            rest = ~chains.dominant[th].members
            assert matches[group[~rest][0]] == matches.max()
            upper = table[rest][:, rest][np.triu_indices(rest.sum(), 1)]
            assert (chains.dominant[th].counts_without == np.bincount(upper, minlength=7)[:7]).all()


def unrelated(pairs, *, even):
    counts = np.random.default_rng(0).poisson(pairs * binom.pmf(np.arange(65), 64, 0.5))
    counts[1::2] *= not even
    return counts


@pytest.mark.parametrize("even", [True, False])
def test_the_valley_lies_between_the_humps(even):
    counts = unrelated(10**7, even=even)
    assert find_valley(counts, exact_within=64) is None
    counts[0:10:2] += [300, 200, 90, 30, 8]
    assert 8 <= find_valley(counts, exact_within=64) <= 14
    assert find_valley(counts, exact_within=3) is None


def test_a_dip_within_the_noise_is_no_valley():
    counts = unrelated(10**7, even=True)
    counts[0] = 3
    assert find_valley(counts, exact_within=64) is None
    assert find_valley(np.zeros(65, int), exact_within=64) is None


@pytest.mark.parametrize(
    ("heights", "least", "most"),
    [
        ([10] * 9, 0, 0.01),  # level
        ([8] + [0] * 8, 0, 0.01),  # a few copies
        ([20, 20, 20, 12, 20, 20, 20, 20, 40], 0, 0.01),  # a dip of eight pairs
        ([60] * 4 + [30] * 5, 0, 0.05),  # on the very line
        ([600] * 4 + [300] * 5, 0, 0.05),
        ([70, 110, 100, 45, 20, 20, 15, 40, 60], 0.99, 1),
    ],
)
def test_counting_noise_seldom_makes_a_valley_or_hides_a_deep_one(heights, least, most):
    means = np.zeros(65)
    means[::2] = 10**7 * binom.pmf(np.arange(0, 65, 2), 64, 0.5)
    means[:18:2] = heights
    histograms = np.random.default_rng(0).poisson(means, (2000, 65))
    found = [find_valley(counts, exact_within=24) is not None for counts in histograms]
    assert least <= np.mean(found) <= most


def test_too_many_matches_are_refused_before_they_are_listed():
    with pytest.raises(BadInput, match="too many to list"):
        list_matches([], EqualHashes.numbered(np.zeros(50_000, int)), identical=[0])
