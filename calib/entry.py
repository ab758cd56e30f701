"""The three ways to a Library: scan a folder, import hashes, or open a store."""

from calib import ingest
from calib.fingerprints.scan import DEFAULT_TIMEOUT
from calib.library import Library
from calib.storage.database import Database
from calib.storage.workspace import PathLike, Workspace, absolute


def scan(
    folder: PathLike,
    *,
    recipe: str | None = None,
    video_recipe: str | None = None,
    bucket_sec: float | None = None,
    store: PathLike | None = None,
    workers: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    forget_missing: bool = False,
    progress: bool = True,
) -> Library:
    """Fingerprints what is new or changed under `folder`.

    `timeout` is the seconds that a picture may take, or a video may go without progress.
    `forget_missing` goes on without the files of a drive that is no longer there.
    """
    database, summary = ingest.scan_folder(
        folder,
        store=store,
        recipe=recipe,
        video_recipe=video_recipe,
        bucket_sec=bucket_sec,
        workers=workers,
        timeout=timeout,
        forget_missing=forget_missing,
        progress=progress,
    )
    return Library(database, summary)


def from_hashes(
    table: PathLike,
    *,
    recipe: str | None = None,
    store: PathLike | None = None,
    root: PathLike | None = None,
) -> Library:
    """A library from a `path,hash` table. Its pictures lie under `root`, or beside it."""
    return Library(ingest.import_hashes(table, store=store, recipe=recipe, root=root))


def open(store: PathLike | None = None) -> Library:
    """The library in the file `store`, or the only one in the working folder."""
    return Library(Database(Workspace.current().only_store() if store is None else absolute(store)))
