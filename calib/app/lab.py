"""Opens the notebooks in JupyterLab, and tells them about their library."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from calib import entry
from calib.app.demo import scan_sample
from calib.library import Library
from calib.store.workspace import HOME_VARIABLE, Workspace

_FOLDER_VARIABLE, _STORE_VARIABLE = "CALIB_FOLDER", "CALIB_STORE"


def lab_library() -> Library:
    """Give the library that `calib lab` was started on, or else the sample library.

    Examples
    --------
    >>> calib.lab_library().name
    'calib-demo'
    """
    folder, store = os.environ.get(_FOLDER_VARIABLE), os.environ.get(_STORE_VARIABLE) or None
    client = os.environ.get("CALIB_SCHEDULER") or None
    if folder:
        return entry.scan(folder, store=store, client=client)
    return entry.open(store, client=client) if store else scan_sample()


def install_notebooks(workspace: Workspace) -> Path:
    """Copies the notebooks into the working folder. Those already there keep the user's edits."""
    package = Path(__file__).parents[1]
    # An editable install leaves them in the checkout.
    source = (package if (package / "notebooks").is_dir() else package.parent) / "notebooks"
    target = workspace.folder / "notebooks"
    target.mkdir(parents=True, exist_ok=True)
    for notebook in source.glob("*.ipynb"):
        if not (target / notebook.name).exists():
            shutil.copyfile(notebook, target / notebook.name)
    return target


def launch_tutorial(
    folder: Path | None, store: Path | None, *, port: int | None, browser: bool
) -> NoReturn:
    """Hands this process over to JupyterLab."""
    workspace = Workspace.current()
    install_notebooks(workspace)
    places = {_FOLDER_VARIABLE: folder, _STORE_VARIABLE: store, HOME_VARIABLE: workspace.folder}
    environment = os.environ | {name: str(place or "") for name, place in places.items()}
    command = [sys.executable, "-P", "-m", "jupyterlab", f"--ServerApp.root_dir={workspace.folder}"]
    command += ["--LabApp.default_url=/lab/tree/notebooks/1-scan.ipynb"]
    command += [f"--port={port}"] * (port is not None) + ["--no-browser"] * (not browser)
    if sys.platform == "win32":  # it has no exec
        sys.exit(subprocess.call(command, env=environment))
    if os.geteuid() == 0:  # as in most containers
        command.append("--allow-root")
    sys.stderr.flush()
    os.execve(sys.executable, command, environment)
