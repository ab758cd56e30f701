"""Says how two videos differ."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PIL import Image

from calib.media.opening import reading_video
from calib.media.versions.detail import Detail, spectrum
from calib.media.versions.differences import (
    Aspect,
    Difference,
    Relation,
    ahead_in,
    lost_its_camera,
    swapped,
    unshared,
)
from calib.media.versions.footage import WHOLE, Part, Sample, Search, search
from calib.media.versions.lineage import luma
from calib.media.versions.recordings import Recording
from calib.media.versions.soundtracks import compare_sound, is_audible, read_levels
from calib.media.versions.tones import compare_tones
from calib.media.videos import frames_at

# The correlation from which two frames show one moment, perhaps edited.
_FOUND = 0.6
# Encoders pad and drop a few frames.
_SAME_SECONDS = 0.3
_LONGEST_CARD, _PLAIN_CARD = 10, 0.7
_CLOSE_LOOKS = 5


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
        *unshared(Aspect.CAMERA, first.camera, second.camera),
        *unshared(Aspect.NOTES, first.notes, second.notes),
        *ahead_in(Aspect.RANGE, first.hdr, second.hdr),
        *ahead_in(Aspect.RANGE, first.bits, second.bits),
        *ahead_in(Aspect.RATE, first.rate, second.rate, by=1.1),
        *ahead_in(Aspect.TRANSPARENCY, first.transparent, second.transparent),
        *(Difference(Aspect.ATTACHMENT, side) for side in range(2) if both[side].attached),
    ]
    # The smaller a video, the less of its noise a thumbnail averages away.
    stray = 3 + 500 / min(*first.size, *second.size)
    look = partial(
        search, [first.path, second.path], starts=starts, reach=reach, stray=stray, alive=alive
    )
    parts = _parts(first, second)
    lag = _lag(seen := look(parts))
    if lag is None and parts != [WHOLE, WHOLE]:  # one may be stretched, and have no bars
        parts, found = [WHOLE, WHOLE], [*found, Difference(Aspect.STRETCH)]
        lag = _lag(seen := look(parts))
    if lag is None:
        return Relation.of([Difference(Aspect.OTHER)])
    for side in range(2):
        found += _footage(
            seen, side, lag * (1 - 2 * side), both[side].rate > 1.1 * both[1 - side].rate
        )
        if parts[side] != WHOLE:
            lit = any(sample.lit for sample in seen.samples[side])
            found.append(
                Difference(Aspect.FRAMING, side) if lit else Difference(Aspect.BORDER, 1 - side)
            )
    found += _looks(both, parts, seen, edited=not Relation.of(found).related)
    if any(aspect is Aspect.COLOUR for aspect, _ in found):  # which moves the greys too
        found = [difference for difference in found if difference.aspect is not Aspect.PART]
    return Relation.of(found + _sound(both, lag, seen.seconds, alive))


def _parts(first: Recording, second: Recording) -> list[Part]:
    """If their shapes differ, the middle of the one that may have bars."""
    if abs(np.log(first.shape / second.shape)) < 0.02:
        return [WHOLE, WHOLE]
    side = int(_margin(second, first.shape) < _margin(first, second.shape))
    own, other = (first, second)[side], (second, first)[side]
    return [_fitted(own.shape, other.shape) if n == side else WHOLE for n in range(2)]


def _fitted(outer: float, inner: float) -> Part:
    x, y = max(1 - inner / outer, 0) / 2, max(1 - outer / inner, 0) / 2
    return x, y, 1 - x, 1 - y


def _margin(recording: Recording, shape: float) -> float:
    """How uneven its first frames are outside a middle of that shape."""
    left, top, *_ = _fitted(recording.shape, shape)
    with reading_video(recording.path) as video:
        frames = np.array([np.asarray(f.grey(128)) for f in frames_at(video, (0, 1, 2, 3))])
    lines, depth = (frames.swapaxes(1, 2), left) if left else (frames, top)
    return float(lines[:, : max(int(128 * depth) - 1, 1)].std(axis=(1, 2)).mean())


def _lag(seen: Search) -> float | None:
    """What to add to a time of the first to get the second's. None if they share too little."""
    lags = [
        (sample.other_time - sample.time) * (1 - 2 * side)
        for side, samples in enumerate(seen.samples)
        for sample in samples
        if sample.likeness >= _FOUND
    ]
    return float(np.median(lags)) if len(lags) >= 0.3 * min(map(len, seen.samples)) else None


def _footage(seen: Search, side: int, lag: float, smoother: bool) -> list[Difference]:
    """What one video has beyond the other. If it is `smoother`, it has frames in between."""
    samples, seconds, found = seen.samples[side], seen.seconds[side], []
    begin, end = -lag, seen.seconds[1 - side] - lag
    head, tail = (
        [s for s in samples if s.time < begin - 0.02],
        [s for s in samples if s.time > end - 0.02],
    )
    for extra, length in ((head, begin), (tail, seconds - end)):
        if length > _SAME_SECONDS:
            card = length <= _LONGEST_CARD and _is_card(extra)
            found.append(
                Difference(Aspect.CARD, 1 - side) if card else Difference(Aspect.FOOTAGE, side)
            )
    shared = [s for s in samples if begin + 0.05 <= s.time <= end - 0.1]
    if not smoother:
        if any(sample.likeness < _FOUND for sample in shared):
            found.append(Difference(Aspect.FOOTAGE, side))
        if any(sample.changed and sample.likeness >= _FOUND for sample in shared):
            found.append(Difference(Aspect.PART))
    return found


def _is_card(samples: Sequence[Sample]) -> bool:
    """Still, mostly blank, and unlike the footage beside it."""
    blank = all(s.plain >= _PLAIN_CARD and (s.likeness < _FOUND or s.plain == 1) for s in samples)
    return bool(samples) and blank and all(sample.moved < 1 for sample in samples[1:])


def _looks(
    both: Sequence[Recording], parts: Sequence[Part], seen: Search, *, edited: bool
) -> list[Difference]:
    """Their tones and their detail, from a few frames at full size."""
    matched = [s for s in seen.samples[0] if s.likeness >= _FOUND]
    matched = [s for s in matched if not s.changed] or matched
    if not matched:
        return [Difference(Aspect.DOUBT)]
    chosen = matched[len(matched) // (2 * _CLOSE_LOOKS) :: -(-len(matched) // _CLOSE_LOOKS)]
    times = [s.time for s in chosen], [s.other_time for s in chosen]
    frames = list(map(_frames, both, parts, times))
    small = (np.array([np.asarray(f.resize((48, 48)), np.float32) for f in own]) for own in frames)
    tones = compare_tones(*(own.reshape(-1, 3).T for own in small))
    large = int(frames[1][0].width > frames[0][0].width)
    of_large, of_small = (
        np.mean([spectrum(luma(f)) for f in frames[n]], axis=0) for n in (large, 1 - large)
    )
    detail = Detail.of(of_large, of_small, frames[1 - large][0].width / frames[large][0].width)
    if tones or edited:
        found = detail.guess * (detail.scale < 0.9)
    elif all(s.equal for s in matched) and detail.scale == 1 and detail.sharpness == 1:
        found = []
    else:
        found = _detail(both[large], both[1 - large], detail)
    return tones + (swapped(found) if large else found)


def _detail(large: Recording, small: Recording, detail: Detail) -> list[Difference]:
    """Nothing in its pixels tells a video's first encoding from a later one at that size."""
    if detail.large_has_more:
        return [Difference(Aspect.DETAIL, 0)]
    if lost_its_camera(small.camera, large.camera) and detail.copy_adds_nothing:
        return [Difference(Aspect.DETAIL if detail.scale < 1 else Aspect.RESAVE, 0)]
    as_sharp = detail.sharpness > (1 if detail.scale < 1 else 0.8)
    if lost_its_camera(large.camera, small.camera) and as_sharp:
        return [Difference(Aspect.ENLARGEMENT if detail.scale < 1 else Aspect.RESAVE, 1)]
    return [*detail.guess, Difference(Aspect.DOUBT)]


def _frames(recording: Recording, part: Part, times: Sequence[float]) -> list[Image.Image]:
    with reading_video(recording.path) as video:
        frames = [frame.whole() for frame in frames_at(video, sorted(times))]
    left, top, right, bottom = np.round(np.multiply(part, 2 * frames[0].size)).astype(int).tolist()
    return [frame.crop((left, top, right, bottom)) for frame in frames]


def _sound(
    both: Sequence[Recording], lag: float, seconds: list[float], alive: Callable[[], None]
) -> list[Difference]:
    first, second = both
    levels = [read_levels(recording.path, alive) for recording in both]
    found = compare_sound(*levels, lead=lag, seconds=seconds)
    if all(map(is_audible, levels)):
        found += ahead_in(Aspect.SOUND, first.voices, second.voices)
        found += ahead_in(Aspect.SOUND, first.sound_rate, second.sound_rate, by=1.2)
    # Only one soundtrack of each is heard, and none that cannot be decoded.
    unheard = [own.tracks > int(bool(heard.size)) for own, heard in zip(both, levels, strict=True)]
    return found + [Difference(Aspect.SOUND, side) for side in range(2) if unheard[side]]
