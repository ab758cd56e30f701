"""Copies the notebooks into the working folder, and keeps the copies up to date."""

import hashlib
import json
from pathlib import Path
from typing import Any

from calib.core.paths import write_text
from calib.errors import tell
from calib.library import Library
from calib.store.workspace import Workspace

Notebook = dict[str, Any]

FIRST = "0-start.ipynb"
_PACKAGE = Path(__file__).parents[2]
# The digests of the notebooks up to 0.12, whose copies do not record their own.
_UNSTAMPED = Path(__file__).with_name("unstamped.txt")


def install_notebooks(workspace: Workspace, library: Library) -> Path:
    """An unedited copy follows an upgrade, and no copy keeps another library's results.

    A copy's metadata has the digest of the cells that it came with, and one of its library.
    """
    # An editable install leaves them in the checkout.
    source = (_PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent) / "notebooks"
    folder, about = workspace.folder / "notebooks", _digest([library.name, str(library.root)])
    for shipped in sorted(source.glob("*.ipynb")):
        new, path = json.loads(shipped.read_bytes()), folder / shipped.name
        new["metadata"]["calib"] = {"cells": digest_of(new), "library": about}
        try:
            held = path.read_bytes() if path.exists() else None
            wanted = new if held is None else _updated(path, json.loads(held), new)
        except (ValueError, LookupError, TypeError, AttributeError):
            tell(f"{path} is not a notebook that calib can read, so it was left as it is.")
            continue
        if held is None or wanted != json.loads(held):
            write_text(path, json.dumps(wanted, indent=1) + "\n")
    return folder


def digest_of(notebook: Notebook) -> str:
    """Of what its cells say. Running it, which may add an empty cell, changes nothing."""
    cells = [[cell["cell_type"], "".join(cell["source"]).strip()] for cell in notebook["cells"]]
    return _digest([cell for cell in cells if cell[1]])


def _updated(path: Path, copy: Notebook, new: Notebook) -> Notebook:
    then, now = copy["metadata"].get("calib", {}), new["metadata"]["calib"]
    if (cells := digest_of(copy)) != now["cells"]:
        if cells == then.get("cells") or (not then and cells in _UNSTAMPED.read_text().split()):
            return new
        if then.get("cells") != now["cells"]:
            tell(f"{path} has your edits, so it stays. To get the new version, rename it.")
            now = now | {"cells": then.get("cells")}
    if then.get("library") != now["library"]:
        copy["metadata"].pop("widgets", None)
        for cell in (cell for cell in copy["cells"] if cell["cell_type"] == "code"):
            cell.update(outputs=[], execution_count=None)
    copy["metadata"]["calib"] = now
    return copy


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]
