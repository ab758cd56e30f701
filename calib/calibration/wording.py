"""Puts figures into the words and tables that the terminal, notebooks and the report all show."""

import html
import math
import re
from dataclasses import dataclass

import numpy as np

from calib.calibration.estimates import Curve, Estimate
from calib.calibration.forecast import GROWTHS, forecast
from calib.calibration.spread import Spread

CUSTOMARY = (6, 10, 14)
LABELLED_SCOPE = "these pairs, not the library"
LIBRARY_SCOPE = "the whole library"
TOO_FEW = "too few labels"

_RATE_COLUMNS = ["th", "Pairs", "Precision", "Recall"]
_READING = "Brackets hold 95% intervals. A th that is left out matches the same pairs as the last."


@dataclass(frozen=True)
class Table:
    """Each row starts with its threshold; `chosen` is the recommended one."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    chosen: int | None
    note: str = ""

    def is_chosen(self, row: list[str]) -> bool:
        return row[0] == str(self.chosen)

    def to_html(self) -> str:
        def line(tag: str, cells: list[str]) -> str:
            style = ' class="chosen" style="font-weight:bold"' if self.is_chosen(cells) else ""
            return f"<tr{style}>{''.join(f'<{tag}>{html.escape(c)}</{tag}>' for c in cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        return (
            f"<h3>{html.escape(self.title)}</h3><table><thead>{line('th', self.columns)}</thead>"
            f'<tbody>{body}</tbody></table><p class="note">{prose_html(self.note)}</p>'
        )


def prose_html(text: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", html.escape(text))


def rate_text(rate: Estimate, th: int, *, counted: bool = False, vague: str = TOO_FEW) -> str:
    """Such as "0.98 (0.95–1.00)", bounds rounded outward. A `counted` rate is always shown."""
    value, low, high = rate.value[th], rate.low[th], rate.high[th]
    if math.isnan(low):
        return "–"
    if low == high and not math.isnan(value):
        return f"{value:.3f} (exact)"
    bounds = f"{math.floor(100 * low + 1e-9) / 100:.2f}–{math.ceil(100 * high - 1e-9) / 100:.2f}"
    # A third digit keeps "nearly all" from reading as "all".
    digits = 3 if 0 < min(value, 1 - value) < 0.005 else 2
    shown = f"{value:.{digits}f}" if counted or rate.useful[th] else vague
    return f"{shown} ({bounds})"


def caveat(rates: Curve, th: int) -> str | None:
    """Why a rate at `th` is unknown, or too vague to rely on."""
    if not rates.pairs[th]:
        return "no pairs match"
    if math.isnan(rates.recall.high[th]):
        return "there are no duplicates to recall"
    useful = {"precision": rates.precision.useful[th], "recall": rates.recall.useful[th]}
    vague = " and ".join(name for name in useful if not useful[name])
    return f"{TOO_FEW} for {vague}" if vague else None


def labelled_tables(rates: Curve, th: int | None) -> list[Table]:
    rows = [_rates_row(rates, step, counted=True) for step in _steps(rates)]
    return [Table(f"Precision and recall: {LABELLED_SCOPE}", _RATE_COLUMNS, rows, th, _READING)]


def library_tables(rates: Curve, spread: Spread, th: int | None) -> list[Table]:
    """The sweep, then the recommended and customary thresholds from three sides."""
    radius = rates.pairs.size - 1
    notable = sorted(step for step in {*CUSTOMARY, th} if step is not None and step <= radius)

    def rows(steps: list[int]) -> list[list[str]]:
        flagged, largest = spread.files_flagged, spread.largest_group
        return [[*_rates_row(rates, t), f"{flagged[t]:,}", f"{largest[t]:,}"] for t in steps]

    columns = [*_RATE_COLUMNS, "Files flagged", "Largest group"]
    note = (
        f"{_READING} Recall is among the pairs within {radius} bits; duplicates further apart are "
        "unmeasured."
    )
    tables = [
        Table(f"Precision and recall: {LIBRARY_SCOPE}", columns, rows(_steps(rates)), th, note),
        Table("Beside the customary thresholds", columns, rows(notable), th),
        _without_group(spread, notable, th),
        _forecast(rates, notable, th),
    ]
    return [table for table in tables if table.rows and rates.pairs.any()]


def _steps(rates: Curve) -> list[int]:
    return [int(th) for th in np.flatnonzero(np.diff(rates.pairs, prepend=0))]


def _rates_row(rates: Curve, th: int, *, counted: bool = False) -> list[str]:
    precision, recall = (rate_text(r, th, counted=counted) for r in (rates.precision, rates.recall))
    if not counted and rates.pairs[th] == rates.pairs[-1] and rates.recall.low[th] == 1:
        recall = "1 by definition"  # it matches everything within the radius
    return [str(th), f"{rates.pairs[th]:,}", precision, recall]


def _without_group(spread: Spread, steps: list[int], th: int | None) -> Table:
    rows = [
        [*_rates_row(group.rates, step), f"{group.files:,}", f"{group.share:.0%}"]
        for step, group in spread.without_group.items()
        if step in steps
    ]
    columns = [*_RATE_COLUMNS, "Files left out", "Their matches"]
    note = "At these thresholds, one connected group supplies over a quarter of the matches."
    return Table("Without the dominant group", columns, rows, th, note)


def _forecast(rates: Curve, steps: list[int], th: int | None) -> Table:
    estimates = [rates.precision, *(forecast(rates, growth=growth) for growth in GROWTHS)]
    rows = [
        [str(step), *(rate_text(e, step, vague="too uncertain") for e in estimates)]
        for step in steps
    ]
    columns = ["th", "Now", *(f"{growth}× larger" for growth in GROWTHS)]
    note = (
        "Not certified. It assumes that new pictures resemble these and have as many copies each, "
        "so that false pairs grow with the square of the library, and true pairs in step with it. "
        "False pairs within bursts grow more slowly, so it is pessimistic where they dominate."
    )
    return Table("Precision as the library grows", columns, rows, th, note)
