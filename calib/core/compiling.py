"""Compiles loops with numba, and holds the two shared ones that count differing bits."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Words
from calib.errors import CalibError
from calib.text.progress import holdups

try:
    import numba
    from numba.core.caching import FunctionCache
    from numba.core.event import Listener, register
    from numba.extending import intrinsic
except ModuleNotFoundError as error:  # as in a service that was installed for a plain rule
    raise CalibError(
        f"A rule for videos needs {error.name}, which is not installed. Run `pip install numba`."
    ) from error

Function = TypeVar("Function", bound=Callable[..., Any])


class _Compiling(Listener):  # type: ignore[misc]
    """Tells the progress display that the compiler holds the work up."""

    def on_start(self, _event: object) -> None:
        holdups.append("compiling (only the first time)")

    def on_end(self, _event: object) -> None:
        holdups.pop()


register("numba:compile", _Compiling())


class _HealingCache(FunctionCache):  # type: ignore[misc]
    """A cache of compiled code that drops a damaged entry.

    numba's own cache fails for good on a file that a power cut left empty or short.
    """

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
    """Counts the bits that are set.

    The count is signed, since numba adds signed and unsigned numbers as floats.
    """
    return int(np.int64(popcount(word)))


@compiled
def measure(one: Words, words: Words, first: int, tile: NDArray[np.uint16]) -> None:
    """Fills `tile` with the distances from the hash `one` to the items from `first` on."""
    tile[:] = 0
    for w in range(words.shape[0]):
        word, others = one[w], words[w, first : first + tile.size]
        for j in range(tile.size):
            tile[j] += np.uint16(popcount(word ^ others[j]))
