"""Samples pairs by stratum.

Each stratum is drawn in rank order. So the pairs drawn from it are a uniform sample of it, and the
lowest-ranked matches of any setting are a uniform sample of those matches.
"""

from collections.abc import Hashable, Iterable, Set
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Mask, Numbers, Rows
from calib.core.kernels import kernel
from calib.execution.executor import in_threads
from calib.search.equal_hashes import EqualHashes
from calib.search.matches import pair_codes
from calib.search.strata import Strata
from calib.stats.links import Links
from calib.stats.pair_ranks import BOTTOM_K, COARSE_STEPS, coarse_ranks, ranks
from calib.stats.verdict import Verdict

# A pair, as the numbers of its two items: the lower first.
Items = tuple[int, int]

# The rate of slips is counted out of at least this many answers.
_FEWEST_FOR_A_RATE = 50
_TASK_PAIRS = 100_000_000


@kernel(lambda rows, **_: 8 * len(rows))
def _may_rank_below(
    rank_limits: Floats, rows: Rows, several: Mask, keys: NDArray[np.uint64]
) -> Rows:
    """A quick first pass, which drops the rows that are one pair and rank too high.

    Set s has `several[s]` items or one, and the first of them has `keys[s]`.
    """
    kept = np.empty(len(rows), np.bool_)
    for k in range(len(rows)):
        s, t = np.uint32(rows[k, 0]), np.uint32(rows[k, 1])
        kept[k] = (ranks(keys[s], keys[t]) < rank_limits[rows[k, 2]]) | several[s] | several[t]
    return rows[kept]


def _ranked_below(
    rank_limits: Floats, rows: Rows, equal: EqualHashes, keys: NDArray[np.uint64]
) -> Rows:
    """Expands `rows` into the (i, j, cell) pairs that rank below their cell's limit.

    `keys` are in the order of the equal hashes' members. One row can stand for billions of pairs,
    which threads then share.
    """
    parts = int(equal.weights(rows).sum()) // _TASK_PAIRS + 1
    expand = partial(_part_ranked_below, rank_limits, rows, equal, keys, parts)
    return np.concatenate(list(in_threads(expand, range(parts))))


@kernel(lambda rows, equal, parts, **_: 8 * equal.weights(rows).sum() / parts)
def _part_ranked_below(
    rank_limits: Floats,
    rows: Rows,
    equal: EqualHashes,
    keys: NDArray[np.uint64],
    parts: int,
    part: int,
) -> Rows:
    """Does one of so many parts of that work. They take a set's members in turn."""
    starts = equal.starts
    members = equal.members
    kept = []
    for k in range(len(rows)):
        s, t, cell = rows[k, 0], rows[k, 1], np.int64(rows[k, 2])
        rank_limit = rank_limits[cell]
        coarse_limit = np.uint64(min(rank_limit, 1.0) * COARSE_STEPS)
        for first in range(starts[s] + part, starts[s + 1], parts):
            key = keys[first]
            # Unsigned places spare the test for one that counts from the end.
            start = np.uint64(first + 1 if s == t else starts[t])
            for second in range(start, np.uint64(starts[t + 1])):
                if coarse_ranks(key, keys[second]) > coarse_limit:
                    continue
                if ranks(key, keys[second]) < rank_limit:
                    i, j = members[first], members[second]
                    kept.extend([min(i, j), max(i, j), cell])
    return np.array(kept, np.int32).reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class BottomK:
    """The lowest-ranked pairs of each stratum, as (i, j, cell) rows.

    Stratum s has rows `starts[s]:starts[s + 1]`: all its pairs ranked below `rank_limits[s]`.
    The planner keeps its recent `plans` here, where they outlast one session's task.
    """

    strata: Strata
    rank_limits: Floats
    starts: Numbers
    pairs: NDArray[np.int32]
    rank: Floats
    stratum: Numbers
    plans: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def gather(
        cls,
        near: Iterable[Rows],
        keys: NDArray[np.uint64],
        strata: Strata,
        *,
        equal: EqualHashes | None = None,
        size: int = BOTTOM_K,
    ) -> "BottomK":
        """Keeps about `size` of the lowest-ranked pairs of each stratum.

        The rows of `near` are about sets of `equal`, if given, and else about items.
        """
        rank_limits = size / strata.sizes
        sets = equal or EqualHashes.none(keys.size)
        by_cell = np.append(rank_limits, 0)[strata.stratum]  # with no pairs, there is no stratum
        member_keys = keys[sets.members]
        first_keys = keys[sets.firsts]

        def lowest(block: Rows) -> Rows:
            rows = _may_rank_below(by_cell, block, several=sets.several, keys=first_keys)
            return _ranked_below(by_cell, rows, equal=sets, keys=member_keys)

        kept = in_threads(lowest, near)
        return cls.of(np.concatenate([np.empty((0, 3), np.int32), *kept]), keys, strata, size=size)

    @classmethod
    def of(
        cls, pairs: Rows, keys: NDArray[np.uint64], strata: Strata, *, size: int = BOTTOM_K
    ) -> "BottomK":
        """Sorts the rows that `gather` has kept, which may come in any order."""
        rank_limits = size / strata.sizes
        rank = ranks(keys[pairs[:, 0]], keys[pairs[:, 1]])
        stratum = strata.stratum[pairs[:, 2]]
        order = np.lexsort((rank, stratum))
        starts = np.searchsorted(stratum[order], np.arange(rank_limits.size + 1))
        return cls(
            strata=strata,
            rank_limits=rank_limits,
            starts=starts,
            pairs=pairs[order],
            rank=rank[order],
            stratum=stratum[order],
        )

    def items(self, row: int) -> Items:
        """The pair in that row."""
        first, second = self.pairs[row, :2].tolist()
        return min(first, second), max(first, second)

    def drawn_to(self, rows: Numbers) -> Floats:
        """The rank of one row of each stratum, or its rank limit if the row is past its end."""
        left = rows < self.starts[1:]
        drawn_to = self.rank_limits.copy()
        drawn_to[left] = self.rank[rows[left]]
        return drawn_to

    def runs(self, sets: Mask, rows: Numbers, drawn_to: Floats) -> Mask:
        """Marks `[set, row]` if the row is in that set of strata, and below where all are drawn."""
        limit = np.where(sets, drawn_to, np.inf).min(axis=1, initial=np.inf)
        inside: Mask = sets[:, self.stratum[rows]] & (self.rank[rows] < limit[:, None])
        return inside


def lowest_ranked(
    rows: Rows, keys: NDArray[np.uint64], equal: EqualHashes, *, count: int
) -> NDArray[np.int32]:
    """The lowest-ranked (i, j) pairs, of those that the (s, t) rows of sets stand for."""
    in_one_cell = np.column_stack([rows, np.zeros(len(rows))]).astype(np.int32)
    rank_limit = np.array([max(BOTTOM_K, 2 * count) / equal.weights(in_one_cell).sum()])
    low = _ranked_below(rank_limit, in_one_cell, equal=equal, keys=keys[equal.members])[:, :2]
    return np.asarray(low[np.argsort(ranks(keys[low[:, 0]], keys[low[:, 1]]))[:count]])


def slip_rate(overturned: int, *, labels: int) -> float:
    """The share of so many `labels` that a second look has `overturned`."""
    return overturned / max(labels, _FEWEST_FOR_A_RATE)


class LinkAnswers(NamedTuple):
    """The answers about the lowest-ranked `pairs` of a setting's `size` links.

    The first `run` of them are answered. `verdicts` is 0 for any that is not.
    """

    size: int
    pairs: Numbers
    verdicts: NDArray[np.int8]
    run: int

    def items(self, row: int) -> Items:
        first, second = self.pairs[row].tolist()
        return first, second


class Tally(NamedTuple):
    """For each stratum, the number of answers, and the number that say same."""

    asked: Numbers
    same: Numbers


class Frontier(NamedTuple):
    """Each stratum's first unanswered row (-1 if none), and the rank that it is answered to."""

    rows: Numbers
    ranks: Floats


class FalseLabels(NamedTuple):
    """Pairs that are labelled as not duplicates, drawn or not. `matches` is `[setting, pair]`.

    Those that were not drawn are no sample, so they can only rule a setting out by their number.
    """

    codes: Numbers
    matches: Mask

    @classmethod
    def none(cls, strata: Strata) -> "FalseLabels":
        return cls(np.empty(0, np.int64), np.empty((strata.pairs.size, 0), np.bool_))

    def without(self, codes: Numbers) -> "FalseLabels":
        kept = ~np.isin(self.codes, codes)
        return FalseLabels(self.codes[kept], self.matches[:, kept])


class _Answered(NamedTuple):
    """A sample's answered (i, j) `pairs`, their `codes` and `verdicts`, and what follows from them.

    They hold for as long as the sample's verdicts are those in its `state`.
    """

    state: tuple[bytes, dict[Items, Verdict]]
    pairs: Numbers
    codes: Numbers
    verdicts: NDArray[np.int8]
    along_links: dict[int, LinkAnswers]


class Sample:
    """The drawn rows of a bottom-k sample, the pairs drawn as links, and the verdict on each.

    `lost` counts, by setting, the matches that have left the library unseen since the first draw.
    `unconfirmed` has the pairs that were answered "different" only once, and `overturned` those
    that a second look found to be the same. `false_labels` are those that the store held.
    """

    def __init__(
        self, bottom_k: BottomK, links: Links | None = None, lost: Numbers | None = None
    ) -> None:
        self.bottom_k = bottom_k
        self._links = links
        self.lost = np.zeros_like(bottom_k.strata.pairs) if lost is None else lost
        self.verdicts = np.zeros(bottom_k.rank.size, np.int8)
        self.link_verdicts: dict[Items, Verdict] = {}
        self.unconfirmed: set[Items] = set()
        self.overturned: set[Items] = set()
        self.false_labels = FalseLabels.none(bottom_k.strata)
        self._answered: _Answered | None = None

    def copy(self) -> "Sample":
        other = Sample(self.bottom_k, self._links, self.lost)
        other.verdicts[:] = self.verdicts
        other.link_verdicts = dict(self.link_verdicts)
        other.false_labels = self.false_labels
        other.unconfirmed = set(self.unconfirmed)
        other.overturned = set(self.overturned)
        return other

    @property
    def state_key(self) -> Hashable:
        """A value that is equal for two samples of one `bottom_k` only if they know the same."""
        rows = self.drawn()
        arrays = rows, self.verdicts[rows], self.lost, *self.false_labels
        return (
            *(array.tobytes() for array in arrays),
            self._links,
            tuple(self.link_verdicts.items()),
            frozenset(self.unconfirmed),
            frozenset(self.overturned),
        )

    def drawn_only(self) -> "Sample":
        """A copy that knows of no label outside the sample."""
        other = self.copy()
        other.false_labels = FalseLabels.none(self.bottom_k.strata)
        return other

    def revise(self, pairs: Set[Items], verdict: Verdict) -> None:
        """Replaces the verdict on those pairs for good, however they were drawn."""
        rows = self.answered()
        codes = pair_codes(np.array(list(pairs)))
        revised = np.isin(pair_codes(self.bottom_k.pairs[rows]), codes)
        self.verdicts[rows[revised]] = verdict
        if verdict is Verdict.SAME:
            self.false_labels = self.false_labels.without(codes)
        self.link_verdicts |= dict.fromkeys(self.link_verdicts.keys() & pairs, verdict)
        self.unconfirmed -= pairs

    @property
    def labels(self) -> int:
        """The number of pairs that are answered."""
        return np.unique(self._every_answer().codes).size

    @property
    def slip_rate(self) -> float:
        """The share of its answers that are known to have slipped."""
        return slip_rate(len(self.overturned), labels=self.labels) if self.overturned else 0

    def answered_items(self) -> list[Items]:
        return list(dict.fromkeys((i, j) for i, j in self._every_answer().pairs.tolist()))

    @property
    def most_links(self) -> Numbers:
        """The most links that each setting can have. One with none cannot be certified."""
        return self._links.most if self._links else np.zeros_like(self.bottom_k.strata.pairs)

    def along_links(self, setting: int) -> LinkAnswers:
        """The answers about a setting's links, in rank order."""
        assert self._links is not None, "this sample is not about groups"
        answered = self._every_answer()
        if setting not in answered.along_links:
            links = self._links.at(setting)
            by_row = links.verdicts_by_row(answered.codes, answered.verdicts)
            first_unanswered = int(np.append(by_row, 0).argmin())
            answered.along_links[setting] = LinkAnswers(
                links.size, links.pairs, verdicts=by_row, run=first_unanswered
            )
        return answered.along_links[setting]

    def links_agree(self, first: int, second: int) -> bool:
        """Whether two settings have the same links. For videos, equal matches do not ensure it."""
        assert self._links is not None, "this sample is not about groups"
        links, other = self._links.at(first), self._links.at(second)
        return links.size == other.size and np.array_equal(links.sorted_codes, other.sorted_codes)

    def false_links(self, setting: int) -> list[Items]:
        """The setting's lowest-ranked links that are answered, and not as the same."""
        links = self.along_links(setting)
        return list(map(links.items, np.flatnonzero(links.verdicts > Verdict.SAME).tolist()))

    def count_false_matches(self) -> Numbers:
        """For each setting, how many of its matches are labelled false, drawn or not."""
        drawn = self.bottom_k.pairs[self.verdicts > Verdict.SAME.value]
        counts = self.bottom_k.strata.matches[:, drawn[:, 2]].sum(axis=1)
        if self.false_labels.codes.size:
            counts += self.false_labels.without(pair_codes(drawn)).matches.sum(axis=1)
        return np.asarray(counts, np.int64)

    def count_false_links(self, setting: int) -> int:
        """How many of a setting's links are labelled false, drawn or not."""
        assert self._links is not None, "this sample is not about groups"
        answered = self._every_answer()
        drawn = answered.codes[answered.verdicts > Verdict.SAME.value]
        return self._links.count_among(setting, np.union1d(drawn, self.false_labels.codes))

    def _every_answer(self) -> _Answered:
        """The answered pairs. One that was drawn both ways comes twice.

        A plan asks for them dozens of times, so they are kept until a verdict changes.
        """
        state = self.verdicts.tobytes(), self.link_verdicts.copy()
        if self._answered is not None and self._answered.state == state:
            return self._answered
        rows = self.answered()
        linked = np.array(list(self.link_verdicts), np.int64).reshape(-1, 2)
        verdicts = np.fromiter(self.link_verdicts.values(), np.int8)
        given = verdicts >= Verdict.SAME
        pairs = np.vstack([np.sort(self.bottom_k.pairs[rows, :2], axis=1), linked[given]])
        self._answered = _Answered(
            state=state,
            pairs=pairs,
            codes=pair_codes(pairs),
            verdicts=np.append(self.verdicts[rows], verdicts[given]),
            along_links={},
        )
        return self._answered

    def drawn(self) -> Numbers:
        return np.flatnonzero(self.verdicts != Verdict.NOT_DRAWN.value)

    def answered(self) -> Numbers:
        return np.flatnonzero(self.verdicts >= Verdict.SAME.value)

    def open(self) -> Numbers:
        """The rows that are drawn but unanswered, as after an undo or a rescan."""
        return np.flatnonzero(self.verdicts == Verdict.OPEN.value)

    def tally(self) -> Tally:
        rows = self.answered()
        size = self.bottom_k.rank_limits.size
        same = rows[self.verdicts[rows] == Verdict.SAME.value]
        return Tally(
            asked=np.bincount(self.bottom_k.stratum[rows], minlength=size),
            same=np.bincount(self.bottom_k.stratum[same], minlength=size),
        )

    def frontier(self) -> Frontier:
        bottom_k = self.bottom_k
        rows = bottom_k.starts[:-1] + self.tally().asked
        unanswered = self.open()
        np.minimum.at(rows, bottom_k.stratum[unanswered], unanswered)
        return Frontier(np.where(rows < bottom_k.starts[1:], rows, -1), bottom_k.drawn_to(rows))

    def weighted(self) -> tuple[Numbers, Floats]:
        """The rows that are a fair sample, and for each stratum how many others one stands for.

        A stratum is weighted as the most deeply drawn set that it belongs to.
        """
        bottom_k = self.bottom_k
        rows = self.drawn()
        sets = bottom_k.strata.drawn_sets
        depth = np.bincount(bottom_k.stratum[rows], minlength=bottom_k.rank_limits.size)
        runs = bottom_k.runs(sets, rows, bottom_k.drawn_to(bottom_k.starts[:-1] + depth))
        drawn = runs.sum(axis=1)
        sizes = sets @ bottom_k.strata.sizes
        others = np.where(drawn > 0, (sizes - drawn) / np.maximum(drawn, 1), np.inf)
        weight = np.where(sets, others[:, None], np.inf).min(axis=0, initial=np.inf)
        return rows[runs.any(axis=0)], weight
