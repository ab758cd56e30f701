"""Works out which files the paths in a user's table mean."""

import math
import os
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from functools import cached_property
from pathlib import Path

import numpy as np

from calib.errors import BadInput
from calib.io.problems import NOT_UTF8

_SAMPLE_SIZE = 200
_SLASH, _DOT = b"/."


def has_stray_bytes(cell: str) -> bool:
    """Say whether a cell has bytes that are not UTF-8, read as they are in file names."""
    return not cell.isascii() and bool(re.search("[\udc80-\udcff]", cell))


def resolve(
    cells: Collection[str], *, table: Path, root: Path, paths: Collection[str]
) -> dict[str, str]:
    """Maps each cell that names a file to that file's path in the library.

    A cell may be absolute, or relative to `root` or to the table's folder. Where both readings
    name a file, the one that explains more of the table holds.
    """
    index = _PathIndex(root, paths)
    folder = table.parent.resolve()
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


class _PathIndex:
    """Finds a library's path by any way of writing it."""

    def __init__(self, root: Path, paths: Collection[str]) -> None:
        self._root = root
        self._paths = paths if isinstance(paths, Mapping | Set) else set(paths)
        self._real_folders: dict[str, str] = {}

    def find_all(self, base: Path, cells: Iterable[str]) -> dict[str, str]:
        """Map each cell that names a file, when it is read from `base`, to that file's path."""
        folder = str(base)
        as_written = self._paths if base == self._root else ()
        found = (
            (cell, cell if cell in as_written else self._find(folder, cell))
            for cell in cells
            if cell
        )
        return {cell: path for cell, path in found if path is not None}

    @cached_property
    def _exact(self) -> dict[str, str]:
        """Each path, by its absolute location."""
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
        """Each path by its location in any case and Unicode form, or None if two share that."""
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


def are_tidy(written: Sequence[str]) -> bool:
    """Say whether all the paths plainly need neither tidying nor a check of their bytes."""
    joined = "\0".join(["", *written, ""])
    try:
        codes = np.frombuffer(joined.encode(), np.uint8)
    except UnicodeEncodeError:
        return False
    is_end = codes == 0
    if "\\" in joined or np.count_nonzero(is_end) != len(written) + 1:
        return False
    is_slash = codes == _SLASH
    # A name begins after either of those. It may need tidying if it is empty or begins with a dot.
    odd_names = (is_end | is_slash)[:-1] & (is_end | (codes == _DOT))[1:]
    return not (odd_names.any() or (is_slash[:-1] & is_slash[1:]).any())


def tidy_path(written: str) -> str:
    """Write a path with single forward slashes, and without `.` and `..`."""
    return posixpath.normpath(written.replace("\\", "/"))


def listed_path(written: object, root: Path) -> str:
    """Tidy the path that a list gives a file. A `ValueError` gives the cause as a clause."""
    if not isinstance(written, str) or not written or "\0" in written:
        raise ValueError("it has no path")
    path = tidy_path(written)
    if has_stray_bytes(path) and not os.path.lexists(root / path):
        raise ValueError(f"{written!r} {NOT_UTF8}")
    return path


def paths_under(root: Path, paths: Collection[str]) -> dict[str, str]:
    """Map the paths that begin with `root` to their paths within it."""
    prefixes = (f"{folder.as_posix().rstrip('/')}/" for folder in (root, root.resolve()))
    return next(filter(None, (_without_prefix(prefix, paths) for prefix in prefixes)), {})


def paths_under_alias(root: Path, paths: Collection[str]) -> dict[str, str]:
    """Map paths to their paths within `root`, where their tool knew it by another name.

    That name is the prefix without which the most files are found. The result is empty if the
    paths lead to as many files as they are.
    """
    sample = _sample(paths)

    def count_found(prefix: str) -> int:
        relative = [path.removeprefix(prefix) for path in sample if path.startswith(prefix)]
        present = count_present(root, relative)
        return present if 2 * present >= len(relative) else 0  # a few may be there by chance

    prefixes = {path[: slash.end()] for path in sample for slash in re.finditer("/", path)}
    # Of two that find as many, the shorter keeps more of each path.
    shortest_first = sorted(prefixes, key=lambda prefix: (len(prefix), prefix))
    best = max(shortest_first, key=count_found, default="")
    return _without_prefix(best, paths) if count_found(best) > count_present(root, sample) else {}


def count_present(root: Path, paths: Collection[str]) -> int:
    """Count the files that are under `root`, among a sample of the paths."""
    return sum(os.path.lexists(root / path) for path in _sample(paths))


def _sample(paths: Collection[str]) -> list[str]:
    step = max(math.ceil(len(paths) / _SAMPLE_SIZE), 1)
    return list(paths)[::step]


def _without_prefix(prefix: str, paths: Collection[str]) -> dict[str, str]:
    """Map the paths that have the prefix to their rest. It maps none if two would then clash."""
    rests = {path: path.removeprefix(prefix) for path in paths if path.startswith(prefix)}
    clash = any(rest in paths and rest not in rests for rest in rests.values())
    return {} if clash else rests
