"""Commands that make a library and look at it."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import calib
from calib.cli import charts, options, output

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
    as_json: options.Json = False,
) -> None:
    """Fingerprint what is new or changed in a folder. A library keeps its last recipes."""
    store = options.store_of(library)
    lib = calib.scan(
        folder,
        recipe=recipe,
        video_recipe=video_recipe,
        bucket_sec=bucket_sec,
        store=store,
        workers=workers,
        timeout=timeout,
        forget_missing=forget_missing,
    )
    assert lib.last_scan is not None
    counts = asdict(lib.last_scan)
    if skipped := counts["skipped"]:
        for file in lib.files().query("status == 'skipped'").head(_SKIPPED_SHOWN).itertuples():
            output.note(f"Skipped {file.path}: {file.reason}")
        if skipped > _SKIPPED_SHOWN:
            output.note(f"`calib files` lists {skipped - _SKIPPED_SHOWN:,} more skipped files.")
    if counts["hashed"] or counts["removed"]:
        _note_older_config(lib)
    output.result(
        counts
        | {
            "library": lib.name,
            "recipe": lib.recipe,
            "video_recipe": lib.video_recipe,
            "summary": lib.summary,
        },
        ", ".join(f"{count:,} {name}" for name, count in counts.items()) + ".",
        lib.summary,
        as_json=as_json,
    )


def import_hashes(
    file: Path,
    recipe: Annotated[
        str | None, typer.Option(help="The calib recipe that made them, if any.")
    ] = None,
    root: Annotated[
        Path | None, typer.Option(help="The pictures' folder. Default: the table's.")
    ] = None,
    library: options.LibraryName = None,
    as_json: options.Json = False,
) -> None:
    """Make a library from a path,hash table."""
    lib = calib.from_hashes(file, recipe=recipe, store=options.store_of(library), root=root)
    _note_older_config(lib)
    imported = int(lib.files()["hash"].notna().sum())
    document = {"imported": imported, "library": lib.name, "recipe": lib.recipe}
    output.result(document, lib.summary, as_json=as_json)


def files(
    library: options.LibraryName = None, as_json: options.Json = False, as_csv: options.Csv = False
) -> None:
    """List the files, with their hashes or the reason they have none."""
    output.table(options.open_library(library).files(), as_json=as_json, as_csv=as_csv)


def histogram(
    th: Annotated[
        int | None, typer.Option(help="Videos: the th for similarities. Default: 10.")
    ] = None,
    kind: options.Kind = None,
    direction: options.Direction = None,
    library: options.LibraryName = None,
    as_json: options.Json = False,
    as_csv: options.Csv = False,
) -> None:
    """Count the pairs at each distance; for videos, pairs of frames, and each similarity too."""
    result = options.open_for_one_kind(library, kind).histogram(
        kind=kind, direction=direction, th=th
    )
    if as_csv:
        output.table(result.to_frame(), as_json=as_json, as_csv=True)
        return
    counts = result.counts.tolist()
    document = {"recipe": result.recipe, "counts": counts, "valley": result.valley}
    document |= {"same": result.same.tolist(), "different": result.different.tolist()}
    bins = {str(distance): count for distance, count in enumerate(counts)}
    if isinstance(result, calib.Histogram):
        lines = charts.counts(("Bits", "Pairs"), bins, valley=result.valley)
    else:
        document |= {"th": result.th, "similarities": result.similarities.tolist()}
        tenths = {f"{k / 10:.1f}": count for k, count in enumerate(result.similarities.tolist())}
        lines = charts.counts(("Bits", "Pairs of frames"), bins, valley=result.valley)
        lines += charts.counts(("Similarity from", "Pairs of videos"), tenths)
    output.result(document, *lines, *output.wrapped(result.summary), as_json=as_json)


def _note_older_config(lib: "calib.Library") -> None:
    if lib.config_path.exists():
        output.note(f"The config in {lib.reports} predates this change: tune and export again.")
