"""Looks for each moment of two videos in the other, in one pass through both."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from calib.cleanup.versions.edits import differs_locally
from calib.cleanup.versions.framing import WHOLE, Window, bars_of
from calib.cleanup.versions.parts.part import Part
from calib.cleanup.versions.parts.streams import side_data_parts
from calib.cleanup.versions.quantisation import Plane
from calib.core.media.opening import reading_video

# The correlation from which two frames show one moment, perhaps edited.
FOUND = 0.6

_SIDE = 64
_SAMPLE_SECONDS = 0.25
_CHUNK_SECONDS = 10
# In levels of 255.
_SAME_LEVEL = 6
_LIT = 32
_STRAY_AT_EDGES = 0.3
# A frame that is this many times less alike than the last sample, and a little more, is one too.
_SUDDEN = 3
_LEAST_DROP = 0.0002


class Sample(NamedTuple):
    """A frame at `time` on its video's own clock, and the other's closest frame, at `other_time`.

    `likeness` is their correlation. `changed` says that some small area differs, and `equal` that
    nothing does. `lit` says that there is something outside its window.
    """

    time: float
    other_time: float
    likeness: float
    changed: bool
    equal: bool
    lit: bool


class _Shown(NamedTuple):
    """A frame's window in a few grey pixels, and when it is on the screen."""

    time: float
    end: float
    pixels: Plane
    lit: bool


class Search(NamedTuple):
    """What a search found for each of the two videos: its `samples`, and its length in `seconds`.

    The other two are of every frame: whether one is `unmatched` by any of the other video's, and
    the `parts` that come along with them.
    """

    samples: list[list[Sample]]
    seconds: list[float]
    unmatched: list[bool]
    parts: list[set[Part]]


def search(
    paths: Sequence[Path],
    windows: Sequence[Window],
    starts: Sequence[float],
    *,
    reach: float,
    stray: float,
    alive: Callable[[], None],
) -> Search:
    """Finds the closest frame of the other video for each frame of both, a chunk at a time.

    The videos begin at `starts` on a common clock, which may be out by `reach` seconds.
    Compression may move a small area by `stray` levels.
    """
    found = Search(samples=[[], []], seconds=[0, 0], unmatched=[False, False], parts=[set(), set()])
    streams = [
        _shown(paths[side], windows[side], parts=found.parts[side], alive=alive)
        for side in range(2)
    ]
    held = [[next(stream)] for stream in streams]
    chunk = 0
    while True:
        for side, stream in enumerate(streams):
            now = chunk - starts[side]
            _advance(held[side], stream, span=(now - reach, now + _CHUNK_SECONDS + reach))
            found.seconds[side] = held[side][-1].end
        if chunk >= max(np.add(starts, found.seconds)):
            return found
        for side, samples in enumerate(found.samples):
            in_chunk = [
                frame
                for frame in held[side]
                if chunk <= max(frame.time + starts[side], 0) < chunk + _CHUNK_SECONDS
            ]
            lead = starts[side] - starts[1 - side]
            for frame, other, likeness in _closest(
                in_chunk, held[1 - side], lead=lead, reach=reach
            ):
                if likeness < FOUND and frame.pixels.std() >= _SAME_LEVEL:
                    found.unmatched[side] = True
                is_due = not samples or samples[-1].time + _SAMPLE_SECONDS <= frame.time + 1e-3
                # A caption that only flashes up lies between two samples.
                if is_due or 1 - likeness > _SUDDEN * (1 - samples[-1].likeness) + _LEAST_DROP:
                    samples.append(_sample(frame, other, likeness=likeness, stray=stray))
        chunk += _CHUNK_SECONDS


def _advance(held: list[_Shown], stream: Iterator[_Shown], *, span: tuple[float, float]) -> None:
    """Drops and reads frames until those that are `held` cover the span. The last always stays."""
    begin, end = span
    held[:-1] = [frame for frame in held[:-1] if frame.end >= begin]
    while held[-1].time < end and (frame := next(stream, None)):
        held.append(frame)


def _closest(
    frames: Sequence[_Shown], others: Sequence[_Shown], *, lead: float, reach: float
) -> Iterator[tuple[_Shown, _Shown, float]]:
    """Yields each frame, the most alike of the `others` within `reach`, and their correlation.

    The clock of the others is ahead by `lead` seconds.
    """
    normalised = np.array([_normalised(other.pixels) for other in others])
    begins, ends = np.array([(other.time, other.end) for other in others]).T - lead
    for frame in frames:
        near = (begins <= frame.time + reach) & (ends >= frame.time - reach)
        # Of frames that are as alike, the one at the expected time wins.
        scores = normalised @ _normalised(frame.pixels) - 1e-5 * abs(begins - frame.time)
        best = int(np.where(near, scores, -2).argmax())
        yield frame, others[best], float(scores[best]) if near[best] else 0.0


def _sample(frame: _Shown, other: _Shown, *, likeness: float, stray: float) -> Sample:
    pixels = frame.pixels
    theirs = other.pixels
    if max(pixels.std(), theirs.std()) < _SAME_LEVEL:  # blank frames have nothing to correlate
        likeness = float(abs(pixels.mean() - theirs.mean()) < _LIT)
    terms = np.vander(theirs.ravel() / 255, 3)
    residual = pixels - (terms @ np.linalg.lstsq(terms, pixels.ravel())[0]).reshape(pixels.shape)
    residual[[0, -1]] = residual[:, [0, -1]] = 0  # a bar bleeds into the rim
    return Sample(
        time=frame.time,
        other_time=other.time,
        likeness=likeness,
        changed=differs_locally(pixels, residual, stray=stray, at_edges=_STRAY_AT_EDGES),
        equal=np.array_equal(pixels, theirs),
        lit=frame.lit,
    )


def _shown(
    path: Path, window: Window, parts: set[Part], alive: Callable[[], None]
) -> Iterator[_Shown]:
    """Yields each frame, which lasts until the next. What comes with it is added to `parts`."""
    with reading_video(path, alive=alive) as video:
        last = None
        for frame in video.frames():
            if last:
                yield last._replace(end=frame.time)
            parts.update(side_data_parts(frame.pixels))
            grey = frame.grey(2 * _SIDE, "BICUBIC")
            left, top, right, bottom = (edge * grey.width for edge in window)
            inner = grey.resize(
                (_SIDE, _SIDE), Image.Resampling.BILINEAR, (left, top, right, bottom)
            )
            lit = window != WHOLE and _is_lit(grey, window)
            pixels = np.asarray(inner, np.float32)
            last = _Shown(frame.time, frame.time + frame.length, pixels=pixels, lit=lit)
        assert last is not None
        yield last


def _is_lit(grey: Image.Image, window: Window) -> bool:
    """Whether the bars show anything."""
    bars = bars_of(np.asarray(grey), window, margin=2)
    return bool(bars.size and np.ptp(bars) > _LIT)


def _normalised(pixels: Plane) -> Plane:
    centred = pixels.ravel() - pixels.mean()
    return np.asarray(centred / (np.linalg.norm(centred) + 1e-3), np.float32)
