"""The files that each setting flags, and its figures without a dominant group."""

from dataclasses import dataclass

import numpy as np

from calib.search.grid import Numbers
from calib.stats.estimates import Curve, estimate
from calib.stats.sampling import Sample
from calib.stats.sampling_frame import SamplingFrame


@dataclass(frozen=True, eq=False)
class WithoutGroup:
    """One setting's figures after leaving out the group that supplies `share` of its matches."""

    files: int
    share: float
    rates: Curve


@dataclass(frozen=True, eq=False)
class GroupStatistics:
    """How the matches spread over the library's files. Index and key are the setting.

    `pairs_with_copies` counts the pairs of files, so byte-identical ones too.
    """

    pairs_with_copies: Numbers
    files_flagged: Numbers
    largest_group: Numbers
    without_group: dict[int, WithoutGroup]


def group_statistics(
    sample: Sample, frame: SamplingFrame, *, flat_copies: list[int]
) -> GroupStatistics:
    """`flat_copies` are the sizes of the sets of identical flat files, which always match."""
    components = frame.components
    without = {
        setting: WithoutGroup(
            int(frame.files[group.members].sum()),
            group.share,
            estimate(sample, counts=group.counts_without, without=group.members, only=setting),
        )
        for setting, group in components.dominant.items()
    }
    largest = np.maximum(components.largest, max(flat_copies, default=0))
    copies = np.array([*frame.files[frame.files > 1], *flat_copies], np.int64)
    pairs = frame.weighted_pairs(frame.files) if copies.size else frame.strata.pairs
    return GroupStatistics(
        pairs + copies @ (copies - 1) // 2, components.flagged + sum(flat_copies), largest, without
    )
