"""Finds exactly the pairs of videos that their keys propose, without meeting the others."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Numbers, Rows, Words
from calib.core.patches.key_agreement import Proposed, Ways, proposed
from calib.core.patches.keys import KEY, RADIUS, SHELVES, Keys, is_outline, shelf_of
from calib.execution.executor import Executor
from calib.search.hamming.multi_index import MultiIndex, all_pairs, cross_pairs
from calib.search.matches import EXPECTED_LOOKUPS, pair_codes

# A join of more keys than this, or with more matches, is split, which bounds the memory.
_MOST_KEYS = 40_000_000
_MOST_MATCHES = 100_000_000
_MATCHES_AT_ONCE = 1_000_000
_VIDEOS_AT_ONCE = 1000
_NO_ROWS = np.empty((0, 2), np.int32)


class Candidates(NamedTuple):
    """The (i, j) rows of some pairs of videos, and the way in which each is to be compared."""

    pairs: Rows
    ways: Ways


class _Table:
    """The keys of some `videos`, end to end, so that each has a row."""

    def __init__(self, library: Sequence[Keys], videos: Numbers) -> None:
        self._videos = videos.astype(np.int32)
        self._parts = [library[video] for video in videos.tolist()]
        self.starts = np.cumsum([0, *map(len, self._parts)])

    def shelves(self) -> Iterator[tuple[Rows, Words]]:
        """The rows and the hashes of the keys on each shelf."""
        hashes = np.empty(self.starts[-1], np.uint64)
        shelves = np.empty(hashes.size, np.uint8)
        for first in range(0, len(self._parts), _VIDEOS_AT_ONCE):
            keys = _end_to_end(self._parts[first : first + _VIDEOS_AT_ONCE])
            span = slice(self.starts[first], self.starts[first] + keys.size)
            hashes[span], shelves[span] = keys["hash"], shelf_of(keys)
        for shelf in reversed(range(SHELVES)):  # the largest first, while few matches are held
            rows = np.flatnonzero(shelves == shelf).astype(np.int32)
            yield rows, hashes[rows][None]

    @cached_property
    def keys(self) -> Keys:
        return _end_to_end(self._parts)

    @cached_property
    def owners(self) -> NDArray[np.int32]:
        """The video that each key belongs to."""
        return np.repeat(self._videos, np.diff(self.starts))


def _end_to_end(parts: Sequence[Keys]) -> Keys:
    return np.frombuffer(b"".join(part.data for part in parts), KEY)


def candidates(library: Sequence[Keys], executor: Executor, new: Numbers | None) -> Candidates:
    """The proposed pairs i < j, in order. With `new`, only those that have one of these videos."""
    every = np.arange(len(library))
    found = list(_joined(library, every if new is None else new, None, executor))
    if new is not None:
        found += _joined(library, np.setdiff1d(every, new), new, executor)
    codes, ways = _together(found)
    pairs = np.sort(np.column_stack(np.divmod(codes, 1 << 32)), axis=1).astype(np.int32)
    order = np.lexsort(pairs.T[::-1])
    return Candidates(pairs[order], ways[order])


class KeyIndex:
    """An index of a library's keys, for looking up videos from outside."""

    def __init__(self, library: Sequence[Keys]) -> None:
        self._library = library
        self._starts = np.cumsum([0, *map(len, library)])
        words = np.concatenate([keys["hash"] for keys in library])[None]
        batch = words.size / len(library)
        self._hashes = MultiIndex(words, RADIUS, batch=batch, searches=EXPECTED_LOOKUPS)

    def proposed_with(self, keys: Keys) -> Proposed:
        """The library's videos that are proposed with one that has these keys."""
        blocks = (rows[:, :2] for rows in self._hashes.near(keys["hash"][None].copy()))
        rows = np.concatenate([_NO_ROWS, *blocks])
        ours, theirs = rows[np.argsort(rows[:, 1])].T
        videos = self._starts.searchsorted(theirs, "right") - 1
        places = (theirs - self._starts[videos]).tolist()
        matching = (self._library[v][k] for v, k in zip(videos.tolist(), places, strict=True))
        return proposed(videos, keys[ours], np.fromiter(matching, KEY, videos.size))


def _joined(
    library: Sequence[Keys], many: Numbers, few: Numbers | None, executor: Executor
) -> Iterator[Proposed]:
    """The proposed pairs of one of `many` videos and one of `few`, or without those, among them."""
    others = many if few is None else few
    if not (many.size and others.size) or (few is None and many.size == 1):
        return
    can_split = max(many.size, others.size) > 1
    keys = max(sum(library[video].size for video in side.tolist()) for side in (many, others))
    if keys <= _MOST_KEYS or not can_split:
        first = _Table(library, many)
        second = first if few is None else _Table(library, few)
        matches = _matches(first, second, executor, limited=can_split)
        if matches is not None:
            yield from _proposed_by(matches, first, second)
            return
        del first, second
    larger, smaller = (many, others) if many.size >= others.size else (others, many)
    left, right = np.array_split(larger, 2)
    joins = [(left, smaller), (right, smaller)]
    for one, other in [(left, None), (right, None), (left, right)] if few is None else joins:
        yield from _joined(library, one, other, executor)


def _matches(
    first: _Table, second: _Table, executor: Executor, *, limited: bool
) -> list[Numbers] | None:
    """Sorted blocks of every two keys that match. None if they are `limited`, and too many.

    A match has a row of each table in the two halves of its number.
    """
    blocks, total = [], 0
    for matches in _near(first, second, executor):
        blocks.append(np.sort(matches))
        total += matches.size
        if limited and total > _MOST_MATCHES:
            return None
    return blocks


def _near(first: _Table, second: _Table, executor: Executor) -> Iterator[Numbers]:
    """Blocks of matches, in no order. Within one table, the lower row comes first."""
    if first is second:
        for rows, words in first.shelves():
            for near in all_pairs(words, RADIUS, executor) if rows.size else ():
                yield pair_codes(rows[near[:, :2]])
        return
    for (ours, many), (theirs, few) in zip(first.shelves(), second.shelves(), strict=True):
        if ours.size and theirs.size:
            for near in cross_pairs(many, few, radius=RADIUS, executor=executor):
                yield ours[near[:, 0]].astype(np.int64) << 32 | theirs[near[:, 1]]


def _proposed_by(blocks: Sequence[Numbers], first: _Table, second: _Table) -> Iterator[Proposed]:
    """What the matches propose, for a few of the first table's videos at a time."""
    if not (total := sum(map(len, blocks))):
        return
    step = max(first.starts.size * _MATCHES_AT_ONCE // total, 1)
    edges = np.append(first.starts[:-1:step], first.starts[-1]) << 32
    cuts = np.array([block.searchsorted(edges) for block in blocks])
    for starts, stops in pairwise(cuts.T):
        parts = zip(blocks, starts, stops, strict=True)
        matches = np.concatenate([block[start:stop] for block, start, stop in parts])
        yield _proposed_among(np.sort(matches), first, second)


def _proposed_among(matches: Numbers, first: _Table, second: _Table) -> Proposed:
    """A pair's number has a video of each table in its two halves."""
    i, j = matches >> 32, matches & 0xFFFFFFFF
    ours, theirs = first.owners[i], second.owners[j]
    pairs = ours.astype(np.int64) << 32 | theirs
    order = np.flatnonzero(ours != theirs)
    order = order[np.argsort(pairs[order])]
    # Most matches are the only one of their pair, and one patch proposes nothing.
    same_as_next = np.diff(pairs[order]) == 0
    kept = is_outline(first.keys[i])[order]
    kept[1:] |= same_as_next
    kept[:-1] |= same_as_next
    order = order[kept]
    return proposed(pairs[order], first.keys[i[order]], second.keys[j[order]])


def _together(blocks: Sequence[Proposed]) -> Proposed:
    nothing = Proposed(np.empty(0, np.int64), np.empty(0, np.uint8))
    return Proposed._make(map(np.concatenate, zip(nothing, *blocks, strict=True)))
