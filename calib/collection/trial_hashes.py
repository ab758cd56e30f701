"""Adds the hashes of recipes that a library is trying, beside those of its own."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import cast

from calib.collection import drift
from calib.collection.collection import Collection
from calib.collection.unread import note_unread
from calib.core.recipes.recipe import Recipe
from calib.errors import BadInput, NotApplicable, UnreadableFile
from calib.execution.batch import fingerprint_files
from calib.store import updates
from calib.store.catalog import read_catalog
from calib.store.updates import batched
from calib.text.commands import FILE, FOLDER, command


def try_recipes(
    own: Collection, recipes: Sequence[Recipe], *, progress: bool, among: Iterable[bytes] = ()
) -> tuple[list[bytes], list[Collection]]:
    """The contents that could be read, of any that it is `among`, and each recipe's collection."""
    catalog, root, database = own.catalog, own.catalog.settings.root, own.catalog.database
    others = [recipe for recipe in recipes if recipe.name != own.recipe.name]
    signings = drift.signature_updates(database, others)
    if any(catalog.signatures.get(signing.recipe) != signing.signature for signing in signings):
        updates.save_fingerprints(database, [], signings)
    held = {recipe: updates.read_fingerprinted(database, recipe.name) for recipe in others}
    lacking, unread = defaultdict(list), dict[str, str]()
    for content, (path, *_) in catalog.paths.items():
        lacking[tuple(recipe for recipe in others if content not in held[recipe])].append(path)
    lacking.pop((), None)
    read = partial(fingerprint_files, root, executor=own.executor, progress=progress, lenient=True)
    with batched(partial(updates.save_fingerprints, database)) as save:
        for path, outcome in chain.from_iterable(map(read, lacking.values(), lacking)):
            if not isinstance(outcome, list):
                unread[path] = cast(UnreadableFile, outcome).reason
            elif any(new.content != catalog.file_at(path).content for new in outcome):
                unread[path] = "it has changed since the scan"
            else:
                for new in outcome:
                    save(new)
    note_unread(unread, len(catalog.paths), root, "comparison")
    contents = dict.fromkeys(c for c in among or catalog.paths if catalog.name(c) not in unread)
    catalogs = (read_catalog(database, recipe).only(contents) for recipe in recipes)
    catalogs = (each.limited(own.between) if own.between else each for each in catalogs)
    tried = [Collection(each, own.kind, own.direction, own.executor) for each in catalogs]
    if unusable := [other.recipe.name for other in tried if len(other.catalog.items) < 2]:
        raise BadInput(f"{unusable[0]} hashes fewer than two of the {own.noun}. Leave it out.")
    return list(contents), tried


def require_scanned(collection: Collection, doing: str) -> None:
    if collection.catalog.settings.imported:
        raise NotApplicable(
            f"{doing} hashes the files themselves, and this library is of imported hashes. Run "
            f"{command('scan', FOLDER)} first. {command('labels export', FILE)} and "
            f"{command('labels import', FILE)} carry its labels over."
        )
