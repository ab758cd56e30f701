"""A soundtrack's fingerprint: the loudest points of its spectrogram. They survive a re-encode."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from calib.core.media.sound import RATE, Samples
from calib.core.metrics.videos import BEATS_A_SECOND, PEAK, Peaks

_WINDOW = 512
_HOP = round(RATE / BEATS_A_SECOND)

_STRETCH_BEATS = 4096
# A peak is the loudest point this many beats and pitches around. Hum lies below the lowest pitch.
_AROUND = (21, 21)
_LOWEST_PITCH = 6
# As a share of the loudest possible tone: anything quieter is silence.
_SILENCE = 10 ** (-70 / 20)


def find_peaks(sound: Iterable[Samples]) -> Peaks:
    """The peaks of a soundtrack that comes in pieces of any length."""
    found = [_peaks(stretch, n * _STRETCH_BEATS) for n, stretch in enumerate(_stretches(sound))]
    return np.concatenate([np.empty(0, PEAK), *found])


def _stretches(sound: Iterable[Samples]) -> Iterator[Samples]:
    """Yields about a minute at a time, so that a long film needs no more memory than a clip."""
    step = _STRETCH_BEATS * _HOP
    held = []
    size = 0
    for samples in sound:
        held.append(samples)
        size += samples.size
        while size >= step + _WINDOW:
            whole = np.concatenate(held)
            yield whole[: step + _WINDOW - _HOP]
            held = [whole[step:]]
            size -= step
    if size >= _WINDOW:
        yield np.concatenate(held)


def _peaks(samples: Samples, first_beat: int) -> Peaks:
    from scipy.ndimage import maximum_filter

    windows = sliding_window_view(samples, _WINDOW)[::_HOP] * np.hanning(_WINDOW)
    levels = abs(np.fft.rfft(windows))[:, :256] * (4 / _WINDOW)
    levels[:, :_LOWEST_PITCH] = 0
    beats, pitches = np.nonzero((levels == maximum_filter(levels, _AROUND)) & (levels > _SILENCE))
    peaks = np.empty(beats.size, PEAK)
    peaks["beat"] = first_beat + beats
    peaks["pitch"] = pitches
    return peaks
