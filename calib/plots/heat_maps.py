"""Heat maps: of a rate over the settings, of the edits that survive, and of a matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.plots.fonts import font_families
from calib.plots.style import AMBER, Axes, legend_below, set_title

# A larger matrix has no room for a number in each cell.
_MOST_ANNOTATED = 30
_CELL_FONT = 8.5
# A panel has room for so many numbers of that size, side by side.
_ROOMY_COLUMNS = 10
# The shade changes at each of these rates. Most lie near 1, where the choice is made.
_STEPS = 0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98
_BLUES = "#F0F6FC", "#DEEBF7", "#C6DBEF", "#A9CFE8", "#8FC1E2", "#6BAED6", "#2171B5", "#083D7F"
_GREYS = "#FAFAFA", "#F5F5F5", "#EFEFEF", "#E8E8E8", "#E0E0E0", "#D4D4D4", "#C6C6C6", "#B8B8B8"
# From this rate on, a blue cell is dark enough for white print.
_DARK = 0.95
# Cells that show the same two digits get the same shade.
_ROUNDING = 0.005


class Meeting(NamedTuple):
    """The `cells` that meet a target, and its `label` in the legend."""

    cells: NDArray[np.bool_]
    label: str


def rate_grid(
    ax: Axes,
    rates: NDArray[np.float64],
    cells: Sequence[str],
    *,
    ths: Sequence[int],
    cutoffs: Sequence[float],
    chosen: int | None,
    meeting: Meeting | None,
) -> None:
    """Draw a rate over `th` and cutoff. The `chosen` cell is outlined.

    With a target, only the cells `meeting` it are blue and bold. `rates`, `cells` and `chosen` run
    along `ths`, one cutoff after another.
    """
    from matplotlib.patches import Patch

    shape = len(cutoffs), len(ths)
    meets = meeting.cells.reshape(shape) if meeting else None
    _rate_map(ax, rates.reshape(shape), np.reshape(cells, shape), meets=meets)
    ax.invert_yaxis()
    ax.set_xticks(range(len(ths)), [str(th) for th in ths])
    ax.set_yticks(range(len(cutoffs)), [f"{cutoff:.2f}".removesuffix("0") for cutoff in cutoffs])
    keys = []
    if meeting:
        keys.append(Patch(color=_BLUES[-2], label=meeting.label))
    if chosen is not None:
        _outline_cell(ax, *divmod(chosen, len(ths)), width=2.5)
        keys.append(Patch(fill=False, edgecolor=AMBER, linewidth=2, label="recommended"))
    if keys:
        legend_below(ax, keys)


def recall_by_edit(
    ax: Axes, recalls: NDArray[np.float64], *, edits: Sequence[str], ths: Sequence[int]
) -> None:
    """Draw `recalls[edit, th]`, with the edits that are found soonest at the top."""
    order = np.argsort(-recalls.sum(axis=1), kind="stable")
    _rate_map(ax, recalls[order], np.char.mod("%.2f", recalls[order]), meets=None)
    ax.set_xticks(range(len(ths)), [str(th) for th in ths])
    ax.set_yticks(range(len(edits)), [edits[edit] for edit in order])


def similarity_matrix(
    ax: Axes,
    scores: NDArray[np.float64],
    matches: NDArray[np.bool_],
    *,
    names: Sequence[str],
    title: str,
) -> None:
    """Draw the scores of every two files as a heat map, with the matches outlined."""
    from matplotlib import colormaps

    colours = colormaps["Blues"].with_extremes(bad="#EDEDED")
    image = ax.imshow(scores, cmap=colours, vmin=0, vmax=1.15, aspect="auto")
    if len(names) <= _MOST_ANNOTATED:
        cells = np.where(np.isnan(scores), "–", np.char.mod("%.2f", scores))
        _write_cells(ax, cells, dark=scores > 0.65, size=_CELL_FONT)
        for row, column in np.argwhere(matches & ~np.eye(len(names), dtype=bool)):
            _outline_cell(ax, row, column, width=1.6)
    else:
        ax.figure.colorbar(image, boundaries=np.linspace(0, 1, 101), ticks=[0, 0.5, 1])
    _drop_frame(ax)
    set_title(ax, title)
    places = range(len(names))
    size = min(9, 500 / len(names))
    # Without parse_math=False, a name with two dollar signs is read as a formula.
    font: dict[str, Any] = {"parse_math": False, "fontsize": size}
    font["family"] = font_families("".join(names))
    ax.set_yticks(places, names, **font)
    ax.set_xticks(places, names, rotation=40, **font)
    for label in ax.get_xticklabels():
        label.set(ha="right", rotation_mode="anchor")


def _rate_map(
    ax: Axes, rates: NDArray[np.float64], cells: NDArray[Any], *, meets: NDArray[np.bool_] | None
) -> None:
    """Shade the rates in steps: in blue where a cell `meets` the target, and elsewhere in grey."""
    from matplotlib.colors import BoundaryNorm, ListedColormap

    blue = np.isfinite(rates) if meets is None else meets
    steps = BoundaryNorm([0, *(step - _ROUNDING for step in _STEPS), 1], len(_BLUES))
    for shades, values in ((_GREYS, rates), (_BLUES, np.where(blue, rates, np.nan))):
        ax.imshow(values, cmap=ListedColormap(shades), norm=steps, aspect="auto")
    size = _CELL_FONT * min(_ROOMY_COLUMNS / rates.shape[1], 1)
    _write_cells(ax, cells, dark=blue & (rates >= _DARK - _ROUNDING), size=size, bold=meets)
    _drop_frame(ax)


def _write_cells(
    ax: Axes,
    cells: NDArray[Any],
    *,
    dark: NDArray[np.bool_],
    size: float,
    bold: NDArray[np.bool_] | None = None,
) -> None:
    for (row, column), text in np.ndenumerate(cells):
        colour = "white" if dark[row, column] else "black"
        weight = "bold" if bold is not None and bold[row, column] else "normal"
        font: dict[str, Any] = {"color": colour, "weight": weight, "fontsize": size}
        ax.text(column, row, text, ha="center", va="center", in_layout=False, **font)


def _drop_frame(ax: Axes) -> None:
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def _outline_cell(ax: Axes, row: int, column: int, *, width: float) -> None:
    from matplotlib.patches import Rectangle
    from matplotlib.patheffects import withStroke

    corner = column - 0.48, row - 0.45
    outline = Rectangle(corner, 0.96, 0.9, fill=False, edgecolor=AMBER, linewidth=width)
    # The white edge sets it off from a cell of any shade, in either theme.
    outline.set(clip_on=False, path_effects=[withStroke(linewidth=1.7 * width, foreground="white")])
    ax.add_patch(outline)
