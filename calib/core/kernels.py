"""Kernels: loops that Python runs while the work is small, and that are compiled once it is not.

Loading the compiler takes half a second, and compiling takes seconds more after an install. That is
longer than all the loops of a small library take in Python.
"""

import inspect
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from importlib.util import find_spec
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Words

Function = TypeVar("Function", bound=Callable[..., Any])

# Counts the bits that are set. In a compiled kernel it is the processor's own instruction.
popcount = np.bitwise_count


# Loading machine code that is on disk takes about this long, and compiling it about that long.
_SECONDS_TO_LOAD = 0.5
_SECONDS_TO_COMPILE = 6.0


class Kernel:
    """A function that runs in Python until that has cost the process as much as the compiler would.

    `seconds_spent` is what all kernels have taken in Python. If it is infinite, all are compiled.
    """

    seconds_spent: ClassVar[float] = 0

    def __init__(self, function: Callable[..., Any], microseconds: Callable[..., float]) -> None:
        self.function = function
        self._microseconds = microseconds
        self._parameters = list(inspect.signature(function).parameters)
        self._name = function.__name__
        self._may_be_on_disk = True
        self._is_loaded = False
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if self._is_loaded or Kernel.seconds_spent == math.inf:
            return self.machine_code(*arguments, **options)
        by_name = dict(zip(self._parameters, arguments, strict=False), **options)
        seconds = Kernel.seconds_spent + self._microseconds(**by_name) / 1e6
        if seconds < _SECONDS_TO_LOAD or not _has_compiler():
            return self._in_python(by_name)
        if seconds > _SECONDS_TO_COMPILE:
            Kernel.seconds_spent = math.inf
            return self.machine_code(*arguments, **options)
        if self._may_be_on_disk:
            from calib.core.compiling import NotCompiled, without_compiling

            with suppress(NotCompiled), without_compiling():
                result = self.machine_code(*arguments, **options)
                self._is_loaded = True
                return result
            self._may_be_on_disk = False
        return self._in_python(by_name)

    def _in_python(self, arguments: dict[str, Any]) -> Any:
        start = time.thread_time()
        with np.errstate(over="ignore"):  # hashing wraps around on purpose
            result = self.function(**arguments)
        seconds = time.thread_time() - start
        Kernel.seconds_spent += seconds
        return result

    @cached_property
    def machine_code(self) -> Any:
        from calib.core.compiling import machine_code

        return machine_code(self.function)

    def __reduce__(self) -> str:
        return self._name  # a cluster's workers import it, like any function


@cache
def _has_compiler() -> bool:
    """A service may be installed without it, and its kernels then stay in Python."""
    return find_spec("numba") is not None


def always_compile() -> None:
    """Compile every kernel from now on. On a large library, Python would be slow at every run."""
    if _has_compiler():
        Kernel.seconds_spent = math.inf


def kernel(microseconds: Callable[..., float]) -> Callable[[Function], Function]:
    """Make a function a `Kernel`. The functions that it calls are compiled with it.

    `microseconds` takes a call's arguments by name, and says roughly how long Python would need.
    """

    def make(function: Function) -> Function:
        return cast(Function, Kernel(function, microseconds))

    return make


def compiled_as(loops: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have the compiler take `loops` in place of a function that works on whole arrays.

    It is for the few innermost loops that Python could not run quickly for any library.
    """

    def mark(function: Function) -> Function:
        vars(function)["loops"] = loops
        return function

    return mark


def _ones_signed(word: np.uint64) -> int:
    """The count is signed, since numba adds signed and unsigned numbers as floats."""
    return int(np.int64(popcount(word)))


@compiled_as(_ones_signed)
def ones(word: np.uint64) -> int:
    """Counts the bits that are set."""
    return int(word).bit_count()


def _measure_in_loops(one: Words, words: Words, first: int, tile: NDArray[np.uint16]) -> None:
    tile[:] = 0
    for w in range(words.shape[0]):
        word, others = one[w], words[w, first : first + tile.size]
        for j in range(tile.size):
            tile[j] += np.uint16(popcount(word ^ others[j]))


@compiled_as(_measure_in_loops)
def measure(one: Words, words: Words, first: int, tile: NDArray[np.uint16]) -> None:
    """Fills `tile` with the distances from the hash `one` to the items from `first` on."""
    popcount(one[:, None] ^ words[:, first : first + tile.size]).sum(axis=0, out=tile)
