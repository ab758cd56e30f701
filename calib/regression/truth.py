"""Reads which of a matrix's files are copies of each other."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from calib.core.recipes.files import Fingerprint
from calib.errors import BadInput, warn
from calib.io.label_tables import TruthRows, groups_by_content
from calib.io.paths import resolve
from calib.io.problems import refuse_if_any
from calib.io.user_tables import TableLike, UserTable

_PATHS = "Paths are absolute, or relative to the table, the current folder or one above the files."


class Truth:
    """A `path,group` table about some `files`. It may list other files too."""

    def __init__(self, table: TableLike, files: Sequence[Path]) -> None:
        given = UserTable.of(table)
        self._table = given.file
        self._rows = TruthRows.read(given)
        self._files = [file.parent.resolve() / file.name for file in files]
        self._base, self._named = self._locate()
        if not self._named:
            raise BadInput(
                f"{self._table} lists none of the files, such as {files[0]}. Give a `path,group` "
                f"row for each. {_PATHS}"
            )

    def related(self, prints: Sequence[Fingerprint]) -> NDArray[np.bool_]:
        """Whether each two of the files are copies. `prints` are the files' fingerprints."""
        content_of = {file: made.content for file, made in zip(self._files, prints, strict=True)}
        contents = [content_of[self._named[c]] if c in self._named else None for c in self._cells]
        self._note_unlisted([file for file in content_of if content_of[file] not in contents])
        groups = groups_by_content(self._table, self._rows, contents)
        # A file without a group is a copy only of its own bytes, and never of the other kind.
        keys = [(made.kind, groups.get(made.content, made.content)) for made in prints]
        return np.array([[first == second for first in keys] for second in keys])

    @property
    def _cells(self) -> Sequence[str]:
        return self._rows.paths

    def _locate(self) -> tuple[Path, dict[str, Path]]:
        """The folder that the table's paths start from, and the file that each one names.

        There is no scanned folder, so it is the one that explains most, of the current folder and
        those that hold the files.
        """
        paths = {file.as_posix() for file in self._files}
        holding = (folder for file in self._files for folder in file.parents)
        named_from = {
            base: resolve(self._cells, table=base / self._table.name, root=base, paths=paths)
            for base in dict.fromkeys([self._table.parent.resolve(), Path.cwd(), *holding])
        }
        base = max(named_from, key=lambda folder: len(named_from[folder]))
        return base, {cell: Path(path) for cell, path in named_from[base].items()}

    def _note_unlisted(self, unlisted: Sequence[Path]) -> None:
        """Warns of the files that the table lacks, or refuses it if it may have misspelt them."""
        if not unlisted:
            return
        unknown = [
            f"row {number}: there is no file {cell!r}"
            for number, cell in zip(self._rows.numbers, self._cells, strict=True)
            if cell not in self._named and not os.path.lexists(self._base / cell)
        ]
        refuse_if_any(self._table, unknown, f"It lacks {unlisted[0]}. {_PATHS}")
        warn(
            f"{self._table} leaves out {len(unlisted):,} of the files, such as {unlisted[0]}; they "
            "count as unique."
        )
