"""Says how two videos differ."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image

from calib.cleanup.versions.detail import Detail, spectrum
from calib.cleanup.versions.differences import Aspect, Difference, Relation, ahead_in, swapped
from calib.cleanup.versions.footage import FOUND, Sample, Search, search
from calib.cleanup.versions.framing import WHOLE, Window, windows_of
from calib.cleanup.versions.lineage import luma
from calib.cleanup.versions.local_changes import View, shows_more
from calib.cleanup.versions.parts.part import lost_its_camera, unshared
from calib.cleanup.versions.quantisation import Plane
from calib.cleanup.versions.recordings import Recording
from calib.cleanup.versions.soundtracks import compare_sound
from calib.cleanup.versions.tones import compare_tones
from calib.core.media.opening import reading_video
from calib.core.media.videos import frames_at

# The correlation from which two frames lie over each other, so that their tones can be compared.
_ALIGNED = 0.9
# Encoders pad and drop a few frames.
_SAME_SECONDS = 0.13
# Where little moves, it is less sure when one video begins in the other.
_SAME_START = 0.3
_SAME_RATE = 1.1
_FULL_SIZE_FRAMES = 5
# These show which of two videos was made from the other.
_LINEAGE = {Aspect.DETAIL, Aspect.RESAVE, Aspect.ENLARGEMENT}


class _Overlay(NamedTuple):
    """Two videos laid over each other: their `windows`, and what the search in those has `seen`.

    `lag` is what to add to a time of the first to get the second's.
    """

    both: Sequence[Recording]
    windows: Sequence[Window]
    seen: Search
    lag: float

    def other_span(self, side: int) -> tuple[float, float]:
        """When the other video begins and ends, on the clock of the one on that `side`."""
        begin = self.lag if side else -self.lag
        return begin, begin + self.seen.seconds[1 - side]

    def shared_samples(self, side: int) -> list[Sample]:
        """The samples of one video that lie in the time that both have."""
        begin, end = self.other_span(side)
        samples = self.seen.samples[side]
        return [sample for sample in samples if begin - 0.02 <= sample.time <= end - 0.1]


def compare_videos(
    first: Recording,
    second: Recording,
    *,
    starts: Sequence[float],
    reach: float,
    alive: Callable[[], None] = lambda: None,
) -> Relation:
    """How the second video differs from the first, in footage, sound and the rest of its file.

    They begin at `starts` on a common clock, give or take `reach` seconds. `alive` is called again
    and again while they are decoded.
    """
    both = first, second
    found = [
        *ahead_in(Aspect.RANGE, first.hdr, second.hdr),
        *ahead_in(Aspect.RANGE, first.bits, second.bits),
        *ahead_in(Aspect.RATE, first.rate, second.rate, by=_SAME_RATE),
        *ahead_in(Aspect.TRANSPARENCY, first.transparent, second.transparent),
    ]
    # The smaller a video, the less of its noise a thumbnail averages away.
    stray = 3 + 500 / min(*first.size, *second.size)
    look = partial(
        search, [first.path, second.path], starts=starts, reach=reach, stray=stray, alive=alive
    )
    windows = windows_of(both)
    seen = look(windows)
    lag = _lag(seen)
    if not _is_aligned(seen, lag) and windows != [WHOLE, WHOLE]:  # one may be stretched instead
        seen_whole = look([WHOLE, WHOLE])
        if lag is None or _is_aligned(seen_whole, _lag(seen_whole)):
            windows = [WHOLE, WHOLE]
            seen = seen_whole
            lag = _lag(seen)
            found.append(Difference(Aspect.STRETCH))
    if lag is None:
        return Relation.of([Difference(Aspect.OTHER)])
    if _is_retimed(both, seen):
        return Relation.of([Difference(Aspect.SPEED)])
    found += unshared(first.parts | seen.parts[0], second.parts | seen.parts[1])
    overlay = _Overlay(both, windows, seen=seen, lag=lag)
    for side in range(2):
        if _has_extra_footage(overlay, side):
            found.append(Difference(Aspect.FOOTAGE, side))
    if _is_aligned(seen, lag):
        found += _in_shared_footage(overlay)
    else:
        found.append(Difference(Aspect.OTHER))
    sound = compare_sound(both, lead=lag, seconds=seen.seconds, alive=alive)
    if _LINEAGE.intersection(aspect for aspect, _ in found):  # the sound was copied along
        sound = [difference for difference in sound if difference.aspect is not Aspect.DOUBT]
    return _looked_at_closely(Relation.of(found + sound), overlay, alive)


def _is_retimed(both: Sequence[Recording], seen: Search) -> bool:
    """Whether the very same frames take another time to play."""
    first, second = (recording.packets for recording in both)
    is_same = first.holds(second) and second.holds(first)
    # A trim that only hides some packets changes the second of these alone.
    gaps = first.seconds - second.seconds, seen.seconds[0] - seen.seconds[1]
    return is_same and min(map(abs, gaps)) > _same_length(both)


def _lag(seen: Search) -> float | None:
    """What to add to a time of the first to get the second's. None if they share too little."""
    lags = [
        (sample.other_time - sample.time) * (1 - 2 * side)
        for side, samples in enumerate(seen.samples)
        for sample in samples
        if sample.likeness >= FOUND
    ]
    return float(np.median(lags)) if len(lags) >= 0.3 * min(map(len, seen.samples)) else None


def _is_aligned(seen: Search, lag: float | None) -> bool:
    """Whether the frames that were found lie exactly over each other, as a rule."""
    found = [s.likeness for samples in seen.samples for s in samples if s.likeness >= FOUND]
    return lag is not None and bool(np.median(found) >= _ALIGNED)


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


def _in_shared_footage(overlay: _Overlay) -> list[Difference]:
    """The differences within the time that both videos have."""
    both, windows, seen, _ = overlay
    found = []
    for side in range(2):
        shared = overlay.shared_samples(side)
        # The smoother of the two has frames in between, and has been told so already.
        if both[side].rate <= _SAME_RATE * both[1 - side].rate:
            if seen.unmatched[side] or any(sample.likeness < FOUND for sample in shared):
                found.append(Difference(Aspect.FOOTAGE, side))
            if any(sample.changed and sample.likeness >= FOUND for sample in shared):
                found.append(Difference(Aspect.PART))
        if any(sample.lit for sample in seen.samples[side]):
            found.append(Difference(Aspect.FRAMING, side))
        elif windows[side] != WHOLE:
            found.append(Difference(Aspect.BORDER, 1 - side))
    found += _in_tone_and_detail(overlay, edited=not Relation.of(found).related)
    if any(aspect is Aspect.COLOUR for aspect, _ in found):  # which moves the greys too
        return [difference for difference in found if difference.aspect is not Aspect.PART]
    return found


def _looked_at_closely(
    relation: Relation, overlay: _Overlay, alive: Callable[[], None]
) -> Relation:
    """Adds any small change that a file shows which would otherwise be spare.

    That takes a second pass through both videos, so no other file gets it.
    """
    if not (relation.holds or relation.reversed().holds):
        return relation
    both, windows, _, lag = overlay
    side = int(relation.holds)  # of the copy
    if both[1 - side].packets.holds(both[side].packets):
        return relation
    sizes = [
        (round(recording.size[0] * (right - left)), round(recording.size[1] * (bottom - top)))
        for recording, (left, top, right, bottom) in zip(both, windows, strict=True)
    ]
    copy = View(both[side].path, windows[side])
    better = View(both[1 - side].path, windows[1 - side])
    times = [sample.time for sample in overlay.shared_samples(side)] or [0]
    if shows_more(
        copy, better, size=min(sizes), times=times, lag=-lag if side else lag, alive=alive
    ):
        return Relation.of([*relation.differences, Difference(Aspect.PART)])
    return relation


def _in_tone_and_detail(overlay: _Overlay, *, edited: bool) -> list[Difference]:
    """The differences that a few frames show at full size."""
    both, windows, seen, _ = overlay
    matched = [sample for sample in seen.samples[0] if sample.likeness >= FOUND]
    matched = [sample for sample in matched if not sample.changed] or matched
    if not matched:
        return [Difference(Aspect.DOUBT)]
    step = -(-len(matched) // _FULL_SIZE_FRAMES)
    chosen = matched[len(matched) // (2 * _FULL_SIZE_FRAMES) :: step]
    frames = [
        _frames(both[0], windows[0], [sample.time for sample in chosen]),
        _frames(both[1], windows[1], [sample.other_time for sample in chosen]),
    ]
    tones = compare_tones(_colour_planes(frames[0]), _colour_planes(frames[1]))
    large = int(frames[1][0].width > frames[0][0].width)
    small = 1 - large
    of_large, of_small = (
        np.mean([spectrum(luma(frame)) for frame in frames[side]], axis=0)
        for side in (large, small)
    )
    detail = Detail.of(of_large, of_small, frames[small][0].width / frames[large][0].width)
    is_cut = both[0].packets.shares_encoding(both[1].packets)
    is_equal = detail.scale == detail.sharpness == 1 and all(sample.equal for sample in matched)
    if tones or edited:
        found = detail.guess if detail.scale < 0.9 else []
    elif is_cut or is_equal:
        found = []
    else:
        found = _detail(both[large], both[small], detail)
    return tones + (swapped(found) if large else found)


def _colour_planes(frames: Sequence[Image.Image]) -> Plane:
    """Small copies of the frames, as `[red, green or blue, pixel]`."""
    pixels = np.array([np.asarray(frame.resize((48, 48)), np.float32) for frame in frames])
    return pixels.reshape(-1, 3).T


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


def _frames(recording: Recording, window: Window, times: Sequence[float]) -> list[Image.Image]:
    """The window of the frame at each of the times, at full size."""
    with reading_video(recording.path) as video:
        frames = [frame.whole() for frame in frames_at(video, sorted(times))]
    left, top, right, bottom = (
        np.round(np.multiply(window, 2 * frames[0].size)).astype(int).tolist()
    )
    return [frame.crop((left, top, right, bottom)) for frame in frames]
