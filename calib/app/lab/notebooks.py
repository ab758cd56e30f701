"""Copies the notebooks into the working folder, and keeps the copies up to date."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from calib.core.paths import write_text
from calib.errors import tell
from calib.library import Library
from calib.store.workspace import Workspace

Notebook = dict[str, Any]

FIRST = "1-scan.ipynb"
# The notebooks up to 0.20 that have been merged or moved.
_RETIRED = "0-start", "6-review", "7-recipes", "8-robustness", "9-mixed", "10-leakage"
# What a file that is no notebook raises.
_UNREADABLE = ValueError, LookupError, TypeError, AttributeError
_PACKAGE = Path(__file__).parents[2]
# The digests of the notebooks up to 0.12, whose copies do not record their own.
_UNSTAMPED = Path(__file__).with_name("unstamped.txt")


def install_notebooks(workspace: Workspace, library: Library) -> Path:
    """Copy the notebooks into the workspace, and return their folder.

    An unedited copy follows an upgrade, and no copy keeps another library's results. So each copy
    has a stamp: the digest of the cells that it came with, and one of its library.
    """
    # An editable install leaves them in the checkout.
    source = (_PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent) / "notebooks"
    folder = workspace.folder / "notebooks"
    library_digest = _digest([library.name, str(library.root)])
    for shipped in sorted([*source.glob("*.ipynb"), *source.glob("more/*.ipynb")]):
        path = folder / shipped.relative_to(source)
        new = json.loads(shipped.read_bytes())
        new["metadata"]["calib"] = {"cells": digest_of(new), "library": library_digest}
        try:
            held = path.read_bytes() if path.exists() else None
            wanted = new if held is None else _updated(path, json.loads(held), new)
        except _UNREADABLE:
            tell(f"{path} is not a notebook that calib can read, so it was left as it is.")
            continue
        if held is None or wanted != json.loads(held):
            write_text(path, json.dumps(wanted, indent=1) + "\n")
    for name in _RETIRED:
        _remove_if_unedited(folder / f"{name}.ipynb")
    return folder


def digest_of(notebook: Notebook) -> str:
    """The digest of what its cells say. A run, which may add an empty cell, keeps it."""
    cells = [[cell["cell_type"], "".join(cell["source"]).strip()] for cell in notebook["cells"]]
    return _digest([[cell_type, source] for cell_type, source in cells if source])


def _updated(path: Path, copy: Notebook, new: Notebook) -> Notebook:
    """What the user's `copy` at `path` should become, now that calib ships `new`."""
    old_stamp = copy["metadata"].get("calib", {})
    stamp = new["metadata"]["calib"]
    if digest_of(copy) != stamp["cells"]:
        if _is_unedited(copy):
            return new
        if old_stamp.get("cells") != stamp["cells"]:
            tell(f"{path} has your edits, so it stays. To get the new version, rename it.")
            stamp = stamp | {"cells": old_stamp.get("cells")}
    if old_stamp.get("library") != stamp["library"]:
        _clear_results(copy)
    copy["metadata"]["calib"] = stamp
    return copy


def _is_unedited(copy: Notebook) -> bool:
    """Whether its cells are still those that it came with."""
    stamp = copy["metadata"].get("calib")
    return digest_of(copy) in ([stamp.get("cells")] if stamp else _UNSTAMPED.read_text().split())


def _remove_if_unedited(path: Path) -> None:
    """Remove the copy of a retired notebook. One with the user's edits is theirs from now on."""
    with suppress(OSError, *_UNREADABLE):
        if _is_unedited(json.loads(path.read_bytes())):
            path.unlink()


def _clear_results(notebook: Notebook) -> None:
    notebook["metadata"].pop("widgets", None)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:12]
