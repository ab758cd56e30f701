"""Brings levels into range: those of a deep picture, and those that are multiplied by alpha."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# Pixels beyond some percentile are outliers if they leave the rest under a sixteenth of the range.
# Where levels are bounded, few are: the text on a page, or the moon, is no outlier.
_BULK = (2, 98)
_BOUNDED_BULK = (0, 99.9)
_SQUEEZED = 16
_SAMPLED = 100_000


def stretched(pixels: Any) -> Image.Image:
    """An 8-bit picture whose levels span their whole range.

    A highlight or a hot pixel that would leave all else black is clipped.
    """
    values = normalised(pixels)
    values -= values.min()
    values *= 255 / (values.max() or 1)
    return Image.fromarray(values.round(out=values).astype(np.uint8))


def normalised(pixels: Any) -> NDArray[np.float32]:
    """Scales levels to lie from 0 to 1. Those that lie there already are kept."""
    are_integers = np.asarray(pixels).dtype.kind != "f"
    values = np.nan_to_num(np.array(pixels, dtype=np.float32), copy=False, posinf=0, neginf=0)
    bounded = are_integers or (values.min() >= 0 and values.max() <= 1)
    if not bounded and 0 < _percentiles(values, 90) <= 1:
        values.clip(0, 1, out=values)  # high dynamic range, where 1 is a screen's white
    low, high = _percentiles(values, _BOUNDED_BULK if bounded else _BULK)
    least, most = values.min(), values.max()
    if 0 < _SQUEEZED * (high - low) < most - least:
        least, most = max(least, 2 * low - high), min(most, 2 * high - low)
        values.clip(least, most, out=values)
    if least < 0 or most > 1:
        values -= least
        values /= (most - least) or 1
    return values


def unpremultiplied(colours: NDArray[Any], alpha: NDArray[Any]) -> NDArray[Any]:
    """Divide `colours[y, x, channel]` by the opacity that they were stored multiplied with."""
    are_integers = colours.dtype.kind != "f"
    white = np.iinfo(colours.dtype).max if are_integers else 1
    opacity = alpha[..., None] / np.float32(white)
    straight = colours / np.where(opacity > 0, opacity, 1)
    return np.asarray(straight.round().clip(0, white) if are_integers else straight, colours.dtype)


def _percentiles(values: NDArray[np.float32], which: Any) -> Any:
    return np.percentile(values.flat[:: values.size // _SAMPLED | 1], which)
