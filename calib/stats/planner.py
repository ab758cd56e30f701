"""Chooses the next pair to ask about. A poor choice wastes labels; it cannot void a certificate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers
from calib.search.strata import FEW_PAIRS, Strata
from calib.stats.aims import Aim, choose_aim
from calib.stats.certify import ALPHA, certify, first_aim, flattest
from calib.stats.doubts import Doubts
from calib.stats.sampling import Items, Sample
from calib.stats.targets import Target

# Labels that each allocation group gets first, unless the histogram offers a cheap certificate.
_FIRST_LOOK = 3
# Labels spread evenly over the allocation groups before labelling may end, to draw the whole curve.
_CURVE_FLOOR, _DEEPEST_FLOOR = 100, 30
# Targets that are read off the curve cannot be certain, so they end at this many labels.
_CURVE_LABELS = 200
# Doubted answers wait until they decide a certificate, or until an aim has this many against it.
_MOST_DOUBTED = 3


@dataclass(frozen=True)
class Plan:
    """`items` is the pair to ask about next, or None when there is none worth asking."""

    items: Items | None = None
    row: int | None = None  # its place in the bottom-k sample; None for a link, or a recheck
    certified: int | None = None  # the setting that would be recommended now
    aim: int | None = None  # the setting being pursued
    remaining: int = 0  # a guess at the labels still needed
    exploring: bool = False  # some allocation group has not had its first look
    linked: tuple[int, ...] = ()  # the settings whose links it went by
    doubted: int = 0  # answers to ask about again; if there are any, `items` is the first
    optional: bool = False  # there is a certificate, and what is left gains little for its cost
    to_aim: int = 0  # the part of `remaining` that the aim takes
    first_look: bool = False  # `items` is part of that

    @property
    def as_link(self) -> bool:
        return self.row is None and not self.doubted


class _Pursuit(NamedTuple):
    """All are candidates: the `best` certified one, the `aim`, and those that were `linked`."""

    best: int | None = None
    aim: Aim | None = None
    linked: Sequence[int] = ()
    doubted: Sequence[Items] = ()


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
    best, aim, linked, doubted = _Pursuit()
    settings = strata.candidates
    if target.kind == "precision":
        settings = settings_for(sample, target)
        best, aim, linked, doubted = _pursue(
            sample, target, unseen, settings >= 0, keep_going=keep_going
        )
        cost = len(doubted) + (aim.cost if aim else 0)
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
    link, hurried = None, aim and aim.cheap and first_aim(sample) is not None
    first_look = bool(unseen.any() and not hurried)
    if unanswered.size:
        row = int(unanswered[np.argmin(bottom_k.rank[unanswered])])
    elif doubted:
        row, link = -1, doubted[0]
    elif first_look:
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
        None if best is None else int(settings[best]),
        None if aim is None else int(settings[aim.candidate]),
        int(remaining),
        bool(unseen.any()),
        tuple(strata.candidates[list(linked)].tolist()),
        0 if unanswered.size else len(doubted),
        best is not None
        and not (unanswered.size or doubted or unseen.any() or (aim and aim.cheap)),
        int(cost),
        first_look,
    )


def settings_for(sample: Sample, target: Target) -> Numbers:
    """For each candidate, the setting that stands for it at the target's cutoff; -1 if none does.

    That one has the very same matches and links, so the candidate's certificate is its own.
    """
    strata = sample.bottom_k.strata
    if target.cutoff is None:
        return strata.candidates
    settings, occupied = np.full(strata.candidates.size, -1), strata.counts > 0
    for row in np.flatnonzero(target.allows(strata.grid)).tolist()[::-1]:
        alike = (strata.matches[strata.candidates] == strata.matches[row])[:, occupied].all(axis=1)
        for k in np.flatnonzero(alike & (sample.most_links[row] > 0)).tolist():
            if sample.links_agree(row, int(strata.candidates[k])):
                settings[k] = row
    return settings


def _pursue(
    sample: Sample,
    target: Target,
    unseen: NDArray[np.bool_],
    allowed: NDArray[np.bool_],
    *,
    keep_going: bool,
) -> _Pursuit:
    """It aims as if the doubted answers were slips, so that slips cannot make it give up."""
    strata = sample.bottom_k.strata
    # Where most of ALPHA is kept for a two-part rule, hope for the hash would only put that off.
    doubts = Doubts(sample, wary=2 * target.alpha < ALPHA and not strata.grid.by_pixels)
    test = partial(certify, precision=target.value, alpha=target.alpha, among=allowed)
    real = hoped = test(doubts.hoped)
    if doubts and hoped.links:  # else no setting's pairs pass, even with the benefit of the doubt
        real = test(sample)
    among = allowed.copy()
    if unseen.any() and first_aim(sample) is not None:
        among[(flattest(strata) or 0) + 1 :] = False
    rough = unseen.any() and sample.answered().size < _FIRST_LOOK * unseen.size
    aim, weighed = choose_aim(
        doubts.hoped, hoped, target.value, patient=keep_going, rough=bool(rough), among=among
    )
    doubted: list[Items] = []
    if (won := hoped.best) is not None and won != real.best and (doubted := doubts.against(won)):
        aim = Aim(won, 0, False)
    elif aim and len(against := doubts.against(aim.candidate)) >= _MOST_DOUBTED:
        doubted = against
    return _Pursuit(real.best, aim, [*real.links, *weighed], doubted)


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
