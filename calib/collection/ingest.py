"""Fills a store from folders."""

import os
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from calib.collection import drift
from calib.collection.beside_imported import note_imported_of, scan_imported
from calib.collection.compiling_ahead import compiling_meanwhile
from calib.collection.descriptors import keep_descriptor
from calib.collection.folders import FolderRequest, Layout, lay_out
from calib.collection.replacing import (
    require_drives,
    require_scan_keeps_most,
)
from calib.core.media import drives
from calib.core.media.walk import Listing
from calib.core.paths import PathLike, absolute, located
from calib.core.recipes.registry import (
    DEFAULT_FOR_PICTURES,
    DEFAULT_RECIPES,
    RecipeLike,
    chosen_name,
    chosen_recipe,
    hashing_recipe,
)
from calib.core.recipes.suggestions import note_video_options
from calib.errors import BadInput, warn
from calib.execution.batch import DEFAULT_TIMEOUT, Reading, Recognised, fingerprint_files
from calib.execution.executor import Executor
from calib.store import updates
from calib.store.database import Database, Settings
from calib.store.updates import SignatureUpdate, batched
from calib.store.workspace import Workspace, database_for, existing_folder
from calib.text import progress as steps
from calib.text.commands import command, option
from calib.text.wording import count_of

# The folder of calib's own sample library holds this file.
SAMPLE_MARKER = ".calib-sample"


@dataclass(frozen=True)
class ScanSummary:
    """What a scan did.

    Each file that it found is `hashed`, `skipped` or `unchanged`, as one that only moved is.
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
    video_recipe: RecipeLike | None = None,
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
    """Fingerprint the files that are new or changed. `calib.scan` explains the options.

    Without `folders`, it scans those that the library has.
    """
    if not 0 < timeout <= 86_400:
        raise BadInput("A scan needs a timeout from 0 to 86,400 seconds.")
    given = [absolute(folder).resolve() for folder in folders]
    database = _scanned_library(folders, given, store)
    before = database.settings() if database.exists() else None
    scanned = None if before is None or before.imported else before
    current = scanned.recipes if scanned else DEFAULT_RECIPES
    usual = scanned.full_recipe if scanned else DEFAULT_FOR_PICTURES
    for_pictures = chosen_recipe(recipe, "image") if recipe else hashing_recipe(usual)
    video_name = chosen_name(video_recipe, "video") if video_recipe else current["video"]
    for_videos = hashing_recipe(video_name, "video", bucket_sec=bucket_sec)
    if before and before.imported:
        if exclude or drop or between:
            raise BadInput(
                f"The files of {database.name} are those of its imported table, so its scan takes "
                f"no {option('exclude')}, {option('drop')} or {option('between')}."
            )
        by_kind = {for_pictures.kind: for_pictures, for_videos.kind: for_videos}
        counts = scan_imported(
            database, given, by_kind, executor, timeout=timeout, progress=progress
        )
        return database, ScanSummary(*counts, removed=0)
    if before is None and store is None:
        note_imported_of(given)
    asked = FolderRequest(
        folders=given,
        exclude=exclude,
        drop=[absolute(folder).resolve() for folder in drop],
        between=between,
        forget_missing=forget_missing,
        download=download,
    )
    with steps.progress("Listing the files", shown=progress):
        layout = lay_out(database, asked)
    root = layout.root
    readable = {file.path: file for file in layout.found if file.reason is None}
    has_videos = any(file.kind == for_videos.kind for file in readable.values())
    if recipe and not video_recipe and has_videos:
        note_video_options(for_pictures, for_videos)
    if before and not forget_missing:
        require_drives(database, layout, has_moved=before.root != root)
    if before and not replace:
        require_scan_keeps_most(database, layout, asked)

    recipes = for_pictures.for_any_rule() if for_pictures.patches else for_pictures, for_videos
    settings = Settings(
        origin=root,
        root=root,
        imported=False,
        sample=(root / SAMPLE_MARKER).exists(),
        recipe=for_pictures.name,
        video_recipe=for_videos.name,
        selection=layout.selection,
        patches=for_pictures.patches,
    )
    signatures = drift.signature_updates(database, recipes)
    rehashes = settings.recipes != current or any(update.outdated for update in signatures)
    if layout.absent and rehashes:
        raise BadInput(
            f"The files must be hashed again, and {root / layout.absent[0]} cannot be reached, so "
            "nothing was changed. Connect its drive, and scan again."
        )
    mounted = drives.mount_points(root, readable)
    has_new_paths = any(old != new for old, new in layout.renames.items())
    with steps.progress("Storing the list of files", shown=progress):
        plan = updates.begin_scan(
            database,
            settings,
            layout.found,
            drives=mounted,
            signatures=signatures,
            renamed=layout.renamed if has_new_paths else None,
        )
    if plan.unhashed:
        warn(
            f"{count_of(plan.unhashed, 'added file')} cannot be hashed again, not being in the "
            f"folder. Until they are added again, {command('files')} lists them as skipped."
        )

    pending = [path for path in plan.pending if not path.startswith(layout.absent)]
    outcomes = fingerprint_files(
        root,
        pending,
        recipes,
        known=plan.known,
        executor=executor,
        progress=progress,
        timeout=timeout,
    )
    with closing(outcomes), compiling_meanwhile([readable[path].kind for path in pending]):
        by_file = ((readable[path], outcome) for path, outcome in outcomes)
        by_file = _caching_descriptors(by_file, database, signatures)
        hashed, recognised = _save_outcomes(database, by_file, layout=layout, mounted=mounted)
    if plan.known:
        updates.end_scan(database)
    unread = len(pending) - hashed - recognised.total()
    skipped = len(layout.found) - len(readable) + unread
    return database, ScanSummary(
        hashed=hashed,
        unchanged=len(layout.found) - hashed - skipped,
        skipped=skipped,
        removed=(plan.gone - recognised).total(),
    )


def _scanned_library(
    folders: Sequence[PathLike], places: Sequence[Path], store: PathLike | None
) -> Database:
    """Find the store that a scan is for. `places` are the `folders`, resolved."""
    if not folders:
        database = Database(Workspace.current().only_store() if store is None else located(store))
        database.settings()  # refuses a store that is missing
        return database
    if not any(map(os.path.isdir, places)):
        existing_folder(folders[0])  # says what is wrong with it
    return database_for(places, absolute(folders[0]).name or "library", store, imported=False)


def _caching_descriptors(
    outcomes: Iterable[tuple[Listing, Reading]],
    database: Database,
    made_by: Sequence[SignatureUpdate],
) -> Generator[tuple[Listing, Reading], None, None]:
    """Pass the outcomes on, and keep any descriptors."""
    signatures = {update.recipe: update.signature for update in made_by}
    for file, outcome in outcomes:
        if isinstance(outcome, list):
            keep_descriptor(database, outcome[0], signatures[outcome[0].recipe])
        yield file, outcome


def _save_outcomes(
    database: Database,
    outcomes: Iterable[tuple[Listing, Reading]],
    *,
    layout: Layout,
    mounted: Sequence[str],
) -> tuple[int, Counter[bytes | None]]:
    """Commit as the files are read. Return the number hashed, and the contents recognised."""
    present = [prefix for prefix in layout.selection.folders if prefix not in layout.absent]
    hashed = 0
    recognised = Counter[bytes | None]()
    with batched(partial(updates.save_outcomes, database)) as save:
        for file, outcome in outcomes:
            if isinstance(outcome, list):
                hashed += 1
            elif isinstance(outcome, Recognised):
                recognised[outcome.content] += 1
            elif not drives.are_there(layout.root, present, mounted, path=file.path):
                raise BadInput(
                    f"The drive that holds {layout.root / file.path} went away during the scan. "
                    "Connect it and scan again; finished files are kept."
                )
            save((file, outcome))
    return hashed, recognised
