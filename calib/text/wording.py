"""Puts figures into the words and tables that the terminal, notebooks and the report all show."""

import html
import math
import re
from dataclasses import dataclass

from calib.stats.estimates import Curve, Estimate

LABELLED_SCOPE = "these pairs, not the library"
LIBRARY_SCOPE = "the whole library"
TOO_FEW = "too few labels"
NO_HASH = "one is flat, and has no hash"


@dataclass(frozen=True)
class Table:
    """`chosen` is the first cell of the row to stress, if any."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    chosen: str | None
    note: str = ""

    def is_chosen(self, row: list[str]) -> bool:
        return row[0] == self.chosen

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


def verdict_html(summary: str, *more: str) -> str:
    rest = "".join(f"<p>{prose_html(text)}</p>" for text in more)
    return f"<p><b>{html.escape(summary)}</b></p>{rest}"


def share_text(share: float) -> str:
    """Rounded down, so that a near miss never reads as a cutoff or a target."""
    return f"{math.floor(100 * share + 1e-9) / 100:.2f}"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent_up(share: float) -> str:
    return f"{math.ceil(100 * share - 1e-9)}%"


def percent_range(low: float, high: float) -> str:
    """Rounded outward."""
    return f"{math.floor(100 * low + 1e-9)}% to {percent_up(high)}"


def rate_text(rate: Estimate, setting: int, *, counted: bool = False, vague: str = TOO_FEW) -> str:
    """Such as "0.98 (0.95–1.00)", bounds rounded outward. A `counted` rate is always shown."""
    value, low, high = rate.value[setting], rate.low[setting], rate.high[setting]
    if math.isnan(low):
        return "–"
    if low == high and not math.isnan(value):
        return f"{value:.3f} (exact)"
    bounds = f"{share_text(low)}–{math.ceil(100 * high - 1e-9) / 100:.2f}"
    # A third digit keeps "nearly all" from reading as "all".
    digits = 3 if 0 < min(value, 1 - value) < 0.005 else 2
    shown = f"{value:.{digits}f}" if counted or rate.useful[setting] else vague
    return f"{shown} ({bounds})"


def caveat(rates: Curve, setting: int, *, counted: bool) -> str | None:
    """Why a setting's rate is unknown, or not to be relied on. `counted` rates have no radius."""
    if not rates.pairs[setting]:
        return "no pairs match"
    if math.isnan(rates.recall.high[setting]):
        return "there are no duplicates to recall"
    useful = {"precision": rates.precision.useful[setting], "recall": rates.recall.useful[setting]}
    vague = " and ".join(name for name in useful if not useful[name])
    if vague:
        return f"{TOO_FEW} for {vague}"
    everything = not counted and rates.pairs[setting] == rates.pairs[rates.loosest]
    return "recall is 1 by definition" if everything else None
