"""Works out which of the library's files a table's paths mean."""

import os
import posixpath
import unicodedata
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from calib.errors import BadInput

# Excel's plain CSV is in Windows-1252, whose letters arrive as bytes that are not UTF-8.
_WINDOWS_LETTERS = {0xDC00 + n: bytes([n]).decode("cp1252", "replace") for n in range(128, 256)}


def has_stray_bytes(cell: str) -> bool:
    return not cell.isascii() and cell != cell.translate(_WINDOWS_LETTERS)


def name_on_disk(cell: str, root: Path) -> str | None:
    """What a name with stray bytes means. Only a file that is there can settle that."""
    spellings = cell, cell.translate(_WINDOWS_LETTERS)
    return next((name for name in spellings if os.path.lexists(root / name)), None)


def resolve(
    cells: Collection[str], *, table: Path, root: Path, paths: Iterable[str]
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
    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        base = str(root)
        self._exact = {_joined(base, path): path for path in paths}
        self._real_folders: dict[str, str] = {}

    def find_all(self, base: Path, cells: Iterable[str]) -> dict[str, str]:
        folder = str(base)
        found = ((cell, self._find(folder, cell)) for cell in cells if cell and "\0" not in cell)
        return {cell: path for cell, path in found if path is not None}

    def _find(self, base: str, cell: str) -> str | None:
        if path := self._exact.get(_joined(base, cell)):
            return path
        location = _joined(base, os.path.expanduser(cell.replace("\\", "/")))  # noqa: PTH111
        folder, name = posixpath.split(location)
        if folder not in self._real_folders:
            self._real_folders[folder] = Path(os.path.realpath(folder)).as_posix()
        real = posixpath.join(self._real_folders[folder], name)
        return (
            self._exact.get(location)
            or self._exact.get(real)
            or self._loose.get(_folded(location))
            or self._loose.get(_folded(real))
        )

    @cached_property
    def _loose(self) -> dict[str, str | None]:
        """Ignores letter case, Unicode form and encoding, unless files differ in nothing else."""
        loose: dict[str, str | None] = {}
        for location, path in self._exact.items():
            key = _folded(location)
            loose[key] = None if key in loose else path
        return loose


def _joined(base: str, path: str) -> str:
    full = path if os.path.isabs(path) else f"{base}/{path}"  # noqa: PTH117 - strings are faster
    return os.path.normpath(full).replace(os.sep, "/")


def _folded(location: str) -> str:
    return unicodedata.normalize("NFKC", location.translate(_WINDOWS_LETTERS)).casefold()
