"""Says whether a video has sound that another lacks."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy import fft

from calib.media.opening import reading_video
from calib.media.sound import RATE
from calib.media.versions.differences import Aspect, Difference
from calib.media.versions.quantisation import Plane

_PER_SECOND, _WINDOW, _BANDS = 50, 512, 16
_HOP = RATE // _PER_SECOND
_SILENCE = 1e-7  # the power of 70 dB below full scale
# A second is missing from the other soundtrack if this share of its amplitude is.
_UNCOVERED = 0.2
_LONGEST_LAG = _PER_SECOND // 2


def read_levels(path: Path, alive: Callable[[], None]) -> Plane:
    """The amplitude in each band of pitch, 50 times a second."""
    levels, waiting, taper = [np.zeros((0, _BANDS))], np.zeros(0), np.hanning(_WINDOW)
    with reading_video(path, alive=alive) as video:
        for samples in video.sound():
            waiting = np.append(waiting, samples)
            if waiting.size >= _WINDOW:
                windows = np.lib.stride_tricks.sliding_window_view(waiting, _WINDOW)[::_HOP]
                power = abs(fft.rfft(windows * taper)[:, 1:] / _WINDOW) ** 2
                levels.append(np.sqrt(power.reshape(len(windows), _BANDS, -1).sum(axis=2)))
                waiting = waiting[len(windows) * _HOP :]
    return np.vstack(levels, dtype=np.float32)


def is_audible(levels: Plane) -> bool:
    return bool((np.square(levels).sum(axis=1) > _SILENCE).any())


def compare_sound(
    first: Plane, second: Plane, *, lead: float, seconds: list[float]
) -> list[Difference]:
    """Time t of the first is t + `lead` of the second. `seconds` are the lengths of the pictures.

    Sound under footage that the other lacks goes with that footage, and is not counted here.
    """
    found = []
    for side, (own, other, ahead) in enumerate([(first, second, lead), (second, first, -lead)]):
        shift, lengths = round(ahead * _PER_SECOND), np.multiply(seconds, _PER_SECOND)
        start, stop = max(-shift, 0), int(lengths[1 - side]) - shift
        shared = own[start : max(stop, 0) if stop < lengths[side] - _LONGEST_LAG else None]
        if is_audible(shared) and not _is_covered(shared, other, start + shift):
            found.append(Difference(Aspect.SOUND, side))
    return found


def _is_covered(own: Plane, other: Plane, at: int) -> bool:
    """Whether `other`, from about step `at`, is as loud at every pitch and moment."""
    padded = np.pad(other, [(_LONGEST_LAG + 1, len(own) + at + _LONGEST_LAG + 1), (0, 0)])
    lags = range(at + 1, at + 2 * _LONGEST_LAG + 2)
    best = min(lags, key=lambda lag: np.square(own - padded[lag : lag + len(own)]).sum())
    # The steps of the two need not coincide, so each may borrow from its neighbours.
    heard = np.max([padded[best + n : best + n + len(own)] for n in (-1, 0, 1)], axis=0)
    edge = _PER_SECOND // 5  # encoders pad and fade a soundtrack's ends
    lacking = (own - 1.3 * heard).clip(0).sum(axis=1)
    lacking[:edge] = lacking[-edge:] = 0
    starts = np.arange(0, len(own), _PER_SECOND)
    lost, total = (np.add.reduceat(values, starts) for values in (lacking, own.sum(axis=1)))
    return not (lost > _UNCOVERED * total + _PER_SECOND * np.sqrt(_SILENCE)).any()
