"""Gives a library's files as the recipes that it is trying would have them."""

from collections.abc import Iterable, Sequence

from calib.collection.collection import Collection
from calib.collection.further_hashes import hash_missing
from calib.collection.imported_media import has_media
from calib.collection.unread import note_unread
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.suggestions import scan_beside
from calib.core.verifiers.pixels.similarity import STARTING_WEIGHTS
from calib.errors import BadInput, NotApplicable
from calib.store.catalog import read_catalog
from calib.store.media import read_media


def try_recipes(
    collection: Collection,
    recipes: Sequence[Recipe],
    *,
    progress: bool,
    among: Iterable[bytes] = (),
) -> tuple[list[bytes], list[Collection]]:
    """Hash a collection's files by other recipes, and make a collection for each recipe.

    Those hold the same contents, which are returned too: all that could be read, or only those
    `among` the given ones. A recipe for pictures that has patches gets its verified rule, with the
    starting weights.
    """
    catalog = collection.catalog
    unread = hash_missing(
        catalog, recipes, collection.executor, progress=progress, lenient=True
    ).unread
    note_unread(unread, tried=len(catalog.paths), root=catalog.settings.root, what="comparison")
    contents = dict.fromkeys(
        content for content in among or catalog.paths if catalog.name(content) not in unread
    )
    tried = []
    for recipe in recipes:
        by_recipe = read_catalog(catalog.database, recipe).only(contents)
        if collection.between:
            by_recipe = by_recipe.limited(collection.between)
        other = Collection(
            by_recipe, collection.kind, direction=collection.direction, executor=collection.executor
        )
        if len(other.catalog.items) < 2:
            raise BadInput(
                f"{other.recipe.name} hashes fewer than two of the {collection.noun}. Leave it out."
            )
        tried.append(other.under(STARTING_WEIGHTS, patches=True) if recipe.patches else other)
    return list(contents), tried


def require_media(collection: Collection, doing: str) -> None:
    """Refuse an imported library without its files, for something named by `doing`."""
    catalog = collection.catalog
    if catalog.settings.imported and not (has_media(catalog) or read_media(catalog.database)):
        raise NotApplicable(
            f"{doing} hashes the files themselves, and most of this library's imported hashes are "
            f"not of {collection.noun} in {catalog.settings.root}. To say where they are, run "
            f"{scan_beside(collection.library)}, which keeps the hashes and the labels."
        )
