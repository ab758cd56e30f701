"""A table that a user brings: a text file, a Parquet file or a DataFrame."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from calib.core.paths import PathLike, absolute
from calib.core.text_files import MAX_TABLE_BYTES
from calib.errors import BadInput
from calib.io.csv_files import NO_COLUMNS, Columns, column_key, place_of, read_rows

if TYPE_CHECKING:
    import pandas as pd

TableLike = Union[PathLike, "pd.DataFrame"]

_IN_MEMORY = "DataFrame"


@dataclass(frozen=True, eq=False)
class UserTable:
    """`file` is what messages call it, and has the folder that its paths may be relative to.

    `names` has the user's own names of any columns, by their usual ones.
    """

    file: Path
    frame: "pd.DataFrame | None" = None
    names: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, given: TableLike, **names: str | None) -> "UserTable":
        named = {usual: str(own) for usual, own in names.items() if own is not None}
        if hasattr(given, "columns"):
            return cls(Path(_IN_MEMORY), _checked(given), named)
        try:
            file = absolute(given)
        except TypeError:
            raise BadInput(
                f"A table is a path or a DataFrame, not a {type(given).__name__}."
            ) from None
        return cls(
            file, _parquet(file) if file.suffix.lower() in (".parquet", ".pq") else None, named
        )

    @property
    def in_memory(self) -> bool:
        return not self.file.is_absolute()

    @property
    def is_json(self) -> bool:
        return self.file.suffix.lower() == ".json"

    def spellings(self, columns: Columns) -> Columns:
        """Of each column: the user's name for it, or else its usual ones."""
        named = {usual: column_key(own) for usual, own in self.names.items()}
        return {
            named.get(name, name): () if name in named else own for name, own in columns.items()
        }

    def rows(
        self,
        columns: Columns,
        *,
        optional: Sequence[str] = (),
        last_resort: Columns = NO_COLUMNS,
        limit: int = MAX_TABLE_BYTES,
    ) -> Iterator[tuple[int, list[str]]]:
        """As `read_rows`. A frame's rows count from 1."""
        if self.frame is None:
            usual = not self.names.keys() & last_resort.keys()
            spelled, rest = self.spellings(columns), last_resort if usual else {}
            return read_rows(self.file, spelled, optional=optional, last_resort=rest, limit=limit)
        cells = self.values(columns, optional=optional, last_resort=last_resort)
        return ((number, list(map(_text, row))) for number, row in cells)

    def values(
        self, columns: Columns, *, optional: Sequence[str] = (), last_resort: Columns = NO_COLUMNS
    ) -> Iterator[tuple[int, tuple[Any, ...]]]:
        """A frame's cells as they are. A missing one is None."""
        assert self.frame is not None
        frame, header = self.frame, [column_key(str(name)) for name in self.frame.columns]
        places: list[int | None] = []
        for name, others in self.spellings(columns).items():
            widest = [name, *others, *last_resort.get(name, ())]
            if not set(widest) & set(header):
                raise BadInput(
                    f"{self.file} has no column `{name}`. Its columns are "
                    f"{', '.join(map(str, frame.columns[:12]))}; name the right one by its keyword."
                )
            places.append(place_of(self.file, header, [name], others, widest))
        places += [header.index(name) if name in header else None for name in optional]
        cells = [[None] * len(frame) if n is None else _cells(frame.iloc[:, n]) for n in places]
        return enumerate(zip(*cells, strict=True), start=1)


def _checked(frame: Any) -> "pd.DataFrame":
    """An index that is more than the rows' numbers is a column too."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise BadInput("That is not a pandas DataFrame. Convert it first, as with .to_pandas().")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def _parquet(file: Path) -> "pd.DataFrame":
    import pandas as pd

    try:
        # As floats, whole numbers with a gap among them would lose their last bits.
        return _checked(pd.read_parquet(file, dtype_backend="numpy_nullable"))
    except ImportError as error:
        raise BadInput(
            f"{file} is Parquet, which needs pyarrow. Run: pip install pyarrow"
        ) from error
    except Exception as error:  # pyarrow raises many kinds
        raise BadInput(f"{file} cannot be read as Parquet: {error}") from error


def _cells(column: "pd.Series[Any]") -> list[Any]:
    cells = zip(column.astype(object).tolist(), column.isna().tolist(), strict=True)
    return [None if missing else cell for cell, missing in cells]


def _text(cell: object) -> str:
    if isinstance(cell, bytes):
        return f"\\x{cell.hex()}"
    return "" if cell is None else str(cell).strip()
