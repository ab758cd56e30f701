from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.hashes import KINDS, made_up
from calib.execution.executor import LOCAL
from calib.search.hamming import multi_index
from calib.search.hamming.index import count_distances, to_words
from calib.search.hamming.partition import choose_partition, partition


def apart(first, second):
    return np.bitwise_count(first[:, :, None] ^ second[:, None, :]).sum(axis=0, dtype=int)


def rows_within(table, radius):
    return np.column_stack([*np.nonzero(table <= radius), table[table <= radius]]).tolist()


@st.composite
def libraries(draw):
    """Crowds with skewed bits, pairs on the line, and any bands that the planner could take."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    bits, size = draw(st.sampled_from([16, 24, 64, 144, 256, 1024])), draw(st.integers(1, 200))
    centres = rng.random((draw(st.integers(1, 8)), bits)) < rng.random(bits)
    noise = rng.random((size, bits)) < rng.random((size, 1)) * draw(st.floats(0, 0.6))
    words = to_words([np.packbits(row).tobytes() for row in rng.choice(centres, size) ^ noise])
    radius = draw(st.sampled_from([0, bits, *np.unique(apart(words, words)).tolist()]))
    telling = rng.permutation(bits)[: draw(st.integers(0, bits))]
    cuts = partition(
        telling, radius, count=draw(st.integers(1, 12)), width=draw(st.integers(0, 10))
    )
    cuts = [cut._replace(sieve=draw(st.sampled_from([cut.sieve, None]))) for cut in cuts]
    return words, radius, [cut._replace(cost=draw(st.floats(0, 5e8))) for cut in cuts]


@settings(max_examples=300)
@given(libraries(), st.sampled_from([1, 10**6]))
def test_all_pairs_equal_brute_force(library, block):
    words, radius, cuts = library
    with patch.multiple(multi_index, choose_partition=lambda *_, **__: cuts, _BLOCK_ROWS=block):
        rows = np.concatenate(list(multi_index.all_pairs(words, radius, LOCAL)))
    rows[:, :2].sort()
    expected = [[i, j, d] for i, j, d in rows_within(apart(words, words), radius) if i < j]
    assert sorted(rows.tolist()) == expected


@settings(max_examples=200)
@given(libraries(), st.integers(0, 200), st.sampled_from([1, 10**6]))
def test_lookups_equal_brute_force(library, first, block):
    words, radius, cuts = library
    queries, held = words[:, ::2].copy(), words[:, words.shape[1] // 3 :].copy()
    with patch.multiple(multi_index, choose_partition=lambda *_, **__: cuts, _BLOCK_ROWS=block):
        blocks = list(
            multi_index.MultiIndex(held, radius, batch=1, searches=1).near(queries, first=first)
        )
    expected = [row for row in rows_within(apart(queries, held), radius) if row[1] >= first]
    assert sorted(np.concatenate(blocks).tolist()) == expected


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("length", [1, 3])
def test_the_planned_index_finds_what_the_exact_histogram_counts(kind, length):
    words = made_up(25_000, kind)[0][None].repeat(length, axis=0)
    counts, banded = count_distances(words, bits=64 * length), []
    for radius in (0, 3 * length, 10 * length, 21 * length):
        found = np.zeros(radius + 1, int)
        for rows in multi_index.all_pairs(words, radius, LOCAL):
            found += np.bincount(rows[:, 2], minlength=radius + 1)
        assert found.tolist() == counts[: radius + 1].tolist()
        banded.append(bool(choose_partition(words, radius, batch=25_000, batches=0.5)[0].bits.size))
    assert banded[:2] == [True, True] and not banded[-1]


def test_a_crowd_comes_in_blocks_of_bounded_size(monkeypatch):
    monkeypatch.setattr(multi_index, "_BLOCK_ROWS", 10_000)
    sizes = list(map(len, multi_index.all_pairs(np.arange(4096, dtype=np.uint64)[None], 12, LOCAL)))
    assert sum(sizes) == 4096 * 4095 // 2 and max(sizes) <= 10_000 + 128 * 4096
