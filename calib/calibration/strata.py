"""Sorts a library's near pairs into the classes that sampling works with. No label affects it.

- A **cell** holds the pairs that exactly the same settings match: for hashes, one distance.
- A **band** of cells is drawn in rank order. The store remembers how far, under the band's name.
- A **zone** of bands is large enough to get labels of its own. For pictures it is one band.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.fingerprints.scales import Scale
from calib.pairs.grid import Entries, Grid

# So few pairs are quicker to label than to reason about.
FEW_PAIRS = 100

# Videos are zoned by the highest of these cutoffs that they reach, then by the th that it takes.
_TIERS = (0.2, 0.5, 0.8)
_ZONE_STEPS = (3, 5, 7)

Numbers = NDArray[np.int64]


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
    grid: Grid
    counts: Numbers  # by cell
    entries: Entries  # by cell
    band: Numbers  # by cell; meaningless for an empty one
    names: Numbers  # by band
    zone: Numbers  # by band
    tier: Numbers  # by zone; along a tier, later zones are further apart

    @classmethod
    def of_pictures(
        cls, histogram: Numbers, *, radius: int, scale: Scale | None = None
    ) -> "Strata":
        """The distances of `histogram` are bits, unless `scale` says otherwise."""
        grid = Grid.of_pictures(radius, scale or Scale(histogram.size - 1))
        # Long hashes have too many distances to label each, so neighbours share a band.
        width = 1 if grid.scale.quantity else -(-grid.scale.most // 64)
        counts = np.diff(histogram.cumsum()[list(grid.ths)], prepend=0)
        steps = np.arange(counts.size)
        nearest = np.maximum((-(-steps // width) - 1) * width + 1, 0)
        names = np.unique(nearest[counts > 0])
        band = np.minimum(np.searchsorted(names, nearest), names.size - 1)
        zones = np.arange(names.size)
        return cls(grid, counts, steps[None], band, names, zones, 0 * zones)

    @classmethod
    def of_videos(cls, grid: Grid, named: Numbers) -> tuple["Strata", Numbers]:
        """The strata of the pairs that `video_names` called `named`, and the cell of each."""
        names, cell_of_pair, counts = np.unique(named, return_inverse=True, return_counts=True)
        entries = names // 16 ** np.arange(len(grid.cutoffs))[:, None] % 16
        at_tiers = entries[[grid.cutoffs.index(cutoff) for cutoff in _TIERS]]
        tier, cells = (at_tiers < len(grid.ths)).sum(axis=0) - 1, np.arange(names.size)
        step = np.digitize(at_tiers[tier, cells], _ZONE_STEPS)
        zones, zone = np.unique(16 * tier + step, return_inverse=True)
        return cls(grid, counts, entries, cells, names, zone, zones // 16), cell_of_pair

    @cached_property
    def matches(self) -> NDArray[np.bool_]:
        """`[setting, cell]`"""
        return self.grid.matches(self.entries)

    @cached_property
    def pairs(self) -> Numbers:
        """The pairs that each setting matches."""
        return self.matches @ self.counts

    @cached_property
    def sizes(self) -> Numbers:
        """The pairs in each band."""
        occupied = self.counts > 0
        return np.bincount(self.band[occupied], self.counts[occupied]).astype(np.int64)

    @cached_property
    def zones(self) -> NDArray[np.bool_]:
        """`[zone, band]`"""
        return np.equal.outer(np.arange(self.tier.size), self.zone)

    @cached_property
    def candidates(self) -> Numbers:
        """The settings that can be certified, by rising number of matches.

        Each matches whole bands, and stands for all the settings that match the same ones.
        """
        _, first, alike = np.unique(self._matched, axis=0, return_index=True, return_inverse=True)
        matched = self._matched[first]
        whole = ((matched == 0) | (matched == self.sizes)).all(axis=1) & matched.any(axis=1)
        order = np.lexsort((first, matched.sum(axis=1)))
        picks = [self.grid.pick(np.flatnonzero(alike == kind)) for kind in order if whole[kind]]
        return np.array(picks, np.int64)

    @cached_property
    def covers(self) -> NDArray[np.bool_]:
        """`[candidate, band]`"""
        return self._matched[self.candidates] > 0

    @cached_property
    def drawn_sets(self) -> NDArray[np.bool_]:
        """`[set, band]` for the sets that questions work through in rank order.

        A threshold for pictures is a union of zones, so it need not be listed.
        """
        return np.vstack([self.zones, self.covers]) if self.grid.cutoffs else self.zones

    def by_zone(self, per_band: Numbers) -> NDArray[np.float64]:
        """`[candidate, zone]`: the sums over the bands that the two have in common."""
        return np.asarray((self.covers * per_band.astype(float)) @ self.zones.T, float)

    @cached_property
    def _matched(self) -> Numbers:
        """Pairs, by `[setting, band]`."""
        occupied = np.flatnonzero(self.counts)
        pairs = np.zeros((self.names.size, len(self.matches)), np.int64)
        np.add.at(pairs, self.band[occupied], (self.matches * self.counts).T[occupied])
        return pairs.T
