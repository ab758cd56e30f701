"""Chooses the store for a folder or a table."""

from contextlib import suppress
from pathlib import Path

from calib.errors import BadInput, StoreError, warn
from calib.storage.database import Database
from calib.storage.workspace import PathLike, Workspace, absolute


def database_for(origin: Path, name: str, store: PathLike | None, *, imported: bool) -> Database:
    """The store that was asked for, else the one that already holds `origin`, else a new one."""
    if store is not None:
        database = Database(absolute(store))
        if database.exists() and database.settings().imported != imported:
            raise BadInput(
                f"The library {database.path.stem} cannot mix scanned files with imported hashes. "
                "Make a new one with --library OTHER."
            )
        return database
    workspace = Workspace.current()
    default = Database(workspace.store(name))
    strays = []
    for database in (default, *map(Database, workspace.stores())):
        with suppress(StoreError, OSError):  # another library's trouble is not this one's
            if (settings := database.settings()).origin == origin:
                return database
            if not (imported or settings.imported or settings.origin.exists()):
                strays.append((database.path.stem, settings.origin))
    if default.exists():
        raise BadInput(
            f"There is already a library called {name}, made from {default.settings().origin}. "
            f"Give --library OTHER to make a new one from {origin}, or --library {name} to say "
            "that it has moved there (in Python, store=PATH)."
        )
    for other, folder in strays:
        warn(
            f"{name} is a new library. If it is {folder} under a new name, scan it with "
            f"--library {other}, which has its labels."
        )
    return default
