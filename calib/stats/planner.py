"""Chooses the next pair to ask about. A poor choice wastes labels; it cannot void a certificate."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.rules.target import Target
from calib.search.strata import FEW_PAIRS
from calib.stats.aims import Aim, choose_aim
from calib.stats.certify import certify, first_aim, valley
from calib.stats.doubts import Doubts
from calib.stats.sampling import Items, Sample
from calib.stats.targets import allowed_settings

# Labels that each allocation group gets first, unless there is a cheap certificate to be had.
_FIRST_LOOK = 3
# Labels spread evenly over the allocation groups before labelling may end, to draw the whole curve.
_CURVE_FLOOR = 100
# Of those, one group gets at most the first, or the second if it holds much of the duplicates.
_FLOOR_EACH = 10
_DEEPEST_FLOOR = 30
# Targets that are read off the curve cannot be certain, so they end at this many labels.
_CURVE_LABELS = 200
# Doubted answers wait until they decide a certificate, or until an aim has this many against it.
_MOST_DOUBTED = 3
# A first certificate is costed with optimism, and takes about this many times its cost...
_SETBACKS = 1.3
# ...while a better one is mostly won, or given up, after this share of its cost.
_SOON_DECIDED = 0.3
# A contact sheet looks dozens of steps ahead, and most answers are the ones that it expected. So
# up to this many plans are kept, and are not worked out again.
_KEPT_PLANS = 500


@dataclass(frozen=True)
class Plan:
    """The next step of the labelling, and where it stands.

    `items` is the pair to ask about next, or None when there is none worth asking.
    """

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
    for_curve: int = 0  # the labels that the curve needs, whatever becomes of the aim
    urgent: int = 0  # a guess at the labels until nothing is `pressing`
    first_look: bool = False  # `items` is part of that
    pressing: bool = False  # a first look, a gap, a doubt or a cheap certificate is waiting

    @property
    def as_link(self) -> bool:
        """Whether `items` is drawn as a link."""
        return self.row is None and not self.doubted


class _Pursuit(NamedTuple):
    """The `best` certified candidate, the `aim`, and the candidates whose links were weighed."""

    best: int | None = None
    aim: Aim | None = None
    linked: Sequence[int] = ()
    doubted: Sequence[Items] = ()


class _Question(NamedTuple):
    """The pair to ask about: a `row` of the bottom-k sample, or `items` of a link or a recheck."""

    row: int | None = None
    items: Items | None = None


class _AllocationGroups:
    """Where each allocation group of a sample stands. A row of −1 means that none is left."""

    def __init__(self, sample: Sample) -> None:
        self._bottom_k = sample.bottom_k
        strata = sample.bottom_k.strata
        self._strata = strata
        self._frontier, self._drawn_to = sample.frontier()
        self._asked_by_stratum, same_by_stratum = sample.tally()
        self.sizes = strata.allocations @ strata.sizes
        self.answers = strata.allocations @ self._asked_by_stratum
        self.same = strata.allocations @ same_by_stratum
        self.next_rows = self.first_in(strata.allocations)
        self.unseen = (self.next_rows >= 0) & (self.answers < _FIRST_LOOK)

    @property
    def first_looks_owed(self) -> Numbers:
        """The labels that each group still needs for its first look."""
        return np.asarray((np.minimum(self.sizes, _FIRST_LOOK) - self.answers).clip(0))

    def first_in(self, strata: Mask) -> Any:
        """The lowest-ranked unanswered row of a set of strata, or of each of several sets."""
        return self._frontier[np.where(strata, self._drawn_to, np.inf).argmin(axis=-1)]

    def least_asked(self, rows: Numbers, among: Mask) -> int:
        """Takes one row for each group, and gives that of the group with the fewest answers."""
        # Ties go by a rank's low digits, so that nobody can tell the next distance from the last.
        order = self.answers + self._bottom_k.rank[rows] * 2**30 % 1
        return int(rows[np.argmin(np.where(among, order, np.inf))])

    def owed(self, certified: int | None) -> tuple[Numbers, Numbers]:
        """The labels that each group still needs for the curve, and the row to ask about.

        A `certified` candidate with few matches has them all labelled, which makes it exact.
        """
        strata = self._strata
        owed = np.where(self.next_rows >= 0, np.maximum(self._floor() - self.answers, 0), 0)
        if certified is None or strata.covers[certified] @ strata.sizes > FEW_PAIRS:
            return owed, self.next_rows
        matched = strata.allocations & strata.covers[certified]
        left = matched @ (strata.sizes - self._asked_by_stratum)
        return np.maximum(owed, left), np.where(left > 0, self.first_in(matched), self.next_rows)

    def most_telling(self, *, counting: bool) -> int:
        """The row that would most steady the number of duplicates, or else the precision."""
        rate = (self.same + 1) / (self.answers + 2)
        gain = (self.sizes / (self.answers + 1)) ** 2 * rate * (1 - rate)
        if not counting:
            gain /= _matched_by(self.sizes, self._strata.tier) ** 2
        return int(self.next_rows[np.argmax(np.where(self.next_rows >= 0, gain, -1))])

    def _floor(self) -> Numbers:
        """The labels that each group needs for the curve: all of them, if the pairs are few."""
        sizes = self.sizes
        searched = self._strata.searched_groups
        if sizes.sum() <= FEW_PAIRS and searched.any():
            return sizes
        floor = np.full(sizes.size, min(_CURVE_FLOOR // sizes.size, _FLOOR_EACH))
        duplicates = (sizes * searched) @ (self.same / np.maximum(self.answers, 1))
        if sizes @ searched <= FEW_PAIRS:
            floor = np.where(searched, sizes, floor)
        elif self._strata.grid.cutoffs and duplicates:
            # The recall map is blank while one answer stands for over a tenth of the duplicates.
            # A rejected band that has had one is large, so there it should stand for far fewer.
            parts = np.where(searched, 10, 50)
            deeper = np.clip(np.ceil(parts * sizes / duplicates), floor, _DEEPEST_FLOOR)
            floor = np.where(searched | (self.same > 0), deeper, floor).astype(np.int64)
        return np.asarray(np.minimum(floor, sizes))


def plan(sample: Sample, target: Target, *, keep_going: bool = False) -> Plan:
    """The next step. With `keep_going`, there is one for as long as any pair is unanswered."""
    kept = sample.bottom_k.plans
    key = sample.state_key, target, keep_going
    step: Plan | None = kept.get(key)
    if step is None:
        if len(kept) >= _KEPT_PLANS:
            kept.clear()
        step = kept[key] = _plan_afresh(sample, target, keep_going=keep_going)
    return step


def _plan_afresh(sample: Sample, target: Target, *, keep_going: bool) -> Plan:
    strata = sample.bottom_k.strata
    if not strata.sizes.size:
        return Plan()
    groups = _AllocationGroups(sample)
    if target.kind == "precision":
        settings = settings_for(sample, target)
        pursuit = _pursue(sample, target, groups.unseen, among=settings >= 0, patient=keep_going)
        to_aim = len(pursuit.doubted) + (pursuit.aim.cost if pursuit.aim else 0)
    else:
        settings = strata.candidates
        pursuit = _Pursuit()
        to_aim = max(min(_CURVE_LABELS, int(groups.sizes.sum())) - int(groups.answers.sum()), 0)
    aim = pursuit.aim
    owed, owed_rows = groups.owed(pursuit.best)
    unanswered = sample.open()
    exploring = bool(groups.unseen.any())
    is_cheap = aim is not None and aim.cheap
    first_look = exploring and not (is_cheap and first_aim(strata) is not None)

    question = _Question()
    if unanswered.size:
        question = _Question(row=int(unanswered[np.argmin(sample.bottom_k.rank[unanswered])]))
    elif pursuit.doubted:
        question = _Question(items=pursuit.doubted[0])
    elif first_look:
        question = _Question(row=groups.least_asked(groups.next_rows, groups.unseen))
    elif aim:
        question = _question_for(aim, sample, groups)
    elif owed.any():
        question = _Question(row=groups.least_asked(owed_rows, owed > 0))
    elif (to_aim or keep_going) and (groups.next_rows >= 0).any():
        question = _Question(row=groups.most_telling(counting=target.kind == "count"))

    remaining = max(to_aim, owed.sum())
    first_looks = groups.first_looks_owed
    if aim:
        beyond_aim = ~(strata.allocations @ strata.covers[aim.candidate])
        remaining = to_aim + owed[beyond_aim].sum()
        first_looks = first_looks[beyond_aim]
    likely_cost = to_aim * (_SETBACKS if pursuit.best is None else _SOON_DECIDED)
    for_cheap_aim = round(likely_cost) if is_cheap else len(pursuit.doubted)
    is_pressing = unanswered.size or pursuit.doubted or exploring or is_cheap
    return Plan(
        items=question.items if question.row is None else sample.bottom_k.items(question.row),
        row=question.row,
        certified=None if pursuit.best is None else int(settings[pursuit.best]),
        aim=None if aim is None else int(settings[aim.candidate]),
        remaining=int(remaining),
        exploring=exploring,
        linked=tuple(strata.candidates[list(pursuit.linked)].tolist()),
        doubted=0 if unanswered.size else len(pursuit.doubted),
        optional=pursuit.best is not None and not is_pressing,
        to_aim=int(to_aim),
        for_curve=int(owed.sum()),
        urgent=int(for_cheap_aim + first_looks.sum() + unanswered.size),
        first_look=first_look,
        pressing=bool(is_pressing),
    )


def plan_rough_count(sample: Sample, *, labels: int) -> Plan:
    """The next step of a count of the duplicates that ends at so many `labels`."""
    if not sample.bottom_k.strata.sizes.size:
        return Plan()
    groups = _AllocationGroups(sample)
    unanswered = sample.open()
    unseen = groups.first_looks_owed.sum()
    remaining = max(min(labels, groups.sizes.sum()) - groups.answers.sum(), unseen, unanswered.size)
    if unanswered.size:
        row = int(unanswered[np.argmin(sample.bottom_k.rank[unanswered])])
    elif groups.unseen.any():
        row = groups.least_asked(groups.next_rows, groups.unseen)
    elif remaining:
        row = groups.most_telling(counting=True)
    else:
        return Plan()
    return Plan(items=sample.bottom_k.items(row), row=row, remaining=int(remaining))


def settings_for(sample: Sample, target: Target) -> Numbers:
    """For each candidate, the setting that stands for it at the target's cutoff; -1 if none does.

    That one has the very same matches and links, so the candidate's certificate is its own.
    """
    strata = sample.bottom_k.strata
    if target.cutoff is None:
        return strata.candidates
    settings = np.full(strata.candidates.size, -1)
    matches = strata.matches[:, strata.counts > 0]
    for row in np.flatnonzero(allowed_settings(target, strata.grid)).tolist()[::-1]:
        alike = (matches[strata.candidates] == matches[row]).all(axis=1)
        for candidate in np.flatnonzero(alike & (sample.most_links[row] > 0)).tolist():
            if sample.links_agree(row, int(strata.candidates[candidate])):
                settings[candidate] = row
    return settings


def _question_for(aim: Aim, sample: Sample, groups: _AllocationGroups) -> _Question:
    """The aim's lowest-ranked unanswered match, or link."""
    strata = sample.bottom_k.strata
    if aim.by_link:
        links = sample.along_links(int(strata.candidates[aim.candidate]))
        return _Question(items=links.items(links.run))
    row = int(groups.first_in(strata.covers[aim.candidate]))
    return _Question(row=row) if row >= 0 else _Question()


def _pursue(
    sample: Sample, target: Target, unseen: Mask, *, among: Mask, patient: bool
) -> _Pursuit:
    """Chooses an aim as if the doubted answers were slips, so that slips cannot end a pursuit."""
    strata = sample.bottom_k.strata
    doubts = Doubts(sample)
    test = partial(certify, precision=target.value, among=among)
    hoped = test(doubts.hoped)
    # Without links, no setting's pairs pass even with the benefit of the doubt.
    real = test(sample) if doubts and hoped.links else hoped
    in_reach = among.copy()
    if unseen.any() and first_aim(strata) is not None:
        in_reach[(valley(strata) or 0) + 1 :] = False
    rough = bool(unseen.any()) and sample.answered().size < _FIRST_LOOK * unseen.size
    aim, weighed = choose_aim(
        doubts.hoped, hoped, target.value, patient=patient, rough=rough, among=in_reach
    )
    doubted: list[Items] = []
    if hoped.best is not None and hoped.best != real.best:
        doubted = doubts.against(hoped.best)
        aim = Aim(hoped.best, cost=0, by_link=False) if doubted else aim
    if aim and not doubted:
        against = doubts.against(aim.candidate)
        doubted = against if len(against) >= _MOST_DOUBTED else []
    return _Pursuit(real.best, aim, linked=[*real.links, *weighed], doubted=doubted)


def _matched_by(sizes: Numbers, tier: Numbers) -> Floats:
    """The pairs that match where each allocation group first does, and so share its precision."""
    stricter = np.less.outer(tier, tier) | np.tril(np.equal.outer(tier, tier))
    return np.asarray(stricter @ sizes, np.float64)
