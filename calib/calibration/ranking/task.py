"""Lines up a library's pairs under several recipes, and asks about them in stages."""

from collections.abc import Callable, Container, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from calib.calibration.ranking.result import Ranking
from calib.calibration.ranking.scores import backing, score_recipes
from calib.calibration.ranking.stages import PooledSample, RecipeSample, Stage
from calib.calibration.tuning.labelled_same import same_pairs
from calib.collection import drift
from calib.collection.collection import Collection
from calib.collection.samples import Samples, user_seed
from calib.collection.trial_hashes import require_scanned, try_recipes
from calib.core.recipes.recipe import Recipe, maker_of
from calib.core.recipes.registry import RecipeLike, chosen_recipe
from calib.core.recipes.suggestions import USUAL_RECIPES
from calib.errors import BadInput
from calib.labelling.labels import Answers, verdict_of
from calib.labelling.session import Progress, Session
from calib.search.protocols import Pair
from calib.stats.draws import Draws, Ranks
from calib.stats.targets import Target
from calib.stats.verdict import Verdict

# A stage can settle the ranking once its duplicates allow this many false matches...
_FALSE_MATCHES, _FEWEST, _MOST = 5, 50, 500
# ...and with this many times as many, recipes that are still level are left so.
_PATIENCE = 2


class RankingTask:
    """It stores no draws, since the answers imply the stage."""

    def __init__(
        self, pooled: PooledSample, answers: Answers, target: Target, ranks: Ranks | None = None
    ) -> None:
        self.pooled, self.ranks, self._answers, self._target = pooled, ranks, answers, target
        self.contents: Container[bytes] = pooled.items
        self._enough = min(max(_FALSE_MATCHES / max(1 - target.value, 1e-9), _FEWEST), _MOST)
        self._verdicts = pooled.verdicts(answers, similar_is_same=target.similar_is_same)
        self._row: int | None = None

    @property
    def question(self) -> Pair | None:
        return None if self._row is None else self.pooled.pair(self._row)

    def advance(self, *, keep_going: bool) -> Draws:
        self._keep_going, depth = keep_going, 0.0
        if self._row is not None:
            answer = self._answers.get(self.pooled.pair(self._row))
            verdict = verdict_of(answer, similar_is_same=self._target.similar_is_same)
            self._verdicts[self._row] = verdict
            depth = self._stage.depth
        self._stage: Stage = self._next(self._verdicts, depth)
        if self._stage.complete and depth:  # a later answer can have reopened an earlier stage
            self._stage = self._next(self._verdicts, 0)
        self._row = None if self._stage.complete else self._stage.question()
        return Draws()

    def answered(self) -> list[Pair]:
        return list(map(self.pooled.pair, self._stage.answered.tolist()))

    def progress(self, asked: int) -> Progress:
        stage, settled = self._stage, self._stage.complete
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
        backed = max(stages, key=backing)
        return backed if backing(backed) > 2 * backing(best) else best

    def upcoming(self) -> list[Pair]:
        if self._row is None:
            return []
        pairs = []
        for verdict in (Verdict.SAME, Verdict.DIFFERENT):
            supposed = self._verdicts.copy()
            supposed[self._row] = verdict
            if not (stage := self._next(supposed, self._stage.depth)).complete:
                pairs.append(self.pooled.pair(stage.question()))
        return list(dict.fromkeys(pairs))

    def _next(self, verdicts: NDArray[np.int8], depth: float) -> Stage:
        """From `depth` on, the stage that needs answers; else the deepest that is complete."""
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
        return (Stage.at(self.pooled, depth, verdicts, self._target.value) for depth in depths)


class Comparison:
    """Hashes what the recipes lack. The library's own recipe stays its current one."""

    def __init__(
        self,
        own: Callable[[], Collection],
        given: Sequence[RecipeLike] | None,
        target: Target,
        seed: int | None,
        progress: bool,
    ) -> None:
        self._own, self._target, self._progress, first = own, target, progress, own()
        self._seed, self._recipes = user_seed(first.catalog.database, seed), _recipes(first, given)
        self._lined_up: tuple[object, PooledSample] | None = None
        self._tried: list[Collection] = []
        self._recipes_were_named = bool(given)
        named = "".join(f" --recipe {recipe.name}" for recipe in self._recipes) if given else ""
        self.command = f"calib recipes{named}{first.flags}{target.options}"

    def open_task(self, answers: Answers) -> RankingTask:
        ranks, _ = Samples(own := self._own(), "recipes", seed=self._seed).open_ranks()
        key = ranks.seed, own.inventory.digest, set(own.catalog.paths)
        if self._lined_up is None or self._lined_up[0] != key:
            self._lined_up = key, self._line_up(own, ranks.seed)
        return RankingTask(self._lined_up[1], answers, self._target, ranks)

    def result(self, session: Session[RankingTask]) -> Ranking:
        stage, progress = session.task.stage(), session.progress
        provenance = session.describe_sources(list(map(stage.pooled.pair, stage.answered.tolist())))
        own = self._own()
        scores = score_recipes(stage, self._known(own))
        return Ranking(
            library=own.library,
            target=self._target,
            settled=progress.settled,
            asked=progress.asked,
            provenance=provenance,
            recipes=self._recipes,
            scores=scores,
            recipes_were_named=self._recipes_were_named,
            collection_options=own.command_options,
        )

    def _known(self, own: Collection) -> list[NDArray[np.bool_]] | None:
        """For each recipe, `[candidate, pair]`: which of the pairs labelled same it matches."""
        if not (pairs := same_pairs(self._tried[0], own.answers(), self._target)):
            return None
        known = []
        for other in self._tried:
            strata = other.frame.strata
            known.append(Samples(other).matching(pairs, strata.grid.settings)[strata.candidates])
        return known

    def _line_up(self, own: Collection, seed: int) -> PooledSample:
        contents, tried = try_recipes(own, self._recipes, progress=self._progress)
        self._tried = tried
        numbers, samples = {content: item for item, content in enumerate(contents)}, []
        for other in tried:
            items = np.array([numbers[content] for content in other.catalog.contents])
            samples.append(RecipeSample(other.frame.ranked(seed)[0], items))
        return PooledSample(samples, contents)


def _recipes(own: Collection, given: Sequence[RecipeLike] | None) -> list[Recipe]:
    require_scanned(own, "Comparing recipes")
    listed = [given] if isinstance(given, str) or callable(given) else given
    recipes = [chosen_recipe(r, own.kind) for r in listed or [*USUAL_RECIPES[own.kind], own.recipe]]
    distinct = {recipe.name: recipe for recipe in recipes}
    if given and own.recipe.name in distinct:  # a function may have been edited
        drift.require_current(own.catalog, own.recipe.name)
    if twice := [r.name for r in recipes if maker_of(r.name) == "own" and distinct[r.name] != r]:
        raise BadInput(f"Two functions are called {twice[0]}. Name each with register_recipe.")
    if len(distinct) == 1:  # one alone is set beside the library's
        distinct.setdefault(own.recipe.name, own.recipe)
    if len(distinct) == 1:
        raise BadInput(f"{own.recipe.name} is the library's own recipe. Name another beside it.")
    return list(distinct.values())
