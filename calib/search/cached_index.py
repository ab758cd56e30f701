"""Puts the cache in front of an index of distances."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers, Rows, Words
from calib.search.cache import CacheEntry, SearchCache, renumbered
from calib.search.distance_counts import DistanceIndex, room_for
from calib.search.equal_hashes import EqualHashes
from calib.search.matches import Neighbours

_BLOCK_ROWS = 250_000


class Extensible(DistanceIndex, Protocol):
    """An index that can search for some of its items alone."""

    @property
    def keys(self) -> Words:
        """For each set of equal fingerprints, words that stand for it."""

    def count_with(self, items: Numbers) -> Numbers:
        """As `count`, for the pairs that have at least one of the `items`."""

    def near_sets(self, sets: Numbers, radius: int) -> Iterator[Rows]:
        """As `between_sets`, for the pairs that have at least one of the `sets`."""


class CachedIndex:
    """A `DistanceIndex` that gives what `index` does. Only the order of its rows may differ."""

    def __init__(self, index: Extensible, cache: CacheEntry) -> None:
        self._index = index
        self._cache = cache
        self._remembered: dict[str, NDArray[Any]] = {}
        self.scale = index.scale

    def __len__(self) -> int:
        return len(self._index)

    @property
    def equal(self) -> EqualHashes:
        return self._index.equal

    @property
    def countable(self) -> bool:
        return self._index.countable

    def count(self) -> Numbers:
        if self._cache.store is None:
            return self._index.count()
        entry = self._cache.part("counts")
        stored = entry.get()
        new = self._uncounted(*stored[:2]) if stored else None
        if stored is None or new is None:
            counts = self._index.count()
        elif new.size:
            counts = stored[2] + self._index.count_with(new)
        else:
            return stored[2]
        entry.put(self._index.keys, self.equal.sizes, counts)
        return counts

    def sample(self, *, distinct: bool) -> Floats:
        distinct &= self.equal.sizes.size < len(self)
        return self.remembered(f"sample {distinct}", lambda: self._index.sample(distinct=distinct))

    def remembered(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """Keep an array that follows from the fingerprints alone, until any of those changes."""
        if name not in self._remembered:
            entry = self._cache.part(name)
            if (stored := entry.get()) and stored[0] == self._digest:
                self._remembered[name] = stored[1]
            else:
                self._remembered[name] = compute()
                if entry.store:
                    entry.put(np.array(self._digest), self._remembered[name])
        return self._remembered[name]

    def between_sets(self, radius: int) -> Iterator[Rows]:
        cache = SearchCache(self._cache.part("pairs"), self._index.keys)
        known = cache.load_to_extend()
        if known is None or known.radius < radius:
            return self._saving(cache, self._index.between_sets(radius), radius, wanted=radius)
        if known.current:
            return _blocks(known.rows, radius)
        added = self._index.near_sets(known.new, known.radius) if known.new.size else ()
        return self._saving(cache, chain([known.rows], added), known.radius, wanted=radius)

    def near_item(self, item: int, others: Numbers, th: int) -> Neighbours:
        return self._index.near_item(item, others, th)

    def near_new(self, value: bytes, th: int) -> Neighbours:
        return self._index.near_new(value, th)

    def _uncounted(self, earlier_keys: Words, earlier_sizes: Numbers) -> Numbers | None:
        """The items that earlier counts lack. None if one has gone, which cannot be taken out."""
        equal = self.equal
        places, _ = renumbered(earlier_keys, self._index.keys)
        counted = np.zeros_like(equal.sizes)
        counted[places] = earlier_sizes
        if (places < 0).any() or (counted > equal.sizes).any():
            return None
        sets = equal.of[equal.members]
        place_in_set = np.arange(len(self)) - equal.starts[sets]
        return np.asarray(equal.members[place_in_set >= counted[sets]])

    def _saving(
        self, cache: SearchCache, found: Iterable[Rows], radius: int, *, wanted: int
    ) -> Iterator[Rows]:
        """Saves the rows `found` within `radius`, if they fit, and gives those within `wanted`."""
        found = iter(found)
        held = bytearray()  # it grows in place, so that no row is in memory twice
        room = room_for(len(self))
        for block in found:
            held += np.asarray(block, np.int32).tobytes()
            room -= len(block)
            if room < 0:
                break
        all_rows = np.frombuffer(held, np.int32).reshape(-1, 3)
        if room < 0:
            yield from _blocks(all_rows, wanted)
            yield from (rows[rows[:, 2] <= wanted] for rows in found)
            return
        cache.save(all_rows, radius=radius)
        yield from _blocks(all_rows, wanted)

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self._index.keys.tobytes() + self.equal.of.tobytes()).hexdigest()


def _blocks(rows: Rows, radius: int) -> Iterator[Rows]:
    for start in range(0, len(rows) or 1, _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        near = block[:, 2] <= radius
        yield block if near.all() else block[near]
