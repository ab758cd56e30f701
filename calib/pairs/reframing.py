"""Compares two videos that their sound has lined up, though one is cropped, zoomed or mirrored.

Trying every crop at every offset would find something in any two videos. At one offset, the crop
that fits best must also fit in detail, and move alike.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.fingerprints.reels import GLIMPSE_SIDE
from calib.pairs.soundtracks import Heard
from calib.pairs.video_kernels import UNMATCHED

Frames = NDArray[np.float32]
# Rows (start, length), as shares of one side.
Spans = NDArray[np.float64]

_SAMPLE_SECONDS, _FEWEST_FRAMES, _FITTED_FRAMES = 0.5, 3, 24
_LEAST_KEPT, _COARSE_STEP, _FIT_SIDE, _DETAIL_SIDE = 0.3, 0.05, 8, 12
# Correlations. A frame is still if it changes by less than so many levels of grey.
_LIKE_DETAIL, _LIKE_MOTION, _STILL = 0.8, 0.8, 1.0


class Glimpses(NamedTuple):
    times: NDArray[np.float32]
    frames: NDArray[np.uint8]


class _Fit(NamedTuple):
    score: float
    down: Spans
    across: Spans


def nearest_when_heard(
    first: Glimpses, second: Glimpses, heard: Heard, *, bits: int
) -> tuple[NDArray[np.uint16], NDArray[np.uint16]]:
    """From each frame of each video to its counterpart, as a dHash of the part that both show."""
    distances = [np.full(own.times.size, UNMATCHED, np.uint16) for own in (first, second)]
    spans = np.add.outer([0, heard.offset], [heard.start - 1, heard.end + 1])
    rows, a, b = _together(first, second, heard.offset, spans[0])
    if rows.size < _FEWEST_FRAMES:
        return distances[0], distances[1]
    some = slice(None, None, -(-rows.size // _FITTED_FRAMES))
    options = [(swap, mirror) for swap in (False, True) for mirror in (False, True)]
    fits = [fit for outer, inner in ((a, b), (b, a)) for fit in _fits(outer[some], inner[some])]
    fit, (swap, mirror) = max(zip(fits, options, strict=True), key=lambda each: each[0].score)

    def common(a: Frames, b: Frames, height: int, width: int) -> tuple[Frames, Frames]:
        outer, inner = (b, a) if swap else (a, b)
        part = _weights(fit.down, height)[0] @ outer @ _weights(fit.across, width)[0].T
        return part, _shrunk(inner[..., ::-1] if mirror else inner, height, width)

    if _agree(*common(a, b, _DETAIL_SIDE, _DETAIL_SIDE)):
        later_rows, later_b, later_a = _together(second, first, -heard.offset, spans[1])
        for own, at, both in zip(
            distances, (rows, later_rows), ((a, b), (later_a, later_b)), strict=True
        ):
            one, other = (np.diff(frames) > 0 for frames in common(*both, 8, 9))
            own[at] = ((one != other).mean(axis=(1, 2)) * bits).round()
    return distances[0], distances[1]


def _together(
    own: Glimpses, other: Glimpses, offset: float, span: NDArray[np.float64]
) -> tuple[NDArray[np.int64], Frames, Frames]:
    """Which of its frames within `span` have a counterpart; those frames; and the counterparts."""
    place = np.interp(own.times + offset, other.times, np.arange(other.times.size))
    gap = abs(other.times[place.round().astype(int)] - own.times - offset)
    inside = (span[0] <= own.times) & (own.times <= span[1])
    rows = np.flatnonzero(inside & (gap <= 0.6 * _SAMPLE_SECONDS))
    before, after = np.floor(place[rows]).astype(int), np.ceil(place[rows]).astype(int)
    share = (place[rows] - before).astype(np.float32)[:, None, None]
    between = (1 - share) * other.frames[before] + share * other.frames[after]
    return rows, own.frames[rows].astype(np.float32), between


def _fits(outer: Frames, inner: Frames) -> list[_Fit]:
    """The part of `outer` that `inner` shows, as it is and mirrored."""
    outer = outer - outer.mean(axis=(1, 2), keepdims=True)
    small, fits = _shrunk(inner, _FIT_SIDE, _FIT_SIDE), []
    small = small - small.mean(axis=(1, 2), keepdims=True)
    small /= np.linalg.norm(small) or 1
    coarse = _energy(outer, _coarse_weights(), _coarse_weights())
    for view in (small, small[..., ::-1]):
        scores = _products(outer, view, _coarse_weights(), _coarse_weights()) / coarse
        fit = _best(scores, _coarse_spans(), _coarse_spans())
        for step in (_COARSE_STEP / 2, _COARSE_STEP / 6):
            spans = _around(fit.down, step), _around(fit.across, step)
            weights = [_weights(own, _FIT_SIDE) for own in spans]
            fit = _best(_products(outer, view, *weights) / _energy(outer, *weights), *spans)
        fits.append(fit)
    return fits


def _best(scores: Frames, down: Spans, across: Spans) -> _Fit:
    y, x = np.unravel_index(scores.argmax(), scores.shape)
    return _Fit(float(scores[y, x]), down[[y]], across[[x]])


def _products(outer: Frames, inner: Frames, down: Frames, across: Frames) -> Frames:
    """`[down, across]`: the sum over each part of `outer`, times `inner`. No part is ever made."""
    both = np.tensordot(inner, outer, (0, 0)).transpose(0, 2, 1, 3).reshape(down[0].size, -1)
    return np.asarray(down.reshape(len(down), -1) @ both @ across.reshape(len(across), -1).T)


def _energy(outer: Frames, down: Frames, across: Frames) -> Frames:
    """The length of each part, less each frame's mean."""
    squares = _products(outer, outer, *(own.swapaxes(1, 2) @ own for own in (down, across)))
    sums = down.sum(axis=1) @ outer @ across.sum(axis=1).T
    spread = squares - (sums**2).sum(axis=0) / _FIT_SIDE**2
    return np.asarray(np.sqrt(np.maximum(spread, len(outer) * _FIT_SIDE**2)))


def _agree(first: Frames, second: Frames) -> bool:
    details = (np.diff(np.diff(frames, axis=1), axis=2) for frames in (first, second))
    # Exposure is not motion.
    level = [frames - frames.mean(axis=(1, 2), keepdims=True) for frames in (first, second)]
    changes = [frames - frames.mean(axis=0) for frames in level]
    still = max(change.std() for change in changes) < _STILL
    return _correlation(*details) >= _LIKE_DETAIL and (
        still or _correlation(*changes) >= _LIKE_MOTION
    )


def _correlation(first: Frames, second: Frames) -> float:
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def _shrunk(frames: Frames, height: int, width: int) -> Frames:
    whole = np.array([[0.0, 1.0]])
    return np.asarray(_weights(whole, height)[0] @ frames @ _weights(whole, width)[0].T)


def _weights(spans: Spans, cells: int) -> Frames:
    """`[span, cell, pixel]`: a triangular blur around each of the span's cells."""
    starts, lengths = GLIMPSE_SIDE * spans.T[:, :, None, None]
    centres = starts + lengths * (np.arange(cells)[:, None] + 0.5) / cells
    pixels = np.arange(GLIMPSE_SIDE) + 0.5
    weights = np.maximum(1 - abs(pixels - centres) / np.maximum(lengths / cells, 1), 0)
    weights *= np.clip(np.minimum(pixels - starts, starts + lengths - pixels) + 0.5, 1e-3, 1)
    return np.asarray(weights / weights.sum(axis=2, keepdims=True), np.float32)


def _around(span: Spans, step: float) -> Spans:
    moves = step * np.arange(-2, 3)
    starts, ends = np.meshgrid(span[0, 0] + moves, span[0].sum() + moves)
    starts, ends = starts.ravel().clip(0, 1), ends.ravel().clip(0, 1)
    return np.column_stack([starts, ends - starts])


@cache
def _coarse_spans() -> Spans:
    edges = np.linspace(0, 1, round(1 / _COARSE_STEP) + 1)
    return np.array([(a, b - a) for a in edges for b in edges if b - a >= _LEAST_KEPT - 1e-9])


@cache
def _coarse_weights() -> Frames:
    return _weights(_coarse_spans(), _FIT_SIDE)
