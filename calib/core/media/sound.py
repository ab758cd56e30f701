"""Decodes a video's sound."""

from collections.abc import Iterator
from contextlib import suppress

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from numpy.typing import NDArray

RATE = 8000

Samples = NDArray[np.float32]

# Sound that starts later than this after the picture is on another clock.
_LATEST_START = 600


def main_soundtrack(container: InputContainer) -> av.AudioStream | None:
    """The default soundtrack, or else the first. It is None if that cannot be decoded."""
    stream = max(container.streams.audio, key=_is_default, default=None)
    return None if stream is None or stream.codec_context is None else stream


def read_sound(
    container: InputContainer, *, origin: float, rate: int = RATE, stereo: bool = False
) -> Iterator[Samples]:
    """The main soundtrack from `origin` seconds on. Damaged parts are left out.

    It is in mono, or with `stereo` as `[sample, left or right]`.
    """
    if (stream := main_soundtrack(container)) is None:
        return
    resampler = av.AudioResampler("flt", "stereo" if stereo else "mono", rate)
    to_skip = None  # the samples that lie before the origin
    channels = (2,) if stereo else ()
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            with suppress(av.FFmpegError, ValueError):  # a damaged packet, or a change of format
                for frame in packet.decode():
                    if to_skip is None:
                        lead = origin - (origin if frame.time is None else frame.time)
                        to_skip = round(rate * lead) if abs(lead) < _LATEST_START else 0
                        yield np.zeros((max(-to_skip, 0), *channels), np.float32)
                    for part in resampler.resample(frame):
                        samples = part.to_ndarray()[0].astype(np.float32).reshape(-1, *channels)
                        if not np.isfinite(samples).all():  # asking is far quicker than mending
                            samples = np.nan_to_num(samples)
                        yield samples[max(to_skip, 0) :]
                        to_skip -= len(samples)


def _is_default(stream: av.AudioStream) -> bool:
    return bool(stream.disposition & Disposition.default)
