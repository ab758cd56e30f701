"""Works out which files the paths in a user's table mean."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Set
from functools import cached_property
from pathlib import Path

from calib.errors import BadInput

_TRIED = 200
_TIDY = re.compile(r"/?(?:[^./\\\0][^/\\\0]*+/)*+[^./\\\0][^/\\\0]*+").fullmatch


def has_stray_bytes(cell: str) -> bool:
    """Bytes that are not UTF-8 are read as they are in file names."""
    return not cell.isascii() and bool(re.search("[\udc80-\udcff]", cell))


def resolve(
    cells: Collection[str], *, table: Path, root: Path, paths: Collection[str]
) -> dict[str, str]:
    """Maps each cell that names a file to that file's path in the library.

    A cell may be absolute, or relative to `root` or to the table's folder. Where both readings
    name a file, the one that explains more of the table holds.
    """
    index, folder = _Index(root, paths), table.parent.resolve()
    from_root = index.find_all(root, cells)
    if folder == root:
        return from_root
    from_table = index.find_all(folder, cells)
    if len(from_root) == len(from_table):
        for cell, path in from_root.items():
            if from_table.get(cell, path) != path:
                raise BadInput(
                    f"{table}: {cell!r} could mean {path} or {from_table[cell]}. Write absolute "
                    "paths, or move the table out of the scanned folder."
                )
    return from_table | from_root if len(from_root) >= len(from_table) else from_root | from_table


class _Index:
    def __init__(self, root: Path, paths: Collection[str]) -> None:
        self._root, self._paths = root, paths if isinstance(paths, Mapping | Set) else set(paths)
        self._real_folders: dict[str, str] = {}

    def find_all(self, base: Path, cells: Iterable[str]) -> dict[str, str]:
        folder, own = str(base), self._paths if base == self._root else ()
        found = (
            (cell, cell if cell in own else self._find(folder, cell)) for cell in cells if cell
        )
        return {cell: path for cell, path in found if path is not None}

    @cached_property
    def _exact(self) -> dict[str, str]:
        base = str(self._root)
        return {_joined(base, path): path for path in self._paths}

    def _find(self, base: str, cell: str) -> str | None:
        if "\0" in cell:
            return None
        if path := self._exact.get(_joined(base, cell)):
            return path
        location = _joined(base, os.path.expanduser(cell.replace("\\", "/")))  # noqa: PTH111
        folder, name = posixpath.split(location)
        if folder not in self._real_folders:
            self._real_folders[folder] = Path(os.path.realpath(folder)).as_posix()
        real = posixpath.join(self._real_folders[folder], name)
        exact = self._exact.get(location) or self._exact.get(real)
        return exact or self._loose.get(_folded(location)) or self._loose.get(_folded(real))

    @cached_property
    def _loose(self) -> dict[str, str | None]:
        """Ignores letter case and Unicode form, unless files differ in nothing else."""
        loose: dict[str, str | None] = {}
        for location, path in self._exact.items():
            key = _folded(location)
            loose[key] = None if key in loose else path
        return loose


def _joined(base: str, path: str) -> str:
    full = path if os.path.isabs(path) else f"{base}/{path}"  # noqa: PTH117 - strings are faster
    return os.path.normpath(full).replace(os.sep, "/")


def _folded(location: str) -> str:
    return unicodedata.normalize("NFKC", location).casefold()


def is_tidy(written: str) -> bool:
    """Whether it plainly needs neither tidying nor a check of its bytes."""
    return written.isascii() and _TIDY(written) is not None


def tidy_path(written: str) -> str:
    return posixpath.normpath(written.replace("\\", "/"))


def places_under(root: Path, paths: Collection[str]) -> dict[str, str]:
    """The paths that begin with `root`, relative to it."""
    starts = (f"{folder.as_posix().rstrip('/')}/" for folder in (root, root.resolve()))
    return next(filter(None, (_without(start, paths) for start in starts)), {})


def places_found(root: Path, paths: Collection[str]) -> dict[str, str]:
    """For paths that lead nowhere, because their tool knew `root` by another name."""
    sample = _sample(paths)

    def found(start: str) -> int:
        own = [path.removeprefix(start) for path in sample if path.startswith(start)]
        there = count_present(root, own)
        return there if 2 * there >= len(own) else 0  # a few names may be there by chance

    starts = {path[: cut.end()] for path in sample for cut in re.finditer("/", path)}
    # Of two that find as many, the shorter keeps more of each path.
    best = max(sorted(starts, key=lambda start: (len(start), start)), key=found, default="")
    return _without(best, paths) if found(best) > count_present(root, sample) else {}


def count_present(root: Path, paths: Collection[str]) -> int:
    """Among a sample of the paths."""
    return sum(os.path.lexists(root / path) for path in _sample(paths))


def _sample(paths: Collection[str]) -> list[str]:
    return list(paths)[:: -(-len(paths) // _TRIED) or 1]


def _without(start: str, paths: Collection[str]) -> dict[str, str]:
    """Empty if two files would get one name."""
    places = {path: path.removeprefix(start) for path in paths if path.startswith(start)}
    clash = any(place in paths and place not in places for place in places.values())
    return {} if clash else places
