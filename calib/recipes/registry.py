"""The recipes for pictures. A recipe is everything that decides the bits."""

import os
import re
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

from calib.errors import BadInput, RecipeMismatch
from calib.recipes.extras import require_extras
from calib.recipes.image import custom as own
from calib.recipes.image import hashes, tool_hashes
from calib.recipes.image.embeddings import Embedder
from calib.recipes.image.transforms import Compute, Transformed
from calib.recipes.video.recipes import is_imported_video, is_video_recipe
from calib.search.image.metric import Metric
from calib.search.parts import transforms_of
from calib.search.scale import Scale
from calib.search.transforms import PLAIN, Options, refuse_unknown, split_options

DEFAULT_RECIPE = "phash"
MAX_BITS = 4096
MAX_VERIFIED = 200_000
# Names a `FILE.py:FUNCTION` for the commands that take no --recipe.
OWN_VARIABLE = "CALIB_OWN_RECIPE"

_IMAGEHASH = re.compile(r"imagehash:([adpw]hash)(?:-([0-9]{1,3}))?")
# Hashes that calib cannot compute from the name alone: who made them, how, and their bits.
_FOREIGN = re.compile(
    r"(imported|imagehash|imagededup|perception|stash|czkawka(?::\w+)?|own:\w+)-([1-9][0-9]{0,3})"
)
# Embeddings that another program made, and their length.
_FOREIGN_EMBEDDINGS = re.compile(r"(embeddings|immich)-[1-9][0-9]{0,3}")
_EMBED = re.compile(r"embed(?::(.*))?", re.IGNORECASE)
# These tools accept no higher threshold.
_MOST_TH = {"czkawka": 40, "immich": 100}


@dataclass(frozen=True)
class Recipe:
    """`compute` is None for imported hashes, which calib can compare but not make.

    An embedding has no `bits`.
    """

    name: str
    bits: int
    compute: Compute | None = None
    as_stored: bool = False
    options: Options = PLAIN
    embedder: Embedder | None = None

    @cached_property
    def metric(self) -> Metric:
        return Metric(self.bits, self.options)

    @property
    def scale(self) -> Scale:
        return self.metric.scale

    @property
    def most_th(self) -> int:
        """The highest threshold that its tool can be given."""
        return min(self.scale.loosest, _MOST_TH.get(maker_of(self.name), MAX_BITS))

    def hex(self, value: bytes) -> str | None:
        """Of the whole picture, upright. An embedding has none."""
        return transforms_of(value, self.options)[0].hex()[-self.bits // 4 :] if self.bits else None

    def require_room(self, pictures: int) -> None:
        if self.options.verify and pictures > MAX_VERIFIED:
            raise BadInput(
                f"+verify holds about 30 kB in memory for each picture, and takes up to "
                f"{MAX_VERIFIED:,} of them, not {pictures:,}. Scan without it, or a smaller folder."
            )

    def with_options(self, options: Options) -> "Recipe":
        if options == PLAIN:
            return self
        if options.audio:
            raise BadInput("+audio is an option for videos. Give dense+audio as the video recipe.")
        if self.as_stored or self.compute is None:
            raise BadInput(
                f"{self.name} stands for another program's bits, so it takes no options. Add "
                f"{options} to phash, dhash, ahash or embed."
            )
        compute = Transformed(self.compute, options)
        return replace(self, name=f"{self.name}{options}", compute=compute, options=options)

    def could_make(self, value: bytes) -> bool:
        # Each half of a phash fills four bytes, but the second half has only 31 bits.
        return value[4] < 0x80 if self.name == "phash" else not int.from_bytes(value) >> self.bits


# A recipe's name, a function of the user's, or its place as `FILE.py:FUNCTION`.
RecipeLike = str | own.Function | Recipe

RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe("phash", 63, hashes.phash),
        Recipe("dhash", 64, partial(hashes.dhash, size=8)),
        Recipe("dhash-12", 144, partial(hashes.dhash, size=12)),
        Recipe("dhash-16", 256, partial(hashes.dhash, size=16)),
        Recipe("ahash", 64, hashes.ahash),
        Recipe("plain:dhash", 64, partial(hashes.dhash, size=8), as_stored=True),
        *(
            Recipe(f"imagededup:{name}", 64, partial(tool_hashes.imagededup, method=name), True)
            for name in tool_hashes.IMAGEDEDUP_SIZES
        ),
        Recipe("pdq", 256, tool_hashes.pdq, as_stored=True),
    )
}
_registered: dict[str, Recipe] = {}


def maker_of(name: str) -> str:
    """The first word of a recipe's name, which for another tool's hashes is that tool."""
    return re.split("[:+-]", name)[0]


def without_folder(name: str) -> str:
    """A recipe's name for a plot or a shared page, where a model's path has no place."""
    own_name, options = split_options(name)
    is_folder = maker_of(name) == "embed" and Path(own_name.partition(":")[2]).is_absolute()
    return f"embed:FOLDER{options}" if is_folder else name


def is_imported(name: str) -> bool:
    """Whether a recipe, of either kind, stands for hashes that another program made."""
    foreign = _FOREIGN.fullmatch(name) or _FOREIGN_EMBEDDINGS.fullmatch(name)
    return is_imported_video(name) or bool(foreign and maker_of(name) != "own")


def recipe_named(name: str) -> Recipe:
    """It never runs a file, so the name may come from a config or a store."""
    own_name, options = split_options(name)
    return _without_options(own_name).with_options(options)


def hashing_recipe(name: str) -> Recipe:
    """A recipe that can be applied to files."""
    recipe = recipe_named(name)
    if recipe.compute is None and maker_of(recipe.name) == "own":
        if place := os.environ.get(OWN_VARIABLE):
            chosen_recipe(place)
        if (recipe := recipe_named(name)).compute is None:
            raise RecipeMismatch(
                f"{recipe.name} is a function of your own, which calib runs only when you name it. "
                f"Give --recipe FILE.py:FUNCTION, or set {OWN_VARIABLE} to that; in Python, call "
                "calib.register_recipe(function) first."
            )
    if recipe.compute is None:
        raise RecipeMismatch(
            f"{recipe.name} stands for hashes that another program made, so calib cannot compute "
            "them from files. Use the threshold in that program, or import the table again with "
            "--recipe if one of calib's recipes made it."
        )
    needs = {"pdq": recipe.name == "pdq", "embed": recipe.embedder, "verify": recipe.options.verify}
    require_extras([extra for extra in needs if needs[extra]], f"The {recipe.name} recipe")
    if recipe.embedder:
        recipe.embedder.fetch()
    return recipe


def chosen_recipe(given: RecipeLike) -> Recipe:
    """The recipe that a user gave as an argument."""
    if isinstance(given, Recipe):
        return given
    if callable(given):
        return hashing_recipe(register_recipe(given))
    if re.fullmatch(r".+\.py:\w+", given.strip()):
        name, function = own.function_in(given)
        return hashing_recipe(register_recipe(function, name=name))
    recipe = hashing_recipe(given)
    if recipe.embedder:  # so that a bad model is refused before anything is changed
        recipe.embedder.load()
    return recipe


def register_recipe(
    function: own.Function, *, name: str | None = None, bits: int | None = None
) -> str:
    """Makes `function(image)` a recipe in this process, and returns the recipe's name.

    The function gets a picture as `PIL.Image.open` gives it. `bits` is needed only if it returns
    an integer that does not have 64.
    """
    word = re.sub(r"\W", "", name or getattr(function, "__name__", "")).lower() or "function"
    length = own.length_of(function, word, bits or getattr(function, "bits", None))
    if not 0 < length <= MAX_BITS:
        raise BadInput(f"{word} gives {length:,} bits, and calib takes 1 to {MAX_BITS:,}.")
    compute = partial(own.own_hash, function=function, bits=length)
    recipe = Recipe(f"own:{word}-{length}", length, compute, as_stored=True)
    _registered[recipe.name] = recipe
    return recipe.name


def _without_options(name: str) -> Recipe:
    spelling = name.lower()
    if recipe := RECIPES.get(spelling.removesuffix("-8")) or _registered.get(spelling):
        return recipe
    if parts := _IMAGEHASH.fullmatch(spelling):
        return _imagehash(parts[1], int(parts[2] or 8))
    if parts := _FOREIGN.fullmatch(spelling):
        return Recipe(spelling, int(parts[2]))
    if _FOREIGN_EMBEDDINGS.fullmatch(spelling):
        return Recipe(spelling, 0)
    if parts := _EMBED.fullmatch(name):
        embedder = Embedder.named(parts[1] or "")
        return Recipe(embedder.recipe, 0, embedder, embedder=embedder)
    if is_video_recipe(name):
        raise BadInput(f"{name} is a recipe for videos. Give it as the video recipe.")
    refuse_unknown(name, ("mirror", "turns", "borders", "verify"))
    raise BadInput(
        f"There is no recipe called {name!r}. Choose one of {', '.join(RECIPES)}, embed; or "
        "imagehash:ahash, :dhash, :phash or :whash, with a size as in imagehash:phash-16."
    )


@cache
def _imagehash(method: str, size: int) -> Recipe:
    if not 4 <= size**2 <= MAX_BITS or (method == "whash" and size.bit_count() > 1):
        raise BadInput(
            f"imagehash:{method} has no size {size}. Give 2 to 64; for whash, a power of 2."
        )
    name = f"imagehash:{method}-{size}".removesuffix("-8")
    return Recipe(name, size**2, partial(tool_hashes.imagehash, method=method, size=size), True)
