"""Finds when one video shows what another does, by how their common part changes."""

import numpy as np

from calib.core.arrays import Floats, Numbers
from calib.core.metrics.videos import SAMPLE_SECONDS
from calib.core.verifiers.frames.aligned import Pixels, Timing, blended
from calib.core.verifiers.frames.footage import sample_times

_PROBES = 96
# The second video is tried at so many moments from one sample to the next.
_PHASES = 4
_SLOWEST, _FASTEST = 0.45, 2.2
# Another pace than the files' own needs so many probes, and must fit this much better.
_FOR_PACE = 8
_CLEARLY_BETTER = 1.08
# A change of fewer grey levels than this is mostly noise, and counts for less.
_NOISE = 0.3
# A further timing, as after a cut, must fit so many more probes with this correlation.
_FEWEST_FITTED = 4
_FITS = 0.6
_MOST_TIMINGS = 6


def likely_timings(first: Pixels, second: Pixels) -> list[Timing]:
    """The timings under which the two change most alike, the best first. There is at least one.

    They are coarse frames of the common part, and the first video is the shorter.
    """
    if len(first) < 2:
        return [Timing(0)]
    probes = np.unique(np.linspace(0, len(first) - 1, _PROBES).round().astype(int))
    moments = np.arange(_PHASES * (len(second) - 1) + 1) / _PHASES
    fits = _directions(_changes(first)[probes]) @ _directions(blended(_changes(second), moments)).T
    # A moment beyond either end fits nothing.
    fits = np.pad(fits.clip(0), ((0, 0), (1, 1)))
    timings: list[Timing] = []
    while len(timings) < _MOST_TIMINGS and probes.size:
        start, pace = _best_line(fits, probes)
        is_fitted = _along(fits, probes, np.array([[start, pace]]))[0] >= _FITS
        if timings and is_fitted.sum() < _FEWEST_FITTED:
            break
        [origin] = sample_times(1)
        timings.append(Timing(origin * (1 - pace) + start * SAMPLE_SECONDS, pace))
        probes, fits = probes[~is_fitted], fits[~is_fitted]
    return timings


def _changes(frames: Pixels) -> Pixels:
    flat = frames.reshape(len(frames), -1)
    return np.asarray(np.gradient(flat - flat.mean(axis=1, keepdims=True), axis=0))


def _directions(changes: Pixels) -> Pixels:
    lengths = np.sqrt(np.square(changes).sum(axis=1) + _NOISE**2 * changes.shape[1])
    return np.asarray(changes / lengths[:, None])


def _best_line(fits: Pixels, probes: Numbers) -> tuple[float, float]:
    """The start and the pace that take the probes to the moments which fit them best.

    It tries the lines through each probe's best moment, and through those of two probes.
    """
    best = (fits[:, 1:-1].argmax(axis=1)) / _PHASES
    starts = (best - probes)[:, None] + np.arange(-2, 3) / _PHASES
    # The first of equals wins, so the smallest offsets come first.
    starts = np.unique(starts)
    lines = [np.column_stack([starts[np.argsort(abs(starts))], np.ones(starts.size)])]
    gaps = {probes.size // parts for parts in (2, 3, 6)} if probes.size >= _FOR_PACE else ()
    for gap in sorted(gaps):
        paces = (best[gap:] - best[:-gap]) / (probes[gap:] - probes[:-gap])
        through_two = np.column_stack([best[:-gap] - paces * probes[:-gap], paces])
        lines.append(through_two[(paces >= _SLOWEST) & (paces <= _FASTEST)])
    tried = np.concatenate(lines)
    scores = np.square(_along(fits, probes, tried)).sum(axis=1)
    scores[tried[:, 1] != 1] /= _CLEARLY_BETTER
    start, pace = tried[scores.argmax()].tolist()
    return start, pace


def _along(fits: Pixels, probes: Numbers, lines: Floats) -> Pixels:
    """How well each probe fits on each line, as `[line, probe]`."""
    moments = (_PHASES * (lines[:, :1] + lines[:, 1:] * probes)).round().astype(int)
    return np.asarray(fits[np.arange(probes.size), (moments + 1).clip(0, fits.shape[1] - 1)])
