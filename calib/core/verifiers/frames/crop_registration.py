"""Compares two videos that their sound has lined up, though one is cropped, zoomed or mirrored.

Trying every crop at every offset would find something in any two videos. At one offset, the crop
that fits best must also fit in detail, and move alike.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.verifiers.frames.audio import AudioMatch
from calib.core.verifiers.frames.kernels import UNMATCHED

Pixels = NDArray[np.float32]
# Rows (start, length), as shares of one side.
Spans = NDArray[np.float64]

_SAMPLE_SECONDS, _FEWEST_FRAMES, _FITTED_FRAMES = 0.5, 3, 12
# As shares of a side: the least that a crop keeps, and the steps between the crops first tried.
_LEAST_KEPT, _ROUGH_STEP = 0.3, 0.05
_ROUGH_SIDE, _FIT_SIDE, _DETAIL_SIDE = 16, 8, 12
# Correlations. A frame is still if it changes by less than so many levels of grey.
_HOPELESS, _LIKE_DETAIL, _LIKE_MOTION, _STILL = 0.85, 0.8, 0.8, 0.5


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
        """The one that has the part, and the one that shows it."""
        outer, inner = (b, a) if self.swap else (a, b)
        return outer, inner[..., ::-1] if self.mirror else inner


def nearest_by_audio(
    first: Thumbnails, second: Thumbnails, audio: AudioMatch, *, bits: int
) -> tuple[NDArray[np.uint16], NDArray[np.uint16]]:
    """From each frame of each video to its counterpart, as a dHash of the part that both show."""
    distances = [np.full(own.times.size, UNMATCHED, np.uint16) for own in (first, second)]
    spans = np.add.outer([0, audio.offset], [audio.start - 1, audio.end + 1])
    rows, a, b = _together(first, second, audio.offset, spans[0])
    if rows.size < _FEWEST_FRAMES:
        return distances[0], distances[1]
    some = slice(None, None, -(-rows.size // _FITTED_FRAMES))
    ends = ((a[some], b[some]), (b[some], a[some]))
    fits = [_rough_fit(*both, swap=bool(swap)) for swap, both in enumerate(ends)]
    fit = max(fits, key=lambda own: own.score)
    if fit.score < _HOPELESS:
        return distances[0], distances[1]
    fit = _refined(fit, a[some], b[some])

    def common(a: Pixels, b: Pixels, height: int, width: int) -> tuple[Pixels, Pixels]:
        outer, inner = fit.sides(a, b)
        return _parts(outer, fit.down, fit.across, height, width)[0], _shrunk(inner, height, width)

    # Judged on the whole frames, since the part that fits best is often just the backdrop.
    still = max(_changes(_shrunk(own, _DETAIL_SIDE, _DETAIL_SIDE)).std() for own in (a, b)) < _STILL
    if _agree(*common(a, b, _DETAIL_SIDE, _DETAIL_SIDE), still=still):
        later_rows, later_b, later_a = _together(second, first, -audio.offset, spans[1])
        for own, at, both in zip(
            distances, (rows, later_rows), ((a, b), (later_a, later_b)), strict=True
        ):
            one, other = (np.diff(frames) > 0 for frames in common(*both, 8, 9))
            own[at] = ((one != other).mean(axis=(1, 2)) * bits).round()
    return distances[0], distances[1]


def _together(
    own: Thumbnails, other: Thumbnails, offset: float, span: NDArray[np.float64]
) -> tuple[NDArray[np.int64], Pixels, Pixels]:
    """Which of its frames within `span` have a counterpart; those frames; and the counterparts."""
    place = np.interp(own.times + offset, other.times, np.arange(other.times.size))
    gap = abs(other.times[place.round().astype(int)] - own.times - offset)
    inside = (span[0] <= own.times) & (own.times <= span[1])
    rows = np.flatnonzero(inside & (gap <= 0.6 * _SAMPLE_SECONDS))
    before, after = np.floor(place[rows]).astype(int), np.ceil(place[rows]).astype(int)
    share = (place[rows] - before).astype(np.float32)[:, None, None]
    between = (1 - share) * other.frames[before] + share * other.frames[after]
    return rows, own.frames[rows].astype(np.float32), between


def _rough_fit(outer: Pixels, inner: Pixels, *, swap: bool) -> _Fit:
    """Scores every part at once, through sums of products, and never makes one."""
    outer = _level(_shrunk(outer, _ROUGH_SIDE, _ROUGH_SIDE))
    small, (spans, weights, overlaps) = _level(_shrunk(inner, _FIT_SIDE, _FIT_SIDE)), _rough_spans()
    sums = weights.sum(axis=1) @ outer @ weights.sum(axis=1).T
    spread = _products(outer, outer, overlaps) - np.einsum("tyx,tyx->yx", sums, sums) / _FIT_SIDE**2
    lengths = np.sqrt(np.maximum(spread, small.size)) * (np.linalg.norm(small) or 1)
    scores = (
        np.array([_products(outer, transform, weights) for transform in (small, small[..., ::-1])])
        / lengths
    )
    mirror, y, x = np.unravel_index(scores.argmax(), scores.shape)
    return _Fit(float(scores[mirror, y, x]), swap, bool(mirror), spans[[y]], spans[[x]])


def _products(outer: Pixels, inner: Pixels, weights: Pixels) -> Pixels:
    """`[down, across]`: the sum over that part of `outer`, times `inner`."""
    both = np.tensordot(inner, outer, (0, 0)).transpose(0, 2, 1, 3).reshape(weights[0].size, -1)
    flat = weights.reshape(len(weights), -1)
    return np.asarray(flat @ both @ flat.T)


def _refined(fit: _Fit, a: Pixels, b: Pixels) -> _Fit:
    """Moves the part's edges by ever smaller steps, along one side and then the other."""
    outer, inner = fit.sides(a, b)
    small = _level(_shrunk(inner, _FIT_SIDE, _FIT_SIDE)).ravel()

    def best(down: Spans, across: Spans) -> list[int]:
        parts = _level(_parts(outer, down, across, _FIT_SIDE, _FIT_SIDE)).reshape(-1, small.size)
        return [int(np.argmax(parts @ small / np.maximum(np.linalg.norm(parts, axis=1), 1)))]

    down, across = fit.down, fit.across
    for step in _ROUGH_STEP / np.array([2, 3, 8]):
        down = (tried := _around(down, step))[best(tried, across)]
        across = (tried := _around(across, step))[best(down, tried)]
    return fit._replace(down=down, across=across)


def _parts(frames: Pixels, down: Spans, across: Spans, height: int, width: int) -> Pixels:
    """`[span, t, y, x]`, where at most one of the two sides has several spans."""
    side = frames.shape[-1]
    rows, columns = _weights(down, height, side), _weights(across, width, side)
    return np.asarray(rows[:, None] @ frames @ columns[:, None].swapaxes(2, 3))


def _level(frames: Pixels) -> Pixels:
    return np.asarray(frames - frames.mean(axis=(-2, -1), keepdims=True))


def _agree(first: Pixels, second: Pixels, *, still: bool) -> bool:
    details = (np.diff(np.diff(frames, axis=1), axis=2) for frames in (first, second))
    moves_alike = still or _correlation(_changes(first), _changes(second)) >= _LIKE_MOTION
    return moves_alike and _correlation(*details) >= _LIKE_DETAIL


def _changes(frames: Pixels) -> Pixels:
    return _level(frames - frames.mean(axis=0))  # exposure is not motion


def _correlation(first: Pixels, second: Pixels) -> float:
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def _shrunk(frames: Pixels, height: int, width: int) -> Pixels:
    whole = np.array([[0.0, 1.0]])
    return np.asarray(_parts(frames, whole, whole, height, width)[0])


def _weights(spans: Spans, cells: int, side: int) -> Pixels:
    """`[span, cell, pixel]`: a triangular blur around each of the span's cells."""
    starts, lengths = side * spans.T[:, :, None, None]
    centres = starts + lengths * (np.arange(cells)[:, None] + 0.5) / cells
    pixels = np.arange(side) + 0.5
    weights = np.maximum(1 - abs(pixels - centres) / np.maximum(lengths / cells, 1), 0)
    weights *= np.clip(np.minimum(pixels - starts, starts + lengths - pixels) + 0.5, 1e-3, 1)
    return np.asarray(weights / weights.sum(axis=2, keepdims=True), np.float32)


def _around(span: Spans, step: float) -> Spans:
    moves = step * np.arange(-2, 3)
    starts, ends = np.meshgrid(span[0, 0] + moves, span[0].sum() + moves)
    starts, ends = starts.ravel().clip(0, 1), ends.ravel().clip(0, 1)
    return np.column_stack([starts, ends - starts])


@cache
def _rough_spans() -> tuple[Spans, Pixels, Pixels]:
    """With their weights, and the products of those with themselves."""
    edges = np.linspace(0, 1, round(1 / _ROUGH_STEP) + 1)
    spans = np.array([(a, b - a) for a in edges for b in edges if b - a >= _LEAST_KEPT - 1e-9])
    weights = _weights(spans, _FIT_SIDE, _ROUGH_SIDE)
    return spans, weights, weights.swapaxes(1, 2) @ weights
