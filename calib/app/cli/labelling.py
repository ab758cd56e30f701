"""Commands that make, check and move labels."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from calib.app.cli import options, output

if TYPE_CHECKING:
    from calib.stats.targets import TargetOptions

labels = typer.Typer(help="Export, import and check labels.", no_args_is_help=True)


@options.with_target
def label(
    *,
    truth: options.Truth = None,
    budget: Annotated[
        int | None, typer.Option(min=0, help="New questions at most. Default with --truth: 200.")
    ] = None,
    seed: options.Seed = None,
    keep_going: options.KeepGoing = False,
    recheck: Annotated[
        bool, typer.Option("--recheck", help="Ask again about the answers that look like slips.")
    ] = False,
    target: "TargetOptions",
    kind: options.Kind = None,
    direction: options.Direction = None,
    port: options.Port = None,
    no_browser: options.NoBrowser = False,
    library: options.LibraryName = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Label pairs in the browser, or from known truth."""
    options.require_one_labeller(recheck, truth, "--recheck")
    if recheck:
        lib = options.open_library(library, scheduler)
        lib.slips()  # refuses an unfinished scan before a browser opens
        return output.serve(lib, "recheck", {}, port, no_browser, scheduler)
    lib = options.open_for_one_kind(library, kind, scheduler)
    if truth is None:
        # Whatever is wrong shows here, before a browser opens.
        lib.check_label(seed=seed, kind=kind, direction=direction, **target)
        asking = {"budget": budget, "seed": seed, "keep_going": keep_going, **target}
        asking |= {"kind": kind, "direction": direction}
        return output.serve(lib, "label", asking, port, no_browser, scheduler)
    oracle = lib.truth(truth)
    progress = lib.label(
        oracle=oracle,
        budget=budget,
        seed=seed,
        keep_going=keep_going,
        kind=kind,
        direction=direction,
        **target,
    )
    origin = "known by construction" if lib.is_sample else "from known truth"
    output.result(
        asdict(progress),
        f"Took {progress.asked:,} answers {origin}; the sample has {progress.labels:,}.",
        progress.message,
        as_json=as_json,
    )


@labels.command("export")
def export_labels(
    file: Path, library: options.LibraryName = None, as_json: options.Json = False
) -> None:
    """Write the labels as an a,b,label table."""
    count = options.open_library(library).export_labels(file)
    output.result({"count": count}, f"Wrote {count:,} labels to {file}.", as_json=as_json)


@labels.command("import")
def import_labels(
    file: Path, library: options.LibraryName = None, as_json: options.Json = False
) -> None:
    """Read labels from an a,b,label table."""
    count = options.open_library(library).import_labels(file)
    text = f"Imported {count:,} labels. `calib tune --labelled` sweeps just these pairs."
    output.result({"count": count}, text, as_json=as_json)


@labels.command()
def slips(
    library: options.LibraryName = None, as_json: options.Json = False, as_csv: options.Csv = False
) -> None:
    """List the answers that contradict each other or their distance."""
    found = options.open_library(library).slips()
    output.table(found, as_json=as_json, as_csv=as_csv)
    if len(found):
        output.note("To answer these again, run `calib label --recheck`.")
