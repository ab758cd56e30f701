"""Finds the "different" answers that may be slips, and that stand in a certificate's way.

Each is asked about once more at most. docs/method.md says why that keeps the guarantee.
"""

import numpy as np

from calib.stats.certify import valley
from calib.stats.sampling import Items, Sample
from calib.stats.verdict import Verdict

# Slips can explain this share of a stratum's answers, and two more where it should be clean.
_MOST_SLIPS, _BAD_LUCK = 0.2, 2


class Doubts:
    """`hoped` is the sample as it would be if every answer that could be a slip were one."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self.hoped = sample, sample
        self._strata: dict[Items, int] = {}
        self._links: set[Items] = set()
        if not sample.unconfirmed:
            return
        bottom_k, strata = sample.bottom_k, sample.bottom_k.strata
        asked, same = (strata.allocations @ tally for tally in sample.tally())
        clean = strata.allocations @ strata.covers[max((valley(strata) or 0) - 1, 0)]
        plausible = asked - same <= _MOST_SLIPS * asked + _BAD_LUCK * clean
        rows = np.flatnonzero(sample.verdicts == Verdict.DIFFERENT.value)
        pairs = [(i, j) for i, j in np.sort(bottom_k.pairs[rows, :2]).tolist()]
        for row in np.flatnonzero(plausible[strata.allocation[bottom_k.stratum[rows]]]).tolist():
            if pairs[row] in sample.unconfirmed:
                self._strata[pairs[row]] = int(bottom_k.stratum[rows[row]])
        links = sample.unconfirmed.difference(pairs)
        false = sum(verdict > Verdict.SAME for verdict in sample.link_verdicts.values())
        if false <= _MOST_SLIPS * len(sample.link_verdicts) + _BAD_LUCK:
            self._links = links
        if self:
            self.hoped = sample.copy()
            self.hoped.revise(self._links.union(self._strata), Verdict.SAME)

    def __bool__(self) -> bool:
        return bool(self._strata or self._links)

    def against(self, candidate: int) -> list[Items]:
        """Those that count against that candidate, the closest pairs first."""
        strata = self._sample.bottom_k.strata
        found = [
            items for items, stratum in self._strata.items() if strata.covers[candidate, stratum]
        ]
        if self._links:
            links = self._sample.false_links(int(strata.candidates[candidate]))
            found += [items for items in links if items in self._links]
        return found
