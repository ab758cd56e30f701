"""The one cache of comparisons: of hashes, of videos' frames, and of pictures' pixels.

What is kept names the items that it is about, so it cannot be stale: it is true of those, and says
nothing of any others. After a rescan, only the pairs that have a new item are compared. A search
keeps all that it found in a `SearchCache`, and single pairs go in a `PairCache`.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Mask, Numbers, Rows, Words
from calib.core.kernels import kernel
from calib.search.equal_hashes import first_alike

# With a larger share of new items, searching all of them is as quick.
_MOST_NEW = 0.2


class ArrayStore(Protocol):
    """Keeps arrays between commands. It may forget them at any time."""

    def arrays(self, name: str) -> list[NDArray[Any]] | None: ...
    def put_arrays(self, name: str, arrays: Sequence[NDArray[Any]]) -> None: ...


class CacheEntry(NamedTuple):
    """A named place in an `ArrayStore`. Without a `store`, it keeps nothing."""

    store: ArrayStore | None = None
    name: str = ""

    def part(self, name: object) -> "CacheEntry":
        """An entry of its own, for one of the things that are kept about the same items."""
        return self._replace(name=f"{self.name} {name}")

    def get(self) -> list[NDArray[Any]] | None:
        return self.store.arrays(self.name) if self.store else None

    def put(self, *arrays: NDArray[Any]) -> None:
        if self.store:
            self.store.put_arrays(self.name, arrays)


NO_CACHE = CacheEntry()


class KnownPairs(NamedTuple):
    """Pairs that were compared before, with the numbers that their items have now.

    Each of the `results` has a row for each of the `rows`. They reach out to `radius`, and say
    nothing of the `new` items. They are `current` if the items are just as they were.
    """

    rows: Rows
    results: list[NDArray[Any]]
    radius: int
    new: Numbers
    current: bool


class SearchCache(NamedTuple):
    """The compared pairs of some items, of which item i has the key `keys[:, i]`."""

    entry: CacheEntry
    keys: Words

    def load(self) -> KnownPairs | None:
        """What was saved, less the pairs of items that have gone."""
        if not (stored := self.entry.get()):
            return None
        earlier_keys, radius, rows, *results = stored
        if np.array_equal(earlier_keys, self.keys):
            return KnownPairs(rows, results, int(radius), new=np.arange(0), current=True)
        places, new = renumbered(earlier_keys, self.keys)
        if not (kept := _renumber(rows, places.astype(np.int32))).all():
            rows, results = rows[kept], [result[kept] for result in results]
        return KnownPairs(rows, results, int(radius), new=new, current=False)

    def load_to_extend(self) -> KnownPairs | None:
        """As `load`, for a search: None if so many items are new that it should start afresh."""
        known = self.load()
        return known if known and known.new.size <= _MOST_NEW * self.keys.shape[1] else None

    def save(self, rows: Rows, *results: NDArray[Any], radius: int = 0) -> None:
        self.entry.put(self.keys, np.array(radius), rows, *results)


class PairCache:
    """The results of single pairs of items, of which item i has the key `keys[i]`.

    A pair's own key comes from its two items', so its result outlasts any change of the library.
    """

    def __init__(self, entry: CacheEntry, keys: NDArray[np.uint64], layout: np.dtype[Any]) -> None:
        self._entry = entry
        self._item_keys = keys
        # The sorted keys and their results are one value, since another thread may be looking up.
        self._table = np.empty(0, np.uint64), np.empty(0, layout)
        if stored := entry.get():
            self._merge(*stored)

    def look_up(self, pairs: Numbers) -> tuple[Mask, NDArray[Any]]:
        """Which of the (i, j) rows it has, and the results of those."""
        keys = self._keys_of(pairs)
        held_keys, results = self._table
        places = held_keys.searchsorted(keys)
        known = places < held_keys.size
        known[known] = held_keys[places[known]] == keys[known]
        return known, results[places[known]]

    def is_turned(self, pairs: Numbers | Rows) -> Mask:
        """Which rows have the item of the higher key first. Some results depend on the order."""
        first, second = self._item_keys[pairs].T
        return np.asarray(first > second)

    def add(self, pairs: Numbers, results: NDArray[Any]) -> None:
        if len(pairs):
            self._merge(self._keys_of(pairs), results)
            self._entry.put(*self._table)

    def _merge(self, keys: NDArray[np.uint64], results: NDArray[Any]) -> None:
        held_keys, held_results = self._table
        merged_keys, rows = np.unique(np.append(held_keys, keys), return_index=True)
        self._table = merged_keys, np.concatenate([held_results, results])[rows]

    def _keys_of(self, pairs: Numbers) -> NDArray[np.uint64]:
        lower, higher = np.sort(self._item_keys[pairs], axis=1).T
        return np.asarray(lower * np.uint64(0x9E3779B97F4A7C15) + higher)


def digests(values: Iterable[bytes]) -> Words:
    """Keys for fingerprints that are too long to be their own."""
    joined = b"".join(hashlib.sha256(value).digest()[:16] for value in values)
    return np.frombuffer(joined, np.uint64).reshape(-1, 2).T.copy()


def renumbered(earlier: Words, keys: Words) -> tuple[Numbers, Numbers]:
    """Where each earlier key is now, or -1; and where the new ones are. Neither has any twice."""
    size = keys.shape[1]
    if np.array_equal(earlier, keys):
        return np.arange(size), np.arange(0)
    if len(earlier) != len(keys):
        return np.full(earlier.shape[1], -1), np.arange(size)
    places = first_alike(np.hstack([keys, earlier]))[size:]
    places[places >= size] = -1
    is_new = np.ones(size, np.bool_)
    is_new[places[places >= 0]] = False
    return places, np.flatnonzero(is_new)


@kernel(lambda rows, **_: 2 * len(rows))
def _renumber(rows: Rows, places: Rows) -> Mask:
    """Gives each row's two items their new numbers, and says whether both are still there."""
    kept = np.empty(len(rows), np.bool_)
    for row in range(len(rows)):
        rows[row, 0] = places[rows[row, 0]]
        rows[row, 1] = places[rows[row, 1]]
        kept[row] = rows[row, 0] >= 0 and rows[row, 1] >= 0
    return kept
