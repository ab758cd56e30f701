"""Gathers matching items around leaders, so that groups cannot chain."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray


def follow_leaders(
    pairs: NDArray[Any], gaps: NDArray[Any], *, apart: Iterable[tuple[int, int]]
) -> dict[int, int]:
    """For each follower, the row of `pairs` that ties it to its leader.

    Items are numbered from the best. In that order, each follows the leader that it matches with
    the least gap, or else becomes a leader. No group gets both items of a pair in `apart`.
    """
    shunned = defaultdict(list)
    for pair in apart:
        shunned[max(pair)].append(min(pair))
    better, worse = pairs.min(axis=1), pairs.max(axis=1)
    order = np.lexsort((better, gaps, worse))
    edges = np.flatnonzero(np.diff(worse[order], prepend=-1, append=-1))
    leader, ties = np.arange(worse.max(initial=0) + 1), {}
    for start, stop in pairwise(edges.tolist()):
        rows = order[start:stop]
        item, options = int(worse[rows[0]]), better[rows]
        open_to_it = leader[options] == options
        if item in shunned:
            open_to_it &= ~np.isin(options, leader[shunned[item]])
        if open_to_it[first := open_to_it.argmax()]:
            leader[item], ties[item] = options[first], int(rows[first])
    return ties
