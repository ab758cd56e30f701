"""How matches chain into connected groups at each threshold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calib.pairs import kernels
from calib.pairs.compare import NearPairs

DOMINANT_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Dominant:
    """A group that supplies over a quarter of one threshold's matches."""

    members: NDArray[np.bool_]
    share: float
    counts_without: NDArray[np.int64]  # the histogram of the other items


@dataclass(frozen=True, eq=False)
class Chains:
    """Index and key are `th`. Sizes are in files, so byte-identical copies count."""

    flagged: NDArray[np.int64]
    largest: NDArray[np.int64]
    dominant: dict[int, Dominant]


def find_chains(near: NearPairs, files: NDArray[np.int64]) -> Chains:
    """`files[i]` is the number of files that share item i's content."""
    levels, items = near.radius + 1, files.size
    groups = np.tile(np.arange(items, dtype=np.int32), (levels, 1))
    degree = np.zeros((levels, items), np.int32)
    for block in near:
        kernels.link(groups, block)
        np.add.at(degree, (block[:, 2], block[:, 0]), 1)
    kernels.accumulate_links(groups)

    flagged, largest = np.zeros((2, levels), np.int64)
    dominant: dict[int, Dominant] = {}
    distinct: list[Dominant] = []
    matches = np.zeros(items)
    for th in range(levels):
        sizes = np.bincount(groups[th], files)
        sizes[sizes < 2] = 0
        flagged[th], largest[th] = sizes.sum(), sizes.max()
        matches += degree[th]
        supplied = np.bincount(groups[th], matches)
        if supplied.max() > DOMINANT_SHARE * matches.sum():
            if degree[th].any():
                members, share = groups[th] == supplied.argmax(), supplied.max() / matches.sum()
                distinct.append(Dominant(members, share, np.zeros(levels, np.int64)))
            dominant[th] = distinct[-1]

    for block in near if distinct else ():
        for group in distinct:
            outside = ~(group.members[block[:, 0]] | group.members[block[:, 1]])
            group.counts_without[:] += np.bincount(block[outside, 2], minlength=levels)
    return Chains(flagged, largest, dominant)
