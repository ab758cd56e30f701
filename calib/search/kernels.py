"""Compiled loops over pairs of hashes. They release the GIL, so threads run them side by side.

Hashes arrive as `words[w, i]`, word w of item i, so that the inner loop reads straight through
memory and vectorises for any hash length.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.event import Listener, register
from numba.extending import intrinsic
from numpy.typing import NDArray

from calib.text.progress import holdups

Function = TypeVar("Function", bound=Callable[..., Any])
Words = NDArray[np.uint64]
Rows = NDArray[np.int32]

_TILE = 512


class _Compiling(Listener):  # type: ignore[misc]
    def on_start(self, _event: object) -> None:
        holdups.append("compiling (only the first time)")

    def on_end(self, _event: object) -> None:
        holdups.pop()


register("numba:compile", _Compiling())


class _HealingCache(FunctionCache):  # type: ignore[misc]
    """numba's own cache fails for good on a file that a power cut left empty or short."""

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling raises almost anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, kernel: object) -> None:
        with suppress(Exception):  # on a full disk, the kernel runs all the same
            super().save_overload(signature, kernel)


def compiled(function: Function) -> Function:
    """Compile the function at its first call, and keep the result on disk where that can be."""
    kernel = numba.njit(nogil=True)(function)
    with suppress(RuntimeError):  # neither the install nor the home folder is writable
        kernel._cache = _HealingCache(function)  # `cache=True` takes no class
    return cast(Function, kernel)


def _define_popcount(_typing_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


popcount = intrinsic(_define_popcount)


@compiled
def ones(word: np.uint64) -> int:
    """Signed, since numba adds signed and unsigned numbers as floats."""
    return int(np.int64(popcount(word)))


@compiled
def measure(one: Words, words: Words, first: int, tile: NDArray[np.uint16]) -> None:
    """Fills `tile` with the distances from the hash `one` to the items from `first` on."""
    tile[:] = 0
    for w in range(words.shape[0]):
        word, others = one[w], words[w, first : first + tile.size]
        for j in range(tile.size):
            tile[j] += np.uint16(popcount(word ^ others[j]))


@compiled
def count_rows(words: Words, rows: tuple[int, int]) -> NDArray[np.int64]:
    """Pairs (i, j) at each distance, for i in the range of `rows` and i < j."""
    size = words.shape[1]
    # Four tallies, so that runs of one distance do not wait on a single counter.
    counts = np.zeros((4, 64 * words.shape[0] + 1), np.int64)
    buffer = np.empty(_TILE, np.uint16)
    for row in range(rows[0], rows[1]):
        for first in range(row + 1, size, _TILE):
            tile = buffer[: min(_TILE, size - first)]
            measure(words[:, row], words, first, tile)
            for j in range(tile.size):
                counts[j & 3, tile[j]] += 1
    total: NDArray[np.int64] = counts[0] + counts[1] + counts[2] + counts[3]
    return total


@compiled
def near_one(
    words: Words, item: int, others: NDArray[np.int64], th: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Those of `others` that lie within `th` of `item`, and a column of their distances."""
    apart = np.zeros(others.size, np.int64)
    for w in range(words.shape[0]):
        for k in range(others.size):
            apart[k] += ones(words[w, item] ^ words[w, others[k]])
    near = np.flatnonzero(apart <= th)
    return others[near], apart[near].reshape(-1, 1)


@compiled
def count_shifted(words: Words, shift: int) -> NDArray[np.int64]:
    """Pairs at each distance, of each item and the one `shift` places before it, in a circle."""
    counts = np.zeros(64 * words.shape[0] + 1, np.int64)
    for item in range(words.shape[1]):
        apart = 0
        for w in range(words.shape[0]):
            apart += ones(words[w, item] ^ words[w, item - shift])
        counts[apart] += 1
    return counts
