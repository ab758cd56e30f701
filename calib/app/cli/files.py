"""Commands that make a library and look at it."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import calib
from calib.app.cli import charts, options, output

if TYPE_CHECKING:
    from calib.store.database import Database
    from calib.store.file_counts import FileCounts

_SKIPPED_SHOWN = 10


def scan(
    folder: Path,
    recipe: options.Recipe = None,
    video_recipe: options.VideoRecipe = None,
    bucket_sec: options.BucketSec = None,
    workers: Annotated[int | None, typer.Option(help="Default: one per core, up to 8.")] = None,
    timeout: Annotated[
        float, typer.Option(help="Seconds that a file may go without progress.")
    ] = 60,
    forget_missing: Annotated[
        bool, typer.Option("--forget-missing", help="Go on without a drive that is gone for good.")
    ] = False,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Fingerprint what is new or changed in a folder. A library keeps its last recipes."""
    # As `calib.scan`, less the Library, which takes longer to load than a rescan takes to run.
    from calib.collection import ingest
    from calib.execution.cluster import cluster_of
    from calib.store.file_counts import read_skipped

    database, scanned = ingest.scan_folder(
        folder,
        recipe=recipe,
        video_recipe=video_recipe,
        bucket_sec=bucket_sec,
        store=options.store_of(library),
        workers=workers,
        timeout=timeout,
        forget_missing=forget_missing,
        progress=True,
        cluster=cluster_of(scheduler),
    )
    for path, reason in read_skipped(database, most=min(scanned.skipped, _SKIPPED_SHOWN)):
        output.note(f"Skipped {path}: {reason}")
    if (more := scanned.skipped - _SKIPPED_SHOWN) > 0:
        output.note(f"`calib files` lists {more:,} more skipped files.")
    stock, about = _after_filling(database, changed=bool(scanned.hashed or scanned.removed))
    counts, summary = asdict(scanned), f"{about['library']}: {stock.summary}"
    output.result(
        counts | about | {"video_recipe": stock.settings.video_recipe, "summary": summary},
        ", ".join(f"{count:,} {name}" for name, count in counts.items()) + ".",
        summary,
        as_json=as_json,
    )


def import_hashes(
    file: Path,
    source: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="TOOL", help=f"table (default), embeddings, {options.TOOLS}."
        ),
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(help="The calib recipe that gives the same bits, if any.")
    ] = None,
    root: Annotated[
        Path | None, typer.Option(help="The folder of the media. Default: the file's.")
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(help="hex, binary, base64 or integer. Default: as the hashes show."),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option(metavar="image|video", help="A table's rows are frames; or Stash's images."),
    ] = None,
    library: options.LibraryName = None,
    as_json: options.Json = False,
) -> None:
    """Make a library from existing hashes or embeddings."""
    from calib.collection import ingest

    database, unshowable = ingest.import_hashes(
        file,
        source=source,
        recipe=recipe,
        store=options.store_of(library),
        root=root,
        encoding=encoding,
        kind=kind,
    )
    if unshowable.total == unshowable.files:
        output.note(f"Note: {unshowable.summary}")
    stock, about = _after_filling(database, changed=True)
    summary = f"{about['library']}: {stock.summary}"
    document = {"imported": stock.hashed, "video_recipe": stock.settings.video_recipe}
    output.result(document | {"unshowable": unshowable.total} | about, summary, as_json=as_json)


def files(
    library: options.LibraryName = None, as_json: options.Json = False, as_csv: options.Csv = False
) -> None:
    """List the files. Each has its hash, or the reason it has none."""
    output.table(options.open_library(library).files(), as_json=as_json, as_csv=as_csv)


def histogram(
    th: Annotated[
        int | None, typer.Option(help="Videos: the th for similarities. Default: 10.")
    ] = None,
    kind: options.Kind = None,
    direction: options.Direction = None,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """Count the pairs at each distance. For videos: of frames, and each similarity too."""
    from calib import plots

    result = options.open_for_one_kind(library, kind, scheduler).histogram(
        kind=kind, direction=direction, th=th
    )
    if as_csv:
        output.table(result.to_frame(), as_json=as_json, as_csv=True)
        return
    counts = result.counts.tolist()
    marks = {"valley": result.valley, "exact_within": result.exact_within}
    document = {"recipe": result.recipe, "counts": counts, **marks}
    document |= {"same": result.same.tolist(), "different": result.different.tolist()}
    bins = {str(distance): count for distance, count in enumerate(counts)}
    if isinstance(result, calib.Histogram):
        document["unit"] = (scale := result.scale).unit
        if scale.quantity:
            ends, pairs = plots.in_bars(result.counts, 2 * result.bar)
            bins = dict(zip(map(str, ends), pairs.tolist(), strict=True))
            lines = charts.counts((f"{scale.unit.capitalize()}, up to", "Pairs"), bins)
        else:
            lines = charts.counts(("Bits", "Pairs"), bins, **marks)
    else:
        document |= {"th": result.th, "similarities": result.similarities.tolist()}
        tenths = {f"{k / 10:.1f}": count for k, count in enumerate(result.similarities.tolist())}
        lines = charts.counts(("Bits", "Pairs of frames"), bins, **marks)
        lines += charts.counts(("Similarity from", "Pairs of videos"), tenths)
    output.result(document, *lines, *output.wrapped(result.summary), as_json=as_json)


def _after_filling(database: "Database", *, changed: bool) -> tuple["FileCounts", dict[str, str]]:
    from calib.store.file_counts import count_files
    from calib.store.workspace import Workspace

    name, stock = database.path.stem, count_files(database)
    if changed and (config := Workspace.current().config(name)).exists():
        output.note(f"The config in {config.parent} predates this change: see `calib status`.")
    return stock, {"library": name, "recipe": stock.settings.recipe}
