"""Kernels: loops that Python runs while the work is small, and that are compiled once it is not.

Loading the compiler takes half a second, and compiling takes seconds more after an install. That is
longer than all the loops of a small library take in Python.
"""

import inspect
import time
from collections.abc import Callable
from functools import cached_property, update_wrapper
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Words

Function = TypeVar("Function", bound=Callable[..., Any])

# Counts the bits that are set. In a compiled kernel it is the processor's own instruction.
popcount = np.bitwise_count


class Kernel:
    """A function that runs in Python until the process has used up its `seconds_left` for that."""

    seconds_left: ClassVar[float] = 1.5

    def __init__(self, function: Callable[..., Any], microseconds: Callable[..., float]) -> None:
        self.function = function
        self._microseconds = microseconds
        self._parameters = list(inspect.signature(function).parameters)
        self._name = function.__name__
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if Kernel.seconds_left > 0:
            by_name = dict(zip(self._parameters, arguments, strict=False), **options)
            if self._microseconds(**by_name) / 1e6 < Kernel.seconds_left:
                return self._in_python(by_name)
            Kernel.seconds_left = 0
        return self.machine_code(*arguments, **options)

    def _in_python(self, arguments: dict[str, Any]) -> Any:
        start = time.thread_time()
        with np.errstate(over="ignore"):  # hashing wraps around on purpose
            result = self.function(**arguments)
        Kernel.seconds_left -= time.thread_time() - start
        return result

    @cached_property
    def machine_code(self) -> Any:
        from calib.core.compiling import machine_code

        return machine_code(self.function)

    def __reduce__(self) -> str:
        return self._name  # a cluster's workers import it, like any function


def kernel(microseconds: Callable[..., float]) -> Callable[[Function], Function]:
    """Make a function a `Kernel`. The functions that it calls are compiled with it.

    `microseconds` takes a call's arguments by name, and says roughly how long Python would need.
    """
    return lambda function: cast(Function, Kernel(function, microseconds))


def compiled_as(loops: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have the compiler take `loops` in place of a function that works on whole arrays.

    It is for the few innermost loops that Python could not run quickly for any library.
    """

    def mark(function: Function) -> Function:
        vars(function)["loops"] = loops
        return function

    return mark


def ones(word: np.uint64) -> int:
    """Counts the bits that are set.

    The count is signed, since numba adds signed and unsigned numbers as floats.
    """
    return int(np.int64(popcount(word)))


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
