"""Settles which folders a scan takes in, and lists their files under one root."""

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

_TRIED = 50


class Asked(NamedTuple):
    """The folders that a user gave, resolved, and the options about them. None keeps the last."""

    folders: Sequence[Path]
    exclude: Sequence[str] | None
    drop: Sequence[Path]
    between: Sequence[PathLike] | None
    forget_missing: bool
    download: bool = False


class Layout(NamedTuple):
    """`found` has the files of the `absent` folders as the store has them.

    `renames` gives the new prefix of each that the library had.
    """

    root: Path
    selection: Selection
    found: list[Listing]
    absent: tuple[str, ...]
    renames: Mapping[str, str]

    def renamed(self, path: str) -> str | None:
        """None if it lay under no folder that the library keeps."""
        old = next((own for own in self.renames if path.startswith(own)), None)
        return None if old is None else self.renames[old] + path.removeprefix(old)


def lay_out(database: Database, asked: Asked) -> Layout:
    """A library of several folders keeps those that were not given. It changes nothing."""
    before = database.settings() if database.exists() else None
    known = dict(zip(before.folders, before.selection.folders, strict=True)) if before else {}
    last = before.selection if before else Selection()
    if strange := [folder for folder in asked.drop if folder not in known]:
        raise BadInput(f"{strange[0]} is not one of the folders of {database.name}.")
    moved = _moves(database, known, asked.folders)
    replaced = len(known) == 1 and asked.folders and not known.keys() & set(asked.folders)
    kept = [] if replaced else [moved.get(own, own) for own in known]
    folders = _outermost(own for own in (*kept, *asked.folders) if own not in asked.drop)
    if not folders:
        raise BadInput(f"That would leave {database.name} with no folder. Give another one too.")

    patterns = last.excluded if asked.exclude is None else tuple(filter(str.strip, asked.exclude))
    passed, listed = (
        PassedOver(patterns, download=asked.download),
        dict[Path, list[Listing] | None](),
    )
    for folder in folders:
        may_be_away = len(folders) > 1 and folder in known
        listed[folder] = _list(folder, passed, alone=len(folders) == 1, may_be_away=may_be_away)
    note_passed_over([file for own in listed.values() for file in own or ()], passed)
    if not any(listed.values()):
        but = " besides those that are excluded" * bool(passed.matched)
        raise BadInput(
            f"There are no pictures or videos in {', '.join(map(str, folders))}{but}, so nothing "
            "was changed. Give a folder that holds some; if it is on a drive, check that it is "
            "connected."
        )
    if asked.forget_missing:
        listed = {folder: own for folder, own in listed.items() if own is not None}

    root = _common_parent(list(listed))
    renames = {prefix: prefix_of(moved.get(own, own), root) for own, prefix in known.items()}
    found, absent = [], []
    for folder, files in listed.items():
        prefix = prefix_of(folder, root)
        if files is None:
            files = updates.read_listings(database, known[folder])
            absent.append(prefix)
        found += [file._replace(path=prefix + file.path) for file in files] if prefix else files
    selection = Selection(tuple(prefix_of(own, root) for own in listed), patterns)
    layout = Layout(root, selection, found, tuple(absent), renames)

    between = None
    if asked.between:
        between = between_of(asked.between, root, [file.path for file in found])
    elif asked.between is None and before and last.between:
        sides = (layout.renamed(own) or prefix_of(before.root / own, root) for own in last.between)
        between = Between(*sides)
    _note(layout, passed, asked, last, [own for own in kept if own in listed])
    return layout._replace(selection=selection._replace(between=between))


def between_of(folders: Sequence[PathLike], root: Path, paths: Collection[str]) -> Between:
    """Each folder is sought under `root`, and then from the current folder."""
    if isinstance(folders, str) or len(folders) != 2:
        raise BadInput(f"{option('between')} takes two folders.")
    between = Between(*(_prefix_among(folder, root, paths) for folder in folders))
    if len({between.side(path) for path in paths} - {0}) < 2:
        raise BadInput(
            f"{folders[0]} and {folders[1]} hold the same files. Give two different folders."
        )
    return between


def _prefix_among(folder: PathLike, root: Path, paths: Collection[str]) -> str:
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


def _list(
    folder: Path, passed: PassedOver, *, alone: bool, may_be_away: bool
) -> list[Listing] | None:
    """None for one that seems to be unplugged: it is gone, or has no media at all."""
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


def _moves(
    database: Database, known: Mapping[Path, str], given: Sequence[Path]
) -> dict[Path, Path]:
    """Where each folder of the library now is, as far as a new folder has its files."""
    new = [folder for folder in given if folder not in known]
    if len(known) == len(given) == len(new) == 1:
        return dict.fromkeys(known, new[0])
    moves: dict[Path, Path] = {}
    for old in known if new else ():
        # Beside folders that stay, one that is still there has been copied, not moved.
        if old in given or (len(new) < len(given) and _has_media(old)):
            continue
        files = updates.read_listings(database, known[old])
        tried = files[:: -(-len(files) // _TRIED) or 1]
        for folder in (own for own in new if own not in moves.values()):
            if old not in moves and 2 * sum(_is_at(folder, file) for file in tried) > len(tried):
                moves[old] = folder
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
    distinct = dict.fromkeys(folders)
    return [folder for folder in distinct if distinct.keys().isdisjoint(folder.parents)]


def _common_parent(folders: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([own for own in folders if own.anchor == folders[0].anchor]))


def _note(
    layout: Layout, passed: PassedOver, asked: Asked, last: Selection, kept: list[Path]
) -> None:
    folders = [layout.root / prefix for prefix in layout.selection.folders]
    for prefix in layout.absent:
        count = count_of(sum(file.path.startswith(prefix) for file in layout.found), "file")
        warn(
            f"{layout.root / prefix} cannot be reached, so the library keeps its {count} as they "
            f"were. If it is gone for good, scan with {option('forget_missing', True)}."
        )
    if asked.folders and (others := [str(own) for own in kept if own not in asked.folders]):
        drop = option("drop", [FOLDER])
        tell(f"The library also has {', '.join(others)}. {drop} takes a folder out.")
    if outside := [
        own for own in passed.links if not any(map(own.resolve().is_relative_to, folders))
    ]:
        warn(
            f"Passed over {count_of(len(outside), 'link')} to a folder, such as {outside[0]}. To "
            "take one in, give it as a further folder."
        )
    for pattern in layout.selection.excluded if asked.exclude else ():
        if not passed.matched[pattern]:
            warn(f"The pattern {pattern} excludes nothing.")
    if lifted := [own for own in last.excluded if own not in layout.selection.excluded]:
        tell(f"No longer excluded: {', '.join(lifted)}.")
