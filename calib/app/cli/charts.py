"""Charts in plain ASCII, which every terminal and log can show."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from calib.app.cli.output import aligned

if TYPE_CHECKING:
    from calib.calibration.tuning.result import Tuning
    from calib.core.metrics.scale import Scale
    from calib.stats.estimates import Estimate

_LONGEST_BAR = 36
_RATE_STEPS = 30


def histogram(document: dict[str, Any], scale: "Scale") -> list[str]:
    """The lines of a histogram, from what `Histogram.to_dict` gives."""
    from calib.plots.charts import in_bars

    if scale.quantity:
        ends, counts = in_bars(document["counts"], 2 * scale.step)
        header = f"{scale.unit.capitalize()}, up to", "Pairs"
        return _bars(header, dict(zip(ends, counts, strict=True)))
    similarities = document.get("similarities", ())
    lines = _bars(
        ("Bits", "Pairs of frames" if similarities else "Pairs"),
        dict(enumerate(document["counts"])),
        valley=document["valley"],
        exact_within=document["exact_within"],
    )
    if similarities:
        tenths = {f"{tenth / 10:.1f}": count for tenth, count in enumerate(similarities)}
        lines += _bars(("Similarity from", "Pairs of videos"), tenths)
    return lines


def _bars(
    header: tuple[str, str],
    bins: Mapping[Any, int],
    *,
    valley: int | None = None,
    exact_within: int | None = None,
) -> list[str]:
    """A line for each bin, with its count and a bar on a log scale.

    Empty bins are left out, unless the valley lies there. Sampled counts get a ~.
    """
    marks_per_decade = (_LONGEST_BAR - 1) / math.log10(max(10, *bins.values()))
    sampled = [] if exact_within is None else list(bins)[exact_within + 1 :]
    rows = [header]
    bars = ["(log scale)"]
    for name, count in bins.items():
        if not count and name != valley:
            continue
        rows.append((str(name), f"~{count:,}" if name in sampled else f"{count:,}"))
        length = 1 + round(marks_per_decade * math.log10(count)) if count else 0
        bars.append("#" * length + ("  <- valley" if name == valley else ""))
    return [*(f"{row}  {bar}" for row, bar in zip(aligned(rows), bars, strict=True)), ""]


def rates(tuning: "Tuning") -> Iterator[str]:
    """The lines that draw precision and recall as th rises, at one cutoff if there are any."""
    from calib.calibration.wording.tables import steps

    curve = tuning.rates
    grid = curve.grid
    cutoff_place = tuning.shown_setting // len(grid.ths)
    settings = set(steps(curve, cutoff_place))
    if tuning.setting is not None:
        settings.add(tuning.setting)
    if not settings:
        return
    axes = (f"0{name:^{_RATE_STEPS - 1}}1" for name in ("Precision", "Recall"))
    yield f"{'th':>5}   {'    '.join(axes)}"
    for setting in sorted(settings):
        th = grid.settings[setting].th
        name = f"* {th}" if setting == tuning.setting else str(th)
        precision = _interval(curve.precision, setting, counted=tuning.labelled)
        recall = _interval(curve.recall, setting, counted=tuning.labelled)
        yield f"{name:>5}  {precision}  {recall}"
    cutoff = f" At cutoff={grid.cutoffs[cutoff_place]:g}." if grid.cutoffs else ""
    yield f"o is the estimate, and = its 95% interval.{cutoff}"
    yield ""


def _interval(rate: "Estimate", setting: int, *, counted: bool) -> str:
    """One rate on a line from 0 to 1. A vague estimate is left out, unless it was `counted`."""
    cells = ["."] * (_RATE_STEPS + 1)
    if not math.isnan(rate.low[setting]):
        low = round(_RATE_STEPS * rate.low[setting])
        high = round(_RATE_STEPS * rate.high[setting])
        cells[low : high + 1] = "=" * (high + 1 - low)
        if rate.useful[setting] or counted:
            cells[round(_RATE_STEPS * rate.value[setting])] = "o"
    return f"|{''.join(cells)}|"
