"""Chooses the store for a folder or a table."""

import os
from pathlib import Path

from calib.errors import BadInput, StoreError, warn
from calib.store.database import Database
from calib.store.workspace import PathLike, Workspace, absolute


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
    holding, doubts = [], []
    for database in map(Database, workspace.stores()):
        try:
            its_origin, its_imported = database.source()
        except StoreError as error:  # another library's trouble is not this one's
            if database.path != default.path:
                doubts.append(f"{name} is a new library, though another may be its own. {error}")
            continue
        if its_origin == origin:
            holding.append(database)
        elif not (imported or its_imported or os.path.exists(its_origin)):  # noqa: PTH110
            doubts.append(
                f"{name} is a new library. If it is {its_origin} under a new name, scan it with "
                f"--library {database.path.stem}, which has its labels."
            )
    if holding:
        return min(holding, key=lambda database: database.path != default.path)
    if default.exists():
        raise BadInput(
            f"There is already a library called {name}, made from {default.settings().origin}. "
            f"Give --library OTHER to make a new one from {origin}, or --library {name} to say "
            "that it has moved there (in Python, store=PATH)."
        )
    for doubt in doubts:
        warn(doubt)
    return default
