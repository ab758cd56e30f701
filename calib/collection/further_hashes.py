"""Stores the hashes of further recipes, beside those of a library's own."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

from calib.collection import drift
from calib.collection.descriptors import keep_descriptor
from calib.collection.imported_media import stamp_of, unchanged_media
from calib.core.media.kinds import NOUNS
from calib.core.media.walk import Stamp
from calib.core.recipes.files import Fingerprint
from calib.core.recipes.recipe import Recipe
from calib.errors import UnexpectedKind, UnreadableFile
from calib.execution.batch import DEFAULT_TIMEOUT, fingerprint_files
from calib.execution.executor import Executor
from calib.store import updates
from calib.store.catalog import Catalog
from calib.store.database import Database, raise_revision
from calib.store.media import Medium, forget_media, save_media
from calib.store.updates import batched


class Hashed(NamedTuple):
    """How many files were `hashed`, and the reason for each path that stayed `unread`."""

    hashed: int
    unread: dict[str, str]


class _Read(NamedTuple):
    """The new fingerprints of a content. An imported one also has the record of its file."""

    content: bytes
    prints: list[Fingerprint]
    medium: Medium | None


def hash_missing(
    catalog: Catalog,
    recipes: Sequence[Recipe],
    executor: Executor,
    *,
    progress: bool,
    timeout: float = DEFAULT_TIMEOUT,
    lenient: bool = False,
) -> Hashed:
    """Store what the files of one kind lack of these recipes. The library's own hashes stay.

    If `lenient`, a file that one recipe refuses still gets the others.
    """
    database = catalog.database
    recipes = _to_run(catalog, recipes)
    others = [recipe for recipe in recipes if not _is_current(catalog, recipe.name)]
    signatures = drift.signature_updates(database, others)
    if any(catalog.signatures.get(update.recipe) != update.signature for update in signatures):
        updates.save_fingerprints(database, [], signatures)
    signed = {**catalog.signatures, **{update.recipe: update.signature for update in signatures}}
    read = partial(
        fingerprint_files,
        catalog.settings.root,
        executor=executor,
        progress=progress,
        timeout=timeout,
        lenient=lenient,
    )
    hashed = 0
    unread = {}
    with batched(partial(_save, database)) as save:
        for lacking, contents in _by_lacking(catalog, recipes).items():
            stamps = _stamps_before_reading(catalog, contents)
            for path, outcome in read(list(map(catalog.name, contents)), lacking):
                content = cast(bytes, catalog.file_at(path).content)
                if not isinstance(outcome, list):
                    unread[path] = _reason(cast(UnreadableFile, outcome), lacking[0])
                elif not stamps and any(new.content != content for new in outcome):
                    unread[path] = "it has changed since the scan"
                elif outcome:
                    hashed += 1
                    for new in outcome:
                        keep_descriptor(database, new, signed.get(new.recipe) or None)
                    further = [new for new in outcome if not _is_current(catalog, new.recipe)]
                    medium = Medium(outcome[0].content, stamps[content]) if stamps else None
                    save(_Read(content, further, medium))
    if hashed and catalog.settings.imported:  # its recall now counts other pairs
        with database.writing() as connection:
            raise_revision(connection)
    return Hashed(hashed, unread)


def _is_current(catalog: Catalog, recipe: str) -> bool:
    return recipe in catalog.settings.recipes.values()


def _to_run(catalog: Catalog, recipes: Sequence[Recipe]) -> list[Recipe]:
    """One recipe for each hash, which makes descriptors if any with that hash has patches.

    Imported hashes of that very recipe lack only the descriptors.
    """
    by_name = {}
    for recipe in sorted(recipes, key=lambda recipe: recipe.patches):
        lacks_descriptors = recipe.patches and catalog.settings.imported
        if lacks_descriptors or not _is_current(catalog, recipe.name):
            by_name[recipe.name] = recipe.for_any_rule() if recipe.patches else recipe
    return list(by_name.values())


def _by_lacking(
    catalog: Catalog, recipes: Sequence[Recipe]
) -> Mapping[tuple[Recipe, ...], list[bytes]]:
    """The contents that lack each set of recipes. They are read together, and so decoded once.

    What was made from an imported file that has changed since is dropped first.
    """
    database = catalog.database
    contents = list(catalog.items if catalog.settings.imported else catalog.paths)
    unknown: set[bytes] = set()
    if catalog.settings.imported and recipes:
        unknown = set(contents) - unchanged_media(catalog).keys()
    if unknown:
        forget_media(database, unknown)
    held = {
        recipe.name: updates.read_fingerprinted(database, recipe.name) - unknown
        for recipe in recipes
    }
    by_lacking = defaultdict(list)
    for content in contents:
        if lacking := tuple(recipe for recipe in recipes if content not in held[recipe.name]):
            by_lacking[lacking].append(content)
    return by_lacking


def _stamps_before_reading(catalog: Catalog, contents: Sequence[bytes]) -> dict[bytes, Stamp]:
    """The stamps of imported files. A scanned file needs none, since its id follows its bytes."""
    if not catalog.settings.imported:
        return {}
    return {content: stamp_of(catalog, content) or Stamp() for content in contents}


def _reason(error: UnreadableFile, recipe: Recipe) -> str:
    if isinstance(error, UnexpectedKind):
        return f"the library compares it with the {NOUNS[recipe.kind]}, and it is not one"
    return error.reason


def _save(database: Database, batch: Sequence[_Read]) -> None:
    prints = [replace(new, content=read.content) for read in batch for new in read.prints]
    updates.save_fingerprints(database, prints)
    if media := {read.content: read.medium for read in batch if read.medium}:
        save_media(database, media)
