"""Tables of figures, and the HTML that notebooks and the report show them in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from calib.text.wording import printable

if TYPE_CHECKING:
    import jinja2


@dataclass(frozen=True)
class Table:
    """`chosen` is the first cell of the row to stress, if any."""

    title: str
    columns: list[str]
    rows: Sequence[Sequence[str]]
    chosen: str | None = None
    note: str = ""


def to_html(summary: str = "", *paragraphs: str, tables: Iterable[Table] = ()) -> str:
    """Words between backticks are set as code."""
    template = templates().get_template("text/result.html.j2")
    return template.render(summary=summary, paragraphs=paragraphs, tables=tables)


@cache
def templates() -> "jinja2.Environment":
    """They escape every value, and spell out what a file's name holds that cannot be printed."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("calib", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["printable"] = printable
    return environment
