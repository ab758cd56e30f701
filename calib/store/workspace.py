"""Where stores and outputs go, and how output files are written."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from calib.core.media.names import MEDIA_SUFFIXES
from calib.core.media.walk import OUTPUT_MARKER
from calib.errors import BadInput, StoreError, warn
from calib.store.database import Database, is_store, stores_in

PathLike = str | os.PathLike[str]


HOME_VARIABLE = "CALIB_HOME"


@dataclass(frozen=True)
class Workspace:
    folder: Path

    @classmethod
    def current(cls) -> "Workspace":
        """The nearest folder that has a library, from the current one up. Else the current one."""
        if named := os.environ.get(HOME_VARIABLE):
            return cls(absolute(named))
        here = absolute(".")
        if any(here.glob("data/*.sqlite")):  # even a damaged one, whose trouble must be told
            return cls(here)
        return cls(next(filter(_has_own_store, here.parents), here))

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


def absolute(path: PathLike) -> Path:
    """Expands `~` and `..` but keeps the names of links."""
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def located(path: PathLike) -> Path:
    """A path under `data/` or `reports/` leads to the workspace, if that is where it can be."""
    here = absolute(path)
    if Path(path).parts[:1] not in (("data",), ("reports",)) or here.exists():
        return here
    there = absolute(Workspace.current().folder / path)
    return there if there.exists() or (there.parent.exists() and not here.parent.exists()) else here


def _has_own_store(folder: Path) -> bool:
    """Another user's, as in a shared temporary folder, is no place for this one's labels."""
    user = os.geteuid() if hasattr(os, "geteuid") else 0
    with suppress(OSError):
        return any(
            is_store(own) and own.stat().st_uid == user for own in folder.glob("data/*.sqlite")
        )
    return False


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
            draft.write_text(text, "utf-8", "surrogateescape", newline="")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(
            f"{target} cannot be written: {error.strerror}. Choose another place."
        ) from error
    return target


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
