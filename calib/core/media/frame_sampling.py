"""Picks one frame for each period of time, or for each of some moments."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Protocol, TypeVar


class Timed(Protocol):
    """A frame that is shown from `time` seconds, and for `length` if no other follows."""

    @property
    def time(self) -> float: ...
    @property
    def length(self) -> float: ...


Shown = TypeVar("Shown", bound=Timed)


def every(seconds: float, frames: Iterable[Shown]) -> Iterator[Shown]:
    """The frame on screen just before the middle of each period, as ffmpeg's `fps` filter picks.

    A video that ends before the first of those moments gives its last frame.
    """
    shown = None
    taken = 0
    for frame in frames:
        while shown is not None and (taken + 0.5) * seconds <= frame.time + 1e-6:
            yield shown
            taken += 1
        shown = frame
    if shown is not None:
        periods = int((shown.time + shown.length + 1e-6) / seconds + 0.5)
        yield from [shown] * (max(periods, 1) - taken)


def on_screen(times: Iterable[float], frames: Iterable[Shown]) -> Iterator[Shown]:
    """The frame on screen at each of the rising `times`. The first and the last stand in beyond."""
    frames = iter(frames)
    shown, coming = next(frames, None), next(frames, None)
    if shown is None:
        return
    for time in times:
        while coming is not None and coming.time <= time + 1e-3:
            shown, coming = coming, next(frames, None)
        yield shown


def around(times: Iterable[float], frames: Iterable[Shown]) -> Iterator[list[Shown]]:
    """For each of the rising `times`, the frame on screen with the one before and the one after."""
    frames = iter(frames)
    nearby = deque(islice(frames, 1), maxlen=3)
    for time in times if nearby else ():
        while nearby[-1].time <= time + 1e-3 and (frame := next(frames, None)):
            nearby.append(frame)
        yield list(nearby)


def each_once(frames: Iterable[Shown]) -> Iterator[Shown]:
    """Leaves out the repeats among what `on_screen` or `around` has picked."""
    recent = deque[Shown](maxlen=3)
    for frame in frames:
        if frame not in recent:
            recent.append(frame)
            yield frame
