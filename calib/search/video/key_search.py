"""Finds exactly the pairs of videos that their keys propose, without meeting the others."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Numbers, Rows, Words
from calib.core.patches.key_agreement import Proposed, Ways, proposed
from calib.core.patches.keys import KEY, RADIUS, Keys, is_outline
from calib.execution.executor import Executor
from calib.search.hamming.multi_index import MultiIndex, all_pairs, cross_pairs
from calib.search.matches import EXPECTED_LOOKUPS

# A join of more keys than this, or with more matches, is split, which bounds the memory.
_MOST_KEYS = 12_000_000
_MOST_MATCHES = 30_000_000
_MATCHES_AT_ONCE = 1_000_000
_NO_ROWS = np.empty((0, 2), np.int32)


class Candidates(NamedTuple):
    """The (i, j) rows of some pairs of videos, and the way in which each is to be compared."""

    pairs: Rows
    ways: Ways


class _Table(NamedTuple):
    """The `keys` of some `videos`, end to end. Those of the k-th begin at `starts[k]`."""

    videos: Numbers
    keys: Keys
    starts: Numbers

    @classmethod
    def of(cls, library: Sequence[Keys], videos: Numbers) -> "_Table":
        parts = [library[video] for video in videos.tolist()]
        keys = np.frombuffer(b"".join(part.data for part in parts), KEY)
        return cls(videos, keys, np.cumsum([0, *map(len, parts)]))

    def of_sort(self, *, outlines: bool) -> tuple[Rows, Words]:
        """The rows and the hashes of its outlines, or else of its patches."""
        rows = np.flatnonzero(is_outline(self.keys) == outlines).astype(np.int32)
        return rows, self.keys["hash"][rows][None]

    def owners(self) -> Rows:
        """The video that each key belongs to."""
        return np.repeat(self.videos.astype(np.int32), np.diff(self.starts))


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
        first = _Table.of(library, many)
        second = first if few is None else _Table.of(library, few)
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


def _matches(first: _Table, second: _Table, executor: Executor, *, limited: bool) -> Rows | None:
    """The rows of every two keys that match. None if they are `limited`, and too many."""
    blocks, total = [_NO_ROWS], 0
    # An outline never counts with a patch, so each sort is searched apart.
    sorts = (_near(first, second, executor, outlines=outlines) for outlines in (False, True))
    for rows in chain.from_iterable(sorts):
        blocks.append(rows)
        total += len(rows)
        if limited and total > _MOST_MATCHES:
            return None
    return np.concatenate(blocks)


def _near(first: _Table, second: _Table, executor: Executor, *, outlines: bool) -> Iterator[Rows]:
    """Blocks of the rows of the outlines that match, or else of the patches."""
    ours, our_words = first.of_sort(outlines=outlines)
    if first is second:
        for rows in all_pairs(our_words, RADIUS, executor) if ours.size else ():
            yield np.sort(ours[rows[:, :2]], axis=1)
        return
    theirs, their_words = second.of_sort(outlines=outlines)
    if ours.size and theirs.size:
        for rows in cross_pairs(our_words, their_words, radius=RADIUS, executor=executor):
            yield np.column_stack([ours[rows[:, 0]], theirs[rows[:, 1]]])


def _proposed_by(matches: Rows, first: _Table, second: _Table) -> Iterator[Proposed]:
    """What the matches propose. A pair's number has a video of each table in its two halves."""
    ours, theirs = first.owners()[matches[:, 0]], second.owners()[matches[:, 1]]
    codes = ours.astype(np.int64) << 32 | theirs
    order = np.flatnonzero(ours != theirs)
    del ours, theirs
    order = order[np.argsort(codes[order])]
    codes = codes[order]
    # Most matches are the only one of their pair, and one patch proposes nothing.
    same_as_next = codes[1:] == codes[:-1]
    kept = is_outline(first.keys)[matches[order, 0]]
    kept[1:] |= same_as_next
    kept[:-1] |= same_as_next
    codes, matches = codes[kept], matches[order[kept]]
    edges = np.unique([*codes.searchsorted(codes[::_MATCHES_AT_ONCE]), codes.size])
    for start, stop in pairwise(edges.tolist()):
        i, j = matches[start:stop].T
        yield proposed(codes[start:stop], first.keys[i], second.keys[j])


def _together(blocks: Sequence[Proposed]) -> Proposed:
    nothing = Proposed(np.empty(0, np.int64), np.empty(0, np.uint8))
    return Proposed._make(map(np.concatenate, zip(nothing, *blocks, strict=True)))
