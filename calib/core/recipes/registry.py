"""Finds the recipe that a name, or a user's argument, stands for."""

import re
from dataclasses import replace
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import cast

from calib.core.media.kinds import NOUNS, RECIPE_OPTIONS, Kind
from calib.core.metrics.proposers import proposers_of
from calib.core.metrics.transforms import SWITCHES, split_options
from calib.core.recipes.image import custom
from calib.core.recipes.image.recipes import RECIPES, image_recipe
from calib.core.recipes.recipe import Recipe, maker_of
from calib.core.recipes.video.recipes import video_recipe
from calib.errors import BadInput, RecipeMismatch
from calib.text.commands import option

# A recipe's name, a function of the user's, or its place as `FILE.py:FUNCTION`.
RecipeLike = str | custom.Function | Recipe

DEFAULT_RECIPES: dict[Kind, str] = {"image": "phash", "video": "dense+patches"}
# What a new library's pictures are scanned with.
DEFAULT_FOR_PICTURES = "phash+patches"
DEFAULTS_FOR_SCANS: dict[Kind, str] = DEFAULT_RECIPES | {"image": DEFAULT_FOR_PICTURES}
_PATCHES = re.compile(r"(?i)\s*\+\s*patches(?=\s*(\+|$))")
_CHOICES = {
    "image": f"{', '.join(RECIPES)}, embed; or imagehash:ahash, :dhash, :phash or :whash, with a "
    "size as in imagehash:phash-16",
    "video": "dense+patches, dense, buckets or keyframes; add -12 or -16 to the first word for a "
    "longer hash, or :phash; or FILE.py:FUNCTION",
}
# For each extra, the packages to install, by the modules that they bring.
_EXTRAS = {
    "pdq": {"pdqhash": "pdqhash"},
    "embed": {"torch": "torch", "transformers": "transformers"},
}


def recipe_named(name: str, kind: Kind | None = None, *, bucket_sec: float | None = None) -> Recipe:
    """The recipe of that name. It runs no file, so the name may come from a config or a store."""
    if _PATCHES.search(name):
        return _with_patches(recipe_named(_PATCHES.sub("", name), kind, bucket_sec=bucket_sec))
    base, options = split_options(name)
    if recipe := video_recipe(base, options, bucket_sec) or image_recipe(base, options):
        if kind and kind != recipe.kind:
            raise BadInput(f"{name} is a recipe for {NOUNS[recipe.kind]}, not for {NOUNS[kind]}.")
        if bucket_sec is not None and maker_of(recipe.name) == "own":
            raise BadInput(f"{name} chooses its own frames. Leave {option('bucket_sec')} out.")
        return recipe
    if re.search(r"(?i)\+\s*verify", base):
        raise BadInput(
            "+verify is no longer needed, since scanned pictures get the verified rule by default. "
            "Leave +verify out of the recipe."
        )
    if "+" in base:
        known = ", +".join(SWITCHES)
        raise BadInput(
            f"There is no option {'+' + base.rpartition('+')[2]!r}. Choose from +{known}."
        )
    role = RECIPE_OPTIONS[kind or "image"].replace("_", " ")
    choices = _CHOICES[kind] if kind else ". For videos, choose ".join(_CHOICES.values())
    raise BadInput(f"There is no {role} called {name!r}. Choose one of {choices}.")


def _with_patches(recipe: Recipe) -> Recipe:
    if recipe.name.startswith("dense"):
        base, options = split_options(recipe.name)
        return cast(Recipe, video_recipe(base, options._replace(patches=True)))
    if not recipe.takes_verifier:
        raise BadInput(
            f"{recipe.name} takes no +patches. Add it to dense, or to one of calib's own recipes "
            "for pictures, such as phash."
        )
    return replace(recipe, patches=True)


def remembered_recipe(name: str) -> Recipe:
    """A cached `recipe_named` for exact names, since production code asks for each pair."""
    return custom.registered(name) or _remembered(name)


_remembered = lru_cache(maxsize=64)(recipe_named)


def hashing_recipe(
    name: str, kind: Kind | None = None, *, bucket_sec: float | None = None
) -> Recipe:
    """A recipe that can be applied to files."""
    recipe = recipe_named(name, kind, bucket_sec=bucket_sec)
    if maker_of(recipe.name) == "own":
        return custom.require_registered(recipe.name)
    if recipe.compute is None:
        raise RecipeMismatch(
            f"{recipe.name} stands for hashes that another program made, so calib cannot compute "
            "them from files. Use the threshold in that program, or import the table again with "
            f"{option('recipe')} if one of calib's recipes made it."
        )
    for proposer in proposers_of(recipe.metric.options):
        proposer.require()
    extra = "embed" if recipe.embedder else recipe.name
    packages = [package for module, package in _EXTRAS.get(extra, {}).items() if not _has(module)]
    if packages:
        raise BadInput(
            f"The {recipe.name} recipe needs the {extra} extra. Run: pip install "
            + " ".join(packages)
        )
    if recipe.embedder:
        recipe.embedder.fetch()
    return recipe


def chosen_name(given: RecipeLike, kind: Kind) -> str:
    """The name of the recipe that a user gave as an argument. A function is registered first."""
    if isinstance(given, Recipe):
        return given.full_name
    if callable(given):
        return custom.register_recipe(given, kind=kind)
    if re.fullmatch(r".+\.py:\w+", given.strip()):
        return custom.register_file(given, kind)
    return given


def chosen_recipe(given: RecipeLike, kind: Kind) -> Recipe:
    """The recipe that a user gave as an argument."""
    if isinstance(given, Recipe):
        return given
    recipe = hashing_recipe(chosen_name(given, kind), kind)
    if recipe.embedder:  # so that a bad model is refused before anything is changed
        recipe.embedder.load()
    return recipe


@cache
def _has(module: str) -> bool:
    return find_spec(module) is not None
