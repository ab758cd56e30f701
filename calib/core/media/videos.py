"""Decodes videos and animations in memory, into upright frames on a clock that starts at zero."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, TypeVar

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.reformatter import VideoReformatter
from PIL import Image, ImageSequence

from calib.core.media import images
from calib.core.media.containers import is_cut_off
from calib.core.media.crops import Crop, read_crop
from calib.core.media.formats.tags import CROP
from calib.core.media.frame_sampling import each_once, every, on_screen
from calib.core.media.profiles import to_srgb
from calib.core.media.selective_decoding import Irregular, Pick, SelectiveDecoder, can_select
from calib.core.media.sound import RATE as SOUND_RATE
from calib.core.media.sound import Samples, read_sound
from calib.errors import UnreadableFile

Result = TypeVar("Result")

MAX_HOURS = 24

# Playlists are left out, and so is every protocol: a local file must not open anything else.
_CONTAINERS = {
    "protocol_whitelist": "none",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,h264,hevc",
}
_UNCUT = {"ignore_editlist": "1", "ignore_chapters": "1"}
# PyAV 18 fails on tags that are not UTF-8 without this, and 19 rejects it.
_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
# Macs before macOS 14 get PyAV 15, which has no such option, and scales in one thread anyway.
_SCALING: dict[str, Any] = {"threads": 1} if av.__version__ >= "17" else {}
# The signs of a display matrix's four corner terms.
_UPRIGHT = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
}
# A broadcast stream's clock is taken to have jumped after a gap this long, as ffmpeg does.
_JUMP_SECONDS = 10
_SEEK_SECONDS = 10
# Up to here, skipping through a video's packets is quicker than seeking and decoding from there.
_SKIPPING_SECONDS = 120
_POSTER_SECONDS = 0.25
# FFmpeg's scaler refuses YCgCo, ICtCp and constant luminance. As BT.2020, they keep their greys.
_SCALED_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)
_BT2020 = 9
# A bad sector costs a few frames, and leaves a video that still counts as whole.
_TOLERATED_LOSS = 0.2


@dataclass(frozen=True)
class Display:
    """How a stream's stored pixels become the picture that is shown."""

    scaler: VideoReformatter
    turn: Image.Transpose | None = None
    pixel_aspect: float = 1
    crop: Crop | None = None
    # A scaler is slow to change jobs, so the conversion before a crop has its own.
    # So has what is made beside the grey squares: patches, or a close look.
    converter: VideoReformatter = field(default_factory=VideoReformatter)
    second_scaler: VideoReformatter = field(default_factory=VideoReformatter)

    def crop_of(self, pixels: av.VideoFrame) -> Crop | None:
        """The crop for these pixels, if any.

        A stream can change its size, and a crop is for one.
        """
        return (
            self.crop if self.crop and self.crop.stored == (pixels.width, pixels.height) else None
        )

    def size_of(self, pixels: av.VideoFrame) -> tuple[int, int]:
        """The size in stored pixels, cropped but not yet turned."""
        crop = self.crop_of(pixels)
        return crop.size if crop else (pixels.width, pixels.height)


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame that is shown from `time` seconds, and for `length` if no other follows."""

    time: float
    length: float
    pixels: av.VideoFrame
    display: Display

    def __post_init__(self) -> None:
        _check_length(self.time + self.length)

    def whole(self) -> Image.Image:
        """The frame in RGB, at its stored size."""
        return self._scaled("rgb24", self.display.size_of(self.pixels), "BICUBIC")

    def grey(self, side: int, method: str = "AREA") -> Image.Image:
        """The frame in grey, squeezed into a square."""
        return self._scaled("gray", (side, side), method)

    def grey_in_shape(self, side: int, *, longest: float) -> Image.Image:
        """The frame in grey and in its true shape, with the area of a square of that `side`.

        One that is over `longest` times as long as it is wide is squeezed to that.
        """
        across, down = self.display.size_of(self.pixels)
        aspect = min(max(across * self.display.pixel_aspect / down, 1 / longest), longest)
        size = round(side * aspect**0.5), round(side / aspect**0.5)
        return self._scaled("gray", size, "AREA", scaler=self.display.second_scaler)

    def fitted(self, side: int) -> Image.Image:
        """The frame in RGB and in its true shape, with even sides of at most `side` pixels."""
        across, down = self.display.size_of(self.pixels)
        true_size = across * self.display.pixel_aspect, down
        scale = min(side / max(true_size), 1)
        width, height = (max(2 * int(length * scale / 2), 2) for length in true_size)
        return self._scaled("rgb24", (width, height), "AREA")

    def resized(self, size: tuple[int, int]) -> Image.Image:
        """The frame in RGB, and of that size once it is upright."""
        stored = images.turned(size, self.display.turn)
        return self._scaled("rgb24", stored, "BICUBIC", scaler=self.display.second_scaler)

    def _scaled(
        self, mode: str, size: tuple[int, int], method: str, scaler: VideoReformatter | None = None
    ) -> Image.Image:
        if self.pixels.colorspace not in _SCALED_MATRICES:
            self.pixels.colorspace = _BT2020
        width, height = size
        scaled = (scaler or self.display.scaler).reformat(
            self._cropped(mode), width, height, format=mode, interpolation=method, **_SCALING
        )
        image = Image.fromarray(scaled.to_ndarray())
        return image if self.display.turn is None else image.transpose(self.display.turn)

    def _cropped(self, mode: str) -> av.VideoFrame:
        """The pixels that are shown. A crop is made in `mode`, where each has its own colour."""
        if (crop := self.display.crop_of(self.pixels)) is None:
            return self.pixels
        left, top, right, bottom = crop.edges
        whole = self.display.converter.reformat(self.pixels, format=mode, **_SCALING).to_ndarray()
        shown = np.ascontiguousarray(whole[top:bottom, left:right], np.uint8)
        return av.VideoFrame.from_ndarray(shown, mode)


class Animation:
    """A GIF, PNG, WebP or AVIF of several frames, played once."""

    seconds = share = 0.0
    damage: str | None = None

    def __init__(self, image: Image.Image, alive: Callable[[], None]) -> None:
        self._image = image
        self.alive = alive
        self.size = image.size
        self.transparent = image.has_transparency_data

    def frames(self, *, start: float = 0, keys_only: bool = False) -> Iterator[Frame]:
        """All its frames. It takes the options of `Movie.frames`, and has no use for them."""
        display = Display(VideoReformatter())
        crop = self._image.info.get(CROP)
        profile = self._image.info.get("icc_profile")
        time = 0.0
        for page in ImageSequence.Iterator(self._image):
            self.alive()
            shown = to_srgb(images.opaque(page.crop(crop) if crop else page), profile)
            seen = np.asarray(shown.convert("RGB"))
            # Browsers show a frame of 10 ms or less for 100 ms.
            milliseconds = page.info.get("duration", 0)
            length = milliseconds / 1000 if milliseconds > 10 else 0.1
            pixels = av.VideoFrame.from_ndarray(seen, "rgb24")
            yield Frame(time, length, pixels=pixels, display=display)
            time += length
        self.seconds = time

    def sound(self, *, rate: int = SOUND_RATE, stereo: bool = False) -> Iterator[Samples]:
        return iter(())


class Movie:
    """A video file. Reading all its frames sets `seconds`, and `damage` if some are missing.

    Reading any sets its `crop`, and `size`: the width and height in stored pixels, as it is shown.
    """

    _position = 0
    size = 0, 0
    crop: Crop | None = None
    seconds = 0.0
    damage: str | None = None

    def __init__(self, file: BinaryIO, alive: Callable[[], None]) -> None:
        self._file = file
        self.alive = alive
        self._bytes = file.seek(0, os.SEEK_END)

    @property
    def share(self) -> float:
        """How far through the file its frames have been read."""
        return self._position / max(self._bytes, 1)

    def frames(self, *, start: float = 0, keys_only: bool = False) -> Iterator[Frame]:
        """All frames, or at least those on screen from `start` seconds on."""
        if start > _SEEK_SECONDS:
            with suppress(av.FFmpegError, StopIteration):
                later = self._frames(start - _SEEK_SECONDS / 2, keys_only)
                # Streams without an index land late, or nowhere.
                if (first := next(later)).time <= start:
                    yield from chain([first], later)
                    return
        yield from self._frames(0, keys_only)

    def frames_in_threads(self, threads: int) -> Iterator[Frame]:
        """All frames, decoded in so many threads. Those may patch up damage in another way."""
        for last in self._frames(0, keys_only=False, threads=threads):
            yield last
        # A damaged packet near the end costs the frames that the threads still hold.
        ends_early = (last.pixels.time or 0) + 1.5 * last.length < self._reached
        if threads > 1 and (self._failed or ends_early):
            yield from (frame for frame in self.frames(start=last.time) if frame.time > last.time)

    def stated_seconds(self) -> float:
        """The length that the header gives. 0 if it gives none."""
        with self.opened() as (container, stream):
            return stated_seconds(container, stream)

    def sound(self, *, rate: int = SOUND_RATE, stereo: bool = False) -> Iterator[Samples]:
        """Yields its sound on the picture's clock, as `read_sound` does. There may be none."""
        with self.opened() as (container, stream):
            origin = start_seconds(stream)
            for samples in read_sound(container, origin=origin, rate=rate, stereo=stereo):
                self.alive()
                yield samples

    def selected(self, pick: Pick) -> Iterator[Frame]:
        """Yields what `pick` picks from `frames`, at less cost; or else raises `Irregular`."""
        with self.opened() as (container, stream):
            if not can_select(stream):
                raise Irregular
            decoder = SelectiveDecoder(stream, step=_step(stream))
            display = frame = None
            for slot, pixels in decoder.sample(self._demuxed(container, stream), pick):
                display = display or self._display(stream, decoder.first or pixels)
                if frame is None or frame.pixels is not pixels:  # a held frame is hashed once
                    frame = Frame(slot.time, slot.length, pixels=pixels, display=display)
                yield frame
            self.seconds = decoder.seconds
        self.damage = self._damage()

    def _frames(self, seek: float, keys_only: bool, threads: int = 1) -> Iterator[Frame]:
        """Yields the frames from the keyframe before `seek` seconds, on a clock without jumps."""
        with self.opened() as (container, stream):
            if threads > 1:
                stream.codec_context.thread_type = "AUTO"
                stream.codec_context.thread_count = threads
            if keys_only:
                stream.codec_context.skip_frame = "NONKEY"
            decoded = self._decoded(container, stream)
            first = next(decoded, None)
            if first is None and keys_only:
                # A lossless trim hides the keyframe before the cut, which may be the only one.
                yield from (frame for n, frame in enumerate(self._frames(0, False)) if not n)
                return
            if first is None:
                raise UnreadableFile(self._file.name, "none of its frames can be decoded")
            display = self._display(stream, first)
            step = _step(stream)
            origin = first.time or 0.0
            if seek and stream.time_base:
                container.seek(round((origin + seek) / stream.time_base), stream=stream)
                decoded = self._decoded(container, stream)
            else:
                decoded = chain([first], decoded)

            can_jump = container.format.name in ("mpegts", "mpeg") and not (seek or keys_only)
            time = -step
            length = step
            for pixels in decoded:
                stamp = time + length if pixels.time is None else pixels.time - origin
                if stamp < time - 1 or (can_jump and stamp > time + _JUMP_SECONDS):
                    origin = origin + stamp - (time + step)
                    stamp = time + step
                time = max(stamp, time)  # AVI stores no display order
                length = float((pixels.duration or 0) * (pixels.time_base or 0)) or step
                if pixels.key_frame or pixels is first or not keys_only:  # not all codecs skip
                    yield Frame(time, length, pixels=pixels, display=display)
            self.seconds = max(time + length, self._reached - origin if keys_only else 0)
        self.damage = self._damage()

    def _display(self, stream: av.VideoStream, first: av.VideoFrame) -> Display:
        self.crop = read_crop(self._file, stream)
        aspect = (self.crop and self.crop.pixel_aspect) or float(stream.sample_aspect_ratio or 1)
        display = Display(VideoReformatter(), _turn(first), pixel_aspect=aspect, crop=self.crop)
        self.size = images.turned(display.size_of(first), display.turn)
        return display

    def _damage(self) -> str | None:
        """Says what is missing from the frames that were read, if anything is."""
        if self._reached < 0.99 * self._promised - 1:
            return f"it ends after {self._reached:.0f} of its {self._promised:.0f} seconds"
        if is_cut_off(self._file):
            return "the file is cut off, or part of it was never written"
        if (lost := self._failed / max(self._packets, 1)) > _TOLERATED_LOSS:
            return f"{lost:.0%} of its frames cannot be decoded"
        return None

    @contextmanager
    def opened(self, *, uncut: bool = False) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        """The container, and the stream that is its picture.

        If `uncut`, an MP4 gives every packet: also those that its list of edits leaves out, and
        those that it would turn into chapters.
        """
        self._file.seek(0)
        options = _CONTAINERS | (_UNCUT if uncut else {})
        try:
            container = av.open(self._file, "r", container_options=options, **_TAGS)
        except av.FFmpegError as error:
            reason = "not a video in a supported format, or cut off before its index"
            raise UnreadableFile(self._file.name, reason) from error
        with container:
            if (stream := _main_stream(container)) is None:
                raise UnreadableFile(self._file.name, "it holds no moving picture")
            if stream.codec_context is None:
                raise UnreadableFile(self._file.name, "there is no decoder for its codec")
            stream.codec_context.thread_count = 1  # scans run one process on each core
            self._promised = _promised_seconds(container, stream)
            _check_length(self._promised - start_seconds(stream))
            yield container, stream

    def _decoded(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[av.VideoFrame]:
        """Yields the frames, and carries on past damaged packets where PyAV would stop."""
        with suppress(av.FFmpegError):
            for packet in self._demuxed(container, stream):
                try:
                    yield from stream.codec_context.decode(packet)
                except av.FFmpegError:
                    self._failed += 1

    def _demuxed(self, container: InputContainer, stream: av.VideoStream) -> Iterator[Any]:
        """Yields the packets, and keeps count of them and of how far the good ones reach."""
        self._reached = 0.0
        self._packets = self._failed = 0
        tick = float(stream.time_base or 0)
        for packet in container.demux(stream):
            self.alive()
            self._position = packet.pos or self._position
            self._packets += 1
            failed_before = self._failed
            yield packet
            stamp = packet.pts or packet.dts
            if stamp and self._failed == failed_before:
                self._reached = max(self._reached, (stamp + (packet.duration or 0)) * tick)


Video = Animation | Movie


def sampled(video: Video, seconds: float, use: Callable[[Iterator[Frame]], Result]) -> Result:
    """Gives `use` one frame for each period of `seconds`. It may be called again, afresh."""
    if isinstance(video, Movie):
        with suppress(Irregular):
            return use(video.selected(partial(every, seconds)))
    return use(every(seconds, video.frames()))


def all_frames(video: Video, *, threads: int) -> Iterator[Frame]:
    """Yields every frame. A movie's decoder takes so many `threads`."""
    return video.frames_in_threads(threads) if isinstance(video, Movie) else video.frames()


def frames_at(video: Video, times: Iterable[float]) -> Iterator[Frame]:
    """The frame on screen at each of the rising `times`."""
    shown: Frame | None = None
    for time in times:
        if shown is None or (isinstance(video, Movie) and time > shown.time + 2 * _SEEK_SECONDS):
            frames = video.frames(start=time)
            shown, coming = next(frames), next(frames, None)
        while coming is not None and coming.time <= time + 1e-3:
            shown, coming = coming, next(frames, None)
        yield shown


def few_frames_at(video: Video, times: Sequence[float]) -> Iterator[Frame]:
    """Yields what `frames_at` does. Where it can, it skips the frames that those do not need."""
    if not times or times[-1] > _SKIPPING_SECONDS:
        return frames_at(video, times)
    frames = picked(video, lambda frames: each_once(on_screen(times, frames)), start=times[0])
    return on_screen(times, frames)


def picked(video: Video, pick: Pick, *, start: float) -> Iterator[Frame]:
    """Yields what `pick` picks from the frames, of which it needs none before `start` seconds.

    Where it can, it decodes only what those need.
    """
    last = None
    if isinstance(video, Movie) and start <= _SKIPPING_SECONDS:
        with suppress(Irregular):
            for last in video.selected(pick):
                yield last
            return
    frames = pick(video.frames(start=start))
    yield from (frame for frame in frames if last is None or frame.time > last.time)


def stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """The length that the header gives the picture, or else the whole file. 0 if it gives none."""
    return _promised_seconds(container, stream) or (container.duration or 0) / av.time_base


def start_seconds(stream: Stream) -> float:
    """When its first packet is shown or heard, on the container's clock."""
    return float((stream.start_time or 0) * (stream.time_base or 0))


def _main_stream(container: InputContainer) -> av.VideoStream | None:
    """The default track, or else the first. Cover art is none, and a poster comes last."""
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]

    def rank(stream: av.VideoStream) -> tuple[bool, ...]:
        poster = stream.frames == 1 or 0 < _promised_seconds(container, stream) < _POSTER_SECONDS
        codec = stream.codec_context and stream.codec_context.name
        default = bool(stream.disposition & Disposition.default)
        return not poster, default, codec not in (None, "mjpeg", "png")

    return max(streams, key=rank, default=None)


def _check_length(seconds: float) -> None:
    if seconds > 3600 * MAX_HOURS:
        raise ValueError(f"longer than {MAX_HOURS} hours")


def _step(stream: av.VideoStream) -> float:
    """The usual length of a frame, in seconds."""
    return 1 / float(stream.guessed_rate or stream.average_rate or 25)


def _turn(frame: av.VideoFrame) -> Image.Transpose | None:
    """The turn or flip that the frame's display matrix asks for, or None."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return None
    terms = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]
    return _UPRIGHT.get(tuple(np.round(terms / (abs(terms).max() or 1)).astype(int).tolist()))


def _promised_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """The length that the header gives the picture, which the sound may outlast. 0 if unknown."""
    if stream.frames >= 2**30:  # the placeholder of an AVI that was written live
        return 0
    if stream.duration and stream.time_base and container.format.name.startswith(("mov", "avi")):
        return float(stream.duration * stream.time_base)
    with suppress(KeyError, ValueError):  # Matroska keeps it in a tag
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds
    return 0
