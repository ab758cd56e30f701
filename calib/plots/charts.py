"""Histograms, and other charts of bars."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calib.plots.curves import Interval, vertical_line
from calib.plots.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Axes,
    caption,
    finish,
    legend_below,
    percent_axis,
)

_PAIRS = "Pairs (log scale)"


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
    note: str,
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
        note += f" The counts are exact up to {limit}; the paler bars are sampled."
    for pale in sampled:
        pale.set_alpha(0.45)
    _count_axis(ax, heights.max(), headroom=1)
    if valley is not None:
        vertical_line(ax, valley, f"valley (fewest pairs) at {valley}")
    finish(ax, title, xlabel=f"Distance ({unit}): copies lie to the left", ylabel=_PAIRS)
    if valley is not None or th is not None:
        legend_below(ax)
    caption(ax, note)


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
    percent_axis(ax.xaxis)


def similarity_counts(
    ax: Axes, counts: NDArray[np.int64], *, title: str, most: int | None = None
) -> None:
    """Draw the pairs in each tenth of similarity. The axis has room for a count of `most`."""
    bars = ax.bar(np.arange(counts.size), counts, width=0.85, color=GREY, linewidth=0)
    texts = [_bar_label(count) for count in counts]
    ax.bar_label(bars, texts, fontsize=8, color=INK, padding=1)
    _count_axis(ax, most or counts.max(), headroom=1.1)
    finish(ax, title, xlabel="", ylabel=_PAIRS)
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
    finish(ax, title, xlabel="How alike the pixels are, from 0 to 1", ylabel=_PAIRS, whole_x=False)
    ax.set_xticks([*places - 0.5, counts.size - 0.5], [f"{edge:g}" for edge in (*cutoffs, 1)])


def similarity_axis(ax: Axes) -> None:
    """Label the axis for bars that each hold a tenth, and a last one for exactly 1."""
    ax.set_xticks([*np.arange(0, 10, 2) - 0.5, 10], ["0", "0.2", "0.4", "0.6", "0.8", "1"])
    ax.set(xlim=(-0.7, 10.7), xlabel="Similarity: the share of frames that match")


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
    ax.set(ylim=(0, 1.05 * max(same.max(), different.max(), 1)))
    ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    legend_below(ax)
    finish(ax, title, xlabel=f"Distance ({unit})", ylabel="Labelled pairs")


def bars_by_edit(ax: Axes, edits: Sequence[str], rules: Mapping[str, Interval], title: str) -> None:
    """Draw each edit's recall under each of two rules, as bars with their intervals."""
    places = np.arange(len(edits))
    for (name, recall), shift, colour in zip(rules.items(), (-0.2, 0.2), (GREY, BLUE), strict=True):
        value, low, high = recall
        ax.bar(places + shift, value, width=0.4, color=colour, label=name)
        ax.vlines(places + shift, low, high, color=INK, linewidth=1)
    ax.set_xticks(places, edits, fontsize=9)
    ax.set(ylim=(-0.03, 1.03))
    finish(ax, title, xlabel="", ylabel="Copies found, with 95% interval", whole_x=False)
    percent_axis(ax.yaxis)
    legend_below(ax)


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
