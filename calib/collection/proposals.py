"""Compares the pixels of the pairs that a library's hashes propose: each once, and for good."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from calib.collection.descriptors import Descriptors
from calib.collection.unread import note_unread
from calib.core.arrays import Numbers
from calib.core.metrics.settings import Setting
from calib.core.recipes.recipe import Recipe
from calib.core.verifiers.pixels.comparison import COMPARISON, Comparisons, compare
from calib.core.verifiers.pixels.similarity import Weights, features_of
from calib.errors import BadInput, StoreError
from calib.execution.executor import LOCAL
from calib.search.protocols import NearFeatures, PairIndex
from calib.search.strata import CROWDED, two_part_allowance, two_part_radius
from calib.stats.draws import content_keys
from calib.store.catalog import Catalog
from calib.store.two_parts import KEYED, Fit, add_comparisons, read_comparisons, read_fits
from calib.store.updates import batched
from calib.text.progress import progress

# A rule may propose this many pairs, or this many for each picture if that is more.
MAX_PROPOSED, MAX_PROPOSED_EACH = 5_000_000, 120
_BLOCK = 500


class StoredProposals:
    """The `Proposals` of one recipe, shared by all its two-part rules."""

    def __init__(
        self, catalog: Catalog, recipe: Recipe, index: PairIndex, descriptors: Descriptors
    ) -> None:
        self.index, self._catalog, self._recipe = index, catalog, recipe
        self._descriptors, self._scale = descriptors, recipe.metric.scale
        self._near: tuple[int, NearFeatures] | None = None

    @cached_property
    def affordable_radius(self) -> int | None:
        """None if even the closest pairs are too many to compare."""
        counts, items = self.index.counts.counts, len(self._catalog.items)
        return two_part_radius(counts, self._scale, items=items)

    def fits(self) -> dict[bool, Fit]:
        """The stored ones, by `similar_is_same`, whose radius still suits the library."""
        stored = read_fits(self._catalog.database, self._catalog.scoped(self._recipe.name))
        most = CROWDED * two_part_allowance(self._scale, items=len(self._catalog.items))

        def suits(fit: Fit) -> bool:
            if self.index.count_matches(Setting(fit.radius)) > most:
                return False
            # A crowd that kept the radius short may have gone since.
            cramped = self._scale.is_cramped(fit.radius)
            return not (cramped and fit.radius < (self.affordable_radius or 0))

        return {key: fit for key, fit in stored.items() if suits(fit)}

    def radius(self, weights: Weights) -> int:
        radii = (fit.radius for fit in self.fits().values() if fit.weights == weights)
        return next(radii, self.affordable_radius or self._scale.ths(self._scale.customary)[0])

    def near(self, th: int) -> NearFeatures:
        if self._near is None or self._near[0] < th:
            a, b, distances = np.hstack([np.empty((3, 0), np.int64), *self._proposed(th)])
            pairs = np.sort(np.column_stack([a, b]), axis=1)
            order = np.lexsort(pairs.T[::-1])  # however the index came by them
            pairs, distances = pairs[order], distances[order]
            compared = self.compared(pairs)
            self._note_unread(np.unique(pairs).size)
            features = features_of(compared, distances, self._scale)
            self._near = th, NearFeatures(pairs, distances, features)
        kept = self._near[1].distances <= th
        return NearFeatures._make(column[kept] for column in self._near[1])

    def compared(self, pairs: Numbers) -> Comparisons:
        ends = np.sort(self._keys[pairs], axis=1)
        keys = ends[:, 0] * np.uint64(0x9E3779B97F4A7C15) + ends[:, 1]
        result, stored = _unknown(len(pairs)), self._stored
        places = stored["key"].searchsorted(keys)
        known = places < stored.size
        known[known] = stored["key"][places[known]] == keys[known]
        result[known] = stored["compared"][places[known]]
        if not known.all():
            result[~known] = self._compare_and_store(pairs[~known], keys[~known])
        return result

    def compare_new(self, descriptor: bytes, items: Numbers) -> Comparisons:
        self._prepare(items)
        result = _unknown(items.size)
        for start in range(0, items.size, _BLOCK):
            others = items[start : start + _BLOCK]
            pairs = np.column_stack([np.full(others.size, -1), others])
            result[start : start + _BLOCK] = self._compare(pairs, descriptor)
        self._note_unread(items.size)
        return result

    @cached_property
    def _keys(self) -> NDArray[np.uint64]:
        return content_keys(self._catalog.contents)

    @cached_property
    def _stored(self) -> NDArray[np.void]:
        return _by_key(read_comparisons(self._catalog.database, self._recipe.name))

    def _proposed(self, th: int) -> Iterator[Numbers]:
        """Blocks of three rows: the two items, and their distance."""
        equal, total = self.index.equal, 0
        most = max(MAX_PROPOSED, MAX_PROPOSED_EACH * len(self._catalog.items))
        between = (np.hstack(block).astype(np.int32) for block in self.index.matches(Setting(th)))
        for rows in chain([equal.within], between):
            if (total := total + equal.weights(rows).sum()) > most:
                raise BadInput(
                    f"th={th} proposes more than {most:,} pairs here, which is too many to compare "
                    "by their pixels. Run `calib label` and `calib export` for a rule that fits "
                    "this library."
                )
            a, b, row = equal.expand(rows)
            yield np.array([a, b, rows[row, 2]], np.int64)

    def _compare_and_store(self, pairs: Numbers, keys: NDArray[np.uint64]) -> Comparisons:
        self._prepare(np.unique(pairs))
        new, starts = np.zeros(len(pairs), KEYED), range(0, len(pairs), _BLOCK)
        new["key"], blocks = keys, [pairs[start : start + _BLOCK] for start in starts]
        with (
            batched(self._save) as save,
            progress("Comparing pixels", len(pairs)) as bar,
        ):
            results = LOCAL.map(StoredProposals._compare, self, blocks)
            for start, compared in zip(starts, results, strict=True):
                (block := new[start : start + _BLOCK])["compared"] = compared
                save(_measured(block))
                bar.update(block.size)
        self._stored = _by_key(np.concatenate([self._stored, _measured(new)]))
        return new["compared"]

    def _save(self, blocks: list[NDArray[np.void]]) -> None:
        with suppress(StoreError):  # a store that is read-only still answers
            add_comparisons(self._catalog.database, self._recipe.name, blocks)

    def _compare(self, pairs: Numbers, outside: bytes | None = None) -> Comparisons:
        """Item −1 has the descriptor from `outside`."""
        items, places = np.unique(pairs, return_inverse=True)
        contents, of = self._catalog.contents, self._descriptors.of
        found = [outside if item < 0 else of(contents[item]) for item in items.tolist()]
        readable, result = np.array([own is not None for own in found]), _unknown(len(pairs))
        if (whole := readable[places].all(axis=1)).any():
            rows = (readable.cumsum() - 1)[places[whole]]
            result[whole] = compare(list(filter(None, found)), rows, self._recipe.metric.options)
        return result

    def _prepare(self, items: Numbers) -> None:
        self._descriptors.prepare(self._catalog.contents[item] for item in items.tolist())

    def _note_unread(self, tried: int) -> None:
        unread, self._descriptors.unread = self._descriptors.unread, {}
        note_unread(unread, tried, self._catalog.settings.root, "comparison of pixels")


def _unknown(pairs: int) -> Comparisons:
    result = np.zeros(pairs, COMPARISON)
    result["pixels"] = np.nan
    return result


def _measured(records: NDArray[np.void]) -> NDArray[np.void]:
    return records.compress(~np.isnan(records["compared"]["pixels"]))


def _by_key(records: NDArray[np.void]) -> NDArray[np.void]:
    return records[np.argsort(records["key"])]
