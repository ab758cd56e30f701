"""Fills a store from a folder or from another program's hashes."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from calib.collection import drift
from calib.collection.claimed_recipes import require_claimed_recipe
from calib.collection.folders import Asked, Layout, lay_out
from calib.collection.replacing import require_import_keeps_most, require_scan_keeps_most
from calib.collection.showable import Unshowable
from calib.core.media import drives
from calib.core.media.walk import ONLINE_ONLY, Listing
from calib.core.paths import PathLike, absolute, located
from calib.core.recipes.registry import DEFAULT_RECIPES, RecipeLike, chosen_recipe, hashing_recipe
from calib.core.recipes.suggestions import note_video_options
from calib.errors import BadInput, warn
from calib.execution.batch import DEFAULT_TIMEOUT, Reading, Recognised, fingerprint_files
from calib.execution.executor import Executor
from calib.io.tools.terms import Request
from calib.io.user_tables import UserTable
from calib.store import updates
from calib.store.catalog import read_catalog
from calib.store.database import Database, Settings
from calib.store.updates import batched
from calib.store.workspace import Workspace, database_for, existing_folder
from calib.text import progress as steps
from calib.text.commands import Placeholder, option

# The folder of calib's own sample library holds this file.
SAMPLE_MARKER = ".calib-sample"


@dataclass(frozen=True)
class ScanSummary:
    """Each file found is hashed, skipped or unchanged, as one that only moved is.

    `removed` files are no longer there.
    """

    hashed: int
    unchanged: int
    skipped: int
    removed: int


def scan_folders(
    folders: Sequence[PathLike],
    store: PathLike | None,
    executor: Executor,
    *,
    recipe: RecipeLike | None = None,
    video_recipe: str | None = None,
    bucket_sec: float | None = None,
    exclude: Sequence[str] | None = None,
    drop: Sequence[PathLike] = (),
    between: Sequence[PathLike] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    forget_missing: bool = False,
    replace: bool = False,
    download: bool = False,
    progress: bool = True,
) -> tuple[Database, ScanSummary]:
    """Without `folders`, those that the library has."""
    if not 0 < timeout <= 86_400:
        raise BadInput("A scan needs a timeout from 0 to 86,400 seconds.")
    given, dropped = ([absolute(own).resolve() for own in each] for each in (folders, drop))
    database = _scanned_library(folders, given, store)
    unset = Settings(Path(), Path(), False, False, DEFAULT_RECIPES["image"])
    current = database.settings() if database.exists() else unset
    chosen = chosen_recipe(recipe, "image") if recipe else hashing_recipe(current.recipe)
    video_name = video_recipe or current.video_recipe
    for_videos = hashing_recipe(video_name, "video", bucket_sec=bucket_sec)
    asked = Asked(given, exclude, dropped, between, forget_missing, download)
    with steps.progress("Listing the files", shown=progress):
        layout = lay_out(database, asked)
    root, found = layout.root, layout.found
    readable = {file.path: file for file in found if file.reason is None}
    kinds = Counter(file.kind for file in readable.values())
    if recipe and not video_recipe and kinds[for_videos.kind]:
        note_video_options(chosen, for_videos)
    if current is not unset and not forget_missing:
        there = readable.keys() | {file.path for file in found if file.reason == ONLINE_ONLY}
        _require_drives(database, layout, there, moved=current.root != root)
    if current is not unset and not replace:
        require_scan_keeps_most(database, layout, asked)

    sample, recipes = (root / SAMPLE_MARKER).exists(), (chosen, for_videos)
    names = chosen.name, for_videos.name
    settings = Settings(root, root, False, sample, *names, selection=layout.selection)
    signings = drift.signings(database, recipes)
    rehashes = settings.recipes != current.recipes or any(own.outdated for own in signings)
    if layout.absent and rehashes:
        raise BadInput(
            f"The files must be hashed again, and {root / layout.absent[0]} cannot be reached, so "
            "nothing was changed. Connect its drive, and scan again."
        )
    present = [own for own in layout.selection.folders if own not in layout.absent]
    mounted = drives.mount_points(root, readable)
    renamed = layout.renamed if any(a != b for a, b in layout.renames.items()) else None
    with steps.progress("Storing the list of files", shown=progress):
        work = updates.begin_scan(database, settings, found, mounted, signings, renamed)
    pending = [path for path in work.pending if not path.startswith(layout.absent)]
    read = partial(fingerprint_files, executor=executor, progress=progress, timeout=timeout)
    outcomes = read(root, pending, recipes, known=work.known)
    with closing(outcomes):
        named = ((readable[path], outcome) for path, outcome in outcomes)
        hashed, recognised = _save(database, root, present, mounted, named)
    if work.known:
        updates.end_scan(database)
    unread = len(pending) - hashed - recognised.total()
    skipped = len(found) - len(readable) + unread
    removed = (work.gone - recognised).total()
    return database, ScanSummary(hashed, len(found) - hashed - skipped, skipped, removed)


def _scanned_library(
    folders: Sequence[PathLike], places: Sequence[Path], store: PathLike | None
) -> Database:
    """`places` are the `folders`, resolved."""
    if not folders:
        database = Database(Workspace.current().only_store() if store is None else located(store))
        if database.settings().imported:
            raise BadInput(f"{database.name} is of imported hashes. Give a folder to scan.")
        return database
    if not any(map(os.path.isdir, places)):
        existing_folder(folders[0])  # says what is wrong with it
    return database_for(places, absolute(folders[0]).name or "library", store, imported=False)


def import_hashes(
    table: UserTable,
    store: PathLike | None,
    executor: Executor,
    *,
    source: str | None,
    recipe: str | None,
    root: PathLike | None,
    encoding: str | None,
    kind: str | None,
    replace: bool,
) -> tuple[Database, Unshowable]:
    from calib.io import tools  # a rescan has no use for them

    file = Workspace.current().folder / table.file
    origin, beside = file.resolve(), file if file.is_dir() else absolute(table.file).parent
    database = database_for([origin], file.stem, store, imported=True)
    media = beside if root is None else existing_folder(root)
    if root is None and database.exists():
        before = database.settings()
        media = before.root if before.origin == origin else media
    given = root is not None or media.resolve() != beside.resolve()
    with steps.progress(f"Reading {table.file.name}"):
        found = tools.read_hashes(source, Request(table, media, given, recipe, encoding, kind))
    guarded = database.exists() and not replace
    if guarded and table.in_memory and store is None:
        _require_same_files(database, found)
    recipes = (
        found.recipe or DEFAULT_RECIPES["image"],
        found.video_recipe or DEFAULT_RECIPES["video"],
    )
    settings = Settings(origin, media.resolve(), True, False, *recipes)
    try:
        if guarded:
            require_import_keeps_most(database, found, table.file)
        if recipe:
            require_claimed_recipe(recipe, found, table=table.file, root=media, executor=executor)
        with steps.progress("Storing the library"):
            updates.save_imported(database, settings, found)
    except UnicodeEncodeError as error:
        raise BadInput(
            f"{file} has the path {error.object!a}, which cannot name a file here. Correct it, or "
            "use a UTF-8 locale."
        ) from error
    hashed = (found.library_paths.get(path, path) for path, value in found.hashes.items() if value)
    unshowable = Unshowable.among(settings.root, hashed)
    if 0 < unshowable.total < unshowable.files:  # hashes without any files are a use of their own
        warn(unshowable.summary)
    return database, unshowable


def _require_same_files(database: Database, found: updates.Imported) -> None:
    """A frame has no name to tell it by, and another's labels would be taken for its own."""
    held = [file for file in read_catalog(database).files if file.hash]
    new = {found.library_paths.get(path, path): value for path, value in found.hashes.items()}
    if 2 * sum(new.get(file.path) == file.hash for file in held) <= len(held):
        raise BadInput(
            f"The library {database.name} was made from other hashes. Give "
            f"{option('library', Placeholder('OTHER'))} for a new one, or "
            f"{option('library', database.name)} if these are of the same files."
        )


def _require_drives(database: Database, layout: Layout, readable: Set[str], *, moved: bool) -> None:
    """Refuses a rescan that would drop every file of the library, or of one of its drives."""
    # A library that has moved may have left its own drive, "", for good.
    root, stored = layout.root, (own for own in updates.read_drives(database) if own or not moved)
    scanned = layout.selection.folders
    expected = [own for own in map(layout.renamed, stored) if own is not None]
    lost = [
        own for own in expected if own.startswith(scanned) and not drives.is_mounted(root / own)
    ]
    if readable and not lost:
        return
    paths = [layout.renamed(file.path) for file in read_catalog(database).files if file.content]
    for drive in lost if readable else [""]:
        held = {path for path in paths if path and path.startswith(drive)}
        if held and readable.isdisjoint(held):
            raise BadInput(
                f"None of the {len(held):,} files that were in {root / drive} can be reached, so "
                "nothing was changed. Connect their drive; or, if they are gone for good, scan "
                f"with {option('forget_missing', True)}, which keeps their labels."
            )


def _save(
    database: Database,
    root: Path,
    folders: Sequence[str],
    mounted: Sequence[str],
    outcomes: Iterable[tuple[Listing, Reading]],
) -> tuple[int, Counter[bytes | None]]:
    """Commits as it goes. Returns the number of files hashed, and the contents recognised."""
    hashed, recognised = 0, Counter[bytes | None]()
    with batched(partial(updates.save_outcomes, database)) as save:
        for file, outcome in outcomes:
            if isinstance(outcome, list):
                hashed += 1
            elif isinstance(outcome, Recognised):
                recognised[outcome.content] += 1
            elif not drives.are_there(root, folders, mounted, file.path):
                raise BadInput(
                    f"The drive that holds {root / file.path} went away during the scan. Connect "
                    "it and scan again; finished files are kept."
                )
            save((file, outcome))
    return hashed, recognised
