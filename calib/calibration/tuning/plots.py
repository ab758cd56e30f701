"""Draws a sweep, and words each chart for the form of rule that it is about.

A verified rule's `th` only proposes pairs, and the plain `th` beside it is only an estimate. No
chart lets either pass for a recommended threshold of the hash.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from calib.calibration.rates import MATCHES_ALL, TOO_FEW, reaches
from calib.calibration.tuning.conclusion import Conclusion
from calib.calibration.tuning.decision import Outcome
from calib.calibration.wording.tables import grid_cells
from calib.core.arrays import Floats
from calib.core.recipes.recipe import without_folder
from calib.errors import BadInput
from calib.plots.curves import (
    PRECISION,
    RECALL,
    Floor,
    Mark,
    Point,
    finish_rates,
    precision_against_recall,
    rate_by_threshold,
)
from calib.plots.heat_maps import Meeting, rate_grid
from calib.plots.style import BLUE, ORANGE, Axes, caption, new_axes, say_instead, set_title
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
        (sweep.rates.precision, BLUE, "o", "right (precision)"),
        (sweep.rates.recall, ORANGE, "s", "found (recall)"),
    ):
        lines = _with_interval(sweep, rate)[:, rows]
        rate_by_threshold(ax, grid.ths, lines, colour=colour, marker=marker, label=label)
    if _is_hash_alone(sweep):
        title = "The hash alone, at each threshold: estimated, not certified"
    else:
        title = _title(
            sweep, f"Each threshold, at cutoff={cutoff:g}" if cutoff else "Each threshold"
        )
    row = _marked_row(sweep)
    mark = Mark(grid.settings[row].th, _mark_label(sweep, row)) if row in rows else None
    finish_rates(ax, mark, floor=_floor(sweep), title=title, xlabel=_th_label(grid))
    caption(ax, _basis(sweep), sweep.conclusion.searched.caption)
    return ax


def draw_precision(sweep: Sweep, ax: Axes | None) -> Axes:
    """Draw the heat map of precision."""
    return _draw_grid(sweep, ax, rate=sweep.rates.precision, name=PRECISION, note=_basis(sweep))


def draw_recall(sweep: Sweep, ax: Axes | None) -> Axes:
    """Draw the heat map of recall."""
    uncounted = sweep.conclusion.searched.caption
    return _draw_grid(sweep, ax, rate=sweep.rates.recall, name=RECALL, note=uncounted)


def draw_tradeoff(sweep: Sweep, ax: Axes | None, *, brief: bool) -> Axes:
    """Draw precision against recall. Beside a verified rule, it marks the best plain `th` too."""
    ax = ax or new_axes()[0]
    if not sweep.rates.pairs.any():
        say_instead(ax, "No two files match at any setting,\nso there is no curve to draw.")
        return ax
    grid = sweep.rates.grid
    chosen = _marked_point(sweep)
    rival = _marked_point(sweep.hash_alone, prefix="hash alone: ") if sweep.hash_alone else None
    if brief:
        chosen = chosen and chosen._replace(label="recommended rule")
        rival = rival and rival._replace(label="a plain threshold")
    precision_against_recall(
        ax,
        _with_interval(sweep, sweep.rates.precision),
        _shown(sweep, sweep.rates.recall),
        names=[] if grid.cutoffs or brief else list(map(str, grid.settings)),
        floor=_floor(sweep),
        chosen=chosen,
        rival=rival,
        title=_title(sweep, "What it costs to find more"),
    )
    precision = sweep.rates.precision
    has_band = (precision.low < precision.high).any()
    if brief:
        caption(ax, "The true share very likely lies in the band." if has_band else "")
    else:
        band = "The band is a 95% interval." if has_band else ""
        caption(ax, band, _labels(sweep), sweep.conclusion.searched.caption)
    return ax


def _draw_grid(sweep: Sweep, ax: Axes | None, *, rate: Estimate, name: str, note: str) -> Axes:
    grid = sweep.rates.grid
    if not grid.cutoffs:
        raise BadInput("A hash alone has no cutoff, and so no heat map. Use plot().")
    ax = ax or new_axes()[0]
    cells = grid_cells(rate, counted=sweep.labelled, target=sweep.conclusion.target)
    rate_grid(
        ax,
        _shown(sweep, rate),
        cells,
        ths=grid.ths,
        cutoffs=grid.cutoffs,
        chosen=sweep.setting,
        meeting=_meeting(sweep),
    )
    set_title(ax, _title(sweep, name))
    judged = "how alike the pixels are" if grid.by_pixels else "share of frames that match"
    ax.set(xlabel=_th_label(grid), ylabel=f"Cutoff: {judged}")
    keys = {"?": f"? is {TOO_FEW}.", "–": "– is nothing to measure."}
    if rate is sweep.rates.recall and np.isfinite(rate.value).any():
        keys["–"] = f"– {MATCHES_ALL}, so its recall is unmeasured."
    caption(ax, *(meaning for sign, meaning in keys.items() if sign in cells), note)
    return ax


def _floor(sweep: Sweep) -> Floor | None:
    target = sweep.conclusion.target
    return Floor(target.value, of_precision=target.kind == "precision") if target.is_floor else None


def _meeting(sweep: Sweep) -> Meeting | None:
    """The settings whose estimate meets the target. That alone certifies none of them."""
    if (floor := _floor(sweep)) is None:
        return None
    rate = sweep.rates.precision if floor.of_precision else sweep.rates.recall
    cells = reaches(_shown(sweep, rate), floor.value)
    is_counted = sweep.labelled or (rate.low == rate.high)[cells].all()
    return Meeting(cells, "meets the target" if is_counted else "seems to meet the target")


def _is_hash_alone(sweep: Sweep) -> bool:
    """Whether it is the estimate for the plain hash that goes beside a verified rule."""
    return sweep.conclusion.decision.outcome in (Outcome.BEST_PLAIN, Outcome.NO_PLAIN)


def _title(sweep: Sweep, subject: str) -> str:
    """A sweep of the labelled pairs says so at the top, lest it be taken for the library's."""
    return f"{subject}: {sweep.scope}" if sweep.labelled else subject


def _basis(sweep: Sweep) -> str:
    """The recipe and the labels that a chart rests on."""
    return f"Hashed with {without_folder(sweep.conclusion.recipe.name)}. {_labels(sweep)}"


def _labels(sweep: Sweep) -> str:
    return f"Labels: {sweep.provenance or 'none'}."


def _th_label(grid: Grid) -> str:
    if grid.by_pixels:
        return f"Pixels are checked within th ({grid.scale.unit})"
    return f"Threshold th ({grid.scale.unit}): higher is looser"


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


def _marked_point(sweep: Sweep, *, prefix: str = "") -> Point | None:
    row = _marked_row(sweep)
    if row is None or not sweep.rates.pairs[row]:
        return None
    has_recall = np.isfinite(sweep.rates.recall.high[row])
    return Point(
        label=prefix + _mark_label(sweep, row),
        recall=_span(sweep, sweep.rates.recall, row) if has_recall else None,
        precision=_span(sweep, sweep.rates.precision, row),
    )


def _with_interval(sweep: Sweep, rate: Estimate) -> Floats:
    return np.array([_shown(sweep, rate), rate.low, rate.high])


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
