"""A table of files for a notebook: whole names, empty cells for what is unknown, and thumbnails."""

from typing import Any

import pandas as pd

from calib.collection.snapshot import Snapshot
from calib.core.paths import absolute
from calib.errors import BadInput
from calib.text.notebook import NO_MATH
from calib.text.tables import templates
from calib.text.wording import count_of, printable
from calib.ui.gallery import Gallery, Json

FILE_COLUMNS = ("path", "a", "b", "kept", "match")
_MOST_ROWS = 200


class FileTable:
    """The first `rows` of a frame. A column that is empty in all of them is left out."""

    def __init__(self, snapshot: Snapshot, frame: pd.DataFrame, rows: int) -> None:
        if not 1 <= rows <= _MOST_ROWS:
            raise BadInput(f"A table shows 1 to {_MOST_ROWS} rows at a time, not {rows}.")
        self._gallery = Gallery(snapshot)
        self._catalog = snapshot.catalog
        self._total = len(frame)
        first = frame.head(rows).astype(object)
        has_values = (first.notna() & (first != "")).any()
        self._frame = first.loc[:, has_values.to_numpy()]

    def __repr__(self) -> str:
        lines = [list(self._frame), *self._frame.to_numpy().tolist()] if self._total else []
        return "\n".join([self._caption, *("  ".join(map(_text, line)) for line in lines)])

    def _repr_html_(self) -> str:
        columns = list(self._frame.columns)
        rows = [self._cells(columns, row) for row in self._frame.itertuples(index=False)]
        template = templates().get_template("ui/file_table.html.j2")
        return template.render(caption=self._caption, columns=columns, rows=rows, no_math=NO_MATH)

    @property
    def _caption(self) -> str:
        part = f"the first {len(self._frame):,} of " if len(self._frame) < self._total else ""
        rows = f"{part}{count_of(self._total, 'row')}" if self._total else "nothing to list"
        return f"Library: {printable(self._catalog.database.name)} · {rows}"

    def _cells(self, columns: list[str], row: tuple[Any, ...]) -> list[Json]:
        cells: list[Json] = [{"text": _text(value)} for value in row]
        paths = {}
        for place, column in enumerate(columns):
            if column in FILE_COLUMNS and (path := self._path(row[place])):
                paths[place] = path
        if paths:
            numbers = map(self._gallery.number, paths.values())
            for place, thumbnail in zip(paths, self._gallery.thumbnails(*numbers), strict=True):
                cells[place] |= thumbnail
        return cells

    def _path(self, value: object) -> str | None:
        """The library's path for a cell's value, if the scan has read that file.

        Any other file might crash its decoder.
        """
        root = self._catalog.settings.root
        path = absolute(root / str(value))
        if not path.is_relative_to(root):
            return None
        name = path.relative_to(root).as_posix()
        return name if self._catalog.compares(name) else None


def _text(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(round(value, 3)) if isinstance(value, float) else printable(str(value))
