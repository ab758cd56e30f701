"""The recipes for pictures, by name."""

import re
from dataclasses import replace
from functools import cache, partial

from calib.core.metrics.distances import Cosine
from calib.core.metrics.pictures import ImageMetric
from calib.core.metrics.proposers import proposers_of
from calib.core.metrics.transforms import PLAIN, Options
from calib.core.recipes.image import custom, hashes, tool_hashes
from calib.core.recipes.image.embeddings import Embedder
from calib.core.recipes.image.transforms import Compute, Transformed
from calib.core.recipes.recipe import MAX_BITS, Recipe
from calib.errors import BadInput

_IMAGEHASH = re.compile(r"imagehash:([adpw]hash)(?:-([0-9]{1,3}))?")
# Hashes that calib cannot compute from the name alone: who made them, how, and their bits.
_FOREIGN = re.compile(
    r"(imported|imagehash|imagededup|perception|stash|czkawka(?::\w+)?)-([1-9][0-9]{0,3})"
)
# Embeddings that another program made, and their length.
_FOREIGN_EMBEDDINGS = re.compile(r"(embeddings|immich)-[1-9][0-9]{0,3}")
_EMBED = re.compile(r"embed(?::(.*))?", re.IGNORECASE)


def _hash_recipe(name: str, compute: Compute, *, bits: int, as_stored: bool = False) -> Recipe:
    return Recipe(name, ImageMetric.of(bits), compute, as_stored=as_stored)


def _imagededup(method: str) -> Recipe:
    compute = partial(tool_hashes.imagededup, method=method)
    return _hash_recipe(f"imagededup:{method}", compute, bits=64, as_stored=True)


RECIPES = {
    recipe.name: recipe
    for recipe in (
        _hash_recipe("phash", hashes.phash, bits=63),
        _hash_recipe("dhash", partial(hashes.dhash, size=8), bits=64),
        _hash_recipe("dhash-12", partial(hashes.dhash, size=12), bits=144),
        _hash_recipe("dhash-16", partial(hashes.dhash, size=16), bits=256),
        _hash_recipe("ahash", hashes.ahash, bits=64),
        _hash_recipe("plain:dhash", partial(hashes.dhash, size=8), bits=64, as_stored=True),
        *map(_imagededup, tool_hashes.IMAGEDEDUP_SIZES),
        _hash_recipe("pdq", tool_hashes.pdq, bits=256, as_stored=True),
    )
}


def image_recipe(name: str, options: Options) -> Recipe | None:
    """The recipe for pictures that has this name and these options, or None."""
    recipe = _without_options(name)
    if recipe is None or options == PLAIN:
        return recipe
    if options.audio and recipe.kind == "image":
        raise BadInput("+audio is an option for videos. Give dense+audio as the video recipe.")
    if not (recipe.takes_verifier and recipe.compute):
        raise BadInput(
            f"{recipe.name} stands for another program's bits, so it takes no options. Add "
            f"{options} to phash, dhash, ahash or embed."
        )
    metric = ImageMetric.of(recipe.metric.bits, options)
    compute = Transformed(recipe.compute, options, proposers_of(options))
    return replace(recipe, name=f"{recipe.name}{options}", metric=metric, compute=compute)


def _without_options(name: str) -> Recipe | None:
    spelling = name.lower()
    if recipe := RECIPES.get(spelling.removesuffix("-8")) or custom.registered(spelling):
        return recipe
    if parts := _IMAGEHASH.fullmatch(spelling):
        return _imagehash(parts[1], int(parts[2] or 8))
    if parts := _FOREIGN.fullmatch(spelling):
        return Recipe(spelling, ImageMetric.of(int(parts[2])))
    if _FOREIGN_EMBEDDINGS.fullmatch(spelling):
        return Recipe(spelling, ImageMetric(Cosine()))
    if parts := _EMBED.fullmatch(name):
        embedder = Embedder.named(parts[1] or "")
        return Recipe(embedder.recipe, ImageMetric(Cosine()), embedder, embedder=embedder)
    return None


@cache
def _imagehash(method: str, size: int) -> Recipe:
    if not 4 <= size**2 <= MAX_BITS or (method == "whash" and size.bit_count() > 1):
        raise BadInput(
            f"imagehash:{method} has no size {size}. Give 2 to 64; for whash, a power of 2."
        )
    name = f"imagehash:{method}-{size}".removesuffix("-8")
    compute = partial(tool_hashes.imagehash, method=method, size=size)
    return _hash_recipe(name, compute, bits=size**2, as_stored=True)
