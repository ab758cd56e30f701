"""Opens the notebooks in JupyterLab, and tells them about their library."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

from calib.app.lab import FOLDER_VARIABLE, STORE_VARIABLE
from calib.app.lab.notebooks import FIRST, install_notebooks
from calib.core.paths import HOME_VARIABLE
from calib.library import Library
from calib.store.workspace import Workspace


def launch(library: Library, folder: Path | None, *, port: int | None, browser: bool) -> NoReturn:
    """Hand this process over to JupyterLab. With a `folder`, each notebook scans that again."""
    workspace = Workspace.current()
    install_notebooks(workspace, library)
    places = {
        FOLDER_VARIABLE: folder,
        STORE_VARIABLE: library.store,
        HOME_VARIABLE: workspace.folder,
    }
    environment = os.environ | {name: str(place or "") for name, place in places.items()}
    command = [sys.executable, "-P", "-m", "jupyterlab", f"--ServerApp.root_dir={workspace.folder}"]
    command.append(f"--LabApp.default_url=/lab/tree/notebooks/{FIRST}")
    if port is not None:
        command.append(f"--port={port}")
    if not browser:
        command.append("--no-browser")
    if sys.platform == "win32":  # it has no exec
        sys.exit(subprocess.call(command, env=environment))
    if os.geteuid() == 0:  # as in most containers
        command.append("--allow-root")
    sys.stdout.flush()
    sys.stderr.flush()
    os.execve(sys.executable, command, environment)
