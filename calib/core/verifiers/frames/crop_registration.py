"""Compares two videos that their sound has lined up, though one is cropped, zoomed or mirrored.

Trying every crop at every offset would find something in any two videos. At one offset, the crop
that fits best must also fit in detail, and move alike.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.verifiers.frames.aligned import (
    DHASH_SHAPE,
    Aligned,
    Pixels,
    Timing,
    blended,
    counterparts,
    dhash_shares,
)
from calib.core.verifiers.frames.audio import AudioMatch
from calib.core.verifiers.frames.kernels import UNMATCHED

# Rows (start, length), as shares of one side.
Spans = NDArray[np.float64]

_FEWEST_FRAMES = 3
_FITTED_FRAMES = 12
# As shares of a side: the least that a crop keeps, and the steps between the crops first tried.
_LEAST_KEPT = 0.3
_ROUGH_STEP = 0.05
# The sides in pixels to which frames are shrunk.
_ROUGH_SIDE = 16
_FIT_SIDE = 8
_DETAIL_SIDE = 12
# Correlations.
_HOPELESS = 0.85
_LIKE_DETAIL = 0.8
_LIKE_MOTION = 0.8
# A frame is still if it changes by less than so many levels of grey.
_STILL = 0.5


class Thumbnails(NamedTuple):
    times: NDArray[np.float32]
    frames: NDArray[np.uint8]


class _Fit(NamedTuple):
    """The second video shows this part of the first; or, if `swap`, the other way round."""

    score: float
    swap: bool
    mirror: bool
    down: Spans
    across: Spans

    def sides(self, a: Pixels, b: Pixels) -> tuple[Pixels, Pixels]:
        """Return the video that has the part, and the one that shows only that."""
        outer, inner = (b, a) if self.swap else (a, b)
        return outer, inner[..., ::-1] if self.mirror else inner

    def common(self, a: Pixels, b: Pixels, shape: tuple[int, int]) -> tuple[Pixels, Pixels]:
        """Return the part that both videos show from each, shrunk to one shape."""
        outer, inner = self.sides(a, b)
        return _parts(outer, self.down, self.across, shape=shape)[0], _shrunk(inner, *shape)


def aligned_by_sound(
    first: Thumbnails, second: Thumbnails, audio: AudioMatch, *, bits: int
) -> Aligned:
    """Compare two videos where they sound alike. Every frame is UNMATCHED if no part fits."""
    of_first = np.full(first.times.size, UNMATCHED, np.uint16)
    of_second = np.full(second.times.size, UNMATCHED, np.uint16)
    span = np.array([audio.start - 1, audio.end + 1])
    rows, a, b = _counterparts(first, second, offset=audio.offset, span=span)
    fit = _fit_in_detail(a, b) if rows.size >= _FEWEST_FRAMES else None
    if fit is not None:
        of_first[rows] = (bits * dhash_shares(*fit.common(a, b, DHASH_SHAPE))).round()
        rows, b, a = _counterparts(second, first, offset=-audio.offset, span=span + audio.offset)
        of_second[rows] = (bits * dhash_shares(*fit.common(a, b, DHASH_SHAPE))).round()
    return Aligned(Timing(audio.offset), (of_first, of_second))


def _fit_in_detail(a: Pixels, b: Pixels) -> _Fit | None:
    """Find the part of one video that the other shows, if it agrees in detail and in motion."""
    some = slice(None, None, math.ceil(len(a) / _FITTED_FRAMES))
    fits = _rough_fit(a[some], b[some], swap=False), _rough_fit(b[some], a[some], swap=True)
    fit = max(fits, key=lambda rough: rough.score)
    if fit.score < _HOPELESS:
        return None
    fit = _refined(fit, a[some], b[some])
    shape = _DETAIL_SIDE, _DETAIL_SIDE
    # Judged on the whole frames, since the part that fits best is often just the backdrop.
    still = max(_changes(_shrunk(frames, *shape)).std() for frames in (a, b)) < _STILL
    return fit if _agree(*fit.common(a, b, shape), still=still) else None


def _counterparts(
    video: Thumbnails, other: Thumbnails, *, offset: float, span: NDArray[np.float64]
) -> tuple[NDArray[np.int64], Pixels, Pixels]:
    """Find the frames within `span` that the other video has, `offset` seconds later.

    Return their rows, those frames, and their counterparts.
    """
    inside = np.flatnonzero((span[0] <= video.times) & (video.times <= span[1]))
    rows, places = counterparts(video.times[inside] + offset, other.times)
    rows = inside[rows]
    return rows, video.frames[rows].astype(np.float32), blended(other.frames, places)


def _rough_fit(outer: Pixels, inner: Pixels, *, swap: bool) -> _Fit:
    """Find the part of `outer` that `inner` shows.

    It scores every part at once, through sums of products, and never cuts one out.
    """
    outer = _without_mean(_shrunk(outer, _ROUGH_SIDE, _ROUGH_SIDE))
    small = _without_mean(_shrunk(inner, _FIT_SIDE, _FIT_SIDE))
    spans, weights, overlaps = _rough_spans()
    sums = weights.sum(axis=1) @ outer @ weights.sum(axis=1).T
    spread = _products(outer, outer, overlaps) - np.einsum("tyx,tyx->yx", sums, sums) / _FIT_SIDE**2
    lengths = np.sqrt(np.maximum(spread, small.size)) * (np.linalg.norm(small) or 1)
    products = [_products(outer, transform, weights) for transform in (small, small[..., ::-1])]
    scores = np.array(products) / lengths
    mirror, y, x = np.unravel_index(scores.argmax(), scores.shape)
    score = float(scores[mirror, y, x])
    return _Fit(score, swap=swap, mirror=bool(mirror), down=spans[[y]], across=spans[[x]])


def _products(outer: Pixels, inner: Pixels, weights: Pixels) -> Pixels:
    """Sum each part of `outer` times `inner`, as `[down, across]`."""
    both = np.tensordot(inner, outer, (0, 0)).transpose(0, 2, 1, 3).reshape(weights[0].size, -1)
    flat = weights.reshape(len(weights), -1)
    return np.asarray(flat @ both @ flat.T)


def _refined(fit: _Fit, a: Pixels, b: Pixels) -> _Fit:
    """Moves the part's edges by ever smaller steps, along one side and then the other."""
    outer, inner = fit.sides(a, b)
    small = _without_mean(_shrunk(inner, _FIT_SIDE, _FIT_SIDE)).ravel()

    def best(down: Spans, across: Spans) -> list[int]:
        parts = _without_mean(_parts(outer, down, across, shape=(_FIT_SIDE, _FIT_SIDE)))
        parts = parts.reshape(-1, small.size)
        return [int(np.argmax(parts @ small / np.maximum(np.linalg.norm(parts, axis=1), 1)))]

    down, across = fit.down, fit.across
    for step in _ROUGH_STEP / np.array([2, 3, 8]):
        tried = _around(down, step)
        down = tried[best(tried, across)]
        tried = _around(across, step)
        across = tried[best(down, tried)]
    return fit._replace(down=down, across=across)


def _parts(frames: Pixels, down: Spans, across: Spans, *, shape: tuple[int, int]) -> Pixels:
    """Cut parts out and shrink them, as `[span, t, y, x]`. Only one side may have many spans."""
    height, width = shape
    side = frames.shape[-1]
    rows, columns = _weights(down, height, side), _weights(across, width, side)
    return np.asarray(rows[:, None] @ frames @ columns[:, None].swapaxes(2, 3))


def _without_mean(frames: Pixels) -> Pixels:
    return np.asarray(frames - frames.mean(axis=(-2, -1), keepdims=True))


def _agree(first: Pixels, second: Pixels, *, still: bool) -> bool:
    details = (np.diff(np.diff(frames, axis=1), axis=2) for frames in (first, second))
    moves_alike = still or _correlation(_changes(first), _changes(second)) >= _LIKE_MOTION
    return moves_alike and _correlation(*details) >= _LIKE_DETAIL


def _changes(frames: Pixels) -> Pixels:
    return _without_mean(frames - frames.mean(axis=0))  # exposure is not motion


def _correlation(first: Pixels, second: Pixels) -> float:
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def _shrunk(frames: Pixels, height: int, width: int) -> Pixels:
    whole = np.array([[0.0, 1.0]])
    return np.asarray(_parts(frames, whole, whole, shape=(height, width))[0])


def _weights(spans: Spans, cells: int, side: int) -> Pixels:
    """Give a triangular blur around each of a span's cells, as `[span, cell, pixel]`."""
    starts, lengths = side * spans.T[:, :, None, None]
    centres = starts + lengths * (np.arange(cells)[:, None] + 0.5) / cells
    pixels = np.arange(side) + 0.5
    weights = np.maximum(1 - abs(pixels - centres) / np.maximum(lengths / cells, 1), 0)
    weights *= np.clip(np.minimum(pixels - starts, starts + lengths - pixels) + 0.5, 1e-3, 1)
    return np.asarray(weights / weights.sum(axis=2, keepdims=True), np.float32)


def _around(span: Spans, step: float) -> Spans:
    """List the spans whose ends lie within two steps of this one's."""
    moves = step * np.arange(-2, 3)
    starts, ends = np.meshgrid(span[0, 0] + moves, span[0].sum() + moves)
    starts, ends = starts.ravel().clip(0, 1), ends.ravel().clip(0, 1)
    return np.column_stack([starts, ends - starts])


@cache
def _rough_spans() -> tuple[Spans, Pixels, Pixels]:
    """Return the spans first tried, their weights, and those weights' products with themselves."""
    edges = np.linspace(0, 1, round(1 / _ROUGH_STEP) + 1)
    spans = np.array([(a, b - a) for a in edges for b in edges if b - a >= _LEAST_KEPT - 1e-9])
    weights = _weights(spans, _FIT_SIDE, _ROUGH_SIDE)
    return spans, weights, weights.swapaxes(1, 2) @ weights
