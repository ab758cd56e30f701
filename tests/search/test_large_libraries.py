import tracemalloc

import numpy as np
import pytest

import calib
from benchmarks.hashes import made_up, write_tables
from calib.core.metrics.pictures import ImageMetric
from calib.core.metrics.scale import Scale
from calib.execution.executor import LOCAL
from calib.search import distance_counts
from calib.search.cache import NO_CACHE
from calib.search.clustering import find_components
from calib.search.equal_hashes import EqualHashes
from calib.search.grid import Grid
from calib.search.hamming import index as hamming_index
from calib.search.hamming.index import HammingIndex
from calib.search.image.index import ImageIndex
from calib.search.protocols import Fingerprints
from calib.stats import sampling
from calib.stats.pair_ranks import COARSE_STEPS, coarse_ranks, item_keys, ranks
from calib.stats.sampling import BottomK
from calib.stats.sampling_frame import SamplingFrame
from tests.making import hash_rows, hash_table, same

pytestmark = pytest.mark.slow


def small_print(ax):
    return " ".join(word for text in ax.texts for word in text.get_text().split())


def test_beyond_the_exact_size_far_pairs_are_sampled_and_all_say_so(work, cli, monkeypatch):
    hashes, truth = write_tables(work, 6000, "clustered")
    lib = calib.from_hashes(hashes)
    lib.label(oracle=lib.truth(truth))
    exact, tuning = lib.histogram(), lib.tune()
    assert exact.exact_within == 64
    assert "sampled" not in exact.summary + small_print(exact.plot())

    monkeypatch.setattr(hamming_index, "EXACT_UP_TO", 5999)
    large = calib.open()
    sampled = large.histogram()
    assert sampled.exact_within == tuning.radius == 16
    assert sampled.counts[:17].tolist() == exact.counts[:17].tolist()
    assert sampled.counts.sum() == exact.counts.sum()
    assert sampled.counts[24:41] == pytest.approx(exact.counts[24:41], rel=0.1)
    assert large.tune().curve.equals(tuning.curve)
    assert "paler bars are sampled" in small_print(sampled.plot())
    assert sampled.to_frame().sampled.tolist() == [False] * 17 + [True] * 48
    text = cli("histogram").out
    assert "exact up to 16 bits, and sampled beyond" in text and f"~{sampled.counts[17]:,}" in text
    assert cli("histogram", "--json").json["exact_within"] == 16


def test_sampled_counts_are_unbiased_and_close():
    ratios = []
    for seed in range(30):
        words = np.random.default_rng(seed).permutation(made_up(3000, "clustered")[0])[None]
        exact = hamming_index.count_distances(words, bits=64).cumsum()
        ratios.append(
            (hamming_index.sample_distances(words, bits=64).cumsum() / exact)[[20, 26, 32]]
        )
    assert np.mean(ratios, axis=0) == pytest.approx(1, abs=0.01)
    assert np.abs(np.subtract(ratios, 1)).max() < 0.1


def test_the_frames_of_many_videos_are_sampled_too(clips, monkeypatch):
    exact = calib.scan(clips).histogram()
    monkeypatch.setattr(hamming_index, "EXACT_UP_TO", 10)
    sampled = calib.open().histogram()
    assert sampled.counts[:17].tolist() == exact.counts[:17].tolist()
    assert sampled.similarities.tolist() == exact.similarities.tolist()
    assert sampled.exact_within == 16 and sampled.to_frame().sampled.sum() == 48


@pytest.mark.parametrize(("affordable", "radius"), [(20, 16), (14, 14), (4, 10)])
def test_a_large_library_draws_its_radius_in_where_pairs_abound(monkeypatch, affordable, radius):
    hashes = HammingIndex(made_up(20_000, "clustered")[0][None], bits=64)
    within = hamming_index.count_distances(hashes.distinct, bits=64).cumsum()
    monkeypatch.setattr(hamming_index, "EXACT_UP_TO", 10)
    monkeypatch.setattr(distance_counts, "_MOST_PAIRS", within[affordable : affordable + 2].mean())
    monkeypatch.setattr(distance_counts, "_MOST_EACH", 0)
    taken = distance_counts.count_by_distance(hashes)
    assert taken.near.radius == taken.exact_within == radius


@pytest.mark.parametrize("task_pairs", [1000, 10**8])
def test_the_lowest_pairs_of_equal_hashes_are_those_of_their_ranks(monkeypatch, task_pairs):
    monkeypatch.setattr(sampling, "_TASK_PAIRS", task_pairs)
    keys = np.random.default_rng(0).integers(2**64, size=300, dtype=np.uint64)
    equal = EqualHashes.numbered(np.arange(keys.size) % 2)
    pairs = np.column_stack(np.triu_indices(keys.size, 1))
    rank = ranks(*keys[pairs.T])
    assert (coarse_ranks(*keys[pairs.T]) == np.floor(rank * COARSE_STEPS)).all()
    rows = np.array([[0, 0], [0, 1], [1, 1]], np.int32)
    lowest = sampling.lowest_ranked(rows, keys, equal, count=2000)
    assert lowest.tolist() == pairs[rank.argsort()[:2000]].tolist()


def test_the_pairs_outside_each_dominant_group_are_counted():
    # A chain that grows by one item at each distance, and a couple beside it.
    rows = np.array([[step, step + 1, step] for step in range(7)] + [[8, 9, 0]], np.int32)
    grid = Grid.of_pictures(6, Scale(64))
    found = find_components([rows], EqualHashes.none(10), np.ones(10), grid, np.arange(7)[None])
    assert len(found.dominant) == 7
    for group in found.dominant.values():
        is_outside = ~group.members[rows[:, :2]].any(axis=1)
        assert (group.counts_without == np.bincount(rows[is_outside, 2], minlength=7)).all()


def test_equal_hashes_are_sampled_as_if_they_were_listed_pair_by_pair():
    words = made_up(4000, "clustered")[0][None]
    contents = [n.to_bytes(4) for n in range(4000)]
    held = Fingerprints(dict(zip(contents, map(bytes, words.T), strict=True)), (), 64)
    frame = SamplingFrame(
        contents, [1] * 4000, ImageIndex(ImageMetric.of(64), held, NO_CACHE, LOCAL), None
    )
    table = np.bitwise_count(words ^ words.T)
    i, j = np.nonzero(np.triu(table <= frame.strata.grid.radius, 1))
    listed = np.column_stack([i, j, table[i, j]]).astype(np.int32)
    expected = BottomK.gather([listed], item_keys(contents, seed=3), frame.strata)
    assert np.count_nonzero(expected.stratum == 0) < frame.strata.sizes[0] / 2
    assert frame.ranked(3)[0].pairs.tolist() == expected.pairs.tolist()


def test_memory_follows_the_files_when_10_000_share_one_hash(work):
    def job(crowd):
        rows = hash_rows() + [(f"crowd.{n}", "0123456789abcdef") for n in range(crowd)]
        lib = calib.from_hashes(hash_table(work / f"{crowd}.csv", rows))
        lib.label(oracle=same, budget=20)
        return lib, lib.tune().curve, lib.groups(th=4)

    job(2)  # loads and compiles
    tracemalloc.start()
    try:
        lib, curve, groups = job(10_000)
        with pytest.raises(calib.BadInput, match="too many to list"):
            lib.pairs(th=0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert curve.pairs[0] == lib.histogram().counts[0] == 10_000 * 9_999 // 2 + 60
    assert curve.largest_group[0] == groups.group.value_counts().max() == 10_000
    assert peak < 5000 * 10_000  # their pairs alone would take 600 MB
