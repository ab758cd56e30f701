"""Fills a store from a folder or from a table of hashes."""

import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from calib.errors import BadInput, StoreError
from calib.fingerprints.files import Fingerprint
from calib.fingerprints.recipes import DEFAULT_RECIPE, hashing_recipe
from calib.fingerprints.scan import Outcome, fingerprint_files
from calib.fingerprints.video_recipes import video_recipe_named
from calib.media.walk import Found, walk
from calib.storage import catalog
from calib.storage.database import Database, Settings
from calib.storage.tables import read_hashes
from calib.storage.workspace import PathLike, Workspace, absolute, existing_folder

# The folder of calib's own sample library holds this file.
SAMPLE_MARKER = ".calib-sample"

_COMMIT_SECONDS = 0.5


@dataclass(frozen=True)
class ScanSummary:
    """Each file found is hashed, unchanged or skipped. `removed` files are no longer there."""

    hashed: int
    unchanged: int
    skipped: int
    removed: int


def scan_folder(
    folder: PathLike,
    *,
    store: PathLike | None,
    recipe: str | None,
    video_recipe: str | None,
    bucket_sec: float | None,
    workers: int | None,
    timeout: float,
    progress: bool,
) -> tuple[Database, ScanSummary]:
    if (workers is not None and workers < 1) or not 0 < timeout <= 86_400:
        raise BadInput("A scan needs at least one worker, and a timeout from 0 to 86,400 seconds.")
    given = existing_folder(folder)
    root = given.resolve()
    database = _database_for(root, given.name or "library", store, imported=False)
    fresh = Settings(root, root, False, (root / SAMPLE_MARKER).exists(), DEFAULT_RECIPE)
    current = database.settings() if database.exists() else fresh
    chosen = hashing_recipe(recipe or current.recipe).name
    for_videos = video_recipe_named(
        video_recipe or current.video_recipe, bucket_sec=bucket_sec
    ).name
    found = media_under(root)

    settings = replace(fresh, recipe=chosen, video_recipe=for_videos)
    pending, removed = catalog.begin_scan(database, settings, found)
    outcomes = fingerprint_files(
        root,
        pending,
        recipe=chosen,
        video_recipe=for_videos,
        workers=workers,
        timeout=timeout,
        progress=progress,
    )
    hashed, due = 0, time.monotonic() + _COMMIT_SECONDS
    batch: list[tuple[str, Outcome]] = []
    try:
        with closing(outcomes):
            for outcome in outcomes:
                batch.append(outcome)
                hashed += isinstance(outcome[1], Fingerprint)
                if time.monotonic() >= due:
                    catalog.save_outcomes(database, batch)
                    batch, due = [], time.monotonic() + _COMMIT_SECONDS
    finally:
        catalog.save_outcomes(database, batch)
    skipped = sum(file.reason is not None for file in found) + len(pending) - hashed
    return database, ScanSummary(hashed, len(found) - hashed - skipped, skipped, removed)


def import_hashes(
    table: PathLike, *, store: PathLike | None, recipe: str | None, root: PathLike | None
) -> Database:
    source = absolute(table)
    chosen, hashes = read_hashes(source, recipe)
    database = _database_for(source.resolve(), source.stem, store, imported=True)
    media = source.parent if root is None else existing_folder(root)
    if root is None and database.exists():
        before = database.settings()
        media = before.root if before.origin == source.resolve() else media
    settings = Settings(source.resolve(), media.resolve(), True, False, chosen.name)
    catalog.save_imported(database, settings, hashes)
    return database


def media_under(root: Path) -> list[Found]:
    try:
        found = list(walk(root))
    except OSError as error:
        raise BadInput(
            f"{root} cannot be listed: {error.strerror}. Check its permissions."
        ) from error
    if not found:
        raise BadInput(
            f"There are no pictures or videos in {root}, so nothing was changed. Give a folder "
            "that holds some; if it is on a drive, check that it is connected."
        )
    return found


def _database_for(origin: Path, name: str, store: PathLike | None, *, imported: bool) -> Database:
    """The store that was asked for, else the one that already holds `origin`, else a new one."""
    if store is not None:
        database = Database(absolute(store))
        if database.exists() and database.settings().imported != imported:
            raise BadInput(
                f"The library {database.path.stem} cannot mix scanned files with imported hashes. "
                "Make a new one with --library OTHER."
            )
        return database
    workspace = Workspace.current()
    default = Database(workspace.store(name))
    for database in (default, *map(Database, workspace.stores())):
        with suppress(StoreError):  # another library's trouble is not this one's
            if database.settings().origin == origin:
                return database
    if default.exists():
        raise BadInput(
            f"There is already a library called {name}, made from {default.settings().origin}. "
            f"Give --library OTHER to make a new one from {origin}, or --library {name} to say "
            "that it has moved there (in Python, store=PATH)."
        )
    return default
