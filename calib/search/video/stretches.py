"""Works out the stretch that each of some pairs of videos share, each pair once."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from calib.core.arrays import Floats, Rows
from calib.search.cache import PairCache
from calib.search.video.videos import Batch, Videos

# The cache holds a pair's stretch in this layout, with the video of the lower key first.
STRETCHES = np.dtype([("seconds", "<f8", 4)])


def shared_stretches(
    videos: Videos, pairs: Rows, lengths: Sequence[float | None], cache: PairCache
) -> Floats:
    """The `SharedStretch` of each (i, j) row, or NaN. Item i lasts for `lengths[i]` seconds."""
    turned = cache.is_turned(pairs)
    ordered = np.where(turned[:, None], pairs[:, ::-1], pairs)
    is_known, known = cache.look_up(ordered)
    stretches = np.zeros(len(pairs), STRETCHES)
    stretches[is_known] = known
    if (lacking := ~is_known).any():
        blocks = videos.each_batch(partial(_of_batch, lengths=lengths), ordered[lacking], here=True)
        stretches["seconds"][lacking] = np.concatenate(list(blocks))
        cache.add(ordered[lacking], stretches[lacking])
    seconds = stretches["seconds"]
    return np.where(turned[:, None], np.roll(seconds, 2, axis=1), seconds)


def _of_batch(batch: Batch, *, lengths: Sequence[float | None]) -> Floats:
    frames = batch.frames()
    rows = []
    for pair in batch.pairs.tolist():
        stretch = frames.placement(*pair).stretch([lengths[item] for item in batch.items[pair]])
        rows.append(stretch or [np.nan] * 4)
    return np.array(rows)
