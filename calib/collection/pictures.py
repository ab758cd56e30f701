"""A library's still pictures."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from calib.analyses.histogram import Histogram
from calib.analyses.tuning.labelled import count_labelled
from calib.collection.representatives import KeepOrder, find_links
from calib.execution.executor import Executor
from calib.labelling.labels import Answer, Pair, describe_sources
from calib.labelling.slips import Slip, find_slips
from calib.media.walk import Kind
from calib.recipes.files import Fingerprint
from calib.rules.rule import Rule
from calib.search.directions import Direction
from calib.search.distance_counts import DistanceCounts, count_by_distance
from calib.search.equal_hashes import EqualHashes
from calib.search.grid import Entries, Grid
from calib.search.hamming.index import DistanceIndex, HammingIndex, to_words
from calib.search.image.brute_force import BruteForceIndex
from calib.search.image.verified import VerifiedIndex
from calib.search.matches import Block, Neighbours
from calib.stats.frame_records import Inventory
from calib.stats.sampling_frame import SamplingFrame
from calib.store.catalog import Catalog
from calib.text.wording import NO_HASH


class Pictures:
    kind: Kind = "image"
    direction = Direction.LARGER  # a distance is the same both ways
    flags = ""
    # What `matching` tells of each pair, and its values for byte-identical files.
    measures: Mapping[str, float] = {"distance": 0}

    def __init__(self, catalog: Catalog, executor: Executor) -> None:
        self.catalog, self._executor = catalog.of_kind(self.kind), executor
        self.recipe = catalog.recipe
        self.signature = catalog.signatures.get(self.recipe.name)
        self.draws = self.recipe.name
        self.customary = Rule.customary(self.kind, self.recipe.name)
        self.labelled_grid = Grid.of_pictures(self.recipe.most_th, self.recipe.scale)
        self.noun = self.labelled_grid.noun
        self.keep_order = KeepOrder(self.catalog)

    @cached_property
    def frame(self) -> SamplingFrame:
        contents, files = self.catalog.contents, self.catalog.item_files
        return SamplingFrame.of_pictures(contents, files, self.counted, partial(find_links, self))

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory.of(self.catalog.items)

    @property
    def equal(self) -> EqualHashes:
        return self.space.equal

    def histogram(self, answers: Mapping[Pair, Answer], *, th: int | None = None) -> Histogram:
        counts, exact_within, _ = self.counted
        labelled = count_labelled(answers.values(), self._distances(answers), size=counts.size)
        pictures, provenance = len(self.catalog.items), describe_sources(answers.values())
        return Histogram(
            self.recipe.name,
            self.recipe.scale,
            pictures,
            counts,
            exact_within,
            *labelled,
            provenance,
        )

    def measure(self, pairs: Collection[Pair]) -> list[int | None]:
        """Distances. None for a pair that matches at no threshold, since a picture is flat."""
        return list(map(self._distance, pairs))

    def evidence(self, pairs: Collection[Pair], *, th: int | None = None) -> list[str]:
        return [NO_HASH if d is None else self.recipe.scale.apart(d) for d in self.measure(pairs)]

    def entries(self, pairs: Collection[Pair]) -> Entries:
        return self.labelled_grid.steps(self._distances(pairs))[None]

    def slips(self, answers: Mapping[Pair, Answer]) -> list[Slip]:
        apart = "this alike" if self.recipe.scale.quantity else "{} bits apart"
        return find_slips(answers, self.measure(answers), apart=apart)

    def matching(self, rule: Rule) -> Iterator[Block]:
        """The matches between different sets of `equal`."""
        for block in self.space.between_sets(rule.th):
            yield block[:, :2].copy(), block[:, 2:]

    def match(self, rule: Rule, item: int, others: NDArray[np.int64]) -> Neighbours:
        return self.space.near_item(item, others, rule.th)

    def lookup(self, rule: Rule, new: Fingerprint) -> Neighbours:
        assert new.hash is not None
        return self.space.near_new(new.hash, rule.th)

    @cached_property
    def space(self) -> DistanceIndex:
        values, metric = list(self.catalog.items.values()), self.recipe.metric
        if metric.is_plain_hash:
            return HammingIndex(to_words(values), bits=metric.bits, executor=self._executor)
        if metric.options.verify:
            return VerifiedIndex(values, metric, self.catalog.contents, self.catalog.verified)
        return BruteForceIndex(values, metric, self._executor)

    @cached_property
    def counted(self) -> DistanceCounts:
        return count_by_distance(self.space, most=self.recipe.most_th)

    def _distance(self, pair: Pair) -> int | None:
        if pair[0] == pair[1]:
            return 0
        if pair in self.catalog.verified:
            return self.catalog.verified[pair]
        return self.recipe.metric.distance(*map(self.catalog.items.get, pair))

    def _distances(self, pairs: Collection[Pair]) -> NDArray[np.int64]:
        never = self.recipe.scale.most + 1
        return np.array([never if d is None else d for d in self.measure(pairs)], np.int64)
