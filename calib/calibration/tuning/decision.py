"""Turns the evidence into a recommendation, or into the reason why there is none."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Numbers
from calib.core.rules.target import Target
from calib.search.strata import FEW_PAIRS
from calib.stats.certify import valley
from calib.stats.doubts import Doubts
from calib.stats.estimates import Curve
from calib.stats.file_precision import FilePrecision
from calib.stats.pair_ranks import BOTTOM_K
from calib.stats.planner import Plan, plan, settings_for
from calib.stats.sampling import Sample
from calib.stats.targets import best_setting

# A setting has far more matches than another from this many times on.
_FAR_MORE = 1.2
_NEARLY_ALL = 0.8


class Outcome(Enum):
    """What the labels show. The first five come with a recommended setting."""

    CERTIFIED = auto()
    CERTIFIED_EARLIER = auto()  # before the library changed, and that certificate stands
    ESTIMATED = auto()  # for a target that is read off the curve
    BEST_OF_LABELLED = auto()  # of the labelled pairs alone
    BEST_PLAIN = auto()  # of the hash alone, by the sample of a verified rule
    NO_PAIRS = auto()
    NEEDS_LABELS = auto()  # the sample has a `gap`
    PROMISING = auto()  # more labels may well certify the `hope`
    TOO_TANGLED = auto()  # a setting looks precise, but cannot be grouped
    UNDECIDED = auto()  # the `closest` setting looks imprecise, but is not ruled out
    TOO_CLOSE_TO_SHOW = auto()  # it looks precise, but a sample has no room to show that
    TOO_CLOSE_FOR_SLIPS = auto()
    FILES_FALL_SHORT = auto()  # the pairs of the `closest` may be precise, but its links are not
    IMPRECISE = auto()
    NO_DUPLICATES = auto()
    COSTS_TOO_MUCH = auto()
    ONLY_AT_RADIUS = auto()
    MISSES_KNOWN_PAIRS = auto()
    NONE_OF_LABELLED = auto()
    NO_PLAIN = auto()  # the `closest` is the most precise plain `th`


class GapCause(Enum):
    UNFITTED = auto()  # the verified rule has no weights yet, and so no sample
    NEW_SAMPLE = auto()
    UNANSWERED = auto()
    DOUBTED = auto()
    UNEXPLORED = auto()


class Gap(NamedTuple):
    """What a sample lacks before its figures can be trusted, and about how many `labels`."""

    cause: GapCause
    labels: int = 0


class Hope(NamedTuple):
    """A setting that about so many more `labels` may certify.

    With `keep_going`, labelling does not ask for them by itself. `checks_all` is the number of its
    matches, if a sample would take in nearly all of them.
    """

    setting: int
    labels: int
    keep_going: bool
    checks_all: int | None


@dataclass(frozen=True)
class Decision:
    """`setting` is the recommended row of the curve, and `closest` the one that falls short."""

    outcome: Outcome
    setting: int | None = None
    certified: bool = False
    exact: bool = False
    gap: Gap | None = None
    hope: Hope | None = None
    closest: int | None = None

    @property
    def best(self) -> int | None:
        """The recommended row, or else the closest."""
        return self.closest if self.setting is None else self.setting


def decide(
    curve: Curve, files: FilePrecision, target: Target, *, renewed: bool = False
) -> Decision:
    """The decision on a sample. `renewed` says that a change of the library ended the last one."""
    if not curve.pairs.any():
        return Decision(Outcome.NO_PAIRS)
    step = plan(files.sample, target)
    gap = _gap(files.sample, step, renewed=renewed)
    if target.kind != "precision":
        return Decision(Outcome.NEEDS_LABELS, gap=gap) if gap else _estimated(curve, target)
    if (best := step.certified) is not None:
        exact = bool(curve.labels[best] == curve.pairs[best])
        hope = None if gap else _hope(files.sample, step, target)
        return Decision(Outcome.CERTIFIED, best, certified=True, exact=exact, gap=gap, hope=hope)
    if gap:
        return Decision(Outcome.NEEDS_LABELS, gap=gap)
    return _why_uncertified(curve, files, step, target)


def decide_labelled(curve: Curve, target: Target) -> Decision:
    """The decision on the labelled pairs alone."""
    best = best_setting(target, curve)
    return Decision(Outcome.NONE_OF_LABELLED if best is None else Outcome.BEST_OF_LABELLED, best)


def decide_plain(curve: Curve, target: Target) -> Decision:
    """The best plain `th` by estimates, or else the most precise one."""
    known = curve.precision.useful
    if (best := best_setting(target, curve, barred=~known)) is not None:
        return Decision(Outcome.BEST_PLAIN, best)
    precision = np.where(known, curve.precision.value, 0)
    closest = int(precision.argmax()) if precision.any() else None
    return Decision(Outcome.NO_PLAIN, closest=closest)


def look_precise(sample: Sample, curve: Curve, setting: int | None, target: Target) -> Numbers:
    """The candidates with far more matches than `setting` whose estimate meets the target."""
    if target.kind != "precision":
        return np.empty(0, np.int64)
    candidates = settings_for(sample, target)
    candidates = candidates[candidates >= 0]
    matched = 0 if setting is None else curve.pairs[setting]
    precise = curve.precision.value[candidates] >= target.value - 1e-9
    return np.asarray(candidates[precise & (curve.pairs[candidates] > _FAR_MORE * matched)])


def checks_all(sample: Sample, step: Plan, target: Target) -> int | None:
    """The matches of the most promising setting, if a sample would take in nearly every one."""
    if step.aim is None:
        return None
    strata = sample.bottom_k.strata
    aim = int(np.flatnonzero(settings_for(sample, target) == step.aim)[0])
    last_clean = valley(strata) or 0
    # An aim short of a near valley is only a step on the way there.
    is_near = strata.covers[last_clean] @ strata.sizes <= FEW_PAIRS
    inside = strata.covers[max(aim, last_clean) if is_near else aim]
    pairs = int(inside @ strata.sizes)
    unlabelled = pairs - inside @ sample.tally()[0]
    takes_most = aim >= last_clean and step.to_aim >= _NEARLY_ALL * unlabelled
    return pairs if pairs <= FEW_PAIRS or takes_most else None


def _gap(sample: Sample, step: Plan, *, renewed: bool) -> Gap | None:
    if renewed and step.items:
        return Gap(GapCause.NEW_SAMPLE, step.remaining)
    if unanswered := sample.open().size:
        return Gap(GapCause.UNANSWERED, unanswered)
    if step.doubted:
        return Gap(GapCause.DOUBTED, step.doubted)
    if step.exploring and (step.first_look or step.certified is not None):
        return Gap(GapCause.UNEXPLORED, max(step.remaining, 1))
    return None


def _hope(sample: Sample, step: Plan, target: Target) -> Hope | None:
    keep_going = step.aim is None
    if keep_going:
        step = plan(sample, target, keep_going=True)
    if step.aim is None:
        return None
    return Hope(step.aim, step.remaining, keep_going, checks_all=checks_all(sample, step, target))


def _why_uncertified(curve: Curve, files: FilePrecision, step: Plan, target: Target) -> Decision:
    sample = files.sample
    candidates = settings_for(sample, target)
    may_reach = (candidates >= 0) & ~(curve.precision.high[candidates] < target.value - 1e-9)
    by_pairs = [row for row in candidates[may_reach].tolist() if sample.most_links[row]]
    by_files = (row for row in by_pairs if not files.at(row).precision.high[row] < target.value)
    undecided = next(by_files, None)
    hope = _hope(sample, step, target)
    doubted = step.aim is not None and bool(Doubts(sample))
    if hope and (undecided is not None or doubted):
        return Decision(Outcome.PROMISING, hope=hope)
    precise = look_precise(sample, curve, None, target)
    if not sample.most_links[precise].all():
        return Decision(Outcome.TOO_TANGLED)
    if undecided is None:
        closest = by_pairs[0] if by_pairs else None
        return Decision(
            Outcome.FILES_FALL_SHORT if by_pairs else Outcome.IMPRECISE, closest=closest
        )
    unlabelled = curve.pairs[undecided] - curve.labels[undecided]
    if undecided in precise and unlabelled > BOTTOM_K:
        return Decision(Outcome.TOO_CLOSE_TO_SHOW, closest=undecided)
    outcome = Outcome.UNDECIDED if unlabelled else Outcome.TOO_CLOSE_FOR_SLIPS
    return Decision(outcome, closest=undecided)


def _estimated(curve: Curve, target: Target) -> Decision:
    best = best_setting(target, curve, barred=curve.at_radius if target.kind == "recall" else None)
    if best is not None:
        exact = curve.all_labelled
        unmeasured = target.kind == "recall" and curve.by_definition[best]
        return Decision(Outcome.ESTIMATED, best, certified=exact and not unmeasured, exact=exact)
    if target.kind == "cost" and np.nansum(curve.duplicates):
        return Decision(Outcome.COSTS_TOO_MUCH)
    if best_setting(target, curve) is not None:
        return Decision(Outcome.ONLY_AT_RADIUS)
    if target.kind == "recall" and curve.known_misses[curve.loosest]:
        return Decision(Outcome.MISSES_KNOWN_PAIRS)
    return Decision(Outcome.NO_DUPLICATES)
