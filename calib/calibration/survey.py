"""What can be known of a library without labels, each part computed at most once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calib.calibration.census import Census
from calib.calibration.sampling import Pool, item_keys
from calib.calibration.strata import Strata, video_names
from calib.pairs.chains import Chains, find_chains
from calib.pairs.crews import Crew
from calib.pairs.directions import Direction
from calib.pairs.grid import Grid
from calib.pairs.kernels import Rows
from calib.pairs.similarity import Reels
from calib.pairs.twins import Twins


class Survey:
    """Item i has content id `contents[i]` and `files[i]` byte-identical files.

    `near` can be read many times, and yields blocks of (s, t, cell) rows about sets of `twins`.
    """

    def __init__(
        self,
        contents: Sequence[bytes],
        files: Sequence[int],
        strata: Strata,
        near: Iterable[Rows],
        twins: Twins,
    ) -> None:
        self.contents, self.strata, self.near, self.twins = contents, strata, near, twins
        self.files = np.array(files, np.int64)
        self._pool: tuple[int, Pool] | None = None

    @classmethod
    def of_pictures(
        cls, contents: Sequence[bytes], files: Sequence[int], census: Census
    ) -> "Survey":
        near, space = census.near, census.near.space
        strata = Strata.of_pictures(census.counts, radius=near.radius, scale=space.scale)
        cells = _InCells(near, strata.grid) if space.scale.quantity else near
        return cls(contents, files, strata, cells, space.twins)

    @classmethod
    def of_videos(
        cls,
        contents: Sequence[bytes],
        files: Sequence[int],
        reels: Reels,
        direction: Direction,
        crew: Crew,
    ) -> "Survey":
        grid = Grid.of_videos(reels.bits)
        blocks = [
            (pairs, video_names(grid.entries(similarity)))
            for pairs, _, similarity in reels.matching(grid.ths, grid.cutoffs[0], direction, crew)
        ]
        pairs, named = map(np.concatenate, zip(*blocks, strict=True))
        strata, cell = Strata.of_videos(grid, named)
        near = [np.column_stack([pairs, cell.astype(np.int32)])]
        return cls(contents, files, strata, near, Twins.none(len(contents)))

    @cached_property
    def chains(self) -> Chains:
        return find_chains(self.near, self.twins, self.files, self.strata.grid, self.strata.entries)

    def pool(self, seed: int) -> Pool:
        if self._pool is None or self._pool[0] != seed:
            keys = item_keys(self.contents, seed=seed)
            self._pool = seed, Pool.gather(self.near, keys, self.strata, twins=self.twins)
        return self._pool[1]


@dataclass(frozen=True)
class _InCells:
    """Rows with the step of the grid in place of the distance."""

    near: Iterable[Rows]
    grid: Grid

    def __iter__(self) -> Iterator[Rows]:
        for block in self.near:
            yield np.column_stack([block[:, :2], self.grid.steps(block[:, 2]).astype(np.int32)])
