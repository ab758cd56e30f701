"""Lines up a library's pairs under several recipes, for a comparison."""

from collections.abc import Collection, Mapping, Sequence, Set
from typing import Any, TypedDict

import numpy as np

from calib import drift
from calib.calibration import standings
from calib.calibration.labels import Answer, Pair
from calib.calibration.ranking_task import RankingTask
from calib.calibration.session import Session, require_budget
from calib.calibration.stages import Entrant, Field
from calib.calibration.targets import Target
from calib.errors import BadInput, refuse_unknown_keywords
from calib.fingerprints.recipes import Recipe, RecipeLike, chosen_recipe, maker_of
from calib.fingerprints.signatures import recipe_of
from calib.fingerprints.video_recipes import VideoRecipe, hashing_video_recipe
from calib.labelling.samples import open_ranks, user_seed
from calib.ranking import Ranking
from calib.shelves import Shelf, Shelves
from calib.shelves.current import CurrentShelves
from calib.storage.catalog import read_catalog
from calib.trial_hashes import hash_lacking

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
        self, current: CurrentShelves, given: Sequence[RecipeLike] | None, options: CompareOptions
    ) -> None:
        check_asking(options, CompareOptions.__optional_keys__)
        self._target = Target.of(
            precision=options.get("precision"),
            preset=options.get("preset"),
            similar_is_same=options.get("similar_is_same", False),
        )
        shelf = current.to_label().comparable(options.get("kind"), options.get("direction"))
        self._current, self._kind, self._direction = current, shelf.kind, shelf.direction
        self._seed = user_seed(current.database, options.get("seed"))
        self._recipes, self._progress = _recipes(shelf, given), options.get("progress", True)
        self._lined_up: tuple[object, Field] | None = None
        named = "".join(f" --recipe {recipe.name}" for recipe in self._recipes) if given else ""
        self.command = f"calib recipes{named}{shelf.flags}{self._target.options}"

    def open_task(self, answers: Mapping[Pair, Answer], _asked: Collection[Pair]) -> RankingTask:
        shelf = self._current.to_label().comparable(self._kind, self._direction)
        ranks, _ = open_ranks(self._current.database, shelf, "recipes", seed=self._seed)
        key = ranks.seed, shelf.inventory.digest, set(shelf.catalog.paths)
        if self._lined_up is None or self._lined_up[0] != key:
            self._lined_up = key, self._line_up(shelf, ranks.seed)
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
            standings.measure(session.task.stage()),
            self.command,
            f"calib scan FOLDER {option}",
        )

    def _line_up(self, shelf: Shelf, seed: int) -> Field:
        database = self._current.database
        unread = hash_lacking(database, shelf, self._recipes, progress=self._progress)
        contents = [content for content in shelf.catalog.paths if content not in unread]
        numbers = {content: item for item, content in enumerate(contents)}
        entrants = []
        for recipe in self._recipes:
            catalog = read_catalog(database, recipe).only(numbers)
            if len(catalog.of_kind(shelf.kind).items) < 2:
                raise BadInput(
                    f"{recipe.name} hashes fewer than two of the {shelf.noun}. Leave it out."
                )
            survey = Shelves(catalog, self._current.crew).one(shelf.kind, shelf.direction).survey
            items = np.array([numbers[content] for content in survey.contents])
            entrants.append(Entrant(survey.ranked(seed)[0], items))
        return Field(entrants, contents)


def check_asking(options: Mapping[str, Any], known: Set[str]) -> None:
    refuse_unknown_keywords(options, known)
    require_budget(options.get("budget"))


def _recipes(shelf: Shelf, given: Sequence[RecipeLike] | None) -> list[AnyRecipe]:
    if shelf.catalog.settings.imported:
        raise BadInput(
            "Comparing recipes hashes the files themselves, and this library is of imported "
            "hashes. Run `calib scan FOLDER` first; `calib labels export` and `import` carry its "
            "labels over."
        )
    recipes: list[AnyRecipe]
    if not given:
        recipes = [*(recipe_of(shelf.kind, n) for n in USUAL_RECIPES[shelf.kind]), shelf.recipe]
    else:
        listed = [given] if isinstance(given, str) or callable(given) else given
        is_video = shelf.kind == "video"
        recipes = [hashing_video_recipe(str(r)) if is_video else chosen_recipe(r) for r in listed]
        if any(recipe.name == shelf.recipe.name for recipe in recipes):  # a function may be edited
            drift.require_current(shelf.catalog, shelf.kind, shelf.recipe.name)
    distinct = {recipe.name: recipe for recipe in recipes}
    for recipe in recipes:
        if maker_of(recipe.name) == "own" and distinct[recipe.name] != recipe:
            raise BadInput(
                f"Two functions are called {recipe.name}. Name each with register_recipe."
            )
    if len(distinct) == 1:  # one alone is set beside the library's
        distinct.setdefault(shelf.recipe.name, shelf.recipe)
    if len(distinct) == 1:
        raise BadInput(f"{shelf.recipe.name} is the library's own recipe. Name another beside it.")
    return list(distinct.values())
