"""Compiled loops that lay one small picture over another, and measure how well they then agree.

A warp is the six numbers of an affine map, row by row. It takes a place in the inner picture to
the same place in the outer one, and each picture runs from −½ to ½ both ways.
"""

import numpy as np
from numpy.typing import NDArray

from calib.core.arrays import Floats, Numbers
from calib.core.compiling import compiled

Plane = NDArray[np.float32]

# What two pictures have in common must fill this much of the inner one.
_LEAST_OVERLAP = 0.6
# Edges are left out, since resampling and cropping treat them differently.
_MARGIN = 2
_TILES = 8
# A tile's difference is set against its inner detail and this share of the picture's.
_QUIET_TILE = 0.2
# Each level of the alignment: how much it is shrunk, the stride of its points, and its steps.
_LEVELS = ((4, 1, 8), (2, 2, 4), (1, 3, 1))
# Past this mismatch at the coarsest level, finer ones would change no verdict.
_HOPELESS = 0.5


@compiled
def compare(
    grey: NDArray[np.uint8], chroma: NDArray[np.uint8], ends: Numbers, warps: Floats, out: Floats
) -> None:
    """Fills each row of `out` with a pair's mismatch of pixels, of detail, of a tile, of colour.

    A pair may start in several ways: `ends[pair, start]` are its inner and outer picture, and
    `warps[pair, start]` a first guess. The start that fits best is refined.
    """
    for pair in range(len(ends)):
        best = 0
        least = np.inf
        for start in range(ends.shape[1] if ends.shape[1] > 1 else 0):
            a, b = _shrunk(grey[ends[pair, start, 0]], 4), _shrunk(grey[ends[pair, start, 1]], 4)
            mismatch = _mismatch(a, _warped(b, warps[pair, start]))
            if mismatch < least:
                best = start
                least = mismatch
        inner, outer = ends[pair, best, 0], ends[pair, best, 1]
        warp = warps[pair, best]
        for shrink, stride, steps in _LEVELS:
            a, b = _shrunk(grey[inner], shrink), _shrunk(grey[outer], shrink)
            # A crop has finer detail than the whole picture has of that part.
            area = max(abs(warp[0] * warp[4] - warp[1] * warp[3]), 0.1)
            for _ in range(int(1.7 / area - 1.4)):
                a = _blurred(a)
            _refine(a, b, warp, stride=stride, steps=steps)
            if shrink == 2:
                continue
            laid = _warped(b, warp)
            out[pair, 0] = _mismatch(a, laid)
            if shrink == 1:
                _compare_detail(a, laid, out[pair])
            elif out[pair, 0] > _HOPELESS:
                out[pair, 1] = out[pair, 2] = 1
                break
        out[pair, 3] = _colour_gap(chroma[inner], chroma[outer], warp)


@compiled
def _shrunk(pixels: NDArray[np.uint8], shrink: int) -> Plane:
    """Shrink a picture, and blur it to forgive the last part of a pixel in the alignment."""
    side = len(pixels) // shrink
    plane = np.empty((side, side), np.float32)
    for y in range(side):
        for x in range(side):
            total = 0.0
            for down in range(shrink):
                for across in range(shrink):
                    total += pixels[y * shrink + down, x * shrink + across]
            plane[y, x] = total / (shrink * shrink)
    return _blurred(plane)


@compiled
def _blurred(plane: Plane) -> Plane:
    last = len(plane) - 1
    result = np.empty_like(plane)
    row = np.empty(last + 3, np.float32)
    for y in range(last + 1):
        above, middle, below = plane[max(y - 1, 0)], plane[y], plane[min(y + 1, last)]
        for x in range(last + 1):
            row[x + 1] = above[x] + middle[x] + middle[x] + below[x]
        row[0], row[last + 2] = row[1], row[last + 1]
        for x in range(last + 1):
            result[y, x] = (row[x] + row[x + 1] + row[x + 1] + row[x + 2]) * np.float32(1 / 16)
    return result


@compiled
def _seen(plane: Plane, warp: Floats, u: float, v: float) -> float:
    """What the outer picture shows at that place of the inner one. NaN where it shows nothing."""
    side = len(plane)
    x = (warp[0] * u + warp[1] * v + warp[2] + 0.5) * side - 0.5
    y = (warp[3] * u + warp[4] * v + warp[5] + 0.5) * side - 0.5
    if not (0 <= x < side - 1 and 0 <= y < side - 1):
        return np.nan
    i, j = int(y), int(x)
    upper = plane[i, j] + (plane[i, j + 1] - plane[i, j]) * (x - j)
    lower = plane[i + 1, j] + (plane[i + 1, j + 1] - plane[i + 1, j]) * (x - j)
    return float(upper + (lower - upper) * (y - i))


@compiled
def _warped(plane: Plane, warp: Floats) -> Plane:
    """Lay the outer picture over the inner one."""
    laid = np.empty_like(plane)
    step = 1 / len(plane)
    for y in range(len(plane)):
        for x in range(len(plane)):
            laid[y, x] = _seen(plane, warp, (x + 0.5) * step - 0.5, (y + 0.5) * step - 0.5)
    return laid


@compiled
def _refine(inner: Plane, outer: Plane, warp: Floats, stride: int, steps: int) -> None:
    """Improves `warp` by Gauss–Newton steps, which also solve for brightness and contrast."""
    side = len(inner)
    # A point's terms are six for the warp, one each for contrast and brightness, and what it sees.
    terms = np.empty(9)
    normal = np.empty((9, 9))  # the normal equations: the sums of the terms' products
    before = warp.copy()
    best = -np.inf
    for _ in range(steps):
        normal[:] = 0
        for y in range(1, side - 1, stride):
            for x in range(1, side - 1, stride):
                u, v = (x + 0.5) / side - 0.5, (y + 0.5) / side - 0.5
                seen = _seen(outer, warp, u, v)
                if np.isnan(seen):
                    continue
                across = (inner[y, x + 1] - inner[y, x - 1]) * side / 2
                down = (inner[y + 1, x] - inner[y - 1, x]) * side / 2
                terms[0], terms[1], terms[2] = across * u, across * v, across
                terms[3], terms[4], terms[5] = down * u, down * v, down
                terms[6], terms[7], terms[8] = inner[y, x], 1, seen
                for i in range(9):
                    for j in range(i, 9):
                        normal[i, j] += terms[i] * terms[j]
        count, sum_a, sum_b = normal[7, 7] + 1e-9, normal[6, 7], normal[7, 8]
        spreads = (normal[6, 6] - sum_a**2 / count) * (normal[8, 8] - sum_b**2 / count)
        correlation = (normal[6, 8] - sum_a * sum_b / count) / np.sqrt(max(spreads, 1e-9))
        worse = correlation < best  # a dark surround can drag a good start away
        for i in range(6):
            warp[i] = before[i] = before[i] if worse else warp[i]
        if worse:
            return
        best = correlation
        _solve(normal, 10 * (side / stride) ** 2)
        gain = normal[6, 8]
        largest = 0.0
        if not gain > 0.05:
            return
        for i in range(6):
            terms[i] = min(max(normal[i, 8] / gain, -0.1), 0.1)
            largest = max(largest, abs(terms[i]))
        for row in (0, 3):
            first, second = warp[row], warp[row + 1]
            for i in range(3):
                warp[row + i] -= first * terms[i] + second * terms[3 + i]
        if largest * side < 0.05:
            return


@compiled
def _solve(normal: Floats, damping: float) -> None:
    """Solve the normal equations in place, and leave the solution in column 8.

    `damping` holds a picture still where it has no detail.
    """
    for i in range(8):
        normal[i, i] += damping if i < 6 else 1e-3
        for j in range(i):
            normal[i, j] = normal[j, i]
    for i in range(8):
        for row in range(8):
            if row != i:
                factor = normal[row, i] / normal[i, i]
                for j in range(9):
                    normal[row, j] -= factor * normal[i, j]
    for i in range(8):
        normal[i, 8] /= normal[i, i]


@compiled
def _mismatch(inner: Plane, laid: Plane) -> float:
    """Return 1 less the correlation where both show something, or 1 if that is too little."""
    count = sum_a = sum_b = aa = bb = ab = 0.0
    for y in range(_MARGIN, len(inner) - _MARGIN):
        for x in range(_MARGIN, len(inner) - _MARGIN):
            a, b = np.float64(inner[y, x]), np.float64(laid[y, x])
            if not np.isnan(b):
                count += 1
                sum_a += a
                sum_b += b
                aa += a * a
                bb += b * b
                ab += a * b
    if count < _LEAST_OVERLAP * (len(inner) - 2 * _MARGIN) ** 2:
        return 1.0
    spreads = (aa - sum_a * sum_a / count + 1e-3) * (bb - sum_b * sum_b / count + 1e-3)
    return float(min(max(1 - (ab - sum_a * sum_b / count) / np.sqrt(spreads), 0.0), 1.0))


@compiled
def _compare_detail(inner: Plane, laid: Plane, out: Floats) -> None:
    """Sets `out[1]` to the mismatch of what a blur takes away, and `out[2]` to its worst tile's."""
    soft_inner, soft_laid = _blurred(inner), _blurred(laid)
    side = len(inner)
    sums = np.zeros((_TILES * _TILES, 3))
    aa = bb = ab = 0.0
    for y in range(_MARGIN, side - _MARGIN):
        for x in range(_MARGIN, side - _MARGIN):
            a, b = inner[y, x] - soft_inner[y, x], laid[y, x] - soft_laid[y, x]
            if not np.isnan(b):
                tile = y * _TILES // side * _TILES + x * _TILES // side
                sums[tile, 0] += a * a
                sums[tile, 1] += b * b
                sums[tile, 2] += a * b
                aa += a * a
                bb += b * b
                ab += a * b
    out[1] = out[2] = 1
    if out[0] == 1 or min(aa, bb) < 1e-3:
        return
    both = np.sqrt(aa * bb)
    worst = 0.0
    for tile in range(len(sums)):
        detail = sums[tile, 0] / aa + sums[tile, 1] / bb
        difference = detail - 2 * sums[tile, 2] / both
        worst = max(worst, difference / (detail + _QUIET_TILE / len(sums)))
    out[1] = min(max(1 - ab / both, 0.0), 1.0)
    out[2] = min(worst, 1.0)


@compiled
def _colour_gap(inner: NDArray[np.uint8], outer: NDArray[np.uint8], warp: Floats) -> float:
    """The root mean square of the difference in chroma, in levels."""
    count = total = 0.0
    for channel in range(len(inner)):
        plane = _shrunk(inner[channel], 1)
        laid = _warped(_shrunk(outer[channel], 1), warp)
        for y in range(len(plane)):
            for x in range(len(plane)):
                gap = plane[y, x] - laid[y, x]
                if not np.isnan(gap):
                    count += 1
                    total += gap * gap
    return float(np.sqrt(total / count)) if count else 255.0
