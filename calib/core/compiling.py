"""Compiles kernels with numba, and keeps the results on disk."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.event import Listener, register
from numba.extending import intrinsic

from calib.core.kernels import Kernel, popcount
from calib.text.progress import holdups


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


def _define_popcount(_typing_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


_POPCOUNT = intrinsic(_define_popcount)


@cache
def machine_code(function: Callable[..., Any]) -> Any:
    """The function as numba compiles it at its first call, with the functions that it calls."""
    function = getattr(function, "loops", function)
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        callee = names.get(name)
        if callee is popcount:
            names[name] = _POPCOUNT
        elif isinstance(callee, Kernel):
            names[name] = callee.machine_code
        elif isinstance(callee, FunctionType):
            names[name] = machine_code(callee)
    linked = FunctionType(function.__code__, names)
    dispatcher = numba.njit(nogil=True)(linked)
    with suppress(RuntimeError):  # neither the install nor the home folder is writable
        dispatcher._cache = _HealingCache(linked)  # `cache=True` takes no class
    return dispatcher
