"""Counts the duplicates that a recipe misses outright, among the pairs that another finds near."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from calib.calibration.rates import TOO_FEW
from calib.calibration.tuning.task import SamplingTask
from calib.collection.collection import Collection
from calib.collection.samples import Samples, user_seed
from calib.collection.trial_hashes import require_scanned, try_recipes
from calib.core.arrays import Numbers, Rows
from calib.core.metrics.scale import Scale
from calib.core.recipes.registry import RecipeLike, chosen_recipe
from calib.core.rules.target import Target
from calib.errors import NotApplicable
from calib.labelling.labels import Answer, Answers, describe_sources
from calib.labelling.session import Session
from calib.labelling.stored_sample import StoredSample
from calib.search.distance_counts import DistanceCounts, DistanceIndex, NearPairs
from calib.search.matches import pair_codes
from calib.search.strata import FEW_PAIRS, Strata
from calib.stats.estimates import estimate_duplicates
from calib.stats.pair_ranks import item_keys
from calib.stats.sampling import BottomK
from calib.text.commands import command, option
from calib.text.tables import to_html

DEFAULT_SECOND = "embed"
# The second signal's pairs are looked through until there are this many for each picture.
_SEARCHED_EACH = 20
_COLUMNS = (
    *("recipe", "radius", "second", "second_radius", "candidates", "labels"),
    *("missed", "missed_low", "missed_high"),
)


@dataclass(frozen=True)
class Opinion:
    """How many duplicates a recipe misses outright. `Library.second_opinion` gives it.

    Attributes
    ----------
    candidates
        The pairs that lie beyond the `radius` of the library's `recipe`, yet within `second_radius`
        by the `second`.
    missed
        About how many of them are duplicates. It is NaN with too few labels.
    missed_low
        The lower end of its 95% interval.
    missed_high
        The upper end.
    labels
        The number of labels that it rests on.
    settled
        Whether no further question is worth its cost.
    """

    recipe: str
    radius: int
    second: str
    second_radius: int
    candidates: int
    labels: int
    missed: float
    missed_low: int
    missed_high: int
    settled: bool
    asked: int

    library: str
    scale: Scale = field(repr=False)
    second_scale: Scale = field(repr=False)
    target: Target = field(repr=False)
    answers: tuple[Answer, ...] = field(repr=False)

    @property
    def provenance(self) -> str:
        """Where the labels came from, in words."""
        return describe_sources(self.answers)

    @property
    def scope(self) -> str:
        """Where the `candidates` lie, in words."""
        return (
            f"beyond {self.scale.span(self.radius)} by {self.recipe}, yet within "
            f"{self.second_scale.span(self.second_radius)} by {self.second}"
        )

    @property
    def summary(self) -> str:
        """The result, in words."""
        if not self.candidates:
            return f"No pairs lie {self.scope}, so this second opinion has none to add."
        among = f"{self.candidates:,} pairs lie {self.scope}."
        if self.missed_low == self.missed_high:
            return (
                f"{among} {self.missed_low:,} of them are duplicates that {self.recipe} misses "
                "outright. Each was labelled, so this is exact."
            )
        if math.isnan(self.missed):
            return f"{among} There are {TOO_FEW} to say how many are duplicates."
        return (
            f"{among} About {self.missed:,.0f} of them are duplicates that {self.recipe} misses "
            f"outright (95% interval: {self.missed_low:,} to {self.missed_high:,}), from "
            f"{self.labels:,} labels."
        )

    @property
    def advice(self) -> str:
        """The next step, in words."""
        if not self.settled:
            options = _command_options(self.second, self.target)
            asking = command("second-opinion", **options, label=True)
            return f"{asking} asks for the labels that it lacks."
        limit = "Duplicates that both place far apart are still unmeasured."
        if not self.missed_low:
            return limit
        ranking = command("recipes", recipe=[self.recipe, self.second])
        return f"{ranking} shows what another recipe would gain. {limit}"

    def to_frame(self) -> pd.DataFrame:
        """One row, with the two recipes, their radii and the counts."""
        return pd.DataFrame([{column: getattr(self, column) for column in _COLUMNS}])

    def _repr_html_(self) -> str:
        labels = f"Labels: {self.provenance or 'none'}."
        return to_html(self.summary, self.advice, labels, library=self.library)


class MissedDuplicates:
    """Samples the pairs that a second recipe finds near, beyond the library's radius.

    It hashes what the second recipe lacks. The library's recipe stays its current one. `current`
    gives the collection as it is at that time.
    """

    def __init__(
        self,
        current: Callable[[], Collection],
        second: RecipeLike | None,
        *,
        similar_is_same: bool,
        seed: int | None,
        progress: bool,
    ) -> None:
        collection = current()
        require_scanned(collection, "A second opinion")
        self._current = current
        self._progress = progress
        self._target = Target("count", 0, similar_is_same=similar_is_same)
        self._second = chosen_recipe(second or DEFAULT_SECOND, collection.kind)
        self._seed = user_seed(collection.catalog.database, seed)
        self._candidates = lru_cache(maxsize=1)(self._find_candidates)

    def result_command(self) -> str:
        """Word the command that shows the result."""
        return command("second-opinion", **_command_options(self._second.name, self._target))

    def open_task(self, answers: Answers) -> SamplingTask:
        """Open the sample. The session adds its new answers to these."""
        collection = self._current()
        self._sampled = collection
        self._answers = answers
        contents, strata, rows = self._candidates(collection)
        name = f"{collection.recipe.name} against {self._second.name}"
        ranks, draws = Samples(collection, name, seed=self._seed).open_ranks()
        lowest = BottomK.gather([rows], item_keys(contents, seed=ranks.seed), strata)
        stored = StoredSample(contents, lowest, None, draws=draws, ranks=ranks)
        return SamplingTask(stored, answers, self._target)

    def result(self, session: Session[SamplingTask]) -> Opinion:
        """Estimate the missed duplicates from the session's answers so far."""
        collection = self._sampled
        sample = session.task.sample
        progress = session.progress
        strata = sample.bottom_k.strata
        missed, low, high = estimate_duplicates(sample)
        return Opinion(
            recipe=collection.recipe.name,
            radius=collection.index.counts.near.radius,
            second=self._second.name,
            second_radius=strata.grid.radius,
            candidates=int(strata.counts.sum()),
            labels=progress.labels,
            missed=float(np.round(missed)),
            missed_low=math.floor(low),
            missed_high=math.ceil(high),
            settled=progress.settled,
            asked=progress.asked,
            library=collection.library,
            scale=collection.metric.scale,
            second_scale=strata.grid.scale,
            target=self._target,
            answers=tuple(self._answers[pair] for pair in session.task.answered()),
        )

    def _find_candidates(self, first: Collection) -> tuple[list[bytes], Strata, Rows]:
        """Return the pairs to sample from, with the contents that their rows number."""
        if self._second.name == first.recipe.name:
            raise NotApplicable(
                f"{self._second.name} is the library's own recipe. Name another with "
                f"{option('recipe')}."
            )
        numbers = {content: item for item, content in enumerate(first.catalog.contents)}
        _, [second] = try_recipes(first, [self._second], progress=self._progress, among=numbers)
        items = np.array([numbers[content] for content in second.catalog.contents])
        strata, rows = beyond(first.index.counts, second.index.counts, items)
        return second.catalog.contents, strata, rows


def _command_options(second: str, target: Target) -> dict[str, Any]:
    """The options that ask for the opinion of the `second` recipe in a suggested command."""
    return {"recipe": None if second == DEFAULT_SECOND else second, **target.command_options}


def beyond(first: DistanceCounts, second: DistanceCounts, items: Numbers) -> tuple[Strata, Rows]:
    """The second's nearest pairs outside the first's radius: up to one for each picture.

    The second's item i is the first's `items[i]`. Rows are (i, j, cell), in the second's items.
    """
    index = second.near.index
    room = max(items.size, FEW_PAIRS)
    searched = _loosest_th(index, second.counts, _SEARCHED_EACH * room)
    rows = _outside_radius(_pairs_within(index, searched), first, items)
    counts = np.bincount(rows[:, 2], minlength=index.scale.most + 1)
    radius = min(_loosest_th(index, counts, room), searched)
    strata = Strata.of_pictures(counts, radius=radius, scale=index.scale)
    rows = rows[rows[:, 2] <= radius]
    rows[:, 2] = strata.grid.steps(rows[:, 2])
    return strata, rows


def _loosest_th(index: DistanceIndex, counts: Numbers, room: int) -> int:
    """The highest th that matches no more than `room` pairs, or else the lowest."""
    ths = np.array(index.scale.ths(index.scale.radii[1]))
    return int(ths[counts.cumsum()[ths] <= room].max(initial=ths[0]))


def _pairs_within(index: DistanceIndex, radius: int) -> Rows:
    """List the pairs of items within the radius, as rows of (i, j, distance)."""
    rows = np.concatenate(list(NearPairs(index, radius=radius)))
    i, j, row = index.equal.expand(rows)
    return np.column_stack([i, j, rows[row, 2]]).astype(np.int32)


def _outside_radius(rows: Rows, first: DistanceCounts, items: Numbers) -> Rows:
    """Keep the second recipe's rows that lie beyond the first one's radius."""
    sets = first.near.index.equal.of[items[rows[:, :2]]]
    codes = pair_codes(sets)
    inside = np.zeros(len(rows), np.bool_)
    for block in first.near:
        inside |= np.isin(codes, pair_codes(block[:, :2]))
    return rows[~inside]
