"""A table that a user brings: a text file, a Parquet file, a DataFrame or a mapping."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from calib.core.paths import PathLike, absolute
from calib.core.text_files import MAX_TABLE_BYTES
from calib.errors import BadInput
from calib.io.csv_files import NO_COLUMNS, Block, Columns, column_key, column_place, read_blocks

if TYPE_CHECKING:
    import pandas as pd

TableLike = Union[PathLike, "pd.DataFrame"]

_IN_MEMORY = "DataFrame"
_MAPPING = "mapping"


@dataclass(frozen=True, eq=False)
class UserTable:
    """A user's table, in a file, in a `frame`, or in a mapping that is read as a JSON `document`.

    `file` is what messages call it, and has the folder that its paths may be relative to. `names`
    maps the usual name of a column to the one that the user gave for it.
    """

    file: Path
    frame: "pd.DataFrame | None" = None
    names: Mapping[str, str] = field(default_factory=dict)
    document: Mapping[str, Any] | None = None

    @classmethod
    def of_mapping(cls, given: Mapping[Any, Any]) -> "UserTable":
        """Take a mapping whose keys are paths or ids."""
        return cls(Path(_MAPPING), document={str(key): value for key, value in given.items()})

    @classmethod
    def of(cls, given: TableLike, **names: str | None) -> "UserTable":
        """Take a path or a DataFrame. Each keyword gives the user's name for that column."""
        named = {usual: str(name) for usual, name in names.items() if name is not None}
        if hasattr(given, "columns"):
            return cls(Path(_IN_MEMORY), _with_index_columns(given), named)
        try:
            file = absolute(given)
        except TypeError:
            raise BadInput(
                f"A table is a path or a DataFrame, not a {type(given).__name__}."
            ) from None
        is_parquet = file.suffix.lower() in (".parquet", ".pq")
        return cls(file, _read_parquet(file) if is_parquet else None, named)

    @property
    def in_memory(self) -> bool:
        return not self.file.is_absolute()

    @property
    def is_json(self) -> bool:
        return self.document is not None or self.file.suffix.lower() == ".json"

    def spellings(self, columns: Columns) -> Columns:
        """Put the user's name for a column in place of its usual ones."""
        spellings: dict[str, Sequence[str]] = {}
        for usual, others in columns.items():
            if usual in self.names:
                spellings[column_key(self.names[usual])] = ()
            else:
                spellings[usual] = others
        return spellings

    def blocks(
        self,
        columns: Columns,
        *,
        optional: Sequence[str] = (),
        last_resort: Columns = NO_COLUMNS,
        limit: int = MAX_TABLE_BYTES,
    ) -> Iterator[Block]:
        """Yield the rows in blocks of text, as `read_blocks` does. A frame's rows count from 1."""
        if self.frame is None:
            if self.names.keys() & last_resort.keys():
                last_resort = NO_COLUMNS
            spellings = self.spellings(columns)
            return read_blocks(
                self.file, spellings, optional=optional, last_resort=last_resort, limit=limit
            )
        empty = [""] * len(self.frame)
        texts = [
            empty if cells is None else list(map(cell_text, cells))
            for cells in self._frame_columns(columns, optional, last_resort)
        ]
        return iter([Block(range(1, len(self.frame) + 1), texts)])

    def rows(self, columns: Columns, **options: Any) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Yield each row's number and its cells as text. The options are those of `blocks`."""
        return chain.from_iterable(map(Block.rows, self.blocks(columns, **options)))

    def values(
        self, columns: Columns, *, optional: Sequence[str] = (), last_resort: Columns = NO_COLUMNS
    ) -> Iterator[tuple[int, tuple[Any, ...]]]:
        """Yield the number of each row of a frame and its cells as they are, or None if missing."""
        found = self._frame_columns(columns, optional, last_resort)
        filled = (repeat(None) if cells is None else cells for cells in found)
        return enumerate(zip(*filled, strict=False), start=1)

    def _frame_columns(
        self, columns: Columns, optional: Sequence[str], last_resort: Columns
    ) -> list[list[Any] | None]:
        """Return the cells of each of those columns of the frame, or None if it has no such one."""
        assert self.frame is not None
        frame = self.frame
        header = [column_key(str(name)) for name in frame.columns]
        places: list[int | None] = []
        for name, others in self.spellings(columns).items():
            widest = [name, *others, *last_resort.get(name, ())]
            if not set(widest) & set(header):
                raise BadInput(
                    f"{self.file} has no column `{name}`. Its columns are "
                    f"{', '.join(map(str, frame.columns[:12]))}; name the right one by its keyword."
                )
            places.append(column_place(self.file, header, [[name], others, widest]))
        places += [header.index(name) if name in header else None for name in optional]
        return [None if place is None else _cells(frame.iloc[:, place]) for place in places]


def _with_index_columns(frame: Any) -> "pd.DataFrame":
    """Check that it is a DataFrame, and make a column of each named index."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise BadInput("That is not a pandas DataFrame. Convert it first, as with .to_pandas().")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(named) if named else frame


def _read_parquet(file: Path) -> "pd.DataFrame":
    import pandas as pd

    try:
        # As floats, whole numbers with a gap among them would lose their last bits.
        return _with_index_columns(pd.read_parquet(file, dtype_backend="numpy_nullable"))
    except ImportError as error:
        raise BadInput(
            f"{file} is Parquet, which needs pyarrow. Run: pip install pyarrow"
        ) from error
    except Exception as error:  # pyarrow raises many kinds
        raise BadInput(f"{file} cannot be read as Parquet: {error}") from error


def _cells(column: "pd.Series[Any]") -> list[Any]:
    cells = zip(column.astype(object).tolist(), column.isna().tolist(), strict=True)
    return [None if missing else cell for cell, missing in cells]


def cell_text(cell: object) -> str:
    """Write a value in memory as a table's file would have it."""
    if isinstance(cell, bytes):
        return f"\\x{cell.hex()}"
    return "" if cell is None else str(cell).strip()
