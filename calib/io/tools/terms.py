"""What each tool's module is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from calib.core.media.kinds import Kind
from calib.core.metrics.settings import Direction
from calib.core.recipes.recipe import Recipe
from calib.io.user_tables import UserTable
from calib.store.updates import Imported
from calib.text.tables import to_html

if TYPE_CHECKING:
    import pandas as pd

Value = int | float | str


@dataclass(frozen=True)
class Request:
    """An import. The media lie under `root`; `root_given` is False if that is only the default."""

    table: UserTable
    root: Path
    root_given: bool
    recipe: str | None
    encoding: str | None
    kind: str | None

    @property
    def file(self) -> Path:
        return self.table.file


class Threshold(NamedTuple):
    """A rule to word. Only one for videos has a `cutoff`."""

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
    """`how` says how to get a library of its hashes, and `settings` words a rule for it.

    An import may give `--kind` as one of `kinds`, the first of which a rule must be of.
    The files of one that is `self_describing` say how their hashes were made and spelled, and one
    with `own_files` has no table that a frame could stand for. One that `stores` hashes has none
    of its own making, and takes those of any recipe.
    """

    read: Callable[[Request], Imported]
    settings: Callable[[Threshold], ToolSettings] | None = None
    how_to_import: str = "Import its hashes"
    kinds: tuple[Kind, ...] = ("image",)
    self_describing: bool = False
    own_files: bool = False
    stores: bool = False
