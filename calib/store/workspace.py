"""Where the libraries' stores and their outputs go."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from calib.core.media.walk import OUTPUT_MARKER
from calib.core.paths import HOME_VARIABLE, PathLike, absolute, located, workspace_folder
from calib.errors import BadInput, StoreError, warn
from calib.store.database import Database, stores_in
from calib.text.commands import FOLDER, NAME, Placeholder, command, option


@dataclass(frozen=True)
class Workspace:
    """The `folder` whose `data/` holds the stores, and whose `reports/` holds the outputs."""

    folder: Path

    @classmethod
    def current(cls) -> "Workspace":
        return cls(workspace_folder())

    @property
    def data(self) -> Path:
        return self.folder / "data"

    def store(self, name: str) -> Path:
        if not name.strip(". ") or "/" in name or "\\" in name:
            example = option("library", "photos")
            raise BadInput(f"{name!r} cannot name a library. Give a plain name, such as {example}.")
        return self.data / f"{name}.sqlite"

    def stores(self) -> list[Path]:
        return stores_in(self.data)

    def only_store(self) -> Path:
        """The one store that there is. With none or several, it says what to do."""
        stores = self.stores()
        if not stores:
            raise StoreError(
                f"There is no library in {self.data}. If you have made one, go to the folder that "
                f"you worked in then, or name it in ${HOME_VARIABLE}. Otherwise run "
                f"{command('start', FOLDER)} or {command('scan', FOLDER)} first, or "
                f"{command('demo')} to try a sample."
            )
        if len(stores) > 1:
            names = ", ".join(store.stem for store in stores)
            raise BadInput(
                f"There are several libraries ({names}). Choose with {option('library', NAME)}."
            )
        return stores[0]

    def reports(self, name: str) -> Path:
        return self.folder / "reports" / name

    def config(self, name: str) -> Path:
        return self.reports(name) / "config.toml"


def existing_folder(folder: PathLike) -> Path:
    """The absolute path of a folder that the user gave, which must be there."""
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
    """Makes the folder, and leaves a marker in it so that no scan takes its files in."""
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
    another = option("library", Placeholder("OTHER"))
    if store is not None:
        database = Database(located(store))
        if imported and database.exists() and not database.settings().imported:
            raise BadInput(
                f"The library {database.name} cannot mix scanned files with imported hashes. "
                f"Import into a new one with {another}, which can then be scanned too."
            )
        return database
    workspace = Workspace.current()
    default = Database(workspace.store(name))
    origins_held: dict[Database, set[Path]] = {}
    doubts = []
    for database in map(Database, workspace.stores()):
        try:
            its_origins, its_imported = database.source()
        except StoreError as error:  # another library's trouble is not this one's
            if database.path != default.path:
                doubts.append(f"{name} is a new library, though another may be its own. {error}")
            continue
        gone = [origin for origin in its_origins if not os.path.exists(origin)]  # noqa: PTH110
        if set(its_origins) & set(origins):
            origins_held[database] = set(its_origins)
        elif gone and not (imported or its_imported):
            doubts.append(
                f"{name} is a new library. If it is {gone[0]} under a new name, scan it with "
                f"{option('library', database.name)}, which has its labels."
            )

    def misfit(database: Database) -> tuple[int, bool]:
        return len(origins_held[database] ^ set(origins)), database.path != default.path

    if origins_held:
        return min(origins_held, key=misfit)
    if default.exists():
        its_origins, its_imported = default.source()
        purpose = "to say that it has moved there"
        if its_imported and not imported:
            purpose = "to scan its files beside their imported hashes"
        raise BadInput(
            f"There is already a library called {name}, made from "
            f"{', '.join(map(str, its_origins))}. Give {another} to make a new one from "
            f"{origins[0]}, or {option('library', name)} {purpose}."
        )
    for doubt in doubts:
        warn(doubt)
    return default
