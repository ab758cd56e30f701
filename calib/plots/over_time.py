"""Draws a rule's least precision over time."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from calib.plots.style import BLUE, GREY, INK, ORANGE, Axes, finish, legend_below, say_instead

_MARKERS: dict[str, dict[str, Any]] = {
    "certified": {"marker": "o", "color": BLUE, "s": 60, "label": "Certified"},
    "topped up": {"marker": "^", "color": BLUE, "s": 45, "label": "Topped up"},
    "today": {"marker": "D", "color": ORANGE, "s": 40, "label": "Today, at the worst"},
}


class Bound(NamedTuple):
    """The least `precision` of so many `matches`, as an `event` showed it for a `target`."""

    time: datetime
    precision: float
    target: float
    matches: int
    event: str


def bounds_over_time(ax: Axes, *, bounds: Sequence[Bound], margin: float, noun: str) -> Axes:
    """Draw the bounds, above the band in which the last target's certificate still stands."""
    from matplotlib import dates, ticker

    title = f"How precise the rule for {noun} is known to be"
    finish(ax, title, xlabel="", ylabel="Matches that are right, at least", whole_x=False)
    if not bounds:
        say_instead(ax, "No certificate yet")
        return ax
    target = bounds[-1].target
    ax.axhspan(target - margin, target, color=GREY, alpha=0.2, lw=0, label="Margin")
    ax.axhline(target, color=INK, lw=1, ls="--", label="Target")
    times = dates.date2num([bound.time for bound in bounds])
    precisions = [bound.precision for bound in bounds]
    ax.plot(times, precisions, color=GREY, lw=1)
    for event, style in _MARKERS.items():
        shown = [place for place, bound in enumerate(bounds) if bound.event == event]
        if shown:
            ax.scatter(times[shown], [precisions[place] for place in shown], zorder=3, **style)
    # The last bound is usually the lowest, so the line leaves room under it.
    ends = {0: ("left", 8), len(bounds) - 1: ("right", -16)}
    for place, (side, rise) in ends.items():
        text, point = f"{bounds[place].matches:,} matches", (times[place], precisions[place])
        ax.annotate(text, point, (0, rise), textcoords="offset points", ha=side, fontsize=8.5)
    locator = dates.AutoDateLocator(maxticks=5)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    ax.set_ylim(min(*precisions, target - margin) - 0.015, max(*precisions, target) + 0.015)
    legend_below(ax)
    return ax
