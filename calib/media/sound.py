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


def read_sound(container: InputContainer, *, origin: float) -> Iterator[Samples]:
    """The default soundtrack in mono, from `origin` seconds on. Damaged parts are left out."""
    stream = max(container.streams.audio, key=_is_default, default=None)
    if stream is None or stream.codec_context is None:
        return
    resampler, early = av.AudioResampler("flt", "mono", RATE), None
    with suppress(av.FFmpegError):
        for packet in container.demux(stream):
            with suppress(av.FFmpegError, ValueError):  # a damaged packet, or a change of format
                for frame in packet.decode():
                    if early is None:
                        lead = origin - (origin if frame.time is None else frame.time)
                        early = round(RATE * lead) if abs(lead) < _LATEST_START else 0
                        yield np.zeros(max(-early, 0), np.float32)
                    for part in resampler.resample(frame):
                        samples = np.nan_to_num(part.to_ndarray()[0].astype(np.float32))
                        yield samples[max(early, 0) :]
                        early -= samples.size


def _is_default(stream: av.AudioStream) -> bool:
    return bool(stream.disposition & Disposition.default)
