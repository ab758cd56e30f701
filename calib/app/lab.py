"""Opens the notebooks in JupyterLab or one view in Voilà, and tells them about their library."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from calib import entry
from calib.app.demo import scan_sample
from calib.library import Library
from calib.store.workspace import HOME_VARIABLE, Workspace

_FOLDER_VARIABLE, _STORE_VARIABLE, _ASKING_VARIABLE = "CALIB_FOLDER", "CALIB_STORE", "CALIB_ASKING"
_VIEW_VARIABLE, _SCHEDULER_VARIABLE = "CALIB_VIEW", "CALIB_SCHEDULER"


def lab_library() -> Library:
    """The library that the notebook or page was started on, or else the sample library."""
    folder, store = os.environ.get(_FOLDER_VARIABLE), os.environ.get(_STORE_VARIABLE) or None
    client = os.environ.get(_SCHEDULER_VARIABLE) or None
    if folder:
        return entry.scan(folder, store=store, client=client)
    return entry.open(store, client=client) if store else scan_sample()


def lab_options() -> dict[str, Any]:
    """The options that the page was started with. In JupyterLab there are none."""
    return dict(json.loads(os.environ.get(_ASKING_VARIABLE) or "{}"))


def lab_view() -> object:
    """The widget that the page was started for."""
    return getattr(lab_library(), os.environ[_VIEW_VARIABLE])(**lab_options())


def serve_view(
    library: Library,
    view: str,
    options: Mapping[str, Any],
    *,
    scheduler: str | None,
    port: int | None,
    browser: bool,
    announce: Callable[[str], None],
) -> None:
    """Serves the widget that the library's method `view` gives, until interrupted."""
    from calib.app.page import serve

    os.environ.update(_library_variables(None, library.store))
    os.environ.update({_VIEW_VARIABLE: view, _ASKING_VARIABLE: json.dumps(options, default=str)})
    os.environ[_SCHEDULER_VARIABLE] = scheduler or ""
    serve(port=port, browser=browser, private=library.store.parent, announce=announce)


def install_notebooks(workspace: Workspace) -> Path:
    """Copies the notebooks into the working folder. Those already there keep the user's edits."""
    package = Path(__file__).parents[1]
    # An editable install leaves them in the checkout.
    source = (
        package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    )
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
    environment = os.environ | _library_variables(folder, store)
    command = [sys.executable, "-P", "-m", "jupyterlab", f"--ServerApp.root_dir={workspace.folder}"]
    command += ["--LabApp.default_url=/lab/tree/notebooks/1-scan.ipynb"]
    command += [f"--port={port}"] * (port is not None) + ["--no-browser"] * (not browser)
    if sys.platform == "win32":  # it has no exec
        sys.exit(subprocess.call(command, env=environment))
    if os.geteuid() == 0:  # as in most containers
        command.append("--allow-root")
    sys.stderr.flush()
    os.execve(sys.executable, command, environment)


def _library_variables(folder: Path | None, store: Path | None) -> dict[str, str]:
    """What `lab_library` reads, in the kernel."""
    return {
        _FOLDER_VARIABLE: str(folder or ""),
        _STORE_VARIABLE: str(store or ""),
        HOME_VARIABLE: str(Workspace.current().folder),
    }
