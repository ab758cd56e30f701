"""Curves of precision and recall."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.plots.style import BLUE, INK, ORANGE, QUIET, Axes, finish, legend_below, percent_axis

# Rows of values, of lower bounds and of upper bounds.
Interval = NDArray[np.float64]

PRECISION = "Matches that are right (precision)"
RECALL = "Duplicates found (recall)"
# Below this precision no rule is of use, so the axis stops there if better settings exist.
_LEAST_OF_INTEREST = 0.5
_RING: dict[str, Any] = {"marker": "o", "ms": 13, "fillstyle": "none", "mew": 2.2, "color": ORANGE}
_DIAMOND: dict[str, Any] = {"marker": "D", "ms": 7, "color": QUIET}


class Mark(NamedTuple):
    """A threshold to draw a line at, and its label in the legend."""

    th: int
    label: str


class Point(NamedTuple):
    """A setting's label in a legend, and the least and the most that each of its rates can be.

    A recall that cannot be measured is None. Its mark then stands off the end of that axis.
    """

    label: str
    recall: tuple[float, float] | None
    precision: tuple[float, float]


class Floor(NamedTuple):
    """A target: the least `value` that precision may have, or else recall."""

    value: float
    of_precision: bool

    @property
    def label(self) -> str:
        return f"target: {100 * self.value:g}% {'right' if self.of_precision else 'found'}"


def rate_by_threshold(
    ax: Axes, th: Sequence[int], rates: Interval, *, colour: str, marker: str, label: str
) -> None:
    """Draw one rate against `th`, with its interval as a band."""
    value, low, high = rates
    telling = high - low < 0.9  # a band over the whole plot would only tint it
    if (np.isnan(value) & np.isfinite(low)).sum() > value.size / 2:
        label += ": too few labels"
    ax.fill_between(th, low, high, telling.tolist(), color=colour, alpha=0.15, linewidth=0)
    ax.plot(th, value, color=colour, marker=marker, markersize=3.5, label=label)
    ax.update_datalim([(th[0], 0), (th[-1], 1)])  # also where the rate is unknown
    ax.autoscale_view()


def finish_rates(
    ax: Axes, mark: Mark | None, *, floor: Floor | None, title: str, xlabel: str
) -> None:
    """Draw the `mark` and the target's `floor` on a plot of rates, and label it."""
    if floor is not None:
        ax.axhline(floor.value, color=INK, linestyle=":", linewidth=1, label=floor.label)
    if mark is not None:
        vertical_line(ax, mark.th, mark.label)
    ax.set(ylim=(-0.02, 1.03))
    finish(ax, title, xlabel=xlabel, ylabel="Share, with 95% interval")
    percent_axis(ax.yaxis)
    legend_below(ax)


def vertical_line(ax: Axes, x: int, label: str) -> None:
    ax.axvline(x, color=INK, linestyle="--", linewidth=1, label=label)


def best_settings(precision: NDArray[Any], recall: NDArray[Any]) -> list[int]:
    """The rows that no other beats in precision while it finds as much, by rising recall."""
    known = np.flatnonzero(np.isfinite(precision + recall))
    # Of several rows with equal rates, the first stands for all.
    rates = np.column_stack([recall[known], precision[known]])
    from_most_found = known[np.unique(-rates, axis=0, return_index=True)[1]]
    precisions = precision[from_most_found]
    unbeaten = from_most_found[precisions >= np.maximum.accumulate(precisions)]
    return [int(row) for row in unbeaten[::-1]]


def precision_against_recall(
    ax: Axes,
    precision: Interval,
    recall: NDArray[Any],
    *,
    names: Sequence[str],
    floor: Floor | None,
    chosen: Point | None,
    rival: Point | None,
    title: str,
) -> None:
    """Draw one line through the best settings, with the interval of their precision as a band.

    The `chosen` setting gets a ring, and a `rival` from another sweep a diamond. If the settings
    have `names`, some are written along the line.
    """
    rows = best_settings(precision[0], recall)
    value, low, high = precision[:, rows]
    if rows:
        ax.fill_between(recall[rows], low, high, color=BLUE, alpha=0.15, linewidth=0)
        ax.plot(recall[rows], value, "o-", color=BLUE, markersize=3.5, label="the best settings")
    else:
        ax.text(0.5, 0.3, "too little is measured for a curve", ha="center", transform=ax.transAxes)
    points = [point for point in (chosen, rival) if point]
    precisions = [point.precision[0] for point in points]
    recalls = [*recall[rows], *(point.recall[0] for point in points if point.recall)]
    if floor is not None:
        draw_line = ax.axhline if floor.of_precision else ax.axvline
        draw_line(floor.value, color=INK, linestyle=":", linewidth=1.2, label=floor.label)
        (precisions if floor.of_precision else recalls).append(floor.value)
    for point, style in ((chosen, _RING), (rival, _DIAMOND)):
        if point is not None:
            _mark_point(ax, point, style)
    left = min(recalls, default=0) - 0.05
    ax.set(xlim=_up_to_all(left), ylim=_up_to_all(_lowest_shown(value, precisions)))
    if names:
        _name_points(ax, [(names[row], recall[row], precision[0, row]) for row in rows])
    finish(ax, title, xlabel=RECALL, ylabel=PRECISION, whole_x=False)
    percent_axis(ax.xaxis)
    percent_axis(ax.yaxis)
    if rows or floor or chosen or rival:
        legend_below(ax)


def _lowest_shown(line: NDArray[Any], in_sight: Sequence[float]) -> float:
    """The foot of the axis of precision, which leaves all those `in_sight` above it."""
    best = line.max(initial=0) if line.size else 1
    end_of_line = max(line.min(initial=1), min(_LEAST_OF_INTEREST, best - 0.2))
    return float(min([end_of_line, *(precision - 0.05 for precision in in_sight)]))


def _up_to_all(lowest: float) -> tuple[float, float]:
    """The limits of an axis of shares. It spans at least a fifth, so that noise looks small."""
    lowest = min(max(lowest, 0), 0.8)
    margin = 0.05 * (1 - lowest)
    return lowest - margin, 1 + margin


def _name_points(ax: Axes, points: Sequence[tuple[str, float, float]]) -> None:
    """Write each name under its recall and precision, unless an earlier one is too near."""
    named: list[tuple[float, float]] = []
    for name, *point in points:
        across, up = ax.transLimits.transform(point)
        has_room = across > 0.12 and up > 0.08
        if has_room and all(math.dist((across, up), other) > 0.18 for other in named):
            named.append((across, up))
            place: dict[str, Any] = {"textcoords": "offset points", "ha": "right", "va": "top"}
            ax.annotate(name, (point[0], point[1]), (-5, -7), fontsize=8.5, **place)


def _mark_point(ax: Axes, point: Point, style: dict[str, Any]) -> None:
    """Mark a setting. A rate with too few labels is drawn as its interval, around the mark."""
    if point.recall is None:
        label = f"{point.label}; recall unmeasured"
        off_the_scale: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "clip_on": False}
        ax.plot(
            1, sum(point.precision) / 2, linestyle="none", label=label, **off_the_scale, **style
        )
        return
    spans = np.array([point.recall, point.precision])
    middle = spans.mean(axis=1)
    across, up = np.ptp(spans, axis=1) / 2
    label = point.label
    if across or up:
        ax.errorbar(*middle, xerr=across or None, yerr=up or None, color=style["color"], capsize=4)  # type: ignore[misc]
        label += ", somewhere on the bar"
    ax.plot(*middle, linestyle="none", label=label, clip_on=False, **style)
