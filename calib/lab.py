"""Opens the notebooks in JupyterLab, and tells them which library they are about."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from calib import library
from calib.demo import scan_sample
from calib.storage.workspace import HOME_VARIABLE, Workspace

_FOLDER_VARIABLE, _STORE_VARIABLE, _ASKING_VARIABLE = "CALIB_FOLDER", "CALIB_STORE", "CALIB_ASKING"


def lab_library() -> library.Library:
    """The library that `calib lab` or `calib label` was started on, or else the sample library."""
    folder, store = os.environ.get(_FOLDER_VARIABLE), os.environ.get(_STORE_VARIABLE) or None
    if folder:
        return library.scan(folder, store=store)
    return library.open(store) if store else scan_sample()


def lab_options() -> dict[str, Any]:
    """The target, budget and seed that `calib label` was given, as options for `Library.label`."""
    return dict(json.loads(os.environ.get(_ASKING_VARIABLE) or "{}"))


def launch_tutorial(folder: Path | None, store: Path | None, options: Sequence[str]) -> NoReturn:
    variables = {_FOLDER_VARIABLE: str(folder or ""), _STORE_VARIABLE: str(store or "")}
    _launch("1-scan.ipynb", variables, options)


def launch_labelling(store: Path, asking: Mapping[str, Any], options: Sequence[str]) -> NoReturn:
    variables = {_STORE_VARIABLE: str(store), _ASKING_VARIABLE: json.dumps(asking)}
    _launch("2-label.ipynb", variables | {_FOLDER_VARIABLE: ""}, options)


def install_notebooks(workspace: Workspace) -> Path:
    """Copies the notebooks into the working folder. Those already there keep the user's edits."""
    package = Path(__file__).parent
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


def _launch(notebook: str, variables: dict[str, str], options: Sequence[str]) -> NoReturn:
    """Hands this process over to JupyterLab. `options` go to it unchanged."""
    workspace = Workspace.current()
    install_notebooks(workspace)
    environment = os.environ | variables | {HOME_VARIABLE: str(workspace.folder)}
    command = [sys.executable, "-P", "-m", "jupyterlab", f"--ServerApp.root_dir={workspace.folder}"]
    command += [f"--LabApp.default_url=/lab/tree/notebooks/{notebook}", *options]
    if sys.platform == "win32":  # it has no exec
        sys.exit(subprocess.call(command, env=environment))
    if os.geteuid() == 0:  # as in most containers
        command.append("--allow-root")
    sys.stderr.flush()
    os.execve(sys.executable, command, environment)
