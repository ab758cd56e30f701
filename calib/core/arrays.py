"""Names for the kinds of array that recur throughout calib."""

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
# Hashes for compiled loops: `words[w, i]` is word w of item i.
Words = NDArray[np.uint64]
# One row for each pair: its two items, and then anything that is known of it.
Rows = NDArray[np.int32]


def stable_order(keys: NDArray[np.uint64]) -> Numbers:
    """A stable `argsort`. numpy sorts values far faster, so a key's low bits carry its place."""
    low = np.uint64(2 ** keys.size.bit_length() - 1)
    order = (np.sort(keys & ~low | np.arange(keys.size, dtype=np.uint64)) & low).astype(np.int64)
    return np.asarray(order[np.argsort(keys[order], kind="stable")])
