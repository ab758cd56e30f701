"""Says whether a video has sound that another lacks, or the same sound in better quality."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from calib.cleanup.versions.differences import Aspect, Difference
from calib.cleanup.versions.quantisation import Plane
from calib.cleanup.versions.recordings import Recording, Soundtrack
from calib.core.media.opening import reading_video
from calib.core.media.sound import Samples

_RATE = 48_000
_PER_SECOND = 50  # steps, at each of which the levels are measured
_WINDOW = 3072  # in samples
_HOP = _RATE // _PER_SECOND
# Where each band of pitch begins, in hertz. What is said or played shows in the narrow ones.
_NARROW_BANDS = 16
_BANDS = np.array([*range(0, 4000, 250), 4000, 5000, 6000, *range(8000, 24_000, 2000)])
_MIDDLE = 0
_SIDE = 1
_SILENCE = 1e-7  # the power of 70 dB below full scale
# A second is missing from the other soundtrack if this share of its amplitude is.
_UNCOVERED = 0.2
# So is a muted word or a beep: a band that is this many times as loud, for this many steps. It
# must be above a share of the loudest band, and above a power of 60 dB below full scale.
_MISSING = 5
_MISSING_STEPS = 3
_FAINT_BAND = 0.15
_QUIET = 1e-6
# In steps. Encoders delay sound by up to the second of these.
_LONGEST_LAG = _PER_SECOND // 2
_SAME_MOMENT = 7
# A band is lost if the other has under a quarter of its power for this long.
_LOST_BAND = 0.25
_BAND_SECONDS = 2
# As shares of the whole power. Coding leaves a little between two channels that were the same.
_FAINTEST = np.array([[1e-6], [1e-3]])
_SAME_BIT_RATE = 1.5


class Heard(NamedTuple):
    """A decoded soundtrack. `levels[step, middle or side, band]` are amplitudes, 50 a second.

    The middle is what the left and the right have in common, and the side is how they differ.
    `digest` is of the samples.
    """

    levels: Plane
    digest: bytes


def compare_sound(
    both: Sequence[Recording], heard: Sequence[Heard], *, lead: float, seconds: Sequence[float]
) -> list[Difference]:
    """The differences in sound. Time t of the first video is t + `lead` of the second.

    `seconds` are the lengths of the pictures. Sound under footage that the other lacks goes with
    that footage, and is not counted here. Doubt says that the two were coded apart, and that
    nothing here shows which came first.
    """
    first, second = (recording.sound for recording in both)
    has_sound = [_may_be_heard(first, heard[0].levels), _may_be_heard(second, heard[1].levels)]
    if not (first and second and all(has_sound)):
        return [Difference(Aspect.ANY_SOUND, side) for side in range(2) if has_sound[side]]
    found = []
    for side, shift in enumerate(round(ahead * _PER_SECOND) for ahead in (lead, -lead)):
        start = max(-shift, 0)
        stop = int(seconds[1 - side] * _PER_SECOND) - shift
        outlasts = stop < seconds[side] * _PER_SECOND - _LONGEST_LAG
        shared = heard[side].levels[start : max(stop, 0) if outlasts else None]
        if not _is_audible(shared):
            continue
        theirs, lag = _lined_up(shared, heard[1 - side].levels, start + shift)
        if aspect := _lost(shared, theirs):
            found.append(Difference(aspect, side))
        elif abs(lag) > _SAME_MOMENT:  # someone may have brought it back in step with the picture
            found.append(Difference(Aspect.SYNC))
    if [aspect for aspect, _ in found].count(Aspect.SOUND) == 1:
        # What the one has more may drown the other's sound out, and not hold it.
        return [*found, Difference(Aspect.MIX)]
    is_stereo = max(first.channels, second.channels) <= 2
    is_cut = first.packets.shares_encoding(second.packets)
    if is_cut or (is_stereo and len(heard[0].levels) and heard[0].digest == heard[1].digest):
        return found
    if not all(_is_audible(sound.levels) for sound in heard):
        return [*found, Difference(Aspect.MIX)]
    for side, (track, other) in enumerate([(first, second), (second, first)]):
        if Difference(Aspect.FIDELITY, side) not in found and _may_hold_more(track, other):
            found.append(Difference(Aspect.SOUND_RATE, side))
    measured = any(aspect is not Aspect.SOUND_RATE for aspect, _ in found)
    return found if measured else [*found, Difference(Aspect.DOUBT)]


def _may_be_heard(sound: Soundtrack | None, levels: Plane) -> bool:
    """Whether a track may have sound. Only one that was decoded in full is known to be silent."""
    if sound is None or not sound.packets.size:
        return False
    return _is_audible(levels) or not len(levels) or sound.channels > 2


def _may_hold_more(track: Soundtrack, other: Soundtrack) -> bool:
    """Whether a track's coding may keep what levels do not show: less noise, or more channels."""
    if track.lossless or track.channels > 2:
        return True
    return not other.lossless and track.bit_rate > _SAME_BIT_RATE * other.bit_rate


def listen(recording: Recording, alive: Callable[[], None]) -> Heard:
    """Decodes a video's sound, and measures its bands."""
    levels = [np.zeros((0, 2, len(_BANDS)), np.float32)]
    waiting = np.zeros((2, 0), np.float32)
    digest = hashlib.sha256()
    taper = np.hanning(_WINDOW).astype(np.float32)
    with reading_video(recording.path, alive=alive) as video:
        for samples in _in_seconds(video.sound(rate=_RATE, stereo=True)):
            digest.update(samples.tobytes())
            left, right = samples.T
            waiting = np.hstack([waiting, [(left + right) / 2, (left - right) / 2]])
            if waiting.shape[1] >= _WINDOW:
                windows = np.lib.stride_tricks.sliding_window_view(waiting, _WINDOW, 1)[:, ::_HOP]
                power = abs(fft.rfft(windows * taper)[..., 1:] / _WINDOW) ** 2
                in_bands = np.add.reduceat(power, _BANDS * _WINDOW // _RATE, axis=2)
                levels.append(np.sqrt(in_bands).swapaxes(0, 1))
                waiting = waiting[:, windows.shape[1] * _HOP :]
    return Heard(np.vstack(levels), digest.digest())


def _in_seconds(pieces: Iterable[Samples]) -> Iterator[Samples]:
    """Joins a decoder's pieces, which are too short to be worth a transform each."""
    waiting = []
    count = 0
    for piece in pieces:
        waiting.append(piece)
        count += len(piece)
        if count >= _RATE:
            yield np.vstack(waiting)
            waiting = []
            count = 0
    if waiting:
        yield np.vstack(waiting)


def _is_audible(levels: Plane) -> bool:
    return bool((np.square(levels).sum(axis=(1, 2)) > _SILENCE).any())


def _lost(ours: Plane, theirs: Plane) -> Aspect | None:
    """What `theirs`, which were lined up with the levels `ours`, lack of them, if anything."""
    edge = _PER_SECOND // 5  # encoders pad and fade a soundtrack's ends
    ours = ours.copy()
    ours[:edge] = ours[-edge:] = 0
    if not _is_covered(ours[:, _MIDDLE, :_NARROW_BANDS], theirs[:, _MIDDLE, :_NARROW_BANDS]):
        return Aspect.SOUND
    steps = _BAND_SECONDS * _PER_SECOND
    starts = np.arange(0, len(ours), steps)
    power, their_power = (np.add.reduceat(np.square(levels), starts) for levels in (ours, theirs))
    floor = _FAINTEST * power.sum(axis=(1, 2), keepdims=True) + steps * _SILENCE
    return Aspect.FIDELITY if (their_power < _LOST_BAND * (power - floor)).any() else None


def _lined_up(ours: Plane, other: Plane, at: int) -> tuple[Plane, int]:
    """The levels of `other` at each step of `ours`, and how many steps from `at` they begin.

    They are made as loud as `ours` if they are just a little quieter.
    """
    margins = _LONGEST_LAG + 1, max(len(ours) + at - len(other), 0) + _LONGEST_LAG + 1
    padded = np.pad(other, [margins, (0, 0), (0, 0)])
    lags = range(at + 1, at + 2 * _LONGEST_LAG + 2)
    middle, their_middle = (levels[:, _MIDDLE, :_NARROW_BANDS] for levels in (ours, padded))
    misfits = {lag: np.square(middle - their_middle[lag : lag + len(ours)]).sum() for lag in lags}
    expected = at + margins[0]
    best = min(lags, key=misfits.__getitem__)
    # A steady hum fits about as well anywhere.
    lag = best - expected if misfits[expected] > 2 * misfits[best] else 0
    # Mono is spread over two channels at 0.7 of its amplitude, and mixed from them in many ways.
    gain = np.clip(middle.sum() / (their_middle[best : best + len(ours)].sum() + _SILENCE), 1, 1.5)
    # The steps of the two need not coincide, so each may borrow from its neighbours.
    nearby = [padded[best + step : best + step + len(ours)] for step in (-1, 0, 1)]
    return np.asarray(gain * np.max(nearby, axis=0), np.float32), lag


def _is_covered(ours: Plane, theirs: Plane) -> bool:
    """Whether the other is as loud at every pitch and moment."""
    floor = _FAINT_BAND * ours.max(axis=1, keepdims=True) + np.sqrt(_QUIET)
    is_missing = ours > _MISSING * theirs + floor
    if ndimage.binary_erosion(is_missing, np.ones((_MISSING_STEPS, 1))).any():
        return False
    lacking = (ours - 1.3 * theirs).clip(0).sum(axis=1)
    starts = np.arange(0, len(ours), _PER_SECOND)
    lost, total = (np.add.reduceat(values, starts) for values in (lacking, ours.sum(axis=1)))
    return not (lost > _UNCOVERED * total + _PER_SECOND * np.sqrt(_SILENCE)).any()
