"""What the user wants from a threshold."""

import math
import re
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats
from calib.errors import BadInput
from calib.search.grid import CUTOFFS, Grid
from calib.stats.certify import ALPHA
from calib.stats.estimates import Curve

PRESETS = {"conservative": 0.99, "general": 0.95, "aggressive": 0.90}


@dataclass(frozen=True)
class Target:
    """`value` is the floor for precision or recall, beta, or a cost. Build one with `Target.of`.

    A "count" wants no threshold, only the number of duplicates. `hash_only` rules out a two-part
    rule. `alpha` is the chance of a wrong certificate that one sample may take. With a `cutoff`,
    only the settings that have it are chosen from.
    """

    kind: Literal["precision", "recall", "f-beta", "cost", "knee", "count"] = "precision"
    value: float = PRESETS["general"]
    similar_is_same: bool = False
    hash_only: bool = False
    alpha: float = ALPHA
    cutoff: float | None = None

    @classmethod
    def of(
        cls,
        precision: float | None = None,
        preset: str | None = None,
        recall: float | None = None,
        f_beta: float | None = None,
        knee: bool = False,
        similar_is_same: bool = False,
        hash_only: bool = False,
        cost: float | None = None,
        cutoff: float | None = None,
    ) -> "Target":
        if sum(own is not None for own in (precision, preset, recall, f_beta, cost)) + knee > 1:
            raise BadInput("Give one target only: precision, preset, recall, f-beta, cost or knee.")
        if cutoff is not None and (cutoff := round(cutoff, 9)) not in CUTOFFS:
            raise BadInput(
                f"The sweep has no cutoff {cutoff:g}. Choose one of {CUTOFFS[0]}, {CUTOFFS[1]} and "
                "so on up to 1, or give `--th N` too for a setting of your own."
            )
        target = partial(cls, similar_is_same=similar_is_same, hash_only=hash_only, cutoff=cutoff)
        if knee:
            return target("knee", 0)
        if f_beta is not None:
            if not 0 < f_beta < 1000:
                raise BadInput(f"F-beta needs a beta between 0 and 1000, not {f_beta:g}. Try 1.")
            return target("f-beta", f_beta)
        if cost is not None:
            if not 0 < cost < math.inf:
                raise BadInput(
                    f"The cost is the misses that one false match is worth: above 0, not {cost:g}."
                )
            return target("cost", cost)
        if recall is not None:
            return target("recall", _rate("Recall", recall))
        if precision is None:
            precision = PRESETS.get((preset or "general").lower())
        if precision is None:
            raise BadInput(f"There is no preset {preset!r}. Choose one of {', '.join(PRESETS)}.")
        return target("precision", _rate("Precision", precision))

    @classmethod
    def described(cls, text: str, *, similar_is_same: bool) -> "Target | None":
        """The floor that `str` gave as `text`. None for any other target."""
        pattern = r"(precision|recall) of at least ([0-9]+\.?[0-9]*)%(?: at .*)?"
        if not (parts := re.fullmatch(pattern, text)):
            return None
        kind: Literal["precision", "recall"] = "recall" if parts[1] == "recall" else "precision"
        return cls(kind, float(parts[2]) / 100, similar_is_same)

    def __str__(self) -> str:
        return self._aim + ("" if self.cutoff is None else f" at cutoff={self.cutoff:g}")

    def allows(self, grid: Grid) -> NDArray[np.bool_]:
        """By setting."""
        return np.array([self.cutoff in (None, own.cutoff) for own in grid.settings])

    @property
    def _aim(self) -> str:
        if self.kind == "cost":
            return f"the lowest cost, if a false match is worth {self.value:g} misses"
        if self.kind == "count":
            return "the count of missed duplicates"
        if self.kind == "knee":
            return "the knee of the curve"
        if self.kind == "f-beta":
            return f"the best F{self.value:g}"
        return f"{self.kind} of at least {100 * self.value:g}%"

    @property
    def options(self) -> str:
        """The command-line options that ask for this target, with a leading space."""
        own = " --knee" if self.kind == "knee" else f" --{self.kind} {self.value:g}"
        if self.kind == "count" or (self.kind, self.value) == ("precision", PRESETS["general"]):
            own = ""
        own += "" if self.cutoff is None else f" --cutoff {self.cutoff:g}"
        return own + " --similar-is-same" * self.similar_is_same + " --hash-only" * self.hash_only

    @property
    def command_options(self) -> dict[str, Any]:
        """The options that ask for this target in a suggested command."""
        options: dict[str, Any] = {}
        is_default = (self.kind, self.value) == ("precision", PRESETS["general"])
        if self.kind == "knee":
            options["knee"] = True
        elif self.kind != "count" and not is_default:
            options[self.kind.replace("-", "_")] = float(self.value)
        options["cutoff"] = self.cutoff
        options["similar_is_same"] = self.similar_is_same
        options["hash_only"] = self.hash_only
        return options

    def best(self, curve: Curve, *, barred: NDArray[np.bool_] | None = None) -> int | None:
        """The best setting if these rates are right; of equals, one with the fewest matches."""
        order = np.argsort(curve.pairs, kind="stable")
        allowed = self.allows(curve.grid)[order]
        precision = np.where(allowed, curve.precision.value[order], np.nan)
        recall = curve.recall.value[order]
        with np.errstate(invalid="ignore"):
            if self.kind == "precision":
                score = np.where(precision >= self.value - 1e-12, recall, np.nan)
            elif self.kind == "recall":
                score = np.where(recall >= self.value - 1e-12, precision, np.nan)
            elif self.kind == "f-beta":
                weight = self.value**2
                score = (1 + weight) * precision * recall / (weight * precision + recall)
            elif self.kind == "cost":  # what it saves over matching nothing
                score = curve.pairs[order] * (precision - self.value * (1 - precision))
                score = np.where(score > 0, score, np.nan)
            else:
                score = _above_chord(precision, recall)
        if barred is not None:
            score = np.where(barred[order], np.nan, score)
        if np.isnan(score).all():
            return None
        equals = order[score == np.nanmax(score)]
        return curve.grid.pick(equals[curve.pairs[equals] == curve.pairs[equals[0]]])


def _rate(name: str, value: float) -> float:
    if not 0 < value <= 1:
        raise BadInput(f"{name} is a rate above 0 and at most 1, not {value:g}. Write 95% as 0.95.")
    return value


def _above_chord(precision: Floats, recall: Floats) -> Floats:
    """How far each point lies beyond the straight line between the curve's two ends."""
    known = np.flatnonzero(np.isfinite(precision + recall))
    if not known.size:
        return np.full(precision.shape, math.nan)
    first, last = known[0], known[-1]
    fall, rise = max(precision[first] - precision[last], 0), recall[last] - recall[first]
    # Recall breaks ties, as on a curve where precision never falls.
    height: Floats = precision * rise + recall * (fall + 1e-9)
    return height
