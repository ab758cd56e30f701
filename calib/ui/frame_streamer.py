"""Plays videos as runs of JPEGs, which need no codec in the browser and cannot drift apart."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from threading import Lock

import numpy as np

from calib.core.media.previews import stills, thumbnails
from calib.core.media.synthetic.movement import Movement
from calib.search.video.alignment import Track, best_lag, delayed

RATE = 15

_SIDE = 800
_OPEN_VIDEOS = 4
# Two seconds of one video are sought in the other, in thirtieths, up to five seconds each way.
_FINE_RATE = 30
_STRETCH_SECONDS = 2
_FURTHEST_SECONDS = 5


class FrameStreamer:
    """Keeps the latest videos open where they stopped, since seeking costs many frames."""

    def __init__(self) -> None:
        self._paused: dict[tuple[Hashable, int], Iterator[bytes]] = {}
        self._lock = Lock()

    def second(
        self, path: Path, track: Track, second: int, *, movement: Movement | None = None
    ) -> list[bytes]:
        """The JPEGs of one video for one second of the common clock."""
        video = path, movement, track.start, track.tempo
        with self._lock:
            decoder = self._paused.pop((video, second), None)
        times = (track.own_time(tick / RATE) for tick in count(second * RATE))
        decoder = decoder or stills(path, times, side=_SIDE, movement=movement)
        frames = list(islice(decoder, RATE))
        with self._lock:
            self._paused[video, second + 1] = decoder
            self._paused = dict(list(self._paused.items())[-_OPEN_VIDEOS:])
        return frames


def in_step(paths: Sequence[Path], tracks: list[Track]) -> list[Track]:
    """Line two videos up to the nearest frame by their pixels. Hashes give the nearest sample."""
    first, second = tracks
    moments = first.start + first.times[first.found]
    moments = moments[moments >= second.start]
    if not moments.size:
        return tracks
    reach = round(_FINE_RATE * min(max(first.step, second.step), _FURTHEST_SECONDS))
    around = moments[0] + np.arange(-reach, _STRETCH_SECONDS * _FINE_RATE + reach) / _FINE_RATE
    stretch = thumbnails(paths[0], map(first.own_time, around[reach : around.size - reach]))
    lag = best_lag(stretch, thumbnails(paths[1], map(second.own_time, around)))
    return delayed(tracks, -lag / _FINE_RATE)
