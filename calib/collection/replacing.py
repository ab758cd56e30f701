"""Refuses a scan or an import that would take most of a library's files out of it unasked."""

import os
from collections.abc import Sequence
from pathlib import Path

from calib.collection.folders import FolderRequest, Layout
from calib.core.media import drives
from calib.core.media.walk import ONLINE_ONLY, Listing
from calib.errors import BadInput
from calib.store import updates
from calib.store.catalog import read_catalog
from calib.store.database import Database
from calib.store.imports import Imported, read_hashed_contents
from calib.text.commands import Placeholder, option

_OTHER = Placeholder("OTHER")


def require_import_keeps_most(database: Database, imported: Imported, table: Path) -> None:
    """Refuse an import that would drop over half of the library's files.

    A file is kept if the table has a hash under the path that its tool wrote before.
    """
    held = read_hashed_contents(database)
    hashes = imported.hashes.values()
    kept = {content for content, value in zip(imported.contents, hashes, strict=True) if value}
    dropped = len(held - kept)
    if 2 * dropped > len(held):
        raise BadInput(
            f"{table} has no hash for {dropped:,} of the {len(held):,} files of the library "
            f"{database.name}, going by their paths, so nothing was changed. An import replaces "
            f"all the files: to drop those, give {option('replace', True)}. To make a new library, "
            f"give {option('library', _OTHER)}."
        )


def require_same_files(database: Database, imported: Imported) -> None:
    """Refuse a DataFrame that shares under half of its library's paths and hashes.

    A frame has no name to tell it by, so another frame's labels would be taken for its own.
    """
    held = [file for file in read_catalog(database).files if file.hash]
    new = imported.by_library_path()
    if 2 * sum(new.get(file.path) == file.hash for file in held) <= len(held):
        raise BadInput(
            f"The library {database.name} was made from other hashes. Give "
            f"{option('library', _OTHER)} for a new one, or {option('library', database.name)} if "
            "these are of the same files."
        )


def require_drives(database: Database, layout: Layout, *, has_moved: bool) -> None:
    """Refuse a rescan that would drop every file of the library, or of one of its drives."""
    root = layout.root
    present = {file.path for file in layout.found if file.reason in (None, ONLINE_ONLY)}
    # A library that has moved may have left its own drive, "", for good.
    stored = (drive for drive in updates.read_drives(database) if drive or not has_moved)
    expected = [drive for drive in map(layout.renamed, stored) if drive is not None]
    scanned = [drive for drive in expected if drive.startswith(layout.selection.folders)]
    lost = [drive for drive in scanned if not drives.is_mounted(root / drive)]
    if present and not lost:
        return
    paths = [layout.renamed(file.path) for file in read_catalog(database).files if file.content]
    for drive in lost if present else [""]:
        held = {path for path in paths if path and path.startswith(drive)}
        if held and present.isdisjoint(held):
            raise BadInput(
                f"None of the {len(held):,} files that were in {root / drive} can be reached, so "
                "nothing was changed. Connect their drive; or, if they are gone for good, scan "
                f"with {option('forget_missing', True)}, which keeps their labels."
            )


def require_scan_keeps_most(database: Database, layout: Layout, asked: FolderRequest) -> None:
    """Refuse a scan that would drop over half of the library's files.

    Files that the user has deleted, excluded or dropped do not count as lost.
    """
    before = database.settings()
    folders = layout.folders
    if folders == before.folders and 2 * len(layout.found) >= updates.count_listed(database):
        return  # an ordinary rescan need not read the whole list
    held = [file for file in updates.read_listings(database, "") if file.reason is None]
    missing = [before.root / file.path for file in _missing(held, before.root, layout)]
    lost = [path for path in missing if not _is_meant_to_go(path, folders, asked)]
    if 2 * len(lost) <= len(held):
        return
    if set(before.folders) <= set(folders):
        remedy = "They have not been deleted: check that their folder can be read, and is no link."
    else:
        every = ", ".join(map(str, dict.fromkeys([*before.folders, *folders])))
        remedy = (
            f"To keep them too, give all the folders: {every}. To make a new library, give "
            f"{option('library', _OTHER)}."
        )
    raise BadInput(
        f"This scan would drop {len(lost):,} of the {len(held):,} files of the library "
        f"{database.name}, such as {min(lost)}, so nothing was changed. {remedy} To drop them, "
        f"give {option('replace', True)}, which keeps their labels."
    )


def _missing(held: Sequence[Listing], old_root: Path, layout: Layout) -> list[Listing]:
    """List the files that the scan has found neither in their place, nor moved.

    One that is still in its old place has not moved, though the scan may have found a copy.
    """
    places = {os.path.normpath(f"{layout.root}/{file.path}") for file in layout.found}
    found_keys = {key for file in layout.found for key in _move_keys(file)}

    def is_found(file: Listing) -> bool:
        old_place = old_root / file.path
        if os.path.normpath(old_place) in places:
            return True
        if found_keys.isdisjoint(_move_keys(file)):
            return False
        return _is_gone(old_place) or os.path.realpath(old_place) in places

    return [file for file in held if not is_found(file)]


def _move_keys(file: Listing) -> tuple[tuple[int, str], tuple[int, int]]:
    """Return what a file keeps when it moves.

    A move to another drive keeps its size and name, and renaming keeps its size and date.
    """
    name = file.path.rpartition("/")[2]
    return (file.stamp.size, name), (file.stamp.size, file.stamp.mtime_ns)


def _is_meant_to_go(path: Path, folders: Sequence[Path], asked: FolderRequest) -> bool:
    if any(map(path.is_relative_to, asked.drop)):
        return True
    if any(map(path.is_relative_to, folders)):
        return bool(asked.exclude) or _is_gone(path)
    return asked.forget_missing and _is_gone(path)


def _is_gone(path: Path) -> bool:
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
