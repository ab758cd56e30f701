"""Samples links: the pairs that tie a file to its group's representative.

A link is a pair, so it has that pair's rank, and one answer serves both. Each setting has other
links. They are worked out only for the settings that need them, since that takes a grouping.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers
from calib.search.matches import pair_codes
from calib.stats.pair_ranks import BOTTOM_K, ranks


@dataclass(frozen=True, eq=False)
class LowestLinks:
    """The lowest-ranked of a setting's `size` links, as the (i, j) rows of `pairs`, in order."""

    size: int
    pairs: Numbers
    sorted_codes: Numbers
    rows: Numbers  # the row of each of the sorted codes

    @classmethod
    def gather(cls, links: Numbers, keys: NDArray[np.uint64]) -> "LowestLinks":
        rank = ranks(keys[links[:, 0]], keys[links[:, 1]])
        low = np.argpartition(rank, BOTTOM_K)[:BOTTOM_K] if rank.size > BOTTOM_K else slice(None)
        lowest = links[low][np.argsort(rank[low])]
        codes = pair_codes(lowest)
        rows = np.argsort(codes)
        return cls(size=len(links), pairs=lowest, sorted_codes=codes[rows], rows=rows)

    def verdicts_by_row(self, codes: Numbers, verdicts: NDArray[np.int8]) -> NDArray[np.int8]:
        """The verdict of each row, given those of some pairs. It is 0 for the others."""
        by_row = np.zeros(len(self.pairs), np.int8)
        if by_row.size:
            places = np.minimum(self.sorted_codes.searchsorted(codes), by_row.size - 1)
            linked = self.sorted_codes[places] == codes
            by_row[self.rows[places[linked]]] = verdicts[linked]
        return by_row


class Links:
    """The links of every setting, under one set of ranks.

    `find` gives all the links of a setting, and item i has the rank key `keys[i]`. Each setting has
    at `most` so many, which is 0 for one that is too tangled to group.
    """

    def __init__(
        self, find: Callable[[int], Numbers], keys: NDArray[np.uint64], *, most: Numbers
    ) -> None:
        self.most = most
        self._find = find
        self.keys = keys
        self._lowest: dict[int, LowestLinks] = {}
        self._sorted_codes: dict[int, Numbers] = {}

    def at(self, setting: int) -> LowestLinks:
        if setting not in self._lowest:
            self._lowest[setting] = LowestLinks.gather(self._find(setting), self.keys)
        return self._lowest[setting]

    def count_among(self, setting: int, codes: Numbers) -> int:
        """How many of some distinct pairs are links of the setting, whatever their ranks."""
        if not codes.size:
            return 0
        if setting not in self._sorted_codes:
            self._sorted_codes[setting] = np.sort(pair_codes(self._find(setting)))
        links = self._sorted_codes[setting]
        return int((links.searchsorted(codes, side="right") - links.searchsorted(codes)).sum())
