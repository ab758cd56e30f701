"""The sample of far pairs: those whose hashes lie far apart, though their pixels look alike.

A plain `th` has its own sample, which ends at the radius and is thin where chance pairs are many.
There the far pairs count the duplicates that it misses. They certify nothing. For a video recipe
without patches, they are the pairs that only the default recipe finds.
"""

from dataclasses import dataclass

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers, Rows
from calib.search.matches import pair_codes
from calib.stats.sampling import Sample
from calib.stats.verdict import Verdict

# The labels that a plain `th` spends on the far pairs.
FAR_LABELS = 20


@dataclass(frozen=True, eq=False)
class FarSample:
    """A `sample` of the far pairs, all of which are in `rows` as (i, j, cell).

    Its grid is that of the plain sample, and it has the pairs from that grid's `first_step` on.
    """

    sample: Sample
    rows: Rows
    first_step: int

    def cells_of(self, pairs: Numbers | Rows) -> Numbers:
        """The cell of each (i, j) row, or −1 if it is no far pair."""
        cell_of = dict(zip(pair_codes(self.rows).tolist(), self.rows[:, 2].tolist(), strict=True))
        return np.array([cell_of.get(code, -1) for code in pair_codes(pairs).tolist()], np.int64)

    def counts_without(self, left_out: Mask) -> Numbers:
        """The pairs in each cell that have no item which is `left_out`."""
        kept = ~left_out[self.rows[:, :2]].any(axis=1)
        return np.bincount(self.rows[kept, 2], minlength=self.sample.bottom_k.strata.counts.size)

    def counting(self, plain: Sample) -> tuple[Mask, Mask]:
        """Which cells of the `plain` sample count the misses, and which cells of this one.

        A distance at which the plain sample has met a duplicate that is no far pair stays with that
        sample, since the pixels are no guide there.
        """
        strata, far_strata = plain.bottom_k.strata, self.sample.bottom_k.strata
        if strata.grid.cutoffs:  # no setting matches a far pair of videos
            return np.ones(strata.counts.size, np.bool_), np.ones(far_strata.counts.size, np.bool_)
        duplicates = plain.bottom_k.pairs[np.isin(plain.verdicts, [Verdict.SAME, Verdict.UNSURE])]
        unlike = duplicates[self.cells_of(duplicates) < 0]
        by_plain = np.arange(strata.counts.size) < self.first_step
        by_plain |= np.isin(strata.stratum, strata.stratum[unlike[:, 2]])
        [steps] = far_strata.entries
        return by_plain, ~np.append(by_plain, False)[steps]


def weighted_duplicates(sample: Sample, cells: Mask) -> tuple[Numbers, Floats]:
    """The sample's duplicates in those cells as (i, j) rows, and the pairs that each stands for."""
    bottom_k = sample.bottom_k
    rows, others = sample.weighted()
    rows = rows[(sample.verdicts[rows] == Verdict.SAME) & cells[bottom_k.pairs[rows, 2]]]
    return bottom_k.pairs[rows, :2].astype(np.int64), 1 + others[bottom_k.stratum[rows]]


def weighted_misses(sample: Sample, far: FarSample | None, setting: int) -> tuple[Numbers, Floats]:
    """The same for the misses of a plain `th`. The `sample` may be that of a verified rule."""
    strata = sample.bottom_k.strata
    missed = ~(strata.plain or strata).matches[setting]
    if far is None:
        return weighted_duplicates(sample, missed)
    by_plain, by_far = far.counting(sample)
    missed_far = ~far.sample.bottom_k.strata.matches[setting]
    pairs, weights = weighted_duplicates(sample, missed & by_plain)
    far_pairs, far_weights = weighted_duplicates(far.sample, missed_far & by_far)
    return np.vstack([pairs, far_pairs]), np.append(weights, far_weights)
