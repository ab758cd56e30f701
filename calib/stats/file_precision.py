"""Precision for files: the share of those put under a representative that are copies of it."""

from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats
from calib.stats.estimates import Curve, Estimate, estimate_share
from calib.stats.sampling import Sample
from calib.stats.verdict import Verdict

# With more matches than this, a setting that is far from any target is not worth grouping.
_ALWAYS_GROUPED = 20_000


class FileRates(NamedTuple):
    """For each setting, the `files` that it puts under a representative, and their precision.

    Both are NaN for a setting that was not worked out.
    """

    files: Floats
    precision: Estimate


class FilePrecision:
    """Estimates a sample's precision for files.

    A setting is worked out when it is first asked for, since that takes a grouping. `candidates`
    are the settings that could be certified.
    """

    def __init__(self, sample: Sample) -> None:
        candidates = sample.bottom_k.strata.candidates
        self.sample = sample
        self.candidates = candidates[sample.most_links[candidates] > 0]
        self._figures = np.full((4, len(sample.bottom_k.strata.grid.settings)), np.nan)

    def at(self, *settings: int) -> FileRates:
        """The rates, worked out at least for `settings`."""
        for setting in settings:
            if np.isnan(self._figures[0, setting]):
                self._figures[:, setting] = self._measure(setting)
        files, *precision = self._figures.copy()
        return FileRates(files, Estimate(*precision))

    def along(self, curve: Curve) -> FileRates:
        """The rates, worked out for each setting that looks precise or is quick to group."""
        wanted = (curve.pairs <= _ALWAYS_GROUPED) | (curve.precision.value >= 0.8)
        return self.at(*np.flatnonzero(wanted).tolist())

    def _measure(self, setting: int) -> tuple[float, ...]:
        """A setting's links, their precision, and the two ends of its interval."""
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
