"""Commands that make a library, and list its files."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Option

from calib.app.cli import options
from calib.app.cli.option_groups import (
    NamedLibrary,
    OnWorkers,
    Out,
    TableOut,
    store_of,
    suggest_commands_for,
)
from calib.app.cli.output import note
from calib.text.commands import command

if TYPE_CHECKING:
    from calib.store.database import Database
    from calib.store.file_table import FileTable

_SKIPPED_SHOWN = 10


def scan(
    workers: OnWorkers,
    out: Out,
    folders: Annotated[list[Path] | None, Argument(help="Default: the library's own.")] = None,
    exclude: options.Exclude = None,
    recipe: options.Recipe = None,
    video_recipe: options.VideoRecipe = None,
    bucket_sec: options.BucketSec = None,
    timeout: Annotated[float, Option(help="Seconds that a file may go without progress.")] = 60,
    forget_missing: Annotated[
        bool, Option("--forget-missing", help="Go on without a drive that is gone for good.")
    ] = False,
    download: Annotated[
        bool, Option("--download", help="Read online-only files too, which downloads them.")
    ] = False,
    drop: Annotated[
        list[Path] | None, Option(metavar="FOLDER", help="Take a folder out of the library.")
    ] = None,
    between: Annotated[
        tuple[str, str] | None,
        Option(metavar="A B", help="From now on, only the pairs with one file under each."),
    ] = None,
    all_pairs: Annotated[bool, Option("--all-pairs", help="Take --between back.")] = False,
    library: options.LibraryName = None,
    replace: options.Replace = False,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Name the recipes too.")] = False,
) -> str:
    """Fingerprint what is new or changed. A library remembers its folders and these options."""
    # As `calib.scan`, less the Library, which takes longer to load than a rescan takes to run.
    from calib.collection.ingest import scan_folders
    from calib.collection.passed_over import COUNTED
    from calib.execution.cluster import executor_for
    from calib.store.file_counts import read_skipped

    database, scanned = scan_folders(
        folders or [],
        store_of(library),
        executor_for(**workers),
        recipe=recipe,
        video_recipe=video_recipe,
        bucket_sec=bucket_sec,
        exclude=exclude,
        drop=drop or [],
        between=() if all_pairs else between,
        timeout=timeout,
        forget_missing=forget_missing,
        replace=replace,
        download=download,
    )
    suggest_commands_for(database.path)
    skipped = read_skipped(database, but=COUNTED) if scanned.skipped else []
    for path, reason in skipped[:_SKIPPED_SHOWN]:
        note(f"Skipped {path}: {reason}")
    more = len(skipped) - _SKIPPED_SHOWN
    if more > 0:
        note(f"{command('files')} lists {more:,} more skipped files.")
    if scanned.hashed or scanned.removed:
        _note_older_config(database)
    contents = _contents(database)
    counts = ", ".join(f"{count:,} {name}" for name, count in asdict(scanned).items())
    out.result(
        asdict(scanned) | contents.names | {"summary": contents.summary},
        contents.summary if verbose else contents.brief,
        f"{counts}.",
        *(
            [f"Next: {command('start')} leads you to the copies."]
            if out.suggests and contents.hashed > 1
            else []
        ),
    )
    return database.name


def import_(
    file: Path,
    workers: OnWorkers,
    out: Out,
    source: Annotated[
        str | None, Option("--from", metavar="TOOL", help=f"table, embeddings, {options.TOOLS}.")
    ] = None,
    recipe: Annotated[str | None, Option(help="A calib recipe that gives the same bits.")] = None,
    root: Annotated[Path | None, Option(help="The media's folder. Default: the file's.")] = None,
    encoding: Annotated[str | None, Option(help="hex, binary, base64 or integer.")] = None,
    kind: Annotated[
        str | None, Option(help="video: a table's rows are frames. image: Stash's images.")
    ] = None,
    add: Annotated[
        bool, Option("--add", help="Keep the library's files, and add these in their order.")
    ] = False,
    library: options.LibraryName = None,
    replace: options.Replace = False,
) -> None:
    """Make a library from existing hashes or embeddings."""
    from calib.collection.importing import import_hashes
    from calib.execution.cluster import executor_for
    from calib.io.user_tables import UserTable

    database, unshowable, stored_files = import_hashes(
        UserTable.of(file),
        store_of(library),
        executor_for(**workers),
        source=source,
        recipe=recipe,
        root=root,
        encoding=encoding,
        kind=kind,
        add=add,
        replace=replace,
    )
    suggest_commands_for(database.path)
    if unshowable.total == unshowable.files > 0:
        note(f"Note: {unshowable.summary}")
    _note_older_config(database)
    contents = _contents(database, stored_files)
    counts = {
        "imported": unshowable.files,
        "files": contents.hashed,
        "unshowable": unshowable.total,
    }
    out.result(counts | contents.names, contents.summary)


def files(lib: NamedLibrary, out: TableOut) -> None:
    """List the files. Each has its hash, or the reason it has none."""
    out.table(lib.files())


class _Contents(NamedTuple):
    """What a library holds. `names` has its own name and those of its recipes."""

    hashed: int
    summary: str
    brief: str
    names: dict[str, str]


def _contents(database: "Database", table: "FileTable | None" = None) -> _Contents:
    from calib.store.file_counts import count_files

    counts = count_files(database, table)
    names = {
        "library": database.name,
        "recipe": counts.settings.full_recipe,
        "video_recipe": counts.settings.video_recipe,
    }
    return _Contents(
        counts.hashed,
        summary=f"{database.name}: {counts.summary}",
        brief=f"{database.name}: {counts.brief}",
        names=names,
    )


def _note_older_config(database: "Database") -> None:
    from calib.store.workspace import Workspace

    config = Workspace.current().config(database.name)
    if config.exists():
        note(f"The config in {config.parent} predates this change: see {command('status')}.")
