"""Keeps small copies of a video's frames, so that further comparisons need not decode it."""

import struct
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, starmap
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple
from weakref import finalize

import numpy as np
from PIL import Image

from calib.cleanup.versions.detail import Spectrum, spectrum
from calib.cleanup.versions.framing import WHOLE, Window, bars_of
from calib.cleanup.versions.lineage import luma
from calib.cleanup.versions.miniatures import SIDE, grey_square, miniature
from calib.cleanup.versions.parts.part import Part
from calib.cleanup.versions.parts.streams import side_data_parts
from calib.cleanup.versions.quantisation import Plane
from calib.core.media.opening import reading_video
from calib.core.media.videos import Frame, all_frames, few_frames_at

LIT = 32  # in levels of 255

_COLOUR_SIDE = 48
# From this gap on, Pillow's quick shrinking cannot be told from its exact one.
_REDUCING_GAP = 3
# A thumbnail's time, its end, whether its bars are lit, and its pixels.
_RECORD = struct.Struct(f"dd?{SIDE * SIDE}s")
# Over two hours at 30 frames a second. What follows is decoded each time.
_MOST_BYTES = 1 << 30
# A decoder fills the processor's caches, so the work on its frames is quicker a few at a time.
_BATCH = 8


class Thumbnail(NamedTuple):
    """A frame's window in a few grey pixels, and when it is on the screen.

    `lit` says that there is something outside the window. The product of two `normalised`
    thumbnails is their correlation.
    """

    time: float
    end: float
    pixels: Plane
    normalised: Plane
    lit: bool

    @classmethod
    def unpacked(cls, record: bytes) -> "Thumbnail":
        time, end, lit, levels = _RECORD.unpack(record)
        pixels = np.frombuffer(levels, np.uint8).reshape(SIDE, SIDE).astype(np.float32)
        centred = pixels.ravel() - pixels.mean()
        normalised = np.asarray(centred / (np.linalg.norm(centred) + 1e-3), np.float32)
        return cls(time, end, pixels=pixels, normalised=normalised, lit=lit)


class Look(NamedTuple):
    """What a frame's window shows at full size. `colours` are `[pixel, red, green or blue]`."""

    width: int
    colours: Plane
    spectrum: Spectrum


class Tape:
    """One window of a video, as far as it has been decoded.

    The thumbnails of its frames lie in a temporary file, so a film takes no more memory than a
    clip. `parts` came along with those frames. `looks` are of a few frames, by their times.
    Its decoder takes so many `threads`.
    """

    def __init__(
        self, path: Path, window: Window, alive: Callable[[], None], *, threads: int
    ) -> None:
        self.path = path
        self.window = window
        self.parts: set[Part] = set()
        self.looks: dict[float, Look] = {}
        self._alive = alive
        self._threads = threads
        self._count = 0
        self._is_whole = False

    def play(self) -> Generator[tuple[Thumbnail, Frame | None], None, None]:
        """Yields every frame's thumbnail, with the frame itself if that had to be decoded."""
        taped = self._count
        for number in range(taped):
            self._alive()
            self._file.seek(number * _RECORD.size)
            yield Thumbnail.unpacked(self._file.read(_RECORD.size)), None
        if self._is_whole:
            return
        number = taped
        with reading_video(self.path, alive=self._alive) as video:
            decoded = _with_ends(islice(all_frames(video, threads=self._threads), taped, None))
            while batch := list(islice(decoded, _BATCH)):
                frames = [frame for frame, _ in batch]
                for frame in frames:
                    self.parts.update(side_data_parts(frame.pixels))
                records = list(starmap(self._record, batch))
                if number == self._count:
                    self._append(records)
                number += len(records)
                thumbnails = list(map(Thumbnail.unpacked, records))
                yield from zip(thumbnails, frames, strict=True)
        self._is_whole = number == self._count

    def looks_at(self, times: Sequence[float]) -> list[Look]:
        """The looks of the frames at those times. It decodes any that it was not shown."""
        if missing := sorted(set(times).difference(self.looks)):
            with reading_video(self.path, alive=self._alive) as video:
                for time, frame in zip(missing, few_frames_at(video, missing), strict=True):
                    self.look_at(frame, time)
        return [self.looks[time] for time in sorted(times)]

    def look_at(self, frame: Frame, time: float) -> None:
        """Keeps the look of the frame that is on the screen at that time."""
        if time in self.looks:
            return
        image = frame.whole()
        if self.window != WHOLE:
            box = np.round(np.multiply(self.window, 2 * image.size)).astype(int)
            image = image.crop(tuple(box.tolist()))
        small = image.resize((_COLOUR_SIDE, _COLOUR_SIDE), reducing_gap=_REDUCING_GAP)
        colours = np.asarray(small, np.float32)
        self.looks[time] = Look(image.width, colours.reshape(-1, 3), spectrum(luma(image)))

    @cached_property
    def _file(self) -> IO[bytes]:
        # With a buffer, it could not even be read after a write has failed.
        file = TemporaryFile(buffering=0)  # noqa: SIM115
        finalize(self, file.close)
        return file

    def _record(self, frame: Frame, end: float) -> bytes:
        grey = grey_square(frame)
        lit = self.window != WHOLE and _is_lit(grey, self.window)
        return _RECORD.pack(frame.time, end, lit, miniature(grey, self.window).tobytes())

    def _append(self, records: Sequence[bytes]) -> None:
        """Adds the records if there is room. A full disk only costs another decoding."""
        if self._count * _RECORD.size < _MOST_BYTES:
            with suppress(OSError):
                self._file.seek(self._count * _RECORD.size)
                self._count += self._file.write(b"".join(records)) // _RECORD.size


def _with_ends(frames: Iterable[Frame]) -> Iterator[tuple[Frame, float]]:
    """Yields each frame with the time at which it ends, which is when the next one begins."""
    last = None
    for frame in frames:
        if last:
            yield last, frame.time
        last = frame
    if last:
        yield last, last.time + last.length


def _is_lit(grey: Image.Image, window: Window) -> bool:
    """Whether the bars show anything."""
    bars = bars_of(np.asarray(grey), window, margin=2)
    return bool(bars.size and np.ptp(bars) > LIT)
