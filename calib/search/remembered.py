"""Keeps the comparisons of pictures between commands, and then compares only the new ones.

What is kept names the fingerprints that it is about, so it cannot be stale: it is true of those,
and says nothing of any others.
"""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Protocol

import numpy as np

from calib.core.arrays import Floats, Numbers, Rows, Words
from calib.core.compiling import compiled
from calib.search.distance_counts import DistanceIndex, room_for
from calib.search.equal_hashes import EqualHashes, first_alike
from calib.search.matches import Neighbours
from calib.search.protocols import Slot

_BLOCK_ROWS = 1_000_000
# With a larger share of new ones, comparing all is as quick.
MOST_NEW = 0.2


class Extensible(DistanceIndex, Protocol):
    @property
    def keys(self) -> Words:
        """For each set, words that stand for its fingerprint."""

    def count_with(self, items: Numbers) -> Numbers:
        """As `count`, for the pairs that have at least one of the `items`."""

    def near_sets(self, sets: Numbers, radius: int) -> Iterator[Rows]:
        """As `between_sets`, for the pairs that have at least one of the `sets`."""


def digests(values: Iterable[bytes]) -> Words:
    """Keys for fingerprints that are too long to be their own."""
    joined = b"".join(hashlib.sha256(value).digest()[:16] for value in values)
    return np.frombuffer(joined, np.uint64).reshape(-1, 2).T.copy()


def renumbered(then: Words, now: Words) -> tuple[Numbers, Numbers]:
    """Where each earlier key is now, or -1; and where the new ones are. Neither has any twice."""
    size = now.shape[1]
    if np.array_equal(then, now):
        return np.arange(size), np.arange(0)
    if len(then) != len(now):
        return np.full(then.shape[1], -1), np.arange(size)
    places, new = first_alike(np.hstack([now, then]))[size:], np.ones(size + 1, bool)
    places[places >= size] = -1
    new[places] = False
    return places, np.flatnonzero(new[:-1])


class RememberedIndex:
    """A `DistanceIndex` that gives what `index` does. Without a `slot` it keeps nothing.

    Only the order of its rows may differ.
    """

    def __init__(self, index: Extensible, slot: Slot | None) -> None:
        self._index, self._slot, self.scale = index, slot, index.scale
        self._samples: dict[bool, Floats] = {}

    def __len__(self) -> int:
        return len(self._index)

    @property
    def equal(self) -> EqualHashes:
        return self._index.equal

    @property
    def countable(self) -> bool:
        return self._index.countable

    def count(self) -> Numbers:
        if self._slot is None:
            return self._index.count()
        slot, equal, counts = self._slot.part("counts"), self.equal, None
        if stored := slot.get():
            keys, sizes, before = stored
            places, counted = renumbered(keys, self._index.keys)[0], 0 * equal.sizes
            counted[places] = sizes
            # The distances of a picture that has gone can no longer be taken out.
            if (places >= 0).all() and (counted <= equal.sizes).all():
                sets = equal.of[equal.members]
                new = equal.members[np.arange(len(self)) - equal.starts[sets] >= counted[sets]]
                if not new.size:
                    return before
                counts = before + self._index.count_with(new)
        counts = self._index.count() if counts is None else counts
        slot.put(self._index.keys, equal.sizes, counts)
        return counts

    def sample(self, *, distinct: bool) -> Floats:
        distinct &= self.equal.sizes.size < len(self)
        if distinct not in self._samples:
            slot = self._slot and self._slot.part(f"sample {distinct}")
            if slot and (stored := slot.get()) and stored[0] == self._digest:
                return stored[1]
            self._samples[distinct] = self._index.sample(distinct=distinct)
            if slot:
                slot.put(np.array(self._digest), self._samples[distinct])
        return self._samples[distinct]

    def between_sets(self, radius: int) -> Iterator[Rows]:
        slot, blocks, reach = self._slot and self._slot.part("pairs"), None, radius
        if slot and (stored := slot.get()) and stored[1] >= radius:
            keys, then, rows = stored
            if np.array_equal(keys, self._index.keys):
                yield from _blocks(rows, radius)
                return
            places, new = renumbered(keys, self._index.keys)
            if new.size <= MOST_NEW * self.equal.sizes.size:
                kept, reach = _moved(rows, places.astype(np.int32)), int(then)
                blocks = chain([kept], self._index.near_sets(new, reach) if new.size else ())
        found, held, room = blocks or self._index.between_sets(radius), [], room_for(len(self))
        for block in found:
            held.append(block)
            if (room := room - len(block)) < 0:  # too many to keep
                yield from (own[own[:, 2] <= radius] for own in chain(held, found))
                return
        rows = np.concatenate([np.empty((0, 3), np.int32), *held])
        del held
        if slot:
            slot.put(self._index.keys, np.array(reach), rows)
        yield from _blocks(rows, radius)

    def near_item(self, item: int, others: Numbers, th: int) -> Neighbours:
        return self._index.near_item(item, others, th)

    def near_new(self, value: bytes, th: int) -> Neighbours:
        return self._index.near_new(value, th)

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self._index.keys.tobytes() + self.equal.of.tobytes()).hexdigest()


@compiled
def _moved(rows: Rows, places: Rows) -> Rows:
    """With the sets' new numbers, less those that have gone."""
    kept = 0
    for k in range(len(rows)):
        s, t = places[rows[k, 0]], places[rows[k, 1]]
        rows[kept, 0], rows[kept, 1], rows[kept, 2] = s, t, rows[k, 2]
        kept += s >= 0 and t >= 0
    return rows[:kept]


def _blocks(rows: Rows, radius: int) -> Iterator[Rows]:
    for start in range(0, len(rows) or 1, _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        yield block if (near := block[:, 2] <= radius).all() else block[near]
