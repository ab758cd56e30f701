"""Which stretch of one video is which stretch of another."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from calib.core.arrays import Floats, Mask
from calib.core.metrics.videos import MOTION_BITS, FrameHashes
from calib.core.verifiers.frames.aligned import Timing
from calib.text.wording import clock

_STEP_SECONDS = 0.5
_PROBES = 200
# The first of equals wins, so the plainest come first.
_FACTORS = (1, 3 / 4, 5 / 4, 3 / 2, 5 / 6, 7 / 8, 9 / 8, 11 / 8, 2 / 3)
# A stretch goes on across so many frames that are not found.
_BRIDGED = 3


class Offset(NamedTuple):
    """The `seconds` to add to a time in one video to reach the same moment in another."""

    seconds: float
    score: float


class SharedStretch(NamedTuple):
    """The seconds from `a_start` to `a_end` of one video are those from `b_start` to `b_end`."""

    a_start: float
    a_end: float
    b_start: float
    b_end: float

    def words(self, a: str = "the first", b: str = "the second") -> str:
        a_start, a_end, b_start, b_end = map(clock, self)
        return f"{a_start}–{a_end} of {a} is {b_start}–{b_end} of {b}"


class Placement(NamedTuple):
    """How two videos lie in time. Each has frames at `times`, which are `found` in the other.

    The first one's frames are `in_step` if they are found just where the `timing` puts them.
    """

    timing: Timing
    times: Sequence[Floats]
    found: Sequence[Mask]
    in_step: Mask

    def stretch(self, seconds: Sequence[float | None]) -> SharedStretch | None:
        """The longest stretch that they share, given their lengths as far as those are known."""
        rows = np.flatnonzero(self.in_step)
        if not rows.size:
            return None
        run = max(np.split(rows, np.flatnonzero(np.diff(rows) > _BRIDGED + 1) + 1), key=len)
        times = self.times[0]
        a_length, b_length = (
            length or each[-1] + _step_of(each) / 2
            for length, each in zip(seconds, self.times, strict=True)
        )
        # It lies where both play, and reaches either end of that if its frames come close.
        b_opens, b_closes = self.timing.reversed().at(np.array([0, b_length]))
        opens, closes = max(b_opens, 0), min(b_closes, a_length)
        step = _step_of(times) if times.size > 1 else math.inf
        start = opens if times[run[0]] - opens <= 2 * step else times[run[0]] - step / 2
        end = closes if closes - times[run[-1]] <= 2 * step else times[run[-1]] + step / 2
        if end <= start:
            return None
        ends = np.array([start, end])
        return SharedStretch(*np.append(ends, self.timing.at(ends)).round(1).clip(0).tolist())


def _step_of(times: Floats) -> float:
    return float(np.median(np.diff(times))) if times.size > 1 else 2 * float(times[0])


def placed_by_timing(timing: Timing, times: Sequence[Floats], found: Sequence[Mask]) -> Placement:
    """Place two videos whose timing is known."""
    moments = timing.at(times[0])
    places = np.interp(moments, times[1], np.arange(times[1].size)).round().astype(int)
    is_playing = abs(times[1][places] - moments) <= _step_of(times[1])
    return Placement(timing, times, found, in_step=found[0] & is_playing & found[1][places])


def placed_by_hashes(
    frames: Sequence[FrameHashes],
    tempos: Sequence[int],
    found: Sequence[Mask],
    *,
    th: int,
    bits: int,
) -> Placement:
    """Place two videos by their `frames`, which were sampled at those `tempos`.

    The true tempo may lie between two that are stored, so one above 1 is tried at several factors.
    """
    fits = {}
    for factor in _FACTORS if max(tempos) > 1 else [1]:
        first, second = (max(tempo * factor, 1) if tempo > 1 else 1 for tempo in tempos)
        played = _sped_up(frames[0], first), _sped_up(frames[1], second)
        fits[first, second] = best_offset(*played, bits=bits)
    first, second = max(fits, key=lambda tried: fits[tried].score)
    timing = Timing(second * fits[first, second].seconds, second / first)
    times = [each["time"].astype(float) for each in frames]
    places = np.interp(timing.at(times[0]), times[1], np.arange(times[1].size))
    around = frames[1]["hash"][np.array([np.floor(places), np.ceil(places)], int)]
    apart = np.bitwise_count(around ^ frames[0]["hash"]).sum(axis=2).min(axis=0)
    # A frame may be found elsewhere than the timing puts it, as when scenes are in another order.
    placement = placed_by_timing(timing, times, found)
    return placement._replace(in_step=placement.in_step & (apart <= th))


def _sped_up(frames: FrameHashes, tempo: float) -> FrameHashes:
    played = frames.copy()
    played["time"] /= tempo
    return played


def best_offset(first: FrameHashes, second: FrameHashes, *, bits: int) -> Offset:
    """Find the offset that most pairs of like frames agree on."""
    if len(first) > len(second):
        back = best_offset(second, first, bits=bits)
        return back._replace(seconds=-back.seconds)
    probes = first[:: math.ceil(len(first) / _PROBES)]
    apart = np.zeros((len(probes), len(second)))
    for ours, theirs in zip(probes["hash"].T, second["hash"].T, strict=True):
        apart += np.bitwise_count(ours[:, None] ^ theirs) / bits
    if "motion" in (first.dtype.names or ()):
        ours, theirs = (each["motion"].copy().view(np.uint64).T for each in (probes, second))
        words = (
            np.bitwise_count(a[0][:, None] ^ b[:, None]) for a, b in zip(ours, theirs, strict=True)
        )
        apart += np.sum(list(words), axis=0, dtype=np.uint16).min(axis=0) / MOTION_BITS
    steps = np.round((second["time"] - probes["time"][:, None]) / _STEP_SECONDS)
    steps, index = np.unique(steps.ravel(), return_inverse=True)
    # Only the closest frames count for much: from a fixed camera, all are fairly close.
    score = np.bincount(index, np.exp(-16 * apart).ravel())
    best = steps[score >= 0.999 * score.max()]
    return Offset(float(best[np.argmin(abs(best))]) * _STEP_SECONDS, float(score.max()))
