"""What can be known of a library without labels, each part computed at most once."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calib.search.clustering import Components, find_components
from calib.search.grid import Numbers, Setting
from calib.search.protocols import PairIndex
from calib.stats.links import Links
from calib.stats.pair_ranks import item_keys
from calib.stats.sampling import BottomK

# A setting that connects more different hashes than this is not grouped, and so not certified. So
# large a component comes from chance matches, and grouping it takes time in the square of its size.
LARGEST_COMPONENT = 20_000

# Gives a setting's links as (i, j) rows, from the number of each item's connected group.
FindLinks = Callable[[Setting, NDArray[np.int32]], Numbers]


class SamplingFrame:
    """Item i has content id `contents[i]` and `files[i]` byte-identical files.

    `near` can be read many times, and yields blocks of (s, t, cell) rows about sets of `equal`.
    """

    def __init__(
        self,
        contents: Sequence[bytes],
        files: Sequence[int],
        index: PairIndex,
        find_links: FindLinks,
    ) -> None:
        self.contents, self.equal = contents, index.equal
        self.strata, self.near = index.candidates
        self.files = np.array(files, np.int64)
        self._find_links = find_links
        self._links: dict[tuple[bytes, int], Numbers] = {}
        self._ranked: dict[int, tuple[BottomK, Links]] = {}

    @cached_property
    def components(self) -> Components:
        return find_components(
            self.near, self.equal, self.files, self.strata.grid, self.strata.entries
        )

    @cached_property
    def most_links(self) -> Numbers:
        """By setting: all but one item of each connected group. 0 if a group is too large."""
        sizes, items = map(np.bincount, self.components.groups), len(self.contents)
        most = ((items - np.count_nonzero(own)) * (own.max() <= LARGEST_COMPONENT) for own in sizes)
        return np.array(list(most))

    def ranked(self, seed: int) -> tuple[BottomK, Links]:
        """The lowest-ranked pairs and links. Those of the last few seeds are remembered."""
        if seed not in self._ranked:
            keys = item_keys(self.contents, seed=seed)
            bottom_k = BottomK.gather(self.near, keys, self.strata, equal=self.equal)
            self._ranked = dict(list(self._ranked.items())[-2:])
            self._ranked[seed] = bottom_k, Links(self.links, keys, most=self.most_links)
        return self._ranked[seed]

    def links(self, setting: int) -> Numbers:
        """The (i, j) rows that tie a file to its group's representative."""
        strata, named = self.strata, self.strata.grid.settings[setting]
        # A video joins the closest representative, and which that is depends on th.
        cells = strata.matches[setting, strata.counts > 0]
        by_th = named.cutoff and not strata.grid.two_part
        if (key := (cells.tobytes(), named.th if by_th else 0)) not in self._links:
            component = self.components.groups[setting][self.equal.of]
            self._links[key] = self._find_links(named, component)
        return self._links[key]

    def weighted_pairs(self, weights: ArrayLike) -> Numbers:
        """The pairs that each setting matches, if item i stands for `weights[i]` items."""
        weights = np.asarray(weights, float)
        held, squares = (np.bincount(self.equal.of, each) for each in (weights, weights**2))
        counts = np.zeros(self.strata.counts.size)
        for block in self.near:
            s, t, cell = block[:, :3].T
            pairs = np.where(s == t, (held[s] ** 2 - squares[s]) / 2, held[s] * held[t])
            counts += np.bincount(cell, pairs, counts.size)
        return np.asarray(self.strata.matches @ counts.astype(np.int64), np.int64)
