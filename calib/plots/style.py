"""Figures, and Okabe and Ito's colours for colour-blind readers."""

from __future__ import annotations

import io
import math
import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from calib.plots.fonts import font_families

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes as Axes
    from matplotlib.figure import Figure
else:
    Axes = Any  # so that annotations can name it without loading matplotlib

BLUE = "#0072B2"
ORANGE = "#D55E00"
GREY = "#8C9BAB"
INK = "#222222"
AMBER = "#E69F00"  # stands out from dark blue by lightness too
QUIET = "#5A6470"
# On a phone, a panel this narrow still shows its smallest print at about ten pixels.
PANEL_INCHES = (4.6, 4.2)
_DPI = 150
# The mean width of a letter, as a share of its font's size.
_LETTER_WIDTH = 0.52
# So many letters fit a panel's width in a legend of two columns.
_LEGEND_LETTERS = 47

Panel = Callable[[Axes], Axes]
Inches = tuple[float, float]


class AxesBox(NamedTuple):
    """The edges of some axes, as shares of their picture, and the values at the left and right."""

    left: float
    right: float
    top: float
    bottom: float
    low: float
    high: float


def new_axes(panels: int = 1, *, inches: Inches | None = None) -> list[Axes]:
    """Open a figure with axes for so many panels."""
    import matplotlib.pyplot as plt

    return _laid_out(plt.figure(), panels, inches)


def draw(
    panels: Sequence[Panel], ax: Axes | None, library: str, *, inches: Inches | None = None
) -> Axes:
    """Draws the first panel on `ax`; or them all on a new figure, which names their `library`."""
    axes = [ax] if ax else new_axes(len(panels), inches=inches)
    if not ax and (families := font_families(library)):
        font: dict[str, Any] = {"family": families, "size": 9, "parse_math": False}
        axes[0].figure.suptitle(f"Library: {library}", x=0.005, ha="left", color=QUIET, **font)
    for panel, place in zip(panels, axes, strict=False):
        panel(place)
    return axes[0]


def png(panels: Sequence[Panel], *, inches: Inches | None = None) -> bytes:
    """Render the panels as one PNG."""
    return _rendered(panels, inches, transparent=False)[0]


def framed(panel: Panel) -> tuple[bytes, AxesBox]:
    """Render a panel as a PNG with no background, and say where its axes lie in it."""
    encoded, [ax] = _rendered([panel], PANEL_INCHES, transparent=True)
    box = ax.get_position()
    low, high = ax.get_xlim()
    return encoded, AxesBox(
        left=float(box.x0),
        right=float(box.x1),
        top=float(1 - box.y1),
        bottom=float(1 - box.y0),
        low=float(low),
        high=float(high),
    )


def finish(ax: Axes, title: str, *, xlabel: str, ylabel: str, whole_x: bool = True) -> None:
    """Give a plot its title, labels and grid. With `whole_x`, its ticks are whole numbers."""
    from matplotlib.ticker import MaxNLocator

    set_title(ax, title)
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="#E6E6E6")
    if whole_x:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))


def set_title(ax: Axes, title: str) -> None:
    """Give a plot its title, in lines that stay clear of the next panel's."""
    ax.set_title(_wrapped(title, ax, size=11), loc="left", fontsize=11)


def legend_below(ax: Axes, handles: Sequence[Artist] | None = None) -> None:
    """Hang the legend under the label of the x axis. The default has all that is labelled."""
    from matplotlib.transforms import offset_copy

    handles = handles or ax.get_legend_handles_labels()[0]
    letters = [len(str(handle.get_label())) for handle in handles]
    half = math.ceil(len(letters) / 2)
    side_by_side = max(letters[:half]) + max(letters[half:], default=0)
    under_label = offset_copy(ax.transAxes, ax.figure, y=-32, units="points")  # type: ignore[arg-type]
    ax.legend(
        handles=handles,
        frameon=False,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=under_label,
        ncols=2 if side_by_side <= _LEGEND_LETTERS else 1,
        fontsize=9,
        columnspacing=1.2,
        handlelength=1.6,
        handletextpad=0.6,
    )


def caption(ax: Axes, *sentences: str) -> None:
    """Put small print under the plot: below its legend if it has one, or else below its label."""
    below = ax.get_legend() or ax.xaxis.label
    text = _wrapped(" ".join(filter(None, sentences)), ax, size=8.5)
    place: dict[str, Any] = {"xycoords": below, "textcoords": "offset points", "va": "top"}
    font: dict[str, Any] = {"color": QUIET, "fontsize": 8.5, "parse_math": False}
    ax.annotate(text, (0.5, 0), (0, -4), ha="center", **place, **font)


def say_instead(ax: Axes, text: str) -> None:
    """Write a text in place of a plot that has nothing to show."""
    ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()


def percent_axis(axis: Any) -> None:
    """Write the shares along an axis as whole percentages."""
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    axis.set_major_locator(MaxNLocator(nbins=6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(PercentFormatter(1, decimals=0))


def _wrapped(text: str, ax: Axes, *, size: float) -> str:
    """Break each line of a text in a font of that `size`, so that it is no wider than the axes."""
    points = 72 * ax.bbox.width / ax.figure.dpi
    letters = max(int(points / (size * _LETTER_WIDTH)), 20)
    return "\n".join(textwrap.fill(line, letters) for line in text.splitlines())


def _rendered(
    panels: Sequence[Panel], inches: Inches | None, *, transparent: bool
) -> tuple[bytes, list[Axes]]:
    from matplotlib import style
    from matplotlib.figure import Figure

    encoded = io.BytesIO()
    # A page's plots look the same whatever style the notebook has set, and need no display.
    with style.context("default"):
        figure = Figure()
        axes = _laid_out(figure, len(panels), inches)
        for panel, ax in zip(panels, axes, strict=True):
            panel(ax)
        figure.savefig(
            encoded, format="png", dpi=_DPI, transparent=transparent, metadata={"Software": None}
        )
    return encoded.getvalue(), axes


def _laid_out(figure: Figure, panels: int, inches: Inches | None) -> list[Axes]:
    """Add the axes, two to a row. An odd one out gets the last row to itself."""
    width, height = PANEL_INCHES
    rows = [[left, min(left + 1, panels - 1)] for left in range(0, panels, 2)]
    figure.set_size_inches(inches or (2 * width if panels > 1 else 6, len(rows) * height))
    figure.set_layout_engine("constrained", hspace=0.08, wspace=0.04)
    return list(figure.subplot_mosaic(rows).values())  # type: ignore[arg-type]
