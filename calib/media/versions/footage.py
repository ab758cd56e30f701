"""Looks for each moment of two videos in the other, in one pass through both."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.media.opening import reading_video
from calib.media.versions.edits import differs_locally
from calib.media.versions.quantisation import Plane

# Left, top, right and bottom, as shares of a frame's sides.
Part = tuple[float, float, float, float]
WHOLE: Part = 0, 0, 1, 1

_SIDE, _SAMPLE_SECONDS, _CHUNK_SECONDS = 64, 0.25, 10
# In levels of 255.
_SAME_LEVEL, _LIT = 6, 32
_STRAY_AT_EDGES = 0.3


class Sample(NamedTuple):
    """A frame at `time` on its video's own clock, and the other's closest frame, at `other_time`.

    `likeness` is their correlation. `changed` says that some small area differs, and `equal` that
    nothing does. `plain` is the share of the frame that is of one level, and `moved` is how far it
    is from the sample before, in levels. `lit` says that there is something outside its `Part`.
    """

    time: float
    other_time: float
    likeness: float
    changed: bool
    equal: bool
    plain: float
    moved: float
    lit: bool


class _Shown(NamedTuple):
    time: float
    end: float
    pixels: Plane
    lit: bool


class Search(NamedTuple):
    """For each video, its samples and its length in seconds."""

    samples: list[list[Sample]]
    seconds: list[float]


def search(
    paths: Sequence[Path],
    parts: Sequence[Part],
    starts: Sequence[float],
    *,
    reach: float,
    stray: float,
    alive: Callable[[], None],
) -> Search:
    """The videos begin at `starts` on a common clock, which may be out by `reach` seconds.

    Compression may move a small area by `stray` levels.
    """
    streams = [_shown(path, part, alive) for path, part in zip(paths, parts, strict=True)]
    held = [[next(stream)] for stream in streams]
    found = Search([[], []], [0, 0])
    previous = [frames[0].pixels for frames in held]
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
                due = samples[-1].time + _SAMPLE_SECONDS if samples else 0
                if due <= frame.time + 1e-3 and frame.time + starts[side] < chunk + _CHUNK_SECONDS:
                    near = (spans[:, 0] <= frame.time + reach) & (spans[:, 1] >= frame.time - reach)
                    # Of frames that are as alike, the one at the expected time wins.
                    scores = flat @ _normalised(frame.pixels) - 1e-5 * abs(spans[:, 0] - frame.time)
                    best = int(np.where(near, scores, -2).argmax())
                    likeness = float(scores[best]) * bool(near[best])
                    samples.append(_sample(frame, others[best], likeness, previous[side], stray))
                    previous[side] = frame.pixels
        chunk += _CHUNK_SECONDS


def _sample(frame: _Shown, other: _Shown, likeness: float, before: Plane, stray: float) -> Sample:
    own, theirs = frame.pixels, other.pixels
    if max(own.std(), theirs.std()) < _SAME_LEVEL:  # blank frames have nothing to correlate
        likeness = float(abs(own.mean() - theirs.mean()) < _LIT)
    terms = np.vander(theirs.ravel() / 255, 3)
    residual = own - (terms @ np.linalg.lstsq(terms, own.ravel())[0]).reshape(own.shape)
    residual[[0, -1]] = residual[:, [0, -1]] = 0  # a bar bleeds into the rim
    changed = differs_locally(own, residual, stray=stray, at_edges=_STRAY_AT_EDGES)
    plain = np.mean(abs(own - np.median(own)) <= _SAME_LEVEL)
    equal, moved = np.array_equal(own, theirs), abs(own - before).mean()
    found = likeness, changed, equal, float(plain), float(moved)
    return Sample(frame.time, other.time, *found, frame.lit)


def _shown(path: Path, part: Part, alive: Callable[[], None]) -> Iterator[_Shown]:
    """Each frame lasts until the next."""
    with reading_video(path, alive=alive) as video:
        last = None
        for frame in video.frames():
            if last:
                yield last._replace(end=frame.time)
            grey = frame.grey(2 * _SIDE, "BICUBIC")
            left, top, right, bottom = (edge * grey.width for edge in part)
            inner = grey.resize(
                (_SIDE, _SIDE), Image.Resampling.BILINEAR, (left, top, right, bottom)
            )
            lit = part != WHOLE and _is_lit(np.asarray(grey), int(left) - 2, int(top) - 2)
            last = _Shown(frame.time, frame.time + frame.length, np.asarray(inner, np.float32), lit)
        assert last is not None
        yield last


def _is_lit(grey: NDArray[np.uint8], x: int, y: int) -> bool:
    """Whether bars of that many columns or rows show anything."""
    lines, depth = (grey.T, x) if x > y else (grey, y)
    bars = np.vstack([lines[:depth], lines[-depth:]]) if depth > 0 else np.zeros(1)
    return bool(float(bars.max()) - float(bars.min()) > _LIT)


def _normalised(pixels: Plane) -> Plane:
    centred = pixels.ravel() - pixels.mean()
    return np.asarray(centred / (np.linalg.norm(centred) + 1e-3), np.float32)
