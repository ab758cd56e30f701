"""What patch hashes propose among a library's pictures, kept in the cache from scan to scan."""

import hashlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from calib.core.arrays import Mask, Numbers
from calib.core.byte_strings import ByteStrings
from calib.core.patches.agreement import proposes
from calib.core.patches.hashing import PATCH, Patches
from calib.core.verifiers.pixels.descriptors import Described
from calib.execution.executor import Executor
from calib.search.cache import CacheEntry, SearchCache, renumbered
from calib.search.image.crowding import MOST_PARTNERS, crowded_by_patches
from calib.search.image.patch_search import PatchIndex, PatchTable, pairs_among, pairs_between
from calib.search.matches import EXPECTED_LOOKUPS, pair_codes
from calib.search.protocols import DescriptorSource

_USUAL_PATCHES = 64


class PatchProposer:
    """Item i is `contents[i]`. One that cannot be read has no patches, and is tried again later."""

    def __init__(
        self,
        contents: Sequence[bytes],
        descriptors: DescriptorSource,
        cache: CacheEntry,
        executor: Executor,
    ) -> None:
        self._contents = contents
        self._descriptors = descriptors
        self._cache = cache
        self._executor = executor
        self._keys = ByteStrings.of(descriptors.versions(contents)).keys
        self.unread = np.zeros(len(contents), np.bool_)

    def crowded(self, by_hash: Mask) -> Mask:
        """The items that are crowded `by_hash`, or by their patches."""
        if by_hash.size <= MOST_PARTNERS:
            return by_hash
        entry = self._cache.part("crowded")
        about = np.array(hashlib.sha256(self._keys.tobytes() + by_hash.tobytes()).hexdigest())
        if (stored := entry.get()) and stored[0] == about:
            return stored[1]
        crowded = crowded_by_patches(self._table, np.argsort(self._keys), by_hash, self._executor)
        if not self.unread.any():
            entry.put(about, crowded)
        return crowded

    def pairs(self, crowded: Mask) -> Numbers:
        """Every proposed (i, j) row, i < j, but those of two `crowded` items."""
        # An item that joins or leaves a crowd has other pairs, and so counts as new.
        keys = np.stack([self._keys, crowded.astype(np.uint64)])
        cache = SearchCache(self._cache.part("pairs"), keys)
        known = cache.load_to_extend()
        if known and known.current:
            return known.rows.astype(np.int64)
        table, executor = self._table, self._executor
        free = table.where(~crowded)
        if known is None:
            with_crowd = pairs_between(table.where(crowded), free, executor)
            pairs = np.vstack([pairs_among(free, executor), with_crowd])
        else:
            is_new = np.bincount(known.new, minlength=crowded.size) > 0
            of_free = pairs_between(table, table.where(is_new & ~crowded), executor)
            of_crowded = pairs_between(free, table.where(is_new & crowded), executor)
            pairs = np.vstack([np.sort(known.rows, axis=1), of_free, of_crowded])
        pairs = pairs[np.unique(pair_codes(pairs), return_index=True)[1]].astype(np.int64)
        keys[1, self.unread] = 2
        cache.save(pairs.astype(np.int32))
        return pairs

    def proposes(self, pairs: Numbers) -> Mask:
        """Whether it proposes each of a few (i, j) rows."""
        named = [proposes(*map(self._table.of_picture, pair)) for pair in pairs.tolist()]
        return np.array(named, np.bool_)

    def with_new(self, descriptor: bytes) -> Numbers:
        """The items that it proposes with a picture from outside."""
        return self._index.proposed_with(Described.of(descriptor).patches)

    @cached_property
    def _index(self) -> PatchIndex:
        return PatchIndex(self._table, batch=_USUAL_PATCHES, searches=EXPECTED_LOOKUPS)

    @cached_property
    def _table(self) -> PatchTable:
        """All the patches. They are cached apart from the descriptors, which are far larger."""
        entry = self._cache.part("table")
        pictures: dict[int, Patches] = {}
        if stored := entry.get():
            earlier_keys, *arrays = stored
            earlier = PatchTable(*arrays)
            if np.array_equal(earlier_keys, self._keys):
                return earlier
            places, _ = renumbered(earlier_keys[None], self._keys[None])
            pictures = {item: earlier.of_picture(row) for row, item in enumerate(places.tolist())}
        lacking = [item for item in range(self._keys.size) if item not in pictures]
        self._descriptors.prepare(self._contents[item] for item in lacking)
        for item in lacking:
            descriptor = self._descriptors.of(self._contents[item])
            self.unread[item] = descriptor is None
            patches = Described.of(descriptor).patches if descriptor else np.empty(0, PATCH)
            pictures[item] = patches.copy()  # a view would keep the whole descriptor
        self._descriptors.report_unread(tried=self._keys.size)
        table = PatchTable.of([pictures[item] for item in range(self._keys.size)])
        entry.put(np.where(self.unread, ~self._keys, self._keys), *table)
        return table
