"""A library's files of one kind at one moment, with their comparisons."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from itertools import repeat
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.collection.descriptors import Descriptors
from calib.collection.keep_priority import KeepOrder
from calib.collection.proposals import StoredProposals
from calib.core.arrays import Numbers
from calib.core.media.kinds import NOUNS, Kind
from calib.core.metrics.settings import Direction, Setting
from calib.core.rules.rule import Rule
from calib.core.verifiers.pixels.metric import TwoPartMetric
from calib.core.verifiers.pixels.similarity import Weights
from calib.errors import NotApplicable
from calib.execution.executor import LOCAL, Executor
from calib.labelling.labels import Answer
from calib.labelling.slips import Slip, find_slips
from calib.search.clustering import couples_and_rest, hash_leaders, leader_clustering
from calib.search.protocols import Fingerprints, Pair, PairIndex, Slot
from calib.stats.draws import Inventory
from calib.stats.pair_ranks import fresh_seed
from calib.stats.sampling_frame import SamplingFrame
from calib.store.catalog import Catalog
from calib.store.label_store import StoredLabels
from calib.store.samples import has_draws
from calib.text.progress import progress

# Raise it with any change to how fingerprints compare, so that the cached comparisons go unused.
_METHOD = "comparisons 1"
_FIRST_GLANCE = 250
# A smaller frame is worked out from its pairs sooner than it is looked up.
FEWEST_FRAMED = 20_000


class Collection:
    """Whatever differs between the kinds lies behind its recipe's `metric` and its `index`.

    `flags` are the options that name it on the command line, and `sample` is what the store calls
    its sample. One with `weights` is under a two-part rule, and `plain` is it under the hash alone.
    """

    def __init__(
        self,
        catalog: Catalog,
        kind: Kind,
        direction: Direction,
        executor: Executor,
        *,
        remembers: bool = True,
    ) -> None:
        self.kind, self.noun, self.direction, self.executor = kind, NOUNS[kind], direction, executor
        self.catalog, self.recipe = catalog.of_kind(kind), catalog.recipes[kind]
        self.metric, self.customary = self.recipe.metric, Rule.customary(self.recipe)
        self.signature = catalog.signatures.get(self.recipe.name) or None
        self.flags = f" --kind {kind}" * (kind != catalog.default_kind)
        self.flags += f" --direction {direction}" * (direction is not Direction.LARGER)
        self._default_kind = catalog.default_kind
        self.between = between = catalog.between
        if between and between != catalog.settings.selection.between:
            self.flags += between.options
        self.library, self.keep_order = catalog.database.name, KeepOrder(self.catalog)
        self.weights: Weights | None = None
        name = self.catalog.scoped(f"{_METHOD} {self.recipe.name}")
        self._slot = Slot(catalog.database.cache, name) if remembers else None
        self.plain, self._two_parts = self, dict[Weights, Collection]()

    def under(self, weights: Weights | None) -> "Collection":
        """The same files under the two-part rule with these weights, or under the hash alone."""
        if weights is None:
            return self.plain
        if weights not in self._two_parts:
            other = self._two_parts[weights] = copy(self.plain)
            other.weights, other.metric = weights, TwoPartMetric(self.recipe.metric, weights)
            for name in ("index", "frame"):
                vars(other).pop(name, None)
        return self._two_parts[weights]

    @cached_property
    def missing_order(self) -> str:
        """Why its direction cannot tell the newer of two files. Empty if it can, or need not."""
        if self.direction is not Direction.NEWER:
            return ""
        dates, imported = list(self._dates()), self.catalog.settings.imported
        if imported and 0 in dates:
            cause = f"{self.catalog.name(self.catalog.contents[dates.index(0)])} has no date"
        elif len(dates) > 1 and len(set(dates)) == 1:
            cause = f"all the {self.noun} have the same date"
        else:
            return ""
        way_on = "Restore the files' modification times and scan again"
        if imported:
            way_on = "Import a table of frames with a `date` column"
        return (
            f"The direction newer needs to know which of two {self.noun} is the newer, and "
            f"{cause}. {way_on}, or give `--direction larger`."
        )

    def require_order(self) -> None:
        if self.missing_order:
            raise NotApplicable(self.missing_order)

    @property
    def command_options(self) -> dict[str, Any]:
        """The options that name this collection in a suggested command."""
        options: dict[str, Any] = {}
        if self.kind != self._default_kind:
            options["kind"] = self.kind
        if self.direction is not Direction.LARGER:
            options["direction"] = str(self.direction)
        if self.between and self.between != self.catalog.settings.selection.between:
            options["between"] = self.between.names
        return options

    @property
    def takes_two_parts(self) -> bool:
        return self.recipe.takes_two_parts and not self.catalog.settings.imported

    @property
    def sample(self) -> str:
        names = {"recipe": self.recipe.name, "direction": self.direction}
        name = self.metric.sample.format(**names, weights=self.weights and self.weights.digest)
        return self.catalog.scoped(name)

    def rank_seed(self, seed: int) -> int:
        """Weights come from a sample of the plain hash, so their own sample has other ranks."""
        return (
            fresh_seed(seed, replaced=None, library=self.weights.digest) if self.weights else seed
        )

    @cached_property
    def descriptors(self) -> Descriptors:
        return Descriptors(self.catalog, self.recipe, self.executor)

    @cached_property
    def proposals(self) -> StoredProposals:
        if self.weights:
            return self.plain.proposals
        return StoredProposals(self.catalog, self.recipe, self.index, self.descriptors)

    @cached_property
    def index(self) -> PairIndex:
        self.require_order()
        proposals = self.proposals if self.weights else None
        items, most_th = self.catalog.items, self.recipe.most_th
        held = Fingerprints(items, self._dates(), most_th, proposals, self._sides, self._slot)
        return self.metric.index(held, self.direction, self.executor)

    @cached_property
    def frame(self) -> SamplingFrame:
        catalog = self.catalog
        slot = None if self.weights or len(catalog.items) < FEWEST_FRAMED else self._slot
        with progress("Comparing"):
            return SamplingFrame(
                catalog.contents, catalog.item_files, self.index, self._links, slot
            )

    @cached_property
    def inventory(self) -> Inventory:
        self.require_order()
        marks: Iterable[int] | None = self._dates() if self.direction is Direction.NEWER else None
        if self.between and self._sides is not None:
            # A file that changes sides has other pairs. Which folder comes first changes nothing.
            sides = self._sides if self.between.first < self.between.second else -self._sides % 3
            marks = map(add, (sides % 3).tolist(), marks or repeat(0))
        return Inventory.of(self.catalog.items, marks)

    @cached_property
    def has_candidates(self) -> bool:
        """Whether there is any pair to sample. In a large library, a few of its files show that."""
        files, size = self.catalog.files, _FIRST_GLANCE
        shuffled = np.random.default_rng(0).permutation(files.item_rows)
        # No radius is smaller than this.
        least = min(self.metric.customary.th, self.metric.scale.radii[0], self.recipe.most_th)
        at = self.metric.customary._replace(th=self.metric.scale.ths(least)[-1])
        while 16 * size <= shuffled.size and "frame" not in vars(self):
            some = replace(self.catalog, files=files.take(np.sort(shuffled[:size])))
            index = Collection(some, self.kind, self.direction, LOCAL, remembers=False).index
            if len(index.equal.within) or any(len(pairs) for pairs, _ in index.matches(at)):
                return True
            size *= 4
        return bool(self.frame.strata.sizes.size)

    @property
    def is_sampled(self) -> bool:
        return has_draws(self.catalog.database, self.sample)

    def answers(self) -> dict[Pair, Answer]:
        """The labels of its pairs, as the store has them now."""
        return self.catalog.among(StoredLabels(self.catalog.database).answers())

    def replaced(self) -> dict[Pair, Answer]:
        """The labels that an import has disagreed with, until someone answers again."""
        return self.catalog.among(StoredLabels(self.catalog.database).replaced())

    def slips(self) -> list[Slip]:
        answers = self.answers()
        return find_slips(answers, self.replaced(), *self.index.remoteness(answers))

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
        # Two files that match only each other are linked, whichever of them leads.
        couples, items = couples_and_rest(component)
        ranked = self.keep_order.ranked(items, component[items])[0]
        if (words := self.index.plain_hashes) is not None:
            ranked = ranked[np.argsort(component[ranked], kind="stable")]
            others = hash_leaders(words, ranked, component, at.th)
        else:
            with progress("Grouping"):
                ties = self.follow_leaders(at, ranked.tolist(), component.tolist())
            others = np.array([(item, tie[0]) for item, tie in ties.items()], np.int64).reshape(
                -1, 2
            )
        return np.sort(np.vstack([couples, others]), axis=1)

    @cached_property
    def _sides(self) -> Numbers | None:
        sides, items = self.catalog.sides, self.catalog.items
        return np.fromiter(map(sides.get, items), np.int64, len(items)) if self.between else None

    def _dates(self) -> Iterator[int]:
        catalog = self.catalog
        return (catalog.oldest[content].mtime_ns for content in catalog.items)
