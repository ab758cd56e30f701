"""How matches chain into connected groups at each setting."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calib.pairs import kernels
from calib.pairs.grid import Entries, Grid

DOMINANT_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Dominant:
    """A group that supplies over a quarter of one setting's matches."""

    members: NDArray[np.bool_]
    share: float
    counts_without: NDArray[np.int64]  # the pairs of other items in each cell


@dataclass(frozen=True, eq=False)
class Chains:
    """Index and key are the setting. Sizes are in files, so byte-identical copies count."""

    flagged: NDArray[np.int64]
    largest: NDArray[np.int64]
    dominant: dict[int, Dominant]


def find_chains(
    near: Iterable[NDArray[np.int32]], files: NDArray[np.int64], grid: Grid, entries: Entries
) -> Chains:
    """`near` yields (i, j, cell) rows, `entries` is by cell, and item i has `files[i]` files."""
    (lines, steps), items, cells = grid.shape, files.size, entries.shape[1]
    # The extra step takes the pairs that a cutoff never matches.
    groups = np.tile(np.arange(items, dtype=np.int32), (lines, steps + 1, 1))
    degree = np.zeros(groups.shape, np.int32)
    for block in near:
        for line in range(lines):
            entry = entries[line, block[:, 2]]
            kernels.link(groups[line], block, entry)
            np.add.at(degree[line], (entry, block[:, 0]), 1)

    flagged, largest = np.zeros((2, lines * steps), np.int64)
    dominant: dict[int, Dominant] = {}
    distinct: list[Dominant] = []
    for line in range(lines):
        kernels.accumulate_links(groups[line])
        matches = np.zeros(items)
        for step in range(steps):
            setting, group = line * steps + step, groups[line, step]
            sizes = np.bincount(group, files)
            sizes[sizes < 2] = 0
            flagged[setting], largest[setting] = sizes.sum(), sizes.max()
            matches += degree[line, step]
            supplied = np.bincount(group, matches)
            if supplied.max() > DOMINANT_SHARE * matches.sum():
                if degree[line, step].any():
                    members, share = group == supplied.argmax(), supplied.max() / matches.sum()
                    distinct.append(Dominant(members, share, np.zeros(cells, np.int64)))
                dominant[setting] = distinct[-1]

    for block in near if distinct else ():
        for found in distinct:
            outside = ~(found.members[block[:, 0]] | found.members[block[:, 1]])
            found.counts_without[:] += np.bincount(block[outside, 2], minlength=cells)
    return Chains(flagged, largest, dominant)
