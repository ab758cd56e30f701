"""Lines up a library's pairs under several recipes, for a comparison."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from calib import drift
from calib.calibration import standings
from calib.calibration.contest import Contest
from calib.calibration.labels import Answer, Pair, describe_sources
from calib.calibration.stages import Entrant, Field
from calib.calibration.targets import Target
from calib.errors import BadInput, refuse_unknown_keywords
from calib.fingerprints.recipes import Recipe, RecipeLike, chosen_recipe, maker_of
from calib.fingerprints.signatures import recipe_of
from calib.fingerprints.video_recipes import VideoRecipe, hashing_video_recipe
from calib.pairs.crews import Crew
from calib.ranking import Ranking
from calib.shelves import Shelf, Shelves
from calib.storage.catalog import read_catalog
from calib.storage.database import Database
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


@dataclass(frozen=True, eq=False)
class LineUp:
    recipes: Sequence[AnyRecipe]
    field: Field
    target: Target
    command: str  # the one that compares them

    def ranking(self, contest: Contest, answers: Mapping[Pair, Answer]) -> Ranking:
        stage, progress = contest.stage(), contest.progress
        option = "--recipe" if isinstance(self.recipes[0], Recipe) else "--video-recipe"
        return Ranking(
            self.target,
            progress.settled,
            progress.asked,
            describe_sources(answers[self.field.pair(row)] for row in stage.answered.tolist()),
            [recipe.name for recipe in self.recipes],
            [recipe.bits or None for recipe in self.recipes],
            standings.measure(stage),
            self.command,
            f"calib scan FOLDER {option}",
        )


def check_asking(options: Mapping[str, Any], known: Set[str]) -> None:
    refuse_unknown_keywords(options, known)
    if (budget := options.get("budget") or 0) < 0:
        raise BadInput(f"A budget of {budget} questions is below zero. Leave it out.")


def target_of(options: CompareOptions) -> Target:
    check_asking(options, CompareOptions.__optional_keys__)
    return Target.of(
        precision=options.get("precision"),
        preset=options.get("preset"),
        similar_is_same=options.get("similar_is_same", False),
    )


def line_up(
    database: Database,
    shelf: Shelf,
    given: Sequence[RecipeLike] | None,
    *,
    crew: Crew,
    target: Target,
    seed: int,
    progress: bool,
) -> LineUp:
    """Hashes what the recipes lack. The library's own recipe stays its current one."""
    recipes = _recipes(shelf, given)
    unread = hash_lacking(database, shelf, recipes, progress=progress)
    contents = [content for content in shelf.catalog.paths if content not in unread]
    numbers = {content: item for item, content in enumerate(contents)}
    entrants = []
    for recipe in recipes:
        catalog = read_catalog(database, recipe).only(numbers)
        if len(catalog.of_kind(shelf.kind).items) < 2:
            raise BadInput(
                f"{recipe.name} hashes fewer than two of the {shelf.noun}. Leave it out."
            )
        survey = Shelves(catalog, crew).one(shelf.kind, shelf.direction).survey
        entrants.append(Entrant(survey.pool(seed), np.array([numbers[c] for c in survey.contents])))
    named = "".join(f" --recipe {recipe.name}" for recipe in recipes) if given else ""
    command = f"calib recipes{named}{shelf.flags}{target.options}"
    return LineUp(recipes, Field(entrants, contents), target, command)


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
