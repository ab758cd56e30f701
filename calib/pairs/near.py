"""Compares every pair of hashes, in blocks of bounded size, on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import loky
import numpy as np
from numpy.typing import NDArray

from calib.pairs import kernels
from calib.pairs.kernels import Words

Task = TypeVar("Task")
Block = TypeVar("Block")

_BLOCK_PAIRS = 2_000_000
_REMEMBERED_PAIRS = 10_000_000


def to_words(hashes: Sequence[bytes]) -> Words:
    """Hashes of one length, in the layout that the kernels read."""
    width = -(-len(hashes[0]) // 8) if hashes else 1
    padded = b"".join(value.rjust(8 * width, b"\0") for value in hashes)
    return np.frombuffer(padded, np.uint64).reshape(-1, width).T.copy()


def count_distances(words: Words, *, bits: int) -> NDArray[np.int64]:
    """`counts[d]` pairs lie exactly d bits apart."""
    counts = np.zeros(bits + 1, np.int64)
    for block in _by_blocks(lambda start, stop: kernels.count_rows(words, start, stop), words):
        counts += block[: bits + 1]
    return counts


class NearPairs:
    """The pairs within `radius` bits, as blocks of (i, j, distance) rows with i < j.

    It can be read many times. Few pairs are remembered; many are found again.
    """

    def __init__(self, words: Words, *, radius: int) -> None:
        self.radius = radius
        self._words = words
        self._remembered: list[NDArray[np.int32]] | None = None

    def __iter__(self) -> Iterator[NDArray[np.int32]]:
        if self._remembered is not None:
            yield from self._remembered
            return
        blocks, total = [], 0
        for block in _by_blocks(self._collect, self._words):
            total += len(block)
            if total <= _REMEMBERED_PAIRS:
                blocks.append(block)
            yield block
        if blocks and total <= _REMEMBERED_PAIRS:
            self._remembered = np.array_split(np.concatenate(blocks), total // _BLOCK_PAIRS + 1)

    def _collect(self, start: int, stop: int) -> NDArray[np.int32]:
        return kernels.collect_rows(self._words, start, stop, self.radius)


def in_threads(work: Callable[[Task], Block], tasks: Iterable[Task]) -> Iterator[Block]:
    """Runs `work` on all cores, and yields its results in order, never far ahead of the reader."""
    threads = loky.cpu_count()
    running: deque[Future[Block]] = deque()
    with ThreadPoolExecutor(threads) as executor:
        for task in tasks:
            running.append(executor.submit(work, task))
            if len(running) >= 2 * threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _by_blocks(kernel: Callable[[int, int], Block], words: Words) -> Iterator[Block]:
    """Runs `kernel` over ranges of rows that each hold about as many pairs."""
    size, edges = words.shape[1], [0]
    while (start := edges[-1]) < size:
        edges.append(min(size, start + max(1, _BLOCK_PAIRS // (size - start))))
    if len(edges) == 2:  # not worth starting threads for
        return iter([kernel(*edges)])
    return in_threads(lambda rows: kernel(*rows), pairwise(edges))
