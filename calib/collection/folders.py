"""Settles which folders a scan takes in, and lists their files under one root."""

import math
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from calib.collection.passed_over import note_passed_over
from calib.core.between import Between
from calib.core.media.exclusions import PassedOver
from calib.core.media.walk import Listing, walk
from calib.core.paths import PathLike, absolute
from calib.errors import BadInput, NotApplicable, tell, warn
from calib.store import updates
from calib.store.database import Database
from calib.store.selection import Selection, prefix_of
from calib.store.workspace import existing_folder
from calib.text.commands import FOLDER, option
from calib.text.wording import count_of

# So many of a folder's files are sought in a new one, to tell whether it has moved there.
_FILES_SOUGHT = 50


class FolderRequest(NamedTuple):
    """The folders that a user gave to a scan, resolved, and the options about them.

    An option that is None stays as it was at the last scan.
    """

    folders: Sequence[Path]
    exclude: Sequence[str] | None
    drop: Sequence[Path]
    between: Sequence[PathLike] | None
    forget_missing: bool
    download: bool = False


class Layout(NamedTuple):
    """The folders and the files that a library is to have after a scan.

    A folder is named by its prefix: its path within the `root`. The `absent` ones cannot be
    reached, so `found` has their files as the store has them. `renames` maps the prefix of each
    folder that the library had to its new one.
    """

    root: Path
    selection: Selection
    found: list[Listing]
    absent: tuple[str, ...]
    renames: Mapping[str, str]

    @property
    def folders(self) -> list[Path]:
        return [self.root / prefix for prefix in self.selection.folders]

    def renamed(self, path: str) -> str | None:
        """Return a stored path within the new root, or None if it lay under no known folder."""
        old = next((prefix for prefix in self.renames if path.startswith(prefix)), None)
        return None if old is None else self.renames[old] + path.removeprefix(old)


def lay_out(database: Database, asked: FolderRequest) -> Layout:
    """List the files that the library is to have, and change nothing.

    A library of several folders keeps those that were not given.
    """
    before = database.settings() if database.exists() else None
    known = dict(zip(before.folders, before.selection.folders, strict=True)) if before else {}
    last = before.selection if before else Selection()
    if unknown := [folder for folder in asked.drop if folder not in known]:
        raise BadInput(f"{unknown[0]} is not one of the folders of {database.name}.")
    moved = _find_moves(database, known, asked.folders)
    replaced = len(known) == 1 and asked.folders and not known.keys() & set(asked.folders)
    kept = [] if replaced else [moved.get(folder, folder) for folder in known]
    folders = _outermost(folder for folder in (*kept, *asked.folders) if folder not in asked.drop)
    if not folders:
        raise BadInput(f"That would leave {database.name} with no folder. Give another one too.")

    patterns = last.excluded if asked.exclude is None else tuple(filter(str.strip, asked.exclude))
    passed = PassedOver(patterns, download=asked.download)
    listed = _list_folders(folders, passed, known)
    if asked.forget_missing:
        listed = {folder: files for folder, files in listed.items() if files is not None}

    root = _common_parent(list(listed))
    renames = {prefix: prefix_of(moved.get(old, old), root) for old, prefix in known.items()}
    found = []
    absent = []
    for folder, files in listed.items():
        prefix = prefix_of(folder, root)
        if files is None:
            files = updates.read_listings(database, known[folder])
            absent.append(prefix)
        found += [file._replace(path=prefix + file.path) for file in files] if prefix else files
    selection = Selection(tuple(prefix_of(folder, root) for folder in listed), patterns)
    layout = Layout(root, selection, found=found, absent=tuple(absent), renames=renames)

    between = None
    if asked.between:
        between = between_of(asked.between, root, [file.path for file in found])
    elif asked.between is None and before and last.between:
        first, second = (
            layout.renamed(prefix) or prefix_of(before.root / prefix, root)
            for prefix in last.between
        )
        between = Between(first, second)
    _note_folders(layout, asked, kept=[folder for folder in kept if folder in listed])
    _note_exclusions(layout, passed, were_given=bool(asked.exclude), earlier=last.excluded)
    return layout._replace(selection=selection._replace(between=between))


def between_of(folders: Sequence[PathLike], root: Path, paths: Collection[str]) -> Between:
    """Make the limit to the pairs between two folders, which must hold some of the `paths`."""
    if isinstance(folders, str) or len(folders) != 2:
        raise BadInput(f"{option('between')} takes two folders.")
    between = Between(*(_prefix_among(folder, root, paths) for folder in folders))
    if len({between.side(path) for path in paths} - {0}) < 2:
        raise BadInput(
            f"{folders[0]} and {folders[1]} hold the same files. Give two different folders."
        )
    return between


def _prefix_among(folder: PathLike, root: Path, paths: Collection[str]) -> str:
    """Return a folder's prefix. It is sought under `root`, and then from the current folder."""
    places = (
        absolute(root / Path(folder).expanduser()),
        absolute(folder),
        absolute(folder).resolve(),
    )
    # An imported library may have whole paths, or addresses.
    written = f"{os.fspath(folder).replace('://', ':/').rstrip('/')}/"
    for prefix in (*(prefix_of(place, root) for place in places), written):
        if any(path.startswith(prefix) for path in paths):
            return prefix
    tops = sorted({path.partition("/")[0] for path in paths if "/" in path[1:]} - {""})
    choices = f"Its folders include {', '.join(tops[:6])}." if tops else "It has no subfolders."
    raise NotApplicable(f"The library has no files under {os.fspath(folder)}. {choices}")


def _list_folders(
    folders: Sequence[Path], passed: PassedOver, known: Collection[Path]
) -> dict[Path, list[Listing] | None]:
    """List each folder's files, and refuse to go on without any."""
    alone = len(folders) == 1
    listed = {
        folder: _list_folder(folder, passed, alone=alone, may_be_away=not alone and folder in known)
        for folder in folders
    }
    note_passed_over([file for files in listed.values() for file in files or ()], passed)
    if not any(listed.values()):
        but = " besides those that are excluded" if passed.matched else ""
        raise BadInput(
            f"There are no pictures or videos in {', '.join(map(str, folders))}{but}, so nothing "
            "was changed. Give a folder that holds some; if it is on a drive, check that it is "
            "connected."
        )
    return listed


def _list_folder(
    folder: Path, passed: PassedOver, *, alone: bool, may_be_away: bool
) -> list[Listing] | None:
    """List a folder's files. Return None for one that `may_be_away` and seems unplugged.

    Such a folder is gone, or has no media at all.
    """
    excluded = passed.matched.total()
    if not alone and passed.excludes(folder):
        return []
    try:
        found = list(walk(folder if may_be_away else existing_folder(folder), passed))
    except OSError as error:
        if may_be_away:
            return None
        raise BadInput(
            f"{folder} cannot be listed: {error.strerror}. Check its permissions."
        ) from error
    return None if may_be_away and not found and passed.matched.total() == excluded else found


def _find_moves(
    database: Database, known: Mapping[Path, str], given: Sequence[Path]
) -> dict[Path, Path]:
    """Map each folder of the library that has moved to the given folder that has its files."""
    new = [folder for folder in given if folder not in known]
    if len(known) == len(given) == len(new) == 1:
        return dict.fromkeys(known, new[0])
    moves: dict[Path, Path] = {}
    for old in known if new else ():
        # Beside folders that stay, one that is still there has been copied, not moved.
        if old in given or (len(new) < len(given) and _has_media(old)):
            continue
        files = updates.read_listings(database, known[old])
        sought = files[:: max(math.ceil(len(files) / _FILES_SOUGHT), 1)]
        for folder in new:
            is_free = folder not in moves.values()
            if is_free and 2 * sum(_is_at(folder, file) for file in sought) > len(sought):
                moves[old] = folder
                break
    return moves


def _has_media(folder: Path) -> bool:
    with suppress(OSError):
        return next(walk(folder), None) is not None
    return False


def _is_at(folder: Path, file: Listing) -> bool:
    with suppress(OSError):
        return file.stamp.size in (0, (folder / file.path).stat().st_size)
    return False


def _outermost(folders: Iterable[Path]) -> list[Path]:
    """Drop the folders that lie inside another of them."""
    distinct = dict.fromkeys(folders)
    return [folder for folder in distinct if distinct.keys().isdisjoint(folder.parents)]


def _common_parent(folders: Sequence[Path]) -> Path:
    """Return the folder that holds all those on the first one's drive."""
    on_one_drive = [folder for folder in folders if folder.anchor == folders[0].anchor]
    return Path(os.path.commonpath(on_one_drive))


def _note_folders(layout: Layout, asked: FolderRequest, *, kept: list[Path]) -> None:
    """Tell of the folders that cannot be reached, and of those that stay without being given."""
    for prefix in layout.absent:
        count = count_of(sum(file.path.startswith(prefix) for file in layout.found), "file")
        warn(
            f"{layout.root / prefix} cannot be reached, so the library keeps its {count} as they "
            f"were. If it is gone for good, scan with {option('forget_missing', True)}."
        )
    others = [str(folder) for folder in kept if folder not in asked.folders]
    if asked.folders and others:
        drop = option("drop", [FOLDER])
        tell(f"The library also has {', '.join(others)}. {drop} takes a folder out.")


def _note_exclusions(
    layout: Layout, passed: PassedOver, *, were_given: bool, earlier: Sequence[str]
) -> None:
    """Tell of links that were not followed, and of patterns that are idle or no longer apply."""
    folders = layout.folders
    outside = [
        link for link in passed.links if not any(map(link.resolve().is_relative_to, folders))
    ]
    if outside:
        warn(
            f"Passed over {count_of(len(outside), 'link')} to a folder, such as {outside[0]}. To "
            "take one in, give it as a further folder."
        )
    patterns = layout.selection.excluded
    for pattern in patterns:
        if were_given and not passed.matched[pattern]:
            warn(f"The pattern {pattern} excludes nothing.")
    if lifted := [pattern for pattern in earlier if pattern not in patterns]:
        tell(f"No longer excluded: {', '.join(lifted)}.")
