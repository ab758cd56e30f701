"""All that a verdict says, as data: the decision, what it costs, and what it rests on."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from calib.calibration.certificates.coverage import Coverage
from calib.calibration.searched import Searched
from calib.calibration.tuning.decision import Decision, Outcome
from calib.calibration.tuning.limits import Limit, LimitCause
from calib.collection.collection import Collection
from calib.core.between import BOTH, Between
from calib.core.recipes.recipe import Recipe
from calib.core.rules.target import Target
from calib.labelling.labels import Answer, Label, Source
from calib.stats.certify import Refutation, refute_by_count
from calib.stats.estimates import Curve
from calib.stats.far_sample import FAR_LABELS, FarSample
from calib.stats.file_precision import FilePrecision
from calib.stats.planner import plan, plan_rough_count, settings_for
from calib.stats.sampling import Sample

# A setting is much better if it finds this many times the duplicates, and at least two more.
_MUCH_BETTER = 1.2
# It just misses a target within this margin for pairs, and twice that for files.
_JUST_MISSES = 0.05


class Grounds(NamedTuple):
    """How many `labels` the figures rest on, and what they take on trust or leave out.

    `fitted` counts the labels of a fit, and `left_out` the files that could not be shown. The
    recall also rests on so many labels of `far` pairs, and lacks `far_lacking` more.
    """

    labels: int
    imported: int = 0
    overturned: int = 0
    similar: int = 0
    left_out: int = 0
    fitted: int = 0
    far: int = 0
    far_lacking: int = 0

    @classmethod
    def of(
        cls, used: Sequence[Answer], *, left_out: int, fitted: int = 0, far: FarSample | None = None
    ) -> "Grounds":
        return cls(
            labels=len(used),
            imported=sum(answer.source is Source.IMPORT for answer in used),
            overturned=sum(answer.overturns for answer in used),
            similar=sum(answer.label is Label.SIMILAR for answer in used),
            left_out=left_out,
            fitted=fitted,
            far=far.sample.labels if far else 0,
            far_lacking=plan_rough_count(far.sample, labels=FAR_LABELS).remaining if far else 0,
        )


class Holdings(NamedTuple):
    """The number of `files` that were read, and of those that repeat another byte for byte."""

    noun: str
    files: int
    identical: int

    @classmethod
    def of(cls, collection: Collection) -> "Holdings":
        catalog = collection.catalog
        sets = catalog.copies
        if between := catalog.between:  # copies under one folder are no match
            sets = [paths for paths in sets if reduce(or_, map(between.side, paths)) == BOTH]
        return cls(
            noun=collection.noun,
            files=int(catalog.files.numbers["read"].sum()),
            identical=sum(len(paths) - 1 for paths in sets),
        )


class Costs(NamedTuple):
    """The better settings that a decision passes over.

    The sample alone would certify the one that is `ruled_out`, but other labels refute it. The
    `near_miss` finds far more, and comes close to the target. It meets the `lower_target`.
    """

    ruled_out: tuple[int, Refutation] | None = None
    near_miss: int | None = None
    lower_target: float | None = None

    @classmethod
    def of(cls, curve: Curve, files: FilePrecision, setting: int | None, target: Target) -> "Costs":
        if target.kind != "precision":
            return cls()
        ruled_out = _ruled_out(files.sample, target)
        if (near_miss := _near_miss(curve, files, setting, target)) is None:
            return cls(ruled_out)
        by_file = files.at(near_miss).precision.value[near_miss]
        precision = float(np.fmin(curve.precision.value[near_miss], by_file))
        rounded = math.floor(20 * precision + 1e-9) / 20
        return cls(
            ruled_out, near_miss, lower_target=rounded if 0 < rounded < target.value else None
        )


@dataclass(frozen=True, eq=False)
class Conclusion:
    """What `calibration/wording/` turns into sentences.

    `options` name the collection in a suggested command. `could_verify` says that the rule is
    plain, though a verified one could be had. `files` is None unless there is a sample with links.
    `look_alike_share` gives the share of false matches that are pages or repeated shots. It opens
    files, so it is asked only when the advice depends on it. `coverage` is that of a certificate
    from before the library changed, if the verdict goes by one. `knows_copies` says that some pair
    is labelled same.
    """

    recipe: Recipe
    target: Target
    between: Between | None
    options: Mapping[str, Any]
    curve: Curve
    decision: Decision
    searched: Searched
    grounds: Grounds
    holdings: Holdings
    files: FilePrecision | None = None
    costs: Costs = field(default_factory=Costs)
    limits: Sequence[Limit] = ()
    could_verify: bool = False
    imported_library: str | None = None  # the library's name, if it is of imported hashes
    look_alike_share: Callable[[], float] = lambda: math.nan
    coverage: Coverage | None = None
    knows_copies: bool = True

    @property
    def found_none(self) -> bool:
        """Whether the search and the labels are done, and met no copy but byte-identical ones."""
        decision = self.decision
        if self.knows_copies or self.coverage or decision.setting is not None:
            return False
        if any(limit.cause is LimitCause.CROWD_LEFT_OUT for limit in self.limits):
            return False
        return decision.outcome not in (Outcome.NEEDS_LABELS, Outcome.PROMISING)


def _ruled_out(sample: Sample, target: Target) -> tuple[int, Refutation] | None:
    if not sample.false_labels.codes.size:
        return None
    if (setting := plan(sample.drawn_only(), target).certified) is None:
        return None
    refutation = refute_by_count(sample, setting, precision=target.value)
    return None if refutation is None else (setting, refutation)


def _near_miss(
    curve: Curve, files: FilePrecision, setting: int | None, target: Target
) -> int | None:
    """The setting that finds most, of those that find far more and come close to the target."""
    found = curve.duplicates
    recommended = 0 if setting is None else np.nan_to_num(found[setting])
    close = curve.precision.useful & (curve.precision.value >= target.value - _JUST_MISSES - 1e-9)
    better = close & (found >= max(_MUCH_BETTER * recommended, recommended + 2) - 1e-9)
    allowed = files.candidates if target.cutoff is None else settings_for(files.sample, target)
    candidates = [row for row in np.flatnonzero(better).tolist() if row in allowed]
    for row in sorted(candidates, key=lambda row: (-found.round()[row], curve.pairs[row])):
        by_file = files.at(row).precision
        if by_file.useful[row] and by_file.value[row] >= target.value - 2 * _JUST_MISSES - 1e-9:
            return row
    return None
