"""Where stores and outputs go, and how output files are written."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from calib.core.media.walk import OUTPUT_MARKER
from calib.core.paths import HOME_VARIABLE, PathLike, absolute, located, workspace_folder
from calib.errors import BadInput, StoreError, warn
from calib.store.database import Database, stores_in


@dataclass(frozen=True)
class Workspace:
    folder: Path

    @classmethod
    def current(cls) -> "Workspace":
        return cls(workspace_folder())

    @property
    def data(self) -> Path:
        return self.folder / "data"

    def store(self, name: str) -> Path:
        if not name.strip(". ") or "/" in name or "\\" in name:
            raise BadInput(
                f"{name!r} cannot name a library. Give a plain name, such as `--library photos`."
            )
        return self.data / f"{name}.sqlite"

    def stores(self) -> list[Path]:
        return stores_in(self.data)

    def only_store(self) -> Path:
        stores = self.stores()
        if not stores:
            raise StoreError(
                f"There is no library in {self.data}. If you have made one, go to the folder that "
                f"you worked in then, or name it in ${HOME_VARIABLE}. Otherwise run `calib start "
                "FOLDER` or `calib scan FOLDER` first, or `calib demo` to try a sample."
            )
        if len(stores) > 1:
            names = ", ".join(store.stem for store in stores)
            raise BadInput(f"There are several libraries ({names}). Choose with `--library NAME`.")
        return stores[0]

    def option_for(self, store: Path) -> str:
        """What a command needs to find that store, with a leading space. Nothing if it is alone."""
        stores = self.stores()
        return f" --library {shlex.quote(store.stem)}" * (store in stores and len(stores) > 1)

    def reports(self, name: str) -> Path:
        return self.folder / "reports" / name

    def config(self, name: str) -> Path:
        return self.reports(name) / "config.toml"


def existing_folder(folder: PathLike) -> Path:
    path = absolute(folder)
    if path.is_dir():
        return path
    if path.exists():
        raise BadInput(
            f"{path} is a single file, and calibrating takes many. Give the folder that "
            f"holds them, such as {path.parent}."
        )
    raise BadInput(
        f"The folder {path} does not exist. Check the spelling, or that its drive is connected, "
        "and try again."
    )


def mark_as_output(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / OUTPUT_MARKER).touch()


def output_folder(folder: Path) -> Path:
    """A folder that calib may fill with media files: a new or empty one, or one that it made."""
    if any(folder.glob("*")) and not (folder / OUTPUT_MARKER).exists():
        raise BadInput(f"{folder} holds files that are not calib's. Choose another place.")
    mark_as_output(folder)
    return folder


def database_for(
    origins: Sequence[Path], name: str, store: PathLike | None, *, imported: bool
) -> Database:
    """The store that was asked for, else one that holds any of the `origins`, else a new one."""
    if store is not None:
        database = Database(located(store))
        if database.exists() and database.settings().imported != imported:
            raise BadInput(
                f"The library {database.name} cannot mix scanned files with imported hashes. "
                "Make a new one with `--library OTHER`."
            )
        return database
    workspace = Workspace.current()
    default = Database(workspace.store(name))
    holding, doubts = dict[Database, list[Path]](), []
    for database in map(Database, workspace.stores()):
        try:
            its_origins, its_imported = database.source()
        except StoreError as error:  # another library's trouble is not this one's
            if database.path != default.path:
                doubts.append(f"{name} is a new library, though another may be its own. {error}")
            continue
        gone = [own for own in its_origins if not os.path.exists(own)]  # noqa: PTH110
        if set(its_origins) & set(origins):
            holding[database] = its_origins
        elif gone and not (imported or its_imported):
            doubts.append(
                f"{name} is a new library. If it is {gone[0]} under a new name, scan it with "
                f"`--library {database.name}`, which has its labels."
            )
    if holding:
        return min(
            holding,
            key=lambda own: (len(set(holding[own]) ^ set(origins)), own.path != default.path),
        )
    if default.exists():
        raise BadInput(
            f"There is already a library called {name}, made from "
            f"{', '.join(map(str, default.source()[0]))}. Give `--library OTHER` to make a new one "
            f"from {origins[0]}, or `--library {name}` to say that it has moved there (in Python, "
            "store=PATH)."
        )
    for doubt in doubts:
        warn(doubt)
    return default
