"""Histograms, curves and heat maps."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import compress, cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calib.plots.fonts import font_families
from calib.plots.style import AMBER, BLUE, GREY, INK, ORANGE, SERIES, Axes, finish

# Rows of values, of lower bounds and of upper bounds.
Interval = NDArray[np.float64]
# A larger matrix has no room for a number in each cell.
_MOST_ANNOTATED = 30
_MARKERS = "osD^vP<X>*h"
_RING: dict[str, Any] = {"markersize": 13, "fillstyle": "none", "mew": 2, "clip_on": False}


class Mark(NamedTuple):
    """A threshold to draw a line at, and its label in the legend."""

    th: int
    label: str


class Point(NamedTuple):
    """A setting's row, its label in a legend, and the least and the most that each rate can be."""

    row: int
    label: str
    recall: tuple[float, float]
    precision: tuple[float, float]


def in_bars(counts: ArrayLike, bar: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Add the counts up in bars of `bar` distances. Return each one's last distance and sum.

    The first bar holds the distance 0 too.
    """
    ends = np.arange(bar if bar > 1 else 0, np.size(counts), bar)
    return ends, np.diff(np.cumsum(counts)[ends], prepend=0)


def pair_counts(
    ax: Axes,
    counts: NDArray[np.int64],
    *,
    exact_within: int,
    valley: int | None,
    th: int | None,
    title: str,
    unit: str,
    bar: int,
) -> None:
    """Draw the pairs at each distance, with those within `th` picked out.

    One bar holds `bar` distances. Those beyond `exact_within` are paler.
    """
    ax.set(xlim=(-1.5 * bar, counts.size))
    ends, heights = in_bars(counts, bar)
    places = ends - (bar - 1) / 2
    width = bar * _bar_width(heights)
    bars = ax.bar(places, heights, width=width, color=GREY, linewidth=0)
    if th is not None:
        _, matched = in_bars(np.where(np.arange(counts.size) <= th, counts, 0), bar)
        ax.bar(places, matched, width=width, color=BLUE, linewidth=0, label=f"within th={th}")
    if sampled := list(compress(bars, ends > exact_within)):
        limit = f"{exact_within} bits" if bar == 1 else exact_within
        title += f"\nExact up to {limit}; the paler bars are sampled"
    for pale in sampled:
        pale.set_alpha(0.45)
    _count_axis(ax, heights.max(), headroom=1.2)
    if valley is None:
        ax.plot([], [], " ", label="no clear valley")
    else:
        _vertical_line(ax, valley, f"valley at {valley}", height=0.88)  # it stops below the legend
    ax.legend(frameon=False, loc="upper right", ncols=2, borderaxespad=0.1)
    finish(ax, title, xlabel=f"Distance ({unit})", ylabel="Pairs (log scale)")


def ranked_rates(
    ax: Axes,
    names: Sequence[str],
    rates: Interval,
    *,
    notes: Sequence[str],
    title: str,
    xlabel: str,
) -> None:
    """Draw a rate with its interval for each name, from the top, and write the row's note."""
    rows = np.arange(len(names))
    value, low, high = rates
    errors = np.array([value - low, high - value])
    ax.errorbar(value, rows, xerr=errors, fmt="o", color=BLUE, capsize=4, clip_on=False)
    for row, note in enumerate(notes):
        ax.text(0.02, row, note, color=INK, fontsize=9, style="italic", va="center")
    finish(ax, title, xlabel=xlabel, ylabel="", whole_x=False)
    ax.set(xlim=(0, 1.02), ylim=(len(names) - 0.5, -0.5), yticks=rows, yticklabels=names)
    ax.grid(axis="y", visible=False)
    ax.grid(axis="x", color="#E6E6E6")


def similarity_counts(
    ax: Axes, counts: NDArray[np.int64], *, title: str, most: int | None = None
) -> None:
    """Draw the pairs in each tenth of similarity. The axis has room for a count of `most`."""
    bars = ax.bar(np.arange(counts.size), counts, width=0.85, color=GREY, linewidth=0)
    texts = [_bar_label(count) for count in counts]
    ax.bar_label(bars, texts, fontsize=8, color=INK, padding=1)
    _count_axis(ax, most or counts.max(), headroom=1.1)
    finish(ax, title, xlabel="", ylabel="Pairs (log scale)")
    similarity_axis(ax)


def similarity_tail(ax: Axes, counts: NDArray[np.int64], *, most: int, title: str) -> None:
    """Draw only the last tenths of similarity, with room for a count of `most`."""
    hidden = 11 - counts.size
    similarity_counts(ax, np.pad(counts, (hidden, 0)), title=title, most=most)
    ax.set_xlim(left=hidden - 0.7)


def similarity_bands(
    ax: Axes, counts: NDArray[np.int64], cutoffs: Sequence[float], *, most: int, title: str
) -> None:
    """Draw the pairs from each cutoff up to the next, with room for a count of `most`."""
    places = np.arange(counts.size)
    ax.bar(places, counts, 0.85, color=BLUE)
    _count_axis(ax, most, headroom=1)
    finish(ax, title, xlabel="Similarity", ylabel="Pairs (log scale)", whole_x=False)
    ax.set_xticks([*places - 0.5, counts.size - 0.5], [f"{edge:g}" for edge in (*cutoffs, 1)])


def similarity_axis(ax: Axes) -> None:
    """Label the axis for bars that each hold a tenth, and a last one for exactly 1."""
    ax.set_xticks([*np.arange(0, 10, 2) - 0.5, 10], ["0", "0.2", "0.4", "0.6", "0.8", "1"])
    ax.set(xlim=(-0.7, 10.7), xlabel="Similarity (share of frames found)")


def labelled_counts(
    ax: Axes, same: ArrayLike, different: ArrayLike, *, title: str, unit: str = "bits", bar: int = 1
) -> None:
    """Draw the pairs that were labelled same and different, side by side."""
    ends, same = in_bars(same, bar)
    _, different = in_bars(different, bar)
    both = same + different
    places = ends - (bar - 1) / 2
    width = bar * _bar_width(both) / 2
    ax.bar(places - width / 2, same, width, color=BLUE, label="same")
    ax.bar(places + width / 2, different, width, color=ORANGE, label="different or similar")
    ax.set(xlim=(-1.5 * bar, ends[both > 0].max(initial=0) + 1.5 * bar))
    ax.set(ylim=(0, 1.25 * max(same.max(), different.max(), 1)))
    ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.legend(frameon=False, loc="upper right", ncols=2)
    finish(ax, title, xlabel=f"Distance ({unit})", ylabel="Labelled pairs")


def rate_by_threshold(
    ax: Axes, th: Sequence[int], rates: Interval, colour: str, marker: str, label: str
) -> None:
    """Draw one rate against `th`, with its interval as a band."""
    value, low, high = rates
    telling = high - low < 0.9  # a band over the whole plot would only tint it
    if (np.isnan(value) & np.isfinite(low)).sum() > value.size / 2:
        label += ": too few labels"
    ax.fill_between(th, low, high, telling.tolist(), color=colour, alpha=0.15, linewidth=0)
    ax.plot(th, value, color=colour, marker=marker, markersize=3.5, label=label)


def recall_by_edit(
    ax: Axes, recalls: Mapping[str, NDArray[np.float64]], *, title: str, unit: str
) -> None:
    """Draw each edit's recall, which runs along the thresholds from 0."""
    for number, (edit, recall) in enumerate(recalls.items()):
        lap, colour = divmod(number, len(SERIES))
        every = max(recall.size // 8, 1)  # staggered marks show lines that lie on each other
        [line] = ax.plot(recall, ["-", "--"][lap], color=SERIES[colour], label=edit, markersize=4)
        line.set(marker=_MARKERS[number], markevery=(number % every, every))
    ax.set(ylim=(-0.03, 1.03))
    ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=4, fontsize=8)
    finish(ax, title, xlabel=f"Threshold th ({unit})", ylabel="Recall")


def bars_by_edit(ax: Axes, edits: Sequence[str], rules: Mapping[str, Interval], title: str) -> None:
    """Draw each edit's recall under each of two rules, as bars with their intervals."""
    places = np.arange(len(edits))
    for (name, recall), shift, colour in zip(rules.items(), (-0.2, 0.2), (GREY, BLUE), strict=True):
        value, low, high = recall
        ax.bar(places + shift, value, width=0.4, color=colour, label=name)
        ax.vlines(places + shift, low, high, color=INK, linewidth=1)
    ax.set_xticks(places, edits, rotation=30, ha="right", rotation_mode="anchor")
    ax.set(ylim=(-0.03, 1.03))
    ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=2, fontsize=8)
    finish(ax, title, xlabel="", ylabel="Recall, with 95% interval", whole_x=False)


def finish_rates(
    ax: Axes, mark: Mark | None, *, floor: float | None, title: str, xlabel: str
) -> None:
    """Draw the `mark` and the target's `floor` on a plot of rates, and label it."""
    if floor is not None:
        ax.axhline(floor, color=INK, linestyle=":", linewidth=1, label=f"target {floor:g}")
    if mark is not None:
        _vertical_line(ax, mark.th, mark.label)
    ax.set(ylim=(-0.02, 1.03))
    ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, fontsize=9)
    finish(ax, title, xlabel=xlabel, ylabel="Rate, with 95% interval")


def precision_against_recall(
    ax: Axes,
    precision: NDArray[Any],
    recall: NDArray[Any],
    ths: Sequence[int],
    cutoffs: Sequence[float],
    chosen: Point | None,
) -> None:
    """Draw the precision–recall curve, with a ring at the `chosen` setting.

    The rates run along `ths`, one cutoff after another.
    """
    title = "Precision against recall"
    known = np.flatnonzero(np.isfinite(precision + recall))
    if known.size < 2:
        _say_unmeasured(ax)
    if chosen is not None:
        _ring(ax, chosen)
    if cutoffs:
        _curve_for_each_cutoff(ax, np.stack([recall, precision]), cutoffs)
        lowest = precision[known].min(initial=min(0.8, chosen.precision[0] if chosen else 1))
        ax.set(xlim=(-0.02, 1.04), ylim=(lowest - 0.03, 1 + 0.08 * (1.03 - lowest)))
        title += " as th rises, for each cutoff"
    else:
        ax.plot(recall, precision, color=BLUE, marker="o", markersize=3.5)
        chosen_first = sorted(known.tolist(), key=lambda row: not chosen or row != chosen.row)
        _name_points(ax, [(ths[row], recall[row], precision[row]) for row in chosen_first])
        ax.set(xlim=(-0.02, 1.12), ylim=(-0.02, 1.1), xticks=np.linspace(0, 1, 6))
        if chosen is not None:
            ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2), fontsize=9)
    finish(ax, title, xlabel="Recall", ylabel="Precision", whole_x=False)


def verified_against_plain(
    ax: Axes, *, verified: NDArray[Any], plain: NDArray[Any], chosen: int | None, label: str
) -> None:
    """Draw the precision of a verified rule and of its hash alone, against what they find.

    Each has a row of duplicate pairs found, and a row of precisions. The `chosen` column of
    `verified` gets a ring with that `label`.
    """
    found, _ = np.hstack([verified, plain])
    if np.isnan(found).all():
        _say_unmeasured(ax)
    ax.plot(*plain, "s-", color=GREY, markersize=3.5, label="the hash alone, at each th")
    ax.plot(*verified, "o-", color=BLUE, markersize=3.5, label="the verified rule, at each cutoff")
    if chosen is not None:
        ax.plot(*verified[:, chosen], "o", color=ORANGE, label=label, **_RING)
    ax.set(xlim=(0, 1.06 * np.nanmax([1, *found])), ylim=(-0.02, 1.06))
    ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2), fontsize=9)
    finish(ax, "With and without the pixels", xlabel="Duplicate pairs found", ylabel="Precision")


def _say_unmeasured(ax: Axes) -> None:
    ax.text(0.5, 0.5, "too little is measured for a curve", ha="center", transform=ax.transAxes)


def _curve_for_each_cutoff(ax: Axes, rates: NDArray[Any], cutoffs: Sequence[float]) -> None:
    """Draw the curves of `rates`, which has a row of recalls and a row of precisions."""
    from matplotlib import colormaps

    colours = colormaps["viridis"](np.linspace(0, 0.92, len(cutoffs)))
    lines = rates.reshape(2, len(cutoffs), -1).swapaxes(0, 1)
    for cutoff, line, colour, marker in zip(cutoffs, lines, colours, cycle(_MARKERS), strict=False):
        ax.plot(*line, color=colour, marker=marker, ms=4, lw=1.2, label=f"cutoff {cutoff:g}")
    ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=5, fontsize=9)


def _name_points(ax: Axes, points: Sequence[tuple[int, float, float]]) -> None:
    """Write each `th` beside its recall and precision, unless an earlier one is too near."""
    named: list[tuple[float, float]] = []
    for th, recall, precision in points:
        point = recall, precision
        if all(math.dist(point, other) > 0.14 for other in named):
            named.append(point)
            ax.annotate(f"th={th}", point, (7, 7), textcoords="offset points", fontsize=8)


def _ring(ax: Axes, point: Point) -> None:
    """Ring a setting. A rate with too few labels is drawn as its interval, around the ring."""
    spans = np.array([point.recall, point.precision])
    middle = spans.mean(axis=1)
    across, up = np.ptp(spans, axis=1) / 2
    label = point.label
    if across or up:
        ax.errorbar(
            middle[0], middle[1], xerr=across or None, yerr=up or None, color=ORANGE, capsize=4
        )
        label += ", somewhere on the bar"
    ax.plot(*middle, "o", color=ORANGE, label=label, **_RING)


def _count_axis(ax: Axes, most: int, *, headroom: float) -> None:
    """Use a log scale in plain numbers, with its top at `most` to the power `headroom`."""
    ax.set(ylim=(0.6, 1.5 * float(max(most, 10)) ** headroom), yscale="log")
    ax.yaxis.set_major_formatter(lambda count, _place: _abbreviated(count))
    ax.yaxis.set_minor_formatter("")
    ax.tick_params(axis="y", which="minor", length=0)


def _bar_label(count: int) -> str:
    if not count:
        return ""
    return f"{count:,}" if count < 10**5 else _abbreviated(count)


def _abbreviated(count: float) -> str:
    for power, word in ((12, "T"), (9, "B"), (6, "M"), (3, "k")):
        if count >= 0.9995 * 10**power:
            return f"{count / 10**power:.3g}{word}"
    return f"{count:.0f}"


def _bar_width(counts: NDArray[np.int64]) -> float:
    """Return the bars' width. Median hashes have next to no odd distances, so theirs double."""
    return 1.7 if counts[1::2].sum() < 0.02 * counts.sum() else 0.85


def _vertical_line(ax: Axes, x: int, label: str, *, height: float = 1) -> None:
    ax.axvline(x, ymax=height, color=INK, linestyle="--", linewidth=1, label=label)


def rate_grid(
    ax: Axes,
    rates: NDArray[np.float64],
    cells: Sequence[str],
    ths: Sequence[int],
    cutoffs: Sequence[float],
    chosen: int | None,
    title: str,
) -> None:
    """Draw a rate as a heat map over `th` and cutoff, with the `chosen` cell outlined.

    `rates`, `cells` and `chosen` run along `ths`, one cutoff after another.
    """
    shape = len(cutoffs), len(ths)
    _heat_map(ax, rates.reshape(shape), np.reshape(cells, shape), title=title)
    ax.invert_yaxis()
    ax.set_xticks(range(len(ths)), [str(th) for th in ths])
    ax.set_yticks(range(len(cutoffs)), [f"{cutoff:.2f}".removesuffix("0") for cutoff in cutoffs])
    ax.set(xlabel="Frame threshold th (bits)", ylabel="Cutoff (share of frames)")
    if chosen is not None:
        _outline_cell(ax, *divmod(chosen, len(ths)), width=2.5)


def similarity_matrix(
    ax: Axes,
    scores: NDArray[np.float64],
    matches: NDArray[np.bool_],
    *,
    names: Sequence[str],
    title: str,
) -> None:
    """Draw the scores of every two files as a heat map, with the matches outlined."""
    annotated = len(names) <= _MOST_ANNOTATED
    cells = np.where(np.isnan(scores), "–", np.char.mod("%.2f", scores))
    _heat_map(ax, scores, cells if annotated else None, title=title)
    places = range(len(names))
    size = min(9, 500 / len(names))
    # Without parse_math=False, a name with two dollar signs is read as a formula.
    font: dict[str, Any] = {"parse_math": False, "fontsize": size}
    font["family"] = font_families("".join(names))
    ax.set_yticks(places, names, **font)
    ax.set_xticks(places, names, rotation=40, **font)
    for label in ax.get_xticklabels():
        label.set(ha="right", rotation_mode="anchor")

    if annotated:
        for row, column in np.argwhere(matches & ~np.eye(len(names), dtype=bool)):
            _outline_cell(ax, row, column, width=1.6)


def _heat_map(
    ax: Axes, values: NDArray[np.float64], cells: NDArray[Any] | None, *, title: str
) -> None:
    """Draw values from 0 to 1, with the text of `cells` in them, or else with a colour bar."""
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


def _outline_cell(ax: Axes, row: int, column: int, *, width: float) -> None:
    from matplotlib.patches import Rectangle

    corner = column - 0.45, row - 0.43
    ax.add_patch(Rectangle(corner, 0.9, 0.86, fill=False, edgecolor=AMBER, linewidth=width))
