"""The three ways to a Library: scan a folder, import hashes, or open a store."""

from calib.collection import ingest
from calib.execution.cluster import Client, executor_for
from calib.library import Library
from calib.recipes.batch import DEFAULT_TIMEOUT
from calib.recipes.registry import RecipeLike
from calib.store.database import Database
from calib.store.workspace import PathLike, Workspace, absolute


def scan(
    folder: PathLike,
    *,
    recipe: RecipeLike | None = None,
    video_recipe: str | None = None,
    bucket_sec: float | None = None,
    store: PathLike | None = None,
    workers: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    forget_missing: bool = False,
    progress: bool = True,
    client: Client | None = None,
) -> Library:
    """Fingerprints what is new or changed under `folder`.

    `recipe` is a name, or a function of your own, as for `register_recipe`.
    `timeout` is the seconds that a picture may take, or a video may go without progress.
    `forget_missing` goes on without the files of a drive that is no longer there.
    `client`, a Dask client or a scheduler's address, has its workers scan and compare.
    """
    executor = executor_for(client, workers)
    database, summary = ingest.scan_folder(
        folder, store, recipe, video_recipe, bucket_sec, timeout, forget_missing, progress, executor
    )
    return Library(database, executor, summary)


def from_hashes(
    table: PathLike,
    *,
    source: str | None = None,
    recipe: str | None = None,
    store: PathLike | None = None,
    root: PathLike | None = None,
    encoding: str | None = None,
    kind: str | None = None,
    workers: int | None = None,
    client: Client | None = None,
) -> Library:
    """A library from a `path,hash` table, or from the file of the tool that `source` names.

    Its media lie under `root`, or beside it. `encoding` is hex, binary, base64 or integer,
    where the hashes do not show which. With `kind="video"`, a table's rows are frames.
    """
    executor = executor_for(client, workers)
    database, _ = ingest.import_hashes(table, source, store, recipe, root, encoding, kind)
    return Library(database, executor)


def open(
    store: PathLike | None = None, *, workers: int | None = None, client: Client | None = None
) -> Library:
    """The library in the file `store`, or the only one in the working folder."""
    path = Workspace.current().only_store() if store is None else absolute(store)
    return Library(Database(path), executor_for(client, workers))
