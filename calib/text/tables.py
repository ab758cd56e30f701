"""Tables of figures, and the HTML that notebooks and the report show them in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from calib.text.notebook import NO_MATH
from calib.text.wording import printable

if TYPE_CHECKING:
    import jinja2


@dataclass(frozen=True)
class Table:
    """A table whose cells are already in words, for a terminal, a notebook or the report.

    `chosen` is the first cell of the row to stress, if any. A table of `words` is set left.
    """

    title: str
    columns: list[str]
    rows: Sequence[Sequence[str]]
    chosen: str | None = None
    note: str = ""
    words: bool = False


class Details(NamedTuple):
    """What a result shows after a click: what its `terms` mean, and then all that uses them."""

    terms: Mapping[str, str]
    paragraphs: Sequence[str] = ()
    tables: Sequence[Table] = ()


def to_html(
    summary: str = "",
    *paragraphs: str,
    library: str = "",
    tables: Iterable[Table] = (),
    details: Details | None = None,
) -> str:
    """The HTML of a result of that `library`. Words between backticks are set as code."""
    template = templates().get_template("text/result.html.j2")
    return template.render(
        summary=summary,
        paragraphs=paragraphs,
        tables=tables,
        details=details,
        library=library,
        no_math=NO_MATH,
    )


@cache
def templates() -> "jinja2.Environment":
    """The package's templates. They escape every value, and have `printable` as a filter."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("calib", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["printable"] = printable
    return environment
