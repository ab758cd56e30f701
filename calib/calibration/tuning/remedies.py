"""The step that would help a library of pictures whose rule falls short."""

from collections.abc import Callable
from dataclasses import replace

from calib.calibration.tuning.false_matches import FalseMatches
from calib.collection.collection import Collection
from calib.core.recipes.suggestions import BY_EYE
from calib.stats.targets import Target

_TWO_PARTS = "a two-part rule, in which the pixels confirm each pair that the hash proposes"


def going_on(own: Collection, target: Target) -> str:
    """For a library that can take a two-part rule."""
    options = own.flags + replace(target, hash_only=False).options
    flag = " without `--hash-only`" * target.hash_only
    return f"Run `calib label{options}`{flag}: it goes on to {_TWO_PARTS}, and reuses your answers."


def remedy(own: Collection, target: Target, false_matches: Callable[[], FalseMatches]) -> str:
    """Empty if nothing speaks against trying another hash."""
    if own.takes_verifier:
        tried = own.weights or own.proposals.affordable_radius is None
        return BY_EYE if tried else going_on(own, target)
    if not false_matches().look_alike_share() >= 0.5:
        return ""
    return (
        "Most are pages or repeated shots, which a longer hash does not tell apart either. "
        f"`calib scan FOLDER --recipe phash` and `calib label` find {_TWO_PARTS}."
    )
