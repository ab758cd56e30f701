"""What each tool's module is given, and what it gives back."""

import html
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

Value = int | float | str


@dataclass(frozen=True)
class Request:
    """An import. The media lie under `root`; `root_given` is False if that is only the default."""

    file: Path
    root: Path
    root_given: bool
    recipe: str | None
    encoding: str | None
    kind: str | None


@dataclass(frozen=True)
class ToolSettings:
    """A rule in another tool's names and units, and where to put them."""

    tool: str
    settings: Mapping[str, Value]
    usage: str

    @property
    def lines(self) -> list[str]:
        return [f"{name} = {value}" for name, value in self.settings.items()]

    def _repr_html_(self) -> str:
        text = "\n".join([*self.lines, "", self.usage])
        return f"<b>For {html.escape(self.tool)}</b><pre>{html.escape(text)}</pre>"
