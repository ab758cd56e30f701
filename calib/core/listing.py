"""A table of results that a command can print without loading pandas."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Mask
from calib.core.deferred import pd

_TYPES = (
    dict.fromkeys(("distance", "bytes", "width", "height"), "Int64")
    | dict.fromkeys(("similarity", "a_in_b", "b_in_a", "share", "seconds"), "float")
    | {"exact": "bool", "suggested": "bool", "spare": "bool", "group": "int64"}
)
_AS_PYTHON = {"Int64": int, "int64": int, "float": float, "bool": bool}


@dataclass(frozen=True, eq=False)
class Listing:
    """Columns of equal length, in which None or NaN is an unknown value.

    `attrs` become those of its DataFrame.
    """

    columns: Mapping[str, NDArray[Any]]
    attrs: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[object]], *names: str) -> Listing:
        return cls(
            {
                name: np.fromiter((row[place] for row in rows), object, len(rows))
                for place, name in enumerate(names)
            }
        )

    @classmethod
    def joined(cls, parts: Iterable[Listing]) -> Listing:
        """The rows of one after those of another. Columns that the first lacks come last."""
        parts = list(parts)
        names = dict.fromkeys(name for part in parts for name in part.columns)
        return cls({name: np.concatenate([part._filled(name) for part in parts]) for name in names})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def where(self, kept: Mask | slice) -> Listing:
        return Listing({name: values[kept] for name, values in self.columns.items()}, self.attrs)

    def without(self, column: str) -> Listing:
        others = {name: values for name, values in self.columns.items() if name != column}
        return Listing(others, self.attrs)

    def rows(self) -> list[tuple[Any, ...]]:
        """Its rows, with Python's own types, and with None for what is unknown."""
        return list(zip(*map(self._cells, self.columns), strict=True))

    def to_frame(self) -> pd.DataFrame:
        """Its DataFrame, with the usual type for each known column."""
        # Names stay objects, since Arrow-backed strings cannot hold those that are not UTF-8.
        series = {
            name: pd.Series(values, dtype=_TYPES.get(name, values.dtype))
            for name, values in self.columns.items()
        }
        frame = pd.DataFrame(series)
        frame.attrs.update(self.attrs.items())
        return frame

    def _filled(self, name: str) -> NDArray[Any]:
        return self.columns[name] if name in self.columns else np.full(len(self), np.nan)

    def _cells(self, name: str) -> list[Any]:
        # Only NaN differs from itself.
        cells = [cell if cell == cell else None for cell in self.columns[name].tolist()]
        if name not in _TYPES:
            return cells
        as_python = _AS_PYTHON[_TYPES[name]]
        return [None if cell is None else as_python(cell) for cell in cells]


def rows_of_frame(frame: pd.DataFrame) -> list[tuple[Any, ...]]:
    """The rows of a DataFrame, as `Listing.rows` gives them."""
    return list(zip(*(_python_cells(column) for _, column in frame.items()), strict=True))


def _python_cells(column: pd.Series[Any]) -> list[Any]:
    cells: list[Any] = column.to_numpy(object, na_value=None).tolist()  # type: ignore[call-overload]
    if column.dtype != object:
        return cells
    return [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
