"""Samples pairs by band.

Every pair has a random rank, which depends only on the seed and its two contents. Each band is
drawn in rank order. So the pairs drawn from a band are a uniform sample of it, and the
lowest-ranked matches of any setting are a uniform sample of those matches.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.calibration.labels import Verdict
from calib.calibration.strata import Strata
from calib.pairs.kernels import Rows, compiled
from calib.pairs.twins import Twins

# About this many pairs of each band are kept: far more than anyone labels.
POOL_SIZE = 5000
RANK_STEPS = 2**53


def item_keys(contents: Sequence[bytes], *, seed: int) -> NDArray[np.uint64]:
    salt = f"{seed}:".encode()
    digests = (hashlib.blake2b(salt + content, digest_size=8).digest() for content in contents)
    return np.frombuffer(b"".join(digests), "<u8")


@compiled
def ranks(first: Any, second: Any) -> Any:
    """Ranks in [0, 1) for a pair of item keys, or for arrays of them; the same either way round.

    Stores remember how far each band was drawn as a rank, so this function must never change.
    """
    mixed = first + second  # then the SplitMix64 finaliser
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed = (mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)
    return mixed / np.float64(RANK_STEPS)


@compiled
def _ranked_below(
    horizons: NDArray[np.float64], rows: Rows, twins: Twins, keys: NDArray[np.uint64]
) -> Rows:
    """Of the pairs that `rows` stand for, the (i, j, cell) that rank below their cell's horizon.

    `keys` are in the order of the twins' members.
    """
    _, starts, members = twins
    kept = []
    for k in range(len(rows)):
        s, t, cell = rows[k, 0], rows[k, 1], np.int64(rows[k, 2])
        for first in range(starts[s], starts[s + 1]):
            key, horizon = keys[first], horizons[cell]
            for second in range(first + 1 if s == t else starts[t], starts[t + 1]):
                if ranks(key, keys[second]) < horizon:
                    i, j = members[first], members[second]
                    kept.extend([min(i, j), max(i, j), cell])
    return np.array(kept, np.int32).reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class Pool:
    """The lowest-ranked pairs of each band, as (i, j, cell) rows.

    Band b has rows `starts[b]:starts[b + 1]`: all its pairs ranked below `horizons[b]`.
    """

    strata: Strata
    horizons: NDArray[np.float64]
    starts: NDArray[np.int64]
    pairs: NDArray[np.int32]
    rank: NDArray[np.float64]
    band: NDArray[np.int64]

    @classmethod
    def gather(
        cls,
        near: Iterable[Rows],
        keys: NDArray[np.uint64],
        strata: Strata,
        *,
        twins: Twins | None = None,
        size: int = POOL_SIZE,
    ) -> "Pool":
        """The rows of `near` are about sets of `twins`, if given, and else about items."""
        horizons, sets = size / strata.sizes, twins or Twins.none(keys.size)
        by_cell = np.append(horizons, 0)[strata.band]  # with no pairs, there is no band
        in_sets = keys[sets.members]
        kept = [_ranked_below(by_cell, block, sets, in_sets) for block in near]
        pairs = np.concatenate([np.empty((0, 3), np.int32), *kept])
        rank = ranks(keys[pairs[:, 0]], keys[pairs[:, 1]])
        band = strata.band[pairs[:, 2]]
        order = np.lexsort((rank, band))
        starts = np.searchsorted(band[order], np.arange(horizons.size + 1))
        return cls(strata, horizons, starts, pairs[order], rank[order], band[order])

    def reach(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """The rank of one row of each band, or the band's horizon if the row is past its end."""
        left = rows < self.starts[1:]
        reach = self.horizons.copy()
        reach[left] = self.rank[rows[left]]
        return reach

    def runs(
        self, sets: NDArray[np.bool_], rows: NDArray[np.int64], reach: NDArray[np.float64]
    ) -> NDArray[np.bool_]:
        """`[set, row]`: is the row in that set of bands, and ranked below the reach of them all?"""
        limit = np.where(sets, reach, np.inf).min(axis=1, initial=np.inf)
        inside: NDArray[np.bool_] = sets[:, self.band[rows]] & (self.rank[rows] < limit[:, None])
        return inside


class Sample:
    """The pool's rows that have been drawn, and what was said of them."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.verdicts = np.zeros(pool.rank.size, np.int8)

    def drawn(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.verdicts != Verdict.NOT_DRAWN.value)

    def answered(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.verdicts >= Verdict.SAME.value)

    def open(self) -> NDArray[np.int64]:
        """Drawn but unanswered: the answer was undone, or a rescan brought the pair in."""
        return np.flatnonzero(self.verdicts == Verdict.OPEN.value)

    def tally(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each band, the number of answers and the number that say same."""
        rows, bands = self.answered(), self.pool.horizons.size
        same = rows[self.verdicts[rows] == Verdict.SAME.value]
        return (
            np.bincount(self.pool.band[rows], minlength=bands),
            np.bincount(self.pool.band[same], minlength=bands),
        )

    def frontier(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Each band's first unanswered row (-1 if none), and the rank that it is answered to."""
        pool = self.pool
        rows = pool.starts[:-1] + self.tally()[0]
        unanswered = self.open()
        np.minimum.at(rows, pool.band[unanswered], unanswered)
        return np.where(rows < pool.starts[1:], rows, -1), pool.reach(rows)

    def weighted(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The rows that are a fair sample, and for each band how many others one stands for.

        A band is weighted as the most deeply drawn set that it belongs to.
        """
        pool, rows = self.pool, self.drawn()
        sets, depth = (
            pool.strata.drawn_sets,
            np.bincount(pool.band[rows], minlength=pool.horizons.size),
        )
        runs = pool.runs(sets, rows, pool.reach(pool.starts[:-1] + depth))
        drawn, sizes = runs.sum(axis=1), sets @ pool.strata.sizes
        others = np.where(drawn > 0, (sizes - drawn) / np.maximum(drawn, 1), np.inf)
        weight = np.where(sets, others[:, None], np.inf).min(axis=0, initial=np.inf)
        return rows[runs.any(axis=0)], weight
