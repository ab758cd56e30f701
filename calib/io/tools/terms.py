"""What each tool's module is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from calib.core.media.kinds import Kind
from calib.core.metrics.settings import Direction
from calib.core.recipes.recipe import Recipe
from calib.io.user_tables import UserTable
from calib.store.imports import Imported
from calib.text.tables import to_html

if TYPE_CHECKING:
    import pandas as pd

Value = int | float | str


@dataclass(frozen=True)
class Request:
    """What the user asked to import.

    The media lie under `root`. `root_given` is False if that is only the default. If it is
    `adding` to a library, a table may be empty.
    """

    table: UserTable
    root: Path
    root_given: bool
    recipe: str | None
    encoding: str | None
    kind: str | None
    adding: bool = False

    @property
    def file(self) -> Path:
        return self.table.file


class Threshold(NamedTuple):
    """The rule to put in a tool's settings. Only one for videos has a `cutoff`."""

    recipe: Recipe
    th: int
    cutoff: float | None
    direction: Direction


@dataclass(frozen=True)
class ToolSettings:
    """A rule in another tool's names and units: its `settings`, and in `usage` where they go."""

    tool: str
    settings: Mapping[str, Value]
    usage: str

    @property
    def summary(self) -> str:
        """The settings, one to a line, and then their usage."""
        lines = (f"  {name} = {value}" for name, value in self.settings.items())
        return "\n".join([f"For {self.tool}:", *lines, self.usage])

    def to_frame(self) -> "pd.DataFrame":
        """One row, with a column for each setting."""
        import pandas as pd

        return pd.DataFrame([self.settings])

    def _repr_html_(self) -> str:
        return to_html(*self.summary.splitlines())


class Tool(NamedTuple):
    """What calib knows of another tool.

    Attributes
    ----------
    read
        Reads its hashes.
    settings
        Puts a rule in its settings.
    how_to_import
        How to get a library of its hashes: a sentence up to the option that names the tool.
    kinds
        The kinds that an import may ask for. A rule must be of the first.
    self_describing
        Whether its files say how their hashes were made and spelled.
    has_file_format
        Whether its hashes come in a format that no table could stand for.
    takes_any_recipe
        Whether it only stores and compares hashes, and makes none.
    """

    read: Callable[[Request], Imported]
    settings: Callable[[Threshold], ToolSettings] | None = None
    how_to_import: str = "Import its hashes"
    kinds: tuple[Kind, ...] = ("image",)
    self_describing: bool = False
    has_file_format: bool = False
    takes_any_recipe: bool = False
