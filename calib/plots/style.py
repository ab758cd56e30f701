"""Figures, and Okabe and Ito's colours for colour-blind readers."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from calib.plots.fonts import font_families

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
    from matplotlib.figure import Figure
else:
    Axes = Any  # so that annotations can name it without loading matplotlib

BLUE = "#0072B2"
ORANGE = "#D55E00"
GREY = "#8C9BAB"
INK = "#222222"
AMBER = "#E69F00"  # stands out from dark blue by lightness too
SERIES = (BLUE, ORANGE, "#009E73", "#CC79A7", AMBER, "#56B4E9")
PANEL_INCHES = (5.6, 3.9)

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
        axes[0].figure.suptitle(f"Library: {library}", x=0.005, ha="left", color="#5A6470", **font)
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

    ax.set_title(title, loc="left", fontsize=10.5)
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="#E6E6E6")
    if whole_x:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))


def caption(ax: Axes, text: str) -> None:
    """Puts small print under the plot: below its legend if that hangs there, or else its label."""
    below = ax.get_legend() or ax.xaxis.label
    place: dict[str, Any] = {"xycoords": below, "textcoords": "offset points", "va": "top"}
    ax.annotate(text, (0.5, 0), (0, -4), ha="center", color="#5A6470", fontsize=8.5, **place)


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
            encoded, format="png", dpi=140, transparent=transparent, metadata={"Software": None}
        )
    return encoded.getvalue(), axes


def _laid_out(figure: Figure, panels: int, inches: Inches | None) -> list[Axes]:
    """Add the axes, two to a row. An odd one out gets the last row to itself."""
    width, height = PANEL_INCHES
    rows = [[left, min(left + 1, panels - 1)] for left in range(0, panels, 2)]
    figure.set_size_inches(inches or (2 * width if panels > 1 else 7, len(rows) * height))
    figure.set_layout_engine("constrained", hspace=0.08, wspace=0.04)
    return list(figure.subplot_mosaic(rows).values())  # type: ignore[arg-type]
