"""Chooses the next pair to ask about. A poor choice wastes labels; it cannot void a certificate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.search.grid import Floats, Numbers
from calib.search.strata import FEW_PAIRS, Strata
from calib.stats.aims import choose_aim
from calib.stats.certify import certify
from calib.stats.sampling import Items, Sample
from calib.stats.targets import Target

# Labels that each allocation group gets before any setting is pursued.
_FIRST_LOOK = 3
# Labels spread evenly over the allocation groups before labelling may end, to draw the whole curve.
_CURVE_FLOOR, _DEEPEST_FLOOR = 100, 30
# Targets that are read off the curve cannot be certain, so they end at this many labels.
_CURVE_LABELS = 200


@dataclass(frozen=True)
class Plan:
    """`items` is the pair to ask about next, or None when there is none worth asking."""

    items: Items | None = None
    row: int | None = None  # its place in the bottom-k sample; None if it is drawn as a link
    certified: int | None = None  # the setting that would be recommended now
    aim: int | None = None  # the setting being pursued
    remaining: int = 0  # a guess at the labels still needed
    exploring: bool = False  # some allocation group has not had its first look
    linked: tuple[int, ...] = ()  # the settings whose links it went by


def plan(sample: Sample, target: Target, *, keep_going: bool = False) -> Plan:
    """With `keep_going`, there is a next pair for as long as any is unanswered."""
    bottom_k, strata = sample.bottom_k, sample.bottom_k.strata
    if not strata.sizes.size:
        return Plan()
    rows, drawn_to = sample.frontier()

    def first_in(among: NDArray[np.bool_]) -> Any:
        return rows[np.where(among, drawn_to, np.inf).argmin(axis=-1)]

    by_stratum = sample.tally()
    sizes, answers, same = (strata.allocations @ tally for tally in (strata.sizes, *by_stratum))
    upcoming = first_in(strata.allocations)
    unseen = (upcoming >= 0) & (answers < _FIRST_LOOK)
    best, aim, linked = None, None, []
    if target.kind == "precision":
        certificates = certify(sample, precision=target.value, alpha=target.alpha)
        aim, weighed = choose_aim(
            sample, certificates, target.value, patient=keep_going, rough=bool(unseen.any())
        )
        best, cost = certificates.best, aim.cost if aim else 0
        linked = [*certificates.links, *weighed]
    else:
        cost = max(min(_CURVE_LABELS, int(sizes.sum())) - int(answers.sum()), 0)

    floor = _floor(strata, sizes, answers, same)
    owed = np.where(upcoming >= 0, np.maximum(floor - answers, 0), 0)
    due = upcoming
    if best is not None and strata.covers[best] @ strata.sizes <= FEW_PAIRS:  # make it exact
        matched = strata.allocations & strata.covers[best]
        left = matched @ (strata.sizes - by_stratum[0])
        owed, due = np.maximum(owed, left), np.where(left > 0, first_in(matched), upcoming)

    def least_asked(rows: Numbers, allocations: NDArray[np.bool_]) -> int:
        # Ties go by a rank's low digits, so that nobody can tell the next distance from the last.
        order = answers + bottom_k.rank[rows] * 2**30 % 1
        return int(rows[np.argmin(np.where(allocations, order, np.inf))])

    unanswered = sample.open()
    link = None
    if unanswered.size:
        row = int(unanswered[np.argmin(bottom_k.rank[unanswered])])
    elif unseen.any():
        row = least_asked(upcoming, unseen)
    elif aim and aim.by_link:
        links = sample.along_links(int(strata.candidates[aim.candidate]))
        row, link = -1, links.items(links.run)
    elif aim:
        row = int(first_in(strata.covers[aim.candidate]))
    elif owed.any():
        row = least_asked(due, owed > 0)
    elif (cost or keep_going) and (upcoming >= 0).any():
        gain = _count_gain(sizes, answers, same)
        if target.kind != "count":
            gain /= _matched_by(sizes, strata.tier) ** 2
        row = int(upcoming[np.argmax(np.where(upcoming >= 0, gain, -1))])
    else:
        row = -1
    remaining = max(cost, owed.sum())
    if aim:
        remaining = cost + owed[~(strata.allocations @ strata.covers[aim.candidate])].sum()
    return Plan(
        bottom_k.items(row) if row >= 0 else link,
        row if row >= 0 else None,
        None if best is None else int(strata.candidates[best]),
        None if aim is None else int(strata.candidates[aim.candidate]),
        int(remaining),
        bool(unseen.any()),
        tuple(strata.candidates[linked].tolist()),
    )


def _floor(strata: Strata, sizes: Numbers, answers: Numbers, same: Numbers) -> Numbers:
    """The labels that each allocation group needs for the curve; all, if there are few pairs."""
    if sizes.sum() <= FEW_PAIRS:
        return sizes
    floor = np.full(sizes.size, min(_CURVE_FLOOR // sizes.size, 10))
    if strata.grid.cutoffs and (duplicates := sizes @ (same / np.maximum(answers, 1))):
        # The recall map is blank while one answer stands for over a tenth of the duplicates.
        floor = np.clip(np.ceil(10 * sizes / duplicates), floor, _DEEPEST_FLOOR).astype(np.int64)
    return np.where(floor < sizes, floor, sizes)


def _count_gain(sizes: Numbers, answers: Numbers, same: Numbers) -> Floats:
    """How much one more answer in each allocation group would steady the number of duplicates."""
    rate = (same + 1) / (answers + 2)
    return np.asarray((sizes / (answers + 1)) ** 2 * rate * (1 - rate))


def _matched_by(sizes: Numbers, tier: Numbers) -> Floats:
    """The pairs that match where each allocation group first does, and so share its precision."""
    stricter = np.less.outer(tier, tier) | np.tril(np.equal.outer(tier, tier))
    return np.asarray(stricter @ sizes, np.float64)
