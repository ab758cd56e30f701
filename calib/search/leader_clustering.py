"""Gathers matching items around leaders, so that groups cannot chain."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from calib.search.matches import Neighbours


def leader_clustering(
    ranked: Sequence[int],
    component: Sequence[int],
    match: Callable[[int, NDArray[np.int64]], Neighbours],
    *,
    identical: float,
    apart: Iterable[tuple[int, int]],
) -> dict[int, tuple[int, list[float]]]:
    """For each follower, its leader and their measures.

    From the best of `ranked` on, each item follows the leader that it matches most closely, or
    else becomes a leader. No group gets both items of a pair in `apart`. An item is compared only
    with the leaders of its own `component`, so no list of pairs is needed.
    """
    shunned = defaultdict(list)
    for a, b in apart:
        shunned[a].append(b)
        shunned[b].append(a)
    ties: dict[int, tuple[int, list[float]]] = {}
    leaders, count = np.empty(len(ranked), np.int64), 0
    for item in sorted(ranked, key=component.__getitem__):
        if count and component[leaders[0]] != component[item]:
            count = 0
        options, measures = match(item, leaders[:count])
        if item in shunned:
            closed = [ties[other][0] if other in ties else other for other in shunned[item]]
            open_to_it = ~np.isin(options, closed)
            options, measures = options[open_to_it], measures[open_to_it]
        if options.size:
            closest = abs(measures[:, 0] - identical).argmin()
            ties[item] = int(options[closest]), measures[closest].tolist()
        else:
            leaders[count], count = item, count + 1
    return ties
