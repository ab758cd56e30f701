"""Adds the hashes of recipes that a library is trying, beside those of its own."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import cast

from calib.collection import drift
from calib.collection.collection import Collection
from calib.collection.descriptors import keep_descriptor
from calib.collection.unread import note_unread
from calib.core.recipes.recipe import Recipe
from calib.errors import BadInput, NotApplicable, UnreadableFile
from calib.execution.batch import fingerprint_files
from calib.store import updates
from calib.store.catalog import read_catalog
from calib.store.updates import batched
from calib.text.commands import FILE, FOLDER, command


def try_recipes(
    collection: Collection,
    recipes: Sequence[Recipe],
    *,
    progress: bool,
    among: Iterable[bytes] = (),
) -> tuple[list[bytes], list[Collection]]:
    """Hash a collection's files by other recipes, and make a collection for each recipe.

    Those hold the same contents, which are returned too: all that could be read, or only those
    `among` the given ones.
    """
    catalog = collection.catalog
    others = [recipe for recipe in recipes if recipe.name != collection.recipe.name]
    unread = _hash_missing(collection, others, progress=progress)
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
        tried.append(other)
    return list(contents), tried


def _hash_missing(
    collection: Collection, recipes: Sequence[Recipe], *, progress: bool
) -> dict[str, str]:
    """Store the hashes that these recipes lack. Return the reason for each file that failed."""
    catalog = collection.catalog
    database = catalog.database
    signatures = drift.signature_updates(database, recipes)
    if any(catalog.signatures.get(update.recipe) != update.signature for update in signatures):
        updates.save_fingerprints(database, [], signatures)
    signed = {update.recipe: update.signature for update in signatures}
    held = {recipe: updates.read_fingerprinted(database, recipe.name) for recipe in recipes}
    # Files that lack the same recipes are read together, so that each is decoded once.
    paths_by_lacking = defaultdict(list)
    for content, paths in catalog.paths.items():
        if lacking := tuple(recipe for recipe in recipes if content not in held[recipe]):
            paths_by_lacking[lacking].append(paths[0])
    read = partial(
        fingerprint_files,
        catalog.settings.root,
        executor=collection.executor,
        progress=progress,
        lenient=True,
    )
    unread = {}
    with batched(partial(updates.save_fingerprints, database)) as save:
        for lacking, paths in paths_by_lacking.items():
            for path, outcome in read(paths, lacking):
                if not isinstance(outcome, list):
                    unread[path] = cast(UnreadableFile, outcome).reason
                elif any(new.content != catalog.file_at(path).content for new in outcome):
                    unread[path] = "it has changed since the scan"
                else:
                    for new in outcome:
                        keep_descriptor(database, new, signed[new.recipe])
                        save(new)
    return unread


def require_scanned(collection: Collection, doing: str) -> None:
    """Refuse an imported library for something that needs the files, named by `doing`."""
    if collection.catalog.settings.imported:
        raise NotApplicable(
            f"{doing} hashes the files themselves, and this library is of imported hashes. Run "
            f"{command('scan', FOLDER)} first. {command('labels export', FILE)} and "
            f"{command('labels import', FILE)} carry its labels over."
        )
