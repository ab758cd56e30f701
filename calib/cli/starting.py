"""Commands for a first look: the demo and the notebooks."""

from pathlib import Path
from typing import Annotated

import typer

from calib.cli import options, output


def demo(as_json: options.Json = False) -> None:
    """Do the whole job on a sample library, offline."""
    from calib.demo import run_demo

    output.note("Calibrating a sample library. Its answers are known by construction.")
    library = run_demo()
    tuning = library.tune()
    report, config = library.report_path, library.config_path
    output.result(
        {"report": report, "config": config, "th": tuning.th, "label_sources": tuning.provenance},
        *(library.summary, tuning.summary, tuning.basis),
        *(f"Report: {report}", f"Config: {config}"),
        "Next, try your own pictures: calib lab FOLDER",
        as_json=as_json,
    )


def lab(
    folder: Annotated[Path | None, typer.Argument(help="Default: the sample library.")] = None,
    library: options.LibraryName = None,
    port: options.Port = None,
    no_browser: options.NoBrowser = False,
) -> None:
    """Open the notebooks in JupyterLab."""
    from calib.ingest import media_under
    from calib.lab import launch_tutorial
    from calib.storage.workspace import existing_folder

    store = options.store_of(library)
    if folder is not None:
        folder = existing_folder(folder)
        media_under(folder)  # an empty folder is refused before a browser opens
    elif library is not None:
        store = options.open_library(library).store
    launch_tutorial(folder, store, options.jupyter_options(port, no_browser))
