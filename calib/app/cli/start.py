"""Commands for a first look, and for making a library."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import calib
from calib.app.cli import options
from calib.app.cli.exit_status import CheckFailed
from calib.app.cli.options import Aim, Lib, OfKind, Out, Running, Served, TableOut, Work
from calib.app.cli.output import Printer, note, wrapped
from calib.text.commands import FOLDER, command

if TYPE_CHECKING:
    from calib.store.database import Database

_SKIPPED_SHOWN = 10


def start(
    target: Aim,
    kind: OfKind,
    page: Served,
    folders: Annotated[list[Path] | None, Argument(help="Without any, it does not scan.")] = None,
    exclude: options.Exclude = None,
    between: options.Between = None,
    recipe: options.Recipe = None,
    video_recipe: options.VideoRecipe = None,
    sheets: options.Sheets = True,
    by: options.By = None,
    library: options.LibraryName = None,
    replace: options.Replace = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Scan a folder, then label, see the result and export it, all on one page."""
    from calib.stats.targets import Target

    Target.of(**target)  # a mistyped option should not wait for the scan
    if folders:
        running, out = {"workers": workers, "client": scheduler}, Printer(False, False)
        library = scan(
            running, out, folders, exclude, recipe, video_recipe, library=library, replace=replace
        )
    elif recipe or video_recipe or exclude or replace:
        raise calib.BadInput(f"That takes a scan. Give the folder too: {command('start', FOLDER)}.")
    lib = options.Opened(library, workers, scheduler, between).lib
    lib.check_label(**kind, **target)
    page.serve(lib.start, sheets=sheets, by=by, **kind, **target)


def demo(out: Out) -> None:
    """Do the whole job on a sample library, offline."""
    from calib.app.demo import baseline_of, run_demo

    note("Calibrating a sample library. Its answers are known by construction.")
    lib = run_demo()
    pictures, videos = lib.tune(kind="image"), lib.tune(kind="video")
    report, config, baseline = lib.report_path, lib.config_path, baseline_of(lib)
    document = {"report": report, "config": config, "baseline": baseline, "th": pictures.th}
    video = {"th": videos.th, "cutoff": videos.cutoff}
    out.result(
        document | {"label_sources": pictures.provenance, "video": video},
        *(lib.summary, f"Pictures, {pictures.summary}", pictures.basis),
        *(f"Videos, {videos.summary}", videos.basis),
        f"Report: {report}",
        f"Config: {config}",
        f"Baseline for {command('check')}: {baseline}",
        f"Next, try your own files: {command('start', FOLDER)}",
    )


def lab(
    page: Served,
    running: Running,
    folders: Annotated[list[Path] | None, Argument(help="Default: the sample library.")] = None,
    exclude: options.Exclude = None,
    library: options.LibraryName = None,
    replace: options.Replace = False,
) -> None:
    """Scan a folder, and open the notebooks on it in JupyterLab."""
    from calib.app.demo import scan_sample
    from calib.app.lab.launch import launch

    if folders:  # whatever is wrong shows here, and not in every notebook
        out = Printer(False, False)
        library = scan(running, out, folders, exclude, library=library, replace=replace)
    lib = scan_sample() if library is None else calib.open(options.store_of(library))
    if running["client"]:
        os.environ["CALIB_SCHEDULER"] = running["client"]
    launch(lib, lib.folders[0] if folders else None, port=page.port, browser=page.browser)


def status(
    target: Aim,
    work: Work,
    out: Out,
    check: Annotated[bool, Option("--check", help="Exit 1 unless the config is current.")] = False,
) -> None:
    """Say where the library stands, and what to do next."""
    result = work.lib.status(**target)
    lines = (line for name, text in result.rows for line in wrapped(text, lead=f"{name:10}"))
    out.result(asdict(result), *lines)
    if check and not result.passed:
        raise CheckFailed


def scan(
    running: Running,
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
) -> str:
    """Fingerprint what is new or changed. A library remembers its folders and these options."""
    # As `calib.scan`, less the Library, which takes longer to load than a rescan takes to run.
    from calib.collection.ingest import scan_folders
    from calib.collection.passed_over import COUNTED
    from calib.execution.cluster import executor_for
    from calib.store.file_counts import read_skipped

    store, executor = options.store_of(library), executor_for(**running)
    database, scanned = scan_folders(
        folders or [],
        store,
        executor,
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
    options.in_hand(database.path)
    skipped = read_skipped(database, but=COUNTED) if scanned.skipped else []
    for path, reason in skipped[:_SKIPPED_SHOWN]:
        note(f"Skipped {path}: {reason}")
    if (more := len(skipped) - _SKIPPED_SHOWN) > 0:
        note(f"{command('files')} lists {more:,} more skipped files.")
    _, summary, about = _after_filling(database, changed=bool(scanned.hashed or scanned.removed))
    counts = ", ".join(f"{count:,} {name}" for name, count in asdict(scanned).items())
    out.result(asdict(scanned) | about | {"summary": summary}, f"{counts}.", summary)
    return database.name


def import_(
    file: Path,
    running: Running,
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
    library: options.LibraryName = None,
    replace: options.Replace = False,
) -> None:
    """Make a library from existing hashes or embeddings."""
    from calib.collection.ingest import import_hashes
    from calib.execution.cluster import executor_for
    from calib.io.user_tables import UserTable

    store, table = options.store_of(library), UserTable.of(file)
    database, unshowable = import_hashes(
        table,
        store,
        executor_for(**running),
        source=source,
        recipe=recipe,
        root=root,
        encoding=encoding,
        kind=kind,
        replace=replace,
    )
    options.in_hand(database.path)
    if unshowable.total == unshowable.files:
        note(f"Note: {unshowable.summary}")
    hashed, summary, about = _after_filling(database, changed=True)
    out.result({"imported": hashed, "unshowable": unshowable.total} | about, summary)


def files(lib: Lib, out: TableOut) -> None:
    """List the files. Each has its hash, or the reason it has none."""
    out.table(lib.files())


def _after_filling(database: "Database", *, changed: bool) -> tuple[int, str, dict[str, Any]]:
    """The number of files that have a hash, a summary, and the library's names."""
    from calib.store.file_counts import count_files
    from calib.store.workspace import Workspace

    name, counts = database.name, count_files(database)
    if changed and (config := Workspace.current().config(name)).exists():
        note(f"The config in {config.parent} predates this change: see {command('status')}.")
    recipes = {"recipe": counts.settings.recipe, "video_recipe": counts.settings.video_recipe}
    return counts.hashed, f"{name}: {counts.summary}", {"library": name} | recipes
