"""Samples the pairs that another recipe finds near, beyond the radius of the library's own."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from calib.analyses.ranking.comparison import check_asking
from calib.analyses.second_opinion.misses import beyond
from calib.analyses.second_opinion.result import Opinion
from calib.analyses.tuning.task import SamplingTask, StoredSample
from calib.collection.current import Snapshots
from calib.collection.pictures import Pictures
from calib.collection.samples import open_ranks, user_seed
from calib.collection.trial_hashes import hash_lacking
from calib.errors import BadInput
from calib.labelling.labels import Answer, Pair
from calib.labelling.session import Session
from calib.recipes.registry import RecipeLike, chosen_recipe
from calib.search.kernels import Rows
from calib.search.strata import Strata
from calib.stats.estimates import estimate_duplicates
from calib.stats.pair_ranks import item_keys
from calib.stats.sampling import BottomK
from calib.stats.targets import Target
from calib.store.catalog import read_catalog

DEFAULT_SECOND = "embed"


class OpinionOptions(TypedDict, total=False):
    """As for `Library.label`. `progress` shows the hashing."""

    budget: int | None
    seed: int | None
    keep_going: bool
    similar_is_same: bool
    progress: bool


class _Candidates(NamedTuple):
    """The pairs to count in. Item i of the `rows` is `contents[i]`."""

    first: Pictures
    contents: Sequence[bytes]
    strata: Strata
    rows: Rows


class Consultation:
    """Hashes what the second recipe lacks. The library's own stays its current one."""

    def __init__(
        self, current: Snapshots, given: RecipeLike | None, options: OpinionOptions
    ) -> None:
        check_asking(options, OpinionOptions.__optional_keys__)
        if current.to_label().comparable("image", None).catalog.settings.imported:
            raise BadInput(
                "A second opinion reads the files themselves, and this library is of imported "
                "hashes. Run `calib scan FOLDER` first."
            )
        self._current, self._progress = current, options.get("progress", True)
        self._recipe = chosen_recipe(given or DEFAULT_SECOND)
        self._seed = user_seed(current.database, options.get("seed"))
        self._target = Target("count", 0, options.get("similar_is_same", False))
        self._found: _Candidates | None = None
        named = f" --recipe {self._recipe.name}" * (self._recipe.name != DEFAULT_SECOND)
        self.command = f"calib second-opinion{named}{self._target.options}"

    def open_task(self, answers: Mapping[Pair, Answer], _asked: Collection[Pair]) -> SamplingTask:
        first, contents, strata, rows = self._candidates()
        name = f"{first.recipe.name} against {self._recipe.name}"
        ranks, draws = open_ranks(self._current.database, first, name, seed=self._seed)
        bottom_k = BottomK.gather([rows], item_keys(contents, seed=ranks.seed), strata)
        return SamplingTask(
            StoredSample(contents, bottom_k, None, draws, ranks), answers, self._target
        )

    def opinion(self, session: Session[SamplingTask]) -> Opinion:
        assert self._found is not None
        first, sample, progress = self._found.first, session.task.sample, session.progress
        own, radius, strata = first.recipe, first.counted.near.radius, sample.bottom_k.strata
        missed, low, high = estimate_duplicates(sample)
        outside = f"beyond {own.scale.span(radius)} by {own.name}"
        return Opinion(
            recipe=own.name,
            radius=radius,
            second=self._recipe.name,
            second_radius=strata.grid.radius,
            candidates=int(strata.counts.sum()),
            labels=progress.labels,
            missed=float(np.round(missed)),
            missed_low=math.floor(low),
            missed_high=math.ceil(high),
            settled=progress.settled,
            asked=progress.asked,
            provenance=session.describe_sources(session.task.answered()),
            scope=f"{outside}, yet within {strata.grid.extent} by {self._recipe.name}",
            command=self.command,
        )

    def _candidates(self) -> _Candidates:
        database, recipe = self._current.database, self._recipe
        first = self._current.to_label().comparable("image", None)
        assert isinstance(first, Pictures)
        if self._found and self._found.first is first:
            return self._found
        if recipe.name == first.recipe.name:
            raise BadInput(
                f"{recipe.name} is the library's own recipe. Name another with --recipe."
            )
        hash_lacking(database, first, [recipe], progress=self._progress)
        numbers = {content: item for item, content in enumerate(first.catalog.contents)}
        second = Pictures(read_catalog(database, recipe).only(numbers), self._current.executor)
        if len(contents := second.catalog.contents) < 2:
            raise BadInput(f"{recipe.name} hashes fewer than two of the pictures. Name another.")
        items = np.array([numbers[content] for content in contents])
        self._found = _Candidates(first, contents, *beyond(first.counted, second.counted, items))
        return self._found
