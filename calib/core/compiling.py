"""Compiles kernels with numba, and keeps the results on disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.event import Listener, register
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from calib.text.progress import holdups

_may_compile = ContextVar("may_compile", default=True)


class NotCompiled(Exception):
    """No machine code is on disk for a call, and the call is not worth compiling for."""


class _Compiling(Listener):  # type: ignore[misc]
    """Tells the progress display that the compiler holds the work up, or else stops it."""

    def on_start(self, _event: object) -> None:
        holdups.append("compiling (only the first time)")  # `on_end` follows even an error
        if not _may_compile.get():
            raise NotCompiled

    def on_end(self, _event: object) -> None:
        holdups.pop()


register("numba:compile", _Compiling())


@contextmanager
def without_compiling() -> Iterator[None]:
    """Within it, a call whose machine code is not on disk raises `NotCompiled`."""
    token = _may_compile.set(False)
    try:
        yield
    finally:
        _may_compile.reset(token)


class _HealingCache(FunctionCache):  # type: ignore[misc]
    """A cache of compiled code that drops a damaged entry.

    numba's own cache fails for good on a file that a power cut left empty or short.
    """

    def load_overload(self, signature: object, context: object) -> object:
        try:
            # numba's own method first loads all that it would need to compile, for 0.2 seconds.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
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
        callee: Any = names.get(name)
        if callee is np.bitwise_count:
            names[name] = _POPCOUNT
        elif hasattr(type(callee), "machine_code"):  # another kernel
            names[name] = callee.machine_code
        elif isinstance(callee, FunctionType):
            names[name] = machine_code(callee)
    linked = FunctionType(function.__code__, names)
    dispatcher = numba.njit(nogil=True)(linked)
    with suppress(RuntimeError):  # neither the install nor the home folder is writable
        dispatcher._cache = _HealingCache(linked)  # `cache=True` takes no class
    return dispatcher
