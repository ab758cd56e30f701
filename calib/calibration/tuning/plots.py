"""Draws a sweep, and words each chart for the form of rule that it is about.

A verified rule's `th` only proposes pairs, and the plain `th` beside it is only an estimate. No
chart lets either pass for a recommended threshold of the hash.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from calib.calibration.rates import TOO_FEW
from calib.calibration.tuning.conclusion import Conclusion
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
from calib.stats.estimates import Curve, Estimate


@dataclass(frozen=True, eq=False)
class Sweep:
    """What the charts need of a `Tuning`, which explains each field."""

    conclusion: Conclusion
    rates: Curve
    shown_setting: int
    scope: str
    provenance: str
    labelled: bool
    hash_alone: Sweep | None

    @property
    def setting(self) -> int | None:
        return self.conclusion.decision.setting


def draw_rates(sweep: Sweep, ax: Axes | None, *, cutoff: float | None) -> Axes:
    """Draw precision and recall against `th`, at one cutoff if the rule has any."""
    grid = sweep.rates.grid
    if cutoff is None:
        cutoff = grid.settings[sweep.shown_setting].cutoff
    rows = [row for row, setting in enumerate(grid.settings) if setting.cutoff == cutoff]
    if not rows:
        raise BadInput(f"The sweep has no cutoff {cutoff}. `curve` lists its settings.")
    ax = ax or new_axes()[0]
    for rate, colour, marker, label in (
        (sweep.rates.precision, BLUE, "o", "Precision"),
        (sweep.rates.recall, ORANGE, "s", "Recall"),
    ):
        lines = np.array([_shown(sweep, rate), rate.low, rate.high])[:, rows]
        rate_by_threshold(ax, grid.ths, lines, colour=colour, marker=marker, label=label)
    subject = "The verified rule" if grid.by_pixels else _subject(sweep)
    if cutoff:
        subject += f" at cutoff={cutoff:g}"
    scope = "estimated, not certified" if _is_hash_alone(sweep) else sweep.scope
    row = _marked_row(sweep)
    target = sweep.conclusion.target
    finish_rates(
        ax,
        Mark(grid.settings[row].th, _mark_label(sweep, row)) if row in rows else None,
        floor=target.value if target.is_floor else None,
        title=f"{subject}: {scope}\n{_labels(sweep)}",
        xlabel=_th_label(grid),
    )
    caption(ax, sweep.conclusion.searched.caption)
    return ax


def draw_precision(sweep: Sweep, ax: Axes | None) -> Axes:
    """Draw the heat map of precision."""
    name = f"Precision of {_subject(sweep)}: {sweep.scope}"
    return _draw_grid(sweep, ax, rate=sweep.rates.precision, name=name)


def draw_recall(sweep: Sweep, ax: Axes | None) -> Axes:
    """Draw the heat map of recall."""
    ax = _draw_grid(sweep, ax, rate=sweep.rates.recall, name=f"Recall of {_subject(sweep)}")
    caption(ax, sweep.conclusion.searched.caption)
    return ax


def draw_tradeoff(sweep: Sweep, ax: Axes | None) -> Axes:
    """Draw precision against recall. A verified rule is drawn beside its hash alone."""
    ax = ax or new_axes()[0]
    if sweep.hash_alone:
        _draw_both_forms(sweep, sweep.hash_alone, ax)
    else:
        precision_against_recall(
            ax,
            _shown(sweep, sweep.rates.precision),
            _shown(sweep, sweep.rates.recall),
            ths=sweep.rates.grid.ths,
            cutoffs=sweep.rates.grid.cutoffs,
            chosen=_chosen_point(sweep),
        )
    caption(ax, sweep.conclusion.searched.caption)
    return ax


def _draw_both_forms(verified: Sweep, plain: Sweep, ax: Axes) -> None:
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


def _draw_grid(sweep: Sweep, ax: Axes | None, *, rate: Estimate, name: str) -> Axes:
    grid = sweep.rates.grid
    if not grid.cutoffs:
        raise BadInput("A hash alone has no cutoff, and so no heat map. Use plot().")
    ax = ax or new_axes()[0]
    cells = grid_cells(rate, counted=sweep.labelled)
    keys = [_labels(sweep)]
    if "?" in cells:
        keys.append(f"?: {TOO_FEW}")
    if "–" in cells:
        keys.append("–: nothing to measure")
    rate_grid(
        ax,
        _shown(sweep, rate),
        cells,
        ths=grid.ths,
        cutoffs=grid.cutoffs,
        chosen=sweep.setting,
        title=f"{name}\n{'; '.join(keys)}",
    )
    if grid.by_pixels:
        ax.set(xlabel=_th_label(grid), ylabel="Cutoff (similarity)")
    return ax


def _is_hash_alone(sweep: Sweep) -> bool:
    """Whether it is the estimate for the plain hash that goes beside a verified rule."""
    return sweep.conclusion.decision.outcome in (Outcome.BEST_PLAIN, Outcome.NO_PLAIN)


def _subject(sweep: Sweep) -> str:
    if sweep.rates.grid.by_pixels:
        return "the verified rule"
    recipe = without_folder(sweep.conclusion.recipe.name)
    return f"{recipe} alone" if _is_hash_alone(sweep) else recipe


def _labels(sweep: Sweep) -> str:
    return f"labels: {sweep.provenance or 'none'}"


def _th_label(grid: Grid) -> str:
    if grid.by_pixels:
        return f"Pairs are proposed within th ({grid.scale.unit})"
    return f"Threshold th ({grid.scale.unit})"


def _marked_row(sweep: Sweep) -> int | None:
    """The recommended setting. If no plain `th` meets the target, it is the one that is closest."""
    decision = sweep.conclusion.decision
    return decision.closest if decision.outcome is Outcome.NO_PLAIN else decision.setting


def _mark_label(sweep: Sweep, row: int) -> str:
    setting = sweep.rates.grid.settings[row]
    match sweep.conclusion.decision.outcome:
        case Outcome.BEST_PLAIN:
            return f"best plain {setting}"
        case Outcome.NO_PLAIN:
            return f"{setting} comes closest"
        case _:
            return f"recommended {setting}"


def _chosen_point(sweep: Sweep) -> Point | None:
    row = sweep.setting
    if row is None or not np.isfinite(sweep.rates.recall.high[row]):
        return None
    return Point(
        row=row,
        label=_mark_label(sweep, row),
        recall=_span(sweep, sweep.rates.recall, row),
        precision=_span(sweep, sweep.rates.precision, row),
    )


def _found_and_precision(sweep: Sweep) -> Floats:
    precision = _shown(sweep, sweep.rates.precision)
    return np.array([precision * sweep.rates.pairs, precision])


def _span(sweep: Sweep, rate: Estimate, row: int) -> tuple[float, float]:
    """The rate twice; or, with too few labels for that, its interval."""
    value = _shown(sweep, rate)[row]
    if np.isfinite(value):
        return value, value
    return float(np.fmax(rate.low[row], 0)), float(np.fmin(rate.high[row], 1))


def _shown(sweep: Sweep, rate: Estimate) -> Floats:
    """The rate's values, without those that rest on too few labels."""
    # Over labelled pairs a rate is a plain count, however few they are.
    return rate.value if sweep.labelled else np.where(rate.useful, rate.value, np.nan)
