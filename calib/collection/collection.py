"""A library's files of one kind at one moment, with their comparisons."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from calib.collection.keep_priority import KeepOrder
from calib.execution.executor import Executor
from calib.labelling.labels import Answer
from calib.labelling.slips import Slip, find_slips
from calib.media.kinds import NOUNS, Kind
from calib.rules.rule import Rule
from calib.search.clustering import leader_clustering
from calib.search.grid import Direction, Numbers, Setting
from calib.search.protocols import Fingerprints, Pair, PairIndex
from calib.stats.draws import Inventory
from calib.stats.sampling_frame import SamplingFrame
from calib.store.catalog import Catalog
from calib.store.label_store import StoredLabels
from calib.store.samples import has_draws


class Collection:
    """Whatever differs between the kinds lies behind its recipe's `metric` and its `index`.

    `flags` are the options that name it on the command line, and `sample` is what the store calls
    its sample.
    """

    def __init__(
        self, catalog: Catalog, kind: Kind, direction: Direction, executor: Executor
    ) -> None:
        self.kind, self.noun, self.direction, self.executor = kind, NOUNS[kind], direction, executor
        self.catalog, self.recipe = catalog.of_kind(kind), catalog.recipes[kind]
        self.metric, self.customary = self.recipe.metric, Rule.customary(self.recipe)
        self.signature = catalog.signatures.get(self.recipe.name) or None
        self.sample = self.metric.sample.format(recipe=self.recipe.name, direction=direction)
        self.flags = f" --kind {kind}" * (kind != catalog.default_kind)
        self.flags += f" --direction {direction}" * (direction is not Direction.LARGER)
        self.keep_order = KeepOrder(self.catalog)

    @cached_property
    def index(self) -> PairIndex:
        catalog = self.catalog
        held = Fingerprints(catalog.items, self._dates(), catalog.verified, self.recipe.most_th)
        return self.metric.index(held, self.direction, self.executor)

    @cached_property
    def frame(self) -> SamplingFrame:
        catalog = self.catalog
        return SamplingFrame(catalog.contents, catalog.item_files, self.index, self._links)

    @cached_property
    def inventory(self) -> Inventory:
        dated = self.direction is Direction.NEWER
        return Inventory.of(self.catalog.items, self._dates() if dated else None)

    @property
    def is_sampled(self) -> bool:
        return has_draws(self.catalog.database, self.sample)

    def answers(self) -> dict[Pair, Answer]:
        """The labels of its pairs, as the store has them now."""
        return self.catalog.among(StoredLabels(self.catalog.database).answers())

    def slips(self) -> list[Slip]:
        answers = self.answers()
        return find_slips(answers, *self.index.remoteness(answers))

    def follow_leaders(
        self,
        at: Setting,
        ranked: Sequence[int],
        component: Sequence[int],
        apart: Sequence[tuple[int, int]] = (),
    ) -> dict[int, tuple[int, list[float]]]:
        """For each of the `ranked` items that is put under another: that one, and the measures."""
        match = partial(self.index.neighbours, at=at)
        identical = next(iter(self.metric.measures.values()))
        return leader_clustering(ranked, component, match, identical=identical, apart=apart)

    def _links(self, at: Setting, component: NDArray[np.int32]) -> Numbers:
        """The (i, j) rows that tie a file to its representative, in groups built without labels."""
        sizes, contents = np.bincount(component)[component], self.catalog.contents
        # Two files that match only each other are linked, whichever of them leads.
        coupled = np.flatnonzero(sizes == 2)
        couples = coupled[np.argsort(component[coupled], kind="stable")].reshape(-1, 2)
        numbers, order = component.tolist(), self.keep_order
        items = {contents[item]: item for item in np.flatnonzero(sizes > 2).tolist()}
        ranked = order.best_first(order.levels({own: numbers[i] for own, i in items.items()}))
        ties = self.follow_leaders(at, [items[content] for content in ranked], numbers)
        others = np.array([(item, tie[0]) for item, tie in ties.items()], np.int64).reshape(-1, 2)
        return np.sort(np.vstack([couples, others]), axis=1)

    def _dates(self) -> Iterator[int]:
        catalog = self.catalog
        return (catalog.oldest[content].mtime_ns for content in catalog.items)
