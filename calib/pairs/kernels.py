"""Compiled loops over pairs of hashes. They release the GIL, so threads run them side by side.

Hashes arrive as `words[w, i]`, word w of item i, so that the inner loop reads straight through
memory and vectorises for any hash length.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Words = NDArray[np.uint64]

_TILE = 512


def compiled(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(nogil=True, cache=True)(function))
    except RuntimeError:  # neither the install nor the home folder is writable
        return cast(Function, numba.njit(nogil=True)(function))


def _define_popcount(_typing_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


popcount = intrinsic(_define_popcount)


@compiled
def _measure(words: Words, row: int, first: int, tile: NDArray[np.uint16]) -> None:
    """Fills `tile` with the distances from item `row` to the items from `first` on."""
    tile[:] = 0
    for w in range(words.shape[0]):
        word, others = words[w, row], words[w, first : first + tile.size]
        for j in range(tile.size):
            tile[j] += np.uint16(popcount(word ^ others[j]))


@compiled
def count_rows(words: Words, start: int, stop: int) -> NDArray[np.int64]:
    """Pairs (i, j) at each distance, for start ≤ i < stop and i < j."""
    size = words.shape[1]
    # Four tallies, so that runs of one distance do not wait on a single counter.
    counts = np.zeros((4, 64 * words.shape[0] + 1), np.int64)
    buffer = np.empty(_TILE, np.uint16)
    for row in range(start, stop):
        for first in range(row + 1, size, _TILE):
            tile = buffer[: min(_TILE, size - first)]
            _measure(words, row, first, tile)
            for j in range(tile.size):
                counts[j & 3, tile[j]] += 1
    total: NDArray[np.int64] = counts[0] + counts[1] + counts[2] + counts[3]
    return total


@compiled
def collect_rows(words: Words, start: int, stop: int, radius: int) -> NDArray[np.int32]:
    """Rows (i, j, distance) for the same pairs, where the distance is at most `radius`."""
    size = words.shape[1]
    found = np.empty(((stop - start) * (size - start), 3), np.int32)
    used = 0
    buffer = np.empty(_TILE, np.uint16)
    for row in range(start, stop):
        for first in range(row + 1, size, _TILE):
            tile = buffer[: min(_TILE, size - first)]
            _measure(words, row, first, tile)
            for j in range(tile.size):
                if tile[j] <= radius:
                    found[used, 0], found[used, 1], found[used, 2] = row, first + j, tile[j]
                    used += 1
    return found[:used].copy()


@compiled
def _root(parent: NDArray[np.int32], item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@compiled
def _unite(parent: NDArray[np.int32], a: int, b: int) -> None:
    first, second = _root(parent, a), _root(parent, b)
    parent[max(first, second)] = min(first, second)


@compiled
def link(parents: NDArray[np.int32], pairs: NDArray[np.int32], steps: NDArray[np.int64]) -> None:
    """Adds each pair to `parents`, which holds one union-find for each step of th."""
    for k in range(pairs.shape[0]):
        _unite(parents[steps[k]], pairs[k, 0], pairs[k, 1])


@compiled
def accumulate_links(parents: NDArray[np.int32]) -> None:
    """Turns those union-finds into groups: `parents[th, i]` becomes i's group at `th`."""
    for th in range(parents.shape[0]):
        if th:
            for item in range(parents.shape[1]):
                _unite(parents[th], item, parents[th - 1, item])
        for item in range(parents.shape[1]):
            parents[th, item] = _root(parents[th], item)
