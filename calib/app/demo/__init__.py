"""The whole job, offline, on a sample library."""

from pathlib import Path

from calib.app.demo.sample import NAME, sample_library
from calib.entry import scan
from calib.library import Library
from calib.regression.family import family_matrix
from calib.store.workspace import Workspace


def scan_sample(recipe: str | None = None, video_recipe: str | None = None) -> Library:
    """Scan the sample library, and build it first if need be."""
    store = Workspace.current().store(NAME)
    return scan(sample_library().folder, recipe=recipe, video_recipe=video_recipe, store=store)


def run_demo() -> Library:
    """Scan and label the sample library, and write its config, its report and a baseline."""
    library = scan_sample(recipe="phash+patches", video_recipe="dense+patches")
    sample = sample_library()
    for kind in library.kinds:
        library.label(oracle=library.truth(sample.truth), budget=400, kind=kind)
    config = library.export()
    library.report()
    family = family_matrix(sample.video, folder=library.reports / "baseline-files", config=config)
    family.save(baseline_of(library))
    return library


def baseline_of(library: Library) -> Path:
    return library.reports / "baseline.toml"
