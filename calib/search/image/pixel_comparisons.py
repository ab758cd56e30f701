"""Compares the pixels of pairs of a library's pictures, each pair once."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Mask, Numbers
from calib.core.byte_strings import ByteStrings
from calib.core.metrics.transforms import Options
from calib.core.verifiers.pixels.comparison import COMPARISON, Comparisons, compare
from calib.core.verifiers.pixels.descriptors import Heads, heads_of
from calib.core.verifiers.pixels.relations import Relation, relation_of
from calib.execution.executor import Executor
from calib.search.cache import CacheEntry, PairCache
from calib.search.protocols import DescriptorSource
from calib.text.progress import progress

_BLOCK = 100
# The descriptors of so many blocks are in memory at once.
_BLOCKS_AT_ONCE = 64
# An interrupted run loses at most this many seconds of work.
_SECONDS_BETWEEN_SAVES = 30


class _Block(NamedTuple):
    """A task: (i, j) rows about `descriptors`, of which those of unreadable files are None."""

    descriptors: list[bytes | None]
    pairs: Numbers


class PixelComparisons:
    """Item i is `contents[i]`. A pair with a file that cannot be read has mismatches of NaN."""

    def __init__(
        self,
        contents: Sequence[bytes],
        descriptors: DescriptorSource,
        options: Options,
        cache: CacheEntry,
        executor: Executor,
    ) -> None:
        self._contents = contents
        self._descriptors = descriptors
        self._options = options
        self._cache = cache
        self._executor = executor

    def of(self, pairs: Numbers, *, wanted: Mask) -> Comparisons:
        """The comparison of each (i, j) row. Those that are not `wanted` have NaN."""
        is_known, known = self._known.look_up(pairs)
        result = _not_compared(len(pairs))
        result[is_known & wanted] = known[wanted[is_known]]
        if (lacking := wanted & ~is_known).any():
            result[lacking] = self._compare_and_save(pairs[lacking])
        return result

    def of_one(self, first: int, second: int) -> np.void:
        """The comparison of two items. It stores nothing, so any thread may ask."""
        pairs = np.array([[first, second]])
        is_known, known = self._known.look_up(pairs)
        compared: np.void = (known if is_known.all() else next(self._compare(pairs)))[0]
        return compared

    def relation(self, first: int, second: int) -> Relation | None:
        """How two items lie on each other. None if they do not, or if one cannot be read."""
        one, other = (self._descriptors.of(self._contents[item]) for item in (first, second))
        return relation_of(one, other, self._options) if one and other else None

    def with_new(self, descriptor: bytes, items: Numbers) -> Comparisons:
        """The comparison of a picture from outside with each of the items."""
        self._prepare(items)
        pairs = np.column_stack([np.full(items.size, -1), items])
        compared = list(self._compare(pairs, outside=descriptor))
        self.report_unread(tried=items.size)
        return np.concatenate([_not_compared(0), *compared])

    def heads(self, items: Numbers) -> tuple[Numbers, Heads]:
        """Those of the items that can be read, and the heads of their descriptors."""
        self._prepare(items)
        readable, heads = [], []
        for item in items.tolist():
            if descriptor := self._descriptors.of(self._contents[item]):
                readable.append(item)
                heads.append(heads_of([descriptor]))
        return np.array(readable, np.int64), np.concatenate([heads_of([]), *heads])

    def report_unread(self, *, tried: int) -> None:
        self._descriptors.report_unread(tried=tried)

    @cached_property
    def _known(self) -> PairCache:
        keys = ByteStrings.of(self._descriptors.versions(self._contents)).keys
        return PairCache(self._cache, keys, COMPARISON)

    def _compare_and_save(self, pairs: Numbers) -> Comparisons:
        self._prepare(np.unique(pairs))
        result = _not_compared(len(pairs))
        done, saved_at = 0, time.monotonic()
        try:
            with progress("Comparing pixels", len(pairs)) as bar:
                for compared in self._compare(pairs):
                    result[done : done + compared.size] = compared
                    done += compared.size
                    bar.update(compared.size)
                    if time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                        self._save(pairs, result)
                        saved_at = time.monotonic()
        finally:
            self._save(pairs, result)
        return result

    def _save(self, pairs: Numbers, compared: Comparisons) -> None:
        """A pair that could not be compared is left out, so that it is tried again."""
        measured = ~np.isnan(compared["pixels"])
        self._known.add(pairs[measured], compared[measured])

    def _compare(self, pairs: Numbers, outside: bytes | None = None) -> Iterator[Comparisons]:
        """Yields the comparisons block by block. Item −1 has the descriptor from `outside`."""
        if len(pairs) <= _BLOCK:  # a cluster would take longer to hear of them
            yield _compare_block(self._options, self._block(pairs, outside))
            return
        options = self._executor.share(self._options)
        for batch in _split(pairs, _BLOCK * _BLOCKS_AT_ONCE):
            blocks = [self._block(rows, outside) for rows in _split(batch, _BLOCK)]
            yield from self._executor.map(_compare_block, options, blocks)

    def _block(self, pairs: Numbers, outside: bytes | None = None) -> _Block:
        items, places = np.unique(pairs, return_inverse=True)
        descriptors = [
            outside if item < 0 else self._descriptors.of(self._contents[item])
            for item in items.tolist()
        ]
        return _Block(descriptors, places.reshape(-1, 2))

    def _prepare(self, items: Numbers) -> None:
        self._descriptors.prepare(self._contents[item] for item in items.tolist())


def _compare_block(options: Options, block: _Block) -> Comparisons:
    readable = np.array([descriptor is not None for descriptor in block.descriptors], np.bool_)
    both_readable = readable[block.pairs].all(axis=1)
    result = _not_compared(len(block.pairs))
    if both_readable.any():
        rows = (readable.cumsum() - 1)[block.pairs[both_readable]]
        result[both_readable] = compare(list(filter(None, block.descriptors)), rows, options)
    return result


def _split(pairs: Numbers, size: int) -> list[Numbers]:
    return [pairs[start : start + size] for start in range(0, len(pairs), size)]


def _not_compared(pairs: int) -> Comparisons:
    result = np.zeros(pairs, COMPARISON)
    result["pixels"] = np.nan
    return result
