"""Find the right perceptual-hash threshold for a photo library, and how sure you can be.

lib = calib.scan("~/Pictures")
lib.label()
lib.tune(precision=0.95).export("config.toml")
"""

from importlib import import_module
from typing import TYPE_CHECKING

from calib.errors import (
    BadInput,
    CalibError,
    CalibWarning,
    NotEnoughLabels,
    NoThreshold,
    RecipeMismatch,
    StoreError,
    UnreadableFile,
)

if TYPE_CHECKING:
    from calib.config import Config, load_config
    from calib.demo.sample import sample_library
    from calib.fingerprints.recipes import Fingerprint, fingerprint
    from calib.lab import lab_library, lab_options
    from calib.library import Library, from_hashes, open, scan
    from calib.pairs.histogram import Histogram
    from calib.tuning import Tuning

__all__ = [
    "BadInput",
    "CalibError",
    "CalibWarning",
    "Config",
    "Fingerprint",
    "Histogram",
    "Library",
    "NoThreshold",
    "NotEnoughLabels",
    "RecipeMismatch",
    "StoreError",
    "Tuning",
    "UnreadableFile",
    "fingerprint",
    "from_hashes",
    "lab_library",
    "lab_options",
    "load_config",
    "open",
    "sample_library",
    "scan",
]

# Loaded on first use, so that `calib --help`, scan workers and production code start quickly.
_HOMES = {
    "config": ("Config", "load_config"),
    "demo.sample": ("sample_library",),
    "fingerprints.recipes": ("Fingerprint", "fingerprint"),
    "lab": ("lab_library", "lab_options"),
    "library": ("Library", "from_hashes", "open", "scan"),
    "pairs.histogram": ("Histogram",),
    "tuning": ("Tuning",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"calib.{module}"), name)
    raise AttributeError(f"module 'calib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
