"""Lines up a library's pairs under several recipes, and asks about them in stages."""

from collections.abc import Callable, Container, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from calib.calibration.ranking.result import Ranking
from calib.calibration.ranking.scores import score_recipes, supporting_answers
from calib.calibration.ranking.stages import PooledSample, RecipeSample, Stage
from calib.calibration.tuning.labelled_same import same_pairs
from calib.collection import drift
from calib.collection.collection import Collection
from calib.collection.samples import Samples, user_seed
from calib.collection.trial_hashes import require_media, try_recipes
from calib.core.recipes.recipe import Recipe, maker_of
from calib.core.recipes.registry import DEFAULTS_FOR_SCANS, RecipeLike, chosen_recipe, recipe_named
from calib.core.recipes.suggestions import USUAL_RECIPES
from calib.core.rules.target import Target
from calib.errors import BadInput
from calib.labelling.labels import Answer, Answers, verdict_of
from calib.labelling.session import Progress, Session
from calib.search.protocols import Pair
from calib.stats.draws import Draws, Ranks
from calib.stats.verdict import Verdict
from calib.store import updates
from calib.text.commands import command

# A stage can settle the ranking once it has enough duplicates for the target to allow this many
# false matches, within these bounds.
_FALSE_MATCHES = 5
_FEWEST_DUPLICATES = 50
_MOST_DUPLICATES = 500
# With this many times as many, recipes that are still level are left so.
_PATIENCE = 2


class RankingTask:
    """Asks about a pooled sample, one stage after another, until the ranking is settled.

    It stores no draws, since the answers imply the stage.
    """

    def __init__(
        self, pooled: PooledSample, answers: Answers, target: Target, ranks: Ranks | None = None
    ) -> None:
        self.pooled = pooled
        self.ranks = ranks
        self.contents: Container[bytes] = pooled.items
        self._answers = answers
        self._target = target
        needed = _FALSE_MATCHES / max(1 - target.value, 1e-9)
        self._enough = min(max(needed, _FEWEST_DUPLICATES), _MOST_DUPLICATES)
        self._verdicts = pooled.verdicts(answers, similar_is_same=target.similar_is_same)
        self._row: int | None = None

    @property
    def question(self) -> Pair | None:
        return None if self._row is None else self.pooled.pair(self._row)

    def advance(self, *, keep_going: bool) -> Draws:
        """Take in the answer to the last question, and choose the next."""
        self._keep_going = keep_going
        depth = 0.0
        if self._row is not None:
            answer = self._answers.get(self.pooled.pair(self._row))
            verdict = verdict_of(answer, similar_is_same=self._target.similar_is_same)
            self._verdicts[self._row] = verdict
            depth = self._stage.depth
        self._stage: Stage = self._next_stage(self._verdicts, depth)
        if self._stage.complete and depth:  # a later answer can have reopened an earlier stage
            self._stage = self._next_stage(self._verdicts, 0)
        self._row = None if self._stage.complete else self._stage.question()
        return Draws()

    def answered(self) -> list[Pair]:
        return list(map(self.pooled.pair, self._stage.answered.tolist()))

    def answers_in(self, stage: Stage) -> tuple[Answer, ...]:
        return tuple(self._answers[self.pooled.pair(row)] for row in stage.answered.tolist())

    def progress(self, asked: int) -> Progress:
        stage = self._stage
        settled = stage.complete
        remaining = max(round(1.5 * self._enough) - stage.duplicates, 0) + 5 * len(stage.tallies)
        return Progress(
            asked=asked,
            labels=stage.answered.size,
            remaining=0 if settled else remaining,
            settled=settled,
            can_continue=not (settled and stage.depth == 1),
            message="The recipes are compared." if settled else "Comparing the recipes.",
        )

    def stage(self) -> Stage:
        """The stage to report: the deepest complete one, unless another has far more behind it.

        The labels of one recipe complete no stage, but can still show what the others reach.
        """
        if self._stage.complete:
            return self._stage
        stages = list(self._stages(self._verdicts, 0))
        best = stages[max(self.pooled.depths.index(self._stage.depth) - 1, 0)]
        best_supported = max(stages, key=supporting_answers)
        return (
            best_supported
            if supporting_answers(best_supported) > 2 * supporting_answers(best)
            else best
        )

    def upcoming(self) -> list[Pair]:
        """List the pairs that may be asked about after this one."""
        if self._row is None:
            return []
        pairs = []
        for verdict in (Verdict.SAME, Verdict.DIFFERENT):
            supposed = self._verdicts.copy()
            supposed[self._row] = verdict
            stage = self._next_stage(supposed, self._stage.depth)
            if not stage.complete:
                pairs.append(self.pooled.pair(stage.question()))
        return list(dict.fromkeys(pairs))

    def _next_stage(self, verdicts: NDArray[np.int8], depth: float) -> Stage:
        """From `depth` on, find the stage that needs answers, or the deepest complete one."""
        settled = None
        for stage in self._stages(verdicts, depth):
            if not stage.complete:
                return settled or stage
            if settled or stage.depth == 1 or self._settles(stage):
                settled = stage
        assert settled is not None
        return settled

    def _settles(self, stage: Stage) -> bool:
        if self._keep_going or stage.duplicates < self._enough:
            return False
        return stage.duplicates >= _PATIENCE * self._enough or score_recipes(stage).clear

    def _stages(self, verdicts: NDArray[np.int8], start: float) -> Iterator[Stage]:
        depths = (depth for depth in self.pooled.depths if depth >= start)
        return (
            Stage.at(self.pooled, depth, verdicts, precision=self._target.value) for depth in depths
        )


class RecipeComparison:
    """Ranks several recipes on a library, from one sample of the pairs that they find.

    It hashes what the recipes lack. The library's recipe stays its current one. `current` gives the
    collection as it is at that time.
    """

    def __init__(
        self,
        current: Callable[[], Collection],
        given: Sequence[RecipeLike] | None,
        *,
        target: Target,
        seed: int | None,
        progress: bool,
    ) -> None:
        collection = current()
        self._current = current
        self._target = target
        self._progress = progress
        self._seed = user_seed(collection.catalog.database, seed)
        self._recipes = _recipes_to_compare(collection, given)
        self._recipes_were_named = bool(given)
        self._collection_options = collection.command_options
        # The last pooled sample, after a key for the files and ranks that it was made from.
        self._last_pooled: tuple[object, PooledSample] | None = None
        self._tried: list[Collection] = []

    def result_command(self) -> str:
        """Word the command that shows the ranking."""
        named = [recipe.full_name for recipe in self._recipes] if self._recipes_were_named else None
        options = {**self._collection_options, **self._target.command_options}
        return command("recipes", recipe=named, **options)

    def open_task(self, answers: Answers) -> RankingTask:
        collection = self._current()
        ranks, _ = Samples(collection, "recipes", seed=self._seed).open_ranks()
        key = ranks.seed, collection.inventory.digest, set(collection.catalog.paths)
        if self._last_pooled is None or self._last_pooled[0] != key:
            self._last_pooled = key, self._pool(collection, ranks.seed)
        return RankingTask(self._last_pooled[1], answers, self._target, ranks=ranks)

    def result(self, session: Session[RankingTask]) -> Ranking:
        """Rank the recipes by the session's answers so far."""
        stage = session.task.stage()
        progress = session.progress
        collection = self._current()
        return Ranking(
            library=collection.library,
            target=self._target,
            settled=progress.settled,
            asked=progress.asked,
            answers=session.task.answers_in(stage),
            recipes=self._recipes,
            scores=score_recipes(stage, self._known_matches(collection)),
            recipes_were_named=self._recipes_were_named,
            collection_options=collection.command_options,
            imported=collection.recipe.name if collection.catalog.settings.imported else None,
        )

    def _known_matches(self, collection: Collection) -> list[NDArray[np.bool_]] | None:
        """Say for each recipe which pairs labelled same it matches, as `[candidate, pair]`."""
        pairs = same_pairs(self._tried[0], collection.answers(), self._target)
        if not pairs:
            return None
        known = []
        for other in self._tried:
            strata = other.frame.strata
            known.append(Samples(other).matching(pairs, strata.grid.settings)[strata.candidates])
        return known

    def _pool(self, collection: Collection, seed: int) -> PooledSample:
        """Hash the files by every recipe, and pool the pairs that each one samples."""
        contents, self._tried = try_recipes(collection, self._recipes, progress=self._progress)
        numbers = {content: item for item, content in enumerate(contents)}
        samples = []
        for other in self._tried:
            items = np.array([numbers[content] for content in other.catalog.contents])
            samples.append(RecipeSample(other.frame.ranked(seed)[0], items))
        return PooledSample(samples, contents)


def _recipes_to_compare(collection: Collection, given: Sequence[RecipeLike] | None) -> list[Recipe]:
    """Return the given recipes, or else the usual ones. One alone is set beside the library's."""
    require_media(collection, "Comparing recipes")
    current = collection.recipe
    listed = [given] if isinstance(given, str) or callable(given) else given
    # Imported hashes go by a name that no file can be hashed with.
    recipes = [
        current if recipe == current.name else chosen_recipe(recipe, collection.kind)
        for recipe in listed or _usual_recipes(collection)
    ]
    distinct = {recipe.full_name: recipe for recipe in recipes}
    if given and current.name in distinct:  # a function may have been edited
        drift.require_current(collection.catalog, current.name)
    for recipe in recipes:
        if maker_of(recipe.name) == "own" and distinct[recipe.name] != recipe:
            raise BadInput(
                f"Two functions are called {recipe.name}. Name each with register_recipe."
            )
    if len(distinct) == 1 or collection.catalog.settings.imported:
        distinct.setdefault(current.name, current)
    if len(distinct) == 1:
        raise BadInput(f"{current.name} is the library's own recipe. Name another beside it.")
    return list(distinct.values())


def _usual_recipes(collection: Collection) -> list[str]:
    """The usual recipes and the library's. Imported hashes also meet all that were scanned."""
    names = [*USUAL_RECIPES[collection.kind], collection.recipe.name]
    if not collection.catalog.settings.imported:
        return names
    scanned = map(recipe_named, updates.read_signed(collection.catalog.database))
    usable = [each.name for each in scanned if each.kind == collection.kind and each.compute]
    return [DEFAULTS_FOR_SCANS[collection.kind], *names, *usable]
