"""Says how two videos differ."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PIL import Image

from calib.cleanup.versions.detail import Detail, spectrum
from calib.cleanup.versions.differences import Aspect, Difference, Relation, ahead_in, swapped
from calib.cleanup.versions.footage import FOUND, Sample, Search, search
from calib.cleanup.versions.framing import WHOLE, Window, windows_of
from calib.cleanup.versions.lineage import luma
from calib.cleanup.versions.local_changes import View, shows_more
from calib.cleanup.versions.parts.part import lost_its_camera, unshared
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


def compare_videos(
    first: Recording,
    second: Recording,
    *,
    starts: Sequence[float],
    reach: float,
    alive: Callable[[], None] = lambda: None,
) -> Relation:
    """They begin at `starts` on a common clock, give or take `reach` seconds.

    `alive` is called again and again while they are decoded.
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
    lag = _lag(seen := look(windows))
    if not _is_aligned(seen, lag) and windows != [WHOLE, WHOLE]:  # one may be stretched instead
        whole_lag = _lag(whole := look([WHOLE, WHOLE]))
        if lag is None or _is_aligned(whole, whole_lag):
            windows, seen, lag = [WHOLE, WHOLE], whole, whole_lag
            found.append(Difference(Aspect.STRETCH))
    if lag is None:
        return Relation.of([Difference(Aspect.OTHER)])
    if _is_retimed(both, seen):
        return Relation.of([Difference(Aspect.SPEED)])
    found += unshared(first.parts | seen.parts[0], second.parts | seen.parts[1])
    for side in range(2):
        found += _extra_footage(both, seen, side, lag)
    if _is_aligned(seen, lag):
        found += _in_shared_footage(both, windows, seen, lag)
    else:
        found.append(Difference(Aspect.OTHER))
    sound = compare_sound(both, lead=lag, seconds=seen.seconds, alive=alive)
    if _LINEAGE.intersection(aspect for aspect, _ in found):  # the sound was copied along
        sound = [difference for difference in sound if difference.aspect is not Aspect.DOUBT]
    return _looked_at_closely(Relation.of(found + sound), both, windows, seen, lag, alive)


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


def _overlap(seen: Search, side: int, lag: float) -> tuple[float, float]:
    """When the other video begins and ends, on the clock of the one on that `side`."""
    begin = lag if side else -lag
    return begin, begin + seen.seconds[1 - side]


def _shared_samples(seen: Search, side: int, lag: float) -> list[Sample]:
    begin, end = _overlap(seen, side, lag)
    return [sample for sample in seen.samples[side] if begin - 0.02 <= sample.time <= end - 0.1]


def _is_aligned(seen: Search, lag: float | None) -> bool:
    found = [s.likeness for samples in seen.samples for s in samples if s.likeness >= FOUND]
    return lag is not None and bool(np.median(found) >= _ALIGNED)


def _extra_footage(
    both: Sequence[Recording], seen: Search, side: int, lag: float
) -> list[Difference]:
    """Before or after the other's. A title or an end card counts, since it may say anything."""
    begin, end = _overlap(seen, side, lag)
    own, other = both[side].packets, both[1 - side].packets
    is_longer = (
        max(begin, seen.seconds[side] - end) > _SAME_START
        or seen.seconds[side] - seen.seconds[1 - side] > _same_length(both)
        or (own.holds(other) and not other.holds(own))
    )
    # A trim that is only noted in the file leaves the rest of the footage in it.
    hides_some = own.seconds - seen.seconds[side] > _SAME_START and not other.holds(own)
    return [Difference(Aspect.FOOTAGE, side)] if is_longer or hides_some else []


def _same_length(both: Sequence[Recording]) -> float:
    """In seconds. A frame of a slow video is long, and a change of rate may add two."""
    return max(_SAME_SECONDS, 2.5 / min(recording.rate for recording in both))


def _in_shared_footage(
    both: Sequence[Recording], windows: Sequence[Window], seen: Search, lag: float
) -> list[Difference]:
    found = []
    for side in range(2):
        shared = _shared_samples(seen, side, lag)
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
    found += _looks(both, windows, seen, edited=not Relation.of(found).related)
    if any(aspect is Aspect.COLOUR for aspect, _ in found):  # which moves the greys too
        return [difference for difference in found if difference.aspect is not Aspect.PART]
    return found


def _looked_at_closely(
    relation: Relation,
    both: Sequence[Recording],
    windows: Sequence[Window],
    seen: Search,
    lag: float,
    alive: Callable[[], None],
) -> Relation:
    """That takes a second pass through both, so it is only for a file that would be spare."""
    if not (relation.holds or relation.reversed().holds):
        return relation
    side = int(relation.holds)
    if both[1 - side].packets.holds(both[side].packets):
        return relation
    sizes = [
        (round(own.size[0] * (right - left)), round(own.size[1] * (bottom - top)))
        for own, (left, top, right, bottom) in zip(both, windows, strict=True)
    ]
    copy, better = (View(both[own].path, windows[own]) for own in (side, 1 - side))
    times = [sample.time for sample in _shared_samples(seen, side, lag)] or [0]
    if shows_more(
        copy, better, size=min(sizes), times=times, lag=-lag if side else lag, alive=alive
    ):
        return Relation.of([*relation.differences, Difference(Aspect.PART)])
    return relation


def _looks(
    both: Sequence[Recording], windows: Sequence[Window], seen: Search, *, edited: bool
) -> list[Difference]:
    """Their tones and their detail, from a few frames at full size."""
    matched = [s for s in seen.samples[0] if s.likeness >= FOUND]
    matched = [s for s in matched if not s.changed] or matched
    if not matched:
        return [Difference(Aspect.DOUBT)]
    chosen = matched[
        len(matched) // (2 * _FULL_SIZE_FRAMES) :: -(-len(matched) // _FULL_SIZE_FRAMES)
    ]
    times = [s.time for s in chosen], [s.other_time for s in chosen]
    frames = list(map(_frames, both, windows, times))
    small = (np.array([np.asarray(f.resize((48, 48)), np.float32) for f in own]) for own in frames)
    tones = compare_tones(*(own.reshape(-1, 3).T for own in small))
    large = int(frames[1][0].width > frames[0][0].width)
    of_large, of_small = (
        np.mean([spectrum(luma(f)) for f in frames[n]], axis=0) for n in (large, 1 - large)
    )
    detail = Detail.of(of_large, of_small, frames[1 - large][0].width / frames[large][0].width)
    is_cut = both[0].packets.shares_encoding(both[1].packets)
    if tones or edited:
        found = detail.guess * (detail.scale < 0.9)
    elif is_cut or (detail.scale == detail.sharpness == 1 and all(s.equal for s in matched)):
        found = []
    else:
        found = _detail(both[large], both[1 - large], detail)
    return tones + (swapped(found) if large else found)


def _detail(large: Recording, small: Recording, detail: Detail) -> list[Difference]:
    """Nothing in its pixels tells a video's first encoding from a later one at that size."""
    if detail.large_has_more:
        return [Difference(Aspect.DETAIL, 0)]
    if lost_its_camera(small.parts, large.parts) and detail.copy_adds_nothing:
        return [Difference(Aspect.DETAIL if detail.scale < 1 else Aspect.RESAVE, 0)]
    as_sharp = detail.sharpness > (1 if detail.scale < 1 else 0.8)
    if lost_its_camera(large.parts, small.parts) and as_sharp:
        return [Difference(Aspect.ENLARGEMENT if detail.scale < 1 else Aspect.RESAVE, 1)]
    return [*detail.guess, Difference(Aspect.DOUBT)]


def _frames(recording: Recording, window: Window, times: Sequence[float]) -> list[Image.Image]:
    with reading_video(recording.path) as video:
        frames = [frame.whole() for frame in frames_at(video, sorted(times))]
    left, top, right, bottom = (
        np.round(np.multiply(window, 2 * frames[0].size)).astype(int).tolist()
    )
    return [frame.crop((left, top, right, bottom)) for frame in frames]
