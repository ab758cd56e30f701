"""The whole job, offline, on a sample library."""

from calib.demo.sample import NAME, sample_library
from calib.library import Library, scan
from calib.storage.workspace import Workspace


def scan_sample() -> Library:
    return scan(sample_library().folder, recipe="phash", store=Workspace.current().store(NAME))


def run_demo() -> Library:
    """Scans and labels the sample library, and writes its config and report."""
    library = scan_sample()
    library.label(oracle=library.truth(sample_library().truth), budget=400)
    library.export()
    library.report()
    return library
