"""A sweep as a table. The docstring of `Tuning` explains its columns."""

from __future__ import annotations

from calib.calibration.rates import caveat
from calib.core.deferred import pd
from calib.stats.estimates import Curve
from calib.stats.file_precision import FileRates
from calib.stats.group_statistics import GroupStatistics


def curve_table(
    rates: Curve, groups: GroupStatistics | None, by_file: FileRates | None, *, counted: bool
) -> pd.DataFrame:
    """One row for each setting. `counted` rates are of the labelled pairs, which have no groups."""
    counts = rates.grid.columns | {"pairs": rates.pairs, "labels": rates.labels}
    frame = pd.DataFrame({**counts, **rates.columns()})
    frame["known_misses"] = rates.known_misses
    frame["caveat"] = [caveat(rates, setting, counted=counted) for setting in frame.index]
    if groups is None or by_file is None:
        return frame
    frame = frame.assign(
        pairs_with_copies=groups.pairs_with_copies,
        files_grouped=pd.Series(by_file.files).astype("Int64"),
        **by_file.precision.columns("file_precision"),
    )
    frame["files_flagged"], frame["largest_group"] = groups.files_flagged, groups.largest_group
    if groups.files_matched is not None:
        frame["files_matched"] = groups.files_matched
    columns = ["group_share", *(f"{name}_without_group" for name in rates.at(0))]
    rest = {
        setting: [group.share, *group.rates.at(setting).values()]
        for setting, group in groups.without_group.items()
    }
    return frame.join(pd.DataFrame(list(rest.values()), list(rest), columns, dtype=float))
