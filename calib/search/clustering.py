"""Groups of matching items: connected components, and clusters around leaders."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers, Rows, Words
from calib.core.compiling import compiled, ones
from calib.execution.executor import in_threads
from calib.search.equal_hashes import EqualHashes
from calib.search.grid import Entries, Grid
from calib.search.matches import Neighbours

DOMINANT_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Dominant:
    """A group that supplies over a quarter of one setting's matches."""

    members: NDArray[np.bool_]
    share: float
    counts_without: Numbers  # the pairs of other items in each cell


@dataclass(frozen=True, eq=False)
class Components:
    """Index and key are the setting. Sizes are in files, so byte-identical copies count.

    `groups` has the number of the connected group of each set of equal hashes.
    """

    groups: list[NDArray[np.int32]]
    flagged: Numbers
    largest: Numbers
    dominant: dict[int, Dominant]

    def to_arrays(self) -> list[NDArray[Any]]:
        parts: list[Any] = [
            np.array(self.groups),
            self.flagged,
            self.largest,
            np.array([*self.dominant], int),
        ]
        return parts + [
            np.asarray(part) for own in self.dominant.values() for part in vars(own).values()
        ]

    @classmethod
    def from_arrays(cls, arrays: Sequence[NDArray[Any]]) -> "Components":
        groups, flagged, largest, settings, *rest = arrays
        found = map(Dominant, rest[::3], map(float, rest[1::3]), rest[2::3])
        return cls(list(groups), flagged, largest, dict(zip(settings.tolist(), found, strict=True)))


def connect(near: Iterable[Rows], equal: EqualHashes) -> NDArray[np.int32]:
    """The number of each item's connected group."""
    groups = np.arange(equal.sizes.size, dtype=np.int32)[None]
    for block in near:
        _link_all(groups[0], block)
    _accumulate_links(groups)
    return groups.take(equal.of)


def find_components(
    near: Iterable[Rows], equal: EqualHashes, files: Numbers, grid: Grid, entries: Entries
) -> Components:
    """`near` yields (s, t, cell) rows, `entries` is by cell, and item i has `files[i]` files."""
    held = np.bincount(equal.of, files).astype(np.int64)
    (lines, steps), sets = grid.shape, held.size
    # The extra step takes the pairs that a cutoff never matches.
    groups = np.tile(np.arange(sets, dtype=np.int32), (lines, steps + 1, 1))
    degree = np.zeros(groups.shape, np.int64)
    for block, weights in in_threads(lambda own: (own, equal.weights(own)), near):
        for line in range(lines):
            _link(groups[line], block, entries[line], degree[line], weights)

    flagged, largest = np.zeros((2, lines * steps), np.int64)
    distinct: list[tuple[NDArray[np.bool_], float]] = []
    dominated: dict[int, int] = {}
    for line in range(lines):
        _accumulate_links(groups[line])
        matches = np.zeros(sets, np.int64)
        for step in range(steps):
            setting, group = line * steps + step, groups[line, step]
            flagged[setting], largest[setting], top, share = _summary(
                group, held, matches, degree[line, step]
            )
            if share > DOMINANT_SHARE:
                if degree[line, step].any():
                    distinct.append((group == top, share))
                dominated[setting] = len(distinct) - 1
    by_setting = [groups[line, step] for line in range(lines) for step in range(steps)]
    if not distinct:
        return Components(by_setting, flagged, largest, {})

    inside = np.column_stack([members for members, _ in distinct])
    cells = entries.shape[1]
    outside = in_threads(lambda own: _count_outside(inside, own, equal.weights(own), cells), near)
    without = sum(outside, np.zeros((cells, len(distinct)), np.int64))
    found = [
        Dominant(members[equal.of], share, counts)
        for (members, share), counts in zip(distinct, without.T, strict=True)
    ]
    dominant = {setting: found[n] for setting, n in dominated.items()}
    return Components(by_setting, flagged, largest, dominant)


@compiled
def _summary(
    group: NDArray[np.int32], held: Numbers, matches: Numbers, added: Numbers
) -> tuple[int, int, int, float]:
    """The files in groups, those in the largest, the group with most matches, and its share.

    Set s has `held[s]` files and `matches[s]` matches, once the `added` ones are put in.
    """
    totals = np.zeros((group.size, 2), np.int64)
    for s in range(group.size):
        matches[s] += added[s]
        totals[group[s], 0] += held[s]
        totals[group[s], 1] += matches[s]
    flagged = largest = top = every = 0
    for own in range(group.size):
        files = totals[own, 0] * (totals[own, 0] > 1)
        flagged, largest, every = flagged + files, max(largest, files), every + totals[own, 1]
        if totals[own, 1] > totals[top, 1]:
            top = own
    return flagged, largest, top, totals[top, 1] / every if every else 0.0


@compiled
def _count_outside(inside: NDArray[np.bool_], rows: Rows, weights: Numbers, cells: int) -> Numbers:
    """`[cell, group]` has the pairs with neither end `inside[set, group]`."""
    counts = np.zeros((cells, inside.shape[1]), np.int64)
    for k in range(len(rows)):
        s, t, cell = rows[k, 0], rows[k, 1], rows[k, 2]
        for group in range(inside.shape[1]):
            counts[cell, group] += weights[k] * (not (inside[s, group] | inside[t, group]))
    return counts


@compiled
def _unite(parent: NDArray[np.int32], a: int, b: int) -> None:
    """Rem's union-find. No item's parent comes after it."""
    while parent[a] != parent[b]:
        if parent[a] < parent[b]:
            a, b = b, a
        above = parent[a]
        parent[a], a = parent[b], above


@compiled
def _link(
    parents: NDArray[np.int32], rows: Rows, steps: Numbers, degree: Numbers, weights: Numbers
) -> None:
    """Adds each pair to `parents`, one union-find for each step of th, at the step of its cell."""
    for k in range(len(rows)):
        step = steps[rows[k, 2]]
        _unite(parents[step], rows[k, 0], rows[k, 1])
        degree[step, rows[k, 0]] += weights[k]


@compiled
def _link_all(parent: NDArray[np.int32], pairs: NDArray[np.int32]) -> None:
    for k in range(len(pairs)):
        _unite(parent, pairs[k, 0], pairs[k, 1])


@compiled
def _accumulate_links(parents: NDArray[np.int32]) -> None:
    """Turns those union-finds into groups: `parents[th, i]` becomes i's group at `th`."""
    for th in range(parents.shape[0]):
        if th:
            for item in range(parents.shape[1]):
                _unite(parents[th], item, parents[th - 1, item])
        for item in range(parents.shape[1]):
            parents[th, item] = parents[th, parents[th, item]]


@compiled
def couples_and_rest(component: NDArray[np.int32]) -> tuple[Numbers, Numbers]:
    """The (i, j) rows of the connected groups that have two items, and the items of larger ones."""
    tally = np.zeros((component.size, 2), np.int32)  # each group's size, and its last item
    for item in range(component.size):
        tally[component[item], 0] += 1
        tally[component[item], 1] = item
    couples, rest = np.empty((component.size // 2, 2), np.int64), np.empty(component.size, np.int64)
    coupled = others = 0
    for item in range(component.size):
        size, last = tally[component[item], 0], tally[component[item], 1]
        if size == 2 and item != last:
            couples[coupled, 0], couples[coupled, 1] = item, last
            coupled += 1
        elif size > 2:
            rest[others] = item
            others += 1
    return couples[:coupled], rest[:others]


def leader_clustering(
    ranked: Sequence[int],
    component: Sequence[int],
    match: Callable[[int, Numbers], Neighbours],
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


@compiled
def hash_leaders(words: Words, ranked: Numbers, component: NDArray[np.int32], th: int) -> Numbers:
    """The same for plain hashes and no `apart`, as (follower, leader) rows, and far faster.

    `ranked` has one component after another.
    """
    ties, tied = np.empty((ranked.size, 2), np.int64), 0
    leaders, count = np.empty(ranked.size, np.int64), 0
    for item in ranked:
        if count and component[leaders[0]] != component[item]:
            count = 0
        least = th + 1
        for k in range(count):
            apart = 0
            for w in range(len(words)):
                apart += ones(words[w, item] ^ words[w, leaders[k]])
            if apart < least:
                least, ties[tied, 0], ties[tied, 1] = apart, item, leaders[k]
        if least <= th:
            tied += 1
        else:
            leaders[count], count = item, count + 1
    return ties[:tied]
