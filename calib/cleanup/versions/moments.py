"""Catches a few moments of two videos at full size while they play, to save decoding them again."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from calib.cleanup.versions.tapes import Tape, Thumbnail
from calib.cleanup.versions.timing import Timing
from calib.core.media.videos import Frame

MOMENTS = 5

# The first moment comes this soon, so that a search that stops early has passed one.
_FIRST_SECONDS = 1
# A frame whose look is known is taken, unless another is this many times as close.
_FAVOUR = 2


class _Caught(NamedTuple):
    """A thumbnail, with its frame if that was decoded just now."""

    thumbnail: Thumbnail
    frame: Frame | None


@dataclass
class _Moment:
    """The guide's frame at `time`, and the other video's closest so far, which is `gap` away."""

    time: float
    of_guide: _Caught | None = None
    of_other: _Caught | None = None
    gap: float = float("inf")


class Moments:
    """Picks a few frames of one tape, the `guide`, and keeps the other's closest frame to each.

    It prefers frames whose looks are known, so all the videos of a group come to share their
    moments.
    """

    def __init__(self, tapes: Sequence[Tape], timing: Timing) -> None:
        self.guide = int(len(tapes[1].looks) > len(tapes[0].looks))
        self._tapes = tapes
        self._timing = timing
        times = _planned(timing.shared_span(self.guide), known=list(tapes[self.guide].looks))
        self._moments = list(map(_Moment, times))

    def watch(
        self, side: int, show: Callable[[int, Frame | None], None]
    ) -> Generator[Thumbnail, None, None]:
        """Plays one tape, and gives `show` the side and each frame, or None if it was on tape.

        The guide must stay ahead of the other by the timing's reach.
        """
        with closing(self._tapes[side].play()) as played:
            for caught in map(_Caught._make, played):
                show(side, caught.frame)
                for moment in self._moments:
                    if side != self.guide:
                        self._offer(moment, caught)
                    elif not moment.of_guide and caught.thumbnail.end > moment.time:
                        moment.of_guide = caught
                yield caught.thumbnail

    def looked_at(self) -> Iterator[tuple[Thumbnail, Thumbnail, float]]:
        """Yields the first and the second video's thumbnail of each moment, and their correlation.

        The tapes are shown the frames, and keep their looks.
        """
        for moment in self._moments:
            if not (moment.of_guide and moment.of_other):
                continue
            pair = [moment.of_guide, moment.of_other]
            if self.guide:
                pair.reverse()
            for tape, (thumbnail, frame) in zip(self._tapes, pair, strict=True):
                if frame:
                    tape.look_at(frame, thumbnail.time)
            first, second = (caught.thumbnail for caught in pair)
            yield first, second, float(first.normalised @ second.normalised)

    def _offer(self, moment: _Moment, caught: _Caught) -> None:
        """Keeps a frame of the other video, if it is the closest to the moment so far."""
        if not moment.of_guide:
            return
        wanted = moment.of_guide.thumbnail
        offered = caught.thumbnail
        expected = wanted.time + self._timing.lead(self.guide)
        reach = self._timing.reach
        if offered.time > expected + reach or offered.end < expected - reach:
            return
        # Of frames that are as alike, the one at the expected time wins.
        gap = (
            1 - float(wanted.normalised @ offered.normalised) + 1e-5 * abs(offered.time - expected)
        )
        if offered.time in self._tapes[1 - self.guide].looks:
            gap /= _FAVOUR
        if gap < moment.gap:
            moment.of_other = caught
            moment.gap = gap


def spread(count: int) -> range:
    """The numbers of a few out of so many samples, evenly spread over them all."""
    return range(count // (2 * MOMENTS), count, max(-(-count // MOMENTS), 1))


def _planned(span: tuple[float, float], *, known: Sequence[float]) -> list[float]:
    """A time in each of several equal parts of the span, which is a `known` one if there is any."""
    begin, end = span
    if end <= begin:
        return []
    length = (end - begin) / MOMENTS
    times = []
    for number in range(MOMENTS):
        start = begin + number * length
        middle = start + (length / 2 if number else min(length / 2, _FIRST_SECONDS))
        times.append(next((time for time in known if start <= time < start + length), middle))
    return times
