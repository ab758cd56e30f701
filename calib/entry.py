"""The three ways to a Library: scan a folder, import hashes, or open a store."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from calib.core.paths import PathLike, located
from calib.core.recipes.registry import RecipeLike
from calib.execution.batch import DEFAULT_TIMEOUT
from calib.execution.cluster import executor_for
from calib.io.user_tables import TableLike, UserTable
from calib.library import Library
from calib.library.options import Cluster, ShowProgress, Store, Workers
from calib.library.signatures import spelled_out
from calib.store.database import Database
from calib.store.workspace import Workspace


@spelled_out
def scan(
    folder: PathLike | Sequence[PathLike],
    *,
    exclude: str | Sequence[str] | None = None,
    drop: PathLike | Sequence[PathLike] = (),
    between: Sequence[PathLike] | None = None,
    recipe: RecipeLike | None = None,
    video_recipe: RecipeLike | None = None,
    bucket_sec: float | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    forget_missing: bool = False,
    replace: bool = False,
    download: bool = False,
    store: Store = None,
    workers: Workers = None,
    client: Cluster = None,
    progress: ShowProgress = True,
) -> Library:
    """Fingerprint what is new or changed under some folders, and return their library.

    A file that cannot be read is skipped, and `Library.files` says why. An interrupted scan goes on
    where it stopped. If `store` is a library of imported hashes, that keeps its files, its recipes
    and its labels, and gets the scanned recipes beside its own.

    Parameters
    ----------
    folder
        The folder to scan, with all the folders inside it; or a list of folders. A library of
        several keeps those that are not given, and the files of one that is unplugged.
    exclude
        Patterns of files and folders to leave out, such as "*.png" or "2019/raw". The default is
        the library's last ones.
    drop
        Folders to take out of a library of several. Their labels are kept.
    between
        Two folders, to limit the library as `Library.between` does until a scan gives others, or
        an empty list.
    recipe
        The recipe for pictures: a name such as "dhash-16", a function as for `register_recipe`, or
        "FILE.py:FUNCTION". The default is the library's last one, or "phash+patches". Without
        "+patches" a scan is quicker, but few cropped, mirrored or framed copies are found.
    video_recipe
        The recipe for videos: a name, or your own function from a video's path to the hashes of its
        frames. The default is the library's last one, or "dense+patches".
    bucket_sec
        For the video recipe `buckets`, the seconds between two frames. The default is 5.
    timeout
        The seconds that a picture may take, or that a video may go without progress.
    forget_missing
        Whether to go on without the files of a drive that is no longer there. Their labels are
        kept.
    replace
        Whether the library in `store` may lose over half its files, as when `folder` is another
        than it was made from. Files that you have deleted, excluded or dropped never need this.
    download
        Whether to read the files that OneDrive, iCloud or the like keeps only online, which
        downloads them. By default they are skipped.
    {options}

    Examples
    --------
    >>> calib.scan("photos", recipe="dhash", progress=False)
    <Library photos: 3 files (3 to compare with dhash).>
    """
    from calib.collection import ingest  # opening a library needs neither this nor `importing`

    executor = executor_for(client, workers)
    database, summary = ingest.scan_folders(
        _listed(folder),
        store,
        executor,
        recipe=recipe,
        video_recipe=video_recipe,
        bucket_sec=bucket_sec,
        exclude=None if exclude is None else list(map(str, _listed(exclude))),
        drop=_listed(drop),
        between=between,
        timeout=timeout,
        forget_missing=forget_missing,
        replace=replace,
        download=download,
        progress=progress,
    )
    return Library(database, executor, summary)


@spelled_out
def from_hashes(
    table: TableLike | Mapping[Any, Any],
    *,
    path: str | None = None,
    hash: str | None = None,
    date: str | None = None,
    source: str | None = None,
    recipe: str | None = None,
    root: PathLike | None = None,
    encoding: str | None = None,
    kind: str | None = None,
    add: bool = False,
    replace: bool = False,
    store: Store = None,
    workers: Workers = None,
    client: Cluster = None,
) -> Library:
    """Make a library from hashes or embeddings that another program made.

    Parameters
    ----------
    table
        A `path,hash` table, as a text file, a Parquet file or a DataFrame; or the file of the tool
        that `source` names. It may also be a mapping, or a JSON file, from each path to a picture's
        hash or to the list of a video's frame hashes. An empty mapping starts an empty library. A
        DataFrame's library is called DataFrame, and a mapping's is called mapping.
    path
        The name of its column of paths or ids, if that is unusual.
    hash
        The name of its column of hashes or embeddings, likewise.
    date
        For frames, the name of the column that dates each video, likewise. The direction "newer"
        needs one.
    source
        "embeddings", or one of imagehash, imagededup, perception, czkawka, stash, vpdq and immich.
        The default is a table of hashes.
    recipe
        The calib recipe that gives the same bits, if there is one. The exported rule can then be
        applied to files. It is tried on a sample of the files under `root`, and refused if it gives
        other hashes.
    root
        The folder that holds the media, which labelling shows. The default is the table's folder.
    encoding
        "hex", "binary", "base64" or "integer". It is needed only where the hashes do not show
        which.
    kind
        "video" says that a table's rows are frames of videos. "image" picks the pictures of a Stash
        database.
    add
        Whether to keep the files that the library has, and add the table's in their order, as
        `Library.add` does. Without `store`, that is the library of this table or else the only one.
        It is made if it is not there.
    replace
        Whether a library that is there may lose over half its files. Without `add`, the table's
        files always take the place of those that it has.
    {options}

    Examples
    --------
    >>> calib.from_hashes("hashes.csv").recipe
    'imported-64'
    """
    from calib.collection import importing

    executor = executor_for(client, workers)
    if isinstance(table, Mapping):
        given = UserTable.of_mapping(table)
    else:
        given = UserTable.of(table, path=path, hash=hash, embedding=hash, date=date)
    database, *_ = importing.import_hashes(
        given,
        store,
        executor,
        source=source,
        recipe=recipe,
        root=root,
        encoding=encoding,
        kind=kind,
        add=add,
        replace=replace,
    )
    return Library(database, executor)


@spelled_out
def open(
    store: PathLike | None = None, *, workers: Workers = None, client: Cluster = None
) -> Library:
    """Open a library that was scanned or imported before.

    Parameters
    ----------
    store
        Its SQLite file. The default is the only library in `data/`. From a subfolder of the working
        folder, a path that starts with `data/` works too.
    {options}

    Examples
    --------
    >>> calib.open("data/calib-demo.sqlite").kinds
    ['image', 'video']
    """
    path = Workspace.current().only_store() if store is None else located(store)
    return Library(Database(path), executor_for(client, workers))


def _listed(given: PathLike | Sequence[PathLike]) -> list[PathLike]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)
