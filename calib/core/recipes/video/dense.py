"""The `dense` recipe: twice a second, what the picture looks like and how it moves."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import count, islice, product
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from calib.core.media import images
from calib.core.media.bars import without_bars
from calib.core.media.borders import border_box
from calib.core.media.videos import Frame, Video, sampled
from calib.core.metrics.transforms import PLAIN, Options, joined
from calib.core.metrics.videos import (
    MOTION_BITS,
    STILL,
    TEMPOS,
    THUMBNAIL_SIDE,
    FrameHashes,
    frame_layout,
    split_retimed,
    with_retimed,
)
from calib.core.recipes.image.transforms import oriented
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.video.peaks import find_peaks

# Time is counted in ticks. The picture is read at each, and a sample is taken at every fourth.
_TICK_SECONDS = 1 / 8
_SAMPLE_TICKS = 4
# Five minutes are held in memory at a time.
_STRETCH_TICKS = 2400
_SHORTEST_BAR_TICKS = 12
# Fewer samples than this match another take from the same camera too easily.
_FEWEST_RETIMED = 8
SIDE = 128
_MOTION_SIDE = 16
# Half-widths of the blur over time, which makes a sample the same wherever a trim puts it.
_PICTURE_BLUR = 8
_MOTION_BLUR = 5
_THUMBNAIL_BLUR = 7


def dense_fingerprint(video: Video, *, by: Recipe, options: Options) -> bytes | None:
    """The video's fingerprint as it is stored, or None if every frame is flat.

    With options it has a part for each transform, and with `+audio` then thumbnails and peaks.
    """
    hashing = partial(_hashed, by=by, options=options, alive=video.alive)
    upright, *others = sampled(video, _TICK_SECONDS, hashing)
    if not upright.size or options == PLAIN:
        return upright.tobytes() or None
    # A transform that is all flat has the whole picture's frames instead.
    whole = split_retimed(upright)[1]
    parts = [upright, *(part if part.size else whole for part in others)]
    if options.audio:
        parts.append(find_peaks(video.sound()))
    return joined(part.tobytes() for part in parts)


def frame_hash(frame: Image.Image, by: Recipe) -> list[int]:
    """The bytes of one frame's hash, as a record's field takes them."""
    assert by.compute is not None
    return list(by.compute(frame) or b"")


def _hashed(
    frames: Iterable[Frame], *, by: Recipe, options: Options, alive: Callable[[], None]
) -> list[FrameHashes]:
    """The samples of each transform. With `+audio`, the upright one's thumbnails come last."""
    grey = lru_cache(maxsize=1)(lambda frame: np.asarray(frame.grey(SIDE)))
    ticks = map(grey, frames)
    inside_bars = partial(without_bars, shortest=_SHORTEST_BAR_TICKS)
    by_stretch = []
    for first in count(0, _STRETCH_TICKS):
        stretch = np.array(list(islice(ticks, _STRETCH_TICKS)))
        if not stretch.size:
            break
        crops = [inside_bars(stretch)]
        if options.borders:
            left, top, right, bottom = border_box(stretch)
            crops.append(inside_bars(stretch[:, top:bottom, left:right]))
        parts = _samples(crops[0], first=first, by=by, tempos=(*TEMPOS, 1))
        for orientation, crop in list(product(options.orientations, crops))[1:]:
            alive()
            parts += _samples(_oriented(crop, orientation), first=first, by=by)
        if options.audio:
            sampled_ticks = (parts[len(TEMPOS)]["time"] / _TICK_SECONDS).astype(int) - first
            parts.append(_thumbnails(crops[0], sampled_ticks))
        by_stretch.append(parts)
    whole = [np.concatenate(pieces) for pieces in zip(*by_stretch, strict=True)]
    upright, *others = whole[len(TEMPOS) :]
    retimed = {
        tempo: samples
        for tempo, samples in zip(TEMPOS, whole, strict=False)
        if upright.size and samples.size >= _FEWEST_RETIMED
    }
    return [with_retimed(upright, retimed), *others]


def _oriented(ticks: NDArray[np.uint8], way: str | None) -> NDArray[np.uint8]:
    return ticks if way is None else np.array([oriented(Image.fromarray(t), way) for t in ticks])


def _thumbnails(ticks: NDArray[np.uint8], chosen: Iterable[int]) -> NDArray[np.uint8]:
    size = THUMBNAIL_SIDE, THUMBNAIL_SIDE
    blurred = (Image.fromarray(_blurred(ticks, tick, _THUMBNAIL_BLUR)) for tick in chosen)
    small = np.array([image.resize(size, Image.Resampling.BOX) for image in blurred])
    return small.round().astype(np.uint8).reshape(-1, *size)


def _samples(
    ticks: NDArray[np.uint8], *, first: int, by: Recipe, tempos: Iterable[int] = (1,)
) -> list[FrameHashes]:
    """For each tempo, the samples of a copy that plays so many times as fast.

    They carry the times of the video itself. `first` is the number of the first of the `ticks`.
    """
    coarse = _coarse(ticks)
    layout = frame_layout(by.metric.bits, motion=True)
    times = (first + np.arange(len(ticks)) + 0.5) * _TICK_SECONDS
    by_tempo = []
    for tempo in tempos:
        shown = slice(tempo // 2, None, tempo)
        records = _records(ticks[shown], coarse=coarse[shown], times=times[shown], by=by)
        by_tempo.append(np.array(list(records), layout))
    return by_tempo


def _records(
    ticks: NDArray[np.uint8], *, coarse: NDArray[np.float32], times: NDArray[Any], by: Recipe
) -> Iterator[tuple[Any, ...]]:
    """Yields the time, hash, motion hashes and activity of each sample that is not flat."""
    change = (coarse[2:] - coarse[:-2]).std(axis=1).tolist() or [0]
    for tick in range(len(ticks))[min(_SAMPLE_TICKS // 2, len(ticks) - 1) :: _SAMPLE_TICKS]:
        picture = Image.fromarray(ticks[tick])
        if images.is_flat(picture):
            continue
        # By the median, a cut or a codec's refresh is not motion.
        activity = min(round(20 * median(change[max(tick - 6, 0) : tick + 5])), 255)
        if activity >= STILL:  # blurring a still would only mix in the slide before it
            picture = Image.fromarray(_blurred(ticks, tick, _PICTURE_BLUR).round().astype(np.uint8))
        motion = [_motion_hash(coarse, at) for at in (tick, tick + _SAMPLE_TICKS // 2)]
        yield times[tick], frame_hash(picture, by), motion, activity


def _coarse(ticks: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The ticks at the small size in which motion is measured, each as one row."""
    frames = (Image.fromarray(tick).convert("F") for tick in ticks)
    small = (frame.resize((_MOTION_SIDE,) * 2, Image.Resampling.BILINEAR) for frame in frames)
    return np.array([np.asarray(frame).ravel() for frame in small])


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
