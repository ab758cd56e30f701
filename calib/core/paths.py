"""Resolves the paths that users give, and writes output files safely."""

import os
from contextlib import suppress
from pathlib import Path

from calib.core.media.names import MEDIA_SUFFIXES
from calib.errors import BadInput

PathLike = str | os.PathLike[str]

HOME_VARIABLE = "CALIB_HOME"


def absolute(path: PathLike) -> Path:
    """Expands `~` and `..` but keeps the names of links."""
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def located(path: PathLike) -> Path:
    """Makes a path absolute. One under `data/` or `reports/` may lead into the workspace.

    It does so if the file, or at least its folder, is there and not under the current folder.
    """
    here = absolute(path)
    if Path(path).parts[:1] not in (("data",), ("reports",)) or here.exists():
        return here
    there = absolute(workspace_folder() / path)
    return there if there.exists() or (there.parent.exists() and not here.parent.exists()) else here


def workspace_folder() -> Path:
    """The folder that holds `data/` and `reports/`.

    It is the one that $CALIB_HOME names, or else the nearest that has a library, from the current
    folder up, or else the current one.
    """
    if named := os.environ.get(HOME_VARIABLE):
        return absolute(named)
    here = absolute(".")
    if any(here.glob("data/*.sqlite")):  # even a damaged one, whose trouble must be told
        return here
    return next(filter(_has_store_of_this_user, here.parents), here)


def _has_store_of_this_user(folder: Path) -> bool:
    # Another user's store, as in a shared temporary folder, is no place for this one's labels.
    from calib.core.store_signature import is_store  # loads SQLite, which a service may not need

    user = os.geteuid() if hasattr(os, "geteuid") else 0
    with suppress(OSError):
        files = folder.glob("data/*.sqlite")
        return any(is_store(file) and file.stat().st_uid == user for file in files)
    return False


def write_text(path: PathLike, text: str) -> Path:
    """Replaces the file whole or not at all, and never one that could be media or a store."""
    target = absolute(path)
    if target.suffix.lower() in {*MEDIA_SUFFIXES, ".sqlite"} or target.is_dir():
        raise BadInput(
            f"{target} is a folder, or named like a picture, video or store, and calib never "
            "writes over those. Choose another file name."
        )
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8", errors="surrogateescape", newline="")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(
            f"{target} cannot be written: {error.strerror}. Choose another place."
        ) from error
    return target
