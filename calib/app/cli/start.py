"""Commands for a first look."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument

import calib
from calib.app.cli import options
from calib.app.cli.libraries import scan
from calib.app.cli.option_groups import (
    ForTarget,
    OfKind,
    OnWorkers,
    Out,
    Served,
    open_library,
    store_of,
)
from calib.app.cli.output import Printer, note, wrapped
from calib.text.commands import FOLDER, command


def start(
    target: ForTarget,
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
    from calib.core.rules.target import Target

    Target.of(**target)  # a mistyped option should not wait for the scan
    if folders:
        library = scan(
            workers={"workers": workers, "client": scheduler},
            out=Printer(suggests=False),
            folders=folders,
            exclude=exclude,
            recipe=recipe,
            video_recipe=video_recipe,
            library=library,
            replace=replace,
        )
    elif recipe or video_recipe or exclude or replace:
        raise calib.BadInput(f"That takes a scan. Give the folder too: {command('start', FOLDER)}.")
    lib = open_library(library, workers=workers, scheduler=scheduler, between=between)
    lib.start(**kind, **target).close()  # whatever is wrong shows here, before a browser opens
    page.serve(lib.start, sheets=sheets, by=by, **kind, **target)


def demo(out: Out) -> None:
    """Do the whole job on a sample library, offline."""
    from calib.app.demo import baseline_of, run_demo
    from calib.calibration.wording.offers import offer_paragraphs

    note("Calibrating a sample library. Its answers are known by construction.")
    lib = run_demo()
    pictures = lib.tune(kind="image")
    videos = lib.tune(kind="video")
    baseline = baseline_of(lib)
    document = {
        "report": lib.report_path,
        "config": lib.config_path,
        "baseline": baseline,
        "th": pictures.th,
        "cutoff": pictures.cutoff,
        "label_sources": pictures.provenance,
        "video": {"th": videos.th, "cutoff": videos.cutoff},
    }
    verdicts = []
    for name, tuning in (("Pictures", pictures), ("Videos", videos)):
        verdicts += ["", name]
        for paragraph in (str(tuning.lead), *offer_paragraphs(tuning.offers)):
            verdicts += wrapped(paragraph, lead="  ")
    out.result(
        document,
        *verdicts[1:],
        "",
        "This is a sample library, whose answers are known by construction.",
        f"Report: {lib.report_path}",
        f"Config: {lib.config_path}",
        f"Baseline for {command('check')}: {baseline}",
        f"Next, try your own files: {command('start', FOLDER)}",
    )


def lab(
    page: Served,
    workers: OnWorkers,
    folders: Annotated[list[Path] | None, Argument(help="Default: the sample library.")] = None,
    exclude: options.Exclude = None,
    library: options.LibraryName = None,
    replace: options.Replace = False,
) -> None:
    """Scan a folder, and open the notebooks on it in JupyterLab."""
    from calib.app.demo import scan_sample
    from calib.app.lab.launch import launch

    if folders:  # whatever is wrong shows here, and not in every notebook
        library = scan(
            workers=workers,
            out=Printer(suggests=False),
            folders=folders,
            exclude=exclude,
            library=library,
            replace=replace,
        )
    lib = scan_sample() if library is None else calib.open(store_of(library))
    if workers["client"]:
        os.environ["CALIB_SCHEDULER"] = workers["client"]
    launch(lib, lib.folders[0] if folders else None, port=page.port, browser=page.browser)
