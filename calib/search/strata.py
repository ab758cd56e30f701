"""Sorts a library's near pairs into the classes that sampling works with. No label affects it.

- A **cell** holds the pairs that exactly the same settings match: for hashes, one distance.
- A **stratum** of cells is drawn in rank order. The store remembers how far, under its name.
- An **allocation group** of strata gets labels of its own. For a hash it is one stratum.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.metrics.scale import Scale
from calib.search.grid import Entries, Grid

# So few pairs are quicker to label than to reason about.
FEW_PAIRS = 100

# Videos are grouped by the highest of these cutoffs that they reach, then by the th that it takes.
_TIERS = (0.2, 0.5, 0.8)
_ALLOCATION_STEPS = (3, 5, 7)

# A crowded library may have this many times the usual pairs compared.
CROWDED = 12
# The allocation group of each of a verified rule's strata: its cutoffs from the highest down, and
# then the three bands of the pairs that reach none.
_VERIFIED_ALLOCATIONS = np.array([0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7])
# The similarities that divide the far pairs into bands.
_FAR_BANDS = (0.7,)


def verified_allowance(scale: Scale, *, items: int) -> int:
    """How many pairs are worth comparing by their pixels. An embedding costs far more than that."""
    return max((10 if scale.quantity else 4) * items, 5000)


def verified_radius(counts: NDArray[Any], scale: Scale, *, items: int) -> int:
    """How far out a verified rule compares pairs."""
    most = scale.radii[1]
    ths = np.array(scale.ths(most)[:: 1 if scale.quantity else scale.step])
    pairs = counts.cumsum()[ths]
    allowance = verified_allowance(scale, items=items)
    # Look-alikes crowd the customary threshold, and the copies among them are the point.
    affordable = pairs <= np.where(ths <= scale.customary, CROWDED * allowance, allowance)
    return int(ths[affordable].max(initial=ths[0]))


def choose_radius(counts: NDArray[Any], scale: Scale, *, items: int) -> int:
    """How far out pairs of pictures are sampled: further while there are fewer than pictures."""
    least, most = scale.radii
    ths = np.array(scale.ths(most))
    pairs = counts.cumsum()[ths]
    sparse = (np.diff(pairs, prepend=0) > 0) & (pairs <= max(items, FEW_PAIRS))
    return int(ths[sparse].max(initial=least))


def video_names(entries: Entries) -> Numbers:
    """A number for each pair's cell, with one hex digit for each cutoff. Stores depend on it."""
    names: Numbers = 16 ** np.arange(len(entries)) @ entries
    return names


@dataclass(frozen=True, eq=False)
class Strata:
    """The cells, strata and allocation groups of the pairs that a grid's settings are tested on."""

    grid: Grid
    counts: Numbers  # by cell
    entries: Entries  # by cell
    stratum: Numbers  # by cell; meaningless for an empty one
    names: Numbers  # by stratum
    allocation: Numbers  # by stratum
    tier: Numbers  # by allocation group; along a tier, later allocation groups are further apart
    plain: "Strata | None" = None  # beside a verified rule, the same cells under the hash alone

    @classmethod
    def of_pictures(
        cls, histogram: Numbers, *, radius: int, scale: Scale | None = None
    ) -> "Strata":
        """The strata of a plain `th`. The distances are bits, unless `scale` says otherwise."""
        grid = Grid.of_pictures(radius, scale or Scale(histogram.size - 1))
        # Long hashes have too many distances to label each, so neighbours share a stratum.
        width = 1 if grid.scale.quantity else math.ceil(grid.scale.most / 64)
        counts = np.diff(histogram.cumsum()[list(grid.ths)], prepend=0)
        steps = np.arange(counts.size)
        # A stratum is named for its nearest step, and step 0 has one to itself.
        nearest = np.maximum((steps - 1) // width * width + 1, 0)
        names = np.unique(nearest[counts > 0])
        stratum = np.minimum(np.searchsorted(names, nearest), names.size - 1)
        return cls(
            grid=grid,
            counts=counts,
            entries=steps[None],
            stratum=stratum,
            names=names,
            allocation=np.arange(names.size),
            tier=np.zeros(names.size, np.int64),
        )

    @classmethod
    def of_videos(cls, grid: Grid, named: Numbers) -> tuple["Strata", Numbers]:
        """The strata of the pairs that `video_names` called `named`, and the cell of each."""
        names, cell_of_pair, counts = np.unique(named, return_inverse=True, return_counts=True)
        entries = names // 16 ** np.arange(len(grid.cutoffs))[:, None] % 16
        at_tiers = entries[[grid.cutoffs.index(cutoff) for cutoff in _TIERS]]
        tier = (at_tiers < len(grid.ths)).sum(axis=0) - 1
        cells = np.arange(names.size)
        step = np.digitize(at_tiers[tier, cells], _ALLOCATION_STEPS)
        groups, allocation = np.unique(16 * tier + step, return_inverse=True)
        strata = cls(
            grid=grid,
            counts=counts,
            entries=entries,
            stratum=cells,
            names=names,
            allocation=allocation,
            tier=groups // 16,
        )
        return strata, cell_of_pair

    @classmethod
    def of_verified_pictures(
        cls,
        grid: Grid,
        plain_grid: Grid,
        similarity: Floats,
        *,
        least_th: Numbers,
        distances: Numbers,
    ) -> tuple["Strata", Numbers]:
        """The strata of proposed pairs of pictures, and the cell of each pair.

        There is one for each cutoff. The pairs that reach none are banded by their distance, and
        are sampled only to show what the hash alone would do, over `plain_grid`.
        """
        lines, steps = grid.shape
        missed_cutoffs = (similarity[:, None] < grid.cutoffs).sum(axis=1)
        band = np.digitize(distances, grid.scale.customary_ths[:2], right=True)
        named = np.where(missed_cutoffs == lines, lines + band, missed_cutoffs)
        traits = np.column_stack([named, grid.steps(least_th), plain_grid.steps(distances)])
        cells, cell_of_pair, counts = np.unique(
            traits, axis=0, return_inverse=True, return_counts=True
        )
        name, step, plain_step = cells.T
        entries = np.where(np.arange(lines)[:, None] < lines - name, step, steps)
        names, stratum = np.unique(name, return_inverse=True)
        groups, allocation = np.unique(_VERIFIED_ALLOCATIONS[names], return_inverse=True)
        strata = cls(
            grid=grid,
            counts=counts,
            entries=entries,
            stratum=stratum,
            names=names,
            allocation=allocation,
            tier=np.zeros_like(groups),
        )
        plain = replace(strata, grid=plain_grid, entries=plain_step[None])
        return replace(strata, plain=plain), cell_of_pair.ravel()

    @classmethod
    def of_far_pairs(
        cls, grid: Grid, similarity: Floats, *, steps: Numbers
    ) -> tuple["Strata", Numbers]:
        """The strata of pairs that look alike though their hashes differ, and the cell of each.

        They are banded by their similarity, first those beyond the plain `grid` and then the rest.
        """
        band = (similarity[:, None] < _FAR_BANDS).sum(axis=1)
        named = np.where(steps < len(grid.ths), band + len(_FAR_BANDS) + 1, band)
        cells, cell_of_pair, counts = np.unique(
            np.column_stack([named, steps]), axis=0, return_inverse=True, return_counts=True
        )
        name, step = cells.T
        names, stratum = np.unique(name, return_inverse=True)
        strata = cls(
            grid=grid,
            counts=counts,
            entries=np.tile(step, (grid.shape[0], 1)),
            stratum=stratum,
            names=names,
            allocation=np.arange(names.size),
            tier=np.zeros(names.size, np.int64),
        )
        return strata, cell_of_pair.ravel()

    @property
    def first_far_step(self) -> int:
        """The step of a plain grid from which a few labels would not meet the duplicates.

        It is the first past the customary `th` that has many pairs, or else the one past the end.
        A grid of videos has only the latter.
        """
        if self.grid.cutoffs:
            return len(self.grid.ths)
        is_past_customary = np.array(self.grid.ths) > self.grid.scale.customary
        return int(np.append(is_past_customary & (self.counts > FEW_PAIRS), True).argmax())

    @cached_property
    def similarities(self) -> Floats:
        """Under a verified rule, the middle of each cell's similarities. It is 0 below them all."""
        edges = np.array([*self.grid.cutoffs, 1])
        middles = np.append(0, (edges[:-1] + edges[1:]) / 2)
        return np.asarray(middles[(self.entries < len(self.grid.ths)).sum(axis=0)])

    @cached_property
    def searched(self) -> Mask:
        """The cells that some setting matches. A recall is about these."""
        return np.asarray(self.matches.any(axis=0))

    @cached_property
    def searched_groups(self) -> Mask:
        """The allocation groups that those cells make up."""
        return np.asarray(self.allocations @ self._matched.any(axis=0))

    @cached_property
    def matches(self) -> Mask:
        """Marks `[setting, cell]` if the setting matches the cell's pairs."""
        return self.grid.matches(self.entries)

    @cached_property
    def pairs(self) -> Numbers:
        """The pairs that each setting matches."""
        return self.matches @ self.counts

    @cached_property
    def sizes(self) -> Numbers:
        """The pairs in each stratum."""
        occupied = self.counts > 0
        return np.bincount(self.stratum[occupied], self.counts[occupied]).astype(np.int64)

    @cached_property
    def allocations(self) -> Mask:
        """Marks `[group, stratum]` if the stratum belongs to that allocation group."""
        return np.equal.outer(np.arange(self.tier.size), self.allocation)

    @cached_property
    def candidates(self) -> Numbers:
        """The settings that can be certified, by rising number of matches.

        Each matches whole strata, and stands for all the settings that match the same ones.
        """
        _, first, alike = np.unique(self._matched, axis=0, return_index=True, return_inverse=True)
        matched = self._matched[first]
        whole = ((matched == 0) | (matched == self.sizes)).all(axis=1) & matched.any(axis=1)
        order = np.lexsort((first, matched.sum(axis=1)))
        picks = [self.grid.pick(np.flatnonzero(alike == row)) for row in order if whole[row]]
        return np.array(picks, np.int64)

    @cached_property
    def covers(self) -> Mask:
        """Marks `[candidate, stratum]` if the candidate matches the stratum's pairs."""
        return self._matched[self.candidates] > 0

    @cached_property
    def drawn_sets(self) -> Mask:
        """Marks `[set, stratum]` for the sets that questions work through in rank order.

        A hash's threshold is a union of allocation groups, so it need not be listed.
        """
        return np.vstack([self.allocations, self.covers]) if self.grid.cutoffs else self.allocations

    def by_allocation(self, per_stratum: Numbers) -> NDArray[np.float64]:
        """Sums into `[candidate, group]` the strata that the two have in common."""
        return np.asarray((self.covers * per_stratum.astype(float)) @ self.allocations.T, float)

    @cached_property
    def _matched(self) -> Numbers:
        """The number of pairs that are matched, by `[setting, stratum]`."""
        occupied = np.flatnonzero(self.counts)
        pairs = np.zeros((self.names.size, len(self.matches)), np.int64)
        np.add.at(pairs, self.stratum[occupied], (self.matches * self.counts).T[occupied])
        return pairs.T
