"""Finds the "different" answers that may be slips, and that stand in a certificate's way.

Each is asked about once more at most. docs/method.md says why that keeps the guarantee.
"""

import numpy as np

from calib.core.arrays import Mask
from calib.stats.certify import valley
from calib.stats.sampling import Items, Sample
from calib.stats.verdict import Verdict

# Slips can explain this share of a stratum's answers, and two more where it should be clean.
_MOST_SLIPS = 0.2
_BAD_LUCK = 2


class Doubts:
    """A sample's answers that could be slips. It is false if there are none.

    `hoped` is the sample as it would be if every one of them were a slip.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._stratum_of: dict[Items, int] = {}
        self._links: set[Items] = set()
        self.hoped = sample
        bottom_k = sample.bottom_k
        # Where a verifier rejects every pair, there is no certificate for a slip to block.
        if not (sample.unconfirmed and bottom_k.strata.candidates.size):
            return
        rows = np.flatnonzero(sample.verdicts == Verdict.DIFFERENT.value)
        different = {bottom_k.items(row): int(bottom_k.stratum[row]) for row in rows.tolist()}
        explained = _slips_explain_strata(sample)
        for items, stratum in different.items():
            if explained[stratum] and items in sample.unconfirmed:
                self._stratum_of[items] = stratum
        if _slips_explain_links(sample):
            self._links = sample.unconfirmed.difference(different)
        if self:
            self.hoped = sample.copy()
            self.hoped.revise(self._links.union(self._stratum_of), Verdict.SAME)

    def __bool__(self) -> bool:
        return bool(self._stratum_of or self._links)

    def against(self, candidate: int) -> list[Items]:
        """The doubted answers that count against that candidate, the closest pairs first."""
        strata = self._sample.bottom_k.strata
        covered = strata.covers[candidate]
        found = [items for items, stratum in self._stratum_of.items() if covered[stratum]]
        if self._links:
            links = self._sample.false_links(int(strata.candidates[candidate]))
            found += [items for items in links if items in self._links]
        return found


def _slips_explain_strata(sample: Sample) -> Mask:
    """For each stratum, whether slips could explain the false matches of its allocation group."""
    strata = sample.bottom_k.strata
    asked, same = (strata.allocations @ tally for tally in sample.tally())
    before_valley = max((valley(strata) or 0) - 1, 0)
    should_be_clean = strata.allocations @ strata.covers[before_valley]
    most_slips = _MOST_SLIPS * asked + np.where(should_be_clean, _BAD_LUCK, 0)
    return np.asarray((asked - same <= most_slips)[strata.allocation])


def _slips_explain_links(sample: Sample) -> bool:
    false = sum(verdict > Verdict.SAME for verdict in sample.link_verdicts.values())
    return false <= _MOST_SLIPS * len(sample.link_verdicts) + _BAD_LUCK
