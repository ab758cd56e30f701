"""Lines up a library's pairs under several recipes, for a comparison."""

from collections.abc import Callable, Sequence

import numpy as np

from calib.analyses.ranking.result import Ranking
from calib.analyses.ranking.scores import score_recipes
from calib.analyses.ranking.stages import PooledSample, RecipeSample
from calib.analyses.ranking.task import RankingTask
from calib.collection import drift
from calib.collection.collection import Answers, Collection
from calib.collection.samples import Samples, user_seed
from calib.collection.trial_hashes import require_scanned, try_recipes
from calib.errors import BadInput
from calib.labelling.session import Session
from calib.recipes.recipe import Recipe, maker_of
from calib.recipes.registry import RecipeLike, chosen_recipe
from calib.recipes.suggestions import USUAL_RECIPES
from calib.stats.targets import Target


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
        named = "".join(f" --recipe {recipe.name}" for recipe in self._recipes) if given else ""
        self.command = f"calib recipes{named}{first.flags}{target.options}"

    def open_task(self, answers: Answers, _asked: object) -> RankingTask:
        ranks, _ = Samples(own := self._own(), "recipes", seed=self._seed).open_ranks()
        key = ranks.seed, own.inventory.digest, set(own.catalog.paths)
        if self._lined_up is None or self._lined_up[0] != key:
            self._lined_up = key, self._line_up(own, ranks.seed)
        return RankingTask(self._lined_up[1], answers, self._target, ranks)

    def result(self, session: Session[RankingTask]) -> Ranking:
        stage, progress = session.task.stage(), session.progress
        provenance = session.describe_sources(list(map(stage.pooled.pair, stage.answered.tolist())))
        figures = progress.settled, progress.asked, provenance, self._recipes, score_recipes(stage)
        return Ranking(self._target, *figures, self.command)

    def _line_up(self, own: Collection, seed: int) -> PooledSample:
        contents, tried = try_recipes(own, self._recipes, progress=self._progress)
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
    for name in (r.name for r in recipes if maker_of(r.name) == "own" and distinct[r.name] != r):
        raise BadInput(f"Two functions are called {name}. Name each with register_recipe.")
    if len(distinct) == 1:  # one alone is set beside the library's
        distinct.setdefault(own.recipe.name, own.recipe)
    if len(distinct) == 1:
        raise BadInput(f"{own.recipe.name} is the library's own recipe. Name another beside it.")
    return list(distinct.values())
