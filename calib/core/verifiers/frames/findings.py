"""What each way of comparing two videos finds of them, and what is left once that is confirmed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Mask, Numbers
from calib.core.metrics.scale import Scale
from calib.core.metrics.videos import FrameHashes, loosest_th
from calib.core.verifiers.frames.aligned import Aligned, Distances, Timing
from calib.core.verifiers.frames.confirmation import Confirmation
from calib.core.verifiers.frames.kernels import UNMATCHED
from calib.core.verifiers.frames.overlay import Clip
from calib.core.verifiers.frames.placement import Placement, placed_by_hashes, placed_by_timing

# Where little moves, any tempo fits, so another than the files' own must find this much more.
_CLEARLY_BETTER = 0.3
# Whole frames that find this share of a video, at half the usual th, leave nothing to align.
_NEARLY_ALL = 0.9


class Finding(NamedTuple):
    """Some `frames` of each of two videos, and the distance from each to the other video.

    They were sampled at those `tempos`, and are `upright` unless a transform was applied. Frames
    that were aligned have a `timing`.
    """

    frames: Sequence[FrameHashes]
    distances: Sequence[Distances]
    tempos: Sequence[int] = (1, 1)
    upright: bool = True
    timing: Timing | None = None

    @classmethod
    def of(cls, frames: Sequence[FrameHashes], aligned: Aligned) -> "Finding":
        return cls(frames, aligned.distances, timing=aligned.timing)

    @property
    def is_retimed(self) -> bool:
        return max(self.tempos) > 1

    def reversed(self) -> "Finding":
        return self._replace(
            frames=self.frames[::-1],
            distances=self.distances[::-1],
            tempos=self.tempos[::-1],
            timing=self.timing and self.timing.reversed(),
        )

    def shares(self, ths: Sequence[int]) -> Floats:
        """The share of each side that is found, as `[side, t]`."""
        return np.array([(each[:, None] <= ths).mean(axis=0) for each in self.distances])

    def placement(self, *, bits: int) -> Placement:
        th = loosest_th(bits)
        found = [distances <= th for distances in self.distances]
        if self.timing is None:
            return placed_by_hashes(self.frames, self.tempos, found, th=th, bits=bits)
        times = [frames["time"].astype(float) for frames in self.frames]
        return placed_by_timing(self.timing, times, found)


def best_of(findings: Sequence[Finding], *, bits: int) -> Finding:
    """The one that finds most at the loosest setting. Of equals, the first that was aligned."""

    def merit(finding: Finding) -> tuple[float, bool]:
        found = finding.shares([loosest_th(bits)]).sum() - _CLEARLY_BETTER * finding.is_retimed
        return found, finding.timing is not None

    return max(findings, key=merit)


def confirmed(
    by_hashes: Sequence[Finding], first: Clip, second: Clip, *, aligns: bool, bits: int
) -> list[Finding]:
    """The findings less what pixels or sound refute, and if it `aligns`, what patches find."""
    # In a fixed order, so that a pair is judged alike both ways round.
    if _precedence(first) > _precedence(second):
        turned = [finding.reversed() for finding in by_hashes]
        findings = confirmed(turned, second, first, aligns=aligns, bits=bits)
        return [finding.reversed() for finding in findings]
    confirmation = Confirmation(first, second, bits=bits)
    upright = first.frames, second.frames
    findings = list(by_hashes)
    th = loosest_th(bits)
    is_upright = best_of(findings, bits=bits).upright
    at_own_speed = [finding for finding in findings if not finding.is_retimed]
    found = _found_in_any(at_own_speed, upright, th=th)
    if confirmation.is_other_take(found[0], is_upright=is_upright):
        # The pixels cannot be compared at a far other tempo, where the motion check is stricter.
        every = [np.ones(frames.size, np.bool_) for frames in upright]
        findings = [f if f.is_retimed else _without(f, upright, every) for f in findings]
    found = _found_in_any(findings, upright, th=th)
    if any(map(np.any, found)):
        refuted = confirmation.refuted(found, is_upright=is_upright)
        if any(map(np.any, refuted)):
            findings = [_without(finding, upright, refuted) for finding in findings]
    strict = Scale(bits).customary // 2
    is_settled = max(finding.shares([strict]).max() for finding in findings) >= _NEARLY_ALL
    if aligns and not is_settled and (aligned := confirmation.aligned()):
        findings.append(Finding.of(upright, aligned))
    return findings


def _precedence(clip: Clip) -> tuple[float, bytes]:
    return clip.frames["time"][-1], clip.keys.tobytes()


def _found_in_any(
    findings: Sequence[Finding], upright: Sequence[FrameHashes], *, th: int
) -> list[Mask]:
    """The `upright` frames of each video at whose time any of the findings has one."""
    found = [np.zeros(frames.size, np.bool_) for frames in upright]
    for finding in findings:
        for side, distances in enumerate(finding.distances):
            if (is_found := distances <= th).any():
                found[side] |= is_found[_closest(upright[side], among=finding.frames[side])]
    return found


def _without(finding: Finding, upright: Sequence[FrameHashes], refuted: Sequence[Mask]) -> Finding:
    """The finding, less its frames at the times of the `refuted` ones among the `upright`."""
    distances = []
    for side, frames in enumerate(finding.frames):
        is_refuted = refuted[side][_closest(frames, among=upright[side])]
        distances.append(np.where(is_refuted, UNMATCHED, finding.distances[side]))
    return finding._replace(distances=distances)


def _closest(frames: FrameHashes, *, among: FrameHashes) -> Numbers:
    """For each of the frames, the row of the one that is closest in time."""
    places = np.interp(frames["time"], among["time"], np.arange(among.size))
    return np.asarray(places.round(), np.int64)
