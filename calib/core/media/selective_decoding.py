"""Decodes only as much of an H.264 or HEVC stream as its sampled frames need.

Their pixels are exact. No frame needs a non-reference one, and H.264 can start afresh at an IDR
picture.
"""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import av

# No frame is stored further than this from its place in time.
_REORDERING = 32
# These are all decoded, which shows whether the packets' times are the frames'.
_PROBED = 12
_MOST_HELD = 400
_IDR = 5


class Irregular(Exception):
    """The stream is damaged or unusual, so only decoding all of it gives the right frames."""


class Slot(NamedTuple):
    """A frame's place on the clock, and the number of its packet."""

    time: float
    length: float
    pts: int
    number: int


# Picks some of a stream's slots or frames, in their order and by their times alone.
Pick = Callable[[Iterator[Any]], Iterable[Any]]


def can_select(stream: av.VideoStream) -> bool:
    """Whether the stream is H.264 or HEVC, in MP4 or Matroska. Others lack exact times."""
    codec = stream.codec_context
    # Bytes 0 and 4 say that the units have four-byte sizes.
    is_h264 = codec.name == "h264" and (codec.extradata or b"")[:5:4] == b"\x01\xff"
    has_exact_times = stream.container.format.name.startswith(("mov", "matroska"))
    return (is_h264 or codec.name == "hevc") and has_exact_times


class SelectiveDecoder:
    """Decodes the sampled frames of a stream, and skips what they do not need.

    `step` is the length of a frame that gives none. At the end, `seconds` is the stream's length.
    """

    seconds = 0.0

    def __init__(self, stream: av.VideoStream, *, step: float) -> None:
        self._decoder = stream.codec_context
        self._step = step
        self._tick = stream.time_base or Fraction()
        self._held: deque[Any] = deque()
        self._fed = 0
        self._wanted: deque[Slot] = deque()
        self._ready: deque[tuple[Slot, av.VideoFrame]] = deque()
        self._origin: int | None = None
        self._latest: int | None = None
        self.first: av.VideoFrame | None = None

    def sample(self, packets: Iterable[Any], pick: Pick) -> Iterator[tuple[Slot, av.VideoFrame]]:
        """The frames of the slots that `pick` picks."""
        try:
            for slot in pick(self._slots(packets)):
                self._wanted.append(slot)
                self._feed(slot.number, wanted=True)
                while self._ready:
                    yield self._ready.popleft()
            while self._held:
                self._decode("ALL")
            self._take(self._decoder.decode(None))
        except av.FFmpegError as error:
            raise Irregular from error
        if self._wanted or self.first is None:
            raise Irregular
        yield from self._ready

    def _slots(self, packets: Iterable[Any]) -> Iterator[Slot]:
        last = None
        for pts, duration, number in self._in_time_order(packets):
            if last is None:
                self._origin = pts
            elif pts <= last:
                raise Irregular
            last = pts
            time = self._in_seconds(pts) - self._in_seconds(self._origin or 0)
            slot = Slot(time, self._in_seconds(duration) or self._step, pts=pts, number=number)
            self.seconds = slot.time + slot.length
            yield slot

    def _in_seconds(self, ticks: int) -> float:
        """Converts ticks to seconds, rounded as a decoded frame's time is."""
        return ticks * self._tick.numerator / self._tick.denominator

    def _in_time_order(self, packets: Iterable[Any]) -> Iterator[tuple[int, int, int]]:
        """Holds the packets back for decoding, and yields the time, length and number of each."""
        waiting: list[tuple[int, int, int]] = []
        for number, packet in enumerate(packet for packet in packets if packet.size):
            if packet.pts is None or packet.is_corrupt:
                raise Irregular
            self._held.append(packet)
            if not packet.is_discard:  # a lossless trim hides frames that later ones need
                heapq.heappush(waiting, (packet.pts, packet.duration or 0, number))
            if len(waiting) > _REORDERING:
                yield heapq.heappop(waiting)
            if len(self._held) > _MOST_HELD:
                self._feed(number - 3 * _REORDERING, wanted=False)
        yield from sorted(waiting)

    def _feed(self, last: int, *, wanted: bool) -> None:
        """Decodes what packet `last` needs. The others' headers are still read, to see damage."""
        numbers = range(self._fed, last + 1)
        held = zip(numbers, self._held, strict=False) if self._decoder.name == "h264" else ()
        fresh = [number for number, packet in held if _is_idr(packet)]
        for number in numbers:
            if number < _PROBED or self.first is None or (wanted and number == last):
                self._decode("DEFAULT")
            else:
                self._decode("ALL" if fresh and number < fresh[-1] else "NONREF")

    def _decode(self, skipping: Any) -> None:
        self._decoder.skip_frame = skipping
        self._fed += 1
        self._take(self._decoder.decode(self._held.popleft()))

    def _take(self, frames: Iterable[av.VideoFrame]) -> None:
        """Hands the decoded frames that are wanted on to `_ready`."""
        for frame in frames:
            pts = frame.pts
            # Two fields may be two packets, and a concealed error borrows from any earlier frame.
            if pts is None or frame.interlaced_frame or frame.is_corrupt:
                raise Irregular
            in_order = pts == self._origin if self._latest is None else pts > self._latest
            if not in_order:
                raise Irregular
            self._latest = pts
            self.first = self.first or frame
            while self._wanted and self._wanted[0].pts <= pts:
                if self._wanted[0].pts < pts:
                    raise Irregular
                self._ready.append((self._wanted.popleft(), frame))


def _is_idr(packet: Any) -> bool:
    """Whether decoding can start at this packet. After other keyframes, it may not."""
    if not packet.is_keyframe:
        return False
    data = memoryview(packet)
    at = 0
    while at + 4 < len(data):
        if data[at + 4] & 0x1F == _IDR:
            return True
        at += 4 + int.from_bytes(data[at : at + 4])
    return False
