"""What can be known of a library without labels, each part computed at most once."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from calib.calibration.sampling import Pool, item_keys
from calib.calibration.strata import Strata, choose_radius, video_names
from calib.pairs.chains import Chains, find_chains
from calib.pairs.compare import NearPairs
from calib.pairs.directions import Direction
from calib.pairs.grid import Grid
from calib.pairs.kernels import Words
from calib.pairs.similarity import Reels


class Survey:
    """Item i has content id `contents[i]` and `files[i]` byte-identical files.

    `near` can be read many times, and yields blocks of (i, j, cell) rows.
    """

    def __init__(
        self,
        contents: Sequence[bytes],
        files: Sequence[int],
        strata: Strata,
        near: Iterable[NDArray[np.int32]],
    ) -> None:
        self.contents, self.strata, self.near = contents, strata, near
        self.files = np.array(files, np.int64)
        self._pool: tuple[int, Pool] | None = None

    @classmethod
    def of_pictures(
        cls,
        contents: Sequence[bytes],
        files: Sequence[int],
        words: Words,
        counts: NDArray[np.int64],
    ) -> "Survey":
        radius = choose_radius(counts, items=len(contents))
        strata = Strata.of_pictures(counts, radius=radius)
        return cls(contents, files, strata, NearPairs(words, radius=radius))

    @classmethod
    def of_videos(
        cls, contents: Sequence[bytes], files: Sequence[int], reels: Reels, direction: Direction
    ) -> "Survey":
        grid = Grid.of_videos(reels.bits)
        blocks = [
            (pairs, video_names(grid.entries(similarity)))
            for pairs, _, similarity in reels.matching(grid.ths, grid.cutoffs[0], direction)
        ]
        pairs, named = map(np.concatenate, zip(*blocks, strict=True))
        strata, cell = Strata.of_videos(grid, named)
        return cls(contents, files, strata, [np.column_stack([pairs, cell.astype(np.int32)])])

    @cached_property
    def chains(self) -> Chains:
        return find_chains(self.near, self.files, self.strata.grid, self.strata.entries)

    def pool(self, seed: int) -> Pool:
        if self._pool is None or self._pool[0] != seed:
            keys = item_keys(self.contents, seed=seed)
            self._pool = seed, Pool.gather(self.near, keys, self.strata)
        return self._pool[1]
