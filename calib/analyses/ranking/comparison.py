"""Lines up a library's pairs under several recipes, for a comparison."""

from collections import abc
from collections.abc import Mapping, Sequence, Set
from typing import Any, TypedDict

import numpy as np

from calib.analyses.ranking import scores
from calib.analyses.ranking.result import Ranking
from calib.analyses.ranking.stages import PooledSample, RecipeSample
from calib.analyses.ranking.task import RankingTask
from calib.collection import drift
from calib.collection.current import Snapshots
from calib.collection.samples import open_ranks, user_seed
from calib.collection.snapshot import Collection, Snapshot
from calib.collection.trial_hashes import hash_lacking
from calib.errors import BadInput, refuse_unknown_keywords
from calib.labelling.labels import Answer, Pair
from calib.labelling.session import Session, require_budget
from calib.recipes.registry import Recipe, RecipeLike, chosen_recipe, maker_of
from calib.recipes.signatures import recipe_of
from calib.recipes.video.recipes import VideoRecipe, hashing_video_recipe
from calib.stats.targets import Target
from calib.store.catalog import read_catalog

# Those for pictures all take the same reduced picture.
USUAL_RECIPES = {
    "image": ("phash", "dhash", "dhash-12", "dhash-16", "ahash"),
    "video": ("dense", "dense-16", "buckets", "keyframes"),
}

AnyRecipe = Recipe | VideoRecipe


class CompareOptions(TypedDict, total=False):
    """As for `Library.label`. `progress` shows the hashing."""

    precision: float | None
    preset: str | None
    similar_is_same: bool
    kind: str | None
    direction: str | None
    budget: int | None
    seed: int | None
    keep_going: bool
    progress: bool


class Comparison:
    """Hashes what the recipes lack. The library's own recipe stays its current one."""

    def __init__(
        self, current: Snapshots, given: Sequence[RecipeLike] | None, options: CompareOptions
    ) -> None:
        check_asking(options, CompareOptions.__optional_keys__)
        self._target = Target.of(
            precision=options.get("precision"),
            preset=options.get("preset"),
            similar_is_same=options.get("similar_is_same", False),
        )
        collection = current.to_label().comparable(options.get("kind"), options.get("direction"))
        self._current, self._kind, self._direction = current, collection.kind, collection.direction
        self._seed = user_seed(current.database, options.get("seed"))
        self._recipes, self._progress = _recipes(collection, given), options.get("progress", True)
        self._lined_up: tuple[object, PooledSample] | None = None
        named = "".join(f" --recipe {recipe.name}" for recipe in self._recipes) if given else ""
        self.command = f"calib recipes{named}{collection.flags}{self._target.options}"

    def open_task(
        self, answers: Mapping[Pair, Answer], _asked: abc.Collection[Pair]
    ) -> RankingTask:
        collection = self._current.to_label().comparable(self._kind, self._direction)
        ranks, _ = open_ranks(self._current.database, collection, "recipes", seed=self._seed)
        key = ranks.seed, collection.inventory.digest, set(collection.catalog.paths)
        if self._lined_up is None or self._lined_up[0] != key:
            self._lined_up = key, self._line_up(collection, ranks.seed)
        return RankingTask(self._lined_up[1], answers, self._target, ranks)

    def ranking(self, session: Session[RankingTask]) -> Ranking:
        progress, recipes = session.progress, self._recipes
        option = "--recipe" if self._kind == "image" else "--video-recipe"
        return Ranking(
            self._target,
            progress.settled,
            progress.asked,
            session.describe_sources(session.task.reported()),
            [recipe.name for recipe in recipes],
            [recipe.bits or None for recipe in recipes],
            scores.measure(session.task.stage()),
            self.command,
            f"calib scan FOLDER {option}",
        )

    def _line_up(self, collection: Collection, seed: int) -> PooledSample:
        database = self._current.database
        unread = hash_lacking(database, collection, self._recipes, progress=self._progress)
        contents = [content for content in collection.catalog.paths if content not in unread]
        numbers = {content: item for item, content in enumerate(contents)}
        samples = []
        for recipe in self._recipes:
            catalog = read_catalog(database, recipe).only(numbers)
            if len(catalog.of_kind(collection.kind).items) < 2:
                raise BadInput(
                    f"{recipe.name} hashes fewer than two of the {collection.noun}. Leave it out."
                )
            frame = (
                Snapshot(catalog, self._current.executor)
                .one(collection.kind, collection.direction)
                .frame
            )
            items = np.array([numbers[content] for content in frame.contents])
            samples.append(RecipeSample(frame.ranked(seed)[0], items))
        return PooledSample(samples, contents)


def check_asking(options: Mapping[str, Any], known: Set[str]) -> None:
    refuse_unknown_keywords(options, known)
    require_budget(options.get("budget"))


def _recipes(collection: Collection, given: Sequence[RecipeLike] | None) -> list[AnyRecipe]:
    if collection.catalog.settings.imported:
        raise BadInput(
            "Comparing recipes hashes the files themselves, and this library is of imported "
            "hashes. Run `calib scan FOLDER` first; `calib labels export` and `import` carry its "
            "labels over."
        )
    recipes: list[AnyRecipe]
    if not given:
        recipes = [
            *(recipe_of(collection.kind, n) for n in USUAL_RECIPES[collection.kind]),
            collection.recipe,
        ]
    else:
        listed = [given] if isinstance(given, str) or callable(given) else given
        is_video = collection.kind == "video"
        recipes = [hashing_video_recipe(str(r)) if is_video else chosen_recipe(r) for r in listed]
        if any(
            recipe.name == collection.recipe.name for recipe in recipes
        ):  # a function may be edited
            drift.require_current(collection.catalog, collection.kind, collection.recipe.name)
    distinct = {recipe.name: recipe for recipe in recipes}
    for recipe in recipes:
        if maker_of(recipe.name) == "own" and distinct[recipe.name] != recipe:
            raise BadInput(
                f"Two functions are called {recipe.name}. Name each with register_recipe."
            )
    if len(distinct) == 1:  # one alone is set beside the library's
        distinct.setdefault(collection.recipe.name, collection.recipe)
    if len(distinct) == 1:
        raise BadInput(
            f"{collection.recipe.name} is the library's own recipe. Name another beside it."
        )
    return list(distinct.values())
