"""Draws a `Tuning`, and words each chart for the form of rule that it is about.

A verified rule's `th` only proposes pairs, and the plain `th` beside it is only an estimate. No
chart lets either pass for a recommended threshold of the hash.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from calib.calibration.rates import TOO_FEW
from calib.calibration.tuning.decision import Outcome
from calib.calibration.wording.tables import grid_cells
from calib.core.arrays import Floats
from calib.core.recipes.recipe import without_folder
from calib.errors import BadInput
from calib.plots.charts import (
    Mark,
    Point,
    finish_rates,
    precision_against_recall,
    rate_by_threshold,
    rate_grid,
    verified_against_plain,
)
from calib.plots.style import BLUE, ORANGE, Axes, caption, new_axes
from calib.search.grid import Grid
from calib.stats.estimates import Estimate

if TYPE_CHECKING:
    from calib.calibration.tuning.result import Tuning


def histogram_th(tuning: Tuning) -> int | None:
    """The `th` to pick out in a histogram of distances. None if none meets the target.

    Beside a verified rule it is the best plain one.
    """
    if tuning.hash_alone:
        return tuning.hash_alone.th
    return None if tuning.weights else tuning.th


def draw_rates(tuning: Tuning, ax: Axes | None, *, cutoff: float | None) -> Axes:
    """Draw precision and recall against `th`, at one cutoff if the rule has any."""
    grid = tuning.rates.grid
    if cutoff is None:
        cutoff = grid.settings[tuning.shown_setting].cutoff
    rows = [row for row, setting in enumerate(grid.settings) if setting.cutoff == cutoff]
    if not rows:
        raise BadInput(f"The sweep has no cutoff {cutoff}. `curve` lists its settings.")
    ax = ax or new_axes()[0]
    for rate, colour, marker, label in (
        (tuning.rates.precision, BLUE, "o", "Precision"),
        (tuning.rates.recall, ORANGE, "s", "Recall"),
    ):
        lines = np.array([_shown(tuning, rate), rate.low, rate.high])[:, rows]
        rate_by_threshold(ax, grid.ths, lines, colour=colour, marker=marker, label=label)
    subject = "The verified rule" if tuning.weights else _subject(tuning)
    if cutoff:
        subject += f" at cutoff={cutoff:g}"
    scope = "estimated, not certified" if _is_hash_alone(tuning) else tuning.scope
    row = _marked_row(tuning)
    finish_rates(
        ax,
        Mark(grid.settings[row].th, _mark_label(tuning, row)) if row in rows else None,
        floor=tuning.target.value if tuning.target.is_floor else None,
        title=f"{subject}: {scope}\n{_labels(tuning)}",
        xlabel=_th_label(grid),
    )
    caption(ax, tuning.searched.caption)
    return ax


def draw_precision(tuning: Tuning, ax: Axes | None) -> Axes:
    """Draw the heat map of precision."""
    name = f"Precision of {_subject(tuning)}: {tuning.scope}"
    return _draw_grid(tuning, ax, rate=tuning.rates.precision, name=name)


def draw_recall(tuning: Tuning, ax: Axes | None) -> Axes:
    """Draw the heat map of recall."""
    ax = _draw_grid(tuning, ax, rate=tuning.rates.recall, name=f"Recall of {_subject(tuning)}")
    caption(ax, tuning.searched.caption)
    return ax


def draw_tradeoff(tuning: Tuning, ax: Axes | None) -> Axes:
    """Draw precision against recall. A verified rule is drawn beside its hash alone."""
    ax = ax or new_axes()[0]
    if tuning.hash_alone:
        _draw_both_forms(tuning, tuning.hash_alone, ax)
    else:
        precision_against_recall(
            ax,
            _shown(tuning, tuning.rates.precision),
            _shown(tuning, tuning.rates.recall),
            ths=tuning.rates.grid.ths,
            cutoffs=tuning.rates.grid.cutoffs,
            chosen=_chosen_point(tuning),
        )
    caption(ax, tuning.searched.caption)
    return ax


def _draw_both_forms(verified: Tuning, plain: Tuning, ax: Axes) -> None:
    """Each form's recall is a share of the pairs in its own reach, so this draws counts."""
    settings = verified.rates.grid.settings
    th = settings[verified.shown_setting].th
    rows = [row for row, setting in enumerate(settings) if setting.th == th]
    figures = _found_and_precision(verified)
    verified_against_plain(
        ax,
        verified=figures[:, rows],
        plain=_found_and_precision(plain),
        chosen=None if verified.setting is None else rows.index(verified.setting),
        label=_mark_label(verified, verified.shown_setting),
    )


def _draw_grid(tuning: Tuning, ax: Axes | None, *, rate: Estimate, name: str) -> Axes:
    grid = tuning.rates.grid
    if not grid.cutoffs:
        raise BadInput("A hash alone has no cutoff, and so no heat map. Use plot().")
    ax = ax or new_axes()[0]
    cells = grid_cells(rate, counted=tuning.labelled)
    keys = [_labels(tuning)]
    if "?" in cells:
        keys.append(f"?: {TOO_FEW}")
    if "–" in cells:
        keys.append("–: nothing to measure")
    rate_grid(
        ax,
        _shown(tuning, rate),
        cells,
        ths=grid.ths,
        cutoffs=grid.cutoffs,
        chosen=tuning.setting,
        title=f"{name}\n{'; '.join(keys)}",
    )
    if grid.by_pixels:
        ax.set(xlabel=_th_label(grid), ylabel="Cutoff (similarity)")
    return ax


def _is_hash_alone(tuning: Tuning) -> bool:
    """Whether it is the estimate for the plain hash that goes beside a verified rule."""
    return tuning.conclusion.decision.outcome in (Outcome.BEST_PLAIN, Outcome.NO_PLAIN)


def _subject(tuning: Tuning) -> str:
    if tuning.weights:
        return "the verified rule"
    recipe = without_folder(tuning.recipe)
    return f"{recipe} alone" if _is_hash_alone(tuning) else recipe


def _labels(tuning: Tuning) -> str:
    return f"labels: {tuning.provenance or 'none'}"


def _th_label(grid: Grid) -> str:
    if grid.by_pixels:
        return f"Pairs are proposed within th ({grid.scale.unit})"
    return f"Threshold th ({grid.scale.unit})"


def _marked_row(tuning: Tuning) -> int | None:
    """The recommended setting. If no plain `th` meets the target, it is the one that is closest."""
    decision = tuning.conclusion.decision
    return decision.closest if decision.outcome is Outcome.NO_PLAIN else decision.setting


def _mark_label(tuning: Tuning, row: int) -> str:
    setting = tuning.rates.grid.settings[row]
    match tuning.conclusion.decision.outcome:
        case Outcome.BEST_PLAIN:
            return f"best plain {setting}"
        case Outcome.NO_PLAIN:
            return f"{setting} comes closest"
        case _:
            return f"recommended {setting}"


def _chosen_point(tuning: Tuning) -> Point | None:
    row = tuning.setting
    if row is None or not np.isfinite(tuning.rates.recall.high[row]):
        return None
    return Point(
        row=row,
        label=_mark_label(tuning, row),
        recall=_span(tuning, tuning.rates.recall, row),
        precision=_span(tuning, tuning.rates.precision, row),
    )


def _found_and_precision(tuning: Tuning) -> Floats:
    precision = _shown(tuning, tuning.rates.precision)
    return np.array([precision * tuning.rates.pairs, precision])


def _span(tuning: Tuning, rate: Estimate, row: int) -> tuple[float, float]:
    """The rate twice; or, with too few labels for that, its interval."""
    value = _shown(tuning, rate)[row]
    if np.isfinite(value):
        return value, value
    return float(np.fmax(rate.low[row], 0)), float(np.fmin(rate.high[row], 1))


def _shown(tuning: Tuning, rate: Estimate) -> Floats:
    """The rate's values, without those that rest on too few labels."""
    # Over labelled pairs a rate is a plain count, however few they are.
    return rate.value if tuning.labelled else np.where(rate.useful, rate.value, np.nan)
