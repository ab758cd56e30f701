"""Says how two videos differ."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from calib.cleanup.versions.detail import MUCH_SMALLER, Detail
from calib.cleanup.versions.differences import Aspect, Difference, Relation, ahead_in, swapped
from calib.cleanup.versions.first_pass import FirstPass, may_fit
from calib.cleanup.versions.footage import FOUND, Sample, Search, in_span, matched, search
from calib.cleanup.versions.framing import WHOLE, Window, windows_of
from calib.cleanup.versions.local_changes import View, shows_more
from calib.cleanup.versions.parts.part import lost_its_camera, unshared
from calib.cleanup.versions.recordings import Recording
from calib.cleanup.versions.reels import Reel
from calib.cleanup.versions.remuxes import plays_the_same_picture, plays_the_same_sound
from calib.cleanup.versions.soundtracks import compare_sound
from calib.cleanup.versions.tapes import Tape
from calib.cleanup.versions.timing import Timing
from calib.cleanup.versions.tones import compare_tones

# The correlation from which two frames lie over each other, so that their tones can be compared.
_ALIGNED = 0.9
# Encoders pad and drop a few frames.
_SAME_SECONDS = 0.13
# Where little moves, it is less sure when one video begins in the other.
_SAME_START = 0.3
_SAME_RATE = 1.1
_FEWEST_MOMENTS = 3
# These show which of two videos was made from the other.
_LINEAGE = {Aspect.DETAIL, Aspect.RESAVE, Aspect.ENLARGEMENT}


class _Pass(NamedTuple):
    """The `tapes` of two windows, what a search has `seen` there, and its `follower`."""

    tapes: Sequence[Tape]
    seen: Search
    follower: FirstPass


class _Overlay(NamedTuple):
    """Two videos laid over each other: the `tapes` of their windows, and what was `seen` there.

    `lag` is what to add to a time of the first to get the second's.
    """

    both: Sequence[Recording]
    tapes: Sequence[Tape]
    seen: Search
    lag: float

    def other_span(self, side: int) -> tuple[float, float]:
        """When the other video begins and ends, on the clock of the one on that `side`."""
        begin = self.lag if side else -self.lag
        return begin, begin + self.seen.seconds[1 - side]

    def shared_samples(self, side: int) -> list[Sample]:
        """The samples of one video that lie in the time that both have."""
        return in_span(self.seen.samples[side], self.other_span(side))


def compare_videos(
    first: Reel,
    second: Reel,
    *,
    starts: Sequence[float],
    reach: float,
    report: Callable[[float], None] = lambda share: None,
) -> Relation:
    """How the second video differs from the first, in footage, sound and the rest of its file.

    They begin at `starts` on a common clock, give or take `reach` seconds. `report` is given the
    share that is done of each pass through them.
    """
    reels = first, second
    both = one, other = first.recording, second.recording
    found = [
        *ahead_in(Aspect.RANGE, one.hdr, other.hdr),
        *ahead_in(Aspect.RANGE, one.bits, other.bits),
        *ahead_in(Aspect.RATE, one.rate, other.rate, by=_SAME_RATE),
        *ahead_in(Aspect.TRANSPARENCY, one.transparent, other.transparent),
    ]
    timing = Timing(starts, seconds=[one.seconds, other.seconds], reach=reach)
    if plays_the_same_picture(both, first.alive):
        found += unshared(one.parts, other.parts)
        return Relation.of(found + _in_sound(reels, lag=0, seconds=[one.seconds] * 2))
    (tapes, seen, first_pass), is_stretched = _searched(reels, timing, report)
    if (lag := seen.lag) is None:
        return Relation.of([Difference(Aspect.OTHER)])
    if _is_retimed(both, seen):
        return Relation.of([Difference(Aspect.SPEED)])
    if is_stretched:
        found.append(Difference(Aspect.STRETCH))
    found += unshared(one.parts | seen.parts[0], other.parts | seen.parts[1])
    overlay = _Overlay(both, tapes, seen=seen, lag=lag)
    for side in range(2):
        if _has_extra_footage(overlay, side):
            found.append(Difference(Aspect.FOOTAGE, side))
    sound = _in_sound(reels, lag=lag, seconds=seen.seconds)
    if not _is_aligned(seen):
        return Relation.of([*found, Difference(Aspect.OTHER), *sound])

    def judged_by(samples: Sequence[Sample]) -> Relation:
        picture = found + _in_shared_footage(overlay, samples)
        if _LINEAGE.intersection(aspect for aspect, _ in picture):  # the sound was copied along
            return Relation.of(
                picture + [each for each in sound if each.aspect is not Aspect.DOUBT]
            )
        return Relation.of(picture + sound)

    relation = judged_by(_telling_moments(seen) or seen.spread_samples)
    if not (relation.holds or relation.reversed().holds):
        return relation
    # A file that would be spare gets a close look, which is too slow for all.
    copy = int(relation.holds)
    if both[1 - copy].packets.holds(both[copy].packets):
        return relation
    if _copy_shows_more(overlay, copy, first_pass, alive=first.alive, report=report):
        return Relation.of([*relation.differences, Difference(Aspect.PART)])
    confirmed = judged_by(seen.spread_samples)
    if confirmed != relation:
        return Relation.of(
            [*relation.differences, *confirmed.differences, Difference(Aspect.DOUBT)]
        )
    return relation


def _searched(
    reels: Sequence[Reel], timing: Timing, report: Callable[[float], None]
) -> tuple[_Pass, bool]:
    """The search through the windows that fit best, and whether one video is stretched."""
    both = [reel.recording for reel in reels]
    # The smaller a video, the less of its noise a thumbnail averages away.
    stray = 3 + 500 / min(*both[0].size, *both[1].size)
    strict = [not _is_smoother(both, side) for side in range(2)]

    def look(windows: Sequence[Window]) -> _Pass:
        tapes = [reel.tape(window) for reel, window in zip(reels, windows, strict=True)]
        sizes = _window_sizes(both, tapes)
        copy = _likely_copy(both, sizes) if may_fit(both, timing.reach) else None
        follower = FirstPass(tapes, timing, copy=copy, size=min(sizes), rate=both[0].rate)
        seen = search(tapes, timing, stray=stray, strict=strict, follower=follower, report=report)
        follower.stop()
        return _Pass(tapes, seen, follower)

    shapes = [recording.shape for recording in both]
    windows = windows_of(shapes, lambda side: reels[side].first_frames)
    fitted = look(windows)
    if not _is_aligned(fitted.seen) and windows != [WHOLE, WHOLE]:
        whole = look([WHOLE, WHOLE])
        if fitted.seen.lag is None or _is_aligned(whole.seen):
            return whole, True
    return fitted, False


def _window_sizes(both: Sequence[Recording], tapes: Sequence[Tape]) -> list[tuple[int, int]]:
    sizes = []
    for recording, tape in zip(both, tapes, strict=True):
        width, height = recording.size
        left, top, right, bottom = tape.window
        sizes.append((round(width * (right - left)), round(height * (bottom - top))))
    return sizes


def _likely_copy(both: Sequence[Recording], sizes: Sequence[tuple[int, int]]) -> int | None:
    """The side of a video whose headers say that it may well turn out spare, if there is one."""
    if both[0].packets.shares_encoding(both[1].packets):
        return None
    if any(_is_smoother(both, side) for side in range(2)):  # the first frames do not tell the lag
        return None
    for side in range(2):
        if lost_its_camera(both[side].parts, both[1 - side].parts):
            return side
    for side in range(2):
        if sizes[side][0] < MUCH_SMALLER * sizes[1 - side][0]:
            return side
    return None


def _in_sound(reels: Sequence[Reel], *, lag: float, seconds: Sequence[float]) -> list[Difference]:
    both = [reel.recording for reel in reels]
    if not lag and plays_the_same_sound(both, reels[0].alive):
        return []
    return compare_sound(both, [reel.heard for reel in reels], lead=lag, seconds=seconds)


def _is_smoother(both: Sequence[Recording], side: int) -> bool:
    """Whether one video has frames in between the other's."""
    return both[side].rate > _SAME_RATE * both[1 - side].rate


def _is_retimed(both: Sequence[Recording], seen: Search) -> bool:
    """Whether the very same frames take another time to play."""
    first, second = (recording.packets for recording in both)
    is_same = first.equals(second)
    # A trim that only hides some packets changes the second of these alone.
    gaps = first.seconds - second.seconds, seen.seconds[0] - seen.seconds[1]
    return is_same and min(map(abs, gaps)) > _same_length(both)


def _is_aligned(seen: Search) -> bool:
    """Whether the frames that were found lie exactly over each other, as a rule."""
    found = [s.likeness for samples in seen.samples for s in samples if s.likeness >= FOUND]
    return seen.lag is not None and bool(np.median(found) >= _ALIGNED)


def _has_extra_footage(overlay: _Overlay, side: int) -> bool:
    """Whether one video has footage before or after the other's.

    A title or an end card counts, since it may say anything.
    """
    begin, end = overlay.other_span(side)
    seconds = overlay.seen.seconds
    packets = overlay.both[side].packets
    other = overlay.both[1 - side].packets
    is_longer = (
        max(begin, seconds[side] - end) > _SAME_START
        or seconds[side] - seconds[1 - side] > _same_length(overlay.both)
        or (packets.holds(other) and not other.holds(packets))
    )
    # A trim that is only noted in the file leaves the rest of the footage in it.
    hides_some = packets.seconds - seconds[side] > _SAME_START and not other.holds(packets)
    return is_longer or hides_some


def _same_length(both: Sequence[Recording]) -> float:
    """By how many seconds two equal videos may differ. A change of rate may add two frames."""
    return max(_SAME_SECONDS, 2.5 / min(recording.rate for recording in both))


def _in_shared_footage(overlay: _Overlay, chosen: Sequence[Sample]) -> list[Difference]:
    """The differences within the time that both videos have. The `chosen` are seen at full size."""
    both, tapes, seen, _ = overlay
    found = [Difference(Aspect.PART)] if seen.stopped else []
    for side in range(2):
        shared = overlay.shared_samples(side)
        if not _is_smoother(both, side):  # which has been told so already
            if seen.unmatched[side] or any(sample.likeness < FOUND for sample in shared):
                found.append(Difference(Aspect.FOOTAGE, side))
            if any(sample.changed and sample.likeness >= FOUND for sample in shared):
                found.append(Difference(Aspect.PART))
        if any(sample.lit for sample in seen.samples[side]):
            found.append(Difference(Aspect.FRAMING, side))
        elif tapes[side].window != WHOLE:
            found.append(Difference(Aspect.BORDER, 1 - side))
    found += _in_tone_and_detail(overlay, chosen, edited=not Relation.of(found).related)
    if any(aspect is Aspect.COLOUR for aspect, _ in found):  # which moves the greys too
        return [difference for difference in found if difference.aspect is not Aspect.PART]
    return found


def _copy_shows_more(
    overlay: _Overlay,
    side: int,
    first_pass: FirstPass,
    *,
    alive: Callable[[], None],
    report: Callable[[float], None],
) -> bool:
    """Whether the video on that side has a small change. Both may be decoded again for that."""
    both, tapes, seen, lag = overlay
    times = [sample.time for sample in overlay.shared_samples(side)] or [0]
    lag = -lag if side else lag
    if (verdict := first_pass.shows_more(side, times, lag)) is not None:
        return verdict
    views = list(map(View, tapes, _times_of(seen.spread_samples)))
    size = min(_window_sizes(both, tapes))
    return shows_more(
        views[side], views[1 - side], size=size, times=times, lag=lag, alive=alive, report=report
    )


def _telling_moments(seen: Search) -> list[Sample]:
    """The moments of the search, unless too few of them can stand for the whole."""
    moments = matched(seen.moments)
    if seen.stopped:
        return moments
    is_changed = [all(s.changed for s in matched(some)) for some in (moments, seen.samples[0])]
    return moments if len(moments) >= _FEWEST_MOMENTS and is_changed[0] == is_changed[1] else []


def _times_of(samples: Sequence[Sample]) -> list[list[float]]:
    """The times of some of the first video's samples, on each video's clock."""
    return [[sample.time for sample in samples], [sample.other_time for sample in samples]]


def _in_tone_and_detail(
    overlay: _Overlay, chosen: Sequence[Sample], *, edited: bool
) -> list[Difference]:
    """The differences that the frames of a few samples show at full size."""
    both, tapes, seen, _ = overlay
    if not chosen:
        return [Difference(Aspect.DOUBT)]
    looks = list(map(Tape.looks_at, tapes, _times_of(chosen)))
    tones = compare_tones(*(np.vstack([look.colours for look in some]).T for some in looks))
    large = int(looks[1][0].width > looks[0][0].width)
    small = 1 - large
    of_large, of_small = (
        np.mean([look.spectrum for look in looks[side]], axis=0) for side in (large, small)
    )
    detail = Detail.of(of_large, of_small, looks[small][0].width / looks[large][0].width)
    is_cut = both[0].packets.shares_encoding(both[1].packets)
    has_equal_samples = all(sample.equal for sample in matched(seen.samples[0]))
    is_equal = detail.scale == detail.sharpness == 1 and has_equal_samples
    if tones or edited:
        found = detail.guess if detail.scale < 0.9 else []
    elif is_cut or is_equal:
        found = []
    else:
        found = _detail(both[large], both[small], detail)
    return tones + (swapped(found) if large else found)


def _detail(large: Recording, small: Recording, detail: Detail) -> list[Difference]:
    """Tells which video was made from the other, by their detail and their cameras' tags.

    Nothing in its pixels tells a video's first encoding from a later one at that size.
    """
    if detail.large_has_more:
        return [Difference(Aspect.DETAIL, 0)]
    if lost_its_camera(small.parts, large.parts) and detail.copy_adds_nothing:
        return [Difference(Aspect.DETAIL if detail.scale < 1 else Aspect.RESAVE, 0)]
    as_sharp = detail.sharpness > (1 if detail.scale < 1 else 0.8)
    if lost_its_camera(large.parts, small.parts) and as_sharp:
        return [Difference(Aspect.ENLARGEMENT if detail.scale < 1 else Aspect.RESAVE, 1)]
    return [*detail.guess, Difference(Aspect.DOUBT)]
