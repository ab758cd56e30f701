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

_SIDE, _SAMPLE_SECONDS, _CHUNK_SECONDS = 64, 0.25, 10
# In levels of 255.
_SAME_LEVEL, _LIT = 6, 32
_STRAY_AT_EDGES = 0.3
# A frame that is this many times less alike than the last sample, and a little more, is one too.
_SUDDEN, _LEAST_DROP = 3, 0.0002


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
    time: float
    end: float
    pixels: Plane
    lit: bool


class Search(NamedTuple):
    """For each video, its samples and its length in seconds.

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
    """The videos begin at `starts` on a common clock, which may be out by `reach` seconds.

    Compression may move a small area by `stray` levels.
    """
    found = Search([[], []], [0, 0], [False, False], [set(), set()])
    streams = [_shown(paths[side], windows[side], found.parts[side], alive) for side in range(2)]
    held = [[next(stream)] for stream in streams]
    chunk = 0
    while True:
        for side, stream in enumerate(streams):
            frames, now = held[side], chunk - starts[side]
            frames[:] = [frame for frame in frames[:-1] if frame.end >= now - reach] + frames[-1:]
            while frames[-1].time < now + _CHUNK_SECONDS + reach and (frame := next(stream, None)):
                frames.append(frame)
            found.seconds[side] = frames[-1].end
        if chunk >= max(np.add(starts, found.seconds)):
            return found
        for side, samples in enumerate(found.samples):
            others, lead = held[1 - side], starts[side] - starts[1 - side]
            flat = np.array([_normalised(frame.pixels) for frame in others])
            spans = np.array([frame[:2] for frame in others]) - lead
            for frame in held[side]:
                if not chunk <= max(frame.time + starts[side], 0) < chunk + _CHUNK_SECONDS:
                    continue
                near = (spans[:, 0] <= frame.time + reach) & (spans[:, 1] >= frame.time - reach)
                # Of frames that are as alike, the one at the expected time wins.
                scores = flat @ _normalised(frame.pixels) - 1e-5 * abs(spans[:, 0] - frame.time)
                best = int(np.where(near, scores, -2).argmax())
                likeness = float(scores[best]) * bool(near[best])
                if likeness < FOUND and frame.pixels.std() >= _SAME_LEVEL:
                    found.unmatched[side] = True
                is_due = not samples or samples[-1].time + _SAMPLE_SECONDS <= frame.time + 1e-3
                # A caption that only flashes up lies between two samples.
                if is_due or 1 - likeness > _SUDDEN * (1 - samples[-1].likeness) + _LEAST_DROP:
                    samples.append(_sample(frame, others[best], likeness, stray))
        chunk += _CHUNK_SECONDS


def _sample(frame: _Shown, other: _Shown, likeness: float, stray: float) -> Sample:
    own, theirs = frame.pixels, other.pixels
    if max(own.std(), theirs.std()) < _SAME_LEVEL:  # blank frames have nothing to correlate
        likeness = float(abs(own.mean() - theirs.mean()) < _LIT)
    terms = np.vander(theirs.ravel() / 255, 3)
    residual = own - (terms @ np.linalg.lstsq(terms, own.ravel())[0]).reshape(own.shape)
    residual[[0, -1]] = residual[:, [0, -1]] = 0  # a bar bleeds into the rim
    return Sample(
        time=frame.time,
        other_time=other.time,
        likeness=likeness,
        changed=differs_locally(own, residual, stray=stray, at_edges=_STRAY_AT_EDGES),
        equal=np.array_equal(own, theirs),
        lit=frame.lit,
    )


def _shown(
    path: Path, window: Window, parts: set[Part], alive: Callable[[], None]
) -> Iterator[_Shown]:
    """Each frame lasts until the next. What comes along with them is added to `parts`."""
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
            last = _Shown(frame.time, frame.time + frame.length, np.asarray(inner, np.float32), lit)
        assert last is not None
        yield last


def _is_lit(grey: Image.Image, window: Window) -> bool:
    """Whether the bars show anything."""
    bars = bars_of(np.asarray(grey), window, margin=2)
    return bool(bars.size and np.ptp(bars) > _LIT)


def _normalised(pixels: Plane) -> Plane:
    centred = pixels.ravel() - pixels.mean()
    return np.asarray(centred / (np.linalg.norm(centred) + 1e-3), np.float32)
