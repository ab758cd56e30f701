"""Annotated heat maps of values from 0 to 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calib.plots.style import AMBER, INK, Axes

_MOST_ANNOTATED = 30


def rate_grid(
    ax: Axes,
    rates: NDArray[np.float64],
    cells: Sequence[str],
    ths: Sequence[int],
    cutoffs: Sequence[float],
    chosen: int | None,
    title: str,
) -> None:
    """`rates`, `cells` and `chosen` run along `ths`, one cutoff after another."""
    shape = len(cutoffs), len(ths)
    _heat(ax, rates.reshape(shape), np.reshape(cells, shape), title)
    ax.invert_yaxis()
    ax.set_xticks(range(len(ths)), [str(th) for th in ths])
    ax.set_yticks(range(len(cutoffs)), [f"{cutoff:.1f}" for cutoff in cutoffs])
    ax.set(xlabel="Frame threshold th (bits)", ylabel="Cutoff (share of frames)")
    if chosen is not None:
        _box(ax, *divmod(chosen, len(ths)), width=2.5)


def similarity_matrix(
    ax: Axes,
    scores: NDArray[np.float64],
    matches: NDArray[np.bool_],
    names: Sequence[str],
    *,
    title: str,
    axes: tuple[str, str],
) -> None:
    annotated = len(names) <= _MOST_ANNOTATED
    cells = np.where(np.isnan(scores), "–", np.char.mod("%.2f", scores))
    _heat(ax, scores, cells if annotated else None, title)
    places, size = range(len(names)), min(9, 500 / len(names))
    # Without parse_math=False, a name with two dollar signs is read as a formula.
    ax.set_yticks(places, names, parse_math=False, fontsize=size)
    ax.set_xticks(places, names, parse_math=False, fontsize=size, rotation=40)
    for label in ax.get_xticklabels():
        label.set(ha="right", rotation_mode="anchor")
    ax.set(xlabel=axes[0], ylabel=axes[1])
    for row, column in np.argwhere(matches & ~np.eye(len(names), dtype=bool)) if annotated else ():
        _box(ax, row, column, width=1.6)


def _heat(ax: Axes, values: NDArray[np.float64], cells: NDArray[Any] | None, title: str) -> None:
    from matplotlib import colormaps

    colours = colormaps["Blues"].with_extremes(bad="#EDEDED")
    image = ax.imshow(values, cmap=colours, vmin=0, vmax=1.15, aspect="auto")
    if cells is None:
        ax.figure.colorbar(image, boundaries=np.linspace(0, 1, 101), ticks=[0, 0.5, 1])
    else:
        for (row, column), text in np.ndenumerate(cells):
            colour = "white" if values[row, column] > 0.65 else INK
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=8.5)
    ax.set_title(title, loc="left", fontsize=10.5)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def _box(ax: Axes, row: int, column: int, *, width: float) -> None:
    from matplotlib.patches import Rectangle

    corner = column - 0.45, row - 0.43
    ax.add_patch(Rectangle(corner, 0.9, 0.86, fill=False, edgecolor=AMBER, linewidth=width))
