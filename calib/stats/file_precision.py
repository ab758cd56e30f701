"""Precision for files: the share of those put under a representative that are copies of it."""

from typing import NamedTuple

import numpy as np

from calib.stats.estimates import Curve, Estimate, Rates, estimate_share
from calib.stats.sampling import Sample
from calib.stats.verdict import Verdict

# With more matches than this, a setting that is far from any target is not worth grouping.
_ALWAYS_GROUPED = 20_000


class FileRates(NamedTuple):
    """Index is the setting. `files` are put under a representative; NaN if not worked out."""

    files: Rates
    precision: Estimate


class FilePrecision:
    """Works each setting out when it is first asked for, since that takes a grouping.

    `candidates` are the settings that could be certified.
    """

    def __init__(self, sample: Sample) -> None:
        candidates = sample.bottom_k.strata.candidates
        self.sample, self.candidates = sample, candidates[sample.most_links[candidates] > 0]
        self._figures = np.full((4, len(sample.bottom_k.strata.grid.settings)), np.nan)

    def at(self, *settings: int) -> FileRates:
        """Known at least for `settings`."""
        for setting in settings:
            if np.isnan(self._figures[0, setting]):
                self._figures[:, setting] = self._measure(setting)
        files, *precision = self._figures.copy()
        return FileRates(files, Estimate(*precision))

    def along(self, curve: Curve) -> FileRates:
        """Known for every setting that is in the running, or is quick to group."""
        wanted = (curve.pairs <= _ALWAYS_GROUPED) | (curve.precision.value >= 0.8)
        return self.at(*np.flatnonzero(wanted).tolist())

    def _measure(self, setting: int) -> tuple[float, ...]:
        if not self.sample.bottom_k.strata.pairs[setting]:
            return 0, np.nan, np.nan, np.nan
        if not self.sample.most_links[setting]:
            return (np.nan,) * 4
        links = self.sample.along_links(setting)
        run = links.verdicts[: links.run]
        same = np.count_nonzero(run == Verdict.SAME)
        rates = estimate_share(links.size, answers=run.size, same=int(same))
        at_most = 1 - self.sample.count_false_links(setting) / max(links.size, 1)
        return links.size, *np.minimum(rates, at_most)
