"""The files that each setting flags, and its figures without a dominant group."""

from dataclasses import dataclass, replace

import numpy as np

from calib.core.arrays import Numbers
from calib.stats.estimates import Curve, LabelledSame, estimate
from calib.stats.far_sample import FarSample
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

    `pairs_with_copies` counts the pairs of files, so byte-identical ones too. Between two folders,
    `files_matched` counts the files of the second that have a match in the first.
    """

    pairs_with_copies: Numbers
    files_flagged: Numbers
    largest_group: Numbers
    without_group: dict[int, WithoutGroup]
    files_matched: Numbers | None = None


def group_statistics(
    sample: Sample,
    frame: SamplingFrame,
    *,
    flat_copies: list[int],
    known: LabelledSame | None = None,
    far: FarSample | None = None,
) -> GroupStatistics:
    """Works out how each setting groups the files of a frame.

    `flat_copies` are the sizes of the sets of identical flat files, which always match.
    """
    components = frame.components
    without = {
        setting: WithoutGroup(
            int(frame.files[group.members].sum()),
            group.share,
            estimate(
                sample,
                counts=group.counts_without,
                without=group.members,
                only=setting,
                known=known,
                far=far,
            ).reported(),
        )
        for setting, group in components.dominant.items()
    }
    largest = np.maximum(components.largest, max(flat_copies, default=0))
    copies = np.array([*frame.files[frame.files > 1], *flat_copies], np.int64)
    pairs = frame.weighted_pairs(frame.files) if copies.size else frame.strata.pairs
    return GroupStatistics(
        pairs_with_copies=pairs + copies @ (copies - 1) // 2,
        files_flagged=components.flagged + sum(flat_copies),
        largest_group=largest,
        without_group=without,
    )


def between_folders(
    statistics: GroupStatistics, frame: SamplingFrame, files: Numbers, flat: Numbers
) -> GroupStatistics:
    """Recounts the statistics for two folders, where copies under one folder are no match.

    `files[side, item]` counts an item's files, and `flat` does so for contents without a hash.
    """
    on_both_sides = files.all(axis=0)
    flat = flat[:, flat.all(axis=0)]
    pairs = frame.weighted_pairs(files.sum(axis=0)) - sum(map(frame.weighted_pairs, files))
    figures = []
    for groups in frame.components.groups:
        matched = (np.bincount(groups)[groups] > 1) | on_both_sides
        sizes = np.bincount(groups, files.sum(axis=0) * matched).astype(np.int64)
        figures.append((sizes.sum(), sizes.max(), files[1] @ matched))
    flagged, largest, found = np.transpose(figures)
    return replace(
        statistics,
        pairs_with_copies=pairs + files[0] @ files[1] + flat[0] @ flat[1],
        files_flagged=flagged + flat.sum(),
        largest_group=np.maximum(largest, flat.sum(axis=0).max(initial=0)),
        files_matched=found + flat[1].sum(),
    )
