"""Refuses a scan or an import that would take most of a library's files out of it unasked."""

import os
from collections.abc import Sequence
from pathlib import Path

from calib.collection.folders import Asked, Layout
from calib.core.media.walk import Listing
from calib.errors import BadInput
from calib.store import updates
from calib.store.database import Database
from calib.text.commands import Placeholder, option

_OTHER = Placeholder("OTHER")


def require_import_keeps_most(database: Database, found: updates.Imported, table: Path) -> None:
    """A file is kept if the table has a hash under the path that its tool wrote before."""
    held = updates.read_hashed_contents(database)
    hashes = found.hashes.values()
    kept = {content for content, value in zip(found.contents, hashes, strict=True) if value}
    dropped = len(held - kept)
    if 2 * dropped > len(held):
        raise BadInput(
            f"{table} has no hash for {dropped:,} of the {len(held):,} files of the library "
            f"{database.name}, going by their paths, so nothing was changed. An import replaces "
            f"all the files: to drop those, give {option('replace', True)}. To make a new library, "
            f"give {option('library', _OTHER)}."
        )


def require_scan_keeps_most(database: Database, layout: Layout, asked: Asked) -> None:
    """Files that the user has deleted, excluded or dropped do not count as lost."""
    before = database.settings()
    folders = [layout.root / prefix for prefix in layout.selection.folders]
    if folders == before.folders and 2 * len(layout.found) >= updates.count_listed(database):
        return  # an ordinary rescan need not read the whole list
    held = [file for file in updates.read_listings(database, "") if file.reason is None]
    missing = [before.root / file.path for file in _missing(held, before.root, layout)]
    lost = [path for path in missing if not _is_meant_to_go(path, folders, asked)]
    if 2 * len(lost) <= len(held):
        return
    if set(before.folders) <= set(folders):
        way_on = "They have not been deleted: check that their folder can be read, and is no link."
    else:
        every = ", ".join(map(str, dict.fromkeys([*before.folders, *folders])))
        way_on = (
            f"To keep them too, give all the folders: {every}. To make a new library, give "
            f"{option('library', _OTHER)}."
        )
    raise BadInput(
        f"This scan would drop {len(lost):,} of the {len(held):,} files of the library "
        f"{database.name}, such as {min(lost)}, so nothing was changed. {way_on} To drop them, "
        f"give {option('replace', True)}, which keeps their labels."
    )


def _missing(held: Sequence[Listing], old_root: Path, layout: Layout) -> list[Listing]:
    """The files that the scan has found neither in their place, nor moved.

    One that is still in its old place has not moved, though the scan may have found a copy.
    """
    places = {os.path.normpath(f"{layout.root}/{file.path}") for file in layout.found}
    traits = {trait for file in layout.found for trait in _traits(file)}

    def is_found(file: Listing) -> bool:
        old_place = old_root / file.path
        if os.path.normpath(old_place) in places:
            return True
        if traits.isdisjoint(_traits(file)):
            return False
        return _is_gone(old_place) or os.path.realpath(old_place) in places

    return [file for file in held if not is_found(file)]


def _traits(file: Listing) -> tuple[tuple[int, str], tuple[int, int]]:
    """A move to another drive keeps a file's size and name, and renaming its size and date."""
    name = file.path.rpartition("/")[2]
    return (file.stamp.size, name), (file.stamp.size, file.stamp.mtime_ns)


def _is_meant_to_go(path: Path, folders: Sequence[Path], asked: Asked) -> bool:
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
