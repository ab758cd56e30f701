"""Draws arrays onto Axes, in one style."""

from calib.plots.charts import (
    finish_rates,
    in_bars,
    labelled_counts,
    pair_counts,
    precision_against_recall,
    precision_against_recall_by_cutoff,
    ranked_rates,
    rate_by_threshold,
    recall_by_edit,
    similarity_axis,
    similarity_counts,
    similarity_tail,
)
from calib.plots.heat_maps import rate_grid, similarity_matrix
from calib.plots.style import BLUE, ORANGE, Panel, draw, framed, new_axes, png

__all__ = [
    "BLUE",
    "ORANGE",
    "Panel",
    "draw",
    "finish_rates",
    "framed",
    "in_bars",
    "labelled_counts",
    "new_axes",
    "pair_counts",
    "png",
    "precision_against_recall",
    "precision_against_recall_by_cutoff",
    "ranked_rates",
    "rate_by_threshold",
    "rate_grid",
    "recall_by_edit",
    "similarity_axis",
    "similarity_counts",
    "similarity_matrix",
    "similarity_tail",
]
