"""Races the comparison of hashes against other tools. Every answer is checked against calib's."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from benchmarks.hashes import KINDS, made_up
from benchmarks.timing import cores, race, show
from calib.search.hamming.index import HammingIndex, count_distances

# The histogram counts so many hashes, and the search for pairs takes so many.
COUNTED = 100_000
SEARCHED = 1_000_000
RADIUS = 10
# A peer would take from minutes to hours for the whole million.
PEER_QUERIES = 2000

# It takes queries and gives the number of matches.
Search = Callable[[NDArray[np.uint8]], int]


def histogram() -> None:
    """Races the exact count of the pairs at each distance against numpy."""

    def by_numpy(hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
        counts = np.zeros(65, np.int64)
        for row, value in enumerate(hashes):
            counts += np.bincount(np.bitwise_count(hashes[row + 1 :] ^ value), minlength=65)
        return counts

    for kind in KINDS:
        hashes = made_up(COUNTED, kind)[0]
        by_calib = partial(count_distances, hashes[None], bits=64)
        assert (by_calib() == by_numpy(hashes)).all()
        with cores(1):
            took = race({"calib": by_calib, "numpy": partial(by_numpy, hashes)})
        work = f"Exact histogram, {COUNTED:,} {kind}, one core"
        show(work, took["calib"], "numpy's `bitwise_count`", took["numpy"])


def pairs() -> None:
    """Races the search for close pairs.

    The peers get the different hashes only, which spares them the crowd that shares one.
    """
    for kind in KINDS:
        hashes = made_up(SEARCHED, kind)[0]
        distinct = HammingIndex(hashes[None], bits=64).distinct[0]
        rows = _calib_pairs(hashes)
        asked = np.random.default_rng(0).choice(distinct.size, PEER_QUERIES, replace=False)
        expected = np.isin(rows[:, :2], asked).sum() + PEER_QUERIES  # each finds itself too
        codes = distinct.view(np.uint8).reshape(-1, 8)
        with cores(1):
            seconds = race({"calib": partial(_calib_pairs, hashes)})["calib"]
            for name, build in _peers():
                start = time.perf_counter()
                search = build(codes)
                built = time.perf_counter()
                assert search(codes[asked]) == expected, name
                # Halved, since a careful caller finds each pair from one end only.
                searching = (time.perf_counter() - built) * len(codes) / len(asked) / 2
                work = f"Pairs within {RADIUS} bits, {SEARCHED:,} {kind}, one core"
                show(work, seconds, name, built - start + searching)


def _calib_pairs(hashes: NDArray[np.uint64]) -> NDArray[np.int32]:
    return np.concatenate(list(HammingIndex(hashes[None], bits=64).between_sets(RADIUS)))


def _peers() -> Iterator[tuple[str, Callable[[NDArray[np.uint8]], Search]]]:
    import faiss
    import pynear

    def with_faiss(index: faiss.IndexBinary, codes: NDArray[np.uint8]) -> Search:
        index.add(codes)
        return lambda queries: int(index.range_search(queries, RADIUS + 1)[0][-1])

    def with_pynear(codes: NDArray[np.uint8]) -> Search:
        index = pynear.MIHBinaryIndex(m=4)
        index.set(codes)

        def search(queries: NDArray[np.uint8]) -> int:
            distances = index.searchKNN(queries, 1000, RADIUS)[1]
            return sum(apart <= RADIUS for row in distances for apart in row)

        return search

    faiss.omp_set_num_threads(1)
    yield "faiss, flat", partial(with_faiss, faiss.IndexBinaryFlat(64))
    multi = faiss.IndexBinaryMultiHash(64, 4, 16)
    multi.nflip = RADIUS // 4
    yield "faiss, multi-hash", partial(with_faiss, multi)
    yield "pynear, multi-index", with_pynear
