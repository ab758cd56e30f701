from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.stats import binom

from calib.errors import BadInput
from calib.pairs import compare
from calib.pairs.chains import find_chains
from calib.pairs.compare import NearPairs, count_distances, to_words
from calib.pairs.grid import Grid
from calib.pairs.histogram import find_valley
from calib.pairs.matches import list_matches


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
    near = np.concatenate(list(NearPairs(to_words(hashes), radius=radius)))
    assert near.tolist() == [row for row in every if row[2] <= radius]


@pytest.mark.parametrize("remembered", [0, 10**9])
def test_many_tiles_and_blocks(monkeypatch, remembered):
    monkeypatch.setattr(compare, "_BLOCK_PAIRS", 50_000)
    monkeypatch.setattr(compare, "_REMEMBERED_PAIRS", remembered)
    rng = np.random.default_rng(0)
    hashes = [rng.bytes(8) for _ in range(1300)]
    upper = distances(hashes)[np.triu_indices(1300, 1)]
    assert (count_distances(to_words(hashes), bits=64) == np.bincount(upper, minlength=65)).all()
    near = NearPairs(to_words(hashes), radius=22)
    assert [sum(map(len, near)) for _ in range(2)] == [(upper <= 22).sum()] * 2


@given(st.lists(st.tuples(st.binary(min_size=2, max_size=2), st.integers(1, 3)), min_size=2))
def test_chains_equal_connected_components(items):
    hashes, files = [value for value, _ in items], np.array([count for _, count in items])
    table = distances(hashes)
    chains = find_chains(
        NearPairs(to_words(hashes), radius=6), files, Grid.of_pictures(6), np.arange(7)[None]
    )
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
    assert find_valley(counts) is None
    counts[0:10:2] += [300, 200, 90, 30, 8]
    assert 8 <= find_valley(counts) <= 14


def test_a_dip_within_the_noise_is_no_valley():
    counts = unrelated(10**7, even=True)
    counts[0] = 3
    assert find_valley(counts) is None
    assert find_valley(np.zeros(65, int)) is None


def test_too_many_matches_are_refused_before_they_are_listed():
    with pytest.raises(BadInput, match="too many to list"):
        list_matches([], [], [["copy"] * 50_000], identical=[0])
