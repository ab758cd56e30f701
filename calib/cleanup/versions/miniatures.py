"""Shrinks a video's frame to a few grey pixels, at a small part of the cost of decoding it."""

from dataclasses import replace

import av
import numpy as np
from av.video.reformatter import ColorRange
from PIL import Image

from calib.cleanup.versions.framing import Window
from calib.core.media.videos import Frame
from calib.core.opencv import opencv

SIDE = 64

_SQUARE_SIDE = 2 * SIDE
# Halving stops here, so that it blurs nothing that the square could show.
_LEAST_HALVED = 2 * _SQUARE_SIDE
# These begin with a plane of brightness, at a byte a pixel.
_PLAIN_FORMATS = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12"}
# Most videos have black at 16 and white at 235.
_TO_FULL_RANGE = np.interp(np.arange(256), [16, 235], [0, 255]).round().astype(np.uint8)


def grey_square(frame: Frame) -> Image.Image:
    """The whole frame in grey, at twice the `SIDE`."""
    return _halved(frame).grey(_SQUARE_SIDE, "BICUBIC")


def miniature(square: Image.Image, window: Window) -> Image.Image:
    """The window of a `grey_square`, at the `SIDE`."""
    left, top, right, bottom = (edge * square.width for edge in window)
    return square.resize((SIDE, SIDE), Image.Resampling.BILINEAR, (left, top, right, bottom))


def _halved(frame: Frame) -> Frame:
    """The frame's brightness, halved as often as it can be.

    OpenCV halves a plane several times as fast as FFmpeg's scaler reads it. A frame that is small,
    cropped or in an unusual format stays as it is.
    """
    pixels = frame.pixels
    is_plain = pixels.format.name in _PLAIN_FORMATS and not frame.display.crop
    plane = pixels.planes[0]
    shape = pixels.height, pixels.width
    if not (is_plain and plane.line_size > 0 and _can_halve(shape)):
        return frame
    cv2 = opencv()
    stored = np.frombuffer(plane, np.uint8)  # type: ignore[call-overload]
    levels = stored.reshape(-1, plane.line_size)[:, : pixels.width]
    while _can_halve(levels.shape):
        levels = cv2.resize(levels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    # The scaler takes a grey frame to have the full range of levels.
    if not pixels.format.name.startswith("yuvj") and pixels.color_range != ColorRange.JPEG:
        levels = cv2.LUT(levels, _TO_FULL_RANGE)
    return replace(frame, pixels=av.VideoFrame.from_numpy_buffer(levels, "gray"))


def _can_halve(shape: tuple[int, ...]) -> bool:
    return all(side % 2 == 0 and side >= 2 * _LEAST_HALVED for side in shape)
