"""Groups of matching items: connected components, and clusters around leaders."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers, Rows, Words
from calib.core.kernels import kernel, ones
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
    """The connected groups at each setting of a grid, by the setting's number.

    `groups` has the number of the group of each set of equal hashes. `flagged` counts the files in
    any group, and `largest` those in the largest. Byte-identical copies count as files.
    """

    groups: list[NDArray[np.int32]]
    flagged: Numbers
    largest: Numbers
    dominant: dict[int, Dominant]

    def to_arrays(self) -> list[NDArray[Any]]:
        """Pack them for the cache: four arrays, and three more for each dominant group."""
        arrays: list[NDArray[Any]] = [
            np.array(self.groups),
            self.flagged,
            self.largest,
            np.array([*self.dominant], int),
        ]
        for group in self.dominant.values():
            arrays += [group.members, np.array(group.share), group.counts_without]
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Sequence[NDArray[Any]]) -> "Components":
        """Unpack what `to_arrays` gave."""
        groups, flagged, largest, settings, *rest = arrays
        found = map(Dominant, rest[::3], map(float, rest[1::3]), rest[2::3])
        dominant = dict(zip(settings.tolist(), found, strict=True))
        return cls(list(groups), flagged=flagged, largest=largest, dominant=dominant)


class Followers(NamedTuple):
    """The (follower, leader) rows of the items that are put under another, and their measures."""

    pairs: Numbers
    measures: list[list[float]]


def connect(near: Iterable[Rows], equal: EqualHashes) -> NDArray[np.int32]:
    """Return the number of each item's connected group, given blocks of matching sets."""
    groups = np.arange(equal.sizes.size, dtype=np.int32)[None]
    for block in near:
        _link_all(groups[0], block)
    _accumulate_links(groups)
    return groups.take(equal.of)


def find_components(
    near: Iterable[Rows],
    equal: EqualHashes,
    files: Numbers,
    grid: Grid,
    entries: Entries,
    *,
    pairs: float = math.inf,
) -> Components:
    """Find the connected groups at every setting of the grid.

    `near` yields (s, t, cell) rows, `entries` is by cell, and item i has `files[i]` files. To
    know the number of `pairs` that the rows stand for saves memory.
    """
    files_in_set = np.bincount(equal.of, files).astype(np.int64)
    sets = files_in_set.size
    lines, steps = grid.shape
    # The extra step takes the pairs that a cutoff never matches.
    groups = np.tile(np.arange(sets, dtype=np.int32), (lines, steps + 1, 1))
    # [line, step, set]: the pairs that begin to match there, counted at their first set.
    added = np.zeros(groups.shape, np.uint32 if pairs < 2**32 else np.int64)
    with ThreadPoolExecutor(1) as beside:
        for block in near:
            adding = beside.submit(_add_matches, added, block, entries, equal.weights(block))
            _link(groups, block, entries)
            adding.result()

    flagged, largest = np.zeros((2, lines * steps), np.int64)
    # Settings that match alike share a dominant group, and `dominated` has its place in this list.
    distinct: list[tuple[NDArray[np.bool_], float]] = []
    dominated: dict[int, int] = {}
    for line in range(lines):
        _accumulate_links(groups[line])
        matches = np.zeros(sets, np.int64)
        for step in range(steps):
            setting = line * steps + step
            group = groups[line, step]
            flagged[setting], largest[setting], top, share = _summary(
                group, files_in_set, matches=matches, added=added[line, step]
            )
            if share > DOMINANT_SHARE:
                if added[line, step].any():
                    distinct.append((group == top, share))
                dominated[setting] = len(distinct) - 1
    del added
    found = _dominant_groups(distinct, near, equal, cells=entries.shape[1])
    return Components(
        groups=[groups[line, step] for line in range(lines) for step in range(steps)],
        flagged=flagged,
        largest=largest,
        dominant={setting: found[place] for setting, place in dominated.items()},
    )


def _dominant_groups(
    groups: Sequence[tuple[NDArray[np.bool_], float]],
    near: Iterable[Rows],
    equal: EqualHashes,
    *,
    cells: int,
) -> list[Dominant]:
    """Count the pairs outside each group, which is given by a mask of its sets and its share."""
    if not groups:
        return []
    # The groups are counted four at a time. Bit b of `inside[set, n]` is for group 4n + b.
    inside = np.zeros((equal.several.size, math.ceil(len(groups) / 4)), np.uint8)
    for number, (members, _) in enumerate(groups):
        inside[:, number // 4] |= members.view(np.uint8) << number % 4

    def count(rows: Rows) -> Numbers:
        return _count_by_groups(inside, rows, weights=equal.weights(rows), cells=cells)

    by_bits = sum(in_threads(count, near), np.zeros((cells, inside.shape[1], 16), np.int64))
    is_outside = np.arange(16)[:, None] >> np.arange(4) & 1 == 0
    without = (by_bits @ is_outside).reshape(cells, -1)[:, : len(groups)]
    return [
        Dominant(members[equal.of], share, counts)
        for (members, share), counts in zip(groups, without.T, strict=True)
    ]


def _summary(
    group: NDArray[np.int32], files: Numbers, matches: Numbers, added: Numbers
) -> tuple[int, int, int, float]:
    """Return the files in groups, those in the largest, the group with most matches, and its share.

    Set s has `files[s]` files. Its `added[s]` matches are first added to `matches[s]`, in place.
    """
    matches += added
    sizes = np.bincount(group, files)
    sizes = sizes[sizes > 1]
    totals = np.bincount(group, matches, minlength=1)
    top = int(totals.argmax())
    return int(sizes.sum()), int(sizes.max(initial=0)), top, totals[top] / max(totals.sum(), 1)


@kernel(lambda inside, rows, **_: len(rows) * inside.shape[1])
def _count_by_groups(
    inside: NDArray[np.uint8], rows: Rows, weights: Numbers, cells: int
) -> Numbers:
    """Count the pairs as `[cell, n, bits]`, by the bits of `inside[set, n]` that either end has."""
    counts = np.zeros((cells, inside.shape[1], 16), np.int64)
    for k in range(len(rows)):
        s, t, cell = rows[k, 0], rows[k, 1], rows[k, 2]
        for n in range(inside.shape[1]):
            counts[cell, n, inside[s, n] | inside[t, n]] += weights[k]
    return counts


def _unite(parents: NDArray[np.int32], forest: int, a: int, b: int) -> None:
    """Join two items' groups in `parents[forest]`, by Rem's union-find.

    No item's parent comes after it.
    """
    while parents[forest, a] != parents[forest, b]:
        if parents[forest, a] < parents[forest, b]:
            a, b = b, a
        above = parents[forest, a]
        parents[forest, a] = parents[forest, b]
        a = above


@kernel(lambda rows, entries, **_: 2 * len(rows) * len(entries))
def _link(parents: NDArray[np.int32], rows: Rows, entries: Entries) -> None:
    """Adds each pair to `parents[line, step]`, a union-find, at the step of its cell."""
    for line in range(len(entries)):
        forests = parents[line]
        for k in range(len(rows)):
            _unite(forests, entries[line, rows[k, 2]], rows[k, 0], rows[k, 1])


@kernel(lambda rows, entries, **_: len(rows) * len(entries))
def _add_matches(added: Numbers, rows: Rows, entries: Entries, weights: Numbers) -> None:
    """Counts each row's pairs in `added[line, step, set]`, by its cell and its first set."""
    for line in range(len(entries)):
        for k in range(len(rows)):
            added[line, entries[line, rows[k, 2]], rows[k, 0]] += weights[k]


@kernel(lambda pairs, **_: 2 * len(pairs))
def _link_all(parent: NDArray[np.int32], pairs: NDArray[np.int32]) -> None:
    parents = parent[None]
    for k in range(len(pairs)):
        _unite(parents, 0, pairs[k, 0], pairs[k, 1])


def _accumulate_links(parents: NDArray[np.int32]) -> None:
    """Turns those union-finds into groups: `parents[th, i]` becomes i's group at `th`."""
    items = np.arange(parents.shape[1], dtype=np.int32)
    groups = items.copy()
    for parent in parents:
        linked = items[parent != items]
        _link_all(groups, np.column_stack([linked, parent[linked]]))
        below = np.flatnonzero(groups != items)
        while below.size:  # each round halves the way from an item to the first of its group
            above = groups[below]
            groups[below] = further = groups[above]
            below = below[further != above]
        parent[:] = groups


def couples_and_rest(component: NDArray[np.int32]) -> tuple[Numbers, Numbers]:
    """Return the (i, j) rows of the connected groups of two, and the items of larger ones."""
    sizes = np.bincount(component).clip(max=3).astype(np.uint8).take(component)
    coupled = np.flatnonzero(sizes == 2)
    groups = component[coupled]
    last = np.zeros(component.size, np.int32)
    np.maximum.at(last, groups, coupled.astype(np.int32))
    partners = last[groups]
    is_first = coupled < partners
    return np.column_stack([coupled[is_first], partners[is_first]]), np.flatnonzero(sizes > 2)


def leader_clustering(
    ranked: Sequence[int],
    component: Sequence[int],
    match: Callable[[int, Numbers], Neighbours],
    *,
    identical: float,
    apart: Iterable[tuple[int, int]],
) -> dict[int, tuple[int, list[float]]]:
    """Put the items under leaders. Return each follower's leader, and their measures.

    From the best of `ranked` on, each item follows the leader that it matches most closely, or
    else becomes a leader. No group gets both items of a pair in `apart`. An item is compared only
    with the leaders of its own `component`, so no list of pairs is needed.
    """
    kept_apart = defaultdict(list)
    for a, b in apart:
        kept_apart[a].append(b)
        kept_apart[b].append(a)
    ties: dict[int, tuple[int, list[float]]] = {}
    leaders = np.empty(len(ranked), np.int64)  # the first `count` are this component's
    count = 0
    for item in sorted(ranked, key=component.__getitem__):
        if not count or component[leaders[0]] != component[item]:
            leaders[0] = item
            count = 1
            continue
        options, measures = match(item, leaders[:count])
        if item in kept_apart:
            closed = [ties[other][0] if other in ties else other for other in kept_apart[item]]
            allowed = ~np.isin(options, closed)
            options, measures = options[allowed], measures[allowed]
        if options.size:
            closest = abs(measures[:, 0] - identical).argmin()
            ties[item] = int(options[closest]), measures[closest].tolist()
        else:
            leaders[count] = item
            count += 1
    return ties


def hash_followers(
    words: Words, ranked: Numbers, component: NDArray[np.int32], th: int
) -> Followers:
    """Do `leader_clustering` far faster, for plain hashes of which none must stay apart."""
    by_component = ranked[np.argsort(component[ranked], kind="stable")]
    pairs = _hash_leaders(words, by_component, component, th)
    distances = np.bitwise_count(words[:, pairs[:, 0]] ^ words[:, pairs[:, 1]]).sum(axis=0)
    return Followers(pairs, distances[:, None].tolist())


def _pairs_within(component: NDArray[np.int32]) -> int:
    return int(np.square(np.bincount(component)).sum()) // 2


@kernel(lambda words, ranked, component, **_: len(words) * _pairs_within(component[ranked]))
def _hash_leaders(words: Words, ranked: Numbers, component: NDArray[np.int32], th: int) -> Numbers:
    """Give the (follower, leader) rows. `ranked` has one component after another."""
    ties = np.empty((ranked.size, 2), np.int64)
    leaders = np.empty(ranked.size, np.int64)
    # The leaders' hashes lie side by side, to be read quickly.
    leader_words = np.empty((len(words), ranked.size), np.uint64)
    tied = count = 0
    for item in ranked:
        if count and component[leaders[0]] != component[item]:
            count = 0
        least = th + 1
        first_word = words[0, item]
        for k in range(count):
            apart = ones(first_word ^ leader_words[0, k])
            if apart >= least:
                continue
            for w in range(1, len(words)):
                apart += ones(words[w, item] ^ leader_words[w, k])
            if apart < least:
                least = apart
                ties[tied, 0] = item
                ties[tied, 1] = leaders[k]
        if least <= th:
            tied += 1
        else:
            leaders[count] = item
            for w in range(len(words)):
                leader_words[w, count] = words[w, item]
            count += 1
    return ties[:tied]
