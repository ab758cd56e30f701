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
