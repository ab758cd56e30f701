"""The recipes for pictures. A recipe is everything that decides the bits."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PIL import Image

from calib.errors import BadInput, RecipeMismatch
from calib.fingerprints import hashes
from calib.fingerprints.video_recipes import is_video_recipe

DEFAULT_RECIPE = "phash"


@dataclass(frozen=True)
class Recipe:
    """`compute` is None for imported hashes, which calib can compare but not make."""

    name: str
    bits: int
    compute: Callable[[Image.Image], bytes] | None = None
    as_stored: bool = False

    @property
    def hex_digits(self) -> int:
        return -(-self.bits // 4)

    def could_make(self, value: bytes) -> bool:
        # Each half of a phash fills four bytes, but the second half has only 31 bits.
        return self.name != "phash" or value[4] < 0x80


RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe("phash", 63, hashes.phash),
        Recipe("dhash", 64, partial(hashes.dhash, size=8)),
        Recipe("dhash-12", 144, partial(hashes.dhash, size=12)),
        Recipe("dhash-16", 256, partial(hashes.dhash, size=16)),
        Recipe("ahash", 64, hashes.ahash),
        Recipe("plain:dhash", 64, partial(hashes.dhash, size=8), as_stored=True),
    )
}


def imported_recipe(bits: int) -> Recipe:
    """The recipe of hashes that something else made."""
    return Recipe(f"imported-{bits}", bits)


def recipe_named(name: str) -> Recipe:
    spelling = name.strip().lower().removesuffix("-8")
    if spelling in RECIPES:
        return RECIPES[spelling]
    if imported := re.fullmatch(r"imported-([0-9]{1,4})", name.strip().lower()):
        return imported_recipe(int(imported[1]))
    if is_video_recipe(name):
        raise BadInput(f"{name} is a recipe for videos. Give it as the video recipe.")
    raise BadInput(f"There is no recipe called {name!r}. Choose one of {', '.join(RECIPES)}.")


def hashing_recipe(name: str) -> Recipe:
    """A recipe that can be applied to files."""
    recipe = recipe_named(name)
    if recipe.compute is None:
        raise RecipeMismatch(
            f"{recipe.name} stands for hashes that another program made, so calib cannot compute "
            "them from files. Use the threshold in that program, or import the table again with "
            "--recipe if one of calib's recipes made it."
        )
    return recipe
