"""Takes the close look at a likely copy while the search decodes it, to save a second pass.

Which frames that look needs is only sure when the search has ended. So they are foreseen, and the
verdict is given only if they turn out to be the right ones.
"""

import math
from collections import deque
from collections.abc import Sequence

from calib.cleanup.versions.footage import CHUNK_SECONDS, SAMPLE_SECONDS, Sample, Search, in_span
from calib.cleanup.versions.local_changes import CloseLook
from calib.cleanup.versions.moments import spread
from calib.cleanup.versions.recordings import Recording
from calib.cleanup.versions.tapes import Tape
from calib.cleanup.versions.timing import Timing
from calib.core.media.frame_sampling import around, on_screen
from calib.core.media.videos import Frame

# The search reads a few seconds ahead. Those of two 1080p videos fit in this.
_MOST_BYTES = 550_000_000
_USUAL_BYTES_A_PIXEL = 1.5
_NEIGHBOURS = 3
_SAME_LAG = 1e-6


class FirstPass:
    """Follows a search, and looks closely at the video on the side of `copy`, if that is not None.

    `size` is that of the look, and `rate` is the first video's frames a second.
    """

    def __init__(
        self,
        tapes: Sequence[Tape],
        timing: Timing,
        *,
        copy: int | None,
        size: tuple[int, int],
        rate: float,
    ) -> None:
        self._tapes = tapes
        self._timing = timing
        self._copy = copy or 0
        self._look = CloseLook([tapes[self._copy].window, tapes[1 - self._copy].window], size)
        self._spacing = max(math.ceil((SAMPLE_SECONDS - 1e-3) * rate), 1) / rate
        self._is_following = copy is not None
        self._frames = [deque[Frame](), deque[Frame]()]
        self._bytes = 0
        self._followed = [0, 0]  # how many of each video's samples
        self._lag: float | None = None  # from the copy's clock to the other's
        self._times: list[float] = []

    def keep(self, side: int, frame: Frame | None) -> None:
        if not self._is_following:
            return
        if frame is None or self._bytes > _MOST_BYTES:
            self.stop()
            return
        self._frames[side].append(frame)
        self._bytes += _bytes_of(frame)

    def follow(self, found: Search, until: float) -> None:
        if self._is_following and self._lag is None and found.samples[self._copy]:
            self._settle_lag(found)
        if not self._is_following:
            return
        if self._lag is not None:
            self._look_closely(found.samples[self._copy][self._followed[self._copy] :], self._lag)
        self._show_spread(found.samples[0])
        self._followed = [len(samples) for samples in found.samples]
        self._drop_before(until)
        if self._look.has_found:
            self.stop()

    def stop(self) -> None:
        """Lets go of the frames, and takes no more."""
        self._is_following = False
        for frames in self._frames:
            frames.clear()

    def shows_more(self, copy: int, times: Sequence[float], lag: float) -> bool | None:
        """What a close look with these would find, or None if that is not the one it took."""
        if copy != self._copy or self._lag is None or abs(lag - self._lag) > _SAME_LAG:
            return None
        needed = times[: len(self._times)] if self._look.has_found else times
        return self._look.verdict() if list(needed) == self._times else None

    def _settle_lag(self, found: Search) -> None:
        """Takes the lag from the first samples, unless it needs frames that may not be at hand."""
        lag = found.lag if all(found.samples) else None
        if lag is None or abs(lag - self._timing.lead(0)) > self._timing.reach / 2:
            self.stop()
        else:
            self._lag = -lag if self._copy else lag

    def _look_closely(self, samples: Sequence[Sample], lag: float) -> None:
        better = 1 - self._copy
        span = -lag, self._timing.seconds[better] - lag
        times = [sample.time for sample in in_span(samples, span)]
        frames = on_screen(times, self._frames[self._copy])
        others = around([time + lag for time in times], self._frames[better])
        for time, frame, candidates in zip(times, frames, others, strict=True):
            if not self._look.has_found:
                self._look.add(frame, candidates)
                self._times.append(time)

    def _show_spread(self, samples: Sequence[Sample]) -> None:
        """Shows the tapes the first video's new samples that will be among the spread ones."""
        if not samples:
            return
        to_come = int((self._timing.seconds[0] - samples[-1].time - 1e-3) / self._spacing)
        for number in spread(len(samples) + max(to_come, 0)):
            if self._followed[0] <= number < len(samples):
                self._show(0, samples[number].time)
                self._show(1, samples[number].other_time)

    def _show(self, side: int, time: float) -> None:
        for frame in self._frames[side]:
            if frame.time == time:
                self._tapes[side].look_at(frame, time)

    def _drop_before(self, time: float) -> None:
        """Drops the frames that no sample needs from that time of the common clock on."""
        better = 1 - self._copy
        earliest = self._timing.lead(self._copy) - self._timing.reach / 2
        lag = earliest if self._lag is None else self._lag
        of_copy = time - self._timing.starts[self._copy]
        for side, begin in ((self._copy, of_copy), (better, of_copy + lag)):
            frames = self._frames[side]
            while len(frames) > _NEIGHBOURS and frames[_NEIGHBOURS].time < begin:
                self._bytes -= _bytes_of(frames.popleft())


def may_fit(both: Sequence[Recording], reach: float) -> bool:
    """Whether there may be room for the frames of a chunk, and those that are read beyond it."""
    seconds = CHUNK_SECONDS + 1.5 * reach  # one is read a reach ahead, and the other twice as far
    pixels = sum(math.prod(recording.size) * recording.rate * seconds for recording in both)
    return _USUAL_BYTES_A_PIXEL * pixels <= _MOST_BYTES


def _bytes_of(frame: Frame) -> int:
    return sum(plane.buffer_size for plane in frame.pixels.planes)
