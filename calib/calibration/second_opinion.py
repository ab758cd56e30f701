"""Counts the duplicates that a recipe misses outright, among the pairs that another finds near."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from calib.calibration.missed_kinds import MissedKinds, find_missed_kinds
from calib.calibration.rates import TOO_FEW
from calib.calibration.tuning.task import SamplingTask
from calib.collection.collection import Collection
from calib.collection.far_pairs import FarPairs
from calib.collection.samples import user_seed
from calib.collection.trial_hashes import require_media, try_recipes
from calib.core.arrays import Numbers, Rows
from calib.core.deferred import pd
from calib.core.metrics.scale import Scale
from calib.core.recipes.registry import DEFAULT_FOR_PICTURES, RecipeLike, chosen_recipe
from calib.core.recipes.suggestions import leaving_imported
from calib.core.rules.target import Target
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS
from calib.errors import NotApplicable
from calib.labelling.labels import Answer, Answers, describe_sources
from calib.labelling.session import Session
from calib.search.distance_counts import DistanceCounts, DistanceIndex, NearPairs
from calib.search.matches import pair_codes
from calib.search.strata import FEW_PAIRS, Strata
from calib.stats.estimates import estimate_duplicates
from calib.stats.far_sample import weighted_duplicates
from calib.text.commands import FOLDER, command, option
from calib.text.tables import to_html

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
        The pairs that lie beyond the `radius` of the library's `recipe`, and that the `second`
        finds near. If that has patches, they are the pairs that it proposes and whose pixels look
        somewhat alike. Otherwise they lie within its `second_radius`.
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
    missed_kinds
        Which kinds of copy the missed duplicates are, such as crops or mirrored copies.
    """

    recipe: str
    radius: int
    second: str
    second_radius: int | None
    candidates: int
    labels: int
    missed: float
    missed_low: int
    missed_high: int
    settled: bool
    asked: int

    library: str
    missed_kinds: MissedKinds = field(repr=False)
    remedy: str | None = field(repr=False)  # the recipe to scan with, unless that is the library's
    imported: bool = field(repr=False)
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
        far = f"beyond {self.scale.span(self.radius)} by {self.recipe}"
        if self.second_radius is None:
            return f"{far}, yet look somewhat alike by {self.second}"
        return f"{far}, yet within {self.second_scale.span(self.second_radius)} by {self.second}"

    @property
    def summary(self) -> str:
        """The result, in words."""
        return f"{self._count_text} {self.missed_kinds.summary}".strip()

    @property
    def _count_text(self) -> str:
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
        if self.second_radius is None:
            return f"{self._way_to_find_them} {limit}"
        ranking = command("recipes", recipe=[self.recipe, self.second])
        return f"{ranking} shows what another recipe would gain. {limit}"

    @property
    def _way_to_find_them(self) -> str:
        label = command("label", **self.target.command_options)
        if self.remedy is None:
            return f"The verified rule, which {label} calibrates, looks for such copies."
        if self.imported:
            steps = leaving_imported(self.remedy, "image")
            return f"For a rule that looks for such copies, {steps}."
        scan = command("scan", FOLDER, recipe=self.remedy)
        return f"For a rule that looks for such copies, run {scan} and then {label}."

    def to_frame(self) -> pd.DataFrame:
        """One row, with the two recipes, their radii and the counts."""
        return pd.DataFrame([{column: getattr(self, column) for column in _COLUMNS}])

    def _repr_html_(self) -> str:
        labels = f"Labels: {self.provenance or 'none'}."
        tables = self.missed_kinds.tables()
        return to_html(self.summary, self.advice, labels, library=self.library, tables=tables)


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
        require_media(collection, "A second opinion")
        self._current = current
        self._progress = progress
        self._target = Target("count", 0, similar_is_same=similar_is_same)
        self._second = chosen_recipe(second or DEFAULT_FOR_PICTURES, collection.kind)
        self._seed = user_seed(collection.catalog.database, seed)
        self._candidates = lru_cache(maxsize=1)(self._find_candidates)

    def result_command(self) -> str:
        """Word the command that shows the result."""
        return command("second-opinion", **_command_options(self._second.full_name, self._target))

    def open_task(self, answers: Answers) -> SamplingTask:
        """Open the sample. The session adds its new answers to these."""
        self._sampled = self._candidates(self._current())
        self._answers = answers
        return SamplingTask(self._sampled.open_sample(seed=self._seed), answers, self._target)

    def result(self, session: Session[SamplingTask]) -> Opinion:
        """Estimate the missed duplicates from the session's answers so far."""
        collection = self._sampled.plain
        sample = session.task.sample
        progress = session.progress
        strata = sample.bottom_k.strata
        missed, low, high = estimate_duplicates(sample)
        radius = collection.index.counts.near.radius
        misses = weighted_duplicates(sample, strata.counts > 0)
        has_second = collection.patches and collection.recipe.name == self._second.name
        return Opinion(
            recipe=collection.recipe.name,
            radius=radius,
            second=self._second.full_name,
            second_radius=None if self._second.patches else strata.grid.radius,
            candidates=int(strata.counts.sum()),
            labels=progress.labels,
            missed=float(np.round(missed)),
            missed_low=math.floor(low),
            missed_high=math.ceil(high),
            settled=progress.settled,
            asked=progress.asked,
            library=collection.library,
            missed_kinds=find_missed_kinds(self._sampled.second, *misses, th=radius),
            remedy=None if has_second else self._second.full_name,
            imported=collection.catalog.settings.imported,
            scale=collection.metric.scale,
            second_scale=strata.grid.scale,
            target=self._target,
            answers=tuple(self._answers[pair] for pair in session.task.answered()),
        )

    def _find_candidates(self, first: Collection) -> FarPairs:
        """Return the pairs to sample from."""
        if self._second.name == first.recipe.name and not self._second.patches:
            raise NotApplicable(
                f"{self._second.name} is the library's own recipe. Name another with "
                f"{option('recipe')}."
            )
        numbers = {content: item for item, content in enumerate(first.catalog.contents)}
        second = first
        if self._second.name != first.recipe.name or first.catalog.settings.imported:
            _, [second] = try_recipes(first, [self._second], progress=self._progress, among=numbers)
        if self._second.patches:
            proposing = second.under(STARTING_WEIGHTS, patches=True)
            return FarPairs.proposed(first, proposing, first_step=len(first.frame.strata.grid.ths))
        items = np.array([numbers[content] for content in second.catalog.contents])
        strata, rows = beyond(first.index.counts, second.index.counts, items)
        return FarPairs(first, second, self._second.name, strata=strata, rows=rows)


def _command_options(second: str, target: Target) -> dict[str, Any]:
    """The options that ask for the opinion of the `second` recipe in a suggested command."""
    return {"recipe": None if second == DEFAULT_FOR_PICTURES else second, **target.command_options}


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
