"""Scans the files of an imported library, and stores calib's hashes beside the imported ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from calib.collection.further_hashes import hash_missing
from calib.collection.imported_media import count_in, sought_paths
from calib.collection.unread import note_unread
from calib.core.media.kinds import NOUNS, Kind
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.registry import DEFAULTS_FOR_SCANS
from calib.core.recipes.suggestions import scan_beside
from calib.errors import BadInput, StoreError, tell
from calib.execution.executor import Executor
from calib.store.catalog import Catalog, read_catalog
from calib.store.database import Database
from calib.store.workspace import Workspace
from calib.text.commands import Placeholder, command, option


def scan_imported(
    database: Database,
    folders: Sequence[Path],
    recipes: Mapping[Kind, Recipe],
    executor: Executor,
    *,
    timeout: float,
    progress: bool,
) -> tuple[int, int, int]:
    """Hash the library's files by the `recipes`. Count those hashed, unchanged and skipped.

    Its files, its own recipes and its labels stay as they are. The `folders` say where the files
    are, and without any they are under the library's root.
    """
    catalog = read_catalog(database)
    root = _root_for(catalog, folders or [catalog.settings.root])
    if root != catalog.settings.root:
        with database.configuring(replace(catalog.settings, root=root)):
            tell(f"The files of {database.name} are now under {root}.")
        catalog = read_catalog(database)
    hashed = skipped = 0
    for kind in filter(catalog.has_kind, recipes):
        of_kind = catalog.of_kind(kind)
        made = hash_missing(of_kind, [recipes[kind]], executor, progress=progress, timeout=timeout)
        note_unread(made.unread, tried=len(of_kind.items), root=root, what="scan")
        hashed += made.hashed
        skipped += len(made.unread)
        tell(_what_it_gives(catalog, recipes[kind]))
    return hashed, len(catalog.items) - hashed - skipped, skipped


def note_imported_of(folders: Sequence[Path]) -> None:
    """Tell of an imported library of the files in these folders, which a new one is made from."""
    for database in map(Database, Workspace.current().stores()):
        try:
            if not database.source()[1]:
                continue
            catalog = read_catalog(database)
        except StoreError:  # another library's trouble is not this one's
            continue
        paths = sought_paths(catalog)
        if 2 * count_in(folders, paths, root=catalog.settings.root) > len(paths):
            tell(
                f"The library {database.name} has imported hashes of these files, and a new one "
                f"lacks its labels. To compare the two recipes, run {scan_beside(database.name)}."
            )


def _root_for(catalog: Catalog, folders: Sequence[Path]) -> Path:
    """The folder from which the library's paths lead to its files in the `folders`."""
    paths = sought_paths(catalog)
    before = catalog.settings.root
    above = (parent for folder in folders for parent in folder.parents)
    found = {root: count_in(folders, paths, root=root) for root in (before, *folders, *above)}
    best = max(found, key=found.__getitem__)
    if 2 * found[best] > len(paths):
        return best
    if 2 * count_in([Path(before.anchor)], paths, root=before) > len(paths) and found[before]:
        return before  # the folders hold a part of the library
    raise BadInput(
        f"The library {catalog.database.name} is of imported hashes, and most of its files, such "
        f"as {next(iter(paths), 'none')}, are not in {', '.join(map(str, folders))}. Nothing was "
        "changed. Give the folder that holds them, or make a new library with "
        f"{option('library', Placeholder('OTHER'))}."
    )


def _what_it_gives(catalog: Catalog, recipe: Recipe) -> str:
    kind = recipe.kind
    options = {"kind": None if kind == catalog.default_kind else kind}
    ranking = command("recipes", recipe=[recipe.full_name], **options)
    text = (
        f"The {NOUNS[kind]} keep their {catalog.recipes[kind].name} hashes and their labels, and "
        f"have {recipe.full_name} beside them. {ranking} ranks the two."
    )
    if recipe.full_name != DEFAULTS_FOR_SCANS[kind]:
        return text
    return f"{text} After {command('label', **options)}, the recall counts what they miss."
