"""The tables that show a sweep, in the terminal, in notebooks and in the report."""

import math

import numpy as np

from calib.calibration.rates import TOO_FEW, both_rates, rate_text, reaches, rounded
from calib.calibration.searched import Searched
from calib.core.rules.evidence import Scope
from calib.core.rules.target import Target
from calib.stats.estimates import GROWTHS, Curve, Estimate, forecast
from calib.stats.file_precision import FileRates
from calib.stats.group_statistics import GroupStatistics
from calib.text.commands import command
from calib.text.tables import Table

_RATES = ["Pairs", "Precision", "Recall"]
_CELL_WIDTH = 4
_SEARCHED = "the pairs that were searched"
_BRACKETS = "Brackets hold 95% intervals."
_READING = f"{_BRACKETS} A th that is left out matches the same pairs as the last."


def labelled_tables(rates: Curve, chosen: int | None, searched: Searched) -> list[Table]:
    """The sweep of the labelled pairs alone."""
    sweep = _sweep(rates, chosen)
    title = f"Precision and recall: {Scope.LABELLED}"
    rows = [_rates_row(rates, row, counted=True) for row in sweep or _notable(rates, chosen)]
    note = f"{_READING if sweep else _BRACKETS} {searched.footnote}"
    return [_table(rates, chosen, title, _RATES, rows, note)]


def library_tables(
    rates: Curve,
    *,
    by_file: FileRates,
    groups: GroupStatistics,
    chosen: int | None,
    hash_alone: list[Table],
    scope: str,
    searched: Searched,
) -> list[Table]:
    """The sweep, then the recommended and customary settings from three sides.

    Beside a verified rule, the sweep of the `hash_alone` takes the place of the customary settings.
    """
    notable, sweep = _notable(rates, chosen), _sweep(rates, chosen)

    def table(title: str, settings: list[int], note: str) -> Table:
        rows = [
            [
                *_rates_row(rates, setting),
                rate_text(by_file.precision, setting),
                f"{groups.files_flagged[setting]:,}",
                f"{groups.largest_group[setting]:,}",
            ]
            for setting in settings
        ]
        columns = [*_RATES, "File precision", "Flagged", "Largest group"]
        return _table(rates, chosen, title, columns, rows, note)

    limit = (
        "File precision is the share of the files put under a representative that are copies of "
        f"it. Flagged files are those in any match. {searched.footnote}"
    )
    if sweep and not searched.wide:
        limit += f" {command('second-opinion')} looks for some of them."
    reading = _BRACKETS if rates.grid.by_pixels else _READING
    beside = searched.footnote if sweep else f"{_BRACKETS} {limit}"
    tables = [
        table(f"Precision: {scope}. Recall: {_SEARCHED}", sweep, f"{reading} {limit}"),
        *(hash_alone or [table("Beside the customary thresholds", notable, beside)]),
        _without_group(rates, groups, notable, chosen, searched),
        _forecast(rates, notable, chosen),
    ]
    return [table for table in tables if table.rows and rates.pairs.any()]


def hash_alone_table(rates: Curve, chosen: int | None, searched: Searched) -> Table:
    """The sweep of a plain `th`, as the sample of a verified rule estimates it."""
    rows = [_rates_row(rates, row) for row in sorted({*steps(rates), *rates.grid.customary})]
    note = f"Estimated, and not certified. {searched.footnote}"
    return _table(rates, chosen, "The hash alone, without the pixels", _RATES, rows, note)


def grid_tables(
    rates: Curve,
    chosen: int | None,
    scope: str,
    searched: Searched,
    *,
    counted: bool,
    target: Target,
) -> list[Table]:
    """Each rate over `th` and `cutoff`. `counted` rates are about the labelled pairs."""
    grid = rates.grid
    if not (grid.cutoffs and rates.pairs.any()):
        return []
    columns = ["cutoff", *(f"th={th}" for th in grid.ths)]

    def rows(rate: Estimate) -> list[list[str]]:
        cells = [
            f"* {cell}" if setting == chosen else cell
            for setting, cell in enumerate(grid_cells(rate, counted=counted, target=target))
        ]
        lines = np.reshape(cells, grid.shape).tolist()
        return [[f"{c:g}", *line] for c, line in zip(grid.cutoffs, lines, strict=True)][::-1]

    key = f"* is the chosen setting, ? is {TOO_FEW}, and – is nothing to measure."
    return [
        Table(f"Precision: {scope}", columns, rows(rates.precision), None),
        Table(
            f"Recall: {scope if counted else _SEARCHED}",
            columns,
            rows(rates.recall),
            None,
            f"{key} {searched.footnote}",
        ),
    ]


def grid_cells(rate: Estimate, *, counted: bool, target: Target) -> list[str]:
    """Each setting's rate, rounded as in the text. A near miss of the target gets a third digit."""
    floor = target.value if target.is_floor else 0
    falls_short = ~reaches(rate.value, floor)
    cells = []
    for row, value in enumerate(rate.value):
        if math.isnan(rate.low[row]):
            cells.append("–")
        elif math.isnan(value) or not (counted or rate.useful[row]):
            cells.append("?")
        else:
            text = rounded(value)
            if falls_short[row] and float(text) >= floor:
                text = f"{math.floor(1000 * value) / 1000:.3f}"
            cells.append(text if len(text) <= _CELL_WIDTH else text.removeprefix("0"))
    return cells


def steps(rates: Curve, line: int = 0) -> list[int]:
    """The settings that match more than the th before; for videos, at the cutoff `line`."""
    width = len(rates.grid.ths)
    pairs = rates.pairs[line * width : (line + 1) * width]
    return [line * width + int(step) for step in np.flatnonzero(np.diff(pairs, prepend=0))]


def _sweep(rates: Curve, chosen: int | None) -> list[int]:
    """With cutoffs, there are too many settings to list. A verified rule lists one for each."""
    if rates.grid.by_pixels:
        loosest = range(rates.loosest, rates.pairs.size, len(rates.grid.ths))
        others = [
            row for row in loosest if chosen is None or rates.pairs[row] != rates.pairs[chosen]
        ]
        return sorted(others if chosen is None else [*others, chosen], reverse=True)
    return [] if rates.grid.cutoffs else steps(rates)


def _table(
    rates: Curve,
    chosen: int | None,
    title: str,
    columns: list[str],
    rows: list[list[str]],
    note: str,
) -> Table:
    name = None if chosen is None else _name(rates, chosen)
    return Table(title, [", ".join(rates.grid.columns), *columns], rows, name, note)


def _name(rates: Curve, setting: int) -> str:
    return ", ".join(f"{part:g}" for part in rates.grid.settings[setting] if part is not None)


def _notable(rates: Curve, chosen: int | None) -> list[int]:
    customary = [] if rates.grid.by_pixels else rates.grid.customary
    return sorted({*customary, *([] if chosen is None else [chosen])})


def _rates_row(rates: Curve, setting: int, *, counted: bool = False) -> list[str]:
    texts = map(str, both_rates(rates, setting, counted=counted))
    return [_name(rates, setting), f"{rates.pairs[setting]:,}", *texts]


def _without_group(
    rates: Curve,
    groups: GroupStatistics,
    settings: list[int],
    chosen: int | None,
    searched: Searched,
) -> Table:
    rows = [
        [*_rates_row(group.rates, setting), f"{group.files:,}", f"{group.share:.0%}"]
        for setting, group in groups.without_group.items()
        if setting in settings
    ]
    columns = [*_RATES, "Files left out", "Their matches"]
    note = "At these thresholds, one connected group supplies over a quarter of the matches."
    return _table(
        rates, chosen, "Without the dominant group", columns, rows, f"{note} {searched.footnote}"
    )


def _forecast(rates: Curve, settings: list[int], chosen: int | None) -> Table:
    estimates = [rates.precision, *(forecast(rates, growth=growth) for growth in GROWTHS)]
    rows = [
        [_name(rates, setting), *(rate_text(e, setting, vague="too uncertain") for e in estimates)]
        for setting in settings
    ]
    columns = ["Now", *(f"{growth}× larger" for growth in GROWTHS)]
    note = (
        f"Not certified. It assumes that new {rates.grid.noun} resemble these and have as many "
        "copies each, so that false pairs grow with the square of the library, and true pairs in "
        "step with it. False pairs within bursts grow more slowly, so it is pessimistic where "
        "they dominate."
    )
    return _table(rates, chosen, "Precision as the library grows", columns, rows, note)
