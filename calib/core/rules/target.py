"""What the user wants from a rule."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from calib.core.metrics.settings import VIDEO_CUTOFFS
from calib.errors import BadInput
from calib.text.commands import NUMBER, option

PRESETS = {"conservative": 0.99, "general": 0.95, "aggressive": 0.90}

TargetKind = Literal["precision", "recall", "f-beta", "cost", "knee", "count"]


@dataclass(frozen=True)
class Target:
    """`value` is the floor for precision or recall, beta, or a cost. Build one with `Target.of`.

    A "count" wants no threshold, only the number of duplicates. `hash_only` asks for a plain `th`.
    With a `cutoff`, only the settings that have it are chosen from.
    """

    kind: TargetKind = "precision"
    value: float = PRESETS["general"]
    similar_is_same: bool = False
    hash_only: bool = False
    cutoff: float | None = None

    @classmethod
    def of(
        cls,
        *,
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
        """Checks the options that a user gave."""
        given = [value for value in (precision, preset, recall, f_beta, cost) if value is not None]
        if len(given) + knee > 1:
            raise BadInput("Give one target only: precision, preset, recall, f-beta, cost or knee.")
        target = partial(
            cls, similar_is_same=similar_is_same, hash_only=hash_only, cutoff=_swept(cutoff)
        )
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

    @property
    def is_floor(self) -> bool:
        """Whether it is a least precision or recall, which labels can show a rule to miss."""
        return self.kind in ("precision", "recall")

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

    def __str__(self) -> str:
        aims = {
            "cost": f"the lowest cost, if a false match is worth {self.value:g} misses",
            "count": "the count of missed duplicates",
            "knee": "the knee of the curve",
            "f-beta": f"the best F{self.value:g}",
        }
        aim = aims.get(self.kind, f"{self.kind} of at least {100 * self.value:g}%")
        return aim if self.cutoff is None else f"{aim} at cutoff={self.cutoff:g}"


def _swept(cutoff: float | None) -> float | None:
    """A fixed cutoff must be one of those that a sweep of videos tries."""
    if cutoff is None:
        return None
    if round(cutoff, 9) not in VIDEO_CUTOFFS:
        first, second, *_ = VIDEO_CUTOFFS
        raise BadInput(
            f"The sweep has no cutoff {cutoff:g}. Choose one of {first}, {second} and so on up to "
            f"1, or give {option('th', NUMBER)} too for a setting of your own."
        )
    return round(cutoff, 9)


def _rate(name: str, value: float) -> float:
    if not 0 < value <= 1:
        raise BadInput(f"{name} is a rate above 0 and at most 1, not {value:g}. Write 95% as 0.95.")
    return value
