"""Find the right perceptual-hash threshold for a photo or video library, and how sure you can be.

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
    RefutedRule,
    StoreError,
    UnreadableFile,
)

if TYPE_CHECKING:
    from calib.config import Config, load_config
    from calib.demo.sample import sample_library
    from calib.entry import from_hashes, open, scan
    from calib.fingerprints.files import Fingerprint, fingerprint
    from calib.fingerprints.recipes import register_recipe
    from calib.lab import lab_library, lab_options
    from calib.library import Library
    from calib.opinion import Opinion
    from calib.pairs.histogram import Histogram
    from calib.pairs.video_histogram import VideoHistogram
    from calib.peers import ToolSettings
    from calib.ranking import Ranking
    from calib.regression.family import family_matrix
    from calib.regression.gate import Check, check
    from calib.regression.matrix import Matrix, matrix
    from calib.robustness.result import Robustness
    from calib.rules import Rule
    from calib.status import Status
    from calib.tuning import Tuning

__all__ = [
    "BadInput",
    "CalibError",
    "CalibWarning",
    "Check",
    "Config",
    "Fingerprint",
    "Histogram",
    "Library",
    "Matrix",
    "NoThreshold",
    "NotEnoughLabels",
    "Opinion",
    "Ranking",
    "RecipeMismatch",
    "RefutedRule",
    "Robustness",
    "Rule",
    "Status",
    "StoreError",
    "ToolSettings",
    "Tuning",
    "UnreadableFile",
    "VideoHistogram",
    "check",
    "family_matrix",
    "fingerprint",
    "from_hashes",
    "lab_library",
    "lab_options",
    "load_config",
    "matrix",
    "open",
    "register_recipe",
    "sample_library",
    "scan",
]

# Loaded on first use, so that `calib --help`, scan workers and production code start quickly.
_HOMES = {
    "config": ("Config", "load_config"),
    "demo.sample": ("sample_library",),
    "fingerprints.files": ("Fingerprint", "fingerprint"),
    "fingerprints.recipes": ("register_recipe",),
    "lab": ("lab_library", "lab_options"),
    "entry": ("from_hashes", "open", "scan"),
    "library": ("Library",),
    "status": ("Status",),
    "pairs.histogram": ("Histogram",),
    "pairs.video_histogram": ("VideoHistogram",),
    "peers": ("ToolSettings",),
    "ranking": ("Ranking",),
    "regression.family": ("family_matrix",),
    "regression.gate": ("Check", "check"),
    "regression.matrix": ("Matrix", "matrix"),
    "opinion": ("Opinion",),
    "robustness.result": ("Robustness",),
    "rules": ("Rule",),
    "tuning": ("Tuning",),
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"calib.{module}"), name)
    raise AttributeError(f"module 'calib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
