"""Tells from their packets that two videos play the same picture, or the same sound.

Equal packets are not enough, since a header can turn, crop, tint, trim or delay them.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any, NamedTuple

from calib.cleanup.versions.parts.streams import side_data_parts
from calib.cleanup.versions.recordings import Recording
from calib.core.media.opening import reading, reading_video
from calib.core.media.sound import main_soundtrack
from calib.core.media.videos import Movie, start_seconds

# In seconds. Matroska rounds times to milliseconds, and formats differ in how they note the delay
# of a sound's encoder and the length of the last packet.
_SAME_FRAME_TIME = 0.002
_SAME_SOUND_TIME = 0.05
_SAME_END = 0.1


class _Played(NamedTuple):
    """A packet's `content`, and its `time` and `end` on the picture's clock, or NaN.

    It is `hidden` if a trim leaves it out, but not if it only lies before the first frame.
    """

    content: bytes
    time: float
    end: float
    hidden: bool


class _Track(NamedTuple):
    """All that a header tells a track's decoder, and the track's packets."""

    settings: list[object]
    packets: Iterator[_Played]


def plays_the_same_picture(both: Sequence[Recording], alive: Callable[[], None]) -> bool:
    """Whether two videos show the very same frames at the same times. It decodes one of each."""
    first, second = both
    if not first.packets.equals(second.packets) or first.shape != second.shape:
        return False
    if _first_frame(first) != _first_frame(second):
        return False
    with _track(first, sound=False) as one, _track(second, sound=False) as other:
        return _are_alike(one, other, within=_SAME_FRAME_TIME, alive=alive)


def plays_the_same_sound(both: Sequence[Recording], alive: Callable[[], None]) -> bool:
    """Whether two videos have the very same sound, at the same times after their first frames."""
    first, second = both
    if not (first.sound and second.sound and first.sound.packets.equals(second.sound.packets)):
        return False
    with _track(first, sound=True) as one, _track(second, sound=True) as other:
        return _are_alike(one, other, within=_SAME_SOUND_TIME, alive=alive)


def _first_frame(recording: Recording) -> list[object]:
    """All about the first frame as it is shown, which is where a header's settings take effect."""
    with reading_video(recording.path) as video:
        frame = next(video.frames())
        return [
            frame.display.turn,  # a blank frame would show neither of these nor its colours
            frame.display.crop and frame.display.crop.edges,
            frame.pixels.colorspace,
            frame.pixels.color_range,
            set(side_data_parts(frame.pixels)),
            frame.whole(),
        ]


@contextmanager
def _track(recording: Recording, *, sound: bool) -> Iterator[_Track]:
    """Opens the picture of a video that has packets, or its sound."""
    with reading(recording.path) as file, Movie(file, lambda: None).opened() as opened:
        container, picture = opened
        stream: Any = main_soundtrack(container) if sound else picture
        decoder = stream.codec_context
        settings = [decoder.name, decoder.extradata, decoder.format and decoder.format.name]
        if sound:
            settings += [decoder.sample_rate, decoder.layout.name]
        yield _Track(settings, _played(container.demux(stream), origin=start_seconds(picture)))


def _played(packets: Iterable[Any], *, origin: float) -> Iterator[_Played]:
    for packet in packets:
        if packet.size:
            tick = float(packet.time_base)
            time = math.nan if packet.pts is None else packet.pts * tick - origin
            end = time + (packet.duration or 0) * tick
            yield _Played(bytes(packet), time, end, hidden=packet.is_discard and time >= 0)


def _are_alike(first: _Track, second: _Track, *, within: float, alive: Callable[[], None]) -> bool:
    """Whether the two play the same packets, each `within` so many seconds of the other's."""
    if first.settings != second.settings:
        return False
    ends = [0.0, 0.0]
    for one, other in zip_longest(first.packets, second.packets):
        alive()
        if not (one and other and one.content == other.content and one.hidden == other.hidden):
            return False
        if not abs(one.time - other.time) <= within:  # nor if a time is unknown
            return False
        ends = [max(ends[0], one.end), max(ends[1], other.end)]
    return ends[0] > 0 and abs(ends[0] - ends[1]) <= _SAME_END
