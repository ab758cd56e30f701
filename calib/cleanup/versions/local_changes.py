"""Looks for a small place in which a copy of a video shows what the better file does not.

Compression leaves errors all over a frame, and they come and go. A changed word, a watermark or a
pixelated face leaves one that stays in its place, and stands out from the others.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.cleanup.versions.framing import Window
from calib.cleanup.versions.miniatures import grey_square, miniature
from calib.cleanup.versions.quantisation import Plane
from calib.cleanup.versions.registration import shrunk
from calib.cleanup.versions.tapes import Tape
from calib.core.media.frame_sampling import around, each_once, on_screen
from calib.core.media.opening import reading_video
from calib.core.media.videos import Frame, Video, picked
from calib.core.opencv import opencv

_MOST_PIXELS = 1280 * 720
# The sides, in pixels, of a place and of the filter that stands for the copy's scaling.
_PLACE = 5
_FILTER = 5
_FITTED_PIXELS = 6000
_FILTER_STIFFNESS = 0.05
_TINT_BLOCK = 8
_SMOOTH = 0.8  # the most detail that a smooth place has, in levels of 255
# A frame whose miniature is this many times as far off as another's is not tried at full size.
_FAR_OFF = 2

# A frame's brightness, blueness and redness.
_Bands = list[NDArray[np.uint8]]


class _Errors(NamedTuple):
    """The errors at each place of a frame. `smooth` is NaN where the copy has detail."""

    brightness: Plane
    smooth: Plane
    tint: Plane


class _Check(NamedTuple):
    """A place stands out if one kind of its `errors` is `factor` times the usual one.

    They are averaged over that many `samples`. The usual one is what a `share` of the places stay
    under, plus the `least` levels that even a flawless copy is allowed. A slide is mostly blank,
    so its blank places are left out, as far as that adds no more than `for_blanks`.
    """

    errors: Callable[[_Errors], Plane]
    samples: int
    share: float
    least: float
    factor: float
    for_blanks: float = 0


_CHECKS = (
    _Check(attrgetter("brightness"), samples=10, share=0.9, least=0.2, factor=2.6, for_blanks=0.5),
    _Check(attrgetter("brightness"), samples=40, share=0.9, least=0.2, factor=2.1, for_blanks=0.5),
    # A pale mark on the sky is fainter than the errors in the rest of the frame.
    _Check(attrgetter("smooth"), samples=5, share=0.98, least=0.3, factor=3.4),
    _Check(attrgetter("tint"), samples=10, share=0.9, least=3, factor=2.3),
)


class View(NamedTuple):
    """The tape of a video, and the times of the frames that it is to be `shown` on the way."""

    tape: Tape
    shown: Sequence[float]

    def frames(self, video: Video, times: Sequence[float], *, neighbours: bool) -> Iterator[Frame]:
        """Yields at least the frames at those times, and if asked, their `neighbours`."""
        wanted = sorted([*times, *self.shown])

        def pick(frames: Iterable[Frame]) -> Iterator[Frame]:
            if neighbours:
                return each_once(chain.from_iterable(around(wanted, frames)))
            return each_once(on_screen(wanted, frames))

        for frame in picked(video, pick, start=wanted[0]):
            if frame.time in self.shown:
                self.tape.look_at(frame, frame.time)
            yield frame


class CloseLook:
    """Looks for such a place in pairs of frames, whose `windows` are the copy's and the other's.

    Those are compared at `size`, or smaller if that is large.
    """

    def __init__(self, windows: Sequence[Window], size: tuple[int, int]) -> None:
        self.has_found = False
        self._windows = windows
        scale = min(np.sqrt(_MOST_PIXELS / np.prod(size)), 1)
        width, height = (max(round(side * scale), 2 * _TINT_BLOCK) for side in size)
        self._size = width, height
        self._recent = deque[_Errors](maxlen=max(check.samples for check in _CHECKS))
        self._count = 0

    def add(self, frame: Frame, candidates: Sequence[Frame]) -> None:
        """Takes the copy's next frame, with the better video's frames around that time.

        A change of frame rate moves a frame a little, so the closest of them counts.
        """
        of_copy = _bands(frame, self._windows[0], self._size)
        likely = self._likely(frame, candidates)
        scaled = (_bands(candidate, self._windows[1], self._size) for candidate in likely)
        of_better = min(scaled, key=partial(_distance, of_copy))
        self._recent.append(_errors(np.array(of_copy, np.float32), np.array(of_better, np.float32)))
        self._count += 1
        for check in _CHECKS:
            if self._count >= check.samples and self._count % (check.samples // 5) == 0:
                self.has_found |= _stands_out(list(self._recent), check)

    def verdict(self) -> bool:
        """Whether there is such a place, once the last frames have been added."""
        return self.has_found or any(_stands_out(list(self._recent), check) for check in _CHECKS)

    def _likely(self, frame: Frame, candidates: Sequence[Frame]) -> list[Frame]:
        """Those of the candidates that may be the closest to the copy's frame."""
        wanted = _grey_miniature(frame, self._windows[0])
        gaps = [_distance(wanted, _grey_miniature(each, self._windows[1])) for each in candidates]
        limit = _FAR_OFF * min(gaps)
        return [each for each, gap in zip(candidates, gaps, strict=True) if gap <= limit]


def shows_more(
    copy: View,
    better: View,
    *,
    size: tuple[int, int],
    times: Sequence[float],
    lag: float,
    alive: Callable[[], None],
    report: Callable[[float], None],
) -> bool:
    """Decodes both for a close look at those `times` of `copy`, which are `lag` later in `better`.

    It gives `report` the share that is done.
    """
    look = CloseLook([copy.tape.window, better.tape.window], size)
    with (
        reading_video(copy.tape.path, alive=alive) as video,
        reading_video(better.tape.path, alive=alive) as other_video,
    ):
        other_times = [time + lag for time in times]
        frames = on_screen(times, copy.frames(video, times, neighbours=False))
        others = around(other_times, better.frames(other_video, other_times, neighbours=True))
        for count, (frame, candidates) in enumerate(zip(frames, others, strict=True), start=1):
            report(count / len(times))
            look.add(frame, candidates)
            if look.has_found:
                break
    return look.verdict()


def _stands_out(recent: Sequence[_Errors], check: _Check) -> bool:
    each = list(map(check.errors, recent[-check.samples :]))
    lasting = np.zeros_like(each[0])
    for errors in each:
        lasting += errors
    lasting /= len(each)
    # NaN fails every comparison, so those places count nowhere.
    places = np.count_nonzero(lasting >= 0)
    blanks = np.count_nonzero(lasting <= check.least)
    if places == blanks:
        return False
    # The worst place stands out if the usual error is under this. Counting is quicker than sorting.
    limit = np.nanmax(lasting) / check.factor - check.least
    telling_under = np.count_nonzero(lasting < limit) - blanks
    all_under = np.count_nonzero(lasting < limit - check.for_blanks)
    return bool(
        telling_under > int(check.share * (places - blanks - 1))
        or all_under > int(check.share * (places - 1))
    )


def _errors(copy: Plane, better: Plane) -> _Errors:
    cv2 = opencv()
    inner = (slice(_FILTER // 2, -(_FILTER // 2)),) * 2
    actual = copy[0][inner]
    predicted = _filtered_like(better[0], copy[0])[inner].clip(0, 255)
    # Beside a hard edge the filter can do harm, so there the plain frame counts.
    gaps = (cv2.absdiff(actual, guess) for guess in (predicted, better[0][inner]))
    errors = np.minimum(*map(_of_places, gaps))
    is_smooth = cv2.dilate(_detail(actual), np.ones((3, 3), np.uint8)) < _SMOOTH
    return _Errors(
        # Compression makes larger errors in fine detail.
        brightness=errors / (1 + np.sqrt(0.75 * _detail(predicted))),
        smooth=np.where(is_smooth, errors, np.nan),
        tint=np.hypot(*(shrunk(copy[band] - better[band], _TINT_BLOCK) for band in (1, 2))),
    )


def _detail(plane: Plane) -> Plane:
    cv2 = opencv()
    fine = cv2.GaussianBlur(plane, (9, 9), 1, borderType=cv2.BORDER_REFLECT)
    fine -= plane
    return np.asarray(np.sqrt(_of_places(np.square(fine, out=fine))))


def _of_places(values: Plane) -> Plane:
    cv2 = opencv()
    taps = np.full(_PLACE, 1 / _PLACE, np.float32)
    means = cv2.sepFilter2D(values, -1, taps, taps, borderType=cv2.BORDER_REFLECT)
    return np.ascontiguousarray(means[::2, ::2])


def _filtered_like(plane: Plane, wanted: Plane) -> Plane:
    """Applies the filter that brings `plane` closest, to undo a scaler's blur and shift.

    What it gives at the rim is of no use.
    """
    rim = _FILTER // 2
    every = int(np.sqrt(plane.size / _FITTED_PIXELS)) | 1
    centred = plane - 128
    patches = np.lib.stride_tricks.sliding_window_view(centred, (_FILTER, _FILTER))
    terms = patches[::every, ::every].reshape(-1, _FILTER**2).astype(float)
    terms = np.column_stack([terms, np.ones(len(terms))])
    gaps = (wanted - plane)[rim:-rim:every, rim:-rim:every].ravel()
    stiffness = _FILTER_STIFFNESS * len(terms) * np.eye(terms.shape[1])
    *taps, offset = np.linalg.solve(terms.T @ terms + stiffness, terms.T @ gaps)
    kernel = np.reshape(taps, (_FILTER, _FILTER)).astype(np.float32)
    filtered: Plane = opencv().filter2D(centred, -1, kernel, delta=offset)
    filtered += plane
    return filtered


def _distance(first: _Bands, second: _Bands) -> float:
    """The sum of their differences in brightness."""
    cv2 = opencv()
    return float(cv2.norm(first[0], second[0], cv2.NORM_L1))


def _grey_miniature(frame: Frame, window: Window) -> _Bands:
    return [np.asarray(miniature(grey_square(frame), window))]


def _bands(frame: Frame, window: Window, size: tuple[int, int]) -> _Bands:
    """The frame's window at that size."""
    left, top, right, bottom = window
    image = frame.resized((round(size[0] / (right - left)), round(size[1] / (bottom - top))))
    box = left * image.width, top * image.height, right * image.width, bottom * image.height
    inside = image.resize(size, Image.Resampling.BICUBIC, box).convert("YCbCr")
    return [np.asarray(band) for band in inside.split()]
