"""Charts in plain ASCII, which every terminal and log can show."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from calib.app.cli.output import aligned

if TYPE_CHECKING:
    from calib.calibration.tuning.result import Tuning
    from calib.core.metrics.scale import Scale
    from calib.stats.estimates import Estimate

_LONGEST_BAR, _RATE_STEPS = 36, 30


def histogram(found: dict[str, Any], scale: "Scale") -> list[str]:
    """From `Histogram.to_dict`."""
    from calib.plots.charts import in_bars

    counts = dict(enumerate(found["counts"]))
    if scale.quantity:
        bins = dict(zip(*in_bars(found["counts"], 2 * scale.step), strict=True))
        return _bars((f"{scale.unit.capitalize()}, up to", "Pairs"), bins)
    tenths = {f"{k / 10:.1f}": count for k, count in enumerate(found.get("similarities", ()))}
    header = "Bits", "Pairs" + " of frames" * bool(tenths)
    lines = _bars(header, counts, found["valley"], found["exact_within"])
    return lines + (_bars(("Similarity from", "Pairs of videos"), tenths) if tenths else [])


def _bars(
    header: tuple[str, str],
    bins: Mapping[Any, int],
    valley: int | None = None,
    exact_within: int | None = None,
) -> list[str]:
    """Empty bins are left out, unless the valley lies there. Sampled counts get a ~."""
    shown = {name: count for name, count in bins.items() if count or name == valley}
    scale = (_LONGEST_BAR - 1) / math.log10(max(10, *bins.values()))
    sampled = [] if exact_within is None else list(bins)[exact_within + 1 :]
    rows = [(str(name), f"{'~' * (name in sampled)}{n:,}") for name, n in shown.items()]
    numbers = aligned([header, *rows])
    bars = ["(log scale)"] + [
        "#" * (count and 1 + round(scale * math.log10(count))) + "  <- valley" * (name == valley)
        for name, count in shown.items()
    ]
    return [*map("  ".join, zip(numbers, bars, strict=True)), ""]


def rates(tuning: "Tuning") -> Iterator[str]:
    """Precision and recall as th rises; if there are cutoffs, at one of them."""
    from calib.calibration.tuning.tables import steps

    curve, grid = tuning.rates, tuning.rates.grid
    line = tuning.shown_setting // len(grid.ths)
    chosen = [] if tuning.setting is None else [tuning.setting]
    if not (rows := sorted({*steps(curve, line), *chosen})):
        return
    names = (f"0{name:^{_RATE_STEPS - 1}}1" for name in ("Precision", "Recall"))
    yield f"{'th':>5}   {'    '.join(names)}"
    for row in rows:
        name = "* " * (row == tuning.setting) + str(grid.settings[row].th)
        both = (_interval(rate, row, tuning.labelled) for rate in (curve.precision, curve.recall))
        yield f"{name:>5}  {'  '.join(both)}"
    cutoff = f" At cutoff={grid.cutoffs[line]:g}." if grid.cutoffs else ""
    yield from (f"o is the estimate, and = its 95% interval.{cutoff}", "")


def _interval(rate: "Estimate", row: int, counted: bool) -> str:
    cells = ["."] * (_RATE_STEPS + 1)
    if not math.isnan(rate.low[row]):
        low, high = (round(_RATE_STEPS * bound[row]) for bound in (rate.low, rate.high))
        cells[low : high + 1] = "=" * (high + 1 - low)
        if rate.useful[row] or counted:
            cells[round(_RATE_STEPS * rate.value[row])] = "o"
    return f"|{''.join(cells)}|"
