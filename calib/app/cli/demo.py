"""Commands for a first look: the demo and the notebooks."""

from pathlib import Path
from typing import Annotated

import typer

from calib.app.cli import options, output


def demo(as_json: options.Json = False) -> None:
    """Do the whole job on a sample library, offline."""
    from calib.app.demo import baseline_of, run_demo

    output.note("Calibrating a sample library. Its answers are known by construction.")
    library = run_demo()
    pictures, videos = library.tune(kind="image"), library.tune(kind="video")
    report, config, baseline = library.report_path, library.config_path, baseline_of(library)
    output.result(
        {"report": report, "config": config, "baseline": baseline, "th": pictures.th}
        | {
            "label_sources": pictures.provenance,
            "video": {"th": videos.th, "cutoff": videos.cutoff},
        },
        library.summary,
        *(
            f"Pictures, {pictures.summary}",
            pictures.basis,
            f"Videos, {videos.summary}",
            videos.basis,
        ),
        *(f"Report: {report}", f"Config: {config}", f"Baseline for `calib check`: {baseline}"),
        "Next, try your own files: calib lab FOLDER",
        as_json=as_json,
    )


def lab(
    folder: Annotated[Path | None, typer.Argument(help="Default: the sample library.")] = None,
    library: options.LibraryName = None,
    port: options.Port = None,
    no_browser: options.NoBrowser = False,
) -> None:
    """Open the notebooks in JupyterLab."""
    from calib.app.lab import launch_tutorial
    from calib.collection.ingest import media_under
    from calib.store.workspace import existing_folder

    store = options.store_of(library)
    if folder is not None:
        folder = existing_folder(folder)
        media_under(folder)  # an empty folder is refused before a browser opens
    elif library is not None:
        store = options.open_library(library).store
    launch_tutorial(folder, store, port=port, browser=not no_browser)
