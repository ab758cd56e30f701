"""Samples the pairs that another recipe finds near, beyond the radius of the library's own."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from calib.calibration.estimates import estimate_duplicates
from calib.calibration.labels import Answer, Pair
from calib.calibration.misses import beyond
from calib.calibration.pair_ranks import item_keys
from calib.calibration.sampling import Pool
from calib.calibration.sampling_task import SamplingTask, StoredSample
from calib.calibration.session import Session
from calib.calibration.strata import Strata
from calib.calibration.targets import Target
from calib.comparing import check_asking
from calib.errors import BadInput
from calib.fingerprints.recipes import RecipeLike, chosen_recipe
from calib.labelling.samples import open_ranks, user_seed
from calib.opinion import Opinion
from calib.pairs.kernels import Rows
from calib.shelves import Pictures
from calib.shelves.current import CurrentShelves
from calib.storage.catalog import read_catalog
from calib.trial_hashes import hash_lacking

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
        self, current: CurrentShelves, given: RecipeLike | None, options: OpinionOptions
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
        pool = Pool.gather([rows], item_keys(contents, seed=ranks.seed), strata)
        return SamplingTask(StoredSample(contents, pool, None, draws, ranks), answers, self._target)

    def opinion(self, session: Session[SamplingTask]) -> Opinion:
        assert self._found is not None
        first, sample, progress = self._found.first, session.task.sample, session.progress
        own, radius, strata = first.recipe, first.census.near.radius, sample.pool.strata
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
        second = Pictures(read_catalog(database, recipe).only(numbers), self._current.crew)
        if len(contents := second.catalog.contents) < 2:
            raise BadInput(f"{recipe.name} hashes fewer than two of the pictures. Name another.")
        items = np.array([numbers[content] for content in contents])
        self._found = _Candidates(first, contents, *beyond(first.census, second.census, items))
        return self._found
