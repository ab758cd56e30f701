"""What can be known of a library without labels, each part computed at most once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from calib.calibration.sampling import Pool, choose_radius, item_keys
from calib.pairs.chains import Chains, find_chains
from calib.pairs.compare import NearPairs, count_distances, to_words


class Survey:
    """Item i has content id `contents[i]`, hash `hashes[i]` and `files[i]` byte-identical files."""

    def __init__(
        self, contents: Sequence[bytes], hashes: Sequence[bytes], files: Sequence[int], *, bits: int
    ) -> None:
        self.contents = contents
        self.words = to_words(hashes)
        self.files = np.array(files, np.int64)
        self._bits = bits
        self._pool: tuple[int, Pool] | None = None

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return count_distances(self.words, bits=self._bits)

    @cached_property
    def near(self) -> NearPairs:
        return NearPairs(self.words, radius=choose_radius(self.counts, items=len(self.contents)))

    @cached_property
    def chains(self) -> Chains:
        return find_chains(self.near, self.files)

    def pool(self, seed: int) -> Pool:
        if self._pool is None or self._pool[0] != seed:
            keys = item_keys(self.contents, seed=seed)
            self._pool = seed, Pool.gather(self.near, keys, self.counts, radius=self.near.radius)
        return self._pool[1]
