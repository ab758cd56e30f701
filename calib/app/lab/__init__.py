"""What the notebooks' first cells call."""

import os
from functools import partial
from typing import TYPE_CHECKING

from calib import entry
from calib.app.demo import scan_sample
from calib.app.lab.kernel import prepare_kernel
from calib.library import Library

if TYPE_CHECKING:
    from calib.ui.controls import Controls

FOLDER_VARIABLE = "CALIB_FOLDER"
STORE_VARIABLE = "CALIB_STORE"


def lab_library() -> Library:
    """Give the library that `calib lab` was started on, or else the sample library.

    It scans the folder again, which reads only what has changed.

    Examples
    --------
    >>> calib.lab_library().name
    'calib-demo'
    """
    folder = os.environ.get(FOLDER_VARIABLE)
    store = os.environ.get(STORE_VARIABLE)
    if not store:
        return entry.scan(folder, client=_scheduler()) if folder else scan_sample()
    # It may have moved since, and a scan of the old place would move it back.
    library = entry.open(store, client=_scheduler())
    return entry.scan(library.folders, store=store, client=_scheduler()) if folder else library


def lab_controls(library: Library, *, kind: str | None = None) -> "Controls":
    """Return the widget that chooses the kind, the target and the recipe for a notebook's cells.

    It also sets the notebook up. A call that does not apply to the library, such as `tune` before
    there are labels, then ends its cell with one line, and the next cells run. A frame of the
    library's files is shown as by `Library.show`.

    Parameters
    ----------
    library
        The library that the notebook is about.
    kind
        "image" or "video", for a notebook that is about that kind alone.

    Examples
    --------
    >>> controls = calib.lab_controls(lib)
    >>> controls.kind, controls.target
    ('image', {'precision': 0.95})
    """
    from calib.ui.controls import Controls

    rescan = partial(entry.scan, library.folders, store=library.store, client=_scheduler())
    prepare_kernel(library)
    return Controls(library._current, library.reports, rescan=rescan, kind=kind)


def _scheduler() -> str | None:
    return os.environ.get("CALIB_SCHEDULER") or None
