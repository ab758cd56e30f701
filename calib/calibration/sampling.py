"""Samples pairs by distance.

Every pair has a random rank, which depends only on the seed and its two contents. Each band of
distances is drawn in rank order. So the pairs drawn from a band are a uniform sample of it, and
the lowest-ranked matches of any threshold are a uniform sample of those matches.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calib.calibration.labels import Verdict

# About this many pairs of each band are kept: far more than anyone labels.
POOL_SIZE = 5000
# So few pairs are quicker to label than to reason about.
FEW_PAIRS = 100
RANK_STEPS = 2**53


def choose_radius(counts: NDArray[np.int64], *, items: int) -> int:
    """How far out pairs are sampled. It depends on the histogram alone, never on labels.

    A quarter of the bits, and up to three eighths while there are fewer pairs than pictures.
    """
    bits = counts.size - 1
    reach = counts[: round(3 * bits / 8) + 1]
    sparse = np.flatnonzero((reach > 0) & (reach.cumsum() <= max(items, FEW_PAIRS)))
    return int(sparse.max(initial=round(bits / 4)))


def item_keys(contents: Sequence[bytes], *, seed: int) -> NDArray[np.uint64]:
    salt = f"{seed}:".encode()
    digests = (hashlib.blake2b(salt + content, digest_size=8).digest() for content in contents)
    return np.frombuffer(b"".join(digests), "<u8")


def ranks(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.float64]:
    """Ranks in [0, 1) for pairs of item keys, the same either way round.

    Stores remember how far each band was drawn as a rank, so this function must never change.
    """
    mixed = first + second  # then the SplitMix64 finaliser
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed = (mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)
    return np.asarray(mixed, np.float64) / RANK_STEPS


@dataclass(frozen=True, eq=False)
class Pool:
    """The lowest-ranked pairs of each band that holds any.

    Band b holds `sizes[b]` pairs of the library, from distance `nearest[b]` out to `tops[b]`.
    Its rows here are `starts[b]:starts[b + 1]`: all its pairs ranked below `horizons[b]`.
    """

    counts: NDArray[np.int64]
    nearest: NDArray[np.int64]
    tops: NDArray[np.int64]
    sizes: NDArray[np.int64]
    horizons: NDArray[np.float64]
    starts: NDArray[np.int64]
    pairs: NDArray[np.int32]
    rank: NDArray[np.float64]
    band: NDArray[np.int64]

    @classmethod
    def gather(
        cls,
        near: Iterable[NDArray[np.int32]],
        keys: NDArray[np.uint64],
        counts: NDArray[np.int64],
        *,
        radius: int,
        size: int = POOL_SIZE,
    ) -> "Pool":
        """`near` yields the (i, j, distance) rows within `radius`; `counts` is the histogram."""
        # Long hashes have too many distances to label each, so neighbours share a band.
        width = -(-(counts.size - 1) // 64)
        counts = counts[: radius + 1]
        occupied = np.flatnonzero(counts)
        cells, first = np.unique(-(-occupied // width), return_index=True)
        tops = occupied[np.append(first[1:], occupied.size) - 1] if cells.size else occupied
        sizes = np.diff(counts.cumsum()[tops], prepend=0)
        horizons = size / sizes

        kept, kept_ranks = [np.empty((0, 3), np.int32)], [np.empty(0)]
        for block in near:
            rank = ranks(keys[block[:, 0]], keys[block[:, 1]])
            low = rank < horizons[np.searchsorted(tops, block[:, 2])]
            kept.append(block[low])
            kept_ranks.append(rank[low])
        pairs, rank = np.concatenate(kept), np.concatenate(kept_ranks)
        band = np.searchsorted(tops, pairs[:, 2])
        order = np.lexsort((rank, band))
        starts = np.searchsorted(band[order], np.arange(tops.size + 1))
        nearest = np.maximum((cells - 1) * width + 1, 0)
        return cls(
            counts, nearest, tops, sizes, horizons, starts, pairs[order], rank[order], band[order]
        )

    @property
    def radius(self) -> int:
        return self.counts.size - 1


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
        rows, bands = self.answered(), self.pool.tops.size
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
        left = rows < pool.starts[1:]
        reach = pool.horizons.copy()
        reach[left] = pool.rank[rows[left]]
        return np.where(left, rows, -1), reach
