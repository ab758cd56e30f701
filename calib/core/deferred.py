"""Libraries that are slow to load, and that load at their first use.

Together they take longer to load than most commands take to run. A module that names one in an
annotation needs `from __future__ import annotations`, or else the annotation loads it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["fft", "loky", "pd", "special"]


class _Deferred:
    """Stands for a module. Unlike `importlib.util.LazyLoader`, any thread may use it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # doctest and pickle probe for these
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)


if TYPE_CHECKING:
    import loky
    import pandas as pd
    from scipy import fft, special
else:
    fft = _Deferred("scipy.fft")
    loky = _Deferred("loky")
    pd = _Deferred("pandas")
    special = _Deferred("scipy.special")
