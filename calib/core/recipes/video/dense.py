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
    stands_still,
    with_retimed,
)
from calib.core.recipes.image.transforms import oriented
from calib.core.recipes.recipe import Recipe
from calib.core.recipes.video.peaks import find_peaks
from calib.core.recipes.video.recorder import Recorder
from calib.core.recipes.video.ticks import (
    COARSE_SIDE,
    PICTURE_BLUR,
    SAMPLE_TICKS,
    THUMBNAIL_BLUR,
    TICK_SECONDS,
    Ticks,
    blurred,
    sample_ticks,
)

# Five minutes are held in memory at a time.
_STRETCH_TICKS = 2400
_SHORTEST_BAR_TICKS = 12
# Fewer samples than this match another take from the same camera too easily.
_FEWEST_RETIMED = 8
SIDE = 128
_MOTION_BLUR = 5


def dense_fingerprint(
    video: Video, *, by: Recipe, options: Options
) -> tuple[bytes | None, bytes | None]:
    """The video's fingerprint as it is stored, and its descriptor. A flat video has neither.

    With options the fingerprint has a part for each transform, with `+patches` then the keys, and
    with `+audio` then thumbnails and peaks. Only `+patches` makes a descriptor.
    """
    hashing = partial(_hashed, by=by, options=options, alive=video.alive)
    (upright, *others), recorder = sampled(video, TICK_SECONDS, hashing)
    if not upright.size or options == PLAIN:
        return upright.tobytes() or None, None
    # A transform that is all flat has the whole picture's frames instead.
    whole = split_retimed(upright)[1]
    parts = [upright, *(part if part.size else whole for part in others)]
    is_heard = options.audio or (recorder and stands_still(whole))
    peaks = find_peaks(video.sound() if is_heard else ())
    if recorder:
        parts.insert(options.transforms, recorder.keys(whole["time"]))
    if options.audio:
        parts.append(peaks)
    descriptor = recorder.footage(peaks).to_bytes() if recorder else None
    return joined(part.tobytes() for part in parts), descriptor


def frame_hash(frame: Image.Image, by: Recipe) -> list[int]:
    """The bytes of one frame's hash, as a record's field takes them."""
    assert by.compute is not None
    return list(by.compute(frame) or b"")


def _hashed(
    frames: Iterable[Frame], *, by: Recipe, options: Options, alive: Callable[[], None]
) -> tuple[list[FrameHashes], Recorder | None]:
    """The samples of each transform. With `+audio`, the upright one's thumbnails come last.

    With `+patches`, a recorder has seen all that they need.
    """
    recorder = Recorder() if options.patches else None
    grey = lru_cache(maxsize=1)(lambda frame: np.asarray(frame.grey(SIDE)))
    ticks = map(grey, recorder.watching(frames) if recorder else frames)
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
        parts = []
        for number, (orientation, crop) in enumerate(product(options.orientations, crops)):
            alive()
            shown = Ticks.of(_oriented(crop, orientation), first=first)
            for tempo in (1,) if number else (*TEMPOS, 1):
                at_tempo = shown.at_tempo(tempo)
                parts.append(_samples(at_tempo, by=by))
                if recorder:
                    recorder.add_outlines(at_tempo, parts[-1]["time"])
        upright = parts[len(TEMPOS)]
        if recorder:
            recorder.add_thumbnails(stretch, upright, first=first)
        if options.audio:
            sampled_ticks = (upright["time"] / TICK_SECONDS).astype(int) - first
            parts.append(_thumbnails(crops[0], sampled_ticks))
        by_stretch.append(parts)
    whole = [np.concatenate(pieces) for pieces in zip(*by_stretch, strict=True)]
    upright, *others = whole[len(TEMPOS) :]
    retimed = {
        tempo: samples
        for tempo, samples in zip(TEMPOS, whole, strict=False)
        if upright.size and samples.size >= _FEWEST_RETIMED
    }
    return [with_retimed(upright, retimed), *others], recorder


def _oriented(ticks: NDArray[np.uint8], way: str | None) -> NDArray[np.uint8]:
    return ticks if way is None else np.array([oriented(Image.fromarray(t), way) for t in ticks])


def _thumbnails(ticks: NDArray[np.uint8], chosen: Iterable[int]) -> NDArray[np.uint8]:
    size = THUMBNAIL_SIDE, THUMBNAIL_SIDE
    large = (Image.fromarray(blurred(ticks, tick, THUMBNAIL_BLUR)) for tick in chosen)
    small = np.array([image.resize(size, Image.Resampling.BOX) for image in large])
    return small.round().astype(np.uint8).reshape(-1, *size)


def _samples(ticks: Ticks, *, by: Recipe) -> FrameHashes:
    return np.array(list(_records(ticks, by=by)), frame_layout(by.metric.bits, motion=True))


def _records(ticks: Ticks, *, by: Recipe) -> Iterator[tuple[Any, ...]]:
    """Yields the time, hash, motion hashes and activity of each sample that is not flat."""
    pictures, coarse, times = ticks
    change = (coarse[2:] - coarse[:-2]).std(axis=1).tolist() or [0]
    for tick in sample_ticks(len(pictures)):
        picture = Image.fromarray(pictures[tick])
        if images.is_flat(picture):
            continue
        # By the median, a cut or a codec's refresh is not motion.
        activity = min(round(20 * median(change[max(tick - 6, 0) : tick + 5])), 255)
        if activity >= STILL:  # blurring a still would only mix in the slide before it
            pixels = blurred(pictures, tick, PICTURE_BLUR)
            picture = Image.fromarray(pixels.round().astype(np.uint8))
        motion = [_motion_hash(coarse, at) for at in (tick, tick + SAMPLE_TICKS // 2)]
        yield times[tick], frame_hash(picture, by), motion, activity


def _motion_hash(coarse: NDArray[np.float32], tick: int) -> NDArray[np.uint8]:
    """Hashes the change over the half second before `tick` and the half second after.

    The share of bits in which two hashes differ estimates the angle between their changes, over π
    (Charikar's random hyperplanes).
    """
    moments = [blurred(coarse, tick + step * SAMPLE_TICKS, _MOTION_BLUR) for step in (-1, 0, 1)]
    changes = np.diff(moments, axis=0)
    changes -= changes.mean(axis=1, keepdims=True)  # exposure is not motion
    return np.packbits(np.einsum("bv,v->b", _hyperplanes(), changes.ravel()) > 0)


@cache
def _hyperplanes() -> NDArray[np.float32]:
    # Drawn from a hash function, because numpy's random streams may change between versions.
    noise = hashlib.shake_128(b"calib motion").digest(MOTION_BITS * 2 * COARSE_SIDE**2 // 8)
    signs = np.unpackbits(np.frombuffer(noise, np.uint8)).astype(np.float32) * 2 - 1
    return signs.reshape(MOTION_BITS, -1)
