"""The files that each setting flags, and its figures without a dominant group."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from calib.calibration.estimates import Curve, estimate
from calib.calibration.sampling import Sample
from calib.calibration.survey import Survey


@dataclass(frozen=True, eq=False)
class WithoutGroup:
    """One setting's figures after leaving out the group that supplies `share` of its matches."""

    files: int
    share: float
    rates: Curve


@dataclass(frozen=True, eq=False)
class Spread:
    """How the matches spread over the library's files. Index and key are the setting.

    `pairs_with_copies` counts the pairs of files, so byte-identical ones too.
    """

    pairs_with_copies: NDArray[np.int64]
    files_flagged: NDArray[np.int64]
    largest_group: NDArray[np.int64]
    without_group: dict[int, WithoutGroup]


def measure_spread(sample: Sample, survey: Survey, *, flat_copies: list[int]) -> Spread:
    """`flat_copies` are the sizes of the sets of identical flat files, which always match."""
    chains = survey.chains
    without = {
        setting: WithoutGroup(
            int(survey.files[group.members].sum()),
            group.share,
            estimate(sample, counts=group.counts_without, without=group.members, only=setting),
        )
        for setting, group in chains.dominant.items()
    }
    largest = np.maximum(chains.largest, max(flat_copies, default=0))
    copies = np.array([*survey.files[survey.files > 1], *flat_copies], np.int64)
    pairs = survey.weighted_pairs(survey.files) if copies.size else survey.strata.pairs
    return Spread(
        pairs + copies @ (copies - 1) // 2, chains.flagged + sum(flat_copies), largest, without
    )
