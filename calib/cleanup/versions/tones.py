"""Compares the brightness and colour of two pictures that lie over each other."""

import numpy as np

from calib.cleanup.versions.differences import Aspect, Difference, ahead_in
from calib.cleanup.versions.quantisation import Plane

# In levels of 255. Compression alone stays below these.
_TONE_SHIFT = 2.5
_TINT_SHIFT = 3.5
_SOME_COLOUR = 1.0
# A tone curve has so many points, and is measured on about so many pixels.
_BINS = 32
_SAMPLED = 20_000
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def compare_tones(first: Plane, second: Plane) -> list[Difference]:
    """The differences in brightness, contrast and colour.

    Each picture is `[red, green or blue, pixel]`, with the same pixels in the same order.
    """
    found = []
    lumas = [LUMA @ planes for planes in (first, second)]
    if _shift(*lumas) > _TONE_SHIFT:
        clipped = [_clipped(planes) + 0.02 for planes in (first, second)]
        found += ahead_in(Aspect.RANGE, *clipped[::-1], by=1.5)
        gentler = ahead_in(Aspect.CONTRAST, lumas[1].std(), lumas[0].std(), by=1.04)
        found += gentler or [Difference(Aspect.TONE)]
    chromas = [
        (planes - luma)[::2] / 1.6 for planes, luma in zip((first, second), lumas, strict=True)
    ]
    colours = list(map(_colourfulness, lumas, chromas))
    if max(colours) > _SOME_COLOUR and (richer := ahead_in(Aspect.COLOUR, *colours, by=2.5)):
        return found + richer
    if max(map(_shift, *chromas)) > _TINT_SHIFT:
        found.append(Difference(Aspect.TINT))
    return found


def matched(values: Plane, like: Plane) -> Plane:
    """Puts `values` through the curve that brings most of them to `like`, whatever a stamp does."""
    every = max(values.size // _SAMPLED, 1) | 1
    given, wanted = values.ravel()[::every], like.ravel()[::every]
    count = min(_BINS, given.size)
    bins = np.argsort(given)[
        np.linspace(0, given.size - 1, given.size // count * count).astype(int)
    ]
    given, wanted = given[bins].reshape(count, -1), wanted[bins].reshape(count, -1)
    levels = np.median(given, axis=1)
    shifts = np.median(wanted - given, axis=1)
    return np.asarray(values + np.interp(values, levels, shifts), np.float32)


def _shift(first: Plane, second: Plane) -> float:
    """How far the levels have moved. A stamp may take over some levels, but only one way round."""
    return min(_rms(matched(a, b) - a) for a, b in ((first, second), (second, first)))


def _clipped(planes: Plane) -> float:
    """The share of values that are pressed against the picture's own black or white."""
    low, high = np.quantile(planes, [0.001, 0.999])
    near = (high - low) / 60
    return float(np.mean((planes < low + near) | (planes > high - near)))


def _colourfulness(luma: Plane, chroma: Plane) -> float:
    """The colour that brightness does not foretell. Grey and sepia pictures have none."""
    levels = np.vander(luma / 255, 4)
    return _rms(chroma.T - levels @ np.linalg.lstsq(levels, chroma.T)[0])


def _rms(values: Plane) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
