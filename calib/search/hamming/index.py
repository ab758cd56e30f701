"""Plain hashes: the pairs that lie near each other, and the number at each distance."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from calib.core.arrays import Floats, Numbers, Rows, Words
from calib.core.byte_strings import ByteStrings
from calib.core.kernels import always_compile
from calib.core.metrics.scale import Scale
from calib.execution.executor import LOCAL, Executor, in_threads
from calib.search.equal_hashes import EqualHashes
from calib.search.hamming.counting import count_rows, count_shifted, near_one
from calib.search.hamming.multi_index import MultiIndex, all_pairs, cross_pairs
from calib.search.matches import EXPECTED_LOOKUPS, Neighbours
from calib.text.progress import tracked

# Up to this many hashes, every pair is counted.
EXACT_UP_TO = 200_000

_MOST_UNCOMPILED = 200_000
_TASK_PAIRS = 100_000_000
_SAMPLED_PARTNERS = 64


def to_words(hashes: Sequence[bytes]) -> Words:
    """Lay out hashes of one length as the kernels read them: `[word, item]`."""
    length = len(hashes[0]) if hashes else 8
    stored = ByteStrings.of(hashes).starts(length).view(np.uint8).reshape(-1, length)
    return np.pad(stored, ((0, 0), (0, -length % 8))).view(np.uint64).T.copy()


class HammingIndex:
    """A `DistanceIndex` of plain hashes. Item i has `words[:, i]`; set s has `distinct[:, s]`."""

    def __init__(self, words: Words, *, bits: int, executor: Executor = LOCAL) -> None:
        self.words = words
        self.scale = Scale(bits)
        self._executor = executor
        self._indexes: dict[int, MultiIndex] = {}
        if len(self) > _MOST_UNCOMPILED:
            always_compile()

    def __len__(self) -> int:
        return int(self.words.shape[1])

    @cached_property
    def equal(self) -> EqualHashes:
        return EqualHashes.among(self.words)

    @cached_property
    def distinct(self) -> Words:
        return self.equal.distinct(self.words)

    @property
    def countable(self) -> bool:
        return len(self) <= EXACT_UP_TO

    def count(self) -> Numbers:
        return count_distances(self.words, bits=self.scale.most, executor=self._executor)

    def sample(self, *, distinct: bool) -> Floats:
        words = self.distinct if distinct else self.words
        return sample_distances(words, bits=self.scale.most)

    def between_sets(self, radius: int) -> Iterator[Rows]:
        return all_pairs(self.distinct, radius, self._executor)

    @property
    def keys(self) -> Words:
        return self.distinct

    def count_with(self, items: Numbers) -> Numbers:
        items_first = np.hstack([self.words[:, items], np.delete(self.words, items, axis=1)])
        words = np.ascontiguousarray(items_first)
        return count_distances(
            words, bits=self.scale.most, rows=items.size, executor=self._executor
        )

    def near_sets(self, sets: Numbers, radius: int) -> Iterator[Rows]:
        new = np.bincount(sets, minlength=self.distinct.shape[1]) > 0
        few = self.distinct.take(sets, axis=1)
        for rows in cross_pairs(self.distinct, few, radius=radius, executor=self._executor):
            rows[:, 1] = sets[rows[:, 1]]
            yield rows[~new[rows[:, 0]] | (rows[:, 0] < rows[:, 1])]

    def near_item(self, item: int, others: Numbers, th: int) -> Neighbours:
        return Neighbours(*near_one(self.words, item, others, th=th))

    def near_new(self, value: bytes, th: int) -> Neighbours:
        if th not in self._indexes:
            self._indexes = {th: MultiIndex(self.words, th, batch=1, searches=EXPECTED_LOOKUPS)}
        rows = np.concatenate(list(self._indexes[th].near(to_words([value]))))
        return Neighbours(rows[:, 1].astype(np.int64), rows[:, 2:])


def count_distances(
    words: Words, *, bits: int, rows: int | None = None, executor: Executor = LOCAL
) -> Numbers:
    """Count the pairs at each distance: all, or those with one of the first `rows` items."""
    size = words.shape[1]
    stop = rows or size
    edges = [0]  # each task takes the rows between two edges, which make about as many pairs
    while edges[-1] < stop:
        start = edges[-1]
        edges.append(min(stop, start + max(1, _TASK_PAIRS // (size - start))))
    counts = np.zeros(bits + 1, np.int64)
    blocks = executor.map(count_rows, executor.share(words), list(pairwise(edges)))
    for block in tracked(blocks, "Counting all pairs", len(edges) - 1):
        counts += block[: bits + 1]
    return counts


def sample_distances(words: Words, *, bits: int) -> Floats:
    """Estimate those counts without bias, from a few random partners for every hash."""
    rng = np.random.default_rng(0)
    size = words.shape[1]
    shuffled = words.take(rng.permutation(size), axis=1)
    counts = np.zeros(bits + 1)
    shifts = rng.integers(1, size, _SAMPLED_PARTNERS).tolist() if size > 1 else []
    for shifted in in_threads(partial(count_shifted, shuffled), shifts):
        counts += shifted[: bits + 1]
    return np.asarray(counts * (size - 1) / (2 * _SAMPLED_PARTNERS))
