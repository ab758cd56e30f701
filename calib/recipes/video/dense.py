"""The `dense` recipe: twice a second, what the picture looks like and how it moves."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from itertools import count, islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.media import images
from calib.media.borders import border_box, without_bars
from calib.media.videos import Frame, Video, sampled
from calib.recipes.image.transforms import oriented
from calib.recipes.recipe import Recipe
from calib.search.transforms import Options
from calib.search.video.metric import MOTION_BITS, STILL, THUMBNAIL_SIDE, FrameHashes, frame_layout

# Time is counted in ticks. The picture is read at each, and a sample is taken at every fourth.
_TICK_SECONDS = 1 / 8
_SAMPLE_TICKS = 4
# Five minutes are held in memory at a time, and have their own black bars.
_STRETCH_TICKS = 2400
SIDE, _MOTION_SIDE = 128, 16
# Half-widths of the blur over time, which makes a sample the same wherever a trim puts it.
_PICTURE_BLUR, _MOTION_BLUR, _THUMBNAIL_BLUR = 8, 5, 7


def dense_hashes(video: Video, by: Recipe, *, options: Options) -> list[FrameHashes]:
    """One for each transform. With `+audio`, the first one's thumbnails come last."""
    return sampled(
        video, _TICK_SECONDS, partial(_hashed, by=by, options=options, alive=video.alive)
    )


def frame_hash(frame: Image.Image, by: Recipe) -> list[int]:
    assert by.compute is not None
    return list(by.compute(frame) or b"")


def _hashed(
    frames: Iterable[Frame], *, by: Recipe, options: Options, alive: Callable[[], None]
) -> list[FrameHashes]:
    grey = lru_cache(maxsize=1)(lambda frame: np.asarray(frame.grey(SIDE)))
    ticks = map(grey, frames)
    parts = []
    for first in count(0, _STRETCH_TICKS):
        if not (stretch := np.array(list(islice(ticks, _STRETCH_TICKS)))).size:
            break
        crops = [without_bars(stretch)]
        if options.borders:
            left, top, right, bottom = border_box(stretch)
            crops.append(without_bars(stretch[:, top:bottom, left:right]))
        hashed = []
        for orientation, crop in product(options.orientations, crops):
            alive()
            hashed.append(_samples(_oriented(crop, orientation), first, by))
        if options.audio:
            sampled_ticks = (hashed[0]["time"] / _TICK_SECONDS).astype(int) - first
            hashed.append(_thumbnails(crops[0], sampled_ticks))
        parts.append(hashed)
    return [np.concatenate(own) for own in zip(*parts, strict=True)]


def _oriented(ticks: NDArray[np.uint8], way: str | None) -> NDArray[np.uint8]:
    return ticks if way is None else np.array([oriented(Image.fromarray(t), way) for t in ticks])


def _thumbnails(ticks: NDArray[np.uint8], chosen: Iterable[int]) -> NDArray[np.uint8]:
    size = THUMBNAIL_SIDE, THUMBNAIL_SIDE
    blurred = (Image.fromarray(_blurred(ticks, tick, _THUMBNAIL_BLUR)) for tick in chosen)
    small = np.array([image.resize(size, Image.Resampling.BOX) for image in blurred])
    return small.round().astype(np.uint8).reshape(-1, *size)


def _samples(ticks: NDArray[np.uint8], first: int, by: Recipe) -> FrameHashes:
    coarse = np.array([_coarse(tick) for tick in ticks])
    change = (coarse[2:] - coarse[:-2]).std(axis=1) if len(ticks) > 2 else np.zeros(1)
    records = []
    for tick in range(min(_SAMPLE_TICKS // 2, len(ticks) - 1), len(ticks), _SAMPLE_TICKS):
        picture = Image.fromarray(ticks[tick])
        if images.is_flat(picture):
            continue
        # By the median, a cut or a codec's refresh is not motion.
        activity = min(round(20 * float(np.median(change[max(tick - 6, 0) : tick + 5]))), 255)
        if activity >= STILL:  # blurring a still would only mix in the slide before it
            picture = Image.fromarray(_blurred(ticks, tick, _PICTURE_BLUR).round().astype(np.uint8))
        motion = [_motion_hash(coarse, at) for at in (tick, tick + _SAMPLE_TICKS // 2)]
        time = (first + tick + 0.5) * _TICK_SECONDS
        records.append((time, frame_hash(picture, by), motion, activity))
    return np.array(records, frame_layout(by.metric.bits, motion=True))


def _coarse(tick: NDArray[np.uint8]) -> NDArray[np.float32]:
    image = Image.fromarray(tick).convert("F")
    return np.asarray(image.resize((_MOTION_SIDE,) * 2, Image.Resampling.BILINEAR)).ravel()


def _blurred(ticks: NDArray[Any], tick: int, reach: int) -> NDArray[np.float32]:
    """A triangular average around `tick`. The first and last ticks stand in beyond the ends."""
    steps = np.arange(1 - reach, reach)
    weights = ((reach - abs(steps)) / reach**2).astype(np.float32)
    around = ticks.take(min(max(tick, 0), len(ticks) - 1) + steps, axis=0, mode="clip")
    return np.asarray(np.einsum("t,t...->...", weights, around), np.float32)


def _motion_hash(coarse: NDArray[np.float32], tick: int) -> NDArray[np.uint8]:
    """Hashes the change over the half second before `tick` and the half second after.

    The share of bits in which two hashes differ estimates the angle between their changes, over π
    (Charikar's random hyperplanes).
    """
    moments = [_blurred(coarse, tick + step * _SAMPLE_TICKS, _MOTION_BLUR) for step in (-1, 0, 1)]
    changes = np.diff(moments, axis=0)
    changes -= changes.mean(axis=1, keepdims=True)  # exposure is not motion
    return np.packbits(np.einsum("bv,v->b", _hyperplanes(), changes.ravel()) > 0)


@cache
def _hyperplanes() -> NDArray[np.float32]:
    # Drawn from a hash function, because numpy's random streams may change between versions.
    noise = hashlib.shake_128(b"calib motion").digest(MOTION_BITS * 2 * _MOTION_SIDE**2 // 8)
    signs = np.unpackbits(np.frombuffer(noise, np.uint8)).astype(np.float32) * 2 - 1
    return signs.reshape(MOTION_BITS, -1)
