"""Looks for a small place in which a copy of a video shows what the better file does not.

Compression leaves errors all over a frame, and they come and go. A changed word, a watermark or a
pixelated face leaves one that stays in its place, and stands out from the others.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from calib.media.opening import reading_video
from calib.media.versions.framing import Window
from calib.media.versions.quantisation import Plane
from calib.media.versions.registration import shrunk
from calib.media.videos import Frame, frames_at

_MOST_PIXELS = 1280 * 720
# The sides, in pixels, of a place and of the filter that stands for the copy's scaling.
_PLACE, _FILTER = 5, 5
_FITTED_PIXELS, _FILTER_STIFFNESS = 6000, 0.05
# The usual error is the one that nine places in ten stay under.
_USUAL_SHARE = 0.9
# By the number of samples that errors are averaged over, how many times the usual one stands out.
_STANDS_OUT = {10: 2.6, 40: 2.1}
# In levels of 255: what is added to the usual error, so that a flawless copy has one too.
_LEAST_ERROR, _LEAST_TINT = 0.2, 3
# And the most that leaving out the blank places may add to it.
_MOST_FOR_BLANKS = 0.5
_TINT_BLOCK = 8


class View(NamedTuple):
    """A video, and the window of its frames that is compared."""

    path: Path
    window: Window


def shows_more(
    copy: View,
    better: View,
    *,
    size: tuple[int, int],
    times: Sequence[float],
    lag: float,
    alive: Callable[[], None],
) -> bool:
    """Whether `copy` has such a place at those `times`, which are `lag` later in `better`.

    Their windows are compared at `size`, or smaller if that is large.
    """
    scale = min(np.sqrt(_MOST_PIXELS / np.prod(size)), 1)
    width, height = (max(round(side * scale), 2 * _TINT_BLOCK) for side in size)
    errors, tints = (deque[Plane](maxlen=max(_STANDS_OUT)) for _ in range(2))
    pairs = _paired_frames(copy, better, (width, height), times, lag, alive)
    for count, (own, other) in enumerate(pairs, start=1):
        errors.append(_errors(own[0], other[0]))
        tints.append(np.hypot(*(shrunk(own[n] - other[n], _TINT_BLOCK) for n in (1, 2))))
        for samples, factor in _STANDS_OUT.items():
            is_due = count == len(times) or (count >= samples and count % (samples // 5) == 0)
            for recent, least in ((errors, _LEAST_ERROR), (tints, _LEAST_TINT)) if is_due else ():
                if _prominence(np.mean(list(recent)[-samples:], axis=0), least) > factor:
                    return True
    return False


def _prominence(lasting: Plane, least: float) -> float:
    """The largest of the places' errors, as a multiple of the usual one."""
    usual = np.quantile(lasting, _USUAL_SHARE)
    # A slide is mostly blank, and a blank place has no errors to go by.
    if (telling := lasting[lasting > least]).size:
        usual = min(np.quantile(telling, _USUAL_SHARE), usual + _MOST_FOR_BLANKS)
    return float(lasting.max() / (usual + least))


def _errors(own: Plane, other: Plane) -> Plane:
    """Of each place, allowing for the larger ones that compression makes in fine detail."""
    inner = (slice(_FILTER // 2, -(_FILTER // 2)),) * 2
    predicted = _filtered_like(other, own)[inner].clip(0, 255)
    # Beside a hard edge the filter can do harm, so there the plain frame counts.
    errors = np.minimum(
        *(_of_places(abs(own[inner] - plane)) for plane in (predicted, other[inner]))
    )
    detail = np.sqrt(_of_places(np.square(predicted - ndimage.gaussian_filter(predicted, 1))))
    return np.asarray(errors / (1 + np.sqrt(0.75 * detail)), np.float32)


def _of_places(values: Plane) -> Plane:
    return np.asarray(ndimage.uniform_filter(values, _PLACE)[::2, ::2].clip(0))


def _filtered_like(plane: Plane, wanted: Plane) -> Plane:
    """Through the one filter that brings it closest, which undoes a scaler's blur and shift."""
    rim, every = _FILTER // 2, int(np.sqrt(plane.size / _FITTED_PIXELS)) | 1
    centred = plane - 128
    around = np.lib.stride_tricks.sliding_window_view(centred, (_FILTER, _FILTER))
    terms = around[::every, ::every].reshape(-1, _FILTER**2).astype(float)
    terms = np.column_stack([terms, np.ones(len(terms))])
    gaps = (wanted - plane)[rim:-rim:every, rim:-rim:every].ravel()
    stiffness = _FILTER_STIFFNESS * len(terms) * np.eye(terms.shape[1])
    *taps, offset = np.linalg.solve(terms.T @ terms + stiffness, terms.T @ gaps)
    change = ndimage.correlate(centred, np.reshape(taps, (_FILTER, _FILTER)))
    return np.asarray(plane + change + offset, np.float32)


def _paired_frames(
    copy: View,
    better: View,
    size: tuple[int, int],
    times: Sequence[float],
    lag: float,
    alive: Callable[[], None],
) -> Iterator[tuple[Plane, Plane]]:
    """A change of frame rate moves a frame a little, so its neighbours are tried too."""
    with (
        reading_video(copy.path, alive=alive) as video,
        reading_video(better.path, alive=alive) as other_video,
    ):
        others = _around(other_video.frames(start=times[0] + lag), (time + lag for time in times))
        for frame, candidates in zip(frames_at(video, times), others, strict=True):
            own = _planes(frame, copy.window, size)
            scaled = (_planes(candidate, better.window, size) for candidate in candidates)
            yield own, min(scaled, key=lambda planes: abs(planes[0] - own[0]).mean())


def _around(frames: Iterator[Frame], times: Iterable[float]) -> Iterator[list[Frame]]:
    """For each of the rising `times`, the frame on screen with the one before and the one after."""
    nearby = deque([next(frames)], maxlen=3)
    for time in times:
        while nearby[-1].time <= time + 1e-3 and (frame := next(frames, None)):
            nearby.append(frame)
        yield list(nearby)


def _planes(frame: Frame, window: Window, size: tuple[int, int]) -> Plane:
    """Of brightness, blueness and redness."""
    left, top, right, bottom = window
    image = frame.resized((round(size[0] / (right - left)), round(size[1] / (bottom - top))))
    box = left * image.width, top * image.height, right * image.width, bottom * image.height
    inside = image.resize(size, Image.Resampling.BICUBIC, box).convert("YCbCr")
    return np.array([np.asarray(band) for band in inside.split()], np.float32)
