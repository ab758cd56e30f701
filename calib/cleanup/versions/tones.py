"""Compares the brightness and colour of two pictures that lie over each other."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from calib.cleanup.versions.differences import Aspect, Difference, ahead_in
from calib.cleanup.versions.quantisation import Mask, Plane
from calib.core.opencv import opencv

# In levels of 255. Compression alone stays below these.
_TONE_SHIFT = 2.5
_TINT_SHIFT = 3.5
_SOME_COLOUR = 1.0
# A tone curve has so many points, and is measured on about so many pixels.
_BINS = 32
_SAMPLED = 20_000
_FEW_SAMPLED = 2_000
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def compare_tones(first: Plane, second: Plane) -> list[Difference]:
    """The differences in brightness, contrast and colour.

    Each picture is `[red, green or blue, pixel]`, with the same pixels in the same order.
    """
    found = []
    lumas = [LUMA @ planes for planes in (first, second)]
    if _is_shifted(*lumas, by=_TONE_SHIFT):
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
    if any(_is_shifted(*both, by=_TINT_SHIFT) for both in zip(*chromas, strict=True)):
        found.append(Difference(Aspect.TINT))
    return found


def matched(planes: Plane, like: Plane, inside: Mask | None = None) -> Plane:
    """Puts each plane of levels through the curve that brings most of it to its match in `like`.

    The curves are measured on the pixels that are `inside`, or else all over.
    """
    pixels = np.arange(planes[0].size) if inside is None else np.flatnonzero(inside)
    some = pixels[:: len(pixels) // _FEW_SAMPLED | 1]
    cv2 = opencv()
    result = []
    for plane, wanted in zip(planes, like, strict=True):
        shifts = np.interp(np.arange(256), *_curve(plane.take(some), wanted.take(some)))
        result.append(plane + cv2.LUT(cv2.convertScaleAbs(plane), shifts.astype(np.float32)))
    return np.array(result)


def _curve(values: Plane, like: Plane) -> tuple[Plane, Plane]:
    """Some levels of `values`, and how far most pixels of each lie from `like`.

    Medians see to it that a stamp does not bend the curve.
    """
    every = max(values.size // _SAMPLED, 1) | 1
    given, wanted = values.ravel()[::every], like.ravel()[::every]
    bins = np.argsort(given).take(_ranks_in_bins(given.size))
    return _middles(given.take(bins)), _middles(np.sort((wanted - given).take(bins)))


@lru_cache(maxsize=8)
def _ranks_in_bins(size: int) -> NDArray[np.intp]:
    """Splits so many ranks into rows of one length, and leaves the odd ones out evenly."""
    count = min(_BINS, size)
    return np.linspace(0, size - 1, size // count * count).astype(np.intp).reshape(count, -1)


def _middles(rows: Plane) -> Plane:
    """The median of each sorted row."""
    length = rows.shape[1]
    return (rows[:, length // 2] + rows[:, (length - 1) // 2]) / 2


def _is_shifted(first: Plane, second: Plane, *, by: float) -> bool:
    """Whether the levels have moved so far. A stamp may take some over, but only one way round."""
    return all(
        _rms(np.interp(values, *_curve(values, like))) > by
        for values, like in ((first, second), (second, first))
    )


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
