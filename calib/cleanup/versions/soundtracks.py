"""Says whether a video has sound that another lacks, or the same sound in better quality."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from tempfile import SpooledTemporaryFile
from typing import NamedTuple
from weakref import finalize

import numpy as np

from calib.cleanup.versions.differences import Aspect, Difference
from calib.cleanup.versions.quantisation import Plane
from calib.cleanup.versions.recordings import Recording, Soundtrack
from calib.core.deferred import fft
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
# Sound is compared so many steps at a time, so that a film takes no more memory than a clip.
_BLOCK = 60 * _BAND_SECONDS * _PER_SECOND
_STEP_BYTES = 2 * len(_BANDS) * 4
_BYTES_IN_MEMORY = 4 << 20


class Heard:
    """A decoded soundtrack, as so many `steps` of levels. `digest` is of the samples.

    The levels of a long one lie in a temporary file.
    """

    def __init__(self) -> None:
        self.steps = 0
        self.digest = b""
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        finalize(self, self._file.close)

    def add(self, levels: Plane) -> None:
        self._file.seek(self.steps * _STEP_BYTES)
        self._file.write(levels.astype(np.float32).tobytes())
        self.steps += len(levels)

    def levels(self, steps: range, shift: int = 0) -> Plane:
        """The amplitudes `[step, middle or side, band]`, `shift` steps after those steps.

        The middle is what the left and the right have in common, and the side is how they differ.
        There is silence before and after the track.
        """
        levels = np.zeros((len(steps), 2, len(_BANDS)), np.float32)
        first = steps.start + shift
        inside = levels[max(-first, 0) : max(self.steps - first, 0)]
        self._file.seek(max(first, 0) * _STEP_BYTES)
        inside[:] = np.frombuffer(self._file.read(inside.nbytes), np.float32).reshape(inside.shape)
        return levels

    def is_audible(self, steps: range | None = None) -> bool:
        """Whether there is any sound in those steps, or at all."""
        blocks = _blocks(range(self.steps) if steps is None else steps)
        return any(
            (np.square(self.levels(block)).sum(axis=(1, 2)) > _SILENCE).any() for block in blocks
        )


class _Fit(NamedTuple):
    """How another soundtrack fits one: `shift` steps later, and made `gain` times as loud.

    `lag` is how many steps that is from where the pictures put it.
    """

    shift: int
    gain: float
    lag: int


def compare_sound(
    both: Sequence[Recording], heard: Sequence[Heard], *, lead: float, seconds: Sequence[float]
) -> list[Difference]:
    """The differences in sound. Time t of the first video is t + `lead` of the second.

    `seconds` are the lengths of the pictures. Sound under footage that the other lacks goes with
    that footage, and is not counted here. Doubt says that the two were coded apart, and that
    nothing here shows which came first.
    """
    first, second = (recording.sound for recording in both)
    has_sound = [_may_be_heard(first, heard[0]), _may_be_heard(second, heard[1])]
    if not (first and second and all(has_sound)):
        return [Difference(Aspect.ANY_SOUND, side) for side in range(2) if has_sound[side]]
    found = []
    for side, shift in enumerate(round(ahead * _PER_SECOND) for ahead in (lead, -lead)):
        start = max(-shift, 0)
        stop = int(seconds[1 - side] * _PER_SECOND) - shift
        outlasts = stop < seconds[side] * _PER_SECOND - _LONGEST_LAG
        ours, theirs = heard[side], heard[1 - side]
        shared = range(ours.steps)[start : max(stop, 0) if outlasts else None]
        if not ours.is_audible(shared):
            continue
        fit = _lined_up(ours, theirs, shared, shift)
        if aspect := _lost(ours, theirs, shared, fit):
            found.append(Difference(aspect, side))
        elif abs(fit.lag) > _SAME_MOMENT:  # someone may have put it back in step with the picture
            found.append(Difference(Aspect.SYNC))
    if [aspect for aspect, _ in found].count(Aspect.SOUND) == 1:
        # What the one has more may drown the other's sound out, and not hold it.
        return [*found, Difference(Aspect.MIX)]
    is_stereo = max(first.channels, second.channels) <= 2
    is_cut = first.packets.shares_encoding(second.packets)
    if is_cut or (is_stereo and heard[0].steps and heard[0].digest == heard[1].digest):
        return found
    if not all(sound.is_audible() for sound in heard):
        return [*found, Difference(Aspect.MIX)]
    for side, (track, other) in enumerate([(first, second), (second, first)]):
        if Difference(Aspect.FIDELITY, side) not in found and _may_hold_more(track, other):
            found.append(Difference(Aspect.SOUND_RATE, side))
    measured = any(aspect is not Aspect.SOUND_RATE for aspect, _ in found)
    return found if measured else [*found, Difference(Aspect.DOUBT)]


def _may_be_heard(sound: Soundtrack | None, heard: Heard) -> bool:
    """Whether a track may have sound. Only one that was decoded in full is known to be silent."""
    if sound is None or not sound.packets.size:
        return False
    return heard.is_audible() or not heard.steps or sound.channels > 2


def _may_hold_more(track: Soundtrack, other: Soundtrack) -> bool:
    """Whether a track's coding may keep what levels do not show: less noise, or more channels."""
    if track.lossless or track.channels > 2:
        return True
    return not other.lossless and track.bit_rate > _SAME_BIT_RATE * other.bit_rate


def listen(recording: Recording, alive: Callable[[], None]) -> Heard:
    """Decodes a video's sound, and measures its bands."""
    heard = Heard()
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
                heard.add(_levels(windows * taper).swapaxes(0, 1))
                waiting = waiting[:, windows.shape[1] * _HOP :]
    heard.digest = digest.digest()
    return heard


def _levels(windows: Samples) -> Plane:
    """The amplitude in each band, for each of the `[middle or side, step, sample]` windows."""
    # As plain numbers, each frequency's real and imaginary part lie side by side.
    parts = fft.rfft(windows).view(np.float32)[..., 2:]
    power = np.add.reduceat(np.square(parts, out=parts), 2 * (_BANDS * _WINDOW // _RATE), axis=2)
    return np.asarray(np.sqrt(power) / _WINDOW)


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


def _blocks(steps: range, overlap: int = 0) -> list[range]:
    return [steps[start : start + _BLOCK + overlap] for start in range(0, len(steps), _BLOCK)]


def _lined_up(ours: Heard, theirs: Heard, shared: range, shift: int) -> _Fit:
    """How `theirs` best fits the `shared` steps of `ours`, about `shift` steps later."""
    lags = range(-_LONGEST_LAG, _LONGEST_LAG + 1)
    misfits = dict.fromkeys(lags, 0.0)
    their_sums = dict.fromkeys(lags, 0.0)
    our_sum = 0.0
    for block in _blocks(shared):
        middle = ours.levels(block)[:, _MIDDLE, :_NARROW_BANDS]
        around = range(block.start - _LONGEST_LAG, block.stop + _LONGEST_LAG)
        their_middle = theirs.levels(around, shift)[:, _MIDDLE, :_NARROW_BANDS]
        our_sum += float(middle.sum())
        for start, lag in enumerate(lags):
            moved = their_middle[start : start + len(block)]
            misfits[lag] += float(np.square(middle - moved).sum())
            their_sums[lag] += float(moved.sum())
    best = min(lags, key=misfits.__getitem__)
    # Mono is spread over two channels at 0.7 of its amplitude, and mixed from them in many ways.
    gain = min(max(our_sum / (their_sums[best] + _SILENCE), 1), 1.5)
    # A steady hum fits about as well anywhere.
    return _Fit(shift + best, gain, lag=best if misfits[0] > 2 * misfits[best] else 0)


def _lost(ours: Heard, theirs: Heard, shared: range, fit: _Fit) -> Aspect | None:
    """What `theirs` lacks of the `shared` steps of `ours`, if anything."""
    edge = _PER_SECOND // 5  # encoders pad and fade a soundtrack's ends
    lost = None
    for block in _blocks(shared, overlap=_BAND_SECONDS * _PER_SECOND):
        levels = ours.levels(block)
        steps = np.array(block)
        levels[(steps < shared.start + edge) | (steps >= shared.stop - edge)] = 0
        # The steps of the two need not coincide, so each may borrow from its neighbours.
        nearby = [theirs.levels(block, fit.shift + step) for step in (-1, 0, 1)]
        their_levels = fit.gain * np.max(nearby, axis=0)
        if not _is_covered(*(each[:, _MIDDLE, :_NARROW_BANDS] for each in (levels, their_levels))):
            return Aspect.SOUND
        if _lacks_a_band(levels, their_levels):
            lost = Aspect.FIDELITY
    return lost


def _lacks_a_band(ours: Plane, theirs: Plane) -> bool:
    """Whether the other is much fainter at some pitch, for a while."""
    steps = _BAND_SECONDS * _PER_SECOND
    starts = np.arange(0, len(ours), steps)
    power, their_power = (np.add.reduceat(np.square(levels), starts) for levels in (ours, theirs))
    floor = _FAINTEST * power.sum(axis=(1, 2), keepdims=True) + steps * _SILENCE
    return bool((their_power < _LOST_BAND * (power - floor)).any())


def _is_covered(ours: Plane, theirs: Plane) -> bool:
    """Whether the other is as loud at every pitch and moment."""
    floor = _FAINT_BAND * ours.max(axis=1, keepdims=True) + np.sqrt(_QUIET)
    is_missing = ours > _MISSING * theirs + floor
    stays_missing = is_missing
    for _ in range(_MISSING_STEPS - 1):
        stays_missing = stays_missing[:-1] & stays_missing[1:]
    if stays_missing.any():
        return False
    lacking = (ours - 1.3 * theirs).clip(0).sum(axis=1)
    starts = np.arange(0, len(ours), _PER_SECOND)
    lost, total = (np.add.reduceat(values, starts) for values in (lacking, ours.sum(axis=1)))
    return not (lost > _UNCOVERED * total + _PER_SECOND * np.sqrt(_SILENCE)).any()
