"""Find the right perceptual-hash threshold for a photo or video library, and how sure you can be.

Start with `calib.scan`, and call `label`, `tune` and `export` on the `Library` that it gives.
"""

import ast as _ast
from importlib import import_module as _import_module
from pathlib import Path as _Path

# `__init__.pyi` lists the public names, and the module of each. They load on first use, so that
# `calib --help` and scan workers start quickly, and a service needs only numpy and Pillow.
_MODULES = {
    alias.name: f"{__name__}.{statement.module}"
    for statement in _ast.parse(_Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(statement, _ast.ImportFrom)
    for alias in statement.names
}
__all__ = sorted(_MODULES.keys() - {"open"})  # `import *` must not hide Python's own


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
