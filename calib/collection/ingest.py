"""Fills a store from a folder or from another program's hashes."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from calib.collection import drift
from calib.collection.showable import Unshowable
from calib.errors import BadInput, warn
from calib.execution.executor import Executor
from calib.io.tools.terms import Request
from calib.media import drives
from calib.media.walk import Listing, walk
from calib.recipes.batch import Reading, Recognised, fingerprint_files
from calib.recipes.registry import DEFAULT_RECIPES, RecipeLike, chosen_recipe, hashing_recipe
from calib.recipes.suggestions import note_video_options
from calib.store import updates
from calib.store.catalog import read_catalog
from calib.store.database import Database, Settings
from calib.store.updates import batched
from calib.store.workspace import PathLike, absolute, database_for, existing_folder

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


def scan_folder(
    folder: PathLike,
    store: PathLike | None,
    recipe: RecipeLike | None,
    video_recipe: str | None,
    bucket_sec: float | None,
    timeout: float,
    forget_missing: bool,
    progress: bool,
    executor: Executor,
) -> tuple[Database, ScanSummary]:
    if not 0 < timeout <= 86_400:
        raise BadInput("A scan needs a timeout from 0 to 86,400 seconds.")
    given = existing_folder(folder)
    root = given.resolve()
    database = database_for(root, given.name or "library", store, imported=False)
    fresh = Settings(root, root, False, (root / SAMPLE_MARKER).exists(), DEFAULT_RECIPES["image"])
    current = database.settings() if database.exists() else fresh
    chosen = chosen_recipe(recipe, "image") if recipe else hashing_recipe(current.recipe)
    video_name = video_recipe or current.video_recipe
    for_videos = hashing_recipe(video_name, "video", bucket_sec=bucket_sec)
    found = media_under(root)
    readable = {file.path: file for file in found if file.reason is None}
    kinds = Counter(file.kind for file in readable.values())
    if recipe and not video_recipe and kinds[for_videos.kind]:
        note_video_options(chosen, for_videos)
    if current is not fresh and not forget_missing:
        _require_drives(database, root, readable.keys(), moved=current.root != root)

    mounted = drives.mount_points(root, readable)
    settings = replace(fresh, recipe=chosen.name, video_recipe=for_videos.name)
    recipes = chosen, for_videos
    work = updates.begin_scan(database, settings, found, mounted, drift.signings(database, recipes))
    read = partial(fingerprint_files, executor=executor, progress=progress, timeout=timeout)
    outcomes = read(root, work.pending, recipes, known=work.known)
    with closing(outcomes):
        named = ((readable[path], outcome) for path, outcome in outcomes)
        hashed, recognised = _save(database, root, mounted, named)
    if work.known:
        updates.end_scan(database)
    unread = len(work.pending) - hashed - recognised.total()
    skipped = len(found) - len(readable) + unread
    removed = (work.gone - recognised).total()
    return database, ScanSummary(hashed, len(found) - hashed - skipped, skipped, removed)


def import_hashes(
    table: PathLike,
    source: str | None,
    store: PathLike | None,
    recipe: str | None,
    root: PathLike | None,
    encoding: str | None,
    kind: str | None,
) -> tuple[Database, Unshowable]:
    from calib.io import tools  # a rescan has no use for them

    file = absolute(table)
    origin, beside = file.resolve(), file if file.is_dir() else file.parent
    database = database_for(origin, file.stem, store, imported=True)
    media = beside if root is None else existing_folder(root)
    if root is None and database.exists():
        before = database.settings()
        media = before.root if before.origin == origin else media
    given = root is not None or media.resolve() != beside.resolve()
    found = tools.read_hashes(source, Request(file, media, given, recipe, encoding, kind))
    recipes = (
        found.recipe or DEFAULT_RECIPES["image"],
        found.video_recipe or DEFAULT_RECIPES["video"],
    )
    settings = Settings(origin, media.resolve(), True, False, *recipes)
    try:
        updates.save_imported(database, settings, found)
    except UnicodeEncodeError as error:
        raise BadInput(
            f"{file} has the path {error.object!a}, which cannot name a file here. Correct it, or "
            "use a UTF-8 locale."
        ) from error
    hashed = (found.places.get(path, path) for path, value in found.hashes.items() if value)
    unshowable = Unshowable.among(settings.root, hashed)
    if 0 < unshowable.total < unshowable.files:  # hashes without any files are a use of their own
        warn(unshowable.summary)
    return database, unshowable


def media_under(root: Path) -> list[Listing]:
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


def _require_drives(database: Database, root: Path, readable: Set[str], *, moved: bool) -> None:
    """Refuses a rescan that would drop every file of the library, or of one of its drives."""
    # A library that has moved may have left its own drive, "", for good.
    expected = [drive for drive in updates.read_drives(database) if drive or not moved]
    lost = [drive for drive in expected if not drives.is_mounted(root / drive)]
    if readable and not lost:
        return
    catalog = read_catalog(database)
    for drive in lost if readable else [""]:
        held = {file.path for file in catalog.files if file.content and file.path.startswith(drive)}
        if held and readable.isdisjoint(held):
            raise BadInput(
                f"None of the {len(held):,} files that were in {root / drive} can be reached, so "
                "nothing was changed. Connect their drive; or, if they are gone for good, scan "
                "with `--forget-missing` (in Python, forget_missing=True), which keeps their "
                "labels."
            )


def _save(
    database: Database,
    root: Path,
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
            elif not (drives.answers(root) and all(drives.is_mounted(root / d) for d in mounted)):
                raise BadInput(
                    f"The drive that holds {root / file.path} went away during the scan. Connect "
                    "it and scan again; finished files are kept."
                )
            save((file, outcome))
    return hashed, recognised
